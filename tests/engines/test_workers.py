"""Warm workers on Azure ML: sharing, leaving, and what they cost."""

import json

import pytest
from harness import GATE, wait_for
from places import AzureMl, configure, until

COMPLETED = "COMPLETED|0:0"


@pytest.fixture
def ml(cloud):
    return AzureMl(cloud)


def workers(site):
    return json.loads(site.out("stint", "workers", "--format", "json"))


def await_none_left(azure):
    wait_for(lambda: all(job["ended"] for job in azure.jobs()), 60)


def test_the_next_job_runs_on_the_same_worker_and_its_name_is_an_id(ml):
    site = ml.site
    jobs = [
        site.submit("--wait", "-o", "out-%j", "--wrap", "echo $SLURM_JOB_ID $FIRST", env=extra)
        for extra in ({"FIRST": "yes"}, {})
    ]
    assert [ml.lines(f"out-{job}") for job in jobs] == [[f"{jobs[0]} yes"], [jobs[1]]]
    assert len(site.azure.jobs()) == 1
    assert site.out("sacct", "-nPX", "-o", "JobID", "-j", site.azure_name(jobs[1])) == jobs[1]


def test_jobs_that_state_their_size_share_a_node_and_one_that_does_not_waits_for_it(ml):
    site = ml.site
    site.azure.set_compute("f16s", max_nodes=1)
    body = f"echo $SLURM_CPUS_ON_NODE >>{ml.path('starts')}; {until(ml.path('go'))}"
    sized = [site.submit("-c", 4, "--wrap", body) for _ in range(3)]
    assert ml.await_lines("starts", 3) == ["4"] * 3
    whole = site.submit("--wrap", body)
    wait_for(lambda: [worker["jobs"] for worker in workers(site)] == [" ".join(sized)])
    assert site.queue(whole) == "PENDING"
    ml.open_gate()
    assert (ml.await_end(whole), len(site.azure.jobs())) == ([COMPLETED], 1)


def test_a_waiting_job_gets_a_node_that_is_added_to_its_cluster_with_no_command_given(cloud, azure):
    cloud.submit("-p", "f2s", "--wrap", GATE)
    cloud.await_file("started")
    cloud.submit("-p", "f2s", "--wrap", "touch second")
    assert len(azure.jobs()) == 1
    azure.set_compute("f2s", max_nodes=2)
    wait_for((cloud.work / "second").exists, 120)


def test_a_worker_of_two_nodes_runs_one_job_after_another(ml):
    for _ in range(2):
        assert sorted(ml.site.play("-N2", "--wrap", "srun printenv SLURM_NODEID").split()) == ["0", "1"]
    assert len(ml.site.azure.jobs()) == 1


@pytest.mark.system
def test_keep_warm_on_a_slurm_cluster(campus):
    configure(campus.site, "keep_warm = 60")
    show = "srun sh -c 'echo $SLURM_JOB_ID $SLURM_NATIVE_JOB_ID'"
    first, second = (campus.site.play("-t", 5, "--wrap", show).split() for _ in range(2))
    assert (first[0], second) == ("1", ["2", first[1]])
    campus.site.run("stint", "workers", "stop")
    wait_for(lambda: not campus.mail(), 60)


def test_an_idle_worker_makes_way_for_someone_elses_job(ml):
    configure(ml.site, 'keep_warm = "1h"')
    ml.site.submit("-p", "f2s", "--wait", "--wrap", "true")
    ml.site.become("bob")
    assert ml.await_end(ml.site.submit("-p", "f2s", "--wrap", "true")) == [COMPLETED]


def test_an_idle_worker_ends_itself_with_no_controller(ml):
    configure(ml.site, "keep_warm = 3")
    ml.site.submit("--wait", "--wrap", "true")
    ml.crash_controller()
    await_none_left(ml.site.azure)
    assert [job["status"] for job in ml.site.azure.jobs()] == ["Completed"]


@pytest.mark.parametrize("other", [("--exclusive",), ("--container", "ubuntu:24.04")])
def test_an_idle_worker_makes_way_for_a_job_that_it_cannot_run(ml, other):
    configure(ml.site, 'keep_warm = "1h"')
    ml.site.submit("-p", "f2s", "--wait", "--wrap", "true")
    assert ml.await_end(ml.site.submit("-p", "f2s", *other, "--wrap", "true")) == [COMPLETED]
    assert len(ml.site.azure.jobs()) == 2


def test_workers_are_listed_and_stopped(ml):
    site = ml.site
    configure(site, 'keep_warm = "1h"')
    busy = site.submit("--wrap", until(ml.path("go")))
    site.await_state(busy, "RUNNING")
    site.submit("--wait", "--wrap", "true")
    wait_for(lambda: sorted(worker["state"] for worker in workers(site)) == ["busy", "idle"])
    assert 3500 < max(worker["leaves_in_s"] or 0 for worker in workers(site)) <= 3600
    site.run("stint", "workers", "stop")
    wait_for(lambda: [worker["jobs"] for worker in workers(site)] == [busy])
    site.run("stint", "workers", "stop", "--force")
    assert ml.await_end(busy)[0].startswith("CANCELLED")
    await_none_left(site.azure)
    assert "nobody" in site.refusal("stint", "workers", "stop", "nobody")[1]


def test_sbatch_says_the_most_that_a_job_can_cost(ml):
    said = ml.site.at_terminal("sbatch", "--hold", "-t", "2:00:00", "--wrap", "true")
    assert "at most $1.35 in 2:00:00" in said
    assert "for 2:00 idle" in said
    assert "for 2:00 idle" in ml.site.run("sbatch", "--test-only", "--wrap", "true").stderr
    assert ml.site.run("sbatch", "--hold", "--wrap", "true").stderr == ""


def test_the_budget_counts_what_unfinished_jobs_could_spend(ml):
    site = ml.site
    configure(site, "max_cost = 5\nbudget = 10")
    job = ("--hold", "-t", "7:00:00", "--wrap", "true")  # $4.74
    first, _ = site.submit(*job), site.submit(*job)
    assert "budget is $10.00 a month" in site.refusal("sbatch", *job)[1]
    site.run("scancel", first)
    site.submit(*job)


def test_a_node_is_charged_once_and_its_idle_time_shows(ml):
    site = ml.site
    configure(site, "keep_warm = 4")
    site.azure.set_compute("f16s", max_nodes=1, node_idle_time=0)
    for job in [site.submit("-c", 4, "--wrap", "sleep 4") for _ in range(4)]:
        assert ml.await_end(job) == [COMPLETED]
    await_none_left(site.azure)
    wait_for(lambda: not workers(site))
    (azure_job,) = site.azure.jobs()
    (month,) = json.loads(site.out("stint", "usage", "--format", "json"))
    held = (azure_job["ended"] - azure_job["started"]) / 3600
    assert month["jobs"] == 4
    assert month["idle_cost_usd"] >= 0.677 * 3.9 / 3600
    assert 0.677 * 8 / 3600 <= month["estimated_cost_usd"] + month["idle_cost_usd"] <= 0.677 * (held + 1 / 3600)
