import sys

import pytest
from driving import PROGRAMS, TOOLS, final_account

BURN = f"{sys.executable} {PROGRAMS / 'burn.py'}"


def report(site, columns, *arguments):
    table = site.out(TOOLS / "reportseff", "--parsable", "--no-color", "--format", columns, *arguments)
    return [row.split("|") for row in table.splitlines()[1:]]


def test_efficiencies_follow_from_what_the_job_used(site):
    job = site.submit("--mem=1000M", "--time=1", "--wrap", BURN)
    [row] = final_account(site, job, "State,ElapsedRaw", "-X")
    state, elapsed = row.split("|")
    assert state == "COMPLETED"
    [[name, state, time, cpu, memory]] = report(site, "JobID,State,TimeEff,CPUEff,MemEff", job)
    assert (name, state) == (job, "COMPLETED")
    assert float(time) == pytest.approx(100 * int(elapsed) / 60, abs=0.1)
    assert 1.9 < float(cpu) / 100 * int(elapsed) < 4
    assert 20 <= float(memory) < 30


def test_jobs_are_found_by_their_output_files(site):
    array = site.submit("--array=0-1", "--wrap", "exit $SLURM_ARRAY_TASK_ID")
    assert sorted(final_account(site, array, "State", "-X")) == ["COMPLETED", "FAILED"]
    assert report(site, "JobID,State") == [[f"slurm-{array}_0.out", "COMPLETED"], [f"slurm-{array}_1.out", "FAILED"]]


def test_jobs_are_found_by_user(site):
    job = site.submit("--job-name=mine", "--wrap", "true")
    assert final_account(site, job, "State", "-X") == ["COMPLETED"]
    assert [job, "mine", "COMPLETED"] in report(site, "JobID,JobName,State", "--user", site.out("id", "-un"))
