"""Marks each recorded burst as a region, at its time in the stand-in's replay:  replay_bursts.py ORIGIN BURSTS END"""

import csv
import sys
import time
from pathlib import Path

from perun import monitor

origin = float(Path(sys.argv[1]).read_text())


def sleep_until(seconds):
    time.sleep(max(0, origin + float(seconds) - time.monotonic()))


for number, burst in enumerate(csv.DictReader(Path(sys.argv[2]).read_text().splitlines())):
    sleep_until(burst["start_seconds"])
    began = time.monotonic() - origin
    monitor(f"burst {number}")(sleep_until)(burst["end_seconds"])
    print(began, time.monotonic() - origin)
sleep_until(sys.argv[3])
