"""A run as run history shows it."""

import time
from functools import cache

from ..identity import ISSUER, TENANT, Principal
from ..model import Run
from ..wire import Json, time_span, timestamp
from .job_records import properties_of, tags_of

# Members of a run record that its details lack.
NOT_IN_DETAILS = {
    *("createdUtc", "token", "tokenExpiryTimeUtc", "cancelationReason", "experimentId", "scheduleId", "displayName"),
    *("name", "description", "hidden", "runType", "actionUris", "scriptName", "uniqueChildRunComputeTargets"),
    *("jobSpecification", "primaryMetricName", "createdFrom", "cancelUri", "completeUri", "diagnosticsUri"),
    *("retainForLifetimeOfWorkspace", "queueingInfo"),
}
COSTS = ("CpuCoreSeconds", "CpuMemoryMegabyteSeconds", "GpuSeconds", "NodeUtilizationSeconds")


def run_type(run: Run) -> str:
    return str(run.record.get("runType") or ("hyperdrive" if run.sweep else "azureml.scriptrun"))


@cache
def _user(principal: Principal) -> Json:
    return {
        "userObjectId": principal.object_id,
        "userPuId": None,
        "userIdp": ISSUER,
        "userAltSecId": None,
        "userIss": ISSUER,
        "userTenantId": TENANT,
        "userName": principal.client_id,
        "upn": None,
    }


def _queueing(run: Run) -> Json | None:
    if run.status != "Queued":
        return None
    message = "Job is queued as it is getting scheduled to run. Please refresh the page to see latest job status"
    return {"code": "Scheduling", "message": message, "lastRefreshTimestamp": timestamp(time.time())}


def _compute(run: Run) -> Json:
    if run.sweep:
        return {"computeRequest": None, "compute": None}
    unknown = dict.fromkeys(("vmSize", "instanceType", "priority", "region", "armId", "properties"))
    known = {"target": run.compute.name, "targetType": "amlcompute", "instanceCount": run.work.nodes, "gpuCount": 0}
    return {"computeRequest": {"nodeCount": run.work.nodes, "gpuCount": 0}, "compute": known | unknown}


def run_record(run: Run, api: str) -> Json:
    root, user = run.root, _user(run.creator)
    duration = time_span(run.ended - (run.started or run.ended)) if run.ended else None
    cancel = f"{api}/execution/v1.0{run.workspace.id}/experiments/{run.experiment.name}/runId/{run.name}/cancel"
    return {
        "runNumber": int(run.created),
        "rootRunId": root.name,
        "createdUtc": timestamp(run.created),
        "createdBy": user,
        "userId": user["userObjectId"],
        "token": None,
        "tokenExpiryTimeUtc": None,
        "error": run.error,
        "warnings": [{"source": "Execution", "message": message} for message in run.warnings] or None,
        "revision": run.revision,
        "statusRevision": run.revision - 1,
        "runUuid": run.uuid,
        "parentRunUuid": run.parent and run.parent.uuid,
        "rootRunUuid": root.uuid,
        "lastStartTimeUtc": None,
        "currentComputeTime": None if run.ended else "00:00:00",
        "computeDuration": duration,
        "effectiveStartTimeUtc": None,
        "lastModifiedBy": user,
        # Recorded runs often ended after this time, so it must be of no use for finding changes.
        "lastModifiedUtc": timestamp(run.created),
        "duration": duration,
        "cancelationReason": None,
        "currentAttemptId": 1,
        "runId": run.name,
        "parentRunId": run.parent and run.parent.name,
        "experimentId": run.experiment.id,
        "status": run.status,
        "startTimeUtc": timestamp(run.started),
        "endTimeUtc": timestamp(run.ended),
        "scheduleId": None,
        "displayName": run.display_name,
        "name": None,
        "dataContainerId": f"dcid.{run.name}",
        "description": run.request.get("description"),
        "hidden": False,
        "runType": run_type(run),
        "runTypeV2": {
            "orchestrator": "Hyperdrive" if run.sweep else "Execution",
            "traits": ["hyperdrive"] if run.sweep else ["scriptRun", "remote"],
            "attribution": run_type(run),
            "computeType": None if run.sweep else "AmlcTrain",
        },
        "properties": properties_of(run),
        "parameters": {},
        "actionUris": {"Cancel": cancel, "Diagnose": ""},
        "scriptName": None,
        "target": run.compute.name,
        "uniqueChildRunComputeTargets": [run.compute.name] if run.sweep else [],
        "tags": tags_of(run),
        "settings": {},
        "services": {},
        "inputDatasets": [],
        "outputDatasets": [],
        "runDefinition": None,
        "jobSpecification": None,
        "primaryMetricName": None,
        "createdFrom": None,
        "cancelUri": cancel,
        "completeUri": None,
        "diagnosticsUri": "",
        **_compute(run),
        "retainForLifetimeOfWorkspace": None,
        "queueingInfo": _queueing(run),
        "inputs": None,
        "outputs": None,
        **run.record,
    }


def run_definition(run: Run) -> Json | None:
    if run.sweep:
        return None
    return {
        "script": None,
        "command": run.work.command,
        "arguments": [],
        "target": run.compute.name,
        "nodeCount": run.work.nodes,
        "maxRunDurationSeconds": run.work.timeout and int(run.work.timeout),
        "environmentVariables": run.work.variables,
    }


def run_details(run: Run, api: str) -> Json:
    record, container = run_record(run, api), run.workspace.artifacts
    logs = [name for name in container.under(run.artifacts) if name.startswith(("user_logs/", "logs/"))]
    return {key: value for key, value in record.items() if key not in NOT_IN_DETAILS} | {
        "createdTimeUtc": record["createdUtc"],
        "runDefinition": run_definition(run),
        "logFiles": {name: container.link(f"{run.artifacts}/{name}") for name in sorted(logs)},
        "jobCost": {f"charged{cost}": None for cost in COSTS},
    }
