"""stint doctor names what is missing, and says how to mend it."""

import re

import pytest
from access_steps import WORKSPACE_VARIABLES, sign_in, unset


def passed(cloud, *options):
    """What each check found."""
    return {line[6:17].strip(): line[18:] for line in cloud.out("stint", "doctor", *options).splitlines()}


def failed(cloud, *options):
    """The first check that failed, what it found, and the remedy."""
    done = cloud.run("stint", "doctor", *options, check=False)
    found = re.search(r"^FAIL +(\S+) +(.*?)\n(?: {18}([^\n]*)|(?=ok|FAIL|\Z))", done.stdout, re.MULTILINE | re.DOTALL)
    assert (done.returncode, bool(found)) == (1, True), done
    return found[1], found[2], found[3] or ""


def test_all_is_well(cloud, azure):
    found = passed(cloud)
    assert {"cluster", "controller", "identity", "workspace", "computes", "history", "storage", "files"} <= set(found)
    assert "f2s* (1 x Standard_F2s_v2)" in found["computes"]
    assert "workspaceworkingdirectory" in found["files"]
    assert (azure.jobs(), azure.blobs()) == ([], {})


def test_this_machine_needs_nothing_of_azure(cloud, azure):
    assert passed(cloud, "-M", "local", "--submit")["exit code"] == "is the job's own"
    assert azure.requests() == []


def test_half_set_variables(cloud):
    unset(cloud, WORKSPACE_VARIABLES[0])
    check, finding, remedy = failed(cloud)
    assert (check, "SUBSCRIPTION" in finding, "set all three" in remedy) == ("cluster", True, True)


def test_a_broken_config(cloud):
    cloud.configure_workspace("max_cost = -1")
    assert "config.toml:8: max_cost must be" in failed(cloud)[1]


def test_no_way_to_sign_in(cloud):
    sign_in(cloud, None)
    (cloud.work / "stint").symlink_to((cloud.bin / "sbatch").resolve())
    cloud.env["PATH"] = str(cloud.work)
    check, _, remedy = failed(cloud)
    assert (check, "az login" in remedy, "AZURE_CLIENT_SECRET" in remedy) == ("identity", True, True)


@pytest.mark.parametrize(
    ("principal", "variables", "finding", "remedy"),
    [
        ("alice", {"AZURE_CLIENT_SECRET": "wrong"}, "AADSTS7000215", "identity's variables"),
        ("alice", {"AZURE_TENANT_ID": "elsewhere"}, "AADSTS90002", "identity's variables"),
        ("alice", {"CI_WORKSPACE": "misspelt"}, "misspelt", "the workspace's name"),
        ("stranger", {}, "does not have authorization", "AzureML Data Scientist"),
        ("reader", {}, "403", "AzureML Data Scientist"),
    ],
    ids=["secret", "tenant", "workspace", "stranger", "reader"],
)
def test_access_that_is_denied(cloud, azure, principal, variables, finding, remedy):
    cloud.become(principal)
    cloud.env |= variables
    _, found, advised = failed(cloud, "--submit")
    assert finding in found
    assert remedy in advised
    assert azure.jobs() == []


@pytest.mark.parametrize(("service", "check"), [("login", "workspace"), ("storage", "storage"), ("history", "history")])
def test_a_service_that_cannot_be_reached(cloud, azure, service, check):
    azure.outage(services=[service], path="/runs" if service == "history" else "")
    subject, found, advised = failed(cloud)
    assert (subject, "cannot reach" in found, "network" in advised) == (check, True, True), advised


def test_no_compute_can_take_jobs(cloud, azure):
    for name in ("f2s", "f16s", "hbv2"):
        azure.set_compute(name, max_nodes=0)
    azure.set_compute("login-vm", paused=True)
    check, _, remedy = failed(cloud)
    assert (check, "create a compute cluster" in remedy) == ("computes", True)


@pytest.mark.parametrize(("partition", "nodes"), [("f2s", 1), ("f16s", 2)])
def test_submit_tries_all_that_is_unconfirmed(cloud, azure, partition, nodes):
    found = passed(cloud, "--submit", "-p", partition)
    assert found["srun"] == f"reaches {nodes} node(s)"
    assert {
        "agent",
        "output",
        "signal",
        "exit code",
        "outputs/",
        "datastore",
        "blob URL",
        "share",
        "this share",
        "sync",
    } <= set(found)
    assert "started on the same worker" in found["warm start"]
    [sweep, trial, *_] = azure.jobs()
    assert (sweep["is_sweep"], trial["nodes"], trial["compute"]) == (True, nodes, partition)
    assert (set(cloud.out("sacct", "-nPX", "-o", "State").split()), azure.await_status(sweep["name"])["status"]) == (
        {"COMPLETED"},
        "Completed",
    )
    assert [*(cloud.work.parent / "tmp").iterdir(), *cloud.work.iterdir()] == []


@pytest.mark.parametrize("principal", ["alice", "reader"])
def test_the_report_has_no_names_or_secrets(cloud, azure, principal):
    cloud.become(principal)
    done = cloud.run("stint", "doctor", "--submit", "-p", "f16s", check=False)
    report = (cloud.home / "doctor-report.txt").read_text()
    assert ("ok    warm start" if principal == "alice" else "FAIL  storage     Azure answered 403") in report
    assert str(cloud.home / "doctor-report.txt") in done.stderr
    names = [cloud.env[name] for name in ("SUBSCRIPTION", "AZURE_CLIENT_ID", "AZURE_TENANT_ID")]
    names += ["ws", "rg", "wsstorage", "f16s", principal, "localhost", "127", cloud.work.parent.name]
    assert [name for name in (*names, *azure.secrets()) if re.search(rf"\b{re.escape(name)}\b", report)] == []


def test_submit_with_a_definition_has_it_built(cloud, azure):
    (cloud.work / "requirements.txt").write_text("numpy\n")
    azure.fail_builds("no matching distribution")
    check, finding, _ = failed(cloud, "--submit", "--environment", "requirements.txt")
    assert (check, "no matching distribution" in finding) == ("agent", True)


def test_submit_quotes_a_refusal(cloud, azure):
    azure.set_compute("f2s", quota=1)
    check, finding, _ = failed(cloud, "--submit")
    assert (check, "Dedicated vCPUs' is 1" in finding) == ("submission", True)
