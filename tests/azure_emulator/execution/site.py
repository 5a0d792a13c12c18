"""What every node of this emulator has in common."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from ..faults import Faults
from ..model import Node
from ..wire import Json
from .mounts import Watcher

PLAIN_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass
class Isolation:
    secret: list[str]  # hidden wherever they would show
    originals: list[str]  # the shares' folders, hidden at their own place
    has_fuse: bool
    links: dict[str, str] = field(default_factory=dict)  # where on a share each of the originals is


@dataclass
class Site:
    folder: Path  # holds a folder for each busy node
    path: str
    isolation: Isolation | None
    service_endpoint: str
    watcher: Watcher
    authority: Path  # the certificate that the services' own are signed with
    run_tokens: list[str] = field(default_factory=list)
    faults: Faults = field(default_factory=Faults)

    def issue_run_token(self) -> str:
        self.run_tokens.append(secrets.token_urlsafe(48))
        return self.run_tokens[-1]

    def cell(self, folder: Path, node: Node, peers: list[Node], binds: dict[str, str]) -> Json | None:
        """How node_main.py is to isolate a node, if at all."""
        if not self.isolation:
            return None
        lines = ["127.0.0.1 localhost", *(f"{peer.address} {peer.host_name}" for peer in peers)]
        hosts, text = folder / "hosts", "\n".join(lines) + "\n"
        if not hosts.exists() or hosts.read_text() != text:  # other tasks on a Batch node may be reading it
            hosts.write_text(text)
        return {
            "folder": str(folder),
            "host_name": node.host_name,
            "secret": self.isolation.secret,
            "originals": self.isolation.originals,
            "binds": binds,
        }
