"""Workflow tools, unchanged, through their LSF back ends."""

import re
import sys

from driving import PROGRAMS, drive, final_account
from harness import GATE


def test_dask_workers_share_a_sum(site):
    seen = drive(site, "use_dask.py", "lsf")
    assert sum(result["sum"] for result in seen["results"]) == 333_833_500
    assert sorted(result["job"] for result in seen["results"]) == sorted(seen["submitted"])
    assert len(set(seen["submitted"])) == 2
    for job in seen["submitted"]:
        # dask counts a kilobyte as 1000 bytes.
        assert final_account(site, job, "JobName,AllocCPUS,ReqMem,Timelimit", "-X") == ["dask-worker|1|977M|00:30:00"]
        [log] = site.work.glob(f"logs/*-{job}.err")
        assert "Registered to" in log.read_text()


def test_parsl_apps_run_in_a_block(site):
    seen = drive(site, "use_parsl.py", "lsf")
    [job] = seen["jobs"]
    assert (seen["result"]["sum"], seen["result"]["job"], seen["states"]) == (385, job, ["RUNNING"])
    cancelled = f"CANCELLED by {site.out('id', '-u')}"
    assert final_account(site, job, "State,AllocCPUS,Timelimit", "-X") == [f"{cancelled}|2|00:10:00"]


def test_psij_job_runs_and_is_listed(site):
    seen = drive(site, "use_psij.py", "lsf", "wait", "single", 2, "factor 5040; echo $LSB_DJOB_NUMPROC")
    assert (seen["state"], seen["code"]) == ("COMPLETED", 0)
    assert seen["job"] in seen["listed"]
    assert site.read("stdout") == "5040: 2 2 2 2 3 3 5 7\n2\n"
    assert final_account(site, seen["job"], "State,Timelimit", "-X") == ["COMPLETED|00:10:00"]


def test_psij_gets_an_exit_code(site):
    seen = drive(site, "use_psij.py", "lsf", "wait", "single", 1, "exit 3")
    assert (seen["state"], seen["code"]) == ("FAILED", 3)


def test_psij_cancels_a_running_job(site):
    """PSI/J 0.9 never sees the end: its parser raises KeyError for any job that has an exit reason."""
    with site.start(
        sys.executable, PROGRAMS / "use_psij.py", "lsf", "cancel", "single", 1, "sleep 200", stderr=None
    ) as client:
        try:
            assert final_account(site, 1, "State", "-X") == [f"CANCELLED by {site.out('id', '-u')}"]
        finally:
            client.kill()


def test_the_commands_that_nextflow_sends(site):
    """Nextflow itself is not run: this is what its LSF executor writes, and how it reads the answers."""
    header = f"""#!/bin/bash
#BSUB -o {site.work}/.command.log
#BSUB -q local
#BSUB -n 2
#BSUB -R "span[hosts=1]"
#BSUB -W 01:30
#BSUB -M 1024MB
#BSUB -R "select[mem>=2048MB] rusage[mem=2048MB]"
#BSUB -R "select[tmp>=100MB] rusage[tmp=100MB]"
#BSUB -G lab
"""

    def submit(name, body):
        done = site.run("sh", "-c", "bsub 2>&1", input=f"{header}#BSUB -J {name}\n{body}\n")
        return re.fullmatch(r"Job <(\d+)> is submitted to queue <local>\.\n", done.stdout)[1]

    task = submit("nf-align_(1)", GATE)
    site.await_file("started")
    array = submit('"nf-sort[1-3]"', "touch element-$LSB_JOBINDEX")
    columns, *rows = (line.split() for line in site.out("bjobs", "-w", "-q", "local").splitlines())
    states = [(row[columns.index("JOBID")], row[columns.index("STAT")]) for row in rows]
    assert states == [(task, "RUN")] + [(array, "PEND")] * 3
    site.run("bkill", "-d", f"{array}[2]", task)
    assert final_account(site, task, "AllocCPUS,ReqMem,Timelimit", "-X") == ["2|2G|01:30:00"]
    site.finish(array)
    assert sorted(path.name for path in site.work.glob("element-*")) == ["element-1", "element-3"]
