"""The benchmarks of the monitor, beside perun, and of what metering costs a job."""

import csv
import filecmp
import json
import os
import random
import shutil
import statistics
import time
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from bench.measurements import Sizes, medians, script, time_array
from bench.monitors import Monitor, cpu_seconds, our_monitor, perun, process_name, proportional_bytes, simulated_sensors
from bench.process import BenchError, Command
from bench.report import Ceiling, Ratio, Row, megabytes, seconds
from bench.systems import ROOT, STINT, environment, fresh_stint, resident_bytes

PROGRAMS = ROOT / "bench/programs"


def share_of_a_core(value: float) -> str:
    return f"{value:.3%}"


def nanoseconds(value: float) -> str:
    return f"{value * 1e9:,.0f} ns"


def time_true(tool: Monitor) -> float:
    took = tool.monitor("-b", "true").time()
    tool.result(".hdf5")
    return took


def monitor(sizes: Sizes) -> list[Row]:
    """Until the HDF5 file and the text report are written."""
    ours, theirs = medians(sizes.monitor_rounds, partial(time_true, our_monitor()), partial(time_true, perun()))
    return [Row("monitor -b true", seconds, ours, "perun", theirs, Ratio(0.012))]


def sampler(sizes: Sizes) -> list[Row]:
    """Both sample at once, with their default sensors. Starting up and reporting are left out."""
    rows = []
    for hertz, limit in ((1, 0.0005), (10, 0.0036)):
        with perun().sampling(1 / hertz) as peer, our_monitor().sampling(1 / hertz) as own:
            before, began = (cpu_seconds(own), cpu_seconds(peer)), time.monotonic()
            time.sleep(sizes.sampling_seconds)
            after, took = (cpu_seconds(own), cpu_seconds(peer)), time.monotonic() - began
            ours, theirs = ((end - start) / took for start, end in zip(before, after, strict=True))
            samplers = [pid for pid in own if process_name(pid) == "stint-sampler"]
            if len(samplers) != 1:
                raise BenchError(f"{len(samplers)} processes are named stint-sampler")
            resident = resident_bytes(samplers[0]), max(map(resident_bytes, peer))
            together = proportional_bytes(own), proportional_bytes(peer)
        rows.append(Row(f"sampling at {hertz} Hz, CPU", share_of_a_core, ours, "perun", theirs, Ceiling(limit)))
    return [
        *rows,
        Row("sampler, resident", megabytes, resident[0], "perun", resident[1], Ceiling(5.4e6)),
        Row("sampler and monitor, proportional", megabytes, together[0], "perun", together[1], Ceiling(8e6)),
    ]


def week(_: Sizes) -> list[Row]:
    """The real sampler, on a clock that does not wait."""
    driver = STINT.with_name("simulated-week")
    if not os.access(driver, os.X_OK):
        raise BenchError(f"{driver} is not built")
    Path("week").mkdir()
    lines = Command((str(driver), "week"), environment(**simulated_sensors())).output().splitlines()
    resident = {int(day): int(kibibytes) * 1024 for day, kibibytes in map(str.split, lines)}
    return [Row("sampler, resident on day 7", megabytes, resident[7], "day 1", resident[1], Ratio(1.02))]


def intervals(tool: Monitor, sensor: str, duration: float) -> list[float]:
    tool.monitor("--sampling_period", "0.001", "-f", "csv", "-b", "sleep", str(duration)).output()
    with tool.result(".csv").open() as rows:
        times = [float(row["timestep"]) for row in csv.DictReader(rows) if row["sensor"] == sensor]
    return [later - earlier for earlier, later in pairwise(times)]


def period(sizes: Sizes) -> list[Row]:
    """With the default sensors. A sample that is skipped raises the mean."""
    ours = intervals(our_monitor(), "cpu_0_package-0", sizes.sampling_seconds / 4)
    theirs = intervals(perun(), "RAM_USAGE", sizes.sampling_seconds / 4)
    return [
        Row("period of 1 ms, mean", seconds, statistics.mean(ours), "perun", statistics.mean(theirs), Ceiling(0.00101)),
        Row("period of 1 ms, 99th percentile", seconds, statistics.quantiles(ours, n=100)[-1]),
    ]


def mark_regions(tool: Monitor, calls: int, *command: str) -> tuple[float, float]:
    """The seconds that marking one call took, and those from the last call until the report was written."""
    each, ended = map(float, tool.monitor(*command, str(calls)).output().splitlines()[-1].split())
    return each, time.monotonic() - ended


def check_calls(tool: Monitor, calls: int) -> None:
    rows = (line.replace("|", " ").split() for line in tool.result(".txt").read_text().splitlines())
    if ["0", "step", str(calls)] not in (row[:3] for row in rows):
        raise BenchError(f"the report does not have {calls} calls")


def regions(sizes: Sizes) -> list[Row]:
    """perun gets fewer calls, since it rescans every series for each."""
    if not (compiler := shutil.which(os.environ.get("CXX", "c++"))):
        raise BenchError("there is no C++ compiler")
    flags = ("-O2", "-pthread", "-static-libstdc++", f"-I{ROOT}/include")
    Command((compiler, *flags, str(PROGRAMS / "mark_regions.cpp"), "-o", "mark-regions"), environment()).output()

    def middle(*command: str) -> list[float]:
        own = our_monitor()
        rounds = [mark_regions(own, sizes.region_calls, *command) for _ in range(sizes.monitor_rounds)]
        check_calls(own, sizes.region_calls)
        return [statistics.median(figures) for figures in zip(*rounds, strict=True)]

    in_python, few = str(PROGRAMS / "mark_regions.py"), sizes.region_calls // 500
    (native, analysis), (python, _) = middle("-b", "./mark-regions"), middle(in_python)
    theirs, their_analysis = mark_regions(perun(), few, in_python)
    return [
        Row("a region in C++", nanoseconds, native, target=Ceiling(200e-9)),
        Row("a region in Python", nanoseconds, python, "perun", theirs, Ratio(0.28)),
        Row(
            f"{sizes.region_calls:,} calls analysed", seconds, analysis, f"perun, {few:,}", their_analysis, Ratio(0.28)
        ),
    ]


def series_below(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if node.get("raw_data"):
        yield node["raw_data"]
    for child in node["nodes"][0].values():
        yield from series_below(child)


def long_run(tool: Monitor, rows: int) -> Path:
    """A short run's file, with ten series drawn out to that many noisy readings."""
    sensors = r"cpu_ ram_ CPU_USAGE_0$ RAM_USAGE DISK_ NET_"
    tool.monitor("--include_sensors", sensors, "-i", "long", "-f", "json", "-b", "sleep", "0.1").output()
    app, noise = json.loads(tool.result(".json").read_text()), random.Random(1)
    every = list(series_below(app))
    for series in every:
        count = rows // len(every)
        series["timesteps"] = [index / 10 + noise.uniform(0, 0.001) for index in range(count)]
        is_bytes = series["v_md"]["unit"] == "B"
        series["values"] = [noise.randrange(1 << 36) if is_bytes else noise.uniform(0, 100) for _ in range(count)]
        series["alt_values"] = series["alt_v_md"] = None
    tool.result(".json").write_text(json.dumps(app))
    tool.result(".hdf5").unlink()
    tool.command("export", str(tool.result(".json")), "hdf5").output()
    return tool.result(".hdf5")


def export(sizes: Sizes) -> list[Row]:
    own, peer = our_monitor(), perun()
    source = long_run(own, sizes.export_rows)
    copy = shutil.copy(source, peer.results)
    commands = own.command("export", str(source), "csv"), peer.command("export", str(copy), "csv")
    ours, theirs = medians(sizes.export_rounds, *(command.time for command in commands))
    if not filecmp.cmp(own.result(".csv"), peer.result(".csv"), shallow=False):
        raise BenchError("the two CSV files differ")
    rows = own.result(".csv").read_bytes().count(b"\n") - 1
    return [Row(f"export, {rows:,} rows of CSV", seconds, ours, "perun", theirs, Ratio(0.042))]


def metering(sizes: Sizes) -> list[Row]:
    """The `array` benchmark. It has more rounds, since the difference is near the noise."""
    job = script("true")
    rounds = 33 * sizes.array_rounds
    with fresh_stint() as metered, fresh_stint() as plain:
        metered.env |= simulated_sensors()
        with (plain.home / "config.toml").open("a") as settings:
            settings.write("metering = false\n")
        contenders = (partial(time_array, system, job, sizes.array_tasks, "--wait") for system in (metered, plain))
        ours, bare = medians(rounds, *contenders)
        sources = [one.command("sacct", "-nPX", "-o", "EnergySource").output().split() for one in (metered, plain)]
    if sources != [["measured"] * rounds * sizes.array_tasks, []]:
        raise BenchError("not every task was metered, or some were with metering off")
    return [Row(f"array of {sizes.array_tasks}, metered", seconds, ours, "unmetered", bare, Ratio(1.25))]


BENCHMARKS = {each.__name__: each for each in (monitor, sampler, week, period, regions, export, metering)}
