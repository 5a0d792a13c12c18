"""One function for each benchmark. Each starts its own systems, so none depends on what ran before it."""

import os
import random
import select
import shutil
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.ledger import multiply_jobs
from bench.process import BenchError, Command, wait_for
from bench.report import Ceiling, Ratio, Row, megabytes, seconds
from bench.systems import CPUS, ROOT, Scheduler, environment, fresh_slurm, fresh_stint
from tests.azure_harness import loopback_only


@dataclass(frozen=True)
class Sizes:
    command_rounds: int = 200
    start_rounds: int = 21
    listing_rounds: int = 31
    array_rounds: int = 3
    pending_jobs: int = 10_000
    array_tasks: int = 500
    finished_jobs: int = 1_000_000
    azure_submit_rounds: int = 11
    azure_listing_rounds: int = 3
    azure_change_rounds: int = 3
    azure_old_jobs: int = 5_000
    azure_live_jobs: int = 1_000
    mpi_rounds: int = 15
    unchanged_files: int = 10_000
    large_megabytes: int = 1_000
    small_files: int = 5_000
    printing_jobs: int = 30
    printing_seconds: int = 120
    monitor_rounds: int = 5
    export_rounds: int = 11
    sampling_seconds: int = 20
    region_calls: int = 1_000_000
    export_rows: int = 1_000_000
    usage_experiments: int = 200
    growth_divisor: int = 1


QUICK = Sizes(
    command_rounds=20,
    start_rounds=3,
    listing_rounds=5,
    array_rounds=1,
    pending_jobs=200,
    array_tasks=20,
    finished_jobs=10_000,
    azure_submit_rounds=2,
    azure_listing_rounds=1,
    azure_change_rounds=1,
    azure_old_jobs=200,
    azure_live_jobs=20,
    mpi_rounds=1,
    unchanged_files=200,
    large_megabytes=20,
    small_files=50,
    printing_jobs=3,
    printing_seconds=5,
    monitor_rounds=1,
    export_rounds=1,
    sampling_seconds=2,
    region_calls=10_000,
    export_rows=10_000,
    usage_experiments=4,
    growth_divisor=20,
)


def medians(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    """The contenders take turns, so that a busy moment costs them alike, and take turns to go first."""
    samples: list[list[float]] = [[] for _ in contenders]
    for first in range(rounds):
        for offset in range(len(contenders)):
            turn = (first + offset) % len(contenders)
            samples[turn].append(contenders[turn]())
    return [statistics.median(sample) for sample in samples]


def script(body: str) -> str:
    path = Path("job.sh").resolve()
    path.write_text(f"#!/bin/bash\n{body}\n")
    path.chmod(0o755)
    return str(path)


def sbatch(sizes: Sizes) -> list[Row]:
    job = script("true")
    with fresh_stint() as stint, fresh_slurm() as slurm:
        stint.occupy()
        slurm.occupy()
        ours, theirs = medians(sizes.command_rounds, stint.sbatch(job).time, slurm.sbatch(job).time)
    return [Row("sbatch", seconds, ours, "Slurm", theirs, Ratio(0.6))]


def time_to_start(system: Scheduler, job: str, pipe: int) -> float:
    system.await_idle()
    time.sleep(random.uniform(0.1, 1.1))  # Slurm works in one-second ticks: arrive at any point of one
    submit = system.sbatch(job)
    began = time.perf_counter()
    pid = submit.start()
    started = select.select([pipe], [], [], 60)[0]
    took = time.perf_counter() - began
    submit.finish(pid)
    if not started:
        raise BenchError("a job did not start on an idle node")
    os.read(pipe, 1)
    system.await_idle()
    return took


def start(sizes: Sizes) -> list[Row]:
    """From launching sbatch until the script's first line writes to a pipe."""
    os.mkfifo("started")
    job = script("echo >started")
    # Open for writing too, or the pipe would stay readable, at its end, after the first job.
    with open("started", "r+b", buffering=0) as pipe, fresh_stint() as stint, fresh_slurm() as slurm:
        contenders = (partial(time_to_start, system, job, pipe.fileno()) for system in (stint, slurm))
        ours, theirs = medians(sizes.start_rounds, *contenders)
    return [Row("submit to start, idle node", seconds, ours, "Slurm", theirs, Ratio(0.03))]


def fill_queue(system: Scheduler, job: str, count: int) -> None:
    system.occupy()
    submit = system.sbatch(job)
    for _ in range(count - 1):
        submit.time()
    last = submit.output()
    wait_for("accounting to catch up", lambda: system.states(last) == ["PENDING"])
    if (pending := system.queued("-t", "PENDING")) != count:
        raise BenchError(f"{pending} jobs are pending, not {count}")


def queue(sizes: Sizes) -> list[Row]:
    """Separate jobs that wait for the node. Memory is read last, to include what listing them left behind."""
    job = script("true")
    with fresh_stint() as stint, fresh_slurm() as slurm:
        fill_queue(slurm, job, sizes.pending_jobs)
        fill_queue(stint, job, sizes.pending_jobs)
        ours, theirs = medians(sizes.listing_rounds, stint.command("squeue").time, slurm.command("squeue").time)
        memory = stint.controller_bytes()
        controller = slurm.daemon_bytes("slurmctld")
        accounting = slurm.daemon_bytes("slurmdbd", "mariadbd")
    load = f"{sizes.pending_jobs:,} pending"
    return [
        Row(f"squeue, {load}", seconds, ours, "Slurm", theirs, Ratio(0.3)),
        Row(f"controller memory, {load}", megabytes, memory, "slurmctld", controller, Ceiling(50e6)),
        Row(f"controller memory, {load}", megabytes, memory, "with accounting", controller + accounting),
    ]


def time_array(system: Scheduler, job: str, tasks: int, *options: str) -> float:
    system.await_idle()
    began = time.perf_counter()
    array = system.sbatch(f"--array=1-{tasks}", *options, job).output()
    system.await_idle()  # cheaper to poll than sacct
    wait_for("every task to be accounted", lambda: system.states(array) == ["COMPLETED"] * tasks, 60)
    return time.perf_counter() - began


def time_hyperqueue(job: str, tasks: int) -> float:
    """Its server listens on every address, so it gets a network of its own."""
    argv = loopback_only([sys.executable, ROOT / "bench/programs/hyperqueue_array.py", CPUS, tasks, job])
    return float(Command(tuple(argv), environment()).output().split()[-1])


def array(sizes: Sizes) -> list[Row]:
    """From launching sbatch until sacct has every task as COMPLETED.

    stint is waited for, as xargs and HyperQueue are. Slurm is polled, since its --wait looks only every few seconds.
    """
    job = script("true")
    Path("tasks").write_text("task\n" * sizes.array_tasks)
    xargs = Command((shutil.which("xargs") or "xargs", "-a", "tasks", "-n1", f"-P{CPUS}", job), environment())
    with fresh_stint() as stint, fresh_slurm() as slurm:
        own = partial(time_array, stint, job, sizes.array_tasks, "--wait")
        hyperqueue = partial(time_hyperqueue, job, sizes.array_tasks)
        # These are quick, and three rounds cannot tell which side of the target the ratio is on.
        ours, bare, fastest = medians(7 * sizes.array_rounds, own, xargs.time, hyperqueue)
        (theirs,) = medians(sizes.array_rounds, partial(time_array, slurm, job, sizes.array_tasks))
    name = f"array of {sizes.array_tasks}, accounted"
    return [
        Row(name, seconds, ours, f"xargs -P{CPUS}", bare, Ratio(2.5)),
        Row(name, seconds, ours, "HyperQueue", fastest, Ratio(1)),
        Row(name, seconds, ours, "Slurm", theirs),
    ]


def history(sizes: Sizes) -> list[Row]:
    job = script("true")
    with fresh_stint() as old, fresh_stint() as new:
        for _ in range(10):
            old.sbatch(job).output()
        old.await_idle()
        old.stop_controller()
        last = multiply_jobs(old.home / "ledger.db", sizes.finished_jobs)
        if last != sizes.finished_jobs or old.states(str(last)) != ["COMPLETED"]:
            raise BenchError("sacct does not show the copied jobs; has the ledger's schema changed?")
        old.occupy()
        new.occupy()
        listing = medians(sizes.command_rounds, old.command("squeue").time, new.command("squeue").time)
        submitting = medians(sizes.command_rounds, old.sbatch(job).time, new.sbatch(job).time)
    return [
        Row(f"{name}, {sizes.finished_jobs:,} finished", seconds, full, "empty ledger", empty, Ratio(1.5))
        for name, (full, empty) in (("sbatch", submitting), ("squeue", listing))
    ]


BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (sbatch, start, queue, array, history)}
