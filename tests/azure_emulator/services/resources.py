"""ARM: what a subscription needs before it can have a workspace, and the making of one."""

import asyncio
import re
import time
from collections.abc import Callable

from aiohttp import web

from ..identity import SUBSCRIPTION, TENANT
from ..openapi import COMPUTES
from ..roles import ROLES, Assignment
from ..server import Call
from ..wire import LOCATION, PROVIDER, Json, arm_error, bad_argument, reply
from .arm import WORKSPACE, checked_body, own_url, routes
from .storage_accounts import ACCOUNT

GROUP = "subscriptions/{subscription}/resourceGroups/{group}"
# Each with the form of its names, and the properties that it needs.
PLAIN_KINDS = {
    "microsoft.keyvault/vaults": (r"[a-zA-Z][a-zA-Z0-9-]{1,22}[a-zA-Z0-9]", ("tenantId", "sku")),
    "microsoft.operationalinsights/workspaces": (r"[a-zA-Z0-9][a-zA-Z0-9-]{2,61}[a-zA-Z0-9]", ()),
    "microsoft.insights/components": (r"[^%&\\?/]{1,255}", ("Application_Type", "WorkspaceResourceId")),
}
PLAIN = f"{GROUP}/providers/(?P<kind>{'|'.join(PLAIN_KINDS)})/{{name}}"
ASSIGNMENT = "(?P<scope>subscriptions/.+)/providers/Microsoft.Authorization/roleAssignments/{name}"


def _subscription(call: Call) -> list[Json]:
    if all(one.holder != call.principal.object_id for one in call.cloud.directory.assignments.values()):
        return []
    names = {"id": f"/subscriptions/{SUBSCRIPTION}", "subscriptionId": SUBSCRIPTION, "displayName": "Emulated"}
    return [names | {"tenantId": TENANT, "state": "Enabled"}]


@routes.on("GET", "subscriptions")
async def list_subscriptions(call: Call) -> web.Response:
    return reply({"value": _subscription(call)})


@routes.on("GET", "subscriptions/{subscription}")
async def get_subscription(call: Call) -> web.Response:
    if not (seen := _subscription(call)):
        raise arm_error(403, "AuthorizationFailed", "The client does not have authorization to read the subscription.")
    return reply(seen[0])


def _later(call: Call, finish: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()
    began = loop.time()

    def look() -> None:
        if loop.time() < began + call.cloud.settings.operation_delay:
            loop.call_later(0.02, look)
        else:
            finish()

    loop.call_soon(look)


def _registration(call: Call, provider: str) -> str:
    return "Registered" if call.cloud.providers is None else call.cloud.providers.get(provider.lower(), "NotRegistered")


@routes.on("GET", "subscriptions/{subscription}/providers/{provider}")
@routes.on("POST", "subscriptions/{subscription}/providers/{provider}/register")
async def provider(call: Call) -> web.Response:
    name, states = call.parts["provider"], call.cloud.providers
    if call.request.method == "POST" and states is not None and name.lower() not in states:
        states[name.lower()] = "Registering"
        _later(call, lambda: states.update({name.lower(): "Registered"}))
    return reply({"namespace": name, "registrationState": _registration(call, name)})


def _check_group(call: Call) -> None:
    if call.parts["group"].lower() not in call.cloud.groups:
        raise arm_error(404, "ResourceGroupNotFound", f"Resource group '{call.parts['group']}' could not be found.")


def _located_body(call: Call) -> Json:
    body = checked_body(call, None)
    if not body.get("location"):
        raise arm_error(400, "LocationRequired", "The location property is required for this definition.")
    if body["location"] != LOCATION:
        message = f"The provided location '{body['location']}' is not available. Available regions: '{LOCATION}'."
        raise arm_error(400, "LocationNotAvailableForResourceType", message)
    return body


def _admit(call: Call, provider: str, name: str, form: str) -> Json:
    _check_group(call)
    if _registration(call, provider) != "Registered":
        message = f"The subscription is not registered to use namespace '{provider}'."
        raise arm_error(409, "MissingSubscriptionRegistration", message)
    if not re.fullmatch(form, name):
        raise arm_error(400, "InvalidResourceName", f"'{name}' is not a valid name.")
    held = call.cloud.resources.get(call.request.path.lower())
    if held and held["properties"]["provisioningState"] == "Creating":
        raise arm_error(409, "Conflict", "An operation is being performed on this resource.")
    return _located_body(call)


def _keep(call: Call, body: Json) -> Json:
    path = call.request.path
    properties = body.get("properties", {}) | {"provisioningState": "Creating"}
    call.cloud.resources[path.lower()] = body | {"id": path, "name": path.rpartition("/")[2], "properties": properties}
    _later(call, lambda: properties.update(provisioningState="Succeeded"))
    return call.cloud.resources[path.lower()]


def _accepted(call: Call) -> web.Response:
    return reply(None, 202, {"Location": own_url(call, call.request.path)})


def _check_made(call: Call, properties: Json, name: str) -> None:
    held = call.cloud.resources.get(str(properties.get(name)).lower())
    if not held or held["properties"]["provisioningState"] != "Succeeded":
        raise bad_argument(f"Missing dependent resources in workspace json: {name}")


@routes.on("PUT", GROUP)
async def put_group(call: Call) -> web.Response:
    record = _located_body(call) | {"id": call.request.path, "name": call.parts["group"]}
    call.cloud.groups[call.parts["group"].lower()] = record
    return reply(record | {"properties": {"provisioningState": "Succeeded"}}, 201)


@routes.on("GET", GROUP)
async def get_group(call: Call) -> web.Response:
    _check_group(call)
    return reply(call.cloud.groups[call.parts["group"].lower()] | {"properties": {"provisioningState": "Succeeded"}})


@routes.on("PUT", PLAIN)
async def put_plain(call: Call) -> web.Response:
    kind = call.parts["kind"]
    form, needed = PLAIN_KINDS[kind.lower()]
    body = _admit(call, kind.partition("/")[0], call.parts["name"], form)
    properties = body.get("properties") or {}
    if missing := [name for name in needed if not properties.get(name)]:
        raise arm_error(400, "BadRequest", f"The parameter {missing[0]} is not specified.")
    if properties.get("tenantId", TENANT) != TENANT:
        raise arm_error(400, "BadRequest", "An invalid value was provided for 'tenantId'.")
    if "WorkspaceResourceId" in needed:
        _check_made(call, properties, "WorkspaceResourceId")
    return reply(_keep(call, body), 201)


@routes.on("GET", PLAIN)
async def get_plain(call: Call) -> web.Response:
    _check_group(call)
    if record := call.cloud.resources.get(call.request.path.lower()):
        return reply(record)
    raise arm_error(404, "ResourceNotFound", f"The Resource '{call.parts['kind']}/{call.parts['name']}' was not found.")


@routes.on("PUT", ACCOUNT)
async def put_storage_account(call: Call) -> web.Response:
    name, group = call.parts["account"], call.parts["group"].lower()
    body = _admit(call, "Microsoft.Storage", name, "[a-z0-9]{3,24}")
    if not body.get("sku") or not body.get("kind"):
        raise arm_error(400, "MissingRequiredAccountProperty", "The request needs a sku and a kind.")
    if name in call.cloud.accounts and call.cloud.accounts[name].group != group:
        raise arm_error(409, "StorageAccountAlreadyTaken", f"The storage account named {name} is already taken.")
    has_keys = body.get("properties", {}).get("allowSharedKeyAccess") is not False
    await call.cloud.add_storage_account(name, group, has_keys=has_keys)
    _keep(call, body)
    return _accepted(call)


@routes.on("PUT", WORKSPACE)
async def put_workspace(call: Call) -> web.Response:
    cloud, name = call.cloud, call.parts["workspace"]
    body = _admit(call, PROVIDER, name, r"[a-zA-Z0-9][a-zA-Z0-9_-]{2,32}")
    properties = body.get("properties") or {}
    try:
        cloud.specifications.check(COMPUTES, "WorkspaceProperties", properties, preview=True)
    except ValueError as error:
        raise bad_argument(str(error)) from None
    if not body.get("identity"):
        raise bad_argument("A workspace needs a managed identity.")
    for member in "storageAccount", "keyVault", "applicationInsights":
        _check_made(call, properties, member)
    account = cloud.accounts[properties["storageAccount"].rpartition("/")[2]]
    if not account.allows_keys() and str(properties.get("systemDatastoresAuthMode")).lower() != "identity":
        raise bad_argument("The storage account does not permit key based authentication.")
    if name.lower() not in cloud.workspaces:
        cloud.workspaces[name.lower()] = await cloud.new_workspace(name, account.group, account, time.time())
    _keep(call, body)
    return _accepted(call)


@routes.on("PUT", ASSIGNMENT)
async def put_assignment(call: Call) -> web.Response:
    sent, directory = checked_body(call, None).get("properties") or {}, call.cloud.directory
    role = next((one for one in ROLES.values() if str(sent.get("roleDefinitionId")).endswith(f"/{one.id}")), None)
    if role is None:
        raise arm_error(400, "RoleDefinitionDoesNotExist", "The specified role definition does not exist.")
    if not re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", call.parts["name"]):
        raise arm_error(400, "InvalidRoleAssignmentId", "The role assignment ID must be a GUID.")
    if all(one.object_id != sent.get("principalId") for one in directory.principals.values()):
        raise arm_error(400, "PrincipalNotFound", "The principal does not exist in the directory.")
    effective = time.time() + call.cloud.settings.role_delay
    assignment = Assignment(sent["principalId"], role, "/" + call.parts["scope"], effective)
    if assignment in directory.assignments.values() and call.parts["name"] not in directory.assignments:
        raise arm_error(409, "RoleAssignmentExists", "The role assignment already exists.")
    directory.assignments.setdefault(call.parts["name"], assignment)
    return reply({"id": call.request.path, "name": call.parts["name"], "properties": sent}, 201)


@routes.on("GET", ASSIGNMENT)
async def get_assignment(call: Call) -> web.Response:
    held = call.cloud.directory.assignments.get(call.parts["name"])
    if held is None:
        raise arm_error(404, "RoleAssignmentNotFound", f"The role assignment '{call.parts['name']}' is not found.")
    return reply({"id": call.request.path, "properties": {"principalId": held.holder, "scope": held.scope}})
