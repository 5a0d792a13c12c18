"""usage: use_parsl.py slurm|pbs|torque|lsf

Runs a small graph of Parsl apps on one block. With Slurm, srun launches it.
"""

import json
import os
import sys
import time
from functools import partial

import parsl
from parsl.executors import HighThroughputExecutor
from parsl.launchers import SingleNodeLauncher, SrunLauncher
from parsl.providers import LSFProvider, PBSProProvider, SlurmProvider, TorqueProvider

# A PBS job does not have its submitter's PATH, on which Parsl looks for its workers.
FIND_WORKERS = f"export PATH={os.path.dirname(sys.executable)}:$PATH"
# Parsl's provider for each scheduler, and the variable that holds a job's id.
BACK_ENDS = {
    "slurm": (partial(SlurmProvider, launcher=SrunLauncher()), "SLURM_JOB_ID"),
    "pbs": (partial(PBSProProvider, worker_init=FIND_WORKERS), "PBS_JOBID"),
    "torque": (partial(TorqueProvider, worker_init=FIND_WORKERS, launcher=SingleNodeLauncher()), "PBS_JOBID"),
    "lsf": (LSFProvider, "LSB_JOBID"),
}


@parsl.python_app
def square(n):
    return n * n


@parsl.python_app
def add(id_variable, inputs=()):
    import os  # an app travels without its module

    return {"sum": sum(inputs), "job": os.environ[id_variable], "step": os.environ.get("SLURM_STEP_ID")}


if __name__ == "__main__":
    make_provider, id_variable = BACK_ENDS[sys.argv[1]]
    provider = make_provider(init_blocks=1, max_blocks=1, cmd_timeout=60)
    # Without an address Parsl listens on every interface and asks a public service for its own.
    executor = HighThroughputExecutor(address="127.0.0.1", provider=provider, max_workers_per_node=1)
    with parsl.load(parsl.Config(executors=[executor], strategy="none", strategy_period=0.2, usage_tracking=0)):
        result = add(id_variable, inputs=[square(n) for n in range(1, 11)]).result(timeout=120)
        jobs = list(provider.resources)
        for _ in range(300):  # the scheduler's listing is allowed to lag
            states = [status.state.name for status in provider.status(jobs)]
            if states != ["PENDING"]:
                break
            time.sleep(0.1)
    print(json.dumps({"result": result, "jobs": jobs, "states": states}))
