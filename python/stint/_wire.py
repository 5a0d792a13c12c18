"""The conversation with a host's sampler, which src/monitor/wire.hpp describes."""

from __future__ import annotations

import contextlib
import os
import socket


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        connection.set_inheritable(False)
        connection.settimeout(None)
        self._connection = connection
        self._incoming = bytearray()

    @classmethod
    def to(cls, sampler: str) -> Wire:
        connection = socket.socket(socket.AF_UNIX)
        with contextlib.suppress(OSError):  # a sampler that has gone is met as one that says nothing
            connection.connect("\0" + sampler[1:])
        return cls(connection)

    def send(self, message: str) -> None:
        with contextlib.suppress(OSError):
            self._connection.sendall(message.encode() + b"\0", socket.MSG_NOSIGNAL)

    def receive(self) -> str | None:
        """None once the sampler has gone."""
        searched = 0
        while (end := self._incoming.find(0, searched)) < 0:
            searched = len(self._incoming)
            try:
                more = self._connection.recv(1 << 16)
            except OSError:
                return None
            if not more:
                return None
            self._incoming += more
        message = os.fsdecode(bytes(self._incoming[:end]))
        del self._incoming[: end + 1]
        return message

    def stop_receiving(self) -> None:
        """What has already come can still be received."""
        with contextlib.suppress(OSError):
            self._connection.shutdown(socket.SHUT_RD)

    def close(self) -> None:
        self._connection.close()
