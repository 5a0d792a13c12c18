"""The benchmarks of the Batch and Slurm engines."""

import time
from collections.abc import Callable
from functools import partial

from bench.measurements import Sizes, medians, script, time_array
from bench.process import BenchError
from bench.report import Ceiling, Ratio, Row, count, seconds
from bench.systems import fresh_slurm, fresh_stint
from bench.workspace import LATENCY, fresh_workspace, isolated
from tests.batch_harness import Batch


def batch_array(sizes: Sizes) -> list[Row]:
    """Until Batch has every task, on a pool with no nodes. The controller is warm, and has uploaded the agent."""
    tasks = sizes.pending_jobs
    with fresh_workspace() as space:
        batch = Batch(space.azure)
        batch.add_pool("pool", 0)
        batch.attach("farm")
        space.stint.sbatch("-p", "pool", "--wrap", "true").output()
        space.add_latency()
        space.azure.fault(latency=LATENCY, services=["batch"])
        mark, began = space.mark(), time.perf_counter()
        space.stint.sbatch("-p", "pool", f"--array=1-{tasks}", "--wrap", "true").output()
        took = time.perf_counter() - began
        requests = space.azure.requests(mark, service="batch")
        if batch.jobs()[-1]["tasks"] != tasks:
            raise BenchError("Batch does not have every task")
    name = f"Batch: array of {tasks:,}"
    return [Row(f"{name}, requests", count, len(requests), target=Ceiling(156)), Row(f"{name}, sbatch", seconds, took)]


def slurm_engine(sizes: Sizes) -> list[Row]:
    """From launching sbatch until sacct has every task as COMPLETED, through stint and straight to the same Slurm."""
    job = script("true")
    with fresh_slurm() as slurm, fresh_stint() as stint:
        stint.env["SLURM_CONF"] = slurm.env["SLURM_CONF"]
        stint.own("cluster", "add", "campus", f"--slurm={slurm.folder / 'bin'}")
        stint.env["STINT_CLUSTER"] = "campus"
        time_array(stint, job, 2)

        def through_stint() -> float:
            took = time_array(stint, job, sizes.array_tasks)
            slurm.await_idle()
            if "||" in stint.command("sacct", "-nPX", "-o", "JobID,EnergySource,State").output():
                raise BenchError("a task has no energy figure")
            return took

        rounds = 3 * sizes.array_rounds  # Slurm's own time varies by more than the target allows
        ours, theirs = medians(rounds, through_stint, partial(time_array, slurm, job, sizes.array_tasks))
    return [Row(f"Slurm engine: array of {sizes.array_tasks}, accounted", seconds, ours, "Slurm", theirs, Ratio(1.5))]


BENCHMARKS: dict[str, Callable[[Sizes], list[Row]]] = {
    "batch_array": partial(isolated, batch_array),
    "slurm_engine": slurm_engine,
}
