"""usage: use_dask.py slurm|pbs|lsf

Sums squares on two dask workers, each in a job of its own.
"""

import gc
import json
import os
import sys
import time
import weakref

from dask_jobqueue import LSFCluster, PBSCluster, SLURMCluster
from distributed import Client

# Left to itself dask listens on every interface, and looks for its address by routing to a public one.
SCHEDULER = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
WORKER = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

# dask's class for each scheduler, and the variable that holds a job's id.
BACK_ENDS = {
    "slurm": (SLURMCluster, "SLURM_JOB_ID"),
    "pbs": (PBSCluster, "PBS_JOBID"),
    "lsf": (LSFCluster, "LSB_JOBID"),
}


def sum_squares(start, stop, id_variable):
    return {"sum": sum(n * n for n in range(start, stop)), "job": os.environ[id_variable]}


def release_workers(cluster):
    """dask-jobqueue never marks a job closed, so closing fails an assertion unless the jobs are collected first."""
    jobs = weakref.WeakSet(cluster.workers.values())
    cluster.scale(0)
    deadline = time.monotonic() + 60
    while jobs and time.monotonic() < deadline:
        time.sleep(0.1)
        gc.collect()


if __name__ == "__main__":
    make_cluster, id_variable = BACK_ENDS[sys.argv[1]]
    cluster = make_cluster(
        cores=1,
        processes=1,
        memory="1GB",
        nanny=False,
        log_directory="logs",
        local_directory=os.path.abspath("scratch"),
        scheduler_options=SCHEDULER,
        worker_extra_args=WORKER,
    )
    with cluster, Client(cluster) as client:
        cluster.scale(jobs=2)
        client.wait_for_workers(2, timeout=120)
        parts = [
            client.submit(sum_squares, start, start + 500, id_variable, workers=[worker])
            for start, worker in zip((1, 501), client.nthreads(), strict=True)
        ]
        results = client.gather(parts)
        submitted = [job.job_id for job in cluster.workers.values()]
        release_workers(cluster)
    print(json.dumps({"results": results, "submitted": submitted}))
