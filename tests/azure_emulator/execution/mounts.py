"""Keeps a folder on a node and a folder of blobs alike, where a node cannot have a FUSE mount.

Each node has a copy of its own, so nodes share nothing but blobs, as in Azure: no locks, sockets,
file modes or half-written files. New files become blobs in the order that the node made them.
"""

import asyncio
import errno
import fcntl
import math
import os
import signal
import stat
import tempfile
import time
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from ..storage.blobs import Container

EVENTS = flags.CLOSE_WRITE | flags.MOVED_TO | flags.MOVED_FROM | flags.DELETE | flags.CREATE | flags.DONT_FOLLOW
# A close is announced just before the file stops counting as open; this is ample time for the rest.
SETTLE_SECONDS = 0.05
# With more changes than this waiting, a file that changed again is sent only in its later form.
BACKLOG = 16


def files_in(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from (os.path.relpath(os.path.join(parent, name), folder) for name in sorted(names))


def read_file(path: Path, *, unless_being_written: bool = False) -> bytes | None:
    """None if it is not a readable regular file. Raises BlockingIOError for one that is being written."""
    try:
        if not stat.S_ISREG(os.lstat(path).st_mode):
            return None
        with open(path, "rb") as file:
            if unless_being_written:
                # The lease is refused while a writer has the file open. Its default signal would kill us.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                with suppress(PermissionError):
                    fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            return file.read()
    except BlockingIOError:
        raise
    except OSError as error:
        return read_file(path) if unless_being_written and error.errno == errno.EINVAL else None  # no leases here


def place_file(folder: Path, name: str, data: bytes, scratch: Path, mode: int = 0o644) -> bool:
    """Makes a file appear whole. False for a blob whose name cannot be a file there."""
    if {"", ".", ".."} & set(name.split("/")):
        return False
    descriptor, temporary = tempfile.mkstemp(dir=scratch)
    with open(descriptor, "wb") as file:
        file.write(data)
        os.fchmod(descriptor, mode)
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        os.rename(temporary, folder / name)
    except OSError:
        os.unlink(temporary)
        return False
    return True


class Watcher:
    """One inotify instance for all mounts: a user may have only 128."""

    def __init__(self) -> None:
        self._inotify = INotify(nonblocking=True)
        self._watches: dict[int, tuple[Mount, Path]] = {}
        asyncio.get_running_loop().add_reader(self._inotify.fileno(), self.deliver)

    def watch(self, mount: "Mount", folder: Path) -> None:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            self._watches[self._inotify.add_watch(mount.folder / folder, EVENTS)] = mount, folder

    def forget(self, mount: "Mount") -> None:
        for descriptor in [key for key, (owner, _) in self._watches.items() if owner is mount]:
            del self._watches[descriptor]
            with suppress(OSError):
                self._inotify.rm_watch(descriptor)

    def deliver(self) -> None:
        for event in self._inotify.read(timeout=0):
            if event.mask & flags.Q_OVERFLOW:
                for mount in {mount for mount, _ in self._watches.values()}:
                    mount.survey(Path())
            elif event.mask & flags.IGNORED:
                self._watches.pop(event.wd, None)
            elif event.wd in self._watches:
                mount, folder = self._watches[event.wd]
                if event.mask & flags.ISDIR:
                    mount.survey(folder / event.name)
                elif event.mask & flags.CREATE:
                    mount.offer(str(folder / event.name), only_if_linked=True)
                else:
                    mount.offer(str(folder / event.name))

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._inotify.fileno())
        self._inotify.close()


class Mount:
    """Shows the blobs under `prefix` in `folder`, or just the one named `only`. Without a watcher it is read-only.

    A copy cannot tell what the job has looked at, so every change by others is `delay` seconds late, as if cached.
    """

    def __init__(
        self,
        container: Container,
        prefix: str,
        folder: Path,
        scratch: Path,
        watcher: Watcher | None,
        only: str | None,
        delay: float,
    ) -> None:
        self.folder = folder
        self._container = container
        self._prefix = f"{prefix}/" if prefix else ""
        self._scratch = scratch
        self._watcher = watcher
        self._only = only
        self._delay = delay
        self._agreed: dict[str, bytes] = {}  # what each blob holds, or will once the changes are sent
        self._changes: deque[tuple[str, bytes | None, bool]] = deque()  # name, content, whether yet to be read
        self._waiting: Counter[str] = Counter()
        self._sender: asyncio.Task[None] | None = None
        self._failure: OSError | None = None
        for name in container.under(prefix):
            self._show(self._prefix + name)
        container.listeners.append(self._receive)
        if watcher:
            for parent, _, _ in os.walk(folder):
                watcher.watch(self, Path(parent).relative_to(folder))

    def _receive(self, blob: str, _: bytes | None) -> None:
        if not blob.startswith(self._prefix) or self._delay == math.inf:
            return
        if self._delay:
            asyncio.get_running_loop().call_later(self._delay, self._show_late, blob)
        else:
            self._show(blob)

    def _show_late(self, blob: str) -> None:
        is_news = self._container.blobs.get(blob) != self._agreed.get(blob[len(self._prefix) :])
        if is_news and self._receive in self._container.listeners:
            self._show(blob)

    def _show(self, blob: str) -> None:
        name, data = blob[len(self._prefix) :], self._container.blobs.get(blob)
        if self._only not in (None, name) or self._waiting[name]:
            return  # a change of ours that is still on its way will be the later one
        if data is not None:
            if place_file(self.folder, name, data, self._scratch, 0o644 if self._watcher else 0o444):
                self._agreed[name] = data
        elif self._agreed.pop(name, None) is not None:
            with suppress(OSError):
                (self.folder / name).unlink()

    def survey(self, folder: Path) -> None:
        """Catches up with a folder that has appeared or gone."""
        assert self._watcher
        self._watcher.watch(self, folder)
        present: list[tuple[int, str]] = []
        for parent, folders, names in os.walk(self.folder / folder):
            here = Path(parent).relative_to(self.folder)
            for name in folders:
                self._watcher.watch(self, here / name)
            for name in names:
                with suppress(OSError):
                    present.append((os.lstat(Path(parent, name)).st_ctime_ns, str(here / name)))
        for _, name in sorted(present):
            with suppress(BlockingIOError):  # its close will be announced
                self._enqueue(name, read_file(self.folder / name, unless_being_written=True))
        prefix = f"{folder}/" if folder.parts else ""
        for name in {name for name in self._agreed if name.startswith(prefix)} - {name for _, name in present}:
            self.offer(name)

    def offer(self, name: str, *, only_if_linked: bool = False) -> None:
        """A new file counts once it is closed, but a hard link is never opened."""
        try:
            if not only_if_linked or os.lstat(self.folder / name).st_nlink > 1:
                self._enqueue(name, read_file(self.folder / name, unless_being_written=True))
        except BlockingIOError:
            self._enqueue(name, None, unread=True)
        except OSError:
            return

    def _agree(self, name: str, data: bytes | None) -> bool:
        """Whether that is news."""
        if self._agreed.get(name) == data:
            return False
        if data is None:
            del self._agreed[name]
        else:
            self._agreed[name] = data
        return True

    def _enqueue(self, name: str, data: bytes | None, *, unread: bool = False) -> None:
        if unread or self._agree(name, data):
            self._changes.append((name, data, unread))
            self._waiting[name] += 1
            if self._sender is None or self._sender.done():
                self._sender = asyncio.create_task(self._send_changes())

    async def _read_once_closed(self, name: str) -> bytes | None:
        deadline = time.monotonic() + SETTLE_SECONDS
        while time.monotonic() < deadline:
            try:
                return read_file(self.folder / name, unless_being_written=True)
            except BlockingIOError:
                await asyncio.sleep(0.002)
        return read_file(self.folder / name)

    async def _send_changes(self) -> None:
        while self._changes:
            name, data, unread = self._changes.popleft()
            try:
                if self._waiting[name] > 1 and (unread or len(self._changes) > BACKLOG):
                    continue
                if unread:
                    data = await self._read_once_closed(name)
                    if self._waiting[name] > 1:
                        continue
                    self._agree(name, data)
                if self._container.blobs.get(self._prefix + name) != data:
                    await self._container.store(self._prefix + name, data, self._receive)
            except OSError as error:
                self._failure = error
            finally:
                self._waiting[name] -= 1

    def detach(self, *, flush: bool) -> None:
        """Stops following either side. What was closed so far is still sent; with `flush`, everything is."""
        if self._receive not in self._container.listeners:
            return
        self._container.listeners.remove(self._receive)
        if self._watcher:
            self._watcher.deliver()
            if flush:
                self.survey(Path())
            self._watcher.forget(self)

    async def sent(self) -> None:
        if self._sender:
            await self._sender
        if self._failure:
            raise self._failure
