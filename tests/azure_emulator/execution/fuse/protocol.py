"""The kernel's FUSE protocol, version 7.31, as in <linux/fuse.h>.

What is not here gets ENOSYS, as from Azure's mount. The kernel then reports success for fsync, keeps locks to itself,
and refuses hard links and special files.
"""

import errno
import itertools
import os
import stat
import struct
import time
from collections.abc import Awaitable, Callable

from .files import Files, Inode
from .store import failure, join

REQUEST = struct.Struct("=IIQQ16x")  # length, operation, number of the request, inode
REPLY = struct.Struct("=IiQ")
ATTRIBUTES = struct.Struct("=QQQqqq10I")
OPENED = struct.Struct("=QI4x")
MAX_WRITE = 1 << 20
UNANSWERED = (2, 36, 42)  # FORGET, INTERRUPT, BATCH_FORGET
CHANGES = (4, 6, 9, 10, 11, 12, 16, 35)
FEATURES = (
    1 << 0 | 1 << 3 | 1 << 5 | 1 << 12 | 1 << 22
)  # ASYNC_READ ATOMIC_O_TRUNC BIG_WRITES AUTO_INVAL_DATA MAX_PAGES
SET_MODE, SET_SIZE, SET_TIME, SET_TIME_NOW = 1 << 0, 1 << 3, 1 << 5, 1 << 8
NO_FLUSH = 1 << 5
READER, WRITER = 0, 1  # all that the handle of a file has to say
UNKNOWN_INODE = 0xFFFFFFFF

type Operation = Callable[[Operations, Inode, bytes], Awaitable[bytes | None]]

OPERATIONS: dict[int, Operation] = {}


def operation(code: int) -> Callable[[Operation], Operation]:
    return lambda method: OPERATIONS.setdefault(code, method)


def _names(body: bytes) -> list[str]:
    return os.fsdecode(body).split("\0")


def _child(folder: Inode, body: bytes) -> str:
    return join(folder.path, _names(body)[0])


def _handle(body: bytes) -> int:
    return int(struct.unpack_from("=Q", body)[0])


class Operations:
    def __init__(self, files: Files, timeout: float, read_only: bool) -> None:
        """The kernel may keep names, absences and attributes for `timeout` seconds."""
        self._files = files
        self._timeout = divmod(int(timeout * 10**9), 10**9)
        self._read_only = read_only
        self._owner = os.geteuid(), os.getegid()  # a node's user namespace may map no other
        self._listings: dict[int, list[str]] = {}
        self._handles = itertools.count()

    async def perform(self, code: int, number: int, body: bytes) -> bytes:
        """Raises OSError."""
        if code not in OPERATIONS:
            raise failure(errno.ENOSYS)
        if code in CHANGES:
            self._check_writable()
        return await OPERATIONS[code](self, self._files.inodes[number or 1], body) or b""

    def _check_writable(self) -> None:
        if self._read_only:  # the kernel knows too, but root can remount
            raise failure(errno.EROFS)

    def _attributes(self, inode: Inode, *, just_found: bool = False) -> bytes:
        mode, size, modified, _ = self._files.attributes(inode, just_found=just_found)
        seconds, rest = divmod(modified, 10**9)
        times = [seconds] * 3 + [rest] * 3
        return ATTRIBUTES.pack(inode.number, size, -(-size // 512), *times, mode, 1, *self._owner, 0, 1 << 17, 0)

    def _entry(self, inode: Inode | None) -> bytes:
        """The number 0 is an absence that the kernel may remember."""
        seconds, rest = self._timeout
        heading = struct.pack("=QQQQII", inode.number if inode else 0, 0, seconds, seconds, rest, rest)
        return heading + (self._attributes(inode, just_found=True) if inode else bytes(ATTRIBUTES.size))

    @operation(26)
    async def init(self, _: Inode, body: bytes) -> bytes:
        read_ahead, offered = struct.unpack_from("=8xII", body)
        pages = MAX_WRITE // os.sysconf("SC_PAGE_SIZE")
        return struct.pack("=4IHHIIH34x", 7, 31, read_ahead, offered & FEATURES, 1024, 768, MAX_WRITE, 1, pages)

    @operation(1)
    async def lookup(self, folder: Inode, body: bytes) -> bytes:
        return self._entry(self._files.look_up(_child(folder, body)))

    @operation(3)
    async def getattr(self, inode: Inode, _: bytes) -> bytes:
        return struct.pack("=QI4x", *self._timeout) + self._attributes(inode)

    @operation(4)
    async def setattr(self, inode: Inode, body: bytes) -> bytes | None:
        given, size, seconds, rest, mode = struct.unpack_from("=I12xQ16xq12xI4xI", body)
        if given & SET_SIZE:
            await self._files.truncate(inode, size)
        modified = time.time_ns() if given & SET_TIME_NOW else seconds * 10**9 + rest
        if given & SET_MODE or (given & SET_TIME and not given & SET_SIZE):
            self._files.change(inode, mode if given & SET_MODE else None, modified if given & SET_TIME else None)
        return await self.getattr(inode, b"")

    @operation(34)
    async def access(self, inode: Inode, body: bytes) -> None:
        mode = self._files.attributes(inode).mode
        if struct.unpack_from("=I", body)[0] & os.X_OK and stat.S_ISREG(mode) and not mode & 0o111:
            raise failure(errno.EACCES)

    @operation(17)
    async def statfs(self, _: Inode, __: bytes) -> bytes:
        """What libfuse answers for a file system that has no statfs."""
        return struct.pack("=40xII32x", 512, 255)

    @operation(5)
    async def readlink(self, inode: Inode, _: bytes) -> bytes:
        return os.fsencode(self._files.read_link(inode))

    @operation(6)
    async def symlink(self, folder: Inode, body: bytes) -> bytes:
        return self._entry(self._files.make_link(_child(folder, body), _names(body)[1]))

    @operation(9)
    async def mkdir(self, folder: Inode, body: bytes) -> bytes:
        return self._entry(self._files.make_folder(_child(folder, body[8:]), struct.unpack_from("=I", body)[0]))

    @operation(10)
    async def unlink(self, folder: Inode, body: bytes) -> None:
        await self._files.remove(_child(folder, body))

    @operation(11)
    async def rmdir(self, folder: Inode, body: bytes) -> None:
        self._files.remove_folder(_child(folder, body))

    @operation(12)
    async def rename(self, folder: Inode, body: bytes) -> None:
        old, new, _ = _names(body[8:])
        await self._files.rename(join(folder.path, old), join(self._files.inodes[_handle(body)].path, new))

    @operation(35)
    async def create(self, folder: Inode, body: bytes) -> bytes:
        inode = self._files.create(_child(folder, body[16:]), struct.unpack_from("=4xI", body)[0])
        return self._entry(inode) + OPENED.pack(WRITER, 0)

    @operation(14)
    async def open(self, inode: Inode, body: bytes) -> bytes:
        (flags,) = struct.unpack_from("=I", body)
        if writing := bool(flags & (os.O_ACCMODE | os.O_TRUNC)):
            self._check_writable()
        self._files.open(inode, writing=writing, emptying=bool(flags & os.O_TRUNC))
        return OPENED.pack(WRITER, 0) if writing else OPENED.pack(READER, NO_FLUSH)

    @operation(15)
    async def read(self, inode: Inode, body: bytes) -> bytes:
        return self._files.read(inode, *struct.unpack_from("=8xQI", body))

    @operation(16)
    async def write(self, inode: Inode, body: bytes) -> bytes:
        offset, size, flags = struct.unpack_from("=8xQI12xI", body)
        self._files.write(inode, None if flags & os.O_APPEND else offset, body[40:])
        return struct.pack("=I4x", size)

    @operation(25)
    async def flush(self, inode: Inode, body: bytes) -> None:
        if _handle(body) == WRITER:
            await self._files.flush(inode)

    @operation(18)
    async def release(self, inode: Inode, body: bytes) -> None:
        await self._files.release(inode, writing=_handle(body) == WRITER)

    @operation(27)
    async def opendir(self, _: Inode, __: bytes) -> bytes:
        return OPENED.pack(next(self._handles), 0)

    @operation(28)
    async def readdir(self, folder: Inode, body: bytes) -> bytes:
        handle, start, size = struct.unpack_from("=QQI", body)
        if start == 0 or handle not in self._listings:
            self._listings[handle] = [".", "..", *self._files.names(folder.path)]
        listing, entries = self._listings[handle], bytearray()
        for position in range(start, len(listing)):
            name = os.fsencode(listing[position])
            entry = struct.pack("=QQI4x", UNKNOWN_INODE, position + 1, len(name)) + name + bytes(-len(name) % 8)
            if len(entries) + len(entry) > size:
                break
            entries += entry
        return bytes(entries)

    @operation(29)
    async def releasedir(self, _: Inode, body: bytes) -> None:
        self._listings.pop(_handle(body), None)
