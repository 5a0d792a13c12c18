"""One rank's part in a measured run."""

from __future__ import annotations

import contextlib
import os
import resource
import sys
from collections.abc import Iterator
from threading import Thread

from stint import _callbacks
from stint._wire import Wire


def usage() -> tuple[float, int]:
    """CPU seconds and peak bytes, of this process and the children that it has waited for."""
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    return sum(used.ru_utime + used.ru_stime for used in both), 1024 * max(used.ru_maxrss for used in both)


class Session:
    def __init__(self, wire: Wire, sampler: str, rank: str, warmup_rounds: str, rounds: str) -> None:
        self._wire = wire
        self._sampler = sampler
        self._is_first_rank = rank == "0"
        self._warmup_rounds = int(warmup_rounds)
        self._rounds = int(rounds)
        self._pid = os.getpid()
        self._listener: tuple[Wire, Thread] | None = None
        self._node = ""

    @property
    def has_callbacks(self) -> bool:
        return bool(self._listener or (self._is_first_rank and _callbacks.result_callbacks))

    @contextlib.contextmanager
    def rounds(self) -> Iterator[Iterator[contextlib.AbstractContextManager[None]]]:
        """Gives a context for each round, warm-up included, to do the work in."""
        _callbacks.on_live_callback.append(self._listen)
        try:
            if _callbacks.live_factories:
                self._listen()
            numbers = range(-self._warmup_rounds, self._rounds)
            yield (contextlib.nullcontext() if number < 0 else self._measured() for number in numbers)
        finally:
            _callbacks.on_live_callback.remove(self._listen)

    def leave(self, status: int, *, raised: bool = False) -> bool:
        """False if the report could not be written, which has been said."""
        flags = ["raised"] if raised else []
        # A rank that failed must not wait for the others, which may be waiting for it.
        if self._is_first_rank and status == 0:
            flags += ["waits", "node"] if _callbacks.result_callbacks else ["waits"]
        if self._listener and status == 0:
            flags.append("stays")  # the host's samples go on while any of its ranks works
        answer = self._ask(" ".join([f"leave {status}", *flags]))
        self._wire.close()
        if self._listener and os.getpid() == self._pid:
            wire, thread = self._listener
            wire.stop_receiving()
            thread.join()
            wire.close()
        if self._node:
            _callbacks.call_result_callbacks(self._node)
        return answer != "done 1"

    def _listen(self) -> None:
        if self._listener is None:
            wire = Wire.to(self._sampler)
            self._listener = wire, _callbacks.listen_in_thread(wire)

    @contextlib.contextmanager
    def _measured(self) -> Iterator[None]:
        self._ask("begin")
        cpu_before, _ = usage()
        try:
            yield
        finally:
            cpu, peak = usage()
            if os.getpid() == self._pid:  # and not a forked child that has run to the end
                self._wire.send(f"end {round(1e6 * (cpu - cpu_before))} {peak}")

    def _ask(self, question: str) -> str | None:
        if os.getpid() != self._pid:
            return None
        self._wire.send(question)
        while (message := self._wire.receive()) is not None:
            verb, _, rest = message.partition(" ")
            if verb == "say":
                print(rest, end="", file=sys.stderr)
            elif verb == "node":
                self._node = rest
            elif question == "begin" or verb == "done":  # a signal may have left a `go` unheard
                return message
        return None


def status_of(ending: BaseException) -> int:
    """As a shell would see it, if this ended the program."""
    if isinstance(ending, SystemExit):
        return 0 if ending.code is None else ending.code % 256 if isinstance(ending.code, int) else 1
    return 130 if isinstance(ending, KeyboardInterrupt) else 1
