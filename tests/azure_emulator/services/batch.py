"""The front door of Batch's data plane: hosts, tokens, bodies and lists. The batch_* modules add the routes."""

import base64
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol
from urllib.parse import quote, urlencode

from aiohttp import web

from ..batch.filters import Property, read_filter
from ..batch.model import BatchAccount, Job, Pool, Task
from ..batch.requests import without_nulls
from ..batch.wire import BatchError, etag, http_time, invalid_query, now
from ..identity import BATCH_AUDIENCE, TENANT
from ..openapi import BATCH as BATCH_SPECIFICATION
from ..openapi import Mismatch
from ..roles import BATCH as BATCH_ACCOUNTS
from ..roles import verb_of
from ..server import Call, Routes, Service
from ..wire import Json, Refusal, compact

CONTENT_TYPE = "application/json;odata=minimalmetadata"
# Until 2025 a version had a number after its date, so that one of Resource Manager's is not valid here.
VERSION = re.compile(r"20(1\d|2[0-4])-\d\d-\d\d\.\d+\.\d+|20(2[5-9]|[3-9]\d)-\d\d-\d\d(\.\d+\.\d+)?")
MOST_BYTES = 1024 * 1024
MOST_RESULTS = 1000
ERROR_TYPE = "Microsoft.Azure.Batch.Protocol.Entities.Container.errors/@Element"
TOKEN_START = b"\xfb\xef\xff"  # puts ^ and / into every continuation token, as real ones have

routes = Routes()


class Listed(Protocol):
    @property
    def id(self) -> str: ...


def account_of(call: Call) -> BatchAccount:
    host = call.request.host.lower()
    account = call.cloud.batch.accounts.get(host.partition(".")[0])
    if account is None or account.host != host:
        raise BatchError("InvalidUri", UriPath=call.request.path)
    return account


def lookup[T](things: dict[str, T], name: str, kind: str) -> T:
    if name.lower() not in things:
        raise BatchError(f"{kind}NotFound")
    return things[name.lower()]


def check_conditions(call: Call, entity: Pool | Job | Task) -> None:
    tag, headers = etag(entity.modified), call.request.headers
    if headers.get("If-Match", "*").strip('"') not in ("*", tag):
        raise BatchError("ConditionNotMet")
    if headers.get("If-None-Match", "").strip('"') in ("*", tag):
        raise Refusal(web.Response(status=304)) if call.request.method == "GET" else BatchError("ConditionNotMet")


@contextmanager
def request_body(call: Call, definition: str, *, closed: bool = True) -> Iterator[Json]:
    """Whatever is amiss with the body while it is being read becomes one of Batch's errors."""
    kind = call.request.headers.get("Content-Type", "")
    if call.body and "odata=minimalmetadata" not in kind.lower():
        raise BatchError("InvalidHeaderValue", HeaderName="Content-Type", HeaderValue=kind)
    try:
        body = without_nulls(call.json())
        call.cloud.specifications.check(BATCH_SPECIFICATION, definition, body, closed=closed)
        yield body
    except KeyError as name:
        raise BatchError("MissingRequiredProperty", PropertyName=name.args[0]) from None
    except (ValueError, TypeError, AttributeError) as error:
        if isinstance(error, Mismatch) and (missing := re.fullmatch(r".*\.(\w+) is required", str(error))):
            raise BatchError("MissingRequiredProperty", PropertyName=missing[1]) from None
        raise BatchError("InvalidRequestBody", Reason=error) from None


def document(call: Call, kind: str, body: Json, status: int = 200) -> web.Response:
    body = {"odata.metadata": f"https://{call.request.host}/$metadata#{kind}"} | body
    return web.Response(body=compact(body).encode(), status=status, headers={"Content-Type": CONTENT_TYPE})


def _stamp(entity: Pool | Job | Task) -> dict[str, str]:
    return {"ETag": etag(entity.modified), "Last-Modified": http_time(entity.modified)}


def changed(call: Call, entity: Pool | Job | Task, status: int) -> web.Response:
    """The reply to a write, which never has a body."""
    if status == 201:
        return web.Response(status=201, headers=_stamp(entity) | {"DataServiceId": entity.url, "Location": entity.url})
    entity.modified = now()
    target = f"https://{call.request.host}{call.request.rel_url.raw_path}"
    return web.Response(status=status, headers=_stamp(entity) | {"DataServiceId": target})


def selection(call: Call, definition: str) -> Callable[[Json], Json]:
    """What is not selected is left out, even the id."""
    text = call.query("$select")
    if not text:
        return lambda record: record
    names = [name.strip() for name in text.split(",")]
    known = call.cloud.specifications.members(BATCH_SPECIFICATION, definition)
    for name in names:
        if known and name not in known:
            raise invalid_query("$select", text, f"The type has no property named '{name}'.")
    return lambda record: {name: record[name] for name in names if name in record}


def one(call: Call, kind: str, definition: str, entity: Pool | Job | Task, record: Json) -> web.Response:
    response = document(call, f"{kind}/@Element", selection(call, definition)(record))
    response.headers.update(_stamp(entity))
    return response


def _page_size(call: Call) -> int:
    text = call.query("maxresults") or str(MOST_RESULTS)
    if not text.isdecimal() or not 1 <= int(text) <= MOST_RESULTS:
        raise BatchError("OutOfRangeQueryParameterValue", QueryParameterName="maxresults", QueryParameterValue=text)
    return min(int(text), call.cloud.settings.batch_page)


def _last_key(call: Call) -> str:
    token = call.query("$skiptoken")
    parts = re.fullmatch(r"WATV2:\^\^//((?:[\w^/=]{4})*):1\$1", token or "")
    if token and not parts:
        raise invalid_query("$skiptoken", token, "The continuation token is not valid.")
    return base64.b64decode(parts[1], b"^/").decode(errors="replace") if parts else ""


def listing[T: Listed](
    call: Call,
    kind: str,
    definition: str,
    members: Iterable[T],
    properties: dict[str, Property],
    show: Callable[[T], Json],
) -> web.Response:
    """In the order of the ids as text. A page goes on from the last one's id, and sees what has changed since."""
    wanted, select = read_filter(call.query("$filter"), properties), selection(call, definition)
    size, after = _page_size(call), _last_key(call)
    fold = str if kind == "files" else str.lower
    rest = sorted((one for one in members if fold(one.id) > after and wanted(one)), key=lambda one: fold(one.id))
    body: Json = {"value": [select(show(member)) for member in rest[:size]]}
    if len(rest) > size:
        token = base64.b64encode(TOKEN_START + fold(rest[size - 1].id).encode(errors="replace"), b"^/").decode()
        query = {name: value for name, value in call.request.query.items() if name != "$skiptoken"}
        link = f"https://{call.request.host}{call.request.rel_url.raw_path}"
        body["odata.nextLink"] = f"{link}?{urlencode(query, safe='$', quote_via=quote)}&$skiptoken=WATV2:{token}:1$1"
    return document(call, kind, body)


def _is_allowed(call: Call) -> bool:
    """Jobs have data actions, but the roles that are older than those still reach them."""
    kind = "jobs" if call.request.path.lstrip("/").lower().startswith("jobs") else "pools"
    wish = call.principal.object_id, f"{BATCH_ACCOUNTS}/{kind}/{verb_of(call.request.method)}", account_of(call).id
    return call.cloud.directory.allows(*wish) or call.cloud.directory.allows(*wish, on_data=True)


def _authenticate(call: Call) -> None:
    token = call.token
    if call.entry["shared_key"]:
        raise BatchError("AuthenticationFailed", AuthenticationErrorDetail="The account does not allow SharedKey.")
    if token is None:
        detail = "The bearer token is missing or is not valid."
    elif token.audience != BATCH_AUDIENCE:
        detail = f"The access token has been obtained from wrong audience or resource '{token.audience}'."
    elif token.expired:
        detail = "The access token has expired."
    elif not _is_allowed(call):
        raise BatchError("PermissionDenied", Reason=f"The principal '{token.principal.object_id}' lacks permission.")
    else:
        return
    raise BatchError("InvalidAuthenticationInfo", AuthenticationErrorDetail=detail)


async def _route(call: Call) -> web.Response:
    request, version = call.request, call.query("api-version")
    account_of(call)
    if request.method == "POST" and not {"content-length", "transfer-encoding"} & set(map(str.lower, request.headers)):
        raise BatchError("MissingContentLengthHeader")
    if not version:
        raise BatchError("MissingRequiredQueryParameter", QueryParameterName="api-version")
    if not VERSION.fullmatch(version):
        raise invalid_query("api-version", version, "The version is not one of the Batch service.")
    _authenticate(call)
    if len(call.body) >= MOST_BYTES:
        raise BatchError("RequestBodyTooLarge", MaxLimit=MOST_BYTES)
    handler = routes.find(call)
    if handler is None:
        raise BatchError("InvalidUri", UriPath=request.path)
    return await handler(call)


async def _answer(call: Call) -> web.Response:
    try:
        response = await _route(call)
    except BatchError as error:
        response = document(call, ERROR_TYPE, error.record(), error.status)
        if error.status == 401:
            authority = f"{call.cloud.origins['login']}/{TENANT}"
            challenge = f'Bearer authorization_uri="{authority}", resource_id="{BATCH_AUDIENCE}/"'
            response.headers["WWW-Authenticate"] = challenge
    response.headers["request-id"] = str(uuid.uuid4())
    if call.request.headers.get("return-client-request-id", "").lower() == "true":
        response.headers["client-request-id"] = call.request.headers.get("client-request-id", "")
    return response


def _error(status: int) -> Refusal:
    code = {429: "TooManyRequests", 503: "ServerBusy", 504: "OperationTimedOut"}.get(status, "InternalError")
    body = compact(BatchError(code).record()).encode()
    return Refusal(web.Response(body=body, status=status, headers={"Content-Type": CONTENT_TYPE}))


BATCH = Service("batch", _answer, _error)
