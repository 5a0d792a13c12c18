"""A folder of blobs. Empty folders and symbolic links are no blobs, and exist only on the node that made them."""

import errno
import os
import stat
import time
from dataclasses import dataclass

from ...storage.blobs import Container, blob_name
from .store import CHUNK, Attributes, Content, LocalFile, failure, join, within

MODE = 0o777


@dataclass
class Blob:
    data: bytes
    modified: int

    def attributes(self) -> Attributes:
        return Attributes(stat.S_IFREG | MODE, len(self.data), self.modified, self.modified)

    def read(self, offset: int, size: int) -> bytes:
        return self.data[offset : offset + size]

    def close(self) -> None:
        pass


class BlobStore:
    file_mode: int | None = MODE

    def __init__(self, container: Container, prefix: str, only: str | None) -> None:
        self._container = container
        self._prefix = prefix
        self._only = only
        self._folders = {""}
        self._links: dict[str, str] = {}
        self._mounted = time.time_ns()

    def _name(self, path: str) -> str:
        return blob_name(join(self._prefix, path))

    def _blob(self, path: str) -> Blob | None:
        name = self._name(path)
        data = self._container.blobs.get(name)
        return None if data is None else Blob(data, self._container.modified[name])

    def _keep_folder_of(self, path: str) -> None:
        while path:
            path = path.rpartition("/")[0]
            self._folders.add(path)

    def stat(self, path: str) -> Attributes | None:
        if self._only and path not in ("", self._only):
            return None
        if path in self._links:
            return Attributes(stat.S_IFLNK | MODE, len(os.fsencode(self._links[path])), self._mounted, 0)
        if path in self._folders or (self._container.folders[self._name(path)] and not self._only):
            return Attributes(stat.S_IFDIR | MODE, 0, self._mounted, 0)
        blob = self._blob(path)
        return blob.attributes() if blob else None

    def names(self, folder: str) -> list[str]:
        names = {name.partition("/")[0] for name in self._container.under(self._name(folder))}
        for parent, _, name in (path.rpartition("/") for path in (*self._folders, *self._links)):
            if parent == folder:
                names.add(name)
        return sorted(name for name in names - {"", ".", ".."} if self._only in (None, name))

    def open(self, path: str) -> Content:
        if blob := self._blob(path):
            return blob
        raise failure(errno.ENOENT)

    def read_link(self, path: str) -> str:
        if path not in self._links:
            raise failure(errno.ENOENT)
        return self._links[path]

    def _claim(self, path: str) -> None:
        if self.stat(path):
            raise failure(errno.EEXIST)
        self._keep_folder_of(path)

    def make_link(self, path: str, target: str) -> None:
        self._claim(path)
        self._links[path] = target

    def make_folder(self, path: str, mode: int) -> None:
        self._claim(path)
        self._folders.add(path)

    def remove_folder(self, path: str) -> None:
        self._folders.discard(path)

    def change(self, path: str, mode: int | None, modified: int | None) -> None:
        pass

    async def send(self, path: str, file: LocalFile) -> None:
        data = b"".join(file.read(offset, CHUNK) for offset in range(0, file.attributes().size, CHUNK))
        await self._container.store(self._name(path), data)

    async def remove(self, path: str) -> None:
        self._keep_folder_of(path)
        if self._links.pop(path, None) is None:
            await self._container.store(self._name(path), None)

    async def rename(self, old: str, new: str) -> None:
        """A copy and a deletion for each blob, so others can see it half done."""
        if not self.stat(old):
            raise failure(errno.ENOENT)
        if self.stat(new):
            self._links.pop(new, None)
            if old in self._links:
                await self.remove(new)
        blob = self._blob(old)
        blobs = {"": blob.data} if blob else self._container.under(self._name(old))
        for name, data in blobs.items():
            await self._container.store(join(self._name(new), name), data)
            await self._container.store(join(self._name(old), name), None)

        def moved(path: str) -> str:
            return new + path[len(old) :] if within(path, old) else path

        self._folders = set(map(moved, self._folders))
        self._links = {moved(path): target for path, target in self._links.items()}
        self._keep_folder_of(old)
        self._keep_folder_of(new)
