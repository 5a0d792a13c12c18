"""Serves one mount of one node, a request at a time.

The node mounts it in its own namespace and hands over the device through a socket. So a mount costs no process, and
lasts no longer than the node or the emulator.
"""

import asyncio
import errno
import os
import socket
from contextlib import suppress
from pathlib import Path

from ...faults import MOUNT, Faults
from ...wire import Json
from ..caching import Caching
from .files import Files
from .protocol import MAX_WRITE, REPLY, REQUEST, UNANSWERED, Operations
from .store import Store, failure, join

DEVICE = "/dev/fuse"
_buffer = memoryview(bytearray(MAX_WRITE + 4096))


def why_unavailable() -> str | None:
    try:
        os.close(os.open(DEVICE, os.O_RDWR))
    except OSError as error:
        return f"{DEVICE}: {error.strerror}"
    return None


class FuseMount:
    def __init__(
        self, store: Store, prefix: str, folder: Path, scratch: Path, caching: Caching, faults: Faults, read_only: bool
    ) -> None:
        """`prefix` is the mount's path in its datastore, for the rules of `faults`."""
        self._prefix = prefix
        self._faults = faults
        self._files = Files(store, scratch, caching.mount, self._meet_faults)
        self._operations = Operations(self._files, caching.kernel, read_only)
        self._loop = asyncio.get_running_loop()
        self._socket, self._nodes_socket = socket.socketpair()
        self._device: int | None = None
        self._busy: asyncio.Task[None] | None = None
        self._bug: Exception | None = None
        self._lost = self._node_killed = False
        self.plan: Json = {"target": str(folder), "read_only": read_only, "channel": self._nodes_socket.fileno()}
        self._loop.add_reader(self._socket, self._hear_node)

    def node_started(self) -> None:
        self._nodes_socket.close()

    async def _meet_faults(self, path: str) -> None:
        verdict = self._faults.judge(MOUNT, "PUT", f"/{join(self._prefix, path)}")
        if verdict.latency:
            await asyncio.sleep(verdict.latency)
        if verdict.fault or self._lost:
            raise failure(errno.EIO)

    def _hear_node(self) -> None:
        message, descriptors, _, _ = socket.recv_fds(self._socket, 1, 1, socket.MSG_CMSG_CLOEXEC)
        if descriptors:
            self._device = descriptors[0]
            os.set_blocking(self._device, False)
            self._listen()
        elif not message:
            self._node_killed = True
            self._loop.remove_reader(self._socket)
            if self._lost:
                self._disconnect()

    def _listen(self, _: object = None) -> None:
        if self._device is not None and not self._lost:
            self._loop.add_reader(self._device, self._take_request)

    def _pause(self) -> None:
        if self._device is not None:
            self._loop.remove_reader(self._device)

    def _disconnect(self) -> None:
        self._pause()
        if self._device is not None:
            os.close(self._device)
            self._device = None

    def _take_request(self) -> None:
        assert self._device is not None
        try:
            length = os.readv(self._device, [_buffer])
        except (BlockingIOError, FileNotFoundError):  # its process was killed in the meantime
            return
        except OSError:  # unmounted
            self._disconnect()
            return
        _, code, number, inode = REQUEST.unpack_from(_buffer)
        if code not in UNANSWERED:
            answering = self._answer(code, number, inode, bytes(_buffer[REQUEST.size : length]))
            self._busy = asyncio.Task(answering, loop=self._loop, eager_start=True)
            if not self._busy.done():
                self._pause()
                self._busy.add_done_callback(self._listen)

    async def _answer(self, code: int, number: int, inode: int, body: bytes) -> None:
        error, data = 0, b""
        try:
            data = await self._operations.perform(code, inode, body)
        except OSError as problem:
            error = problem.errno or errno.EIO
        except Exception as bug:
            error, self._bug = errno.EIO, bug
        if self._device is not None and not self._lost:
            with suppress(OSError):  # nobody waits any more
                os.writev(self._device, [REPLY.pack(REPLY.size + len(data), -error, number), data])

    def detach(self, *, flush: bool) -> None:
        """Without `flush` the node is lost, with what is open.

        Its requests then hang until its processes have been killed, so that none of them sees an error first.
        """
        if not flush:
            self._lost = True
            self._pause()
            if self._node_killed:
                self._disconnect()

    async def sent(self) -> None:
        """Ends the mount, once the node has gone."""
        self._loop.remove_reader(self._socket)
        self._socket.close()
        self._nodes_socket.close()
        self._disconnect()
        if self._busy:
            await self._busy
        await self._files.close(flush=not self._lost)
        if self._bug:
            raise self._bug
