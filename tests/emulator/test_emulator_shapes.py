"""The emulator's replies beside real ones."""

import json
import re

import pytest
from harness import ROOT
from submitting import FOREVER, command_job, put, submit, sweep_job

RECORDED = ROOT.parent / "shared/azure/recorded"
pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason="../shared/azure is absent")

# Objects whose keys are the job's own data, and parts that describe kinds of job that the emulator lacks.
FREE = {"tags", "inputs", "outputs", "services", "parameters", "searchSpace", "logFiles", "actionUris"}
FREE |= {"runDefinition", "jobSpecification"}
TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{0,6}[1-9])?\+00:00")


def recording(name):
    return json.loads((RECORDED / f"{name}.json").read_text())


def differences(real, ours, where=""):
    """Members that we lack, or that have another type or spelling of time."""
    if real is None or ours is None:
        return
    if type(real) is not type(ours):
        yield f"{where}: {real!r} but {ours!r}"
    elif isinstance(real, dict):
        free = FREE | ({"properties"} if real.keys() & {"runUuid", "jobType"} else set())
        for key, value in real.items():
            if key not in ours:
                yield f"{where}.{key} is missing"
            elif key not in free:
                yield from differences(value, ours[key], f"{where}.{key}")
    elif isinstance(real, list) and real and ours:
        yield from differences(real[0], ours[0], where)
    elif isinstance(real, str) and TIME.fullmatch(real) and not TIME.fullmatch(ours):
        yield f"{where}: {real!r} but {ours!r}"


def assert_like(name, reply):
    real = recording(name)
    assert reply.status == real["status"], reply.body
    assert list(differences(real["body"], reply.json() if reply.body else None)) == [], name
    assert bool(reply.body) == (real["body"] is not None), name
    assert ("location" in real["headers"]) == ("Location" in reply.headers), name


def test_the_comparison_notices_differences():
    real = {"a": {"b": 1, "c": None}, "t": "2023-05-30T08:04:15.87+00:00"}
    assert len(list(differences(real, {"a": {"b": "1"}, "t": "2023-05-30T08:04:15.870Z"}))) == 3


def test_workspace_computes_and_datastores(azure):
    submit(azure, "a", FOREVER)
    azure.await_status("a", "Running")
    assert_like("workspace/discovery", azure.fetch("GET", f"{azure.origins['history']}/discovery"))
    for name, method, path in (
        ("workspace/get", "GET", ""),
        ("computes/get_cluster", "GET", "/computes/f2s"),
        ("computes/get_instance_stopped", "GET", "/computes/login-vm"),
        ("computes/list_2023", "GET", "/computes"),
        ("computes/list_nodes", "POST", "/computes/f16s/listNodes"),
        ("assets/datastore_get_blob", "GET", "/datastores/workspaceblobstore"),
        ("assets/datastore_get_artifacts", "GET", "/datastores/workspaceartifactstore"),
        ("assets/datastore_list_default", "GET", "/datastores?isDefault=true"),
        ("assets/datastore_list_secrets", "POST", "/datastores/workspaceblobstore/listSecrets"),
    ):
        assert_like(name, azure.arm(method, path))


def test_changes_to_computes(azure):
    cluster = recording("computes/put_cluster_201")["request"]
    cluster["properties"]["properties"]["vmSize"] = "Standard_DS3_v2"
    del cluster["properties"]["properties"]["userAccountCredentials"]
    created = azure.arm("PUT", "/computes/new", cluster)
    assert_like("computes/put_cluster_201", created)
    status = azure.fetch("GET", created.headers["Azure-AsyncOperation"], None, azure.bearer())
    assert_like("computes/operation_succeeded", status)
    assert_like("computes/put_cluster_existing_201", azure.arm("PUT", "/computes/new", cluster))
    assert_like("computes/delete_202", azure.arm("DELETE", "/computes/new?underlyingResourceAction=Delete"))

    url = f"{azure.origins['arm']}{azure.workspace_id()}/computes/desk?api-version=2022-10-01-preview"
    instance = recording("computes/put_instance_with_schedules_201")["request"]
    assert_like("computes/put_instance_with_schedules_201", azure.fetch("PUT", url, instance, azure.bearer()))
    instance["properties"]["properties"] |= {"schedules": None, "idleTimeBeforeShutdown": "PT2H"}
    assert azure.fetch("PUT", url, instance, azure.bearer()).status == 201
    first, second = (azure.fetch("GET", url, None, azure.bearer()).json()["properties"]["properties"] for _ in range(2))
    real = recording("computes/get_instance_with_schedules")["body"]["properties"]["properties"]
    assert first["idleTimeBeforeShutdown"] == real["idleTimeBeforeShutdown"]
    assert first["schedules"]["computeStartStop"] == second["schedules"]["computeStartStop"][::-1]
    for details in first, real:
        details["schedules"] = {one["action"]: one | {"id": ""} for one in details["schedules"]["computeStartStop"]}
    assert first["schedules"] == real["schedules"]
    assert_like("computes/stop_202", azure.arm("POST", "/computes/desk/stop"))
    assert_like("computes/start_202", azure.arm("POST", "/computes/desk/start"))


@pytest.mark.parametrize(("example", "route"), [("vm-sizes", "vmSizes"), ("usages", "usages"), ("quotas", "quotas")])
def test_sizes_and_quotas(azure, example, route):
    real = json.loads((RECORDED.parent / f"examples/aml-{example}.json").read_text())["responses"]["200"]["body"]
    region = f"{azure.workspace_id().partition('/resourceGroups')[0]}/providers/Microsoft.MachineLearningServices"
    url = f"{azure.origins['arm']}{region}/locations/eastus/{route}?api-version=2024-10-01"
    ours = azure.fetch("GET", url, None, azure.bearer()).json()
    assert ours["value"]
    assert list(differences(real, ours)) == []


def test_assets(azure):
    pending = azure.arm(
        "POST", "/codes/c/versions/1/startPendingUpload", recording("assets/code_start_pending_upload")["request"]
    )
    assert_like("assets/code_start_pending_upload", pending)
    code = recording("assets/code_put_201")["request"]
    code["properties"]["codeUri"] = pending.json()["blobReferenceForConsumption"]["blobUri"] + "/folder"
    assert_like("assets/code_put_201", azure.arm("PUT", "/codes/c/versions/1", code))
    assert_like("assets/code_lookup_by_hash_hit", azure.arm("GET", "/codes/c/versions?hash=0000000000000"))
    environment = recording("assets/environment_put_image_201")["request"]
    for version in "12":
        assert_like(
            "assets/environment_put_image_201", azure.arm("PUT", f"/environments/e/versions/{version}", environment)
        )
    latest = azure.arm("GET", "/environments/e/versions?$orderBy=createdtime%20desc&$top=1")
    assert_like("assets/environment_list_latest", latest)
    assert [version["name"] for version in latest.json()["value"]] == ["2"]


def test_a_recorded_request_is_accepted(azure):
    request = recording("jobs/put_command_serverless_201")["request"]
    request["properties"]["command"] = "true"
    reply = azure.arm("PUT", "/jobs/a", request)
    assert (
        reply.json()["properties"]["inputs"]
        == recording("jobs/put_command_serverless_201")["body"]["properties"]["inputs"]
    )
    assert reply.json()["properties"]["computeId"] is None


def test_jobs_and_runs(azure):
    assert_like("jobs/put_command_mpi_201", azure.arm("PUT", "/jobs/a", command_job(azure, FOREVER, "f2s")))
    assert_like("jobs/put_sweep_201", azure.arm("PUT", "/jobs/s", sweep_job(azure, "true", [1], "f2s", "Random")))
    azure.await_status("a", "Running")
    assert_like("jobs/get_command_running", azure.arm("GET", "/jobs/a"))
    assert_like("jobs/get_sweep_running", azure.arm("GET", "/jobs/s"))
    assert_like("history/children_one_queued", azure.history("GET", "/runs/s/children"))
    assert_like("history/details_running", azure.history("GET", "/runs/a/details"))
    assert_like("jobs/cancel_200", azure.arm("POST", "/jobs/s_0/cancel"))
    assert_like("jobs/cancel_202", azure.arm("POST", "/jobs/a/cancel"))
    put(azure, "b", command_job(azure, "false"))
    azure.await_status("b", "Failed")
    assert_like("jobs/get_command_failed", azure.arm("GET", "/jobs/b"))
    assert_like("history/run_get", azure.history("GET", "/runs/b"))
    details = azure.history("GET", "/experiments/Default/runs/b/details")
    assert_like("history/details_completed", details)
    assert details.json().keys() == recording("history/details_completed")["body"].keys()
    request = recording("history/rundata_failed")["request"] | {"runId": "b"}
    assert_like("history/rundata_failed", azure.history("POST", "/rundata", request))


def test_errors(azure):
    (done,) = azure.seed(1)
    assert_like("errors/job_404", azure.arm("GET", "/jobs/none"))
    assert_like("errors/compute_404", azure.arm("GET", "/computes/none"))
    assert_like("errors/history_run_404", azure.history("POST", "/rundata", {"runId": "none"}))
    assert_like("errors/cancel_terminal_pipeline_400", azure.arm("POST", f"/jobs/{done}/cancel"))
    azure.configure(token_lifetime=0)
    assert_like("errors/token_expired_401", azure.arm("GET", ""))
    for name, status in ("service_500", 500), ("transient_504", 504):
        azure.fault(services=["arm"], error=1, status=status)
        assert_like(f"errors/{name}", azure.arm("GET", ""))
