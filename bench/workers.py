"""Warm workers beside `keep_warm = 0`, on an emulator whose nodes take 20 s to start and whose requests take 50 ms."""

import json
import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.measurements import QUICK, Sizes
from bench.process import BenchError, Command, wait_for
from bench.report import Ceiling, Ratio, Row, count, dollars, seconds
from bench.systems import ROOT
from bench.workspace import Workspace, fresh_workspace, isolated

COLD = "keep_warm = 0"
# Hot, locally redundant block blobs in East US, for each request. A list costs as much as a write.
READ_PRICE = 0.004 / 10_000
WRITE_PRICE = 0.05 / 10_000
MINUTES_IN_A_MONTH = 30 * 24 * 60

# Each sample goes through a chain of steps.
SNAKEFILE = """
rule all:
    input: expand("{sample}.{step}", sample=list(config["samples"]), step=config["steps"])

rule first:
    output: "{sample}.1"
    shell: "echo 1 > {output}"

rule next:
    input: lambda names: f"{names.sample}.{int(names.step) - 1}"
    output: "{sample}.{step,[2-9]|10}"
    shell: "echo {wildcards.step} | cat {input} - > {output}"
"""
GENERIC = ("cluster-generic", "--cluster-generic-submit-cmd", "sbatch --parsable -c1 -t5")
# Whenever it finds no job finished, it waits ten seconds longer. So no step takes it less than twelve.
SLURM_PLUGIN = ("slurm", "--slurm-init-seconds-before-status-checks", "1")


@contextmanager
def laptop(sizes: Sizes, settings: str = "") -> Iterator[Workspace]:
    """In a folder that is on no share. The controller has signed in and uploaded stint, and no node is up."""
    before = Path.cwd()
    with (
        fresh_workspace("--node-path", str(Path(sys.executable).parent)) as space,
        tempfile.TemporaryDirectory() as work,
    ):
        env = space.stint.env
        del env["STINT_AZURE_MOUNTS"]
        Path(env["STINT_HOME"], "config.toml").write_text(
            f'[clusters.ws]\nsubscription = "{env["SUBSCRIPTION"]}"\nresource_group = "rg"\nworkspace = "ws"\n'
            f'default_partition = "f16s"\n{settings}\n'
        )
        os.chdir(work)
        space.azure.set_compute("f16s", paused=False, max_nodes=64, node_idle_time=0, quota=2000)
        submit(space, "--exclusive", "--wait")
        space.azure.configure(start_delay=1 if sizes == QUICK else 20)
        space.add_latency()
        try:
            yield space
        finally:
            os.chdir(before)


def submit(space: Workspace, *options: str, script: str = "true") -> str:
    return space.stint.command("sbatch", "--parsable", *options, "--wrap", script).output()


def drain(space: Workspace) -> None:
    wait_for("the jobs", lambda: not space.stint.queued(), 1800)
    if set(space.stint.command("sacct", "-nPX", "-o", "State").output().split()) != {"COMPLETED"}:
        raise BenchError("a job did not complete")


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def stop_workers(space: Workspace) -> None:
    space.stint.own("workers", "stop")
    wait_for("the workers to leave", lambda: all(job["ended"] for job in space.azure.jobs()))


def time_to_start(space: Workspace) -> float:
    """From launching sbatch to the script's first line. The node's clock is this machine's."""
    began = time.time()
    job = submit(space, "--wait", script="date +%s.%N")
    return float(Path(f"slurm-{job}.out").read_text()) - began


def run_chain(space: Workspace, length: int) -> None:
    job = submit(space)
    for _ in range(length - 1):
        job = submit(space, "-d", f"afterok:{job}")
    drain(space)


def warm_start(sizes: Sizes) -> list[Row]:
    with laptop(sizes, COLD) as space:
        cold_start, cold_chain = time_to_start(space), timed(partial(run_chain, space, 5))
    with laptop(sizes) as space:
        one = timed(partial(run_chain, space, 1))
        time.sleep(12)  # a worker that has been idle this long asks least often
        starts = [time_to_start(space) for _ in range(5)]
        stop_workers(space)
        chain = timed(partial(run_chain, space, 5))
    return [
        Row("Workers: start on a warm one, slowest of 5", seconds, max(starts), COLD, cold_start, Ceiling(2)),
        Row("Workers: chain of five", seconds, chain, "one job", one, Ratio(1.5)),
        Row("Workers: chain of five", seconds, chain, COLD, cold_chain),
    ]


def time_snakemake(sizes: Sizes, settings: str, executor: tuple[str, ...], samples: str) -> float:
    with laptop(sizes, settings) as space:
        Path("Snakefile").write_text(SNAKEFILE)
        steps = 2 if sizes == QUICK else 20 // len(samples)
        words = (
            *(str(Path(sys.executable).with_name("snakemake")), "--executor", *executor, "--jobs", "4"),
            *("--default-resources", "mem_mb=1000", "runtime=5", "slurm_partition=f16s"),
            *("--seconds-between-status-checks", "1", "--config", f"samples={samples}", f"steps={steps}"),
        )
        commands = space.stint.folder / "commands"
        space.stint.own("link", "--force", str(commands))
        env = space.stint.env | {"HOME": str(space.stint.folder), "PATH": f"{commands}:{space.stint.env['PATH']}"}
        took = timed(Command(words, env).output)
        if Path(f"b.{steps}").read_text().split() != [str(step + 1) for step in range(steps)]:
            raise BenchError("the workflow's result is wrong")
    return took


def workflow(sizes: Sizes) -> list[Row]:
    rows = []
    for name, how in {"2 x 10 jobs": (GENERIC, "ab"), "4 x 5, Slurm plugin": (SLURM_PLUGIN, "abcd")}.items():
        warm, cold = time_snakemake(sizes, "", *how), time_snakemake(sizes, COLD, *how)
        rows.append(Row(f"Workers: Snakemake, {name}", seconds, warm, COLD, cold, Ratio(0.3)))
    return rows


def run_loop(sizes: Sizes, settings: str) -> tuple[float, int]:
    """The time, and the nodes that were started."""
    with laptop(sizes, settings) as space:
        began = time.perf_counter()
        for _ in range(8 if sizes == QUICK else 64):
            submit(space, "-c1", script="sleep 10")
        drain(space)
        return time.perf_counter() - began, len(space.azure.jobs()) - 1


def small_jobs(sizes: Sizes) -> list[Row]:
    (warm, nodes), (cold, cold_nodes) = run_loop(sizes, ""), run_loop(sizes, COLD)
    name = "Workers: 64 one-CPU jobs"
    return [
        Row(f"{name}, nodes", count, nodes, COLD, cold_nodes, Ceiling(5)),
        Row(f"{name}, time", seconds, warm, COLD, cold, Ratio(1)),
    ]


def await_text(keyboard: int, text: bytes) -> None:
    shown = b""
    while text not in shown:
        if not select.select([keyboard], [], [], 120)[0]:
            raise BenchError(f"the terminal never showed {text!r}")
        shown += os.read(keyboard, 4096)


def time_keys(space: Workspace) -> list[float]:
    keyboard, device = pty.openpty()
    srun = space.stint.command("srun", "--pty", "sh", "-c", "echo ready; exec cat")
    times = []
    with subprocess.Popen(("setsid", "--ctty", *srun.argv), env=srun.env, stdin=device, stdout=device, stderr=device):
        await_text(keyboard, b"ready")
        for key, pause in zip(b"abcdefghijklmnopqrst", [0.2, 0.33, 0.5, 1, 4] * 4, strict=True):
            time.sleep(pause)
            os.write(keyboard, bytes([key]))
            times.append(timed(partial(await_text, keyboard, bytes([key]))))
        os.write(keyboard, b"\n\x04")
    os.close(keyboard)
    os.close(device)
    return times


def typing(sizes: Sizes) -> list[Row]:
    with laptop(sizes) as space:
        times = time_keys(space)
    return [
        Row("Workers: a key's echo, median", seconds, statistics.median(times)),
        Row("Workers: a key's echo, slowest of 20", seconds, max(times), target=Ceiling(0.5)),
    ]


def node_requests(space: Workspace, sizes: Sizes) -> tuple[float, float]:
    """A minute's, and their cost in a month. The controller is stopped, so all are the node's."""
    settling, span = (1, 2) if sizes == QUICK else (20, 20)
    space.stint.stop_controller()
    time.sleep(settling)
    mark = space.mark()
    time.sleep(span)
    is_read = Counter(
        request["method"] in ("GET", "HEAD") and request["query"].get("comp") != "list"
        for request in space.azure.requests(mark, service="storage")
    )
    cost = is_read[True] * READ_PRICE + is_read[False] * WRITE_PRICE
    return is_read.total() * 60 / span, cost * 60 / span * MINUTES_IN_A_MONTH


def requests(sizes: Sizes) -> list[Row]:
    with laptop(sizes, 'keep_warm = "1h"') as space:
        submit(space, "--wait")
        first, _ = node_requests(space, sizes)
        history = 5 if sizes == QUICK else 100
        for _ in range(history):
            submit(space, "-c1")
        drain(space)
        workers = json.loads(space.stint.own("workers", "--format", "json"))
        if len(workers) > 1:
            space.stint.own("workers", "stop", *(worker["worker"] for worker in workers[1:]))
        idle, idle_cost = node_requests(space, sizes)
        submit(space, script="sleep 3600")
        wait_for("its start", lambda: "RUNNING" in space.stint.command("squeue", "-o", "%T").output())
        busy, busy_cost = node_requests(space, sizes)
    return [
        Row(f"Workers: idle after {history} jobs, requests a minute", count, idle, "after 1", first, Ratio(1.1)),
        Row("Workers: idle, storage requests of a month", dollars, idle_cost),
        Row("Workers: busy with one job, requests a minute", count, busy),
        Row("Workers: busy, storage requests of a month", dollars, busy_cost),
    ]


def simulation(sizes: Sizes) -> list[Row]:
    # Jobs, nodes, CPUs on each, the largest array, and the seconds until a node is preempted.
    shape = (2000, 8, 16, 20, 1200) if sizes == QUICK else (1_000_000, 1050, 64, 4000, 1200)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        words = (str(ROOT / "build/bin/simulated-workers"), folder, "1", *map(str, shape))
        began = time.perf_counter()
        done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        took = time.perf_counter() - began
    found = json.loads(done.stdout)
    name = f"Simulation: {found['jobs']:,} jobs"
    return [
        Row(f"{name}, violations", count, found["violations"], target=Ceiling(0)),
        Row(f"{name}, most workers", count, found["most_workers"]),
        Row(f"{name}, controller kills", count, found["controller_kills"]),
        Row(f"{name}, runs cut off", count, found["runs_cut_off"]),
        Row(f"{name}, of those, after the script's end", count, found["ends_lost"]),
        Row(f"{name}, real time", seconds, took),
    ]


BENCHMARKS: dict[str, Callable[[Sizes], list[Row]]] = {
    "warm_start": partial(isolated, warm_start),
    "workflow": partial(isolated, workflow),
    "small_jobs": partial(isolated, small_jobs),
    "typing": partial(isolated, typing),
    "worker_requests": partial(isolated, requests),
    "simulation": simulation,
}
