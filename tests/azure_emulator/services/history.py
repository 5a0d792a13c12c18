"""The workspace's data plane: discovery and run history."""

from collections.abc import Callable, Iterable
from urllib.parse import quote, urlencode

from aiohttp import web

from ..identity import ML_AUDIENCE, SUBSCRIPTION
from ..model import Experiment, Run, Workspace
from ..openapi import HISTORY
from ..roles import ML
from ..server import Call, Routes, Service
from ..wire import Json, Refusal, error_record, history_error, reply, timestamp
from .arm import WORKSPACE
from .job_records import job_record
from .run_filter import ordered, parse_filter
from .run_records import run_definition, run_details, run_record

ROOT = rf"history/v1\.0/{WORKSPACE}"
EXPERIMENT = "(?:experiments/{experiment}|experimentids/{experiment_id})"
RUN = f"{ROOT}/(?:{EXPERIMENT}/)?runs/{{run}}"
ARTIFACTS = rf"artifact/v2\.0/{WORKSPACE}/artifacts"  # where azureml-core looks for logs

routes = Routes()


def _api(call: Call) -> str:
    return call.cloud.origins["history"]


def workspace_at(call: Call) -> Workspace:
    space = call.cloud.workspaces.get(call.parts["workspace"].lower())
    if space is None or (call.parts["subscription"].lower(), call.parts["group"].lower()) != (
        SUBSCRIPTION,
        space.group,
    ):
        raise history_error(404, f"Workspace {call.parts['workspace']} was not found", "NotFoundError")
    return space


def _experiment(call: Call) -> Experiment:
    name = call.parts.get("experiment", "").lower()
    for key, experiment in workspace_at(call).experiments.items():
        if key == name or experiment.id == call.parts.get("experiment_id"):
            return experiment
    given = call.parts.get("experiment") or call.parts["experiment_id"]
    raise history_error(404, f"Experiment {given} was not found", "NotFoundError")


def _find_run(call: Call, name: str) -> Run | None:
    run = workspace_at(call).runs.get(name)
    scoped = call.parts.keys() & {"experiment", "experiment_id"}
    return None if run and scoped and run.experiment is not _experiment(call) else run


def _run(call: Call, name: str | None = None) -> Run:
    name = name or call.parts.get("run", "")
    if run := _find_run(call, name):
        return run
    raise history_error(404, f"Run runId={name} was not found", "NotFoundError")


def _body(call: Call, definition: str) -> Json:
    # The retired Python SDK spells it `orderby`.
    body = {"orderBy" if key == "orderby" else key: value for key, value in call.json().items()}
    call.cloud.specifications.check(HISTORY, definition, body)
    return body


def _query_options(call: Call) -> Json:
    options = {name: call.query(f"${name}") for name in ("filter", "orderBy", "continuationToken")}
    return options | {"top": int(call.query("$top") or 0)}


def _page[T](
    call: Call,
    options: Json,
    members: Callable[[], list[T]],
    show: Callable[[T], Json],
    key: str = "$continuationtoken",
) -> web.Response:
    """`top` is the size of a page, not of the whole answer."""
    size = call.cloud.settings.run_page
    top = options.get("top") or size
    if not isinstance(top, int) or top < 0:
        raise ValueError("top must be a positive whole number.")
    items, token = call.cloud.pager.page(members, options.get("continuationToken"), min(top, size))
    body: Json = {"value": [show(item) for item in items]}
    call.entry["items"] = len(items)
    if token:
        kept = {name: value for name, value in call.request.query.items() if name.lower() != key.lower()}
        query = urlencode(kept | {key: token}, safe="$", quote_via=quote)
        link = f"{_api(call)}{call.request.rel_url.raw_path}?{query}" if call.request.method == "GET" else None
        body |= {"continuationToken": token, "nextLink": link}
    return reply(body)


def _run_page(call: Call, options: Json, runs: Iterable[Run], order: str = "CreatedUtc desc") -> web.Response:
    def members() -> list[Run]:
        return ordered(list(filter(parse_filter(options.get("filter")), runs)), options.get("orderBy") or order)

    return _page(call, options, members, lambda run: run_record(run, _api(call)))


@routes.on("POST", f"{ROOT}/experiments:query")
async def query_experiments(call: Call) -> web.Response:
    options = _body(call, "ExperimentQueryParams")
    if options.get("filter"):
        raise ValueError("The emulator cannot filter experiments.")
    shown = {"all": (False, True), "archivedonly": (True,)}.get(str(options.get("viewType")).lower(), (False,))
    experiments = [experiment for experiment in workspace_at(call).experiments.values() if experiment.archived in shown]

    def show(experiment: Experiment) -> Json:
        return {
            "experimentId": experiment.id,
            "name": experiment.name,
            "description": None,
            "createdUtc": timestamp(experiment.created),
            "tags": {},
            "archivedTime": timestamp(experiment.created) if experiment.archived else None,
            "retainForLifetimeOfWorkspace": False,
            "artifactLocation": None,
        }

    return _page(call, options, lambda: experiments, show)


@routes.on("POST", f"{ROOT}/{EXPERIMENT}/runs:query")
async def query_runs(call: Call) -> web.Response:
    return _run_page(call, _body(call, "QueryParams"), _experiment(call).runs)


@routes.on("GET", f"{ROOT}/computes/{{compute}}/runs")
async def runs_of_compute(call: Call) -> web.Response:
    if call.query("$filter") and not call.cloud.settings.compute_filters:
        raise ValueError("The filter is not supported.")
    name = call.parts["compute"].lower()
    runs = (run for run in workspace_at(call).runs.values() if run.compute.name.lower() == name)
    return _run_page(call, _query_options(call), runs)


@routes.on("GET", f"{RUN}/children")
async def children(call: Call) -> web.Response:
    parent = _run(call)
    runs = (run for run in parent.experiment.runs if run.parent is parent)
    return _run_page(call, _query_options(call), runs, order="CreatedUtc")


@routes.on("POST", f"{ROOT}/{EXPERIMENT}/runs/runIds")
async def runs_by_id(call: Call) -> web.Response:
    _experiment(call)
    body: Json = {"runs": {}, "errors": {}}
    for name in _body(call, "GetRunsByIds").get("runIds") or []:
        if run := _find_run(call, name):
            body["runs"][name] = run_record(run, _api(call))
        else:
            body["errors"][name] = error_record(f"Run runId={name} was not found", "run-history", "NotFoundError")
    call.entry["items"] = len(body["runs"])
    return reply(body)


@routes.on("GET", RUN)
async def get_run(call: Call) -> web.Response:
    return reply(run_record(_run(call), _api(call)))


@routes.on("GET", f"{RUN}/details")
async def get_details(call: Call) -> web.Response:
    return reply(run_details(_run(call), _api(call)))


@routes.on("POST", f"{ROOT}/rundata")
async def run_data(call: Call) -> web.Response:
    body = _body(call, "GetRunDataRequest")
    run = _run(call, body.get("runId"))
    return reply(
        {
            "runMetadata": run_record(run, _api(call)) if body.get("selectRunMetadata") else None,
            "runDefinition": run_definition(run) if body.get("selectRunDefinition") else None,
            "jobSpecification": job_record(run, _api(call))["properties"]
            if body.get("selectJobSpecification")
            else None,
            "systemSettings": None,
        }
    )


@routes.on("GET", f"{ROOT}/{EXPERIMENT}/runs/{{run}}/artifacts/(?P<prefix>prefix/)?contentinfo")
@routes.on("GET", rf"{ARTIFACTS}/(?P<prefix>prefix/)contentinfo/ExperimentRun/dcid\.{{run}}/(?P<path>.*)")
async def artifact_links(call: Call) -> web.Response:
    run, path = _run(call), call.parts.get("path") or call.query("path") or ""
    names = sorted(name for name in run.workspace.artifacts.under(run.artifacts) if name.startswith(path))

    def show(name: str) -> Json:
        link = run.workspace.artifacts.link(f"{run.artifacts}/{name}")
        return {
            "contentUri": link,
            "origin": "ExperimentRun",
            "container": f"dcid.{run.name}",
            "path": name,
            "tags": None,
        }

    if "prefix" in call.parts:
        options = {"continuationToken": call.query("continuationToken")}
        return _page(call, options, lambda: names, show, key="continuationToken")
    if path not in names:
        raise history_error(404, f"Artifact {path} was not found", "NotFoundError")
    return reply(show(path))


def _discovery(call: Call) -> web.Response:
    # In Azure these name older hosts. Here they lead nowhere, for clients must take `api`.
    older = (
        "catalog",
        "experimentation",
        "gallery",
        "history",
        "hyperdrive",
        "labeling",
        "modelmanagement",
        "pipelines",
    )
    retired = dict.fromkeys(older, f"{_api(call)}/retired")
    return reply({"api": _api(call)} | retired | {"studio": "https://ml.azure.localhost"})


async def _answer(call: Call) -> web.Response:
    if call.request.path == "/discovery":
        return _discovery(call)
    is_datastore = call.request.path.startswith("/datastore/")
    bearer = call.request.headers.get("Authorization", "").removeprefix("Bearer ")
    if is_datastore and bearer in call.cloud.site.run_tokens and (handler := routes.find(call)):
        return await handler(call)
    token = call.token
    if token is None or token.expired or token.audience not in (call.cloud.origins["arm"], ML_AUDIENCE):
        raise history_error(401, "The bearer token is missing, expired or for another audience.", "Auth")
    handler = routes.find(call)
    if handler is None:
        return reply(None, 404)
    builds = call.request.method == "POST" and call.request.path.startswith("/environment/")
    reading = "datastores/listSecrets/action" if is_datastore else "experiments/runs/read"
    action = f"{ML}/{'environments/build/action' if builds else reading}"
    scope = WORKSPACE.format_map(call.parts)
    if not call.cloud.directory.allows(token.principal.object_id, action, f"/{scope}"):
        raise history_error(403, f"Identity does not have permissions for {action} actions.", "ForbiddenError")
    try:
        return await handler(call)
    except ValueError as error:
        raise history_error(400, str(error), "BadArgument") from None


def _error(status: int) -> Refusal:
    if status == 429:
        return history_error(429, "Received too many requests in a short amount of time.", "QuotaExceeded")
    return history_error(status, "InternalServerError", code="ServiceError")


RUN_HISTORY = Service("history", _answer, _error)
