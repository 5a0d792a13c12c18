"""A run as the ARM jobs API shows it: no times, no exit code, no error."""

from ..identity import SUBSCRIPTION
from ..model import Run
from ..wire import PROVIDER, Json, compact, guid, timestamp


def _primary_metric(run: Run) -> str:
    objective = run.request["objective"]
    return compact({"name": objective["primaryMetric"], "goal": objective["goal"].lower()})


def tags_of(run: Run) -> Json:
    if run.sweep:
        sampling = run.request["samplingAlgorithm"]["samplingAlgorithmType"].upper()
        return run.tags | {
            "_aml_system_max_concurrent_jobs": str(run.sweep.concurrency),
            "_aml_system_max_total_jobs": str(len(run.sweep.points)),
            "_aml_system_max_duration_minutes": str(int((run.sweep.timeout or 60 * 86400) // 60)),
            "_aml_system_policy_config": '{"name":"Default","properties":{}}',
            "_aml_system_generator_config": compact({"name": sampling, "parameter_space": run.request["searchSpace"]}),
            "_aml_system_primary_metric_config": _primary_metric(run),
            "_aml_system_resume_child_runs": "null",
            "_aml_system_all_jobs_generated": compact(len(run.sweep.trials) == len(run.sweep.points)),
            "_aml_system_cancellation_requested": compact(run.ending == "Canceled"),
        }
    if run.state == "Starting":
        return run.tags
    nodes = '{"AllocationState":"steady","PreparingNodeCount":0,"RunningNodeCount":0,"CurrentNodeCount":0}'
    return run.tags | {"_aml_system_ComputeTargetStatus": nodes}


def properties_of(run: Run) -> Json:
    added: Json = {"ContentSnapshotId": guid(run.work.code[0].name)} if run.work.code else {}
    if run.sweep:
        added |= {
            "primary_metric_config": _primary_metric(run),
            "resume_from": "null",
            "runTemplate": "HyperDrive",
            "azureml.runsource": "hyperdrive",
            "platform": "AML",
            "space_size": run.sweep.space_size,
        }
    else:
        added["_azureml.ComputeTargetType"] = "amlctrain"
        if run.state != "Starting":
            added["ProcessInfoFile"] = "azureml-logs/process_info.json"
            added["ProcessStatusFile"] = "azureml-logs/process_status.json"
    return run.properties | added


def _service(kind: str, endpoint: str) -> Json:
    return {"jobServiceType": kind, "endpoint": endpoint} | dict.fromkeys(
        ("port", "status", "errorMessage", "properties", "nodes")
    )


def _services(run: Run, api: str) -> Json:
    space = run.workspace
    place = f"/subscriptions/{SUBSCRIPTION}/resourcegroups/{space.group}/workspaces/{space.name}"
    studio = {"Studio": _service("Studio", f"https://ml.azure.localhost/runs/{run.name}?wsid={place}")}
    tracking = f"{api.replace('https', 'azureml')}/mlflow/v1.0{space.id}?"
    return studio if run.sweep else {"Tracking": _service("Tracking", tracking)} | studio


def _data(run: Run) -> Json:
    inputs = {
        name: {"description": None} | ({"mode": "ReadOnlyMount"} if "uri" in given else {}) | given
        for name, given in (run.request.get("inputs") or {}).items()
    }
    default = {"uri": f"azureml://datastores/workspaceartifactstore/{run.artifacts}", "jobOutputType": "uri_folder"}
    blank = dict.fromkeys(("description", "uri", "assetName", "assetVersion", "autoDeleteSetting"))
    outputs = (run.request.get("outputs") or {}) | {"default": default}
    return {"inputs": inputs, "outputs": {k: blank | {"mode": "ReadWriteMount"} | v for k, v in outputs.items()}}


def _component(run: Run) -> Json:
    sent = run.request.get("trial") or run.request
    resources = dict.fromkeys(("maxInstanceCount", "instanceType", "locations", "properties", "dockerArgs"))
    return {
        "codeId": sent.get("codeId"),
        "command": run.work.command,
        "environmentId": sent.get("environmentId"),
        "environmentVariables": run.work.variables,
        "distribution": sent.get("distribution"),
        "resources": resources | {"instanceCount": 1, "shmSize": "2g"} | (sent.get("resources") or {}),
    }


def _kind_members(run: Run) -> Json:
    sent = run.request
    if not run.sweep:
        limits = None if run.parent else sent.get("limits")
        return {"jobType": "Command", "autologgerSettings": None, "limits": limits, "parameters": {}} | _component(run)
    limits = dict.fromkeys(("timeout", "maxTotalTrials", "maxConcurrentTrials", "trialTimeout"))
    sampling = sent["samplingAlgorithm"]
    defaults = {"seed": None, "logbase": None, "rule": "Random"}
    return {
        "jobType": "Sweep",
        "searchSpace": sent["searchSpace"],
        "samplingAlgorithm": (defaults if sampling["samplingAlgorithmType"].lower() == "random" else {}) | sampling,
        "limits": limits | {"jobLimitsType": "Sweep"} | (sent.get("limits") or {}),
        "earlyTermination": sent.get("earlyTermination"),
        "objective": sent["objective"] | {"goal": sent["objective"]["goal"].capitalize()},
        "trial": _component(run),
    }


def job_record(run: Run, api: str) -> Json:
    properties = {
        "description": run.request.get("description"),
        "tags": tags_of(run),
        "properties": properties_of(run),
        "displayName": run.display_name,
        "status": run.status,
        "experimentName": run.experiment.name,
        "services": _services(run, api),
        "computeId": run.request.get("computeId"),
        "isArchived": run.archived,
        "identity": run.request.get("identity"),
        "componentId": None,
        "notificationSetting": None,
        "secretsConfiguration": None,
        "queueSettings": run.request.get("queueSettings"),
    }
    return {
        "id": f"{run.workspace.id}/jobs/{run.name}",
        "name": run.name,
        "type": f"{PROVIDER}/workspaces/jobs",
        "properties": properties | _kind_members(run) | _data(run),
        "systemData": {
            "createdAt": timestamp(run.created),
            "createdBy": run.creator.client_id,
            "createdByType": "Application",
        },
    }
