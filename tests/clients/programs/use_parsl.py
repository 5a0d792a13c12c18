"""Runs a small graph of Parsl apps on one block, launched by srun."""

import json
import time

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SrunLauncher
from parsl.providers import SlurmProvider


@parsl.python_app
def square(n):
    return n * n


@parsl.python_app
def add(inputs=()):
    import os  # an app travels without its module

    return {"sum": sum(inputs), "job": os.environ["SLURM_JOB_ID"], "step": os.environ["SLURM_STEP_ID"]}


if __name__ == "__main__":
    provider = SlurmProvider(launcher=SrunLauncher(), init_blocks=1, max_blocks=1, cmd_timeout=60)
    # Without an address Parsl listens on every interface and asks a public service for its own.
    executor = HighThroughputExecutor(address="127.0.0.1", provider=provider, max_workers_per_node=1)
    with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.2, usage_tracking=0)):
        result = add(inputs=[square(n) for n in range(1, 11)]).result(timeout=120)
        jobs = list(provider.resources)
        for _ in range(300):  # Parsl asks sacct, which is allowed to lag
            states = [status.state.name for status in provider.status(jobs)]
            if states != ["PENDING"]:
                break
            time.sleep(0.1)
    print(json.dumps({"result": result, "jobs": jobs, "states": states}))
