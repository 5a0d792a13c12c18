"""Workflow tools, unchanged, with their jobs on Azure."""

import re

from clients.driving import PROGRAMS, TOOLS, drive
from renting import NO_DELAY, await_idle, trials


def test_submitit_array(cloud, azure):
    seen = drive(cloud, "use_submitit.py", "array")
    assert [result["job"] for result in seen["results"]] == seen["jobs"] == ["1_0", "1_1", "1_2"]
    assert [result["primes"] for result in seen["results"]] == [4, 25, 168]
    assert cloud.await_end(1) == ["COMPLETED|0:0"] * 3
    assert len(trials(azure)) == 1


def test_submitit_checkpoints_and_requeues(cloud, azure):
    cloud.keep_warm(0)
    cloud.configure_workspace(NO_DELAY)
    seen = drive(cloud, "use_submitit.py", "requeue")
    assert seen["result"] == {"total": 338350, "resumed_at": 50, "restarts": "1"}
    assert cloud.await_end(seen["job"]) == ["COMPLETED|0:0"]
    assert cloud.account(seen["job"], "State", "-X", "--duplicates") == ["REQUEUED", "COMPLETED"]
    assert sum(job["starts"] for job in await_idle(cloud)) == 2


def test_snakemake(cloud, azure):
    done = cloud.run(
        *(TOOLS / "snakemake", "--snakefile", PROGRAMS / "Snakefile", "total.txt", "--executor", "slurm", "--jobs", 2),
        *("--default-resources", "mem_mb=1000", "runtime=5", "slurm_partition=f16s"),
        *("--slurm-init-seconds-before-status-checks", 5),
        env={"XDG_CACHE_HOME": str(cloud.work / "cache")},
        timeout=280,
    )
    assert cloud.read("total.txt") == "169\n"
    jobs = re.findall(r"submitted with SLURM jobid (\d+)", done.stdout + done.stderr)
    assert [cloud.await_end(job) for job in jobs] == [["COMPLETED|0:0"]] * 3
    assert {job["status"] for job in await_idle(cloud)} == {"Completed"}
