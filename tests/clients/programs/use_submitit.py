"""Plays the submitit scenario named on the command line, and prints what submitit saw."""

import json
import math
import os
import sys
import time
from pathlib import Path

import submitit

PATIENCE = 200


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(condition)
        time.sleep(0.05)


def count_primes(limit):
    return sum(all(n % d for d in range(2, math.isqrt(n) + 1)) for n in range(2, limit))


def count_primes_and_identify(limit):
    return {"primes": count_primes(limit), "job": submitit.JobEnvironment().job_id}


def pause():
    Path("pid.new").write_text(str(os.getpid()))
    Path("pid.new").rename("pid")
    time.sleep(PATIENCE)


class SumOfSquares(submitit.helpers.Checkpointable):
    """Stops half way until it is interrupted, so only a run from the checkpoint can finish."""

    def __init__(self):
        self.done = 0
        self.total = 0

    def __call__(self, count):
        resumed_at = self.done
        while self.done < count:
            self.done += 1
            self.total += self.done**2
            if self.done == count // 2:
                pause()
        return {"total": self.total, "resumed_at": resumed_at, "restarts": os.environ.get("SLURM_RESTART_COUNT")}


def settled_state(job):
    wait_until(lambda: job.watcher.is_done(job.job_id, mode="force"))
    return job.state


def single(executor):
    job = executor.submit(count_primes_and_identify, 10_000)
    return {"job": job.job_id, "result": job.result(), "state": settled_state(job)}


def array(executor):
    executor.update_parameters(slurm_array_parallelism=2)
    jobs = executor.map_array(count_primes_and_identify, [10, 100, 1000])
    return {"jobs": [job.job_id for job in jobs], "results": [job.result() for job in jobs]}


def failure(executor):
    job = executor.submit(math.sqrt, -1)
    return {"job": job.job_id, "error": str(job.exception()), "state": settled_state(job)}


def cancel(executor):
    job = executor.submit(pause)
    wait_until(Path("pid").exists)
    job.cancel()
    return {"job": job.job_id, "pid": int(Path("pid").read_text()), "state": settled_state(job)}


def requeue(executor):
    job = executor.submit(SumOfSquares(), 100)
    wait_until(Path("pid").exists)
    job._interrupt(timeout=True)  # submitit's own way to rehearse a time limit: scancel --signal USR2
    # Between two attempts sacct may say REQUEUED, which result() would take for the end.
    wait_until(job.paths.result_pickle.exists)
    return {"job": job.job_id, "result": job.result()}


if __name__ == "__main__":
    # submitit makes a folder named by %j only after sbatch returns, so the job may start before it exists.
    executor = submitit.AutoExecutor(folder="logs/%j", cluster="slurm")
    executor.update_parameters(name="primes", timeout_min=10, cpus_per_task=1, mem_gb=1)
    scenarios = {scenario.__name__: scenario for scenario in (single, array, failure, cancel, requeue)}
    print(json.dumps(scenarios[sys.argv[1]](executor)))
