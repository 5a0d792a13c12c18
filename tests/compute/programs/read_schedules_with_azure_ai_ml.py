"""Sets schedules with stint and reads them with azure-ai-ml, and the reverse."""

import json
import os
import subprocess
import sys

from azure.ai.ml import MLClient
from azure.ai.ml.constants import TimeZone
from azure.ai.ml.entities import ComputeInstance, ComputeSchedules, ComputeStartStopSchedule, CronTrigger
from azure.identity import ClientSecretCredential


def stint(*words: str) -> str:
    return subprocess.run([sys.argv[1], *words], stdout=subprocess.PIPE, text=True, check=True).stdout


credential = ClientSecretCredential(
    *(os.environ[f"AZURE_{name}"] for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")),
    disable_instance_discovery=True,
)
workspace = (os.environ[name] for name in ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE"))
client = MLClient(credential, *workspace, enable_telemetry=False)

stint(
    "schedule", "add", "login-vm", "--stop", "*/30 20 * * mon-fri", "--start", "mon,thu 7:45am", "-z", "Europe/London"
)
stint("schedule", "disable", "login-vm", "--start")
stint("schedule", "idle", "login-vm", "90m")
instance = client.compute.get("login-vm")
start, stop = sorted(instance.schedules.compute_start_stop, key=lambda schedule: schedule.action)
assert (stop.action, stop.state, stop.trigger.expression) == ("Stop", "Enabled", "0,30 20 * * 1-5"), vars(stop)
assert (start.action, start.state, start.trigger.frequency.lower()) == ("Start", "Disabled", "week"), vars(start)
pattern = start.trigger.schedule
assert (pattern.hours, pattern.minutes, pattern.week_days) == ([7], [45], ["Monday", "Thursday"]), vars(pattern)
assert start.trigger.time_zone == stop.trigger.time_zone == TimeZone.GMT_STANDARD_TIME
assert instance.idle_time_before_shutdown == "PT1H30M", vars(instance)

stint("compute", "create", "big", "--size", "Standard_F16s_v2", "--nodes", "1-3", "--idle", "5m", "--spot")
big = client.compute.get("big")
assert (big.min_instances, big.max_instances, big.idle_time_before_scale_down, big.tier) == (1, 3, 300, "low_priority")


def deploy(expression: str) -> list[tuple[str, str]]:
    trigger = CronTrigger(expression=expression, time_zone=TimeZone.PACIFIC_STANDARD_TIME)
    schedules = ComputeSchedules(compute_start_stop=[ComputeStartStopSchedule(trigger=trigger, action="stop")])
    theirs = ComputeInstance(name="theirs", size="Standard_DS3_v2", schedules=schedules)
    client.compute.begin_create_or_update(theirs).result()
    return [(row["when"], row["zone"]) for row in json.loads(stint("schedule", "list", "theirs", "--format", "json"))]


assert deploy("0 18 * * *") == [("0 18 * * *", "Pacific Standard Time")]
assert deploy("0 21 * * *") == [("0 18 * * *", "Pacific Standard Time")]  # a second PUT changes nothing

# Every zone that the SDK offers is one that stint knows.
entries = [{"action": "Stop", "cron": {"expression": "0 0 * * *", "timeZone": zone.value}} for zone in TimeZone]
subprocess.run([sys.argv[1], "schedule", "next", "--file", "-"], input=json.dumps(entries).encode(), check=True)
