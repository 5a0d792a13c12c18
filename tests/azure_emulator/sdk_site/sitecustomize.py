"""Loaded by Python programs that use Microsoft's SDKs against the emulator.

It resolves *.localhost to loopback, as libcurl does by itself and glibc may not, and refuses every other name.
"""

import socket
from typing import Any

_resolve = socket.getaddrinfo


def _resolve_loopback(host: Any, *arguments: Any, **options: Any) -> Any:
    if host not in ("127.0.0.1", "localhost") and not str(host).endswith(".localhost"):
        raise socket.gaierror(socket.EAI_NONAME, f"{host} is not part of the emulator")
    return _resolve("127.0.0.1", *arguments, **options)


socket.getaddrinfo = _resolve_loopback
