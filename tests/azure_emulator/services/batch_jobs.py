"""Batch: jobs."""

from aiohttp import web

from ..batch import filters
from ..batch.model import Job
from ..batch.records import count_tasks, show_job, show_preparation
from ..batch.requests import read_job, read_job_changes
from ..batch.wire import BatchError, invalid, now, seconds_since
from ..server import Call
from .batch import (
    account_of,
    changed,
    check_conditions,
    document,
    listing,
    lookup,
    one,
    request_body,
    routes,
    selection,
)

CLOSED = {"terminating": "JobBeingTerminated", "completed": "JobCompleted", "deleting": "JobBeingDeleted"}


def job_of(call: Call) -> Job:
    job = lookup(account_of(call).jobs, call.parts["job"], "Job")
    if "task" not in call.parts:
        check_conditions(call, job)
    return job


def open_job_of(call: Call) -> Job:
    job = job_of(call)
    if job.state in CLOSED:
        raise BatchError(CLOSED[job.state])
    return job


@routes.on("POST", "jobs")
async def add_job(call: Call) -> web.Response:
    account = account_of(call)
    with request_body(call, "JobAddParameter") as body:
        job = read_job(account, body, call.principal.name)
    if held := account.jobs.get(job.id.lower()):
        raise BatchError("JobBeingDeleted" if held.state == "deleting" else "JobExists")
    if sum(one.ended is None for one in account.jobs.values()) >= account.job_quota:
        raise BatchError("ActiveJobAndScheduleQuotaReached")
    account.jobs[job.id.lower()] = job
    call.cloud.batch.tasks.watch_the_clock(job)
    call.cloud.batch.tasks.review(job)
    response = changed(call, job, 201)
    # As recorded: these name no job that exists.
    response.headers["Location"] = response.headers["DataServiceId"] = f"{account.url}/jobs/job-1"
    return response


@routes.on("GET", "jobs")
async def list_jobs(call: Call) -> web.Response:
    return listing(call, "jobs", "CloudJob", account_of(call).jobs.values(), filters.JOBS, show_job)


@routes.on("GET", "jobs/{job}")
async def get_job(call: Call) -> web.Response:
    job = job_of(call)
    return one(call, "jobs", "CloudJob", job, show_job(job))


@routes.on("PATCH", "jobs/{job}")
async def patch_job(call: Call) -> web.Response:
    job = open_job_of(call)
    with request_body(call, "JobPatchParameter") as body:
        changes = read_job_changes(body)
    if changes.get("onAllTasksComplete") == "noaction" and job.spec["onAllTasksComplete"] != "noaction":
        raise invalid("onAllTasksComplete", "noaction", "Automatic termination cannot be turned off again.")
    if "poolInfo" in changes and job.state != "disabled":
        raise BatchError("OperationInvalidForCurrentState", Reason="Only a disabled job can change its pool.")
    job.spec |= changes
    if "constraints" in changes:
        call.cloud.batch.tasks.watch_the_clock(job)
    call.cloud.batch.tasks.review(job)
    return changed(call, job, 200)


@routes.on("POST", "jobs/{job}/terminate")
async def terminate_job(call: Call) -> web.Response:
    job = open_job_of(call)
    with request_body(call, "JobTerminateParameter") as body:
        reason = body.get("terminateReason", "UserTerminate")
    call.cloud.batch.tasks.terminate_job(job, reason)
    return changed(call, job, 202)


@routes.on("POST", "jobs/{job}/disable")
async def disable_job(call: Call) -> web.Response:
    job = open_job_of(call)
    with request_body(call, "JobDisableParameter") as body:
        running_tasks = body["disableTasks"].lower()
    if job.state != "disabled":
        call.cloud.batch.tasks.disable_job(job, running_tasks)
    return changed(call, job, 202)


@routes.on("POST", "jobs/{job}/enable")
async def enable_job(call: Call) -> web.Response:
    job = open_job_of(call)
    if job.state == "disabling":
        raise BatchError("OperationInvalidForCurrentState")
    job.enter("active")
    call.cloud.batch.tasks.review(job)
    return changed(call, job, 202)


@routes.on("DELETE", "jobs/{job}")
async def delete_job(call: Call) -> web.Response:
    call.cloud.batch.tasks.delete_job(job_of(call))
    return web.Response(status=202)


@routes.on("GET", "jobs/{job}/taskcounts")
async def get_task_counts(call: Call) -> web.Response:
    job = job_of(call)
    if not job.counts or seconds_since(job.counts[0]) >= call.cloud.settings.count_lag:
        job.counts = now(), count_tasks(job)
    return document(call, "taskcountsresult/@Element", job.counts[1])


@routes.on("GET", "jobs/{job}/jobpreparationandreleasetaskstatus")
async def list_preparations(call: Call) -> web.Response:
    job, select = job_of(call), selection(call, "JobPreparationAndReleaseTaskExecutionInformation")
    if "jobPreparationTask" not in job.spec:
        raise BatchError("JobPreparationTaskNotSpecified")
    records = [select(show_preparation(task)) for task in job.preparations]
    return document(call, "jobpreparationandreleasetaskstatuslist", {"value": records})
