"""Starts and times programs, with little enough overhead to measure one that takes a millisecond."""

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass


class BenchError(Exception):
    """A measurement could not be made."""


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]  # the program is a full path: a search of PATH would be timed too
    env: Mapping[str, str]

    def start(self) -> int:
        silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
        return os.posix_spawn(self.argv[0], self.argv, self.env, file_actions=silence)

    def finish(self, pid: int) -> None:
        if status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]):
            raise BenchError(f"{shlex.join(self.argv)} exited {status}")

    def time(self) -> float:
        """Runs it, and returns the seconds that took."""
        began = time.perf_counter()
        self.finish(self.start())
        return time.perf_counter() - began

    def output(self) -> str:
        done = subprocess.run(self.argv, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise BenchError(f"{shlex.join(self.argv)} exited {done.returncode}: {done.stderr.strip()}")
        return done.stdout.strip()


def wait_for(what: str, condition: Callable[[], bool], seconds: float = 300) -> None:
    """Polls ever more slowly: the polls compete with the work for CPUs, yet must not blur its end by over 3%."""
    began = time.monotonic()
    while not condition():
        waited = time.monotonic() - began
        if waited > seconds:
            raise BenchError(f"gave up waiting for {what}")
        time.sleep(max(0.01, 0.03 * waited))
