"""ARM: storage accounts, their keys, and signatures made with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from aiohttp import web

from ..server import Call
from ..storage.blobs import Account
from ..wire import LOCATION, Json, arm_error, reply
from .arm import routes

KIND = "Microsoft.Storage/storageAccounts"
KEY_NAMES = ("key1", "key2")
ACCOUNT = f"subscriptions/{{subscription}}/resourceGroups/{{group}}/providers/{KIND}/{{account}}"


def _account_of(call: Call) -> Account:
    name, group = call.parts["account"], call.parts["group"]
    if name.lower() not in call.cloud.accounts or call.cloud.accounts[name.lower()].group != group.lower():
        message = f"The Resource '{KIND}/{name}' under resource group '{group}' was not found."
        raise arm_error(404, "ResourceNotFound", message)
    return call.cloud.accounts[name.lower()]


@contextmanager
def _request(call: Call) -> Iterator[Json]:
    try:
        yield call.json()
    except (KeyError, ValueError, TypeError, AttributeError) as error:
        message = f"Values for request parameters are invalid: {error}."
        raise arm_error(400, "InvalidValuesForRequestParameters", message) from None


def _period(body: Json) -> tuple[float | None, float]:
    start = datetime.fromisoformat(body["signedStart"]).timestamp() if body.get("signedStart") else None
    return start, datetime.fromisoformat(body["signedExpiry"]).timestamp()


@routes.on("GET", ACCOUNT)
async def get_account(call: Call) -> web.Response:
    account = _account_of(call)
    properties = {
        "provisioningState": "Succeeded",
        "primaryLocation": LOCATION,
        "statusOfPrimary": "available",
        "supportsHttpsTrafficOnly": True,
        "allowBlobPublicAccess": False,
        "allowSharedKeyAccess": account.allows_keys(),
        "primaryEndpoints": {"blob": f"https://{account.host}/"},
    }
    heading = {"id": account.id, "name": account.name, "type": KIND, "location": LOCATION, "tags": {}}
    usual = heading | {"sku": {"name": "Standard_LRS", "tier": "Standard"}, "kind": "StorageV2"}
    return reply(call.cloud.as_made(usual | {"properties": properties}))


@routes.on("POST", f"{ACCOUNT}/listKeys")
async def list_keys(call: Call) -> web.Response:
    named = zip(KEY_NAMES, _account_of(call).keys, strict=True)
    return reply({"keys": [{"keyName": name, "value": key, "permissions": "FULL"} for name, key in named]})


@routes.on("POST", f"{ACCOUNT}/regenerateKey")
async def regenerate_key(call: Call) -> web.Response:
    with _request(call) as body:
        which = KEY_NAMES.index(body["keyName"])
    await _account_of(call).regenerate_key(which)
    return await list_keys(call)


@routes.on("POST", f"{ACCOUNT}/listServiceSas")
async def list_service_sas(call: Call) -> web.Response:
    account = _account_of(call)
    with _request(call) as body:
        _, service, owner, container, *path = body["canonicalizedResource"].split("/")
        blob = "/".join(path) or None
        if (service, owner) != ("blob", account.name) or body["signedResource"] != ("b" if blob else "c"):
            raise ValueError("canonicalizedResource, signedResource")
        token = account.service_sas(
            container, blob, body["signedPermission"], *_period(body), body.get("signedProtocol") or ""
        )
    return reply({"serviceSasToken": token})


@routes.on("POST", f"{ACCOUNT}/listAccountSas")
async def list_account_sas(call: Call) -> web.Response:
    account = _account_of(call)
    with _request(call) as body:
        scope = body["signedServices"], body["signedResourceTypes"], body["signedPermission"]
        token = account.account_sas(*scope, *_period(body), body.get("signedProtocol") or "")
    return reply({"accountSasToken": token})
