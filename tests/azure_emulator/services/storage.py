"""Blob storage: passes requests on to Azurite, and notes what they changed."""

import re
from contextlib import nullcontext
from urllib.parse import unquote

from aiohttp import web
from multidict import CIMultiDict

from ..identity import STORAGE_AUDIENCE
from ..roles import BLOB_SERVICE, BLOBS, verb_of
from ..server import Call, Service
from ..storage.access import admit, check_keys_allowed
from ..storage.blobs import Account, Container
from ..wire import Refusal, storage_error
from .delegation_keys import issue_key

HOP_HEADERS = ("Connection", "Keep-Alive", "Transfer-Encoding", "Expect")
CONTENT_CHANGES = (None, "blocklist", "appendblock", "page")  # values of `comp`


def _without_hop_headers(headers: CIMultiDict[str]) -> CIMultiDict[str]:
    for name in HOP_HEADERS:
        headers.popall(name, None)
    return headers


def _check_token(call: Call, account: Account, blob: str) -> None:
    if call.token is None or call.token.expired or call.token.audience != STORAGE_AUDIENCE:
        raise storage_error(401, "InvalidAuthenticationInfo", "Server failed to authenticate the request.")
    part, verb = call.query("comp"), verb_of(call.request.method)
    on_data = bool(blob) or part in ("list", "batch")
    action = f"{BLOBS}/{verb}" if on_data else f"{BLOB_SERVICE}/containers/{verb}"
    if part == "userdelegationkey":
        action = f"{BLOB_SERVICE}/generateUserDelegationKey/action"
    if not call.cloud.directory.allows(call.principal.object_id, action, account.id, on_data=on_data):
        message = "This request is not authorized to perform this operation using this permission."
        raise storage_error(403, "AuthorizationPermissionMismatch", message)


def _invalid_range(size: int) -> Refusal:
    refusal = storage_error(416, "InvalidRange", "The range specified is invalid for the current size of the resource.")
    refusal.response.headers["Content-Range"] = f"bytes */{size}"
    return refusal


async def _note_change(call: Call, account: Account, name: str, blob: str) -> None:
    method, part = call.request.method, call.query("comp")
    if part == "batch":
        for owner, deleted in re.findall(r"^DELETE /([^/\s]+)/([^?\s]+)", call.body.decode(errors="replace"), re.M):
            if owner in account.containers:
                await account.containers[owner].reread(unquote(deleted))
    elif not blob:
        if part is None and method == "PUT":
            account.containers.setdefault(name, Container(account, name))
        elif method == "DELETE" and name in account.containers:
            for deleted in list(account.containers[name].blobs):
                account.containers[name].note(deleted, None)
    elif part in CONTENT_CHANGES and name in account.containers:
        if method == "PUT" and part is None and call.body:
            account.containers[name].note(blob, call.body)
        else:
            await account.containers[name].reread(blob)


async def _answer(call: Call) -> web.Response:
    request = call.request
    account = next((one for one in call.cloud.accounts.values() if one.host == request.host.lower()), None)
    if account is None:
        raise storage_error(400, "InvalidUri", "The requested URI does not represent any resource on the server.")
    name, _, blob = unquote(request.rel_url.raw_path).lstrip("/").replace("\\", "/").partition("/")
    path, _, query = request.raw_path.partition("?")
    headers, query = _without_hop_headers(request.headers.copy()), admit(account, name, blob, query)
    if call.entry["shared_key"]:
        check_keys_allowed(account)
    if call.entry["bearer"]:
        # Azurite does not know our tokens, so they are checked here.
        _check_token(call, account, blob)
        del headers["Authorization"]
        query = f"{query}&{account.own_sas}".lstrip("&")
    if (request.method, name, call.query("restype"), call.query("comp")) == (
        "POST",
        "",
        "service",
        "userdelegationkey",
    ):
        return issue_key(call, account)
    target = f"{path}?{query}" if query else path
    writes = request.method in ("PUT", "DELETE", "POST")
    container = account.containers.get(name)
    async with container.locks[blob] if container and writes else nullcontext():
        answer = await account.azurite.send(request.method, target, headers, call.body)
        if writes and answer.status < 300:
            await _note_change(call, account, name, blob)
    # Azurite answers 206 to a range that starts exactly at the end of a blob, where Azure refuses it.
    if container and request.method == "GET" and (answer.status == 416 or (answer.status == 206 and not answer.body)):
        raise _invalid_range(len(container.blobs.get(blob, b"")))
    return web.Response(status=answer.status, headers=_without_hop_headers(answer.headers), body=answer.body)


def _error(status: int) -> Refusal:
    if status in (429, 503):
        return storage_error(status, "ServerBusy", "The server is busy.")
    return storage_error(status, "InternalError", "The server encountered an internal error. Please retry the request.")


STORAGE = Service("storage", _answer, _error)
