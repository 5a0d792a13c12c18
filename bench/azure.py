"""The benchmarks of the Azure engine. The emulator holds back every request that would leave the machine for 50 ms."""

import random
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.measurements import Sizes, medians
from bench.process import BenchError, Command
from bench.report import Ceiling, Ratio, Row, count, rate, seconds
from bench.workspace import Workspace, fresh_workspace, is_polling, isolated


def azure_sbatch(sizes: Sizes) -> list[Row]:
    """Warm: the controller runs, has signed in, and has uploaded the agent.

    A submission is charged with every request from its launch until a second after its exit, except the controller's
    polling, which `is_polling` knows by its form. The last row adds the polls that fell while the command ran.
    """
    caused: dict[str, list[int]] = {"stint": [], "amlhpc": []}
    overlapping: list[int] = []

    def submit(name: str, command: Command) -> float:
        mark = space.mark()
        took = command.time()
        if name == "stint":
            overlapping.append(len(space.azure.requests(mark)))
        time.sleep(1)
        caused[name].append(sum(not is_polling(request) for request in space.azure.requests(mark)))
        return took

    with fresh_workspace() as space:
        arguments = ("sbatch", "-p", "f16s", "--wrap", "true")
        commands = {"stint": space.stint.command(*arguments), "amlhpc": space.amlhpc(*arguments)}
        for command in commands.values():
            command.time()
        space.add_latency()
        ours, theirs = medians(sizes.azure_submit_rounds, *(partial(submit, *one) for one in commands.items()))
        # Ours may wait for one worker together, so they are counted in the queue, which has amlhpc's too.
        space.stint.stop_controller()
        if len(space.stint.command("squeue", "-h").output().splitlines()) != 2 * (sizes.azure_submit_rounds + 1):
            raise BenchError("not every submission made a job")
    name = "Azure: sbatch --wrap"
    return [
        Row(name, seconds, ours, "amlhpc", theirs, Ratio(0.06)),
        Row(f"{name}, most requests", count, max(caused["stint"]), "amlhpc", max(caused["amlhpc"]), Ceiling(3)),
        Row(f"{name}, with polls meanwhile", count, max(overlapping)),
    ]


def time_after_pause(space: Workspace, squeue: Command) -> float:
    """A controller that is signed in and knows the computes, but has no fresh news of jobs, as sinfo leaves one."""
    space.stint.stop_controller()
    space.stint.command("sinfo").output()
    mark = space.mark()
    took = squeue.time()
    if not space.azure.requests(mark, service="history"):
        raise BenchError("squeue did not ask Azure after a pause")
    return took


def time_cold(space: Workspace, squeue: Command) -> float:
    space.stint.stop_controller()
    return squeue.time()


def azure_squeue(sizes: Sizes) -> list[Row]:
    """Two jobs run among the old ones. Someone else submitted them all. amlhpc is timed once."""
    with fresh_workspace() as space:
        space.azure.seed(sizes.azure_old_jobs)
        space.azure.seed(2, "Running")
        space.add_latency()
        began = time.perf_counter()
        listed = len(space.amlhpc("squeue").output().splitlines()) - 1
        theirs = time.perf_counter() - began
        if (space.stint.queued(), listed) != (2, sizes.azure_old_jobs + 2):
            raise BenchError("a listing is incomplete")
        squeue, rounds = space.stint.command("squeue"), range(sizes.azure_listing_rounds)
        warm = statistics.median(squeue.time() for _ in range(sizes.listing_rounds))
        paused = statistics.median(time_after_pause(space, squeue) for _ in rounds)
        cold = statistics.median(time_cold(space, squeue) for _ in rounds)
    name = f"Azure: squeue, {sizes.azure_old_jobs:,} old"
    return [
        Row(f"{name}, warm", seconds, warm, "amlhpc", theirs, Ratio(0.0001)),
        Row(f"{name}, first after a pause", seconds, paused, "amlhpc", theirs, Ratio(0.0045)),
        Row(f"{name}, no controller running", seconds, cold, "amlhpc", theirs, Ratio(0.02)),
    ]


def time_to_show(space: Workspace, job: str, state: str | None, change: Callable[[], object]) -> float:
    """Runs a plain squeue four times a second. A state of None is a job's absence."""

    def watch() -> str | None:
        time.sleep(0.25)
        lines = space.stint.command("squeue", "-h", "-o", "%i %T").output().splitlines()
        return dict(line.split() for line in lines).get(job)

    # Polling slows down while nothing happens, and a change may come at any point between two polls.
    calm_until = time.monotonic() + random.uniform(5, 20)
    while time.monotonic() < calm_until:
        if watch() == state:
            raise BenchError(f"job {job} changed by itself")
    began = time.perf_counter()
    change()
    while watch() != state:
        if time.perf_counter() > began + 300:
            raise BenchError(f"squeue never showed the change of job {job}")
    return time.perf_counter() - began


def azure_changes(sizes: Sizes) -> list[Row]:
    """Separate jobs of stint's that wait in Azure. In each round one starts, it ends, and one is cancelled there.

    The clock starts with the cause, so the time that the emulator takes to start a node counts against stint.
    """
    rounds = sizes.azure_change_rounds
    with fresh_workspace() as space:
        azure, stint = space.azure, space.stint
        body = "until [ -e go-$SLURM_JOB_ID ]; do sleep 0.1; done"
        for number in range(rounds):
            azure.set_compute(f"single{number}", size="Standard_F2s_v2", paused=True)
        runners = [stint.sbatch("-p", f"single{number}", "--wrap", body).output() for number in range(rounds)]
        alone = stint.sbatch("-p", "hbv2", "--exclusive", "--wrap", "true")  # so that each is an Azure job
        waiters = [alone.output() for _ in range(sizes.azure_live_jobs + rounds)]
        doomed = [(job, space.azure_name(job)) for job in random.sample(waiters, rounds)]
        space.add_latency()

        mark, began = space.mark(), time.monotonic()
        delays = []
        for number, (runner, (waiter, name)) in enumerate(zip(runners, doomed, strict=True)):
            delays += [
                time_to_show(space, runner, "RUNNING", partial(azure.set_compute, f"single{number}", paused=False)),
                time_to_show(space, runner, None, Path(f"go-{runner}").touch),
                time_to_show(space, waiter, None, partial(azure.force_status, name, "Canceled")),
            ]
        frequency = len(azure.requests(mark)) / (time.monotonic() - began)
        if (live := stint.queued()) != sizes.azure_live_jobs:
            raise BenchError(f"{live} jobs are live, not {sizes.azure_live_jobs}")
    name = f"Azure: {sizes.azure_live_jobs:,} live"
    return [
        Row(f"{name}, a change shows, worst of {len(delays)}", seconds, max(delays), target=Ceiling(9)),
        Row(f"{name}, requests meanwhile", rate, frequency, target=Ceiling(5.7)),
    ]


BENCHMARKS: dict[str, Callable[[Sizes], list[Row]]] = {
    benchmark.__name__: partial(isolated, benchmark) for benchmark in (azure_sbatch, azure_squeue, azure_changes)
}
