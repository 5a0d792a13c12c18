"""Attaching and detaching Azure Batch accounts."""

import json

import pytest
from azure_harness import Emulator
from azure_site import CloudSite
from harness import wait_for
from managing import refusal, rows, writes

BY_NAME = ("--resource-group", "rg", "--account-name", "batchdemo")


def account_id(azure: Emulator, name: str = "batchdemo") -> str:
    return f"{azure.workspace_id().partition('/providers')[0]}/providers/Microsoft.Batch/batchAccounts/{name}"


def test_attach_can_be_repeated_and_detach_leaves_the_account(cloud: CloudSite, azure: Emulator) -> None:
    azure.configure(operation_delay=0.2)
    cloud.run("stint", "compute", "attach", "farm", *BY_NAME)
    assert rows(cloud, "compute", "show", "farm")["properties"]["provisioningState"] == "Succeeded"
    assert "already" in cloud.out("stint", "compute", "attach", "farm", "--resource-id", account_id(azure).upper())
    assert "already" in refusal(cloud, "compute", "attach", "farm", "--resource-id", account_id(azure, "other"))
    assert "already" in refusal(cloud, "compute", "attach", "f2s", *BY_NAME)
    assert "stint compute detach farm" in refusal(cloud, "compute", "delete", "farm", "--yes")
    assert "stint compute delete f2s" in refusal(cloud, "compute", "detach", "f2s")
    assert writes(azure) == ["PUT farm"]
    assert [row["hourly_price"] for row in rows(cloud, "compute", "list") if row["kind"] == "batch"] == [None]
    assert "farm" not in cloud.out("sinfo")

    cloud.run("stint", "compute", "detach", "farm")
    assert azure.arm("GET", "/computes/farm").status == 404
    url = f"{azure.origins['arm']}{account_id(azure)}?api-version=2024-07-01"
    assert azure.fetch("GET", url, None, azure.bearer()).status == 200


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([], "just one of"),
        (["--resource-id", "x", *BY_NAME], "just one of"),
        (["--account-name", "batchdemo"], "needs --resource-group"),
        (["--resource-group", "rg"], "needs --account-name"),
        (["--resource-id", "/subscriptions/s/resourceGroups/g"], "not the id of a Batch account"),
        (["--resource-id", "/subscriptions/s/resourceGroups/g/providers/Microsoft.Web/sites/a"], "not the id"),
        (["--from", "absent.json"], "absent.json"),
    ],
)
def test_attach_refuses_what_is_malformed(cloud: CloudSite, azure: Emulator, words: list[str], reason: str) -> None:
    assert reason in refusal(cloud, "compute", "attach", "farm", *words)
    assert writes(azure) == []


def test_show_and_attach_round_trip(cloud: CloudSite, azure: Emulator) -> None:
    properties = {"computeType": "Batch", "resourceId": account_id(azure), "description": 'a "farm" à nous'}
    azure.arm("PUT", "/computes/farm", {"location": "eastus", "tags": {"Cost.Centre": "7"}, "properties": properties})
    wait_for(lambda: rows(cloud, "compute", "show", "farm")["state"] == "Succeeded")
    before = rows(cloud, "compute", "show", "farm")
    (cloud.work / "farm.json").write_text(json.dumps(before), "utf-8-sig")
    cloud.run("stint", "compute", "detach", "farm")
    cloud.run("stint", "compute", "attach", "--from", "farm.json")
    after = rows(cloud, "compute", "show", "farm")
    for record in before, after:
        del record["properties"]["createdOn"], record["properties"]["modifiedOn"]
    assert after == before

    cloud.become(workspace="ws2")
    assert "another workspace, ws in rg" in refusal(cloud, "compute", "attach", "farm", "--from", "farm.json")
    cluster = json.dumps(rows(cloud, "compute", "show", "f2s"))
    assert "not a Batch account" in refusal(cloud, "compute", "attach", "--from", "-", input=cluster)


def test_an_attach_that_hangs_and_then_fails(cloud: CloudSite, azure: Emulator) -> None:
    azure.trouble("farm", hang=True)
    message = refusal(cloud, "compute", "attach", "farm", *BY_NAME, "--timeout", 1)
    assert "gave up waiting after 1s: farm is Creating" in message
    waiting = cloud.start("stint", "compute", "attach", "farm", *BY_NAME)
    assert waiting.stderr.readline().startswith("farm is Creating")
    azure.trouble("farm", fail="An internal server error occurred.")
    assert "An internal server error occurred." in waiting.communicate(timeout=30)[1]
    assert (waiting.returncode, writes(azure)) == (1, ["PUT farm"])
    azure.trouble("farm")
    assert "farm is attached" in cloud.out("stint", "compute", "attach", "farm", *BY_NAME)


def test_an_account_that_does_not_exist(cloud: CloudSite) -> None:
    assert "was not found" in refusal(cloud, "compute", "attach", "farm", *BY_NAME[:3], "nowhere")
