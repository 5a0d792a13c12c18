"""Steps that the tests of `stint compute` and `stint schedule` share."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from azure_harness import Emulator, Json
from harness import Site, require

SAMPLES = Path(__file__).with_name("samples")
PROGRAMS = Path(__file__).with_name("programs")
VM = "login-vm"


def v1_python() -> str:
    """The Python that has azureml-core and cronsim."""
    require("STINT_AZURE_V1_PREFIX" in os.environ, "the judges that ./dev test installs")
    return str(Path(os.environ["STINT_AZURE_V1_PREFIX"], "bin/python"))


def rows(site: Site, *words: object, **options: Any) -> Any:
    return json.loads(site.out("stint", *words, "--format", "json", **options))


def refusal(site: Site, *words: object, **options: Any) -> str:
    """The message of a command that must fail."""
    done = site.run("stint", *words, check=False, **options)
    assert done.returncode > 0, done
    return str(done.stderr)


def details(azure: Emulator, name: str = VM) -> Json:
    """What Azure has of a cluster or an instance, in the version that shows it all."""
    url = f"{azure.origins['arm']}{azure.workspace_id()}/computes/{name}?api-version=2025-12-01"
    return dict(azure.fetch("GET", url, None, azure.bearer()).json()["properties"]["properties"])


def held(azure: Emulator, name: str = VM) -> list[tuple[str, str, str, str]]:
    """The action, status, times and zone of each schedule."""
    found = []
    for entry in details(azure, name)["schedules"]["computeStartStop"]:
        trigger = entry["cron"] or entry["recurrence"]
        pattern = trigger.get("schedule", {})
        days = ",".join(day[:2] for day in pattern.get("weekDays") or [])
        times = trigger.get("expression") or f"{trigger['frequency']} {days} {pattern['hours']}{pattern['minutes']}"
        found.append((entry["action"], entry["status"], times, trigger["timeZone"]))
    return sorted(found)


def writes(azure: Emulator) -> list[str]:
    """The method and the last part of the path of each request that could change something."""
    changes = (
        one
        for one in azure.requests(service="arm")
        if one["method"] != "GET" and not one["path"].endswith(("/listSecrets", "/listKeys"))
    )
    return [f"{one['method']} {one['path'].rpartition('/')[2]}" for one in changes]


def cron_entry(expression: str, action: str = "Stop", status: str = "Enabled") -> Json:
    """As Azure would hold it, for `set_compute`."""
    cron = {"expression": expression, "timeZone": "UTC", "startTime": "2021-03-10T21:21:07"}
    entry = {"triggerType": "Cron", "cron": cron, "recurrence": None, "action": action, "status": status}
    return entry | {"id": f"{action}-{expression}", "provisioningStatus": "Completed"}


def daily(hours_from_now: float, action: str = "Stop") -> Json:
    time = datetime.now(UTC) + timedelta(hours=hours_from_now)
    return cron_entry(f"{time.minute} {time.hour} * * *", action)
