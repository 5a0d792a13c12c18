"""Workflow tools, unmodified, on each engine."""

import shutil
import sys

from clients.driving import PROGRAMS, TOOLS, drive

COMPLETED = "COMPLETED|0:0"


def test_submitit(place):
    seen = drive(place.site, "use_submitit.py", "array")
    assert [result["primes"] for result in seen["results"]] == [4, 25, 168]
    assert [result["job"] for result in seen["results"]] == seen["jobs"]
    assert place.await_end("1") == [COMPLETED] * 3


def test_hydras_submitit_launcher(place):
    options = ("hydra/launcher=submitit_slurm", "hydra.launcher.mem_gb=1", "hydra.sweep.dir=sweep")
    place.site.run(sys.executable, PROGRAMS / "use_hydra.py", "--multirun", *options, "+side=5,12", timeout=240)
    assert [place.site.read(f"sweep/{run}/area") for run in (0, 1)] == ["25", "144"]
    assert place.await_end("1") == [COMPLETED] * 2


def test_snakemake(place):
    site = place.site
    shutil.copy(PROGRAMS / "Snakefile", site.work)
    site.run(
        *(TOOLS / "snakemake", "total.txt", "--executor", "slurm", "--jobs", 2),
        *("--default-resources", "mem_mb=1000", "runtime=5", "--slurm-init-seconds-before-status-checks", 5),
        timeout=280,
    )
    assert site.read("total.txt") == "169\n"
    assert [place.await_end(job) for job in "123"] == [[COMPLETED]] * 3


def test_a_script_requeues_itself(place):
    again = '[ "$SLURM_RESTART_COUNT" = 2 ] || { scontrol requeue $SLURM_JOB_ID; sleep 100; }'
    job = place.site.submit(
        "--wrap", f'echo "$SLURM_JOB_ID.${{SLURM_RESTART_COUNT:-0}}" >>{place.path("log")}; {again}'
    )
    assert (place.await_end(job), place.lines("log")) == ([COMPLETED], [f"{job}.{run}" for run in range(3)])


def test_a_job_submits_lists_and_cancels_jobs(place):
    site, log = place.site, place.path("log")
    script = site.script(
        "driver.sh",
        "set -e",
        "held=$(sbatch --parsable --hold -J held --wrap true)",
        "squeue -h -j $held -o '%j %r'",
        "scancel $held",
        f"child=$(sbatch --parsable --wait -J child --wrap 'echo $SLURM_JOB_ID >>{log}')",
        f"echo $child >>{log}",
        "sacct -nPX -j $child -o State",
    )
    job = site.submit("-c1", "-o", "out", script)
    assert (place.await_end(job), place.lines("out")) == ([COMPLETED], ["held JobHeldUser", "COMPLETED"])
    known_as, printed = place.lines("log")
    assert (known_as, site.account(printed, "JobName,State", "-X")) == (printed, ["child|COMPLETED"])
