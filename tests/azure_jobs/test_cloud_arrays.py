"""Arrays as grid sweeps, whose tasks share nodes."""

import itertools
from collections import Counter

import pytest
from harness import wait_for
from renting import CANCELLED, NO_DELAY, await_idle, await_lines, lines, trials, until

RECORD = "echo $SLURM_ARRAY_TASK_ID >> runs"
OWN_GATE = "for i in $(seq 1200); do [ -e go ] || [ -e go$SLURM_ARRAY_TASK_ID ] && break; sleep 0.1; done"


def ran(cloud):
    return sorted(map(int, lines(cloud, "runs")))


def states(cloud, job):
    cloud.finish(job, 120)
    rows = (row.split("|") for row in cloud.account(job, "JobID,State", "-X"))
    return {int(task.partition("_")[2]): state for task, state in rows}


def await_running(cloud, job, *indices):
    def running():
        return sorted(map(int, cloud.out("squeue", "-h", "-r", "-j", job, "-t", "R", "-o", "%K").split()))

    wait_for(lambda: running() == list(indices))


def test_each_index_runs_once_with_its_own_ids_output_and_exit_code(cloud, azure):
    indices = [0, 7, *range(12, 24, 2), 999]
    ids = "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID|$SLURM_JOB_ID"
    script = f'{RECORD}; echo "{ids}"; exit $((SLURM_ARRAY_TASK_ID == 7 ? 3 : 0))'
    job = cloud.submit("-p", "f16s", "-c", 4, "-a", "0,7,12-23:2,999", "--wrap", script)
    assert states(cloud, job) == dict.fromkeys(indices, "COMPLETED") | {7: "FAILED"}
    assert ran(cloud) == indices
    assert cloud.account(f"{job}_7", "ExitCode", "-X") == ["3:0"]
    told = [cloud.read(f"slurm-{job}_{index}.out").strip() for index in indices]
    assert sorted(told) == sorted(cloud.account(job, "JobID,JobIDRaw", "-X"))
    assert len({line.partition("|")[2] for line in told} | {cloud.submit("-H", "--wrap", "true")}) == len(indices) + 1
    [sweep] = azure.jobs(parent=None)
    assert azure.job(sweep["name"])["request"]["samplingAlgorithm"] == {"samplingAlgorithmType": "Grid"}
    assert len(trials(azure)) == 3


@pytest.mark.parametrize(
    ("options", "nodes"),
    [("", 1), ("-c 8", 3), ("--mem 10G", 2), ("-n 9", 6), ("--exclusive", 6), ("--mem 0", 6)],
)
def test_tasks_share_a_node_as_far_as_they_fit(cloud, azure, options, nodes):
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "-a", "1-6", *options.split(), "--wrap", "true")
    assert azure.jobs(parent=None)[0]["is_sweep"]
    assert len(trials(azure)) == nodes
    assert len(cloud.out("squeue", "-h", "-r", "-j", job).splitlines()) == 6


def test_exclusive_tasks_each_have_a_node(cloud):
    job = cloud.submit("-p", "f16s", "-a", "1-3", "--exclusive", "--wrap", f"echo $AZUREML_RUN_ID >> runs; {OWN_GATE}")
    assert len(set(await_lines(cloud, "runs", 3))) == 3
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"] * 3


def test_tasks_of_several_nodes_each(cloud):
    job = cloud.submit("-p", "f16s", "-a", "1-2", "-N", 2, "--wrap", f"srun sh -c '{RECORD}'")
    assert cloud.await_end(job) == ["COMPLETED|0:0"] * 2
    assert ran(cloud) == [1, 1, 2, 2]


@pytest.mark.parametrize(("options", "limit"), [("", 3), ("-c 8", 4), ("--exclusive", 2), ("-c 8", 3)])
def test_the_limit_is_kept(cloud, options, limit):
    script = f"{RECORD}; echo 1 >> load; {until('go')}; sleep 0.1; echo -1 >> load"
    job = cloud.submit("-p", "f16s", "-a", f"1-7%{limit}", *options.split(), "--wrap", script)
    await_lines(cloud, "load", 2)
    cloud.open_gate()
    assert states(cloud, job) == dict.fromkeys(range(1, 8), "COMPLETED")
    assert ran(cloud) == list(range(1, 8))
    assert max(itertools.accumulate(map(int, lines(cloud, "load")))) <= limit


def test_cancel_one_running_and_one_waiting_task_of_a_node(cloud, azure):
    job = cloud.submit("-p", "f16s", "-a", "1-5%2", "--wrap", f"{RECORD}; {OWN_GATE}")
    await_lines(cloud, "runs", 2)
    await_running(cloud, job, 1, 2)
    cloud.run("scancel", f"{job}_4")
    cloud.run("scancel", f"{job}_1")
    await_running(cloud, job, 2, 3)
    cloud.open_gate()
    assert states(cloud, job) == {1: CANCELLED, 2: "COMPLETED", 3: "COMPLETED", 4: CANCELLED, 5: "COMPLETED"}
    await_idle(cloud)
    assert ran(cloud) == [1, 2, 3, 5]


def test_cancel_a_task_whose_node_has_not_come(cloud, azure):
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "-a", "1-3", "--exclusive", "--wrap", RECORD)
    cloud.run("scancel", f"{job}_2")
    wait_for(lambda: any("/orders/" in name for name in azure.blobs()))
    azure.set_compute("f16s", paused=False)
    assert states(cloud, job) == {1: "COMPLETED", 2: CANCELLED, 3: "COMPLETED"}
    await_idle(cloud)
    assert ran(cloud) == [1, 3]


def test_cancel_the_whole_array(cloud, azure):
    job = cloud.submit("-a", "1-6", "--wrap", f"{RECORD}; {OWN_GATE}")
    await_lines(cloud, "runs", 2)
    cloud.run("scancel", job)
    assert {ending.partition("|")[0] for ending in cloud.await_end(job)} == {CANCELLED}
    assert await_idle(cloud)[0]["status"] == "Canceled"
    assert len(ran(cloud)) == 2


def test_requeue_one_task(cloud):
    cloud.configure_workspace(NO_DELAY)
    job = cloud.submit("-p", "f16s", "-a", "1-3", "--wrap", f"{RECORD}; {OWN_GATE}")
    await_lines(cloud, "runs", 3)
    await_running(cloud, job, 1, 2, 3)
    cloud.run("scontrol", "requeue", f"{job}_2")
    await_lines(cloud, "runs", 4)
    cloud.open_gate()
    assert states(cloud, job) == dict.fromkeys([1, 2, 3], "COMPLETED")
    assert ran(cloud) == [1, 2, 2, 3]


@pytest.mark.parametrize(
    ("option", "runs", "cut_off"),
    [("--requeue", [1, 2, 3, 3, 4, 4, 5], "COMPLETED"), ("--no-requeue", None, "PREEMPTED")],
)
def test_preemption_does_not_repeat_finished_tasks(cloud, azure, option, runs, cut_off):
    for name in "go1", "go2":
        cloud.open_gate(name)
    job = cloud.submit("-p", "f16s", "-a", "1-5%2", option, "--wrap", f"{RECORD}; {OWN_GATE}")
    await_lines(cloud, "runs", 4)
    [trial] = trials(azure)
    azure.preempt(trial["name"])
    wait_for(lambda: azure.job(trial["name"])["starts"] == 2)
    cloud.open_gate()
    assert states(cloud, job) == dict.fromkeys([1, 2, 5], "COMPLETED") | dict.fromkeys([3, 4], cut_off)
    assert ran(cloud) == (runs or [1, 2, 3, 4, 5])


def test_aftercorr_follows_each_task(cloud):
    first = cloud.submit("-p", "f16s", "-a", "1-3", "--wrap", f"{OWN_GATE}; [ $SLURM_ARRAY_TASK_ID != 3 ]")
    second = cloud.submit("-p", "f16s", "-a", "1-3", "-d", f"aftercorr:{first}", "--wrap", RECORD)
    cloud.open_gate("go2")
    assert await_lines(cloud, "runs", 1) == ["2"]
    cloud.open_gate()
    assert await_lines(cloud, "runs", 2) == ["2", "1"]
    wait_for(lambda: cloud.queue(f"{second}_3", "%r") == "DependencyNeverSatisfied")


def test_a_thousand_small_tasks_rent_nine_nodes(cloud, azure):
    job = cloud.submit("-p", "hbv2", "-a", "1-1000", "-o", "/dev/null", "--wrap", RECORD)
    assert states(cloud, job) == dict.fromkeys(range(1, 1001), "COMPLETED")
    await_idle(cloud)
    assert ran(cloud) == list(range(1, 1001))
    assert Counter((trial["nodes"], trial["starts"]) for trial in trials(azure)) == {(1, 1): 9}


def test_over_a_thousand_trials_are_split(cloud, azure):
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "-a", "1-1500", "--exclusive", "--wrap", "true")
    wait_for(lambda: len(azure.jobs(parent=None)) == 2)
    sizes = [azure.job(sweep["name"])["request"]["limits"]["maxTotalTrials"] for sweep in azure.jobs(parent=None)]
    assert sorted(sizes) == [500, 1000]
    assert sorted(map(int, cloud.out("squeue", "-h", "-r", "-j", job, "-o", "%K").split())) == list(range(1, 1501))
    cloud.run("scancel", job)
    assert {sent["status"] for sent in await_idle(cloud)} == {"Canceled"}


def test_a_split_array_keeps_its_limit(cloud, azure):
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "-a", "1-1500%5", "--exclusive", "--wrap", "true")
    cloud.play("--wrap", "true")
    assert len(trials(azure)) == 5
    assert len(cloud.out("squeue", "-h", "-r", "-j", job).splitlines()) == 1500


def test_a_task_that_requeues_itself_leaves_its_neighbours_alone(cloud):
    cloud.configure_workspace(NO_DELAY)
    again = '[ "$SLURM_ARRAY_TASK_ID$SLURM_RESTART_COUNT" != 3 ] || scontrol requeue ${SLURM_ARRAY_JOB_ID}_3'
    job = cloud.submit("-p", "f16s", "-a", "1-3", "--wrap", f"{RECORD}; {again}; {OWN_GATE}")
    await_lines(cloud, "runs", 4)
    cloud.open_gate()
    assert states(cloud, job) == dict.fromkeys([1, 2, 3], "COMPLETED")
    assert ran(cloud) == [1, 2, 3, 3]


def test_hold_a_task_that_waits_on_a_node(cloud, azure):
    job = cloud.submit("-p", "f16s", "-a", "1-4%2", "--wrap", f"{RECORD}; {OWN_GATE}")
    await_running(cloud, job, 1, 2)
    cloud.run("scontrol", "hold", f"{job}_3")
    # Orders are obeyed in turn, so once this one has been, the node knows of the hold.
    cloud.run("scancel", f"{job}_1")
    await_running(cloud, job, 2, 4)
    cloud.open_gate()
    await_idle(cloud)
    assert ran(cloud) == [1, 2, 4]
    cloud.run("scontrol", "release", f"{job}_3")
    assert states(cloud, job) == dict.fromkeys([2, 3, 4], "COMPLETED") | {1: CANCELLED}
    assert ran(cloud) == [1, 2, 3, 4]


def test_hold_an_array_that_waits_at_azure(cloud, azure):
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "-a", "1-4", "-c", 8, "--wrap", RECORD)
    cloud.run("scontrol", "hold", job)
    await_idle(cloud)
    azure.set_compute("f16s", paused=False)
    cloud.run("scontrol", "release", job)
    assert states(cloud, job) == dict.fromkeys([1, 2, 3, 4], "COMPLETED")
    assert ran(cloud) == [1, 2, 3, 4]
    assert sum(trial["starts"] for trial in trials(azure)) == 2


def test_raise_the_limit_of_a_running_array(cloud, azure):
    job = cloud.submit("-p", "f16s", "-a", "1-8%1", "--wrap", f"{RECORD}; {OWN_GATE}")
    await_lines(cloud, "runs", 1)
    await_running(cloud, job, 1)
    cloud.run("scontrol", "update", f"JobId={job}", "ArrayTaskThrottle=3")
    # The new limit applies once the running tasks have ended, and the node must have heard of it by then.
    cloud.run("scancel", f"{job}_1")
    await_running(cloud, job, 2, 3, 4)
    cloud.open_gate()
    assert states(cloud, job) == dict.fromkeys(range(2, 9), "COMPLETED") | {1: CANCELLED}
    assert ran(cloud) == list(range(1, 9))
    assert sum(sent["starts"] for sent in await_idle(cloud)) <= 4, "the tasks must still share nodes"


def test_the_tasks_of_a_trial_that_azure_fails_are_accounted_for(cloud, azure):
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "-a", "1-4", "-c", 8, "--wrap", RECORD)
    azure.force_status(trials(azure, parameters={"trial": 0})[0]["name"], "Failed")
    azure.set_compute("f16s", paused=False)
    cloud.finish(job)
    rows = cloud.account(job, "JobID,State", "-X", "--array")
    assert sorted(rows) == [f"{job}_1|FAILED", f"{job}_2|FAILED", f"{job}_3|COMPLETED", f"{job}_4|COMPLETED"]


def test_an_array_that_waited_for_another_still_shares_nodes(cloud, azure):
    cloud.keep_warm(0)
    first = cloud.submit("-p", "f16s", "-a", "1-12", "--wrap", "true")
    second = cloud.submit("-p", "f16s", "-a", "1-12", "-d", f"afterok:{first}", "--wrap", RECORD)
    assert states(cloud, second) == dict.fromkeys(range(1, 13), "COMPLETED")
    assert sum(job["starts"] for job in await_idle(cloud)) == 2
