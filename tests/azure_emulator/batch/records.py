"""Pools, nodes, jobs and tasks as the data plane shows them."""

from collections import Counter

from ..wire import Json, guid
from .model import BatchNode, Entity, Job, Pool, Task
from .wire import etag, present, show_time, without_secrets

NODE_STATES = ["creating", "idle", "leavingPool", "offline", "preempted", "rebooting", "reimaging", "running"]
NODE_STATES += ["starting", "startTaskFailed", "unusable", "unknown", "waitingForStartTask"]


def _state(entity: Entity) -> Json:
    record = {"state": entity.state, "stateTransitionTime": show_time(entity.since)}
    if entity.previous:
        record |= {"previousState": entity.previous[0], "previousStateTransitionTime": show_time(entity.previous[1])}
    return record


def _heading(entity: Pool | Job | Task) -> Json:
    return {
        "id": entity.id,
        "url": entity.url,
        "eTag": etag(entity.modified),
        "creationTime": show_time(entity.created),
        "lastModified": show_time(entity.modified),
    } | _state(entity)


def show_pool(pool: Pool) -> Json:
    record = _heading(pool) | without_secrets(pool.spec)
    record |= {
        "previousState": None,
        "previousStateTransitionTime": None,
        "allocationState": pool.allocation.state,
        "allocationStateTransitionTime": show_time(pool.allocation.since),
        "currentDedicatedNodes": len(pool.nodes_of_kind(True)),
        "targetDedicatedNodes": pool.targets[True],
        "currentLowPriorityNodes": len(pool.nodes_of_kind(False)),
        "targetLowPriorityNodes": pool.targets[False],
        "resizeErrors": pool.resize_errors or None,
        "autoScaleRun": pool.autoscale_run,
    }
    return present(record)


def show_node_counts(pool: Pool) -> Json:
    def count(dedicated: bool) -> Json:
        states = Counter(node.state for node in pool.nodes_of_kind(dedicated))
        return {name: states[name.lower()] for name in NODE_STATES} | {"total": states.total()}

    return {"poolId": pool.id, "dedicated": count(True), "lowPriority": count(False)}


def show_node(node: BatchNode) -> Json:
    recent = [
        {"taskUrl": task.url, "jobId": task.job.id, "taskId": task.id, "taskState": task.state}
        | {"executionInfo": _execution(task)}
        for task in node.tasks
    ]
    agent = {"lastUpdateTime": show_time(node.booted), "version": "1.9.31"}
    return present(
        {
            "id": node.id,
            "url": node.url,
            "state": node.state,
            "schedulingState": "enabled",
            "stateTransitionTime": show_time(node.since),
            "lastBootTime": show_time(node.booted),
            "allocationTime": show_time(node.created),
            "ipAddress": node.machine.address,
            "affinityId": f"TVM:{node.id}",
            "vmSize": node.pool.spec["vmSize"],
            "totalTasksRun": node.tasks_run,
            "totalTasksSucceeded": node.tasks_succeeded,
            "runningTasksCount": len(node.tasks),
            "runningTaskSlotsCount": node.used_slots,
            "recentTasks": recent or None,
            "certificateReferences": [],
            "isDedicated": node.dedicated,
            "nodeAgentInfo": agent if node.booted else None,
            "virtualMachineInfo": {"imageReference": node.pool.machine.get("imageReference", {})},
        }
    )


def show_job(job: Job) -> Json:
    execution = {"startTime": show_time(job.created), "endTime": show_time(job.ended), "poolId": job.pool_id}
    execution["terminateReason"] = job.terminate_reason if job.ended else None
    spec: Json = without_secrets(job.spec)
    return _heading(job) | spec | {"executionInfo": present(execution)}


def _outcome(task: Task) -> Json:
    is_over, in_container = task.state == "completed", "containerSettings" in task.spec and task.starts and task.started
    container = {"containerId": guid(task.url).replace("-", "") * 2, "state": "exited" if is_over else "running"}
    return {
        "startTime": show_time(task.started),
        "endTime": show_time(task.ended),
        "exitCode": task.exit_code,
        "containerInfo": container if in_container else None,
        "failureInfo": task.failure and task.failure.record,
        "result": task.result,
    }


def _execution(task: Task) -> Json:
    retries = {"retryCount": task.retries, "lastRetryTime": show_time(task.last_retry)}
    requeues = {"requeueCount": task.requeues, "lastRequeueTime": show_time(task.last_requeue)}
    return present(_outcome(task) | retries | requeues)


def _directory(task: Task, subtask: int = 0) -> Json:
    node, directory = task.nodes[subtask], task.directory(subtask)
    return {
        "taskRootDirectory": directory.replace("/", "\\") if node.pool.is_windows else directory,
        "taskRootDirectoryUrl": f"{node.url}/files/{directory}",
    }


def _place(node: BatchNode) -> Json:
    return {"nodeUrl": node.url, "poolId": node.pool.id, "nodeId": node.id}


def _node_info(task: Task, subtask: int = 0) -> Json:
    node = task.nodes[subtask]
    return {"affinityId": f"TVM:{node.id}"} | _place(node) | _directory(task, subtask)


def show_task(task: Task) -> Json:
    record = _heading(task) | task.spec | {"executionInfo": _execution(task)}
    if "containerSettings" in record:
        record["containerSettings"] = without_secrets(record["containerSettings"])
    if task.nodes:
        record["nodeInfo"] = _node_info(task)
    return record


def show_subtasks(task: Task) -> list[Json]:
    """They last as long as the primary does, and have the exit code of the coordination command."""
    records = []
    for number in range(1, len(task.nodes)):
        record = {"id": number, "nodeInfo": _node_info(task, number)} | _state(task) | _outcome(task)
        if task.state == "completed":
            code = record["exitCode"] = task.subtask_codes.get(number)
            if code == 0:
                record |= {"failureInfo": None, "result": "success"}
        records.append(present(record))
    return records


def show_preparation(preparation: Task) -> Json:
    record = _place(preparation.nodes[0])
    for name, task in ("Preparation", preparation), ("Release", preparation.job.releases.get(preparation)):
        if task:
            retries = {"retryCount": task.retries} if task is preparation else {}
            record[f"job{name}TaskExecutionInfo"] = present(
                _outcome(task) | {"state": task.state} | _directory(task) | retries
            )
    return record


def count_tasks(job: Job) -> Json:
    tasks, slots = Counter[str](), Counter[str]()
    for task in job.tasks.values():
        names = ["running" if task.state == "preparing" else task.state]
        if task.result:
            names.append("failed" if task.failure else "succeeded")
        for name in names:
            tasks[name] += 1
            slots[name] += task.slots
    names = ["active", "running", "completed", "succeeded", "failed"]
    return {
        "taskCounts": {name: tasks[name] for name in names},
        "taskSlotCounts": {name: slots[name] for name in names},
    }
