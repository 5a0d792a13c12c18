"""Prints the seconds that marking a call adds, and the monotonic clock at the end:  mark_regions.py CALLS"""

import importlib
import sys
import time
from collections.abc import Callable

CALLS = int(sys.argv[1])


def step() -> None:
    pass


def time_calls(function: Callable[[], None]) -> float:
    began = time.perf_counter()
    for _ in range(CALLS):
        function()
    return (time.perf_counter() - began) / CALLS


# Whichever package the monitor supplies.
marked = importlib.import_module("perun").monitor()(step)
print(time_calls(marked) - time_calls(step), time.monotonic())
