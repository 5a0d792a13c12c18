"""One node's view of a store: what it remembers of names, and the files that it has written but not yet sent."""

import errno
import os
import stat
import tempfile
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .store import Attributes, Content, LocalFile, Store, failure, join, within


@dataclass(eq=False)
class Inode:
    """The kernel keeps locks and cached pages for each, so a file that others have replaced gets a new one."""

    number: int
    name: str | None  # None once it is deleted
    known: Attributes
    content: Content | None = None  # while it is open
    draft: LocalFile | None = None  # the node's own copy, while it is open for writing
    opened: int = 0
    writers: int = 0
    changed: bool = False  # since it was last sent
    new: bool = False  # never sent
    refused: bool = False  # the last sending failed

    @property
    def path(self) -> str:
        if self.name is None:
            raise failure(errno.ENOENT)
        return self.name

    def is_still(self, now: Attributes) -> bool:
        same_kind = stat.S_IFMT(now.mode) == stat.S_IFMT(self.known.mode)
        return same_kind and (stat.S_ISDIR(now.mode) or now.identity == self.known.identity)


class Files:
    def __init__(self, store: Store, scratch: Path, memory: float, hindrance: Callable[[str], Awaitable[None]]) -> None:
        """Attributes and absences are remembered for `memory` seconds. `hindrance` comes before each sending."""
        self._store = store
        self._scratch = scratch
        self._memory = memory
        self._hindrance = hindrance
        self._seen: dict[str, tuple[Attributes | None, float]] = {}
        self._named: dict[str, Inode] = {}
        self.inodes: dict[int, Inode] = {}
        self._add("", Attributes(stat.S_IFDIR, 0, 0, 0))

    def _add(self, path: str, attributes: Attributes) -> Inode:
        inode = Inode(len(self.inodes) + 1, path, attributes)
        self.inodes[inode.number] = self._named[path] = inode
        return inode

    def _stat(self, path: str) -> Attributes | None:
        now = time.monotonic()
        if path not in self._seen or self._seen[path][1] <= now:
            self._seen[path] = self._store.stat(path), now + self._memory
        return self._seen[path][0]

    def _learn(self, path: str) -> None:
        """A node's own changes show to it at once."""
        self._seen.pop(path, None)
        if (now := self._stat(path)) and path in self._named:
            self._named[path].known = now

    def _drop(self, path: str) -> None:
        self._seen.pop(path, None)
        if inode := self._named.pop(path, None):
            inode.name = None

    def _is_new(self, path: str) -> bool:
        return path in self._named and self._named[path].new

    def look_up(self, path: str) -> Inode | None:
        inode = self._named.get(path)
        if inode and inode.draft:
            return inode
        now = self._stat(path)
        if now is None:
            return None
        if inode is None or not inode.is_still(now):
            return self._add(path, now)
        inode.known = now
        return inode

    def attributes(self, inode: Inode, *, just_found: bool = False) -> Attributes:
        if inode.draft:
            return inode.draft.attributes()
        if just_found:
            return inode.known
        now = None if inode.name is None else self._stat(inode.name)
        if now and inode.is_still(now):
            return now
        return inode.content.attributes() if inode.content else inode.known

    def names(self, folder: str) -> list[str]:
        unsent = (path.rpartition("/") for path, inode in self._named.items() if inode.new)
        return list(dict.fromkeys([*self._store.names(folder), *(name for up, _, name in unsent if up == folder)]))

    def read_link(self, inode: Inode) -> str:
        return self._store.read_link(inode.path)

    def _made(self, path: str) -> Inode:
        self._drop(path)
        if inode := self.look_up(path):
            return inode
        raise failure(errno.ENOENT)

    def make_link(self, path: str, target: str) -> Inode:
        self._store.make_link(path, target)
        return self._made(path)

    def make_folder(self, path: str, mode: int) -> Inode:
        self._store.make_folder(path, mode)
        return self._made(path)

    def remove_folder(self, path: str) -> None:
        if self.names(path):
            raise failure(errno.ENOTEMPTY)
        self._store.remove_folder(path)
        self._drop(path)

    async def remove(self, path: str) -> None:
        if not self._is_new(path):
            await self._store.remove(path)
        self._drop(path)

    async def rename(self, old: str, new: str) -> None:
        moving = self._named.get(old)
        if moving is None:
            raise failure(errno.ENOENT)
        is_folder = stat.S_ISDIR(moving.known.mode)
        if is_folder and self._store.stat(new) and self.names(new):
            raise failure(errno.ENOTEMPTY)
        if not moving.new:
            await self._store.rename(old, new)
        self._drop(new)
        if is_folder:
            self._seen = {
                path: seen for path, seen in self._seen.items() if not within(path, old) and not within(path, new)
            }
        for path in [path for path in self._named if within(path, old)] if is_folder else [old]:
            self._seen.pop(path, None)
            inode = self._named.pop(path)
            inode.name = join(new, path[len(old) + 1 :])
            self._named[inode.name] = inode
        self._learn(new)

    def _blank(self, mode: int) -> LocalFile:
        descriptor, name = tempfile.mkstemp(dir=self._scratch)
        os.unlink(name)
        os.fchmod(descriptor, self._store.file_mode or stat.S_IMODE(mode))
        return LocalFile(descriptor)

    def create(self, path: str, mode: int) -> Inode:
        draft = self._blank(mode)
        inode = self._add(path, draft.attributes())
        inode.draft, inode.opened, inode.writers, inode.changed, inode.new = draft, 1, 1, True, True
        return inode

    def open(self, inode: Inode, *, writing: bool, emptying: bool = False) -> None:
        if inode.name is None and not inode.opened:
            raise failure(errno.ESTALE)  # the kernel then looks the name up again
        if emptying and not inode.draft:
            inode.draft = self._blank(self.attributes(inode).mode)
        elif not inode.draft:
            inode.content = inode.content or self._store.open(inode.path)
            if writing:
                inode.draft = self._blank(inode.content.attributes().mode)
                inode.draft.fill(inode.content)
        inode.opened += 1
        inode.writers += writing
        if emptying:
            self._resize(inode, 0)

    def read(self, inode: Inode, offset: int, size: int) -> bytes:
        if source := inode.draft or inode.content:
            return source.read(offset, size)
        raise failure(errno.EIO)

    def write(self, inode: Inode, offset: int | None, data: bytes) -> None:
        """Without an offset, at the end."""
        assert inode.draft
        inode.draft.write(inode.draft.attributes().size if offset is None else offset, data)
        inode.changed = True

    def _resize(self, inode: Inode, size: int) -> None:
        assert inode.draft
        os.ftruncate(inode.draft.descriptor, size)
        inode.changed = True

    async def truncate(self, inode: Inode, size: int) -> None:
        alone = not inode.writers
        self.open(inode, writing=True, emptying=size == 0)
        try:
            self._resize(inode, size)
            if alone:
                await self.flush(inode)
        finally:
            await self.release(inode, writing=True)

    def change(self, inode: Inode, mode: int | None, modified: int | None) -> None:
        if inode.draft and mode is not None:
            os.fchmod(inode.draft.descriptor, self._store.file_mode or stat.S_IMODE(mode))
        if inode.draft and modified is not None:
            os.utime(inode.draft.descriptor, ns=(modified, modified))
        if inode.name is not None and not inode.new:
            self._store.change(inode.name, mode, modified)
            self._seen.pop(inode.name, None)

    async def flush(self, inode: Inode) -> None:
        """Sends the whole file, over whatever others have sent."""
        if inode.draft and inode.changed and inode.name is not None:
            inode.refused = True
            await self._hindrance(inode.name)
            await self._store.send(inode.name, inode.draft)
            inode.changed = inode.new = inode.refused = False
            self._learn(inode.name)

    async def release(self, inode: Inode, *, writing: bool) -> None:
        inode.opened -= 1
        inode.writers -= writing
        if inode.draft and not inode.writers:
            if not inode.refused:
                with suppress(OSError):
                    await self.flush(inode)  # what was written through a mapping, after the close
            if inode.content:
                inode.content.close()
            inode.content, inode.draft = inode.draft, None
            if inode.new and inode.name is not None:
                self._drop(inode.name)
            inode.changed = inode.new = inode.refused = False
            if inode.opened and inode.name is not None:
                with suppress(OSError):  # those who still read it are to see what others send
                    stored = self._store.open(inode.name)
                    inode.content.close()
                    inode.content = stored
        if inode.content and not inode.opened:
            inode.content.close()
            inode.content = None

    async def close(self, *, flush: bool) -> None:
        for inode in self.inodes.values():
            if flush and not inode.refused:
                with suppress(OSError):
                    await self.flush(inode)
            for file in inode.draft, inode.content:
                if file:
                    file.close()
        self.inodes.clear()
