"""What lies behind a mount. Paths are relative to the mount, whose root is ""."""

import os
from typing import NamedTuple, Protocol, Self

CHUNK = 1 << 24


class Attributes(NamedTuple):
    mode: int
    size: int
    modified: int  # in nanoseconds
    identity: int  # differs once another file has taken the name

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_mode, status.st_size, status.st_mtime_ns, status.st_ino)


def failure(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder}/")


class Content(Protocol):
    """An open file."""

    def attributes(self) -> Attributes: ...
    def read(self, offset: int, size: int) -> bytes: ...
    def close(self) -> None: ...


class LocalFile:
    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def attributes(self) -> Attributes:
        return Attributes.of(os.fstat(self.descriptor))

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.descriptor, size, offset)

    def write(self, offset: int, data: bytes) -> None:
        done = 0
        while done < len(data):
            done += os.pwrite(self.descriptor, memoryview(data)[done:], offset + done)

    def fill(self, source: Content) -> None:
        """Never empty in between, so that whoever follows a growing file sees it only grow."""
        offset = 0
        while data := source.read(offset, CHUNK):
            self.write(offset, data)
            offset += len(data)
        os.ftruncate(self.descriptor, offset)
        modified = source.attributes().modified
        os.utime(self.descriptor, ns=(modified, modified))

    def close(self) -> None:
        os.close(self.descriptor)


class Store(Protocol):
    """Nothing is cached here. Methods raise OSError."""

    file_mode: int | None  # of every file, where modes are not kept

    def stat(self, path: str) -> Attributes | None: ...
    def names(self, folder: str) -> list[str]: ...
    def open(self, path: str) -> Content: ...
    def read_link(self, path: str) -> str: ...
    def make_link(self, path: str, target: str) -> None: ...
    def make_folder(self, path: str, mode: int) -> None: ...
    def remove_folder(self, path: str) -> None: ...
    def change(self, path: str, mode: int | None, modified: int | None) -> None: ...
    async def send(self, path: str, file: LocalFile) -> None: ...
    async def remove(self, path: str) -> None: ...
    async def rename(self, old: str, new: str) -> None: ...
