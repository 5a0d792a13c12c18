"""A disk that a test can fill."""

import contextlib
import errno
import os
import subprocess
from pathlib import Path

import pytest
from harness import with_mount


@contextlib.contextmanager
def private_disk(folder, mebibytes):
    """A tmpfs in a mount namespace of its own, reached through the process that keeps it."""
    folder.mkdir()
    mount = with_mount("-t", "tmpfs", "-o", f"size={mebibytes}m", "none", folder)
    command = [*mount, "sh", "-c", "echo mounted; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline() == b"mounted\n"
        yield Path(f"/proc/{keeper.pid}/root{folder}")


def write_for_ever(path):
    with path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(1 << 20))


@contextlib.contextmanager
def full(disk, but_for=0):
    ballast = disk / "ballast"
    with pytest.raises(OSError, check=lambda error: error.errno == errno.ENOSPC):
        write_for_ever(ballast)
    os.truncate(ballast, ballast.stat().st_size - but_for)
    try:
        yield
    finally:
        ballast.unlink()
