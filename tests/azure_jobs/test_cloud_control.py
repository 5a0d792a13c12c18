"""Cancelling, holding, changing, signalling and requeueing a job, and losing its node."""

import pytest
from harness import GATE, alive, process_state, wait_for
from renting import CANCELLED, NO_DELAY, await_idle, await_lines, lines, until

COUNT = 'echo "${SLURM_RESTART_COUNT:-0}" >> runs'


def start(cloud, *script, options=()):
    """A running job, and its name in Azure."""
    job = cloud.submit(*options, cloud.script("job.sh", *script, GATE))
    cloud.await_file("started")
    cloud.await_state(job, "RUNNING")
    return job, cloud.azure_name(job)


def test_cancel_a_waiting_job(cloud, azure):
    azure.set_compute("f2s", paused=True)
    job = cloud.submit("--wrap", COUNT)
    cloud.run("scancel", job)
    assert cloud.await_end(job) == [f"{CANCELLED}|0:0"]
    assert [(sent["status"], sent["starts"]) for sent in await_idle(cloud)] == [("Canceled", 0)]


def test_cancel_gives_a_running_job_sigterm_first(cloud, azure):
    cloud.keep_warm(0)
    job, name = start(cloud, "trap 'echo tidied > last; exit 1' TERM", "echo $$ > pid")
    cloud.run("scancel", job)
    assert cloud.await_end(job)[0].startswith(CANCELLED)
    assert lines(cloud, "last") == ["tidied"]
    assert azure.await_status(name)["status"] == "Canceled"
    assert not alive(int(cloud.read("pid")))


def test_cancel_ends_a_job_that_ignores_sigterm(cloud, azure):
    cloud.keep_warm(0)
    cloud.configure_workspace("kill_wait = 1")
    job, name = start(cloud, "trap '' TERM")
    cloud.run("scancel", job)
    assert cloud.await_end(job, 25)[0].startswith(CANCELLED)
    assert cloud.account(f"{job}.batch")[-1] == "CANCELLED|0:9"
    assert azure.await_status(name)["status"] == "Canceled"


def test_a_job_that_cancels_itself(cloud, azure):
    job = cloud.submit("--wrap", f"scancel $SLURM_JOB_ID; {until('never')}")
    assert cloud.await_end(job)[0].startswith("CANCELLED")
    assert [sent["starts"] for sent in await_idle(cloud)] == [1]


@pytest.mark.parametrize(("status", "state"), [("Canceled", "CANCELLED"), ("Failed", "NODE_FAIL")])
def test_a_job_that_azure_ends(cloud, azure, status, state):
    job, name = start(cloud, options=["--no-requeue"])
    azure.force_status(name, status)
    assert cloud.await_end(job)[0].startswith(state)


def test_dependencies_cross_between_this_machine_and_azure(cloud, azure):
    first = cloud.submit("-M", "local", "--wrap", f"{GATE}; echo here >> order").partition(";")[0]
    second = cloud.submit("-d", f"afterok:{first}", "--wrap", "echo there >> order; exit 2")
    third = cloud.submit("-M", "local", "-d", f"afternotok:{second}", "--wrap", "echo back >> order")
    never = cloud.submit("-M", "local", "-d", f"afterok:{second}", "--wrap", "echo wrong >> order").partition(";")[0]
    assert (cloud.queue(second, "%T %r"), azure.jobs()) == ("PENDING Dependency", [])
    cloud.open_gate()
    # No command is run meanwhile: the controller must see to it alone.
    assert await_lines(cloud, "order", 3) == ["here", "there", "back"]
    assert cloud.await_end(third.partition(";")[0]) == ["COMPLETED|0:0"]
    assert cloud.out("squeue", "-M", "local", "-h", "-j", never, "-o", "%r").endswith("DependencyNeverSatisfied")


def test_held_and_deferred_jobs_wait_here(cloud, azure):
    held = cloud.submit("--hold", "--wrap", "echo held >> runs")
    later = cloud.submit("--begin", "now+1hour", "--wrap", "echo later >> runs")
    soon = cloud.submit("--begin", "now+2", "--wrap", "echo soon >> runs")
    assert await_lines(cloud, "runs", 1) == ["soon"]
    assert [cloud.queue(job, "%r") for job in (held, later)] == ["JobHeldUser", "BeginTime"]
    assert [sent["name"] for sent in azure.jobs()] == [cloud.azure_name(soon)]
    cloud.run("scontrol", "release", held)
    cloud.finish(held)
    cloud.run("scontrol", "update", f"JobId={later}", "StartTime=now")
    cloud.finish(later)
    assert lines(cloud, "runs") == ["soon", "held", "later"]


def test_sbatch_says_at_a_terminal_why_a_job_waits_here(cloud):
    for option, why in {"--hold": "JobHeldUser", "-dafterok:1": "Dependency", "--begin=now+1hour": "BeginTime"}.items():
        assert why in cloud.at_terminal("sbatch", option, "--wrap", "true").partition("waits on this machine")[2]


def test_holding_a_job_that_waits_at_azure(cloud, azure):
    azure.set_compute("f2s", paused=True)
    job = cloud.submit("--wrap", COUNT)
    cloud.run("scontrol", "hold", job)
    assert [sent["status"] for sent in await_idle(cloud)] == ["Canceled"]
    azure.set_compute("f2s", paused=False)
    cloud.play("--wrap", "true")
    assert (cloud.queue(job, "%T %r")[:15], lines(cloud, "runs")) == ("PENDING JobHeld", [])
    cloud.run("scontrol", "release", job)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    await_idle(cloud)
    assert lines(cloud, "runs") == ["0"]


def test_a_hold_that_races_with_the_start_runs_the_job_once(cloud, azure):
    azure.set_compute("f16s", paused=True)
    jobs = [cloud.submit("-p", "f16s", "--wrap", "echo $SLURM_JOB_ID >> runs") for _ in range(4)]
    azure.set_compute("f16s", paused=False)
    for action in "hold", "release":
        cloud.run("scontrol", action, ",".join(jobs), check=False)
    assert [cloud.await_end(job) for job in jobs] == [["COMPLETED|0:0"]] * 4
    await_idle(cloud)
    assert sorted(lines(cloud, "runs")) == jobs


def test_updating_a_job_that_waits_at_azure(cloud, azure):
    azure.set_compute("f2s", paused=True)
    job = cloud.submit("--wrap", 'echo "$SLURM_JOB_PARTITION $SLURM_JOB_NAME" >> runs')
    cloud.run("scontrol", "update", f"JobId={job}", "Partition=f16s", "JobName=moved", "TimeLimit=7")
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    azure.set_compute("f2s", paused=False)
    ended = [(sent["compute"], sent["status"]) for sent in await_idle(cloud)]
    assert ended == [("f2s", "Canceled"), ("f16s", "Completed")]
    assert lines(cloud, "runs") == ["f16s moved"]
    assert cloud.account(job, "Timelimit", "-X", "--duplicates") == ["00:07:00"]


def test_each_signal_arrives_once(cloud):
    job, _ = start(cloud, "trap 'echo one >> heard' USR1", "trap 'echo two >> heard' USR2")
    for count, name in enumerate(["USR1", "USR2", "USR1"], 1):
        cloud.run("scancel", "--batch", "--signal", name, job)
        await_lines(cloud, "heard", count)
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert lines(cloud, "heard") == ["one", "two", "one"]


def test_suspend_and_resume(cloud):
    job, _ = start(cloud, "sleep 120 & echo $! > pid")
    pid = int(cloud.read("pid"))
    cloud.run("scontrol", "suspend", job)
    wait_for(lambda: process_state(pid) == "T")
    assert cloud.queue(job) == "SUSPENDED"
    cloud.run("scontrol", "resume", job)
    wait_for(lambda: process_state(pid) == "S")
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]


def assert_ran_twice(cloud, job):
    assert await_lines(cloud, "runs", 2) == ["0", "1"]
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    await_idle(cloud)
    assert lines(cloud, "runs") == ["0", "1"]


def test_requeue_from_outside(cloud):
    cloud.configure_workspace(NO_DELAY)
    job, _ = start(cloud, COUNT)
    cloud.run("scontrol", "requeue", job)
    assert_ran_twice(cloud, job)
    assert cloud.account(job, "State", "-X", "--duplicates") == ["REQUEUED", "COMPLETED"]


def test_requeue_from_inside(cloud):
    cloud.configure_workspace(NO_DELAY)
    job = cloud.submit("--wrap", f'{COUNT}; [ -n "$SLURM_RESTART_COUNT" ] || scontrol requeue $SLURM_JOB_ID; {GATE}')
    assert_ran_twice(cloud, job)
    assert cloud.account(job, "State", "-X", "--duplicates") == ["REQUEUED", "COMPLETED"]


@pytest.mark.parametrize("options", ["", "-p f16s -N 2"])
def test_preemption_is_a_requeue(cloud, azure, options):
    job, name = start(cloud, COUNT, options=options.split())
    azure.preempt(name)
    assert_ran_twice(cloud, job)
    assert [(sent["name"], sent["starts"]) for sent in azure.jobs()] == [(name, 2)]
    assert len(cloud.account(job, "State", "-X", "--duplicates")) == 2
    assert "Restarts=1" in cloud.out("scontrol", "show", "job", job)


def test_a_preempted_job_is_pending_while_it_has_no_node(cloud, azure):
    job, name = start(cloud, COUNT)
    azure.set_compute("f2s", paused=True)
    azure.preempt(name)
    cloud.await_state(job, "PENDING")
    azure.set_compute("f2s", paused=False)
    assert_ran_twice(cloud, job)
    assert "Restarts=1" in cloud.out("scontrol", "show", "job", job)


@pytest.mark.parametrize("node_returns", [True, False])
def test_preemption_ends_a_job_that_may_not_be_requeued(cloud, azure, node_returns):
    job, name = start(cloud, COUNT, options=["--no-requeue"])
    azure.set_compute("f2s", paused=not node_returns)
    azure.preempt(name)
    assert cloud.await_end(job, 30)[0].startswith("PREEMPTED|")
    await_idle(cloud)
    assert lines(cloud, "runs") == ["0"]
