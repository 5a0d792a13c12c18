"""azureml-core's BatchCompute sees what stint attaches and detaches, and the reverse."""

import json
import os
import subprocess
import sys
from pathlib import Path

from azureml.core import Workspace
from azureml.core.authentication import TokenAuthentication
from azureml.core.compute import BatchCompute, ComputeTarget
from azureml.exceptions import ComputeTargetException
from requests import post


def stint(*words: str) -> str:
    return subprocess.run([sys.argv[1], "compute", *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def token(audience: str) -> str:
    form = {
        "grant_type": "client_credentials",
        "client_id": os.environ["AZURE_CLIENT_ID"],
        "client_secret": os.environ["AZURE_CLIENT_SECRET"],
        "scope": f"{audience.rstrip('/')}/.default",
    }
    url = "{AZURE_AUTHORITY_HOST}/{AZURE_TENANT_ID}/oauth2/v2.0/token".format_map(os.environ)
    return str(post(url, form).json()["access_token"])


def is_attached(name: str) -> bool:
    try:
        return isinstance(ComputeTarget(workspace, name), BatchCompute)
    except ComputeTargetException as error:
        if "ComputeTargetNotFound" not in str(error):
            raise
        return False


address = [os.environ[name] for name in ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE")]
cloud = os.environ["AZUREML_CURRENT_CLOUD"]
workspace = Workspace(*address, auth=TokenAuthentication(token, cloud), _cloud=cloud)
account = f"/subscriptions/{address[0]}/resourceGroups/rg/providers/Microsoft.Batch/batchAccounts/batchdemo"

assert not is_attached("ours")
stint("attach", "ours", "--resource-group", "rg", "--account-name", "batchdemo")
ours = BatchCompute(workspace, "ours")
assert (ours.cluster_resource_id, ours.provisioning_state, ours.is_attached) == (account, "Succeeded", True)
shown = json.loads(stint("show", "ours", "--format", "json"))
assert BatchCompute.deserialize(workspace, shown).serialize() == ours.serialize()

theirs = ComputeTarget.attach(workspace, "theirs", BatchCompute.attach_configuration(resource_id=account))
theirs.wait_for_completion()
shown = json.loads(stint("show", "theirs", "--format", "json"))
assert (shown["kind"], shown["state"], shown["properties"]["resourceId"]) == ("batch", "Succeeded", account)
assert "already" in stint("attach", "theirs", "--resource-id", account)

Path("theirs.json").write_text(json.dumps(theirs.serialize()))
stint("detach", "theirs")
assert not is_attached("theirs")
stint("attach", "--from", "theirs.json")
assert BatchCompute(workspace, "theirs").serialize() == theirs.serialize()

ours.detach()
ours.wait_for_completion(is_delete_operation=True)
assert [row["name"] for row in json.loads(stint("list", "--format", "json")) if row["kind"] == "batch"] == ["theirs"]
