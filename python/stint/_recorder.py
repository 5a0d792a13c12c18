"""Writes this process's region calls into a mapped file, where they are safe from a kill as soon as they are made.

src/meter/regions.hpp gives the format.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import threading
import time
import weakref
from collections.abc import Callable
from itertools import repeat

FIELDS = 3
CALL_BYTES = 8 * FIELDS
FIRST_CHUNK_CALLS = 8192  # which makes a whole number of pages, even of 64 KiB
LARGEST_CHUNK_CALLS = 1 << 20
RANK_VARIABLES = ("STINT_REGION_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID")


class Chunk:
    """A part of the file, mapped for as long as it has room or an open call."""

    __slots__ = ("__weakref__", "fields")

    def __init__(self, mapping: mmap.mmap) -> None:
        self.fields = memoryview(mapping).cast("q")


def region_id(name: bytes) -> int:
    fingerprint = 0xCBF29CE484222325
    for byte in name:
        fingerprint = ((fingerprint ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return fingerprint & 0x7FFFFFFFFFFFFFFF


def whole_number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() else None


class Recorder:
    __slots__ = ("_calls", "_chunks", "_folder", "_lock", "_stem", "ids", "take_place")

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}
        # None while nothing is recorded. It is a built-in's method, so threads need no lock to call it.
        self.take_place: Callable[[], tuple[Chunk, int]] | None = None
        self._chunks: weakref.WeakSet[Chunk] = weakref.WeakSet()
        self._lock = threading.RLock()
        self.restart()

    def restart(self) -> None:
        """Follows the variables as they are now, in files of its own that are made on the first call."""
        with self._lock:
            self._folder = os.environ.get("STINT_REGIONS", "")
            self._stem = ""
            self._calls = 0
            self.take_place = iter(()).__next__ if self._folder else None

    def restart_in_child(self) -> None:
        # Calls that were open at the fork are the parent's to end.
        for chunk in list(self._chunks):
            chunk.fields = Chunk(mmap.mmap(-1, chunk.fields.nbytes)).fields
        self._lock = threading.RLock()
        self.restart()

    def add_name(self, name: str) -> int:
        with self._lock:
            if self._stem and self.take_place:
                try:
                    self._write_names([name])
                except OSError:
                    self._give_up()
            return self.ids.setdefault(name, region_id(self._encoded(name)))

    def take_place_in_new_chunk(self) -> tuple[Chunk, int] | None:
        with self._lock:
            while self.take_place:
                try:
                    return self.take_place()
                except StopIteration:
                    self._grow()
        return None

    @staticmethod
    def _encoded(name: str) -> bytes:
        return name.encode(errors="replace").replace(b"\0", b"_") or b"_"

    def _write_names(self, names: list[str]) -> None:
        with open(self._stem + ".names", "ab") as file:
            file.write(b"".join(self._encoded(name) + b"\0" for name in names))

    def _give_up(self) -> None:
        self.take_place = None
        try:
            with open(self._stem + ".names", "ab") as file:
                file.write(b"\0")
        except OSError:
            pass  # the run is over, or its disk is full; the program must go on either way

    def _begin_files(self) -> None:
        rank = next((number for number in map(whole_number, RANK_VARIABLES) if number is not None), 0)
        host = os.uname().nodename.partition(".")[0]
        self._stem = f"{self._folder}/{rank}.{os.getpid()}.{time.monotonic_ns()}.{host}"
        with contextlib.suppress(FileExistsError):
            os.mkdir(self._folder)
        self._write_names(list(self.ids))

    def _grow(self) -> None:
        limit = whole_number("STINT_REGION_CALLS")
        if limit is None:
            limit = 50_000_000 if "STINT_MONITOR" in os.environ else 200_000
        calls = min(max(self._calls, FIRST_CHUNK_CALLS), LARGEST_CHUNK_CALLS, limit - self._calls)
        try:
            if not self._stem:
                self._begin_files()
            if calls <= 0:
                self._give_up()
                return
            offset, size = self._calls * CALL_BYTES, calls * CALL_BYTES
            with open(self._stem + ".calls", "a+b") as file:
                # Without this, a full disk would end the program with SIGBUS.
                os.posix_fallocate(file.fileno(), offset, size)
                chunk = Chunk(mmap.mmap(file.fileno(), size, offset=offset))
        except OSError:
            self._give_up()
            return
        self._calls += calls
        self._chunks.add(chunk)
        self.take_place = zip(repeat(chunk), range(0, calls * FIELDS, FIELDS)).__next__


recorder = Recorder()
os.register_at_fork(after_in_child=recorder.restart_in_child)
