"""Checks what clients send, beyond what the OpenAPI file says, and fills in the service's defaults."""

import posixpath
import re
from typing import Any

from ..catalog import VM_SIZES
from ..wire import Json, compact
from .autoscale import evaluate
from .model import BatchAccount, Job, Pool, Task
from .wire import UNLIMITED, BatchError, invalid, normal_duration, seconds_of

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
SOURCES = ("httpUrl", "storageContainerUrl", "autoStorageContainerName")
MOST_RESOURCE_TEXT = 32768
NOT_EMULATED = {"jobManagerTask", "autoPoolSpecification", "startTask", "applicationPackageReferences"}
NOT_EMULATED |= {"cloudServiceConfiguration", "authenticationTokenSettings", "identityReference"}
DEFAULT_USER = {"scope": "pool", "elevationLevel": "nonadmin"}


def without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value


def _refuse_what_is_not_emulated(*parts: Json) -> None:
    for name in (name for part in parts for name in NOT_EMULATED & part.keys() if part[name]):
        raise BatchError("UnsupportedProperty", PropertyName=name, Reason="The emulator does not have this feature.")


def _id(sent: Json) -> str:
    if not ID.fullmatch(str(sent["id"])):
        raise invalid("id", sent["id"], "An id has 1 to 64 letters, digits, hyphens and underscores.")
    return str(sent["id"])


def _within(sent: Json, name: str, least: int, most: int = 2**31 - 1) -> None:
    if name in sent and not least <= sent[name] <= most:
        raise invalid(name, sent[name], f"The value must be between {least} and {most}.")


def _normalise_duration(sent: Json, name: str, least: float = 0) -> None:
    if name in sent:
        try:
            if seconds_of(sent[name]) < least:
                raise ValueError(f"The duration must be at least {least:g} seconds.")
            sent[name] = normal_duration(sent[name])
        except (ValueError, OverflowError) as error:
            raise invalid(name, sent[name], str(error)) from None


def read_constraints(sent: Json, defaults: Json) -> Json:
    constraints = {"maxWallClockTime": UNLIMITED, **defaults, **sent}
    _normalise_duration(constraints, "maxWallClockTime", 1e-7)
    _normalise_duration(constraints, "retentionTime")
    _within(constraints, "maxTaskRetryCount", -1)
    return constraints


def _check_resource_files(account: BatchAccount, name: str, files: list[Json]) -> None:
    if files and len(compact(files)) > MOST_RESOURCE_TEXT:
        raise BatchError("RequestEntityTooLarge", PropertyName=name)
    for file in files:
        _refuse_what_is_not_emulated(file)
        if sum(source in file for source in SOURCES) != 1:
            raise invalid(name, "", f"Exactly one of {', '.join(SOURCES)} must be specified.")
        if "httpUrl" in file and not file.get("filePath"):
            raise BatchError("MissingRequiredProperty", PropertyName="filePath")
        if "httpUrl" in file and "blobPrefix" in file:
            raise invalid("blobPrefix", file["blobPrefix"], "It is valid only with a container.")
        if "autoStorageContainerName" in file and not account.storage:
            raise invalid("autoStorageContainerName", file[SOURCES[2]], "The account has no auto-storage account.")
        if posixpath.normpath(file.get("filePath") or ".").partition("/")[0] in ("", ".."):
            raise invalid("filePath", file["filePath"], "The path cannot break out of the task's working directory.")
        if not re.fullmatch("[0-7]{3,4}", str(file.get("fileMode", "0770"))):
            raise invalid("fileMode", file["fileMode"], "The mode must be in octal.")


def _check_variables(name: str, settings: list[Json]) -> None:
    names = [setting["name"] for setting in settings]
    if len(set(names)) < len(names) or not all(names):
        raise invalid(name, "", "The names must be unique and not empty.")


def _read_command(account: BatchAccount, sent: Json, retries: int) -> Json:
    """What tasks share with the preparation and release of jobs."""
    _refuse_what_is_not_emulated(sent)
    if not sent["commandLine"]:
        raise BatchError("MissingRequiredProperty", PropertyName="commandLine")
    _check_resource_files(account, "resourceFiles", sent.get("resourceFiles", []))
    _check_variables("environmentSettings", sent.get("environmentSettings", []))
    user = sent.get("userIdentity", {"autoUser": {}})
    if ("username" in user) == ("autoUser" in user):
        raise invalid("userIdentity", "", "Exactly one of username and autoUser must be specified.")
    if "autoUser" in user:
        user = {"autoUser": DEFAULT_USER | {key: value.lower() for key, value in user["autoUser"].items()}}
    defaults = {"retentionTime": "P7D", "maxTaskRetryCount": retries}
    constraints = read_constraints(sent.get("constraints", {}), defaults)
    return sent | {"id": _id(sent), "userIdentity": user, "constraints": constraints}


def read_task(job: Job, sent: Json) -> Task:
    spec = _read_command(job.account, sent, job.spec["constraints"]["maxTaskRetryCount"])
    spec.setdefault("requiredSlots", 1)
    _within(spec, "requiredSlots", 1, 1 if "multiInstanceSettings" in spec else 256)
    if several := spec.get("multiInstanceSettings"):
        several.setdefault("numberOfInstances", 1)
        _within(several, "numberOfInstances", 1)
        _check_resource_files(job.account, "commonResourceFiles", several.get("commonResourceFiles", []))
    for output in spec.get("outputFiles", []):
        if "container" not in output["destination"]:
            raise BatchError("MissingRequiredProperty", PropertyName="container")
        _refuse_what_is_not_emulated(output["destination"]["container"])
    if "dependsOn" in spec and not job.spec["usesTaskDependencies"]:
        raise BatchError("TaskDependenciesNotSpecifiedOnJob")
    if job.spec["onTaskFailure"] == "noaction" and '"jobAction"' in compact(spec.get("exitConditions")):
        raise invalid("jobAction", "", "The job's onTaskFailure is noaction.")
    for role in "Preparation", "Release":
        if spec["id"].lower() == job.spec.get(f"job{role}Task", {}).get("id", "").lower():
            raise BatchError(f"TaskIdSameAsJob{role}Task")
    if spec["id"].lower() in job.tasks:
        raise BatchError("TaskExists")
    return Task(job, spec["id"], spec)


def read_job_changes(sent: Json) -> Json:
    changes = dict(sent)
    _within(changes, "priority", -1000, 1000)
    if changes.get("maxParallelTasks", -1) != -1:
        _within(changes, "maxParallelTasks", 1)
    if "constraints" in changes:
        changes["constraints"] = read_constraints(changes["constraints"], {"maxTaskRetryCount": 0})
    for name in {"onAllTasksComplete", "onTaskFailure"} & changes.keys():
        changes[name] = changes[name].lower()
    if "poolInfo" in changes:
        _refuse_what_is_not_emulated(changes["poolInfo"])
        if not changes["poolInfo"].get("poolId"):
            raise BatchError("MissingRequiredProperty", PropertyName="poolId")
    return changes


def read_job(account: BatchAccount, sent: Json, principal: str) -> Job:
    _refuse_what_is_not_emulated(sent)
    _check_variables("commonEnvironmentSettings", sent.get("commonEnvironmentSettings", []))
    defaults: Json = {"priority": 0, "maxParallelTasks": -1, "usesTaskDependencies": False, "constraints": {}}
    defaults |= {"allowTaskPreemption": False, "onAllTasksComplete": "noaction", "onTaskFailure": "noaction"}
    spec = read_job_changes(defaults | sent)
    if "jobPreparationTask" in spec:
        defaults = {"id": "jobpreparation", "waitForSuccess": True, "rerunOnNodeRebootAfterSuccess": True}
        spec["jobPreparationTask"] = _read_command(account, defaults | spec["jobPreparationTask"], 0)
    if "jobReleaseTask" in spec:
        if "jobPreparationTask" not in spec:
            raise BatchError("MissingRequiredProperty", PropertyName="jobPreparationTask")
        defaults = {"id": "jobrelease", "maxWallClockTime": "PT15M", "retentionTime": "P7D"}
        spec["jobReleaseTask"] = _read_command(account, defaults | spec["jobReleaseTask"], 0)
        del spec["jobReleaseTask"]["constraints"]
        _normalise_duration(spec["jobReleaseTask"], "maxWallClockTime")
    return Job(account, _id(sent), spec, principal)


def read_targets(sent: Json) -> dict[bool, int]:
    _normalise_duration(sent, "resizeTimeout", 300)
    for name in "targetDedicatedNodes", "targetLowPriorityNodes":
        _within(sent, name, 0)
    return {True: sent.get("targetDedicatedNodes", 0), False: sent.get("targetLowPriorityNodes", 0)}


def check_formula(pool: Pool, sent: Json) -> None:
    _normalise_duration(sent, "autoScaleEvaluationInterval", 300)
    try:
        evaluate(sent["autoScaleFormula"], pool)
    except ValueError as error:
        raise BatchError("AutoScalingFormulaSyntaxError", Message=error) from None


def read_pool(account: BatchAccount, sent: Json) -> Pool:
    _refuse_what_is_not_emulated(sent)
    size = VM_SIZES.get(sent["vmSize"].lower())
    if size is None:
        raise invalid("vmSize", sent["vmSize"], "The value provided for VM size is invalid.")
    defaults: Json = {"resizeTimeout": "PT15M", "enableAutoScale": False, "enableInterNodeCommunication": False}
    spec = defaults | {"taskSlotsPerNode": 1} | sent | {"vmSize": size.name.lower()}
    fill = spec.get("taskSchedulingPolicy", {}).get("nodeFillType", "spread")
    spec["taskSchedulingPolicy"] = {"nodeFillType": fill.capitalize()}
    _within(spec, "taskSlotsPerNode", 1, min(256, 4 * size.cores))
    pool = Pool(account, _id(sent), size, spec, read_targets(spec))
    pool.machine.get("imageReference", {}).setdefault("version", "latest")
    if spec["enableAutoScale"]:
        if any(pool.targets.values()):
            raise invalid("targetDedicatedNodes", pool.targets[True], "It must not be set with enableAutoScale.")
        spec.setdefault("autoScaleEvaluationInterval", "PT15M")
        check_formula(pool, spec)
    return pool
