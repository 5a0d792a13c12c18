"""What people run today, on azureml-core: every experiment, every run, its details and its children.

It takes the origin of run history.
Prints a line of JSON for each sweep that it can describe. It is the judge of `stint usage --sweeps`, and its peer.
"""

import json
import os
import sys
from datetime import datetime

from azureml.core import Workspace
from azureml.core.authentication import TokenAuthentication
from requests import post


def token(audience: str) -> str:
    form = {name: os.environ[f"AZURE_{name.upper()}"] for name in ("client_id", "client_secret")}
    form |= {"grant_type": "client_credentials", "scope": f"{audience.rstrip('/')}/.default"}
    url = "{AZURE_AUTHORITY_HOST}/{AZURE_TENANT_ID}/oauth2/v2.0/token".format_map(os.environ)
    return str(post(url, form).json()["access_token"])


def time_in(details: dict[str, str], key: str) -> datetime | None:
    """.NET's year 1 means that there is none."""
    moment = datetime.strptime(details[key], "%Y-%m-%dT%H:%M:%S.%fZ") if key in details else datetime.min
    return moment if moment.year > 1 else None


# The older host that discovery names for run history is not emulated.
os.environ["AZUREML_SERVICE_ENDPOINT"] = sys.argv[1]
address = [os.environ[name] for name in ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE")]
cloud = os.environ["AZUREML_CURRENT_CLOUD"]
workspace = Workspace(*address, auth=TokenAuthentication(token, cloud), _cloud=cloud)

for name, experiment in workspace.experiments.items():
    for run in experiment.get_runs():
        if run.type != "hyperdrive":
            continue
        details = run.get_details()
        start, end = time_in(details, "startTimeUtc"), time_in(details, "endTimeUtc")
        if start and end:
            children = sum(1 for _ in run.get_children())
            print(json.dumps([start.isoformat(), name, run.id, (end - start).total_seconds(), children]))
