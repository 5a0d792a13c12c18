"""The control API's route that gives a workspace a past: runs that are only records, and take no node."""

import heapq
import random
import time

from aiohttp import web

from ..model import FINAL, Run, Sweep, Work, Workspace
from ..server import Call
from ..wire import Json, error_record, reply
from .control import routes

MEMBERS = {"name", "experiment", "parent", "sweep", "status", "compute", "principal", "nodes", "record", "trials"}
TIMES = ("created", "started", "ended")
TRIALS_AT_ONCE = 4
SEARCH = {
    "objective": {"goal": "Maximize", "primaryMetric": "accuracy"},
    "samplingAlgorithm": {"samplingAlgorithmType": "Random"},
    "searchSpace": {"rate": ["uniform", [0.001, 0.1]]},
}


def _set_status(run: Run, status: str) -> None:
    run.enter(status)
    run.error = error_record("The run failed.", "CommonRuntime") if status == "Failed" else None


def _add(run: Run) -> Run:
    run.workspace.add(run)
    if run.parent and run.parent.sweep:
        run.parent.sweep.trials.append(run)
    return run


def _new_run(call: Call, space: Workspace, wish: Json) -> Run:
    parent = space.runs[wish["parent"]] if "parent" in wish else None
    compute = (
        space.computes[wish["compute"]] if "compute" in wish else parent.compute if parent else space.computes["f16s"]
    )
    creator = call.cloud.directory.principals[wish.get("principal", parent.creator.name if parent else "bob")]
    experiment = parent.experiment if parent else space.experiment(wish.get("experiment", "other-work"))
    sweep = Sweep([], TRIALS_AT_ONCE, None, "infinite_space_size") if wish.get("sweep") else None
    request = {"computeId": f"{space.id}/computes/{compute.name}"} | (SEARCH if sweep else {})
    work = Work(nodes=wish.get("nodes", 1))
    run = Run(space, wish["name"], experiment, creator, compute, work, request, sweep, parent, state="Completed")
    run.created = wish.get("started") or time.time()
    return _add(run)


def _make_up_trials(sweep: Run, count: int) -> None:
    """The same for the same name. The sweep ends after the last of them."""
    chance = random.Random(sweep.name)
    free_at = [sweep.started or sweep.created] * TRIALS_AT_ONCE
    for number in range(count):
        name = f"{sweep.name}_{number}"
        trial = Run(sweep.workspace, name, sweep.experiment, sweep.creator, sweep.compute, sweep.work, {}, None, sweep)
        trial.created = free_at[0]
        trial.started = trial.created + chance.uniform(5, 60)
        trial.ended = trial.started + chance.uniform(60, 1800)
        heapq.heapreplace(free_at, trial.ended)
        _set_status(_add(trial), chance.choices(FINAL, (8, 1, 2))[0])
    if sweep.final:
        sweep.ended = max(free_at) + chance.uniform(1, 30)


def _write(call: Call, space: Workspace, wish: Json) -> None:
    if unknown := wish.keys() - MEMBERS - set(TIMES):
        raise ValueError(f"a run has no {', '.join(unknown)}")
    run = space.runs.get(wish["name"]) or _new_run(call, space, wish)
    vars(run).update({name: wish[name] for name in (*TIMES, "record") if name in wish})
    if "status" in wish:
        _set_status(run, wish["status"])
    if "trials" in wish:
        _make_up_trials(run, wish["trials"])


def _delete(space: Workspace, name: str) -> None:
    doomed = [space.runs[name]] if name in space.runs else list(space.experiments.pop(name.lower()).runs)
    for run in doomed:
        run.experiment.runs.remove(space.runs.pop(run.name))


@routes.on("POST", "{key}/history")
async def write_history(call: Call) -> web.Response:
    space, wishes = call.cloud.workspaces[call.query("workspace") or "ws"], call.json()
    for wish in wishes.get("runs", ()):
        _write(call, space, wish)
    for name in wishes.get("archive", ()):
        if run := space.runs.get(name):
            run.archived, run.record = True, run.record | {"hidden": True}
        else:
            space.experiments[name.lower()].archived = True
    for name in wishes.get("delete", ()):
        _delete(space, name)
    return reply({})
