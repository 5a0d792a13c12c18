"""Ten times the work must take at most fifteen times the CPU, for every kind of dependency and wait."""

import ctypes
import os
import resource
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from bench.measurements import Sizes
from bench.process import BenchError, Command
from bench.report import Ratio, Row, seconds
from bench.systems import fresh_stint

SET_CHILD_SUBREAPER = 36

# `job` submits, and `each` does so N times. All waits behind the held job 1, so that the whole load is queued first.
PRELUDE = """set -e
job() { sbatch --parsable -o /dev/null "$@" --wrap true; }
each() { for i in $(seq $N); do job "$@"; done; }
job --hold -J first
"""
# The smaller size, and shell that submits the load and waits for its end.
LOADS: dict[str, tuple[int, str]] = {
    "singletons of one name": (400, "each -J first -d singleton; go; job -W -J first -d singleton"),
    "a chain": (400, "for i in $(seq $N); do job -d afterok:$i; done; go; job -W -d afterok:$((N + 1))"),
    "one after N": (500, "each -d afterok:1; job -d afterok:$(seq -s: 2 $((N + 1))); go; after $((N + 2))"),
    "one after any of N": (
        400,
        "each -d afterok:1; job --kill-on-invalid-dep=yes -d $(seq -s? -f afternotok:%g 2 $((N + 1)))"
        "; go; after $((N + 2))",
    ),
    "one after N, in LSF's words": (
        400,
        "each -d afterok:1; bsub -o /dev/null -w $(seq -s'&&' -f 'done(%g)' 2 $((N + 1))) true; go; after $((N + 2))",
    ),
    "one after N tasks": (400, "job -a 1-$N -d afterok:1; job -d afterok:$(seq -s: -f 2_%g $N); go; after 3"),
    "N after one": (400, "each -d afterok:1; go; after $((N + 1))"),
    "N after an array of N": (400, "job -a 1-$N -d afterok:1; each -d afterok:2; go; after $((N + 2))"),
    "N after a task each": (
        400,
        "job -a 1-$N -d afterok:1; for i in $(seq $N); do job -d afterok:2_$i; done; go; after $((N + 2))",
    ),
    "an array after another, task by task": (400, "job -a 1-$N -d afterok:1; job -a 1-$N -d aftercorr:2; go; after 3"),
    "an array with a throttle": (400, "job -a 1-$N%1 -d afterok:1; go; after 2"),
    "N with a begin time": (400, "each -b now+1; go; job -W -b now+2"),
    "N backfilled behind N": (
        400,
        "sbatch -o /dev/null -t 60 --wrap 'sleep 3600'; each -c2; each -t 1; job -W -t 1; scancel --me",
    ),
    "N sbatch --wait": (100, "for i in $(seq $N); do job -W -d afterok:1 & done; queued $((N + 1)); go; wait"),
    "N srun, each a job": (100, "for i in $(seq $N); do srun -Q -d afterok:1 true & done; queued $((N + 1)); go; wait"),
    "N bwait": (100, 'each -d afterok:1; for i in $(seq $N); do bwait -w "done($((i + 1)))" & done; go; wait'),
    "N srun in one job": (
        100,
        'sbatch -W -n2 -o /dev/null --wrap "for i in \\$(seq $N); do srun -Q -n1 --exact true & done; wait"',
    ),
}
HELPERS = """go() { scontrol release 1; }
after() { job -W -d afterany:$1; }
queued() { until squeue -hj $1 2>/dev/null | grep -q .; do sleep 0.2; done; }
"""


def children_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def cpu_of(load: str, size: int) -> float:
    """Of the commands, the controller, the agents and the jobs. Daemons are adopted, so that theirs is counted."""
    before = children_cpu()
    with fresh_stint() as stint:
        env = stint.env | {"N": str(size), "PATH": f"{stint.folder / 'bin'}:{stint.env['PATH']}"}
        Path("load.sh").write_text(PRELUDE + HELPERS + load)
        Command(("/bin/bash", "load.sh"), env).output()
    with suppress(ChildProcessError):
        while os.wait():
            pass
    return children_cpu() - before


def growth(sizes: Sizes) -> list[Row]:
    prctl: Callable[[int], int] = partial(ctypes.CDLL(None).prctl, SET_CHILD_SUBREAPER)
    if prctl(1) != 0:
        raise BenchError("cannot adopt the daemons")
    rows = []
    try:
        for name, (full_size, load) in LOADS.items():
            size = full_size // sizes.growth_divisor
            small, large = (cpu_of(load, count) for count in (size, 10 * size))
            rows.append(Row(f"Growth: {name}, {10 * size:,}", seconds, large, "a tenth", small, Ratio(15)))
    finally:
        prctl(0)
    return rows


BENCHMARKS = {growth.__name__: growth}
