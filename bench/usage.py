"""The benchmarks of `stint usage`. The emulator holds back each request for 50 ms, and gives 500 runs to a page."""

import csv
import json
import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

from bench.measurements import Sizes, medians
from bench.process import BenchError, Command
from bench.report import Ceiling, Ratio, Row, count, megabytes, seconds
from bench.systems import ROOT, STINT
from bench.workspace import Workspace, fresh_workspace, isolated

# What both clients ask for.
PAGE = 500
SWEEPS_IN_EXPERIMENT = 5
TRIALS_IN_SWEEP = 100
YEAR = 365 * 86400


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int
    requests: int
    runs: int  # that Azure sent
    emulator_cpu: float


def emulator_seconds(space: Workspace) -> float:
    fields = Path(f"/proc/{space.azure.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def measure(space: Workspace, *options: str) -> Cost:
    command = Command((str(STINT), "usage", *options), space.stint.env)
    mark, emulated, began = space.mark(), emulator_seconds(space), time.perf_counter()
    _, status, used = os.wait4(command.start(), 0)
    wall, emulated = time.perf_counter() - began, emulator_seconds(space) - emulated
    if status:
        raise BenchError(f"stint usage {' '.join(options)} failed")
    requests = space.azure.requests(mark)
    runs = sum(request.get("items", 0) for request in requests if "/runs" in request["path"])
    return Cost(wall, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024, len(requests), runs, emulated)


def report_sweeps(space: Workspace, *options: str) -> Cost:
    return measure(space, "--sweeps", "-o", "sweeps.csv", *options)


def add_sweeps(space: Workspace, experiments: int, numbers: range) -> None:
    """So many more in each experiment, at times all over the last year but one."""
    for experiment in range(experiments):
        sweeps = [
            {
                "name": f"HD_{experiment:08x}-0000-4000-8000-{number:012x}",
                "experiment": f"experiment-{experiment}",
                "compute": ("f16s", "hbv2")[experiment % 2],
                "principal": ("alice", "bob")[number % 2],
                "started": time.time() - 2 * YEAR + (experiment * 0.618 + number * 0.137) % 1 * YEAR,
                "sweep": True,
                "trials": TRIALS_IN_SWEEP,
            }
            for number in numbers
        ]
        space.azure.write_history(sweeps)


@contextmanager
def used_workspace(sizes: Sizes) -> Iterator[Workspace]:
    with fresh_workspace() as space:
        space.azure.configure(run_page=PAGE)
        add_sweeps(space, sizes.usage_experiments, range(SWEEPS_IN_EXPERIMENT))
        space.add_latency()
        yield space


def title(sizes: Sizes, times: int = 1) -> str:
    return f"usage, {sizes.usage_experiments * SWEEPS_IN_EXPERIMENT * TRIALS_IN_SWEEP * times:,} trials"


def usage(sizes: Sizes) -> list[Row]:
    """Before the repeat, one sweep of ten trials is added, and one that was running ends."""
    with used_workspace(sizes) as space:
        running = {"name": "late", "experiment": "experiment-0", "sweep": True, "started": time.time() - 3 * YEAR}
        space.azure.write_history([running | {"status": "Running"}])
        first = report_sweeps(space)
        ended = {"name": "late", "status": "Completed", "ended": time.time()}
        space.azure.write_history([ended, running | {"name": "new", "started": time.time() - 86400, "trials": 10}])
        repeat = report_sweeps(space)
        stored = {
            name: statistics.median(measure(space, "--offline", *options).wall for _ in range(sizes.listing_rounds))
            for name, options in {"": ["--sweeps"], ", --long": ["--sweeps", "-l"], ", --by day": ["--by=day"]}.items()
        }
    name = title(sizes)
    return [
        Row(f"{name}, first, requests", count, first.requests, target=Ceiling(610)),
        Row(f"{name}, first, CPU", seconds, first.cpu, target=Ceiling(1.15)),
        Row(f"{name}, repeat", seconds, repeat.wall),
        Row(f"{name}, repeat, runs fetched", count, repeat.runs, target=Ceiling(12)),
        *(Row(f"{name}, stored{how}", seconds, took, target=Ceiling(0.14)) for how, took in stored.items()),
    ]


def first_lines(command: Command, most: int) -> list[tuple[float, str]]:
    """Each with the seconds until it came. The program is then ended."""
    began = time.perf_counter()
    with subprocess.Popen(command.argv, env=command.env, stdout=subprocess.PIPE, text=True) as process:
        lines = [(time.perf_counter() - began, line) for line in islice(process.stdout or (), most)]
        process.kill()
    if len(lines) < most:
        raise BenchError(f"{command.argv[-2]} gave only {len(lines)} lines")
    return lines


def usage_loop(sizes: Sizes) -> list[Row]:
    """The whole loop takes about an hour, so its pace is taken from the first tenth of the experiments."""
    sweeps = sizes.usage_experiments * SWEEPS_IN_EXPERIMENT
    timed = math.ceil(sizes.usage_experiments / 10) * SWEEPS_IN_EXPERIMENT
    with used_workspace(sizes) as space:
        ours = report_sweeps(space)
        python, loop = f"{os.environ['STINT_AZURE_V1_PREFIX']}/bin/python", f"{ROOT}/tests/usage/programs/sweep_loop.py"
        env = space.azure.sdk_environment("secret") | {"HOME": str(Path.cwd()), "AZURE_CORE_COLLECT_TELEMETRY": "false"}
        lines = first_lines(Command((python, "-u", loop, space.azure.origins["history"]), env), timed + 1)
    first, last = lines[0][0], lines[-1][0]
    theirs = first + (last - first) * (sweeps - 1) / timed

    def typed(start: str, experiment: str, run: str, duration: str, children: str) -> tuple[object, ...]:
        return datetime.fromisoformat(start), experiment, run, float(duration), int(children)

    rows = {typed(*row) for row in list(csv.reader(Path("sweeps.csv").read_text().splitlines()))[1:]}
    if len(rows) != sweeps or not rows.issuperset(typed(*json.loads(line)) for _, line in lines):
        raise BenchError("the loop's rows differ")
    name = f"{title(sizes)}, first"
    return [
        Row(name, seconds, ours.wall, "loop, extrapolated", theirs, Ratio(0.0015)),
        Row(f"{name}, the emulator's CPU meanwhile", seconds, ours.emulator_cpu),
    ]


def usage_growth(sizes: Sizes) -> list[Row]:
    """The same experiments with ten times the sweeps, each size from an empty store."""

    def time_stored(store: Path) -> float:
        store.rename(in_use)
        took = report_sweeps(space, "--long", "--offline").wall
        in_use.rename(store)
        return took

    with used_workspace(sizes) as space:
        in_use = space.stint.home / "usage"
        small = report_sweeps(space, "--long")
        small_store = in_use.rename(in_use.with_suffix(".small"))
        add_sweeps(space, sizes.usage_experiments, range(SWEEPS_IN_EXPERIMENT, 10 * SWEEPS_IN_EXPERIMENT))
        large = report_sweeps(space, "--long")
        large_store = in_use.rename(in_use.with_suffix(".large"))
        contenders = (partial(time_stored, store) for store in (small_store, large_store))
        small_stored, large_stored = medians(sizes.listing_rounds, *contenders)
    name = title(sizes, 10)
    return [
        Row(f"{name}, first", seconds, large.wall, "a tenth", small.wall, Ratio(15)),
        Row(f"{name}, first, CPU", seconds, large.cpu, "a tenth", small.cpu, Ratio(15)),
        Row(f"{name}, stored", seconds, large_stored, "a tenth", small_stored, Ratio(15)),
        Row(f"{name}, first, memory", megabytes, large.peak_bytes, "a tenth", small.peak_bytes, Ceiling(190e6)),
    ]


BENCHMARKS: dict[str, Callable[[Sizes], list[Row]]] = {
    benchmark.__name__: partial(isolated, benchmark) for benchmark in (usage, usage_loop, usage_growth)
}
