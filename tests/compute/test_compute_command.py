"""`stint compute`, for clusters and instances."""

import csv
import io

import pytest
from azure_harness import Emulator
from azure_site import CloudSite
from harness import Terminal, wait_for
from managing import VM, details, held, refusal, rows, writes

SIZE = ("--size", "standard_ds3_v2")


def test_the_list_has_state_nodes_and_price(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute("f16s", min_nodes=2, priority="LowPriority")
    azure.set_compute(VM, paused=True)
    listed = {row["name"]: row for row in rows(cloud, "compute", "list")}
    assert list(listed) == ["f16s", "f2s", "hbv2", VM]
    assert listed["f16s"] == {
        "name": "f16s",
        "kind": "cluster",
        "state": "Steady",
        "size": "Standard_F16s_v2",
        "spot": True,
        "nodes": 2,
        "min_nodes": 2,
        "max_nodes": 8,
        "idle": "2m",
        "hourly_price": 0.1354,
    }
    assert [listed[VM][key] for key in ("kind", "state", "nodes", "hourly_price")] == ["instance", "Stopped", 0, 0.293]
    assert cloud.out("stint", "compute").splitlines()[-1].split()[-1] == "$0.293"
    table = csv.DictReader(io.StringIO(cloud.out("stint", "compute", "list", "--format", "csv")))
    assert [row["hourly_price"] for row in table] == ["0.1354", "0.085", "3.6", "0.293"]


def test_a_price_that_is_not_known_is_not_zero(cloud: CloudSite, azure: Emulator) -> None:
    azure.fault(services=["arm"], path="vmSizes", error=1, status=403)
    assert {row["hourly_price"] for row in rows(cloud, "compute", "list")} == {None}
    assert cloud.out("stint", "compute", "list").endswith("?")


def test_show_has_uptime_and_cost_so_far(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, uptime=45 * 86400, idle_shutdown="PT30M")
    shown = cloud.out("stint", "compute", "show", VM)
    assert "up 45d, about $316.44 so far" in shown
    assert "backstop" in shown


def test_a_cluster_is_created_used_changed_and_deleted(cloud: CloudSite, azure: Emulator) -> None:
    cloud.run("stint", "compute", "create", "big", *SIZE, "--nodes=0-4", "--idle=100", "--spot", "--subnet=net/sub")
    made = details(azure, "big")
    assert made["scaleSettings"] == {"minNodeCount": 0, "maxNodeCount": 4, "nodeIdleTimeBeforeScaleDown": "PT1M40S"}
    assert (made["vmSize"], made["vmPriority"]) == ("STANDARD_DS3_V2", "LowPriority")
    assert made["subnet"]["id"].endswith(
        "/resourceGroups/rg/providers/Microsoft.Network/virtualNetworks/net/subnets/sub"
    )
    assert cloud.play("-p", "big", "--wrap", "echo ran") == "ran\n"

    for _ in range(2):
        cloud.run("stint", "compute", "update", "big", "--min-nodes", 1)
    assert details(azure, "big")["scaleSettings"] == made["scaleSettings"] | {"minNodeCount": 1}
    assert writes(azure).count("PATCH big") == 1
    assert "cannot change" in refusal(cloud, "compute", "update", "big", *SIZE)
    assert "--min-nodes is 5" in refusal(cloud, "compute", "update", "big", "--min-nodes", 5)
    azure.trouble("big", ignore=True)
    assert "ignored" in refusal(cloud, "compute", "update", "big", "--max-nodes", 9)

    wait_for(lambda: "idle " in cloud.out("stint", "workers"))  # which is no reason to refuse
    cloud.run("stint", "compute", "delete", "big", "--yes")
    assert azure.arm("GET", "/computes/big").status == 404


def test_an_instance_is_created_with_its_schedules(cloud: CloudSite, azure: Emulator) -> None:
    azure.configure(operation_delay=0.3)
    times = ("--start", "0 8 * * mon-fri", "--stop", "daily 8pm", "--zone", "Asia/Kolkata", "--idle", "45")
    done = cloud.run("stint", "compute", "create", "desk", *SIZE, *times)
    assert "desk is Creating" in done.stderr
    assert done.stdout.endswith("desk is Running.\n")
    assert held(azure, "desk") == [
        ("Start", "Enabled", "0 8 * * 1-5", "India Standard Time"),
        ("Stop", "Enabled", "Day  [20][0]", "India Standard Time"),
    ]
    cloud.run("stint", "compute", "update", "desk", "--idle", "2h")
    assert details(azure, "desk")["idleTimeBeforeShutdown"] == "PT2H"
    assert "nothing stops bare" in cloud.run("stint", "compute", "create", "bare", *SIZE, "--type=instance").stderr
    azure.trouble("deaf", ignore=True)
    assert "ignored" in refusal(cloud, "compute", "create", "deaf", *SIZE, *times, "--timeout", 1)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["F16S", *SIZE], "already"),
        ([VM, *SIZE, "--type", "instance"], "already"),
        (["new", "--size", "F16s"], "did you mean Standard_F16s_v2"),
        (["new"], "--size"),
        (["../f2s", *SIZE], "cannot name a compute"),
        (["new", *SIZE, "--nodes", "4-2"], "--min-nodes"),
        (["new", *SIZE, "--max-nodes", "-1"], "--max-nodes"),
        (["new", *SIZE, "--stop", "20:00", "--spot"], "--spot is for a cluster"),
        (["new", *SIZE, "--type", "cluster", "--stop", "20:00"], "--stop is for an instance"),
        (["new", *SIZE, "--type", "instance", "--idle", "5m"], "--idle"),
        (["new", *SIZE, "--subnet", "sub"], "subnet"),
        (["new", *SIZE, "--timeout", "soon"], "--timeout"),
    ],
)
def test_create_sends_nothing_that_is_wrong_or_would_overwrite(
    cloud: CloudSite, azure: Emulator, words: list[str], reason: str
) -> None:
    assert reason in refusal(cloud, "compute", "create", *words)
    assert writes(azure) == []


def test_a_long_operation_can_be_left_or_given_up(cloud: CloudSite, azure: Emulator) -> None:
    azure.trouble("slow", hang=True)
    assert "gave up waiting" in refusal(cloud, "compute", "create", "slow", *SIZE, "--timeout", 0)
    azure.trouble("left", hang=True)
    cloud.run("stint", "compute", "create", "left", *SIZE, "--no-wait")
    assert rows(cloud, "compute", "show", "left")["state"] == "Creating"
    azure.trouble("left", fail="The quota of cores is used up.")
    wait_for(lambda: "The quota of cores is used up." in cloud.out("stint", "compute", "show", "left"))


def test_provisioning_errors_are_printed(cloud: CloudSite, azure: Emulator) -> None:
    azure.trouble("doomed", fail="The subnet has no addresses left.")
    message = refusal(cloud, "compute", "create", "doomed", *SIZE)
    assert message.count("The subnet has no addresses left.") == 1


def test_a_role_that_cannot_read_operations_still_learns_how_they_end(cloud: CloudSite, azure: Emulator) -> None:
    azure.fault(services=["arm"], path="computeOperationsStatus", error=1, status=403)
    assert cloud.out("stint", "compute", "stop", VM) == f"{VM} is Stopped."
    azure.trouble(VM, fail="No capacity.")
    assert f"starting {VM} failed" in refusal(cloud, "compute", "start", VM)


def test_delete_asks_first(cloud: CloudSite, azure: Emulator) -> None:
    assert "--yes" in refusal(cloud, "compute", "delete", "f2s")
    assert "not deleted" in refusal(cloud, "compute", "delete", "f2s", input="no\n")
    for name in "..", "", "f2s/../f16s", "f2s?":
        refusal(cloud, "compute", "delete", name, "--yes")
    assert writes(azure) == []
    with Terminal() as terminal:
        process = cloud.start("stint", "compute", "delete", "f2s", stdin=terminal.device, stderr=terminal.device)
        terminal.expect("Delete the cluster f2s of the workspace ws? [y/N]")
        terminal.type("y\n")
        assert process.communicate(timeout=30)[0] == "f2s is deleted.\n"
    assert writes(azure) == ["DELETE f2s"]


def test_start_stop_and_restart(cloud: CloudSite, azure: Emulator) -> None:
    azure.configure(operation_delay=0.1)
    for verb, state in ("stop", "Stopped"), ("stop", "Stopped"), ("start", "Running"), ("restart", "Running"):
        cloud.run("stint", "compute", verb, VM)
        assert details(azure)["state"] == state
    assert writes(azure) == ["POST stop", "POST start", "POST restart"]
    assert "not a compute instance" in refusal(cloud, "compute", "stop", "f2s")
    assert "no compute 'nothing'" in refusal(cloud, "compute", "start", "nothing")


def test_a_start_waits_for_a_stop_and_a_lost_reply_does_no_harm(cloud: CloudSite, azure: Emulator) -> None:
    azure.configure(operation_delay=0.4)
    cloud.run("stint", "compute", "stop", VM, "--no-wait")
    azure.fault(services=["arm"], method="POST", path="/start", drop=1, times=1)
    assert cloud.out("stint", "compute", "start", VM) == f"{VM} is Running."


def test_a_stop_that_azure_refuses_is_loud(cloud: CloudSite, azure: Emulator) -> None:
    azure.trouble(VM, refuse="The disk of the instance is full.")
    message = refusal(cloud, "compute", "stop", VM)
    assert "The disk of the instance is full." in message
    assert "still Running" in message


def test_the_workspace_must_be_one_and_must_exist(cloud: CloudSite) -> None:
    assert "not an Azure ML workspace" in refusal(cloud, "compute", "-M", "local", "list")
    assert "workspaces/typo" in refusal(cloud, "compute", "show", VM, env={"CI_WORKSPACE": "typo"})
    cloud.become("reader")
    assert "does not have authorization" in refusal(cloud, "compute", "stop", VM)
