"""What every node of this emulator has in common."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from .mounts import Watcher

PLAIN_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


@dataclass
class Isolation:
    secret: list[str]  # hidden wherever they would show
    originals: list[str]  # the shares' folders, hidden at their own place


@dataclass
class Site:
    folder: Path  # holds a folder for each busy node
    path: str
    isolation: Isolation | None
    service_endpoint: str
    watcher: Watcher
    run_tokens: list[str] = field(default_factory=list)

    def issue_run_token(self) -> str:
        self.run_tokens.append(secrets.token_urlsafe(48))
        return self.run_tokens[-1]
