"""sstat, seff and sacctmgr."""

import os
import pwd
import sys

import pytest
from harness import GATE

USER = pwd.getpwuid(os.getuid()).pw_name
MEBIBYTE = 1 << 20

HOLD_MEMORY = f"""
import os, time
held = b"x" * {200 * MEBIBYTE}
while time.process_time() < 1.1:
    pass
print(os.getpid(), file=open("pid", "w"), flush=True)
os.system({GATE!r})
"""


def report(site, job):
    return dict(line.split(": ", 1) for line in site.out("seff", job).splitlines() if ": " in line)


def test_sstat_seff_and_sacct_show_what_a_step_used(site):
    (site.work / "hold.py").write_text(HOLD_MEMORY)
    job = site.submit("--mem=1000M", "--wrap", f"srun {sys.executable} hold.py")
    (pid,) = site.await_line("pid")

    fields = "JobID,MaxRSS,AveCPU,Pids"
    step, peak, cpu, pids = site.out("sstat", "-nP", "--noconvert", "-j", job, "-o", fields).split("|")
    assert (step, pid in pids.split(",")) == (f"{job}.0", True)
    assert 200 * MEBIBYTE <= int(peak) < 300 * MEBIBYTE
    assert cpu.startswith(("00:01", "00:00:01"))
    assert report(site, job)["State"] == "RUNNING"

    site.open_gate()
    site.finish(job)
    assert 200 * MEBIBYTE <= int(site.account(f"{job}.0", "MaxRSS", "--noconvert")[-1]) < 300 * MEBIBYTE
    ended = report(site, job)
    assert (ended["State"], ended["CPU Utilized"]) == ("COMPLETED (exit code 0)", "00:00:01")
    share, whole = ended["Memory Efficiency"].split("% of ")
    assert (20 <= float(share) < 30, whole) == (True, "1000.00 MB")


def test_sstat_has_nothing_for_a_finished_job(site):
    job = site.submit("--wait", "--wrap", "true")
    done = site.run("sstat", "-n", "-j", job)
    assert done.stdout == ""
    assert done.stderr.startswith("sstat: error: ")


def test_seff_claims_no_efficiency_for_a_job_that_never_ran(site):
    job = site.submit("--hold", "--wrap", "true")
    assert site.out("seff", job).endswith("Efficiency not available for jobs in the PENDING state.")
    assert site.refusal("seff", 99) == (2, "Job not found.\n")


def test_seff_takes_one_task_of_an_array(site):
    job = site.submit("--array=0-2", "--wrap", "exit $SLURM_ARRAY_TASK_ID")
    site.finish(job)
    task = report(site, f"{job}_1")
    assert (task["Array Job ID"], task["State"]) == (f"{job}_1", "FAILED (exit code 1)")


@pytest.mark.parametrize("query", [f"list user {USER} withassoc", f"show assoc where user={USER}", "list account"])
def test_sacctmgr_lists_the_configured_accounts_and_those_in_use(site, query):
    site.configure('accounts = ["physics"]')
    site.submit("--hold", "-A", "visiting", "--wrap", "true")
    assert site.out("sacctmgr", "-nP", *query.split(), "format=account%256").split() == ["physics", "visiting"]


def test_sacctmgr_answers_with_no_set_up(site):
    assert site.out("sacctmgr", "-n", "-s", "list", "user", USER, "format=account%256") == USER


def test_sacctmgr_refuses_changes(site):
    assert site.refusal("sacctmgr", "-i", "add", "account", "new")[0] == 1
