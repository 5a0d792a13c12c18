"""Blob storage: Get User Delegation Key."""

import time
import uuid
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from aiohttp import web

from ..server import Call
from ..storage.blobs import Account
from ..storage.delegation import LONGEST_KEY, denial, key_fields, parse_time
from ..wire import storage_error

ELEMENTS = ("SignedOid", "SignedTid", "SignedStart", "SignedExpiry", "SignedService", "SignedVersion", "Value")


def _period(body: bytes) -> tuple[float, float]:
    try:
        sent = ElementTree.fromstring(body)
        start, expiry = (parse_time(sent.findtext(name) or "") for name in ("Start", "Expiry"))
    except (ElementTree.ParseError, ValueError):
        raise storage_error(400, "InvalidXmlDocument", "XML specified is not syntactically valid.") from None
    now = time.time()
    if not (now - LONGEST_KEY <= start < expiry and now < expiry <= now + LONGEST_KEY):
        message = "The value for one of the XML nodes is not in the correct format."
        raise storage_error(400, "InvalidXmlNodeValue", message)
    return start, expiry


def issue_key(call: Call, account: Account) -> web.Response:
    """A bearer token has been checked by now."""
    if not call.entry["bearer"]:
        raise denial("Only authentication scheme Bearer is supported.")
    version = call.request.headers.get("x-ms-version")
    if not version:
        message = "An HTTP header that's mandatory for this request is not specified."
        raise storage_error(400, "MissingRequiredHeader", message)
    fields = key_fields(call.principal.object_id, *_period(call.body), version)
    key = account.delegation.key(fields)
    account.signatures.add(key)
    values = zip(ELEMENTS, (*fields.values(), key), strict=True)
    members = "".join(f"<{name}>{escape(value)}</{name}>" for name, value in values)
    body = f'\ufeff<?xml version="1.0" encoding="utf-8"?><UserDelegationKey>{members}</UserDelegationKey>'
    headers = {"Content-Type": "application/xml", "x-ms-version": version, "x-ms-request-id": str(uuid.uuid4())}
    return web.Response(body=body.encode(), headers=headers)
