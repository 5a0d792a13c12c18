"""azure-ai-ml reads all that stint makes, and sends the same for the same things."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

from azure.ai.ml import MLClient, command
from azure.ai.ml._arm_deployments import ArmDeploymentExecutor
from azure.ai.ml.entities import (
    AmlCompute,
    BuildContext,
    Environment,
    IdentityConfiguration,
    UserIdentityConfiguration,
    Workspace,
)
from azure.identity import ClientSecretCredential

sys.path.append(str(Path(__file__).parents[2]))
from azure_harness import Emulator

type Json = dict[str, Any]

azure = Emulator.current()
subscription = os.environ["SUBSCRIPTION"]
credential = ClientSecretCredential(
    *(os.environ[f"AZURE_{name}"] for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")),
    disable_instance_discovery=True,
)


def stint(*words: str) -> str:
    return subprocess.run([sys.argv[1], *words], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def last_body(part: str) -> Json:
    puts = [put for put in azure.requests(service="arm", method="PUT") if re.search(part, put["path"], re.IGNORECASE)]
    return dict(json.loads(puts[-1]["body"]))


def leaves(value: object, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, member in value.items():
            yield from leaves(member, f"{path}.{name}".lstrip("."))
    else:
        # Of a resource's id only the type counts, since the SDK draws its names at random.
        yield path, re.sub(r"^/subscriptions/.*/providers/(.*)/[^/]+$", r"\1", str(value).lower())


def differences(ours: Json, theirs: Json) -> set[str]:
    return {path for path, _ in set(leaves(ours)) - set(leaves(theirs))}


def templates_resources(workspace: Workspace) -> dict[str, Json]:
    """The SDK sends one template. This fills in its parameters, and the variables that name a resource."""
    with (
        patch.object(ArmDeploymentExecutor, "deploy_resource", side_effect=InterruptedError) as deploy,
        suppress(InterruptedError),
    ):
        MLClient(credential, subscription, "stint-lab", enable_telemetry=False).workspaces.begin_create(workspace)
    template, given = deploy.call_args.kwargs["template"], deploy.call_args.kwargs["parameters"]
    values = {name: one.get("defaultValue") for name, one in template["parameters"].items()}
    values |= {name: one["value"] for name, one in given.items()}

    def fill(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: fill(member) for name, member in value.items()}
        if found := re.fullmatch(r"\[parameters\('(\w+)'\)\]", str(value)):
            return fill(values[found[1]])
        if found := re.fullmatch(r"\[(?:if\(.*, )?variables\('(\w+)'\)(?:, json\('null'\)\))?\]", str(value)):
            return fill(template["variables"][found[1]])
        if found := re.fullmatch(r"\[resourceId\(.*'(Microsoft[^']+)'.*", str(value)):
            return found[1]
        if str(value).endswith("parameters('applicationInsightsLocation'))]"):  # unless the region has none
            return fill("[parameters('applicationInsightsLocation')]")
        return os.environ["AZURE_TENANT_ID"] if value == "[subscription().tenantId]" else value

    return {resource["type"]: fill(resource) for resource in reversed(template["resources"])}


azure.empty()
azure.grant("alice", "Owner", f"/subscriptions/{subscription}")
stint("cluster", "create", "lab", "-l", "eastus", "--no-storage-keys", "--yes")
client = MLClient(credential, subscription, "stint-lab", "lab", enable_telemetry=False)

workspace = client.workspaces.get("lab")
assert (workspace.system_datastores_auth_mode.lower(), workspace.identity.type) == ("identity", "system_assigned"), (
    vars(workspace)
)
template = templates_resources(
    Workspace(name="other", display_name="lab", location="eastus", system_datastores_auth_mode="identity")
)
for kind, own in {
    "Microsoft.Storage/storageAccounts": {"properties.allowSharedKeyAccess"},  # the SDK always leaves the keys on
    "Microsoft.KeyVault/vaults": set(),
    "Microsoft.OperationalInsights/workspaces": set(),
    "Microsoft.Insights/components": set(),
    "Microsoft.MachineLearningServices/workspaces": set(),
}.items():
    found = differences(last_body(f"{kind}/[^/]+$"), template[kind])
    assert found == {"tags.made-by", *own}, (kind, found, template[kind])

cluster, ours = client.compute.get("cpu"), last_body("/computes/")
assert (cluster.min_instances, cluster.max_instances, cluster.identity.type) == (0, 4, "system_assigned"), vars(cluster)
identity = IdentityConfiguration(type="system_assigned")
settings = {
    "size": "Standard_DS3_v2",
    "tier": "dedicated",
    "ssh_public_access_enabled": False,
    "idle_time_before_scale_down": 120,
}
client.compute.begin_create_or_update(
    AmlCompute(name="theirs", min_instances=0, max_instances=4, identity=identity, **settings)
).result()
assert differences(ours, last_body("/computes/")) == set(), (ours, last_body("/computes/"))

Path("environment.yml").write_text("dependencies:\n- python=3.12\nname: lab\n")
Path("image").mkdir()
Path("image/Dockerfile").write_text("FROM ubuntu\n")
labels = {"properties.description", "properties.tags.stint.content", "properties.osType"}  # Linux is the default
stint("environment", "-M", "lab", "create", "environment.yml", "--name", "listed")
listed, ours = client.environments.get("listed", "1"), last_body("/environments/")
assert listed.conda_file == {"name": "lab", "dependencies": ["python=3.12"]}, vars(listed)
client.environments.create_or_update(Environment(name="theirs", image=listed.image, conda_file="environment.yml"))
assert differences(ours, last_body("/environments/")) <= labels, (ours, last_body("/environments/"))

stint("environment", "-M", "lab", "create", "image", "--name", "docker")
built, ours = client.environments.get("docker", "1"), last_body("/environments/")
assert built.build.dockerfile_path == "Dockerfile", vars(built)
client.environments.create_or_update(
    Environment(name="their-docker", build=BuildContext(path="image", dockerfile_path="Dockerfile"))
)
theirs = last_body("/environments/")
assert differences(ours, theirs) <= labels | {"properties.build.contextUri"}, (ours, theirs)
containers = [
    re.fullmatch(r"(https://[^/]+/[^/]+)/.+/", one["properties"]["build"]["contextUri"]) for one in (ours, theirs)
]
assert len({found[1] for found in containers}) == 1, containers

stint(
    "sbatch", "-M", "lab", "--wait", "--exclusive", "--experiment", "trial", "--environment", "listed", "--wrap", "true"
)
job = client.jobs.get(azure.jobs("lab")[0]["name"])
assert (job.experiment_name, job.identity.type, job.resources.shm_size) == ("trial", "user_identity", "7168m"), vars(
    job
)
same = command(
    command="true",
    environment="listed:1",
    compute="cpu",
    identity=UserIdentityConfiguration(),
    shm_size="7168m",
    experiment_name="trial",
)
ours, theirs = (azure.job(one.name, "lab")["request"] for one in (job, client.jobs.create_or_update(same)))
for member in "identity", "experimentName", "computeId", "environmentId":
    assert ours[member] == theirs[member], (member, ours, theirs)
assert ours["resources"]["shmSize"] == theirs["resources"]["shmSize"]
