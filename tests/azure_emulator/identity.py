"""The tenant's principals, their roles, and the tokens issued to them."""

import secrets
import time
from dataclasses import dataclass, field

import jwt

from .roles import ROLES, Assignment
from .wire import guid

TENANT = guid("tenant")
SUBSCRIPTION = guid("subscription")
ISSUER = f"https://sts.windows.net/{TENANT}/"
STORAGE_AUDIENCE = "https://storage.azure.com"
ML_AUDIENCE = "https://ml.azure.localhost"  # as clients derive it from the portal's address
BATCH_AUDIENCE = "https://batch.core.windows.net"
PUBLIC_ARM_AUDIENCE = "https://management.azure.com"


@dataclass(frozen=True)
class Principal:
    name: str
    secret: str = field(default_factory=lambda: f"{secrets.token_hex(6)}~+{secrets.token_hex(12)}=")
    assertion: str = field(default_factory=lambda: secrets.token_urlsafe(48))

    @property
    def client_id(self) -> str:
        return guid(f"client {self.name}")

    @property
    def object_id(self) -> str:
        return guid(f"object {self.name}")


@dataclass
class Token:
    text: str
    principal: Principal
    audience: str
    expires: float

    @property
    def expired(self) -> bool:
        return self.expires <= time.time()


class Directory:
    def __init__(self) -> None:
        self.principals = {name: Principal(name) for name in ("alice", "bob", "reader", "stranger")}
        self.assignments: dict[str, Assignment] = {}  # by name
        self.tokens: dict[str, Token] = {}
        self.msi_secret = secrets.token_hex(16)
        self.cli_secret = secrets.token_hex(16)
        self._signing_key = secrets.token_bytes(32)

    def reset_roles(self) -> None:
        self.assignments.clear()
        self.grant(self.principals["reader"].object_id, "Reader")
        for name in "alice", "bob":
            for role in "Contributor", "Storage Blob Data Contributor":
                self.grant(self.principals[name].object_id, role)

    def grant(self, holder: str, role: str, scope: str = f"/subscriptions/{SUBSCRIPTION}") -> None:
        self.assignments[guid(f"{holder} {role} {scope}")] = Assignment(holder, ROLES[role], scope)

    def allows(self, holder: str, action: str, scope: str, *, on_data: bool = False) -> bool:
        return any(one.allows(holder, action, scope, on_data=on_data) for one in self.assignments.values())

    def by_client_id(self, client_id: str) -> Principal | None:
        return next((p for p in self.principals.values() if p.client_id == client_id.lower()), None)

    def issue(self, principal: Principal, audience: str, lifetime: float) -> Token:
        now = int(time.time())
        expires = int(now + lifetime)
        claims = {
            "aud": audience,
            "iss": ISSUER,
            "iat": now,
            "nbf": now,
            "exp": expires,
            "appid": principal.client_id,
            "oid": principal.object_id,
            "tid": TENANT,
            "uti": secrets.token_urlsafe(16),
        }
        token = Token(jwt.encode(claims, self._signing_key), principal, audience, expires)
        self.tokens[token.text] = token
        return token

    def expire_tokens(self) -> None:
        now = time.time()
        for token in self.tokens.values():
            token.expires = min(token.expires, now)
