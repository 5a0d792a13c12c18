"""Batch: tasks."""

import random

from aiohttp import web

from ..batch import filters
from ..batch.model import Job, Task
from ..batch.records import show_subtasks, show_task
from ..batch.requests import read_constraints, read_task
from ..batch.wire import BatchError, etag, invalid, show_time
from ..server import Call
from ..wire import Json
from .batch import changed, check_conditions, document, listing, lookup, one, request_body, routes, selection
from .batch_jobs import job_of, open_job_of

TASK = "jobs/{job}/tasks/{task}"
MOST_TASKS = 100


def task_of(call: Call) -> Task:
    task = lookup(job_of(call).tasks, call.parts["task"], "Task")
    check_conditions(call, task)
    return task


def _unfinished_task_of(call: Call) -> Task:
    task = task_of(call)
    if task.state == "completed":
        raise BatchError("TaskCompleted")
    open_job_of(call)
    return task


@routes.on("POST", "jobs/{job}/tasks")
async def add_task(call: Call) -> web.Response:
    job = open_job_of(call)
    with request_body(call, "TaskAddParameter") as body:
        task = read_task(job, body)
    call.cloud.batch.tasks.add(task)
    call.cloud.batch.tasks.review(job)
    return changed(call, task, 201)


def _add_member(call: Call, job: Job, sent: Json) -> Json:
    try:
        if job.account.task_errors > 0:
            job.account.task_errors -= 1
            raise BatchError("ServerBusy")
        task = read_task(job, sent)
    except BatchError as error:
        status = "servererror" if error.status >= 500 else "clienterror"
        return {"status": status, "taskId": sent["id"], "error": error.record()}
    call.cloud.batch.tasks.add(task)
    stamp = {"eTag": etag(task.modified), "lastModified": show_time(task.modified)}
    return {"status": "success", "taskId": task.id, **stamp, "location": task.url}


@routes.on("POST", "jobs/{job}/addtaskcollection")
async def add_tasks(call: Call) -> web.Response:
    job = open_job_of(call)
    with request_body(call, "TaskAddCollectionParameter") as body:
        if not 1 <= len(body["value"]) <= MOST_TASKS:
            raise invalid("value", len(body["value"]), f"A collection has 1 to {MOST_TASKS} tasks.")
        results = [_add_member(call, job, sent) for sent in body["value"]]
    call.cloud.batch.tasks.review(job)
    random.Random(len(job.tasks)).shuffle(results)
    return document(call, "taskaddresult", {"value": results})


@routes.on("GET", "jobs/{job}/tasks")
async def list_tasks(call: Call) -> web.Response:
    return listing(call, "tasks", "CloudTask", job_of(call).tasks.values(), filters.TASKS, show_task)


@routes.on("GET", TASK)
async def get_task(call: Call) -> web.Response:
    task = task_of(call)
    return one(call, "tasks", "CloudTask", task, show_task(task))


@routes.on("PUT", TASK)
async def change_constraints(call: Call) -> web.Response:
    task = _unfinished_task_of(call)
    defaults = {"retentionTime": "P7D", "maxTaskRetryCount": task.job.spec["constraints"]["maxTaskRetryCount"]}
    with request_body(call, "TaskUpdateParameter") as body:
        task.spec["constraints"] = read_constraints(body.get("constraints", {}), defaults)
    call.cloud.batch.tasks.note_new_limit(task)
    return changed(call, task, 200)


async def _end(call: Call, task: Task) -> None:
    call.cloud.batch.tasks.interrupt(task, "terminate")
    await call.cloud.batch.tasks.settled(task)
    call.cloud.batch.tasks.review(task.job)


@routes.on("POST", f"{TASK}/terminate")
async def terminate_task(call: Call) -> web.Response:
    task = _unfinished_task_of(call)
    await _end(call, task)
    return changed(call, task, 204)


@routes.on("POST", f"{TASK}/reactivate")
async def reactivate_task(call: Call) -> web.Response:
    job, task = open_job_of(call), task_of(call)
    if task.result != "failure":
        raise BatchError("TaskSucceeded" if task.result else "TaskNotCompleted")
    task.retries, task.last_retry = 0, None
    call.cloud.batch.tasks.put_back(task)
    call.cloud.batch.tasks.review(job)
    return changed(call, task, 204)


@routes.on("DELETE", TASK)
async def delete_task(call: Call) -> web.Response:
    task = task_of(call)
    if task.job.state == "deleting":
        raise BatchError("JobBeingDeleted")
    await _end(call, task)
    if task.job.tasks.get(task.id.lower()) is task:
        call.cloud.batch.tasks.remove_files(task)
        task.job.deleted_tasks.append(task.job.tasks.pop(task.id.lower()))
    return web.Response()


@routes.on("GET", f"{TASK}/subtasksinfo")
async def list_subtasks(call: Call) -> web.Response:
    select = selection(call, "SubtaskInformation")
    return document(call, "subtaskinfo", {"value": [select(record) for record in show_subtasks(task_of(call))]})
