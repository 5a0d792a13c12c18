"""Resource Manager's front door: tokens, roles, scopes and paging. Other modules add the routes."""

import re
import time
from collections.abc import Callable
from urllib.parse import quote, urlencode

from aiohttp import web

from ..cloud import NAME, Cloud
from ..identity import BATCH_AUDIENCE, SUBSCRIPTION, TENANT
from ..model import Workspace
from ..openapi import JOBS
from ..paging import UnknownToken
from ..roles import action_of
from ..server import Call, Routes, Service
from ..wire import PROVIDER, Json, Refusal, american_time, arm_error, bad_argument, frontend_error, reply

WORKSPACE = f"subscriptions/{{subscription}}/resourceGroups/{{group}}/providers/{PROVIDER}/workspaces/{{workspace}}"
REGION = f"subscriptions/{{subscription}}/providers/{PROVIDER}/locations/{{location}}"

routes = Routes()


def workspace_of(call: Call) -> Workspace:
    group, name = call.parts["group"], call.parts["workspace"]
    if group.lower() not in call.cloud.groups:
        raise arm_error(404, "ResourceGroupNotFound", f"Resource group '{group}' could not be found.")
    space = call.cloud.workspaces.get(name.lower())
    if space is None or space.group != group.lower():
        message = f"The Resource '{PROVIDER}/workspaces/{name}' under resource group '{group}' was not found."
        raise arm_error(404, "ResourceNotFound", message)
    return space


def checked_body(call: Call, definition: str | None) -> Json:
    try:
        body = call.json()
        if definition:
            call.cloud.specifications.check(JOBS, definition, body, "preview" in (call.query("api-version") or ""))
    except ValueError as error:
        raise bad_argument(f"Error occurred when deserializing the request: {error}") from None
    return body


def own_url(call: Call, path: str) -> str:
    return f"{call.cloud.origins['arm']}{path}?api-version={call.query('api-version')}"


def page[T](
    call: Call, members: Callable[[], list[T]], size: int, show: Callable[[T], Json], key: str = "value"
) -> Json:
    try:
        items, token = call.cloud.pager.page(members, call.query("$skip"), size)
    except UnknownToken as error:
        raise bad_argument(str(error)) from None
    body: Json = {key: [show(item) for item in items]}
    if token:
        query = urlencode({**call.request.query, "$skip": token}, safe="$", quote_via=quote)
        body["nextLink"] = f"{call.cloud.origins['arm']}{call.request.rel_url.raw_path}?{query}"
    return body


def _cloud_metadata(cloud: Cloud) -> Json:
    arm = cloud.origins["arm"] + "/"
    return {
        "name": NAME,
        "portal": "https://portal.azure.localhost",
        "resourceManager": arm,
        "batch": f"{BATCH_AUDIENCE}/",
        "authentication": {
            "loginEndpoint": cloud.origins["login"] + "/",
            "audiences": [arm],
            "tenant": "common",
            "identityProvider": "AAD",
        },
        "suffixes": {"storage": cloud.storage_endpoint},
    }


def _authenticate(call: Call) -> None:
    token = call.token
    if "Authorization" not in call.request.headers:
        refusal = arm_error(
            401, "AuthenticationFailed", "Authentication failed. The 'Authorization' header is missing."
        )
    elif token is None:
        refusal = arm_error(401, "InvalidAuthenticationToken", "The access token is invalid.")
    elif token.audience != call.cloud.origins["arm"]:
        message = f"The access token has been obtained for wrong audience or resource '{token.audience}'."
        refusal = arm_error(401, "InvalidAuthenticationTokenAudience", message)
    elif token.expired:
        message = (
            f"The access token expiry UTC time '{american_time(token.expires)}' "
            f"is earlier than current UTC time '{american_time(time.time())}'."
        )
        refusal = arm_error(401, "ExpiredAuthenticationToken", message)
    else:
        return
    challenge = f'Bearer authorization_uri="{call.cloud.origins["login"]}/{TENANT}", error="invalid_token"'
    refusal.response.headers["WWW-Authenticate"] = challenge
    raise refusal


def _authorize(call: Call) -> None:
    principal, scope = call.principal, "/" + call.request.path.strip("/")
    action = action_of(call.request.method, scope)
    # Any role within a subscription shows it.
    if scope.count("/") <= 2 or call.cloud.directory.allows(principal.object_id, action, scope):
        return
    message = (
        f"The client '{principal.client_id}' with object id '{principal.object_id}' does not have authorization to "
        f"perform action '{action}' over scope '{call.request.path}' or the scope is "
        "invalid. If access was recently granted, please refresh your credentials."
    )
    raise arm_error(403, "AuthorizationFailed", message)


async def _answer(call: Call) -> web.Response:
    version = call.query("api-version")
    if not version:
        message = "The api-version query parameter (?api-version=) is required for all requests."
        raise arm_error(400, "MissingApiVersionParameter", message)
    if re.fullmatch("/+metadata/endpoints", call.request.path):
        metadata = _cloud_metadata(call.cloud)
        return reply([metadata] if version < "2022" else metadata)
    _authenticate(call)
    handler = routes.find(call)
    if handler is None:
        raise arm_error(404, "InvalidResourceType", f"No route for {call.request.method} {call.request.path}.")
    if (subscription := call.parts.get("subscription", SUBSCRIPTION)).lower() != SUBSCRIPTION:
        message = f"The subscription '{subscription}' could not be found."
        raise arm_error(404, "SubscriptionNotFound", message)
    _authorize(call)
    if call.request.method == "PUT" and "/jobs/" not in call.request.path:
        call.entry["body"] = call.body.decode(errors="replace")
    return await handler(call)


def _error(status: int) -> Refusal:
    if status == 429:
        return arm_error(
            429, "SubscriptionRequestsThrottled", "Number of requests exceeded the limit. Try again later."
        )
    if status == 504:
        return frontend_error(504, "Service invocation timed out.", code="TransientError", target="an internal service")
    return frontend_error(status, "InternalServerError", code="ServiceError")


ARM = Service("arm", _answer, _error)
