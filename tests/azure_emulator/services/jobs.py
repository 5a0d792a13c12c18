"""ARM: submitting, reading, listing and cancelling jobs."""

from aiohttp import web

from ..identity import ML_AUDIENCE, SUBSCRIPTION
from ..job_request import check_labels, read_job
from ..model import Run
from ..roles import BLOBS
from ..server import Call
from ..wire import LOCATION, PROVIDER, Json, bad_argument, frontend_error, guid, reply, string_map
from .arm import REGION, WORKSPACE, checked_body, own_url, page, routes, workspace_of
from .job_records import job_record, properties_of, tags_of

JOB = f"{WORKSPACE}/jobs/{{name}}"
VIEWS = {"activeonly": (False,), "archivedonly": (True,), "all": (False, True)}


def _show(call: Call, run: Run) -> Json:
    return job_record(run, call.cloud.origins["history"])


def _run_of(call: Call) -> Run:
    run = workspace_of(call).runs.get(call.parts["name"])
    if run is None:
        raise frontend_error(404, f"Job {call.parts['name']} not found.", "NotFound", "JobNotFound")
    return run


@routes.on("PUT", JOB)
async def put_job(call: Call) -> web.Response:
    space, name, scheduler = workspace_of(call), call.parts["name"], call.cloud.scheduler
    body = checked_body(call, "JobBaseResource")
    try:
        sent = body["properties"]
        if run := space.runs.get(name):
            check_labels(sent)
            run.archived = bool(sent.get("isArchived"))
            run.tags |= string_map(sent.get("tags"))
            return reply(_show(call, run))
        run = read_job(space, name, sent, call.principal, scheduler.quotas, call.cloud.accounts)
        _show(call, run)  # a body that cannot be shown must not become a job
    except (AttributeError, KeyError, TypeError, ValueError) as error:  # what the OpenAPI check leaves open
        raise bad_argument(f"The job is malformed: {error!r}") from None
    # With none named it is the compute's identity, and Azure gives that no role by itself.
    as_user = (sent.get("identity") or {}).get("identityType", "").lower() == "useridentity"
    own_token = call.cloud.directory.tokens.get(call.request.headers.get("x-azureml-token", ""))
    if as_user and (own_token is None or own_token.audience != ML_AUDIENCE):
        raise bad_argument("A job with UserIdentity needs a token for Azure ML in x-azureml-token.")
    holder = call.principal.object_id if as_user else guid(run.compute.name)
    run.work.has_blob_role = call.cloud.directory.allows(holder, f"{BLOBS}/read", space.account.id, on_data=True)
    scheduler.submit(run)
    return reply(_show(call, run), 201, {"Location": own_url(call, f"{space.id}/jobs/{name}")})


@routes.on("GET", JOB)
async def get_job(call: Call) -> web.Response:
    return reply(_show(call, _run_of(call)))


@routes.on("GET", f"{WORKSPACE}/jobs")
async def list_jobs(call: Call) -> web.Response:
    space = workspace_of(call)
    archived = VIEWS.get((call.query("listViewType") or "ActiveOnly").lower())
    if archived is None:
        raise bad_argument("listViewType must be ActiveOnly, ArchivedOnly or All.")
    kind, tag = (call.query("jobType") or "").lower(), call.query("tag")
    properties = [one.partition("=") for one in (call.query("properties") or "").split(",") if one]

    def wanted(run: Run) -> bool:
        if run.parent or run.archived not in archived or kind not in ("", "sweep" if run.sweep else "command"):
            return False
        if tag and tag not in tags_of(run):
            return False
        own = properties_of(run) if properties else {}
        return all(key in own and (not equals or own[key] == value) for key, equals, value in properties)

    size = call.cloud.settings.job_page
    return reply(page(call, lambda: space.newest_runs(wanted), size, lambda run: _show(call, run)))


def _cancel_progress(call: Call, run: Run, body: Json | None) -> web.Response:
    if run.final:
        return reply(None)
    operation = f"mfeOperationResults/jc:{run.workspace.guid}:{run.name}"
    location = own_url(call, f"/subscriptions/{SUBSCRIPTION}/providers/{PROVIDER}/locations/{LOCATION}/{operation}")
    return reply(body, 202, {"Location": location, "x-ms-async-operation-timeout": "PT1H"})


@routes.on("POST", f"{JOB}/cancel")
async def cancel_job(call: Call) -> web.Response:
    run = _run_of(call)
    if run.final:
        raise bad_argument(f"The run {run.name} is in terminal status, it can't be canceled.")
    call.cloud.scheduler.end(run)
    return _cancel_progress(call, run, None)


@routes.on("GET", f"{REGION}/mfeOperationResults/{{operation}}")
async def poll_cancel(call: Call) -> web.Response:
    owner, _, name = call.parts["operation"].rpartition(":")
    for space in call.cloud.workspaces.values():
        if owner == f"jc:{space.guid}" and name in space.runs:
            return _cancel_progress(call, space.runs[name], {})
    raise frontend_error(404, f"Operation {call.parts['operation']} not found.", "NotFound")
