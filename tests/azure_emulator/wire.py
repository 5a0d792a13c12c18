"""How Azure spells times, ids and errors."""

import json
import secrets
import time
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any
from xml.sax.saxutils import escape

from aiohttp import web

type Json = dict[str, Any]

LOCATION = "eastus"
PROVIDER = "Microsoft.MachineLearningServices"


def guid(name: str) -> str:
    """The same GUID for the same name."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, name))


def timestamp(seconds: float | None) -> str | None:
    """As .NET writes it: up to seven fraction digits, without trailing zeros."""
    if seconds is None:
        return None
    fraction = f".{int(seconds % 1 * 1e7):07}".rstrip("0").rstrip(".")
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + fraction + "+00:00"


def time_span(seconds: float) -> str:
    """A .NET TimeSpan: [d.]hh:mm:ss[.fffffff]."""
    days, rest = divmod(int(seconds), 86400)
    ticks = int(seconds % 1 * 1e7)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}"
    return (f"{days}." if days else "") + clock + (f".{ticks:07}" if ticks else "")


def american_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%-m/%-d/%Y %-I:%M:%S %p")


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def string_map(sent: Json | None) -> Json:
    return {key: None if value is None else str(value) for key, value in (sent or {}).items()}


def reply(body: object, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    if body is None:
        return web.Response(status=status, headers=headers)
    return web.Response(text=compact(body), content_type="application/json", status=status, headers=headers)


def system_data(created: float, creator: str, kind: str = "Application") -> Json:
    return {
        "createdAt": timestamp(created),
        "createdBy": creator,
        "createdByType": kind,
        "lastModifiedAt": timestamp(created),
        "lastModifiedBy": creator,
        "lastModifiedByType": kind,
    }


class Refusal(Exception):
    """Ends a request with this reply."""

    def __init__(self, response: web.Response) -> None:
        super().__init__(response.status)
        self.response = response


def arm_error(status: int, code: str, message: str) -> Refusal:
    """An error of Resource Manager itself."""
    return Refusal(reply({"error": {"code": code, "message": message}}, status))


def _correlation() -> Json:
    return {"operation": secrets.token_hex(16), "request": secrets.token_hex(8)}


def _inner_error(codes: tuple[str, ...]) -> Json | None:
    return {"code": codes[0], "innerError": _inner_error(codes[1:])} if codes else None


def frontend_error(status: int, message: str, *inner: str, code: str = "UserError", **members: str) -> Refusal:
    """An error of the jobs and assets API."""
    facts: Json = {
        "ComponentName": "managementfrontend",
        "Correlation": _correlation(),
        "Environment": LOCATION,
        "Location": LOCATION,
        "Time": timestamp(time.time()),
    }
    if inner:
        facts["InnerError"] = _inner_error(inner)
    info = [{"type": kind, "info": {"value": value}} for kind, value in facts.items()]
    error = {"code": code, "message": message, **members, "details": [], "additionalInfo": info}
    return Refusal(reply({"error": error}, status))


def bad_argument(message: str) -> Refusal:
    return frontend_error(400, message, "BadArgument", "ArgumentInvalid")


def error_record(message: str, component: str, *inner: str, code: str = "UserError") -> Json:
    """What computes and run history answer with, and what a failed run keeps."""
    return {
        "error": {
            "code": code,
            "severity": None,
            "message": message,
            "messageFormat": None,
            "messageParameters": None,
            "referenceCode": None,
            "detailsUri": None,
            "target": None,
            "details": [],
            "innerError": _inner_error(inner),
            "debugInfo": None,
            "additionalInfo": None,
        },
        "correlation": _correlation(),
        "environment": LOCATION,
        "location": LOCATION,
        "time": timestamp(time.time()),
        "componentName": component,
    }


def history_error(status: int, message: str, *inner: str, code: str = "UserError") -> Refusal:
    return Refusal(reply(error_record(message, "run-history", *inner, code=code) | {"statusCode": status}, status))


def storage_error(status: int, code: str, message: str) -> Refusal:
    text = escape(f"{message}\nRequestId:{uuid.uuid4()}\nTime:{timestamp(time.time())}")
    body = f'\ufeff<?xml version="1.0" encoding="utf-8"?><Error><Code>{code}</Code><Message>{text}</Message></Error>'
    headers = {"x-ms-error-code": code, "Content-Type": "application/xml"}
    return Refusal(web.Response(status=status, body=body.encode(), headers=headers))


def login_error(status: int, error: str, description: str) -> Refusal:
    return Refusal(reply({"error": error, "error_description": description}, status))
