"""What all services share: routing, injected faults and the request log."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from urllib.parse import unquote

from aiohttp import web

from .cloud import Cloud
from .faults import Fault, Verdict
from .identity import Principal, Token
from .wire import Json, Refusal


@dataclass
class Call:
    cloud: Cloud
    request: web.BaseRequest
    body: bytes
    token: Token | None  # the bearer token, if it is one of ours; not yet checked
    entry: Json  # in the request log
    parts: dict[str, str] = field(default_factory=dict)  # the named groups of the route

    @property
    def principal(self) -> Principal:
        assert self.token
        return self.token.principal

    def query(self, name: str) -> str | None:
        return next((value for key, value in self.request.query.items() if key.lower() == name.lower()), None)

    def json(self) -> Json:
        """Raises ValueError unless the body is a JSON object, or empty."""
        # azureml-core sends its queries of run history as the second.
        if self.body and self.request.content_type not in ("application/json", "application/json-patch+json"):
            raise ValueError(f"The content type '{self.request.content_type}' is not supported.")
        body = json.loads(self.body or b"{}")
        if not isinstance(body, dict):
            raise ValueError("The body must be a JSON object.")
        return body


type Handler = Callable[[Call], Awaitable[web.Response]]


class Routes:
    """Patterns ignore case, as Azure's do. `{name}` stands for one segment."""

    def __init__(self) -> None:
        self._routes: list[tuple[str, re.Pattern[str], Handler]] = []

    def on(self, method: str, pattern: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            expression = re.sub(r"\{(\w+)\}", r"(?P<\1>[^/]+)", pattern)
            self._routes.append((method, re.compile(f"/*{expression}/?", re.IGNORECASE), handler))
            return handler

        return register

    def find(self, call: Call) -> Handler | None:
        for method, pattern, handler in self._routes:
            if method == call.request.method and (found := pattern.fullmatch(call.request.rel_url.raw_path)):
                call.parts = {name: unquote(part) for name, part in found.groupdict().items() if part is not None}
                return handler
        return None


@dataclass
class Service:
    name: str
    answer: Handler
    error: Callable[[int], Refusal]  # this service's way to say 429 or 5xx


def _log(cloud: Cloud, service: str, request: web.BaseRequest, bearer: str | None, token: Token | None) -> Json:
    entry = {
        "time": time.time(),
        "service": service,
        "method": request.method,
        "path": request.path,
        "query": {key: "REDACTED" if key == "sig" else value for key, value in request.query.items()},
        "size": request.content_length or 0,
        "status": None,
        "fault": None,
        "principal": token and token.principal.name,
        "audience": token and token.audience,
        "bearer": bearer is not None,
        "run_token": bearer in cloud.site.run_tokens,
        "sas": "sig" in request.query,
        "shared_key": request.headers.get("Authorization", "").startswith("SharedKey"),
    }
    cloud.requests.append(entry)
    return entry


async def _answer(service: Service, call: Call, verdict: Verdict) -> web.Response | None:
    response = None
    if verdict.takes_effect:
        try:
            response = await service.answer(call)
        except Refusal as refusal:
            response = refusal.response
        except Exception as bug:
            call.cloud.report_bug(bug)
            response = service.error(500).response
    if verdict.status:
        response = service.error(verdict.status).response
    if response is not None and verdict.fault is Fault.THROTTLE:
        response.headers["Retry-After"] = str(verdict.retry_after)
    return response


def make_server(cloud: Cloud, service: Service) -> web.Server:
    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        if request.headers.get("Expect", "").lower() == "100-continue" and request.transport:
            request.transport.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        try:
            body = await request.content.read()
        except (ConnectionError, web.RequestPayloadError):
            return web.Response(status=400)
        scheme, _, credential = request.headers.get("Authorization", "").partition(" ")
        bearer = credential if scheme.lower() == "bearer" else None
        token = cloud.directory.tokens.get(bearer or "")
        entry = {} if service.name == "control" else _log(cloud, service.name, request, bearer, token)
        verdict = cloud.faults.judge(service.name, request.method, request.path)
        if verdict.latency:
            await asyncio.sleep(verdict.latency)
        if verdict.fault is Fault.STALL:
            entry["fault"] = verdict.fault
            while request.transport and not request.transport.is_closing():
                await asyncio.sleep(0.1)
        response = await _answer(service, Call(cloud, request, body, token, entry), verdict)
        entry.update(status=None if response is None else response.status, fault=verdict.fault)
        if response is None or verdict.fault is Fault.DROP:
            if request.transport:
                request.transport.abort()
            return web.Response()
        return response

    return web.Server(handle, access_log=None, auto_decompress=False, max_line_size=65536, keepalive_timeout=240)
