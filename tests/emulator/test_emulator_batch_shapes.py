"""Batch's replies beside real ones, and against the OpenAPI files."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from azure_harness import TESTS, azure_program
from batch_harness import follow_the_queue
from batch_work import add_job, add_task, add_tasks, arm, get, play, prepare
from test_emulator_shapes import RECORDED, differences, recording

pytestmark = pytest.mark.skipif(not RECORDED.is_dir(), reason="../shared/azure is absent")

DATA_PLANE = str(RECORDED.parent / "openapi/batch-2023-05-01.17.0-data-plane.json")
MANAGEMENT = str(RECORDED.parent / "openapi/batch-2023-05-01-arm.json")
PREPARED = {"jobPreparationTask": {"commandLine": "true"}, "jobReleaseTask": {"commandLine": "true"}}
# What the recordings have and the emulator has no counterpart of.
ABSENT = re.compile(
    r".*\.(autoPoolSpecification|endpointConfiguration|exactVersion|diskEncryptionConfiguration) is missing"
)
TIME = re.compile(r'"\d{4}-\d\d-\d\dT[^"]*"')


def assert_like(name, reply):
    real = recording(f"batch/{name}")
    assert reply.status == real["status"], reply.body
    assert [header for header in real["headers"] if header not in reply.headers and "ratelimit" not in header] == []
    assert bool(reply.body) == (real["body"] is not None), name
    if reply.body:
        assert reply.headers["Content-Type"] == real["headers"]["content-type"]
        assert [line for line in differences(real["body"], reply.json()) if not ABSENT.fullmatch(line)] == [], name
        assert all(re.fullmatch(r'".{19}(\.\d{0,6}[1-9])?Z"', time) for time in TIME.findall(reply.body.decode()))


def test_recordings(azure, batch):
    account = arm(azure, "GET", batch.id).json()
    assert list(differences(recording("batch/arm_account_get")["body"], account)) == []
    mounts = recording("batch/pool_get")["body"]["mountConfiguration"]
    batch.add_pool("batch_app_w", 0, windows=True, mountConfiguration=mounts)
    batch.add_pool("p", 0)
    assert_like("pool_get", batch.call("GET", "/pools/batch_app_w"))
    assert_like("pools_list_page_with_next_link", batch.call("GET", "/pools?maxresults=1&timeout=30"))
    query = recording("batch/pools_list_filter_select")["url"].partition("&")[2]
    assert_like("pools_list_filter_select", batch.call("GET", f"/pools?{query}"))
    assert_like("node_counts", batch.call("GET", "/nodecounts"))
    job = {"id": "j", "poolInfo": {"poolId": "p"}}
    assert_like("error_400", batch.call("POST", "/jobs", job | {"priority": 1001}))
    assert_like("job_add_201", batch.call("POST", "/jobs", job | PREPARED))
    assert_like("job_get", batch.call("GET", "/jobs/j"))
    assert_like("jobs_list", batch.call("GET", "/jobs"))
    assert_like("task_add_201", batch.call("POST", "/jobs/j/tasks", recording("batch/task_add_201")["request"]))
    task = "/jobs/j/tasks/test_task"
    assert_like("task_get_before_run", batch.call("GET", task))
    assert_like("pool_resize_202", batch.call("POST", "/pools/p/resize", recording("batch/pool_resize_202")["request"]))
    assert_like("nodes_list", batch.call("GET", "/pools/p/nodes"))
    failure = batch.await_task("j", "test_task")["executionInfo"]["failureInfo"]
    assert failure == recording("batch/task_get_failed_no_exit_code")["body"]["executionInfo"]["failureInfo"]
    assert_like("task_get_failed_no_exit_code", batch.call("GET", task))
    assert_like("task_file_get", batch.call("GET", f"{task}/files/stderr.txt"))
    assert_like("task_file_head", batch.call("HEAD", f"{task}/files/stderr.txt"))
    assert_like("task_files_list", batch.call("GET", f"{task}/files?$filter=startswith(name,'s')"))
    assert_like("job_terminate_202", batch.call("POST", "/jobs/j/terminate"))
    assert_like("job_delete_202", batch.call("DELETE", "/jobs/j"))


def test_openapi_files(azure, batch):
    prepare(batch, 2, inter_node=True, containers=True)
    batch.add_pool("auto", autoscale=follow_the_queue(1))
    image = {"containerSettings": {"imageName": "ubuntu"}}
    add_job(batch, "k", **{name: task | image for name, task in PREPARED.items()})
    play(
        batch,
        "t",
        "false",
        "k",
        multiInstanceSettings={"numberOfInstances": 2, "coordinationCommandLine": "true"},
        **image,
    )
    add_task(batch, "u", "sleep 600", **image)
    results = add_tasks(batch, [{"id": name, "commandLine": "true"} for name in "uv"])
    bodies = [(DATA_PLANE, "TaskAddCollectionResult", {"value": results})]
    for definition, path in {
        "CloudPoolListResult": "/pools",
        "ComputeNodeListResult": "/pools/p/nodes",
        "PoolNodeCountsListResult": "/nodecounts",
        "CloudJobListResult": "/jobs",
        "CloudJobListPreparationAndReleaseTaskStatusResult": "/jobs/k/jobpreparationandreleasetaskstatus",
        "CloudTaskListResult": "/jobs/k/tasks",
        "CloudTask": "/jobs/j/tasks/u",
        "CloudTaskListSubtasksResult": "/jobs/k/tasks/t/subtasksinfo",
        "TaskCountsResult": "/jobs/j/taskcounts",
    }.items():
        body = get(batch, path)
        assert body.pop("odata.metadata")
        assert body.get("value", body), path
        bodies.append((DATA_PLANE, definition, body))
    bodies.append((MANAGEMENT, "BatchAccount", arm(azure, "GET", batch.id).json()))
    bodies.append((MANAGEMENT, "ListPoolsResult", arm(azure, "GET", f"{batch.id}/pools").json()))
    bodies.append((DATA_PLANE, "CloudJob", {"colour": "red"}))
    program = [azure_program("python"), Path(__file__).with_name("programs") / "check_against_openapi.py"]
    said = subprocess.check_output(program, input=json.dumps(bodies), text=True, env={"PYTHONPATH": TESTS})
    assert said == "Could not find member 'colour' on CloudJob\n"
