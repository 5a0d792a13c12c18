"""Neither a crowd of waiting commands nor a stopped process hangs the rest."""

import contextlib
import os
import signal
import subprocess

import pytest
from harness import GATE, wait_for

DESCRIPTORS = 96
CROWD = 150


def crowd(line, count=CROWD):
    """Shell that runs the line so many times at once, and prints each one's status."""
    return f"for i in $(seq {count}); do ({line}; echo $? >>statuses) & done; wait"


@pytest.mark.parametrize(
    "line",
    [
        "sbatch -QW -o /dev/null --wrap true",
        "srun -Q true",
        "echo true | qsub -W block=true -koe",
        "bsub -K -o /dev/null true",
    ],
)
def test_more_waiting_commands_than_descriptors(site, line):
    limited = ("prlimit", f"--nofile={DESCRIPTORS}")
    site.run(*limited, "sbatch", "--exclusive", "--wrap", GATE)
    waiting = site.start(*limited, "bash", "-c", crowd(line), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    wait_for(lambda: len(site.out("squeue", "-h", "-t", "PD", timeout=30).splitlines()) == CROWD, 60)
    site.run("scancel", 1, timeout=30)
    assert waiting.wait(120) == 0
    assert site.read("statuses") == "0\n" * CROWD


@pytest.mark.release_build  # under a sanitizer, so many would pass the job's memory limit
def test_more_waiting_steps_than_descriptors(site):
    script = site.script("job.sh", crowd(f"srun -Q -n1 --exact sh -c '{GATE}'"))
    site.run("prlimit", f"--nofile={DESCRIPTORS}", "sbatch", "-n2", script)
    wait_for(lambda: len(site.out("sstat", "-anP", "-o", "JobID", "1", check=False, timeout=30).split()) == 3)
    site.open_gate()
    site.finish(1, 120)
    assert site.read("statuses") == "0\n" * CROWD


@contextlib.contextmanager
def stopped(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGCONT)


def test_a_stopped_controller_is_named(site):
    pid = site.controller_pid()
    with stopped(pid):
        listing = site.start("squeue")
        assert f"the controller, process {pid}, is stopped" in listing.stderr.readline()
    assert "JOBID" in listing.communicate()[0]


def test_a_stopped_agent_is_named_and_its_job_can_be_cancelled(site):
    site.submit("--wrap", f"echo $PPID >agent; {GATE}")
    [pid] = map(int, site.await_line("agent"))
    with stopped(pid):
        commands = [site.start("sstat", "1"), site.start("srun", "--jobid=1", "--overlap", "true")]
        for command in commands:
            assert f"the job's agent, process {pid}, is stopped" in command.stderr.readline()
        site.run("scancel", 1)
        site.finish(1)
    for command in commands:
        command.communicate()


def test_a_stopped_meter_holds_up_no_job(site):
    site.run("sbatch", "-W", "--wrap", "true")
    [meter] = map(int, site.out("pgrep", "-P", site.controller_pid(), "-x", "stint-meter").split())
    with stopped(meter):
        site.run("sbatch", "-W", "--wrap", "srun true")
    assert site.account(2, "State,ConsumedEnergyRaw", "-X") == ["COMPLETED|"]
    assert int(site.account(2, "ElapsedRaw", "-X")[0]) < 3, "which is how long a slow meter is waited for"


def test_a_stopped_launcher_holds_up_no_job(site):
    site.run("sbatch", "-W", "--wrap", "true")
    [launcher] = map(int, site.out("pgrep", "-P", site.controller_pid(), "-x", "stint-launcher").split())
    with stopped(launcher):
        assert site.play("--wrap", "echo ran") == "ran\n"
