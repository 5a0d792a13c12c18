"""Storage accounts and containers, as the service and its nodes use them.

Azurite holds the blobs and answers clients. Every write also passes through here, so nodes read
from a copy in memory and hear of changes at once: asking Azurite would cost milliseconds a file.
"""

from __future__ import annotations

import asyncio
import os
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from urllib.parse import quote, urlencode

from ..identity import SUBSCRIPTION
from ..wire import guid
from .azurite import Answer, Azurite
from .delegation import Delegation, key_fields, sas_time, sign

SAS_VERSION = "2019-07-07"

type Listener = Callable[[str, bytes | None], None]


def blob_name(file: str) -> str:
    """A file's name may be any bytes, but a blob's is text: what is not UTF-8 becomes U+FFFD."""
    return os.fsencode(file).decode(errors="replace")


def _service_query(blob: str | None, permissions: str, start: float | None, expiry: float) -> dict[str, str]:
    query = {"sv": SAS_VERSION, "sr": "c" if blob is None else "b", "se": sas_time(expiry), "sp": permissions}
    return query if start is None else query | {"st": sas_time(start)}


class Account:
    def __init__(self, name: str, group: str, endpoint: str, azurite: Azurite) -> None:
        self.name = name
        self.group = group
        self.id = (
            f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{group}/providers/Microsoft.Storage/storageAccounts/{name}"
        )
        self.keys = azurite.keys[name]
        self.key = self.keys[0]  # the one that signs here
        self.datastore_key = self.key  # a workspace's copy, which a rotation leaves as it is
        self.endpoint = endpoint
        self.host = f"{name}.blob.{endpoint}"
        self.azurite = azurite
        self.containers: dict[str, Container] = {}
        self.signatures: set[str] = set()
        self.expired_signatures: set[str] = set()
        self.allows_keys: Callable[[], bool] = lambda: True
        self.delegation = Delegation()
        self._expiries = 0
        self.own_sas = self._new_own_sas()

    def _new_own_sas(self) -> str:
        """It is never given out, and never expires."""
        given = set(self.signatures)
        sas = self.account_sas("b", "sco", "rwdlac", None, time.time() + 365 * 86400, "")
        self.signatures &= given
        return sas

    async def regenerate_key(self, which: int) -> None:
        self.key = self.keys[1 - which]
        self.own_sas = self._new_own_sas()
        await self.azurite.regenerate_key(self.name, which)

    def _signed(self, lines: tuple[str, ...], **query: str) -> str:
        return self._issued(sign(self.key, "\n".join(lines)), query)

    def _issued(self, signature: str, query: dict[str, str]) -> str:
        self.signatures.add(signature)
        self.expired_signatures.discard(signature)  # the same request gives the same signature, and it must work
        return urlencode({"sv": SAS_VERSION, "sig": signature} | {key: value for key, value in query.items() if value})

    def account_sas(
        self, services: str, types: str, permissions: str, start: float | None, expiry: float, protocol: str
    ) -> str:
        begins, ends = sas_time(start), sas_time(expiry)
        lines = (self.name, permissions, services, types, begins, ends, "", protocol, SAS_VERSION, "")
        return self._signed(lines, ss=services, srt=types, sp=permissions, st=begins, se=ends, spr=protocol)

    def resource(self, container: str, blob: str | None) -> str:
        return f"/blob/{self.name}/{container}" + ("" if blob is None else f"/{blob}")

    def _service_signature(self, resource: str, query: dict[str, str]) -> str:
        sp, st, se, spr, sr = (query.get(name, "") for name in ("sp", "st", "se", "spr", "sr"))
        return sign(self.key, "\n".join((sp, st, se, resource, "", "", spr, SAS_VERSION, sr, *[""] * 6)))

    def service_sas(
        self, container: str, blob: str | None, permissions: str, start: float | None, expiry: float, protocol: str
    ) -> str:
        query = _service_query(blob, permissions, start, expiry) | {"spr": protocol}
        return self._issued(self._service_signature(self.resource(container, blob), query), query)

    def inner_sas(self, container: str, blob: str | None, permissions: str) -> str:
        """For one request to Azurite; never given out."""
        query = _service_query(blob, permissions, None, time.time() + 3600)
        return urlencode(query | {"sig": self._service_signature(self.resource(container, blob), query)})

    def sas(self, container: str, blob: str | None, permissions: str, lifetime: float) -> str:
        """A link that Azure ML gives out. Where keys are off, the service signs as itself."""
        now = time.time()
        # An earlier start after each forced expiry keeps a new signature from equalling an expired one.
        period = now - 600 * (1 + self._expiries), now + lifetime
        if self.allows_keys():
            return self.service_sas(container, blob, permissions, *period, "")
        query = _service_query(blob, permissions, *period) | key_fields(guid("service"), *period, SAS_VERSION)
        return self._issued(self.delegation.signature(query, self.resource(container, blob)), query)

    def expire_signatures(self) -> None:
        self.expired_signatures |= self.signatures
        self.delegation.revoke_keys()
        self._expiries += 1

    async def call(self, method: str, path: str, *expected: int, query: str = "", body: bytes = b"") -> Answer:
        headers = {"Host": self.host, "x-ms-version": SAS_VERSION, "x-ms-blob-type": "BlockBlob"}
        answer = await self.azurite.send(method, f"/{quote(path)}?{query}{self.own_sas}", headers, body)
        if answer.status not in expected:
            raise OSError(f"storage answered {answer.status} to {method} {path}")
        return answer

    async def create_container(self, name: str) -> Container:
        await self.call("PUT", name, 201, 409, query="restype=container&")
        return self.containers.setdefault(name, Container(self, name))

    async def delete_containers(self) -> None:
        for name, container in list(self.containers.items()):
            await self.call("DELETE", name, 202, 404, query="restype=container&")
            container.blobs.clear()  # old listings and timers may keep the container alive
        self.containers.clear()


class Container:
    def __init__(self, account: Account, name: str) -> None:
        self.account = account
        self.name = name
        self.url = f"https://{account.host}/{name}"
        self.blobs: dict[str, bytes] = {}
        self.modified: dict[str, int] = {}  # in nanoseconds
        self.folders: Counter[str] = Counter()  # how many blobs lie below each
        self.listeners: list[Listener] = []
        # Held from a write in Azurite until it is noted here, so that both see the same order.
        self.locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def under(self, folder: str) -> dict[str, bytes]:
        """The blobs in a folder, by their names within it."""
        prefix = f"{folder}/" if folder else ""
        return {name[len(prefix) :]: data for name, data in self.blobs.items() if name.startswith(prefix)}

    def link(self, blob: str) -> str:
        return f"{self.url}/{quote(blob)}?{self.account.sas(self.name, blob, 'r', 8 * 3600)}"

    def note(self, blob: str, data: bytes | None, source: Listener | None = None) -> None:
        if added := (data is not None) - (blob in self.blobs):
            folder = blob
            while folder := folder.rpartition("/")[0]:
                self.folders[folder] += added
        if data is None:
            self.blobs.pop(blob, None)
            self.modified.pop(blob, None)
        else:
            self.blobs[blob], self.modified[blob] = data, time.time_ns()
        for listener in self.listeners:
            if listener != source:
                listener(blob, data)

    async def reread(self, blob: str) -> None:
        answer = await self.account.call("GET", f"{self.name}/{blob}", 200, 404)
        self.note(blob, answer.body if answer.status == 200 else None)

    async def store(self, blob: str, data: bytes | None, source: Listener | None = None) -> None:
        """Writes a blob, or with None deletes it. `source` is not told of its own change."""
        blob = blob_name(blob)
        async with self.locks[blob]:
            if data is None:
                await self.account.call("DELETE", f"{self.name}/{blob}", 202, 404)
            else:
                await self.account.call("PUT", f"{self.name}/{blob}", 201, body=data)
            self.note(blob, data, source)
