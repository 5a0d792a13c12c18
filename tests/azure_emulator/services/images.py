"""The environment service, which only azureml-core's source describes: whether an image exists, and its build."""

from aiohttp import web

from ..builds import image_key, start_build
from ..server import Call
from ..wire import Json, history_error, reply
from .arm import WORKSPACE
from .history import routes, workspace_at

IMAGE = f"{WORKSPACE}/environments/{{name}}/versions/{{version}}/image"


def _environment(call: Call) -> Json:
    asset = workspace_at(call).environments.get((call.parts["name"], call.parts["version"]))
    if asset is None:
        raise history_error(404, f"No environment exists for name: {call.parts['name']}", "NotFoundError")
    return dict(asset["properties"])


@routes.on("GET", rf"environment/v1\.0/{IMAGE}")
async def get_image(call: Call) -> web.Response:
    key = image_key(_environment(call))
    build = workspace_at(call).builds.get(key or "")
    return reply({"imageExistsInRegistry": key is None or bool(build and build.status == "Succeeded")})


@routes.on("POST", rf"environment/v2\.0/{IMAGE}")
async def build_image(call: Call) -> web.Response:
    space = workspace_at(call)
    build = start_build(space, _environment(call), lambda: call.cloud.settings.build_delay)
    return reply({"location": f"{call.cloud.origins['history']}/environment/v1.0{space.id}/operations/{build.id}"}, 202)


@routes.on("GET", rf"environment/v1\.0/{WORKSPACE}/operations/{{build}}")
async def get_build(call: Call) -> web.Response:
    space = workspace_at(call)
    build = space.build_history.get(call.parts["build"])
    if build is None:
        raise history_error(404, "The operation was not found", "NotFoundError")
    blob = f"ImageBuild/{build.id}/build.log"
    await space.artifacts.store(blob, build.log.encode())
    return reply({"status": build.status, "logUrl": space.artifacts.link(blob)})
