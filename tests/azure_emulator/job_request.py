"""Reads the body of a job PUT into a run, or refuses it as the service would."""

import re
import time
from datetime import timedelta
from urllib.parse import unquote, urlsplit

import isodate  # type: ignore[import-untyped]

from .catalog import CURATED_ENVIRONMENTS, VM_SIZES
from .data_request import add_data
from .identity import Principal
from .model import Compute, Run, Sweep, Work, Workspace
from .storage.blobs import Account, Container
from .sweep_request import plan_trials, trial_limit
from .wire import Json, bad_argument, string_map

NAME = re.compile(r"[a-zA-Z0-9][a-zA-Z0-9\-_]{0,254}")
CURATED_URI = re.compile(r"azureml://registries/azureml/environments/([^/]+)/(?:versions/\d+|labels/latest)")
MAX_NODES = 100


def blob_place(space: Workspace, url: str) -> tuple[Container, str] | None:
    parts = urlsplit(url)
    name, _, path = unquote(parts.path).strip("/").partition("/")
    container = space.account.containers.get(name)
    return (container, path) if container and parts.netloc == space.account.host and not parts.query else None


def check_labels(sent: Json) -> None:
    for kind in "tags", "properties":
        labels = {key: value for key, value in (sent.get(kind) or {}).items() if not key.startswith("_aml_system_")}
        if len(labels) > 50:
            raise bad_argument(f"A run may have at most 50 {kind}, but this one has {len(labels)}.")
        for key, value in labels.items():
            if len(key) > 100 or len(str(value)) > 1000:
                raise bad_argument(f"Keys of {kind} may have 100 characters and values 1000; '{key[:100]}' has more.")
    for field, limit in ("displayName", 256), ("description", 5000):
        if len(sent.get(field) or "") > limit:
            raise bad_argument(f"{field} may have at most {limit} characters.")


def _seconds(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        duration = isodate.parse_duration(text)
    except ValueError:
        duration = None
    if not isinstance(duration, timedelta) or duration.microseconds or duration <= timedelta():
        raise bad_argument(f"'{text}' is not an ISO 8601 duration of whole seconds.")
    return duration.total_seconds()


def _compute(space: Workspace, compute_id: str | None, resources: Json) -> Compute:
    if compute_id is None:
        size = VM_SIZES.get((resources.get("instanceType") or "Standard_DS3_v2").lower())
        if size is None:
            raise bad_argument(f"The VM size {resources['instanceType']} is not supported in this region.")
        return space.serverless.setdefault(size.name, Compute("Serverless", size, MAX_NODES, time.time()))
    match space.child_path(compute_id):
        case [kind, name] if kind.lower() == "computes" and name.lower() in space.computes:
            return space.computes[name.lower()]
        case [kind, name] if kind.lower() == "computes":
            raise bad_argument(f"Unknown compute target '{name}'.")
    raise bad_argument(f"'{compute_id}' is not the ARM id of a compute in this workspace.")


def _check_size(compute: Compute, nodes: int, quotas: dict[str, int]) -> None:
    if nodes < 1:
        raise bad_argument("instanceCount must be at least 1.")
    if nodes > (most := min(compute.max_nodes, MAX_NODES)):
        raise bad_argument(f"Requested {nodes} nodes but AzureMLCompute cluster only has {most} maximum nodes.")
    cores, quota = nodes * compute.size.cores, quotas[compute.size.family]
    if cores > quota and not compute.is_instance:
        raise bad_argument(
            f"The specified subscription has a Standard {compute.size.family_title} family vCPU quota of {quota} and "
            f"cannot accommodate {nodes} requested managed compute nodes which maps to {cores} vCPUs."
        )


def _environment(space: Workspace, reference: str) -> Json:
    name = version = ""
    if curated := CURATED_URI.fullmatch(reference):
        if curated[1] in CURATED_ENVIRONMENTS:
            return {}
    elif short := re.fullmatch(r"azureml:([^:@/]+)(?::([^:@/]+)|@latest)", reference):
        name, version = short[1], short[2]
    elif len(path := space.child_path(reference)) == 4 and path[0::2] == ["environments", "versions"]:
        name, version = path[1::2]
    if name.startswith("AzureML-") and name in CURATED_ENVIRONMENTS:
        return {}
    for (own, own_version), asset in reversed(space.environments.items()):
        if name == own and version in (None, own_version):
            return dict(asset["properties"])
    raise bad_argument(f"No environment exists for {reference}.")


def _code(space: Workspace, code_id: str | None) -> tuple[Container, str] | None:
    if code_id is None:
        return None
    match space.child_path(code_id):
        case ["codes", name, "versions", version] if (name, version) in space.codes:
            return blob_place(space, space.codes[name, version]["properties"]["codeUri"])
    raise bad_argument(f"No code exists for {code_id}.")


def _work(space: Workspace, component: Json, timeout: str | None) -> Work:
    distribution = component.get("distribution") or {}
    nodes = (component.get("resources") or {}).get("instanceCount")
    work = Work(
        command=str(component["command"]),
        variables={k: str(v) for k, v in (component.get("environmentVariables") or {}).items() if v is not None},
        code=_code(space, component.get("codeId")),
        nodes=1 if nodes is None else nodes,
        distribution=distribution["distributionType"].lower() if distribution else None,
        processes_per_node=distribution.get("processCountPerInstance") or 1,
        timeout=_seconds(timeout),
        environment=_environment(space, component["environmentId"]),
        shared_memory=(component.get("resources") or {}).get("shmSize") or "2g",
    )
    if work.distribution not in (None, "mpi", "pytorch") or work.processes_per_node < 1:
        raise bad_argument(
            "The emulator runs only the Mpi and PyTorch distributions, with at least one process a node."
        )
    return work


def read_job(
    space: Workspace, name: str, sent: Json, creator: Principal, quotas: dict[str, int], accounts: dict[str, Account]
) -> Run:
    experiment = sent.get("experimentName") or "Default"
    for what, text in ("job", name), ("experiment", experiment):
        if not NAME.fullmatch(text):
            raise bad_argument(f"The {what} name '{text}' does not match {NAME.pattern}.")
    check_labels(sent)
    kind, limits, sweep = sent["jobType"].lower(), sent.get("limits") or {}, None
    if kind not in ("command", "sweep"):
        raise bad_argument("The emulator runs only Command and Sweep jobs.")
    if limits and limits["jobLimitsType"].lower() != kind:
        raise bad_argument(f"A {sent['jobType']} job cannot have limits of type {limits['jobLimitsType']}.")
    component = sent["trial"] if kind == "sweep" else sent
    work = _work(space, component, limits.get("trialTimeout" if kind == "sweep" else "timeout"))
    add_data(space, accounts, sent, work)
    if kind == "sweep":
        points, size = plan_trials(name, sent)
        concurrency = trial_limit(limits, "maxConcurrentTrials", len(points))
        sweep = Sweep(points, concurrency, _seconds(limits.get("timeout")), size)
    compute = _compute(space, sent.get("computeId"), component.get("resources") or {})
    _check_size(compute, work.nodes, quotas)
    return Run(
        *(space, name, space.experiment(experiment), creator, compute, work, sent, sweep),
        tags=string_map(sent.get("tags")),
        properties=string_map(sent.get("properties")),
        archived=bool(sent.get("isArchived")),
    )
