"""Workflow tools and perun, unchanged, with no share."""

import re
import shutil

from clients.driving import PROGRAMS, TOOLS, drive
from energy.runs import journals, stored_run
from laptops import COMPLETED, play


def test_submitit(laptop):
    seen = drive(laptop, "use_submitit.py", "array")
    assert [result["primes"] for result in seen["results"]] == [4, 25, 168]
    assert laptop.await_end(1) == [COMPLETED] * 3
    assert list(laptop.work.rglob("*job-*")) == []


def test_submitit_checkpoints_and_requeues(ml_laptop):
    seen = drive(ml_laptop, "use_submitit.py", "requeue")
    assert seen["result"] == {"total": 338350, "resumed_at": 50, "restarts": "1"}


def test_snakemake(laptop):
    shutil.copy(PROGRAMS / "Snakefile", laptop.work)
    done = laptop.run(
        *(TOOLS / "snakemake", "total.txt", "--executor", "slurm", "--jobs", 2),
        *("--default-resources", "mem_mb=1000", "runtime=5", "slurm_partition=f16s"),
        *("--slurm-init-seconds-before-status-checks", 5),
        timeout=280,
    )
    assert laptop.read("total.txt") == "169\n"
    jobs = re.findall(r"submitted with SLURM jobid (\d+)", done.stdout + done.stderr)
    assert [laptop.await_end(job) for job in jobs] == [[COMPLETED]] * 3
    assert list(laptop.work.rglob("*job-*")) == []
    assert "Nothing to be done" in laptop.run(TOOLS / "snakemake", "total.txt", "--cores", 1).stderr


def test_perun_over_two_nodes_leaves_one_merged_file(laptop):
    assert play(laptop, "srun perun monitor -b sleep 0.2", "-N", 2, "-n", 4) == ""
    assert ([path.name for path in laptop.work.rglob("*.hdf5")], journals(laptop)) == (["sleep.hdf5"], [])
    assert sorted(host.ranks for host in stored_run(laptop).round.children.values()) == [[0, 1], [2, 3]]
