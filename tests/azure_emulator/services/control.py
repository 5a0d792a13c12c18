"""The control API, through which tests disturb the emulator and look inside it."""

import re
import secrets
import time
from dataclasses import asdict
from urllib.parse import quote

from aiohttp import web

from ..catalog import VM_SIZES
from ..faults import Rule
from ..model import FINAL, Compute, LastOperation, Run, Work, Workspace
from ..server import Call, Routes, Service
from ..wire import Json, Refusal, error_record, guid, reply

COMPUTE_SETTINGS = {"size", "kind", "paused", "priority", "quota", "max_nodes", "min_nodes", "node_idle_time"}
COMPUTE_SETTINGS |= {"schedules", "idle_shutdown", "uptime", "has_identity"}

routes = Routes()


def find[T](things: dict[str, T], name: str, kind: str) -> T:
    if name not in things:
        raise Refusal(reply({"error": f"no {kind} {name}"}, 404))
    return things[name]


def _workspace(call: Call) -> Workspace:
    return find(call.cloud.workspaces, call.query("workspace") or "ws", "workspace")


def _run(call: Call) -> Run:
    return find(_workspace(call).runs, call.parts["name"], "job")


def _summary(run: Run) -> Json:
    return {
        "name": run.name,
        "display_name": run.display_name,
        "parent": run.parent and run.parent.name,
        "is_sweep": run.sweep is not None,
        "parameters": run.parameters,
        "status": run.status,
        "compute": run.compute.name,
        "principal": run.creator.name,
        "nodes": run.work.nodes,
        "starts": len(run.starts),
        "addresses": run.starts,
        "created": run.created,
        "started": run.started,
        "ended": run.ended,
        "error": run.error and run.error["error"]["message"],
    }


@routes.on("GET", "{key}/jobs")
async def list_jobs(call: Call) -> web.Response:
    return reply([_summary(run) for run in _workspace(call).runs.values()])


@routes.on("GET", "{key}/jobs/{name}")
async def get_job(call: Call) -> web.Response:
    run = _run(call)
    files = run.workspace.artifacts.under(f"{run.artifacts}/user_logs")
    logs = {name: data.decode(errors="replace") for name, data in files.items()}
    return reply(_summary(run) | {"request": run.request, "logs": logs})


@routes.on("POST", "{key}/jobs/{name}/preempt")
async def preempt(call: Call) -> web.Response:
    call.cloud.scheduler.preempt(_run(call))
    return reply({})


@routes.on("POST", "{key}/jobs/{name}/status")
async def force_status(call: Call) -> web.Response:
    call.cloud.scheduler.force(_run(call), call.json()["status"])
    return reply({})


@routes.on("POST", "{key}/seed")
async def seed(call: Call) -> web.Response:
    """These jobs are records only: they take no node, and change only when forced or cancelled."""
    space = _workspace(call)
    defaults = {"status": "Completed", "compute": "f16s", "experiment": "other-work", "principal": "bob", "age": None}
    wish: Json = defaults | call.json()
    compute = find(space.computes, wish["compute"], "compute")
    creator = find(call.cloud.directory.principals, wish["principal"], "principal")
    status, experiment = wish["status"], space.experiment(wish["experiment"])
    final = status in FINAL
    newest = time.time() - (wish["age"] if wish["age"] is not None else 86400 if final else 0)
    request = {
        "computeId": f"{space.id}/computes/{compute.name}",
        "environmentId": "azureml:AzureML-sklearn-1.0-ubuntu20.04-py38-cpu:33",
    }
    names = [f"seeded_{len(space.runs) + number}_{secrets.token_hex(4)}" for number in range(wish["count"])]
    for number, name in enumerate(names):
        run = Run(space, name, experiment, creator, compute, Work(), request, state=status)
        run.created = newest - (len(names) - 1 - number) * (60 if final else 0.0001)
        if final:
            run.started, run.ended = min(run.created + 10, time.time()), min(run.created + 40, time.time())
        elif status == "Running":
            run.started = run.created
        if status == "Failed":
            run.error = error_record("The run failed.", "CommonRuntime")
        space.add(run)
    return reply(names)


@routes.on("POST", "{key}/computes/{name}")
async def set_compute(call: Call) -> web.Response:
    """With `size`, a name that is new makes a cluster, or whatever `kind` says."""
    space, name, changes = _workspace(call), call.parts["name"], call.json()
    if unknown := changes.keys() - COMPUTE_SETTINGS:
        raise ValueError(f"a compute has no {', '.join(unknown)}")
    if "size" in changes:
        size = find(VM_SIZES, changes.pop("size").lower(), "VM size")
        space.computes.setdefault(name, Compute(name, size, 1, time.time())).size = size
    compute = find(space.computes, name, "compute")
    if "quota" in changes:
        call.cloud.scheduler.quotas[compute.size.family] = int(changes.pop("quota"))
    if "uptime" in changes:
        compute.last_operation = LastOperation("Start", time.time() - changes.pop("uptime"))
    vars(compute).update(changes)
    call.cloud.scheduler.dispatch()
    return reply({})


@routes.on("PUT", "{key}/computes/{name}/trouble")
async def set_trouble(call: Call) -> web.Response:
    if unknown := call.json().keys() - {"refuse", "fail", "ignore", "hang"}:
        raise ValueError(f"there is no trouble {', '.join(unknown)}")
    _workspace(call).troubles[call.parts["name"].lower()] = call.json()
    return reply({})


@routes.on("PUT", "{key}/faults/{name}")
async def set_fault(call: Call) -> web.Response:
    call.cloud.faults.rules[call.parts["name"]] = Rule(**call.json())
    return reply({})


@routes.on("DELETE", "{key}/faults(?:/{name})?")
async def clear_faults(call: Call) -> web.Response:
    faults = call.cloud.faults
    faults.rules = {name: rule for name, rule in faults.rules.items() if call.parts.get("name", name) != name}
    return reply({})


@routes.on("POST", "{key}/settings")
async def change_settings(call: Call) -> web.Response:
    call.cloud.settings.update(call.json())
    return reply(asdict(call.cloud.settings))


@routes.on("POST", "{key}/expire-tokens")
async def expire_tokens(call: Call) -> web.Response:
    call.cloud.directory.expire_tokens()
    if call.json().get("sas"):
        for account in call.cloud.accounts.values():
            account.expire_signatures()
    return reply({})


@routes.on("GET", "{key}/requests")
async def request_log(call: Call) -> web.Response:
    return reply(call.cloud.requests[int(call.query("since") or 0) :])


@routes.on("GET", "{key}/secrets")
async def list_secrets(call: Call) -> web.Response:
    """Each in the forms that it takes in text and in URLs."""
    cloud = call.cloud
    found = {cloud.directory.msi_secret, *cloud.directory.tokens, *cloud.site.run_tokens}
    for principal in cloud.directory.principals.values():
        found |= {principal.secret, principal.assertion}
    for account in cloud.accounts.values():
        found |= {*account.keys, *account.signatures}
    return reply(sorted(found | {quote(secret, safe=safe) for secret in found for safe in ("", "/")}))


@routes.on("GET", "{key}/blobs")
async def list_blobs(call: Call) -> web.Response:
    account = find(call.cloud.accounts, call.query("storage") or _workspace(call).account.name, "storage account")
    containers = account.containers.values()
    return reply({f"{one.name}/{name}": len(data) for one in containers for name, data in one.blobs.items()})


@routes.on("GET", "{key}/bugs")
async def list_bugs(call: Call) -> web.Response:
    return reply(call.cloud.bugs)


@routes.on("POST", "{key}/roles")
async def grant(call: Call) -> web.Response:
    """`holder` is a principal, or else a compute."""
    wish, directory = call.json(), call.cloud.directory
    principal = directory.principals.get(wish["holder"])
    directory.grant(principal.object_id if principal else guid(wish["holder"]), wish["role"], wish["scope"])
    return reply({})


@routes.on("PUT", "{key}/builds")
async def fail_builds(call: Call) -> web.Response:
    _workspace(call).build_failure = call.json().get("failure")
    return reply({})


@routes.on("GET", "{key}/builds")
async def list_builds(call: Call) -> web.Response:
    return reply([build.status for build in _workspace(call).build_history.values()])


@routes.on("POST", "{key}/empty")
async def empty(call: Call) -> web.Response:
    await call.cloud.empty()
    return reply({})


@routes.on("POST", "{key}/reset")
async def reset(call: Call) -> web.Response:
    await call.cloud.reset()
    return reply({})


def control_service(key: str, description: Json) -> Service:
    """Every path starts with `key`, since this API gives away secrets and other users share loopback."""

    async def answer(call: Call) -> web.Response:
        if call.request.path == f"/{key}":
            return reply(description)
        handler = routes.find(call)
        if handler is None or not secrets.compare_digest(call.parts["key"].encode(), key.encode()):
            return reply({"error": "no such route"}, 404)
        try:
            return await handler(call)
        except (KeyError, TypeError, ValueError, re.error) as error:
            return reply({"error": repr(error)}, 400)

    return Service("control", answer, lambda status: Refusal(reply({"error": "internal error"}, status)))
