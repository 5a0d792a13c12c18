"""Azure ends a job, or loses it, and the node leaves no result."""

import pytest
from access_steps import forget_freshness, start_gated, submit_waiting
from azure_site import CloudSite, start_emulator


@pytest.mark.parametrize(("status", "state"), [("Canceled", "CANCELLED"), ("Failed", "FAILED")])
def test_a_waiting_job_is_ended_in_azure(cloud, azure, status, state):
    job = submit_waiting(cloud)
    follower = cloud.submit("-d", f"afterok:{job}", "--wrap", "true")
    azure.force_status(cloud.azure_name(job), status)
    assert cloud.await_end(job)[0].startswith(state)
    assert cloud.queue(follower, "%r") == "DependencyNeverSatisfied"


def test_a_running_job_is_cancelled_in_azure(cloud, azure):
    job = start_gated(cloud)
    azure.force_status(cloud.azure_name(job), "Canceled")
    assert cloud.await_end(job)[0].startswith("CANCELLED|")  # by whom is not known
    assert len(azure.jobs()) == 1


def test_the_node_of_a_running_job_fails(cloud, azure):
    job = start_gated(cloud, "--no-requeue")
    azure.force_status(cloud.azure_name(job), "Failed")
    assert cloud.await_end(job)[0].startswith("NODE_FAIL")
    assert "The run failed." in cloud.read(f"slurm-{job}.out")


def test_a_waiting_array_is_cancelled_in_azure(cloud, azure):
    job = submit_waiting(cloud, "--array=1-40")
    azure.force_status(azure.jobs(parent=None)[0]["name"], "Canceled")
    cloud.finish(job)
    states = cloud.account(job, "State", "-X", "--array")
    assert [state.split()[0] for state in states] == ["CANCELLED"] * 40


def test_azure_no_longer_has_the_job(cloud, azure):
    job = submit_waiting(cloud)
    azure.reset()
    assert cloud.await_end(job)[0].startswith("FAILED")
    assert "Azure no longer has the job" in cloud.read(f"slurm-{job}.out")
    assert azure.jobs() == []


@pytest.mark.parametrize("status", ["NotResponding", "CancelRequested", "SomethingNew"])
def test_only_three_statuses_are_final(cloud, azure, status):
    job = start_gated(cloud)
    name = cloud.azure_name(job)
    azure.force_status(name, status)
    forget_freshness(cloud)
    assert cloud.out("squeue", "-ho", "%i %T") == f"{job} RUNNING"
    azure.force_status(name, None)
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]


def test_a_node_that_cannot_run_the_agent_says_what_it_lacks(tmp_path):
    # On this node the agent never becomes executable, which the shell reports as it would another architecture.
    image = tmp_path / "image"
    image.mkdir()
    (image / "chmod").symlink_to("/bin/true")
    (image / "cp").write_text('#!/bin/sh\ncat "$1" >"$2"\n')
    (image / "cp").chmod(0o755)
    with start_emulator(tmp_path, "--node-path", image) as azure:
        cloud = CloudSite(tmp_path, azure)
        try:
            job = cloud.submit("--wrap", "true")
            assert cloud.await_end(job)[0].startswith("FAILED")
            assert "needs x86-64 Linux with glibc 2.28 or later" in cloud.read(f"slurm-{job}.out")
            assert len(azure.jobs()) == 1
        finally:
            cloud.close()
