"""Each row of the manual's table of roles, for a principal that has nothing else."""

import json

import pytest
from engines.places import use_batch

COMPLETED = ["COMPLETED|0:0"]


@pytest.fixture
def stranger(cloud):
    cloud.become("stranger")
    return cloud


def scope(azure, kind):
    group = azure.workspace_id().partition("/providers/")[0]
    storage = f"{group}/providers/Microsoft.Storage/storageAccounts"
    places = {"subscription": group.partition("/resourceGroups/")[0], "group": group, "workspace": azure.workspace_id()}
    return places.get(kind, f"{storage}/{kind}")


def is_forbidden(site, *command):
    done = site.run(*command, check=False)
    return done.returncode != 0 and "403" in done.stderr


def test_a_reader_sees_and_changes_nothing(stranger, azure):
    azure.seed(1, "Running")
    azure.grant("stranger", "Reader", scope(azure, "workspace"))
    assert stranger.out("squeue", "-h", "-o", "%T") == "RUNNING"
    assert "f16s" in stranger.out("stint", "compute", "list")
    assert "other-work" in stranger.out("stint", "usage", "--by", "experiment", check=False)
    assert is_forbidden(stranger, "sbatch", "--wrap", "true")


def test_a_data_scientist_runs_jobs_and_builds_images(stranger, azure):
    azure.grant("stranger", "AzureML Data Scientist", scope(azure, "workspace"))
    (stranger.work / "requirements.txt").write_text("numpy\n")
    stranger.run("stint", "environment", "create", "requirements.txt")
    azure.set_compute("login-vm", paused=True)
    stranger.run("sbatch", "--wait", "-p", "login-vm", "--environment", "requirements.txt", "--wrap", "true")
    job = stranger.submit("--exclusive", "--wrap", "sleep 600")
    stranger.run("scancel", job)
    assert stranger.await_end(job)[0].startswith("CANCELLED")
    assert is_forbidden(stranger, "stint", "compute", "create", "own", "--size", "Standard_F2s_v2")


def test_a_compute_operator_who_can_read_manages_computes(stranger, azure):
    create = ("stint", "compute", "create", "own", "--size", "Standard_F2s_v2")
    azure.grant("stranger", "AzureML Compute Operator", scope(azure, "workspace"))
    assert is_forbidden(stranger, *create)
    azure.grant("stranger", "Reader", scope(azure, "workspace"))
    stranger.run(*create)
    stranger.run("stint", "compute", "update", "own", "--max-nodes", 2)
    stranger.run("stint", "schedule", "add", "login-vm", "--stop", "daily 20:00")
    stranger.run("stint", "compute", "stop", "login-vm")
    stranger.run("stint", "compute", "delete", "own", "--yes")
    assert "own" not in stranger.out("stint", "compute", "list")


def test_storage_without_keys_needs_a_role_on_it(stranger, azure):
    azure.configure(storage_keys=False)
    azure.grant("stranger", "AzureML Data Scientist", scope(azure, "workspace"))
    assert is_forbidden(stranger, "sbatch", "--wrap", "true")
    azure.grant("stranger", "Storage Blob Data Contributor", scope(azure, "wsstorage"))
    assert stranger.await_end(stranger.submit("--wrap", "true")) == COMPLETED


def test_batch_needs_a_role_on_the_account_and_one_on_its_storage(stranger, azure):
    batch = use_batch(stranger)
    azure.grant("stranger", "Azure Batch Data Contributor", batch.id)
    stranger.run("stint", "compute", "create", "work", "--size", "Standard_F2s_v2")
    assert is_forbidden(stranger, "sbatch", "--wrap", "true")
    azure.grant("stranger", "Storage Blob Data Contributor", scope(azure, "batchstorage"))
    assert stranger.await_end(stranger.submit("--wrap", "true")) == COMPLETED


def test_sizes_need_a_reader_of_the_subscription_and_cpus_are_right_without(stranger, azure):
    azure.grant("stranger", "AzureML Data Scientist", scope(azure, "workspace"))
    azure.set_compute("memory", size="Standard_DS11_v2")
    cpus = dict(line.split() for line in stranger.out("sinfo", "-h", "-o", "%R %c").splitlines())
    assert cpus == {"f2s": "2", "f16s": "16", "hbv2": "120", "login-vm": "4", "memory": "2"}
    assert "is guessed from its name" in stranger.at_terminal("sbatch", "--hold", "--wrap", "true")
    assert "Reader on the subscription" in stranger.refusal("stint", "compute", "sizes")[1]
    azure.grant("stranger", "Reader", scope(azure, "subscription"))
    [size] = json.loads(stranger.out("stint", "compute", "sizes", "ds11", "--format", "json"))
    assert (size["cpus"], size["hourly_price"], size["cpus_left"]) == (2, 0.185, 100)


def test_a_contributor_to_a_group_makes_a_workspace_in_it(stranger, azure):
    azure.grant("stranger", "Contributor", scope(azure, "group"))
    create = ("stint", "cluster", "create", "lab", "-l", "eastus", "--yes")
    assert is_forbidden(stranger, *create)
    stranger.run(*create, "-g", "rg")
    stranger.run("sbatch", "-M", "lab", "--wait", "--datamover=sync", "--wrap", "true", env={"STINT_AZURE_MOUNTS": ""})
