"""ARM: making, changing, switching and removing computes, and the operations that follow."""

import asyncio
import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aiohttp import web

from ..catalog import VM_SIZES
from ..model import Attached, Compute, LastOperation, Provisioning
from ..openapi import COMPUTES, COMPUTES_2021, COMPUTES_PREVIEW
from ..schedule_request import read_duration, read_idle_shutdown, read_schedules
from ..server import Call
from ..wire import LOCATION, PROVIDER, Json, Refusal, arm_error, error_record, reply
from .arm import REGION, WORKSPACE, own_url, routes, workspace_of
from .computes import compute_of, find_compute, instance_state, knows_idle_shutdown, show_compute

COMPUTE = f"{WORKSPACE}/computes/{{name}}"
# The state that it passes through, and the states that it may begin in.
POWER = {
    "Start": ("Starting", ("Stopped",)),
    "Stop": ("Stopping", ("Running", "JobRunning")),
    "Restart": ("Restarting", ("Running", "JobRunning")),
}


def _refusal(message: str, status: int = 400) -> Refusal:
    return Refusal(reply(error_record(message, "machinelearningcompute"), status))


def _trouble(call: Call) -> Json:
    return workspace_of(call).troubles.get(call.parts["name"].lower(), {})


@contextmanager
def _request(call: Call) -> Iterator[Json]:
    """Gives the body. What is wrong with it becomes the service's refusal."""
    if message := _trouble(call).get("refuse"):
        raise _refusal(message)
    try:
        yield call.json()
    except KeyError as error:
        raise _refusal(f"The member {error} is required.") from None
    except ValueError as error:
        raise _refusal(str(error)) from None


def _begin(call: Call, finish: Callable[[str | None], None], failure: str | None = None) -> dict[str, str]:
    """Gives the headers of the answer. Later `finish` gets the reason for a failure, if there is one."""
    key, loop = str(uuid.uuid4()), asyncio.get_running_loop()
    call.cloud.operations[key] = {"status": "InProgress"}

    def end() -> None:
        if key not in call.cloud.operations:  # the emulator has been reset
            return
        if _trouble(call).get("hang"):
            loop.call_later(0.02, end)
            return
        reason = failure or _trouble(call).get("fail")
        finish(reason)
        failed = {"status": "Failed", "error": {"error": {"code": "BadRequest", "message": reason}}}
        call.cloud.operations[key] = failed if reason else {"status": "Succeeded", "percentComplete": 100.0}
        call.cloud.scheduler.dispatch()

    loop.call_later(call.cloud.settings.operation_delay, end)
    region = f"/subscriptions/{call.parts['subscription']}/providers/{PROVIDER}/locations/{LOCATION}"
    return {"Azure-AsyncOperation": own_url(call, f"{region}/computeOperationsStatus/{key}") + "&service=new"}


@routes.on("GET", f"{REGION}/computeOperationsStatus/{{key}}")
async def get_operation(call: Call) -> web.Response:
    status = call.cloud.operations.get(call.parts["key"])
    return reply(status, 200 if status else 404)


def _scale(compute: Compute, settings: Json) -> None:
    """What is left out goes back to its default."""
    least, most = settings.get("minNodeCount") or 0, settings["maxNodeCount"]
    if not 0 <= least <= most:
        raise ValueError("minNodeCount must be from 0 to maxNodeCount.")
    compute.node_idle_time = read_duration(settings.get("nodeIdleTimeBeforeScaleDown") or "PT2M")
    compute.min_nodes, compute.max_nodes = least, most


def _new_compute(call: Call, kind: str, details: Json) -> Compute:
    name, size = call.parts["name"], VM_SIZES.get(str(details.get("vmSize")).lower())
    if size is None:
        raise ValueError(f"The VM size '{details.get('vmSize')}' is not supported in {LOCATION}.")
    compute = Compute(name, size, 1, time.time(), kind, subnet=details.get("subnet"))
    if not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9-]{2,23}" if compute.is_instance else r"[a-zA-Z][a-zA-Z0-9-]{1,31}", name):
        raise ValueError(f"The compute name '{name}' is not valid.")
    if not compute.is_instance:
        compute.priority = details.get("vmPriority") or "Dedicated"
        _scale(compute, details["scaleSettings"])
        return compute
    compute.paused, compute.transition = True, "Creating"
    schedules, idle = (
        read_schedules(details.get("schedules")),
        read_idle_shutdown(details.get("idleTimeBeforeShutdown")),
    )
    if not _trouble(call).get("ignore"):
        compute.schedules, compute.idle_shutdown = schedules, idle if knows_idle_shutdown(call) else None
    return compute


def _put(call: Call, body: Json) -> Compute | Attached:
    space, name, held = workspace_of(call), call.parts["name"], find_compute(call)
    properties, kind = body["properties"], body["properties"]["computeType"]
    if not body.get("location"):
        raise arm_error(400, "LocationRequired", "The location property is required for this definition.")
    if held and kind != (held.kind if isinstance(held, Compute) else "Batch"):
        raise ValueError(f"A compute named '{name}' exists already, with another type.")
    if kind == "Batch":  # which no OpenAPI file has
        space.attached[name.lower()] = Attached(name, properties["resourceId"], time.time(), Provisioning())
        return space.attached[name.lower()]
    if kind not in ("AmlCompute", "ComputeInstance"):
        raise ValueError(f"The emulator has no compute type {kind}.")
    call.cloud.specifications.check(
        COMPUTES_PREVIEW, "Compute", properties, "preview" in str(call.query("api-version"))
    )
    made = _new_compute(call, kind, properties["properties"])
    if isinstance(held, Compute) and held.is_instance:
        return held  # new schedules and a new idle time are ignored without a word
    made.has_identity = "assigned" in str((body.get("identity") or {}).get("type")).lower()
    space.computes[name.lower()] = made
    return made


@routes.on("PUT", COMPUTE)
async def put_compute(call: Call) -> web.Response:
    with _request(call) as body:
        compute = _put(call, body)
    provisioning = compute.provisioning = Provisioning(
        tags=body.get("tags") or {}, description=body["properties"].get("description"), state="Creating"
    )

    def finish(failure: str | None) -> None:
        provisioning.state, provisioning.error = "Failed" if failure else "Succeeded", failure
        if isinstance(compute, Compute) and compute.transition == "Creating":
            compute.paused, compute.transition = bool(failure), "CreateFailed" if failure else None

    is_missing = isinstance(compute, Attached) and not call.cloud.batch.find(compute.resource_id)
    missing = f"The resource '{body['properties'].get('resourceId')}' was not found." if is_missing else None
    record = show_compute(call, compute)
    if isinstance(compute, Compute) and compute.is_instance:
        details = record["properties"]["properties"]
        details |= {"state": None, "lastOperation": None, "enableNodePublicIp": True}
        for key in "schedules", "idleTimeBeforeShutdown":
            details.pop(key, None)
    return reply(record, 201, _begin(call, finish, missing))


@routes.on("PATCH", COMPUTE)
async def patch_compute(call: Call) -> web.Response:
    compute = compute_of(call)
    if isinstance(compute, Attached) or compute.is_instance:
        raise _refusal("Only AmlCompute can be updated.")
    with _request(call) as body:
        call.cloud.specifications.check(COMPUTES, "ClusterUpdateParameters", body)
        if not _trouble(call).get("ignore"):
            _scale(compute, body["properties"]["properties"]["scaleSettings"])
    compute.provisioning.state = "Updating"
    headers = _begin(call, lambda _: setattr(compute.provisioning, "state", "Succeeded"))
    return reply(show_compute(call, compute), 200, headers)


def _end_jobs(call: Call, compute: Compute | Attached) -> None:
    for node in compute.busy if isinstance(compute, Compute) else []:
        assert node.run
        call.cloud.scheduler.end(node.run, "Failed")


@routes.on("DELETE", COMPUTE)
async def remove_compute(call: Call) -> web.Response:
    space, compute = workspace_of(call), find_compute(call)
    with _request(call):
        action = (call.query("underlyingResourceAction") or "").lower()
        if action not in ("delete", "detach"):
            raise ValueError("underlyingResourceAction must be Delete or Detach.")
    if compute is None:
        return reply(None, 204)
    before, compute.provisioning.state = compute.provisioning.state, "Deleting"

    def finish(failure: str | None) -> None:
        compute.provisioning.state = before
        if failure:
            return
        _end_jobs(call, compute)
        (space.attached if isinstance(compute, Attached) else space.computes).pop(compute.name.lower(), None)
        account = call.cloud.batch.find(compute.resource_id) if isinstance(compute, Attached) else None
        if account and action == "delete":
            call.cloud.batch.delete_account(account)

    return reply(None, 202, _begin(call, finish))


def _instance_of(call: Call) -> Compute:
    compute = compute_of(call)
    if isinstance(compute, Attached) or not compute.is_instance:
        raise _refusal("Only a ComputeInstance has this operation.")
    return compute


@routes.on("POST", f"{COMPUTE}/(?P<action>start|stop|restart)")
async def switch_power(call: Call) -> web.Response:
    instance, action = _instance_of(call), call.parts["action"].capitalize()
    transition, origins = POWER[action]
    with _request(call):
        if instance_state(instance) not in origins:
            raise _refusal(f"{action} is not allowed while the instance is {instance_state(instance)}.", 409)
    last = instance.last_operation = LastOperation(action, time.time(), "InProgress")
    was_paused, instance.paused, instance.transition = instance.paused, True, transition

    def finish(failure: str | None) -> None:
        last.status = f"{action}Failed" if failure else "Succeeded"
        instance.paused, instance.transition = was_paused if failure else action == "Stop", None
        if not failure:
            _end_jobs(call, instance)

    return reply(None, 202, _begin(call, finish))


@routes.on("POST", f"{COMPUTE}/updateSchedules")
async def update_schedules(call: Call) -> web.Response:
    instance = _instance_of(call)
    if call.query("api-version") != "2021-03-01-preview":
        return reply(None, 404)
    with _request(call) as body:
        call.cloud.specifications.check(COMPUTES_2021, "ComputeSchedules", body, preview=True)
        schedules = read_schedules(body)
    if not _trouble(call).get("ignore"):
        instance.schedules = schedules
    return reply(None)


@routes.on("POST", f"{COMPUTE}/updateIdleShutdownSetting")
async def update_idle_shutdown(call: Call) -> web.Response:
    instance, version = _instance_of(call), call.query("api-version") or ""
    if version != "2021-07-01" and "preview" not in version:
        return reply(None, 404)
    with _request(call) as body:
        idle = read_idle_shutdown(body.get("idleTimeBeforeShutdown"))
    if not _trouble(call).get("ignore"):
        instance.idle_shutdown = idle
    return reply(None)
