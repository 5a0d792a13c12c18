"""The part of the control API that concerns Batch."""

from aiohttp import web

from ..batch.instance import node_root
from ..batch.model import BatchAccount, BatchNode, Job, Pool, Task
from ..batch.records import show_job, show_node, show_pool, show_task
from ..batch.wire import BatchError
from ..execution.mounts import read_file
from ..server import Call
from ..wire import Json, reply
from .batch_pools import make_pool
from .control import find, routes

ACCOUNT = "{key}/batch/{account}"
NODE = f"{ACCOUNT}/pools/{{pool}}/nodes/{{node}}"
ACCOUNT_SETTINGS = {"job_quota", "pool_quota", "core_quota", "low_priority_quota", "task_errors"}


def _account(call: Call) -> BatchAccount:
    return find(call.cloud.batch.accounts, call.parts["account"], "Batch account")


def _pool(call: Call) -> Pool:
    return find(_account(call).pools, call.parts["pool"].lower(), "pool")


def _node(call: Call) -> BatchNode:
    return find(_pool(call).nodes, call.parts["node"], "node")


@routes.on("POST", ACCOUNT)
async def set_account(call: Call) -> web.Response:
    """A name that is new makes an account."""
    cloud, name, changes = call.cloud, call.parts["account"], call.json()
    if unknown := changes.keys() - ACCOUNT_SETTINGS - {"group", "storage"}:
        raise ValueError(f"a Batch account has no {', '.join(unknown)}")
    account = cloud.batch.accounts.get(name) or cloud.add_batch_account(name)
    if changes.get("storage"):
        changes["storage"] = find(cloud.accounts, changes["storage"], "storage account")
    vars(account).update(changes)
    return reply({"id": account.id, "url": account.url})


@routes.on("POST", f"{ACCOUNT}/pools")
async def add_pool(call: Call) -> web.Response:
    try:
        return reply(show_pool(make_pool(call, _account(call), call.json())))
    except BatchError as error:
        raise ValueError(error) from None


@routes.on("POST", f"{ACCOUNT}/pools/{{pool}}/resize")
async def resize_pool(call: Call) -> web.Response:
    wish = call.json()
    call.cloud.batch.resize(_pool(call), {True: int(wish["dedicated"]), False: int(wish["low_priority"])}, "requeue")
    return reply({})


@routes.on("GET", f"{ACCOUNT}/pools/{{pool}}/nodes")
async def list_nodes(call: Call) -> web.Response:
    return reply([show_node(node) for node in _pool(call).nodes.values()])


@routes.on("POST", f"{NODE}/preempt")
async def preempt(call: Call) -> web.Response:
    call.cloud.batch.preempt(_node(call), restore=call.json().get("restore", True))
    return reply({})


@routes.on("POST", f"{NODE}/restore")
async def restore(call: Call) -> web.Response:
    call.cloud.batch.restore(_node(call))
    return reply({})


@routes.on("POST", f"{NODE}/remove")
async def remove(call: Call) -> web.Response:
    node, wish = _node(call), call.json()
    call.cloud.batch.remove_nodes(node.pool, [node], wish.get("tasks", "requeue"), replace=wish.get("replace", False))
    return reply({})


def _jobs(call: Call) -> list[tuple[Job, bool]]:
    """Each with whether it has been deleted."""
    account = _account(call)
    jobs = [(job, True) for job in account.deleted_jobs] + [(job, False) for job in account.jobs.values()]
    return sorted(jobs, key=lambda pair: pair[0].created)


@routes.on("GET", f"{ACCOUNT}/jobs")
async def list_jobs(call: Call) -> web.Response:
    return reply(
        [
            show_job(job) | {"deleted": deleted, "principal": job.principal, "tasks": len(job.tasks)}
            for job, deleted in _jobs(call)
        ]
    )


def _logs(task: Task) -> Json:
    root = node_root(task.nodes[0]) if task.nodes else None
    texts = {name: root and read_file(root / task.directory() / f"{name}.txt") for name in ("stdout", "stderr")}
    return {name: text.decode(errors="replace") if isinstance(text, bytes) else None for name, text in texts.items()}


@routes.on("GET", f"{ACCOUNT}/tasks")
async def list_tasks(call: Call) -> web.Response:
    """Of all jobs, or of `job`. One that is named by `task` comes with its logs."""
    job_id, task_id = call.query("job"), call.query("task")
    records = []
    for job, job_deleted in _jobs(call):
        for task in (*job.deleted_tasks, *job.tasks.values()) if job_id in (None, job.id) else ():
            if task_id in (None, task.id):
                deleted = job_deleted or job.tasks.get(task.id.lower()) is not task
                facts = {"job": job.id, "deleted": deleted, "starts": len(task.starts), "addresses": task.starts}
                nodes = {"pool": job.pool_id, "nodes": [node.id for node in task.nodes]}
                records.append(show_task(task) | facts | nodes | (_logs(task) if task_id else {}))
    return reply(records)
