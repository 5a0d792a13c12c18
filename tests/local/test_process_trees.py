"""A job is all of its processes, including those that left its session or lost their parent."""

import re
import sys

import pytest
from harness import GATE, alive, kill, process_state, wait_for

ESCAPES = {
    "child": "{} &",
    "session": "setsid {} &",
    "orphan": "({} &)",
    "daemon": "(setsid env -i {} </dev/null >/dev/null 2>&1 &)",
    "deaf": "(trap '' TERM HUP; setsid {} &)",
}


def start_family(site, *launcher):
    """Returns a job that runs until the gate opens, and the ids of the processes that it left to themselves."""
    site.configure("kill_wait = 1")
    sleepers = (way.format(f"/bin/sh -c 'echo $$ >{name}; exec /bin/sleep 100'") for name, way in ESCAPES.items())
    site.script("family", "echo $PPID >agent", *sleepers, GATE)
    job = site.submit("--wrap", " ".join(["exec", *launcher, "bash family"]))
    return job, {name: int(*site.await_line(name)) for name in ESCAPES}


def survivors(family):
    return [name for name, pid in family.items() if alive(pid)]


in_script_and_step = pytest.mark.parametrize("launcher", [[], ["srun"]], ids=["script", "step"])


@in_script_and_step
def test_cancelling_ends_every_process(site, launcher):
    job, family = start_family(site, *launcher)
    assert survivors(family) == list(ESCAPES)
    site.run("scancel", job)
    site.await_state(job, "CANCELLED")
    assert survivors(family) == []


@in_script_and_step
def test_a_normal_end_leaves_no_process(site, launcher):
    job, family = start_family(site, *launcher)
    site.open_gate()
    site.await_state(job, "COMPLETED")
    assert survivors(family) == []


def test_a_time_limit_ends_every_process(site):
    job, family = start_family(site)
    site.run("scontrol", "update", f"JobId={job}", "TimeLimit=1")
    site.run("scontrol", "update", f"JobId={job}", "TimeLimit-=1")
    site.await_state(job, "TIMEOUT")
    assert survivors(family) == []


def test_losing_the_agent_ends_every_process_that_kept_its_environment(site):
    job, family = start_family(site)
    kill(int(site.read("agent")))
    site.await_state(job, "NODE_FAIL")
    kill(family.pop("daemon"))
    wait_for(lambda: not survivors(family))


def test_cancelling_one_job_spares_the_processes_of_another(site):
    _, family = start_family(site)
    other = site.submit("--wrap", "touch other; sleep 100")
    site.await_file("other")
    site.run("scancel", other)
    site.await_state(other, "CANCELLED")
    assert survivors(family) == list(ESCAPES)


def test_a_script_that_keeps_forking_is_ended(site):
    site.configure("kill_wait = 0")
    relay = "trap '' TERM; for i in $(seq 300); do setsid sleep 100 & echo $! >>pids; done; wait"
    job = site.submit("--wrap", relay)
    site.await_file("pids")
    site.run("scancel", job)
    site.await_state(job, "CANCELLED")
    assert [pid for pid in site.read("pids").split() if alive(pid)] == []


def test_suspend_stops_every_process_until_resume_even_across_a_crash(site):
    job, family = start_family(site)
    site.run("scontrol", "suspend", job)
    wait_for(lambda: {process_state(pid) for pid in family.values()} == {"T"})
    kill(site.controller_pid())
    assert site.queue(job) == "SUSPENDED"
    site.run("scontrol", "resume", job)
    wait_for(lambda: {process_state(pid) for pid in family.values()} == {"S"})
    site.open_gate()
    site.await_state(job, "COMPLETED")


def test_a_suspended_job_can_be_cancelled(site):
    job, family = start_family(site)
    site.run("scontrol", "suspend", job)
    wait_for(lambda: process_state(family["child"]) == "T")
    site.run("scancel", job)
    site.await_state(job, "CANCELLED")
    assert survivors(family) == []


def test_short_jobs_have_their_own_accounts_and_leave_no_agent(site):
    burn = "import time\nwhile time.process_time() < 0.1: pass"
    site.script("burn", "echo $PPID >>agents", f"{sys.executable} -Sc '{burn}'")
    site.run("bsub", "-K", "-J", "burn[1-12]%1", "-o", "report.%I", ". ./burn")
    for task in range(1, 13):
        assert 0.09 <= float(re.search(r"CPU time : +(\S+)", site.read(f"report.{task}"))[1]) < 0.2
    wait_for(lambda: not any(map(alive, site.read("agents").split())))
