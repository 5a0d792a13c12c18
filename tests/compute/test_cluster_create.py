"""stint cluster create, in a subscription that has nothing."""

import json

import pytest
from harness import wait_for
from managing import refusal, rows, writes

CREATE = ("cluster", "create", "lab", "-l", "eastus")
KINDS = ["resourcegroups", "storageaccounts", "vaults", "workspaces", "components", "workspaces", "computes"]


@pytest.fixture
def empty(cloud, azure):
    azure.empty()
    del cloud.env["CI_WORKSPACE"], cloud.env["CI_RESOURCE_GROUP"], cloud.env["SUBSCRIPTION"]
    return cloud


def made(azure):
    """The kind and body of each resource, in order."""
    puts = (put for put in azure.requests(service="arm", method="PUT") if (put["status"] or 400) < 300)
    return [(put["path"].split("/")[-2].lower(), json.loads(put["body"])) for put in puts]


def clusters(site):
    return [row["name"] for row in rows(site, "cluster", "list")]


def test_the_plan_and_the_standing_cost_come_first(empty, azure):
    config = (empty.home / "config.toml").read_text()
    plan = empty.out("stint", *CREATE, "--dry-run")
    assert "cpu: Standard_DS3_v2 at $0.293 an hour; 0-4 nodes" in plan
    assert (plan.count("  create "), "Standing cost" in plan) == (7, True)
    assert "nothing has changed" in refusal(empty, *CREATE, input="n\n")
    assert (writes(azure), (empty.home / "config.toml").read_text()) == ([], config)


def test_nothing_is_public_or_stays_on(empty, azure):
    empty.run("stint", *CREATE, "--yes")
    assert [kind for kind, _ in made(azure)] == KINDS
    bodies = dict(made(azure))
    assert bodies["storageaccounts"]["properties"]["allowBlobPublicAccess"] is False
    cluster = bodies["computes"]["properties"]["properties"]
    assert (cluster["remoteLoginPortPublicAccess"], cluster["scaleSettings"]["minNodeCount"]) == ("Disabled", 0)
    assert clusters(empty) == ["lab", "local"]
    before = writes(azure)
    assert empty.out("stint", *CREATE).count("  keep ") == 7
    assert writes(azure) == before


@pytest.mark.parametrize(
    "path", ["/register", "/storageAccounts/", "/vaults/", "Services/workspaces/lab$", "/computes/"]
)
def test_after_a_failure_the_same_command_carries_on(empty, azure, path):
    azure.fault(services=["arm"], method="POST" if path == "/register" else "PUT", path=path, error=1, status=400)
    assert "the same command carries on" in refusal(empty, *CREATE, "--yes")
    assert clusters(empty) == ["local"]
    azure.clear_faults()
    empty.run("stint", *CREATE, "--yes")
    assert ([kind for kind, _ in made(azure)], clusters(empty)) == (KINDS, ["lab", "local"])


def test_after_an_interruption_it_waits_for_what_is_under_way(empty, azure):
    azure.fault(services=["arm"], method="PUT", path="/vaults/", stall=1, times=1)
    with empty.start("stint", *CREATE, "--yes") as first:
        wait_for(lambda: azure.requests(fault="stall"))
        first.kill()
    azure.configure(operation_delay=3600)
    assert "gave up waiting" in refusal(empty, *CREATE, "--yes", "--timeout", "1s")
    with empty.start("stint", *CREATE, "--yes") as last:
        assert "the key vault is being made" in last.stderr.readline()
        azure.configure(operation_delay=0)
        last.communicate()
    assert (last.returncode, [kind for kind, _ in made(azure)]) == (0, KINDS)


def test_lost_replies(empty, azure):
    azure.configure(operation_delay=0.3)
    azure.fault(services=["arm"], method="PUT", drop=0.5, seed=3)
    empty.run("stint", *CREATE, "--yes")
    assert (bool(azure.requests(fault="drop")), empty.out("sinfo", "-M", "lab", "-h", "-o", "%P").split()[-1]) == (
        True,
        "cpu*",
    )


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (("lab",), "--location"),
        (("local", "-l", "eastus"), "there is a cluster 'local' already"),
        (("ml", "-l", "eastus"), "'ml' cannot name a workspace"),
        (("lab", "-l", "eastus", "-g", "a/b"), "cannot name a resource group"),
        (("lab", "-l", "eastus", "--size", "F16s"), "did you mean Standard_F16s_v2"),
        (("lab", "-l", "eastus", "-s", "misspelt"), "could not be found"),
    ],
)
def test_bad_input_makes_nothing(empty, azure, words, complaint):
    assert complaint in refusal(empty, "cluster", "create", *words, "--yes")
    assert writes(azure) == []


def test_it_takes_over_nobodys_workspace(cloud, azure):
    azure.fault(services=["arm"], method="PUT", error=1, status=400)
    cloud.run("stint", *CREATE, "-g", "rg", "--dry-run")
    assert "which stint did not make" in refusal(cloud, *CREATE, "-g", "rg2", "-w", "ws2", "--yes")
    assert writes(azure) == []


def test_a_second_try_with_other_options_is_refused(empty):
    empty.run("stint", *CREATE, "--yes")
    assert "has keys" in refusal(empty, *CREATE, "--yes", "--no-storage-keys")
    assert "is in eastus already" in refusal(empty, *CREATE, "--yes", "-l", "westeurope")


def test_storage_without_keys_needs_an_owner(empty):
    assert "needs the role Owner" in refusal(empty, *CREATE, "--yes", "--no-storage-keys")
