"""User delegation keys, and the signatures made with them. Azurite knows neither our tokens nor these keys."""

import base64
import hmac
import secrets
import time
from collections.abc import Mapping
from datetime import UTC, datetime

from ..identity import TENANT
from ..wire import Refusal, storage_error

LONGEST_KEY = 7 * 86400
KEY_FIELDS = ("skoid", "sktid", "skt", "ske", "sks", "skv")
# The lines of the string to sign, each with the version that brought it. `resource` is not in the query.
SIGNED = (
    *((name, "") for name in ("sp", "st", "se", "resource", *KEY_FIELDS)),
    *((name, "2020-02-10") for name in ("saoid", "suoid", "scid")),
    *((name, "2025-07-05") for name in ("skdutid", "sduoid")),
    *((name, "") for name in ("sip", "spr", "sv", "sr", "snapshot")),
    ("ses", "2020-12-06"),
    *((name, "2026-04-06") for name in ("srh", "srq")),
    *((name, "") for name in ("rscc", "rscd", "rsce", "rscl", "rsct")),
)
PARAMETERS = {"sig", *(name for name, _ in SIGNED)} - {"resource", "snapshot"}
UNSUPPORTED = ("si", "sip", "saoid", "suoid", "sduoid", "srh", "srq")


def sas_time(seconds: float | None) -> str:
    return "" if seconds is None else time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def sign(key: str, text: str) -> str:
    return base64.b64encode(hmac.digest(base64.b64decode(key), text.encode(), "sha256")).decode()


def key_fields(object_id: str, start: float, expiry: float, version: str) -> dict[str, str]:
    return dict(zip(KEY_FIELDS, (object_id, TENANT, sas_time(start), sas_time(expiry), "b", version), strict=True))


def denial(reason: str) -> Refusal:
    return storage_error(403, "AuthenticationFailed", f"Server failed to authenticate the request. {reason}")


class Delegation:
    """A key follows from its fields and a secret of the account, so none is kept."""

    def __init__(self) -> None:
        self.revoke_keys()

    def revoke_keys(self) -> None:
        self._secret = base64.b64encode(secrets.token_bytes(32)).decode()

    def key(self, fields: Mapping[str, str]) -> str:
        return sign(self._secret, "\n".join(fields.get(name, "") for name in KEY_FIELDS))

    def signature(self, query: Mapping[str, str], resource: str) -> str:
        values = {**query, "resource": resource}
        return sign(self.key(query), "\n".join(values.get(name, "") for name, since in SIGNED if query["sv"] >= since))

    def verify(self, query: Mapping[str, str], resource: str) -> None:
        """Everything but whether the permissions suffice. Raises Refusal."""
        if used := [name for name in UNSUPPORTED if query.get(name)]:
            raise denial(f"The emulator does not support {', '.join(used)}.")
        try:
            start = max(parse_time(query["skt"]), parse_time(query.get("st") or query["skt"]))
            expiry = min(parse_time(query["ske"]), parse_time(query["se"]))
            if query["sr"] not in ("b", "c") or not query["sp"]:
                raise ValueError
            matches = hmac.compare_digest(self.signature(query, resource).encode(), query["sig"].encode())
        except (KeyError, ValueError):
            raise denial("Signature fields not well formed.") from None
        if not matches:
            raise denial("Signature did not match.")
        if not start <= time.time() < expiry:
            raise denial("Signature not valid in the specified time frame.")
