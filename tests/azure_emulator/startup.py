"""Brings the emulator up on loopback, and takes it down again."""

import asyncio
import secrets
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import trustme

from .batch.model import DOMAIN as BATCH_DOMAIN
from .cloud import BATCH_ACCOUNT, STORAGE_GROUPS, WORKSPACES, Cloud
from .description import describe
from .execution.mounts import Watcher
from .execution.site import Isolation, Site
from .model import SHARE
from .openapi import Specifications
from .server import make_server
from .services import (  # noqa: F401 (they add their routes)
    assets,
    batch_accounts,
    batch_control,
    batch_files,
    compute_changes,
    computes,
    datastores,
    images,
    jobs,
    resources,
    run_seeding,
    workspaces,
)
from .services.arm import ARM
from .services.batch import BATCH
from .services.control import control_service
from .services.history import RUN_HISTORY
from .services.login import IDENTITY, LOGIN
from .services.storage import STORAGE
from .settings import Settings
from .storage.azurite import new_key, run_azurite
from .storage.blobs import Account
from .wire import LOCATION, Json

SERVICES = (LOGIN, IDENTITY, ARM, RUN_HISTORY, STORAGE, BATCH)
PLAIN_HTTP = ("identity", "control")
# The Python SDK finds the account's name by looking for ".blob.core." in the host.
STORAGE_DOMAIN = "core.localhost"


@dataclass
class Layout:
    private: Path  # keys and the like; no node is told of it
    nodes: Path
    shared: dict[str, Path]  # real folders, by their path on the first workspace's share
    openapi: Path | None
    node_path: str
    isolation: Isolation | None


def _make_certificates(folder: Path) -> tuple[Path, Path]:
    authority, certificate = folder / "ca.pem", folder / "server.pem"
    issuer = trustme.CA()
    issuer.cert_pem.write_to_path(str(authority))
    names = ["127.0.0.1", "localhost", f"*.blob.{STORAGE_DOMAIN}"]
    issuer.issue_cert(*names, f"*.{LOCATION}.{BATCH_DOMAIN}").private_key_and_cert_chain_pem.write_to_path(
        str(certificate)
    )
    return authority, certificate


def _share_folders(layout: Layout, share: Path) -> str:
    for path, folder in layout.shared.items():
        (share / path).parent.mkdir(parents=True, exist_ok=True)
        (share / path).symlink_to(folder)
        if layout.isolation:
            layout.isolation.links[str(share / path)] = str(folder)
    return ":".join(f"{folder}={SHARE}/{path}" for path, folder in layout.shared.items())


@asynccontextmanager
async def emulate(layout: Layout, settings: Settings) -> AsyncIterator[Json]:
    """Yields the description of the running emulator."""
    async with AsyncExitStack() as stack:
        authority, certificate = _make_certificates(layout.private)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate)
        keys = {account: [new_key(), new_key()] for account in STORAGE_GROUPS}
        azurite = await stack.enter_async_context(run_azurite(keys, certificate, authority))

        names = [*(service.name for service in SERVICES), "control"]
        sockets = {name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for name in names}
        ports = {name: listener.getsockname()[1] for name, listener in sockets.items()}
        origins = {name: f"{'http' if name in PLAIN_HTTP else 'https'}://127.0.0.1:{ports[name]}" for name in names}
        endpoint = f"{STORAGE_DOMAIN}:{ports['storage']}"
        accounts = {name: Account(name, group, endpoint, azurite) for name, group in STORAGE_GROUPS.items()}
        origins["storage"] = f"https://{accounts[WORKSPACES[0][2]].host}"
        origins["batch"] = f"https://{BATCH_ACCOUNT}.{LOCATION}.{BATCH_DOMAIN}:{ports['batch']}"

        watcher = Watcher()
        stack.callback(watcher.close)
        site = Site(layout.nodes, layout.node_path, layout.isolation, origins["history"], watcher, authority)
        cloud = Cloud(origins, accounts, layout.private / "shares", Specifications(layout.openapi), site, settings)
        await cloud.reset()
        stack.push_async_callback(cloud.stop_jobs)

        mounts = _share_folders(layout, cloud.shares / WORKSPACES[0][0] / SHARE)
        key = secrets.token_hex(16)
        description = describe(cloud, layout.private, authority, f"{origins['control']}/{key}", mounts)
        for service in *SERVICES, control_service(key, description):
            server = make_server(cloud, service)
            listener = await asyncio.get_running_loop().create_server(
                server, sock=sockets[service.name], ssl=None if service.name in PLAIN_HTTP else tls, backlog=1024
            )
            stack.push_async_callback(server.shutdown, 0.1)
            stack.callback(server.pre_shutdown)
            stack.callback(listener.close)
        yield description
