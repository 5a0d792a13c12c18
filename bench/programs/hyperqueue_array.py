"""usage: hyperqueue_array.py CPUS TASKS SCRIPT. Prints the seconds that a warm HyperQueue takes to run them all."""

import sys
import time
from pathlib import Path

from hyperqueue import Client, Job  # type: ignore[import-not-found]
from hyperqueue.cluster import LocalCluster, WorkerConfig  # type: ignore[import-not-found]


def time_array(client: Client, script: str, tasks: int) -> float:
    """wait_for_jobs looks only once a second, so one more task, of a lower priority, reads the clock."""
    job, clock = Job(), Path("hyperqueue-ended").resolve()
    for _ in range(tasks):
        job.program([script], stdout=None, stderr=None, priority=1)
    job.program(["date", "+%s.%N"], stdout=str(clock), stderr=None, priority=0)
    began = time.time()
    client.wait_for_jobs([client.submit(job)])
    return float(clock.read_text()) - began


def main(cpus: str, tasks: str, script: str) -> None:
    with LocalCluster(str(Path("hyperqueue").resolve()), WorkerConfig(int(cpus))) as cluster:
        client = cluster.client()
        time_array(client, script, 1)
        print(time_array(client, script, int(tasks)))


if __name__ == "__main__":
    main(*sys.argv[1:])
