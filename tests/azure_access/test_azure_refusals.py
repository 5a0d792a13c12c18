"""A refused submission quotes Azure's reason, prints no id, and leaves nothing that could run later."""

import pytest


def refused(cloud, *options):
    message = cloud.refusal("sbatch", *options, "--wrap", "true")[1]
    cloud.become()
    assert (cloud.azure.jobs(), cloud.out("squeue", "-h", "-M", "all")) == ([], "")
    return message


def test_quota(cloud, azure):
    azure.set_compute("f16s", quota=8)
    assert "16 vCPUs, and the quota 'Standard FSv2 Family Cluster Dedicated vCPUs' is 8" in refused(cloud, "-p", "f16s")


def test_quota_for_an_array(cloud, azure):
    azure.set_compute("f16s", quota=8)
    assert "the job can never start" in refused(cloud, "-p", "f16s", "--array=1-40")


def test_a_compute_that_never_was(cloud):
    assert "invalid partition specified: nowhere" in refused(cloud, "-p", "nowhere")


def test_a_compute_that_was_deleted_since_it_was_listed(cloud, azure):
    azure.set_compute("gone", size="Standard_F2s_v2")
    assert "gone" in cloud.out("sinfo", "-ho", "%R").split()
    azure.reset()
    assert "Unknown compute target 'gone'" in refused(cloud, "-p", "gone")


@pytest.mark.parametrize("environment", ["nothing", "nothing:3"])
def test_an_unknown_environment(cloud, environment):
    message = refused(cloud, "--environment", environment)
    assert "No environment exists for" in message
    assert "nothing" in message


@pytest.mark.parametrize(
    ("principal", "reason"),
    [("reader", "AuthorizationPermissionMismatch"), ("stranger", "does not have authorization")],
)
def test_no_permission(cloud, principal, reason):
    cloud.become(principal)
    message = refused(cloud)
    assert "403" in message
    assert reason in message


def test_an_unknown_workspace(cloud):
    cloud.env["CI_WORKSPACE"] = "misspelt"
    message = refused(cloud)
    assert "404" in message
    assert "misspelt" in message


def test_a_job_that_is_refused_when_released_fails_with_the_reason(cloud, azure):
    job = cloud.submit("-p", "f16s", "--hold", "--wrap", "true")
    follower = cloud.submit("-d", f"afternotok:{job}", "--wrap", "true")
    azure.set_compute("f16s", quota=8)
    cloud.run("scontrol", "release", job)
    assert cloud.await_end(job)[0].startswith("FAILED")
    assert "vCPU quota of 8" in cloud.account(job, "SystemComment", "-X")[0]
    assert cloud.await_end(follower) == ["COMPLETED|0:0"]


def test_a_refusal_does_not_spoil_the_next_submission(cloud, azure):
    azure.set_compute("f16s", quota=8)
    refused(cloud, "-p", "f16s")
    azure.set_compute("f16s", quota=1000)
    assert cloud.play("-p", "f16s", "--wrap", "echo ran") == "ran\n"
