"""`stint schedule audit`."""

import json

import pytest
from azure_harness import Emulator, Json
from azure_site import CloudSite
from managing import VM, cron_entry, daily, details, held, writes

HOUR = 3600


def instance(azure: Emulator, name: str, **settings: object) -> None:
    azure.set_compute(name, size="Standard_DS3_v2", kind="ComputeInstance", **{"uptime": 5 * HOUR} | settings)


def audit(cloud: CloudSite, *words: object) -> tuple[int, dict[str, Json]]:
    done = cloud.run("stint", "schedule", "audit", "--format", "json", *words, check=False)
    return done.returncode, {row["name"]: row for row in json.loads(done.stdout)}


@pytest.fixture
def neglected(azure: Emulator) -> None:
    azure.set_compute("f16s", min_nodes=2, node_idle_time="PT10H")
    instance(azure, "switched-off", paused=True)
    instance(azure, "disabled", schedules=[cron_entry("0 20 * * *", status="Disabled"), daily(3, "Start")])
    instance(azure, "overdue", schedules=[daily(-2)])
    instance(azure, "never-idle", idle_shutdown="PT30M", uptime=45 * 24 * HOUR)
    # Nothing is wrong with these.
    instance(azure, "due-later", schedules=[daily(2)])
    instance(azure, "just-due", schedules=[daily(-0.05)])
    instance(azure, "started-by-hand", schedules=[daily(-2)], uptime=HOUR)
    instance(azure, "started-again", schedules=[daily(-3), daily(-1, "Start")])
    instance(azure, "stopped-in-time", schedules=[daily(-2)], paused=True)
    instance(azure, "idles", idle_shutdown="PT30M")


def test_each_finding_has_its_monthly_cost(cloud: CloudSite, azure: Emulator, neglected: None) -> None:
    status, found = audit(cloud)
    assert status == 1
    assert {name: (row["finding"], row["monthly_cost"]) for name, row in found.items()} == {
        "disabled": ("no-automatic-stop", 213.89),
        "f16s": ("idle-nodes", 988.42),
        VM: ("no-automatic-stop", 213.89),
        "never-idle": ("never-idle", 213.89),
        "overdue": ("should-be-stopped", 213.89),
        "switched-off": ("no-automatic-stop", 213.89),
    }
    assert "up 45d, about $316.44 so far" in found["never-idle"]["detail"]
    assert "those that run cost about $1843.98 a month" in cloud.out("stint", "schedule", "audit", check=False)
    assert writes(azure) == []


def test_a_cost_that_is_not_known_is_not_zero(cloud: CloudSite, azure: Emulator) -> None:
    azure.fault(services=["arm"], path="vmSizes", error=1, status=403)
    assert audit(cloud)[1][VM]["monthly_cost"] is None
    printed = cloud.out("stint", "schedule", "audit", check=False)
    assert ("$" in printed, "not known" in printed) == (False, True), printed


def test_fix_applies_the_policy_that_it_states(cloud: CloudSite, azure: Emulator, neglected: None) -> None:
    policy = ("--fix", "--stop", "0 20 * * *", "--zone", "UTC", "--idle", "2h")
    status, found = audit(cloud, *policy, "--dry-run")
    assert (status, {row["fixed"] for row in found.values()}, writes(azure)) == (1, {False}, [])
    done = cloud.run("stint", "schedule", "audit", *policy)
    assert "gets an idle shutdown of 2h and the stop schedule '0 20 * * *'" in done.stderr
    assert details(azure, "overdue")["state"] == "Stopped"
    scale = {"minNodeCount": 0, "maxNodeCount": 8, "nodeIdleTimeBeforeScaleDown": "PT2M"}
    assert details(azure, "f16s")["scaleSettings"] == scale
    assert (held(azure), details(azure)["idleTimeBeforeShutdown"]) == (
        [("Stop", "Enabled", "0 20 * * *", "UTC")],
        "PT2H",
    )
    assert details(azure, "never-idle")["idleTimeBeforeShutdown"] == "PT30M"
    assert audit(cloud) == (0, {})


def test_the_usual_policy_leaves_nothing_to_find(cloud: CloudSite, azure: Emulator) -> None:
    assert audit(cloud, "--fix")[0] == 0
    assert details(azure)["idleTimeBeforeShutdown"] == "PT1H"


def test_fix_stops_no_instance_that_has_jobs(cloud: CloudSite, azure: Emulator) -> None:
    instance(azure, VM, schedules=[daily(-2)])
    azure.seed(1, "Running", compute=VM)
    status, found = audit(cloud, "--fix")
    assert (status, found[VM]["fixed"], writes(azure)) == (1, False, [])
    assert "1 unfinished job" in found[VM]["fix"]


def test_a_failure_is_told_apart_from_findings(cloud: CloudSite) -> None:
    cloud.become("stranger")
    assert cloud.refusal("stint", "schedule", "audit")[0] == 2


def test_200_instances_take_one_request_a_page_and_one_for_prices(cloud: CloudSite, azure: Emulator) -> None:
    for number in range(199):
        instance(azure, f"vm{number}", schedules=[daily(-2)] * (number % 2))
    azure.configure(other_page=50)
    assert len(audit(cloud)[1]) == 200
    asked = [one["path"].rpartition("/")[2] for one in azure.requests() if one["service"] != "login"]
    assert asked == ["endpoints", *["computes"] * 5, "vmSizes"]  # the first finds the emulator's cloud
