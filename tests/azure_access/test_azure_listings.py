"""squeue and sacct show the whole workspace, at a cost that follows its live jobs."""

import pytest
from access_steps import forget_freshness, give_nodes, start_gated, submit_waiting
from harness import wait_for


def ids_by_name(cloud):
    lines = cloud.out("sacct", "-anPXo", "AdminComment,JobID", "-S", "now-1days").splitlines()
    return dict(line.split("|") for line in lines)


def queue(cloud, *filters):
    return sorted(cloud.out("squeue", "-ho", "%P %T", *filters).splitlines())


def test_others_jobs_are_listed_over_several_pages_and_filtered(cloud, azure):
    azure.configure(run_page=7)
    azure.seed(30, "Running", compute="hbv2")
    azure.seed(20, "Queued", compute="hbv2")
    azure.seed(2, "Running", compute="f16s")
    azure.seed(5, compute="f16s")
    assert queue(cloud) == ["f16s RUNNING"] * 2 + ["hbv2 PENDING"] * 20 + ["hbv2 RUNNING"] * 30
    assert queue(cloud, "-p", "hbv2", "-t", "R") == ["hbv2 RUNNING"] * 30
    assert queue(cloud, "--me") == []
    [user] = set(cloud.out("squeue", "-ho", "%u").splitlines())
    assert user == cloud.environment("bob")["AZURE_CLIENT_ID"]  # which is how Azure names an application
    assert len(queue(cloud, "-u", user)) == 52


def test_others_finished_jobs_are_in_sacct_once_with_lasting_ids(cloud, azure):
    azure.configure(run_page=7)
    for count, status in ((20, "Completed"), (2, "Failed"), (1, "Canceled")):
        azure.seed(count, status, age=600)
    azure.seed(3, age=10 * 86400)

    def history(since):
        return sorted(cloud.out("sacct", "-anPXo", "State,ExitCode,Elapsed", "-S", since).splitlines())

    recent = ["CANCELLED|0:0|00:00:30"] + ["COMPLETED|0:0|00:00:30"] * 20 + ["FAILED|1:0|00:00:30"] * 2
    assert history("now-1days") == recent
    ids = ids_by_name(cloud)
    assert len(history("now-30days")) == 26
    forget_freshness(cloud)
    assert (history("now-1days"), ids_by_name(cloud)) == (recent, ids)


def test_a_job_of_anothers_is_followed_to_its_end(cloud, azure):
    [name] = azure.seed(1, "Queued")
    job = ids_by_name(cloud)[name]
    azure.force_status(name, "Running")
    cloud.await_state(job, "RUNNING")
    forget_freshness(cloud)
    azure.force_status(name, "Failed")
    assert cloud.await_end(job) == ["FAILED|1:0"]


def test_others_jobs_are_cancelled_by_id_or_name_and_never_by_a_filter(cloud, azure):
    by_id, by_name, spared = azure.seed(3, "Running")
    own = submit_waiting(cloud)
    ids = ids_by_name(cloud)
    user, title = cloud.queue(ids[spared], "%u|%j").split("|")
    for words in (["-p", "f16s"], ["-t", "RUNNING"], ["--me"], ["-u", user], ["-n", title]):
        cloud.run("scancel", *words, check=False)
    cloud.run("scancel", ids[by_id], by_name)
    for job in (own, ids[by_id], ids[by_name]):
        assert cloud.await_end(job)[0].startswith("CANCELLED")
    assert [azure.await_status(name)["status"] for name in (by_id, by_name)] == ["Canceled"] * 2
    assert azure.job(spared)["status"] == "Running"


def test_a_job_never_listed_is_cancelled_by_its_name(cloud, azure):
    [name] = azure.seed(1, "Running")
    cloud.run("scancel", name)
    azure.await_status(name, "Canceled")


def test_a_cancel_that_azure_refuses_is_not_shown_as_done(cloud, azure):
    [name] = azure.seed(1, "Running")
    cloud.become("reader")
    job = ids_by_name(cloud)[name]
    cloud.run("scancel", job, check=False)
    wait_for(lambda: "does not have authorization" in cloud.out("scontrol", "show", "job", job))
    assert cloud.queue(job) == "RUNNING"


def test_a_job_can_wait_for_anothers(cloud, azure):
    good, bad = azure.seed(2, "Running")
    ids = ids_by_name(cloud)
    waiters = [cloud.submit("-d", f"afterok:{job}", "--wrap", "touch ran") for job in (ids[good], bad)]
    assert [cloud.queue(job, "%r") for job in waiters] == ["Dependency"] * 2
    azure.force_status(bad, "Failed")
    azure.force_status(good, "Completed")
    cloud.await_file("ran")
    assert cloud.queue(waiters[1], "%r") == "DependencyNeverSatisfied"


def test_the_jobs_of_another_ledger_are_listed_like_any_others(cloud, make_cloud, tmp_path):
    other = make_cloud(tmp_path / "other")
    submit_waiting(other, "-J", "theirs\x1b[2J")
    own = submit_waiting(cloud, "-J", "mine")
    assert sorted(cloud.out("squeue", "-ho", "%j").split()) == ["mine", "theirs?[2J"]
    assert cloud.out("squeue", "--me", "-ho", "%i") == own


def test_a_job_is_listed_once_whoever_looks(cloud):
    job = submit_waiting(cloud, "--array=1-40")
    for principal in ("alice", "bob"):
        cloud.become(principal)
        assert cloud.out("squeue", "-ho", "%i") == f"{job}_[1-40]"


def test_azures_reason_for_a_wait(cloud, azure):
    azure.seed(1, "Queued")
    job = submit_waiting(cloud)
    wait_for(lambda: cloud.out("squeue").count("Job is queued as it is getting scheduled") == 2)
    give_nodes(cloud)
    cloud.finish(job)
    assert "queued" not in cloud.out("scontrol", "show", "job", job)


def test_the_requests_for_squeue_do_not_grow_with_finished_jobs(cloud, azure):
    def requests():
        forget_freshness(cloud)
        mark = len(azure.requests())
        assert len(queue(cloud)) == 2
        return len(azure.requests(mark))

    azure.seed(2, "Running")
    requests()
    few = requests()
    azure.seed(5000, age=60)
    assert requests() <= few


def test_azures_name_is_accepted_wherever_an_id_is(cloud):
    job = start_gated(cloud, then="echo done")
    name = cloud.azure_name(job)
    assert cloud.queue(name, "%i") == job
    assert cloud.account(name, "JobID", "-X") == [job]
    assert {f"JobId={job}", f"AdminComment={name}"} <= set(cloud.out("scontrol", "show", "job", name).split())
    assert cloud.out("sstat", "-anPo", "JobID", "-j", name) == f"{job}.batch"
    assert "echo done" in cloud.out("scontrol", "write", "batch_script", name, "-")
    cloud.run("scontrol", "update", f"JobId={name}", "Comment=found")
    assert cloud.queue(job, "%k") == "found"
    follower = cloud.submit("-d", f"afterany:{name}", "--wrap", "true")
    assert cloud.queue(follower, "%E").startswith(f"afterany:{job}")
    cloud.open_gate()
    assert cloud.out("sattach", "-f", name) == "done"
    cloud.finish(job)
    assert cloud.account(name, "State", "-X") == ["COMPLETED"]


@pytest.mark.parametrize("command", [["scancel"], ["squeue", "-j"]], ids=lambda command: command[0])
def test_a_name_that_azure_does_not_know(cloud, command):
    assert "Invalid job id" in cloud.refusal(*command, "calm_river_x1y2z3")[1]


def test_a_job_is_cancelled_with_the_rights_of_whoever_asks_and_not_who_first_saw_it(cloud, azure):
    [name] = azure.seed(1, "Running")
    cloud.become("reader")
    job = ids_by_name(cloud)[name]
    cloud.become("alice")
    cloud.run("scancel", job)
    wait_for(lambda: azure.requests(service="arm", method="POST", path=f"{azure.workspace_id()}/jobs/{name}/cancel"))
    azure.await_status(name, "Canceled", seconds=10)


def test_nothing_but_a_cancel_can_be_asked_of_anothers_job(cloud, azure):
    names = [*azure.seed(1, "Running"), *azure.seed(1, "Queued")]
    running, waiting = map(ids_by_name(cloud).get, names)
    for command in (
        ("scancel", "--signal=USR1", running),
        ("scontrol", "suspend", running),
        ("scontrol", "requeue", running),
        ("scontrol", "hold", waiting),
        ("scontrol", "update", f"JobId={waiting}", "TimeLimit=5"),
    ):
        cloud.refusal(*command)
    assert [azure.job(name)["status"] for name in names] == ["Running", "Queued"]


def test_sacct_has_a_long_job_that_began_before_the_window_and_ended_in_it(cloud, azure):
    [name] = azure.seed(1, "Running", age=3 * 86400)
    azure.force_status(name, "Completed")
    assert list(ids_by_name(cloud)) == [name]


def test_jobs_on_a_new_compute_are_listed(cloud, azure):
    cloud.run("sinfo")
    azure.set_compute("new", size="Standard_F2s_v2")
    azure.seed(1, "Running", compute="new")
    forget_freshness(cloud)
    assert queue(cloud) == ["new RUNNING"]
