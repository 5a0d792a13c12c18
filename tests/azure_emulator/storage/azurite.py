"""Starts Azurite and talks to it."""

import asyncio
import base64
import re
import secrets
import ssl
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp
from multidict import CIMultiDict
from yarl import URL

PROGRAM = Path(sys.prefix, "lib/node_modules/azurite/dist/src/blob/main.js")
# Azurite leaves when its standard input closes, so it cannot outlive even a killed emulator.
# A line there gives it a new list of accounts.
# An empty one asks it to drop the contents of all blobs. That replaces its own collector, which is told of no blob:
# every ten minutes it would answer nothing for a time that grows as the square of the writes, 20 s for 5,000.
LEASH = """data:text/javascript,
const part = process.getBuiltinModule('module').createRequire(process.argv[1]);
part('../common/persistence/LokiExtentMetadataStore').default.prototype.updateExtent = async () => {};
const accounts = part('../common/AccountDataStore').default.prototype, getAccount = accounts.getAccount;
accounts.getAccount = function (name) {
    if (this.list !== process.env.AZURITE_ACCOUNTS) this.refresh(), this.list = process.env.AZURITE_ACCOUNTS;
    return getAccount.call(this, name);
};
process.stdin.on('end', () => process.exit()).on('data', (line) => {
    if (line.length > 1) process.env.AZURITE_ACCOUNTS = String(line).trim();
    else part('../common/persistence/MemoryExtentStore').SharedChunkStore.clear('blob');
    console.log('obeyed');
})"""
RETRIES = 5


@dataclass
class Answer:
    status: int
    headers: CIMultiDict[str]
    body: bytes


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(64)).decode()


def _account_list(keys: Mapping[str, list[str]]) -> str:
    return ";".join(":".join((name, *pair)) for name, pair in keys.items())


class Azurite:
    def __init__(
        self,
        session: aiohttp.ClientSession,
        port: int,
        process: asyncio.subprocess.Process,
        keys: Mapping[str, list[str]],
    ) -> None:
        self.keys = dict(keys)
        self._turn = asyncio.Lock()
        self._process = process
        self._session = session
        self._port = port

    async def send(self, method: str, target: str, headers: Mapping[str, str], body: bytes = b"") -> Answer:
        """`target` is an escaped path and query. The Host header names the account."""
        url = URL(f"https://127.0.0.1:{self._port}{target}", encoded=True)
        # Azurite sometimes hangs up on a connection that is being written to. Blob requests are safe to repeat.
        for _ in range(RETRIES):
            with suppress(aiohttp.ClientConnectionError):
                return await self._send_once(method, url, headers, body)
        return await self._send_once(method, url, headers, body)

    async def free_memory(self) -> None:
        """Only once every container has been deleted."""
        await self._tell("")

    async def add_account(self, account: str) -> None:
        if account not in self.keys:
            self.keys[account] = [new_key(), new_key()]
            await self._tell(_account_list(self.keys))

    async def regenerate_key(self, account: str, which: int) -> None:
        self.keys[account][which] = new_key()
        await self._tell(_account_list(self.keys))

    async def _tell(self, line: str) -> None:
        assert self._process.stdin and self._process.stdout  # noqa: PT018
        async with self._turn:
            self._process.stdin.write(f"{line}\n".encode())
            await self._process.stdout.readuntil(b"obeyed\n")

    async def _send_once(self, method: str, url: URL, headers: Mapping[str, str], body: bytes) -> Answer:
        async with self._session.request(method, url, headers=headers, data=body or None) as response:
            return Answer(response.status, response.headers.copy(), await response.read())


async def _await_port(output: asyncio.StreamReader) -> int:
    said = b""
    async for line in output:
        if listening := re.search(rb"listens on https://127\.0\.0\.1:(\d+)", line):
            return int(listening[1])
        said += line
    raise RuntimeError(f"Azurite did not start:\n{said.decode(errors='replace')}")


@asynccontextmanager
async def run_azurite(keys: Mapping[str, list[str]], certificate: Path, authority: Path) -> AsyncIterator[Azurite]:
    """`keys` holds both keys of each account. `certificate` has its private key in the same file."""
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.prefix, "bin/node"), "--import", LEASH, PROGRAM),
        *("--blobHost", "127.0.0.1", "--blobPort", "0", "--blobKeepAliveTimeout", "86400"),
        *("--cert", certificate, "--key", certificate),
        *("--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"),
        env={
            "AZURITE_ACCOUNTS": _account_list(keys),
            "NODE_COMPILE_CACHE": str(Path(sys.prefix, "var/node-compile-cache")),
        },
        cwd=certificate.parent,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdin and process.stdout  # noqa: PT018
    try:
        port = await _await_port(process.stdout)
        connector = aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=authority), keepalive_timeout=3600)
        # A header that the client did not send would break its shared-key signature.
        automatic = ("Content-Type", "Accept-Encoding")
        async with aiohttp.ClientSession(
            connector=connector, auto_decompress=False, skip_auto_headers=automatic
        ) as session:
            yield Azurite(session, port, process, keys)
    finally:
        process.stdin.close()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.communicate(), 5)
        if process.returncode is None:
            process.kill()
            await process.wait()
