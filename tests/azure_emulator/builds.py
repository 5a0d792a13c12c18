"""The images of a workspace's environments. Nothing is really built: a build takes its time, and may fail."""

import asyncio
import re
from collections.abc import Callable

from .job_request import blob_place
from .model import Build, Workspace
from .wire import Json, compact


def _dockerfile(space: Workspace, environment: Json) -> str | None:
    place = blob_place(space, environment["build"].get("contextUri") or "")
    found = place and place[0].under(place[1]).get(environment["build"].get("dockerfilePath") or "Dockerfile")
    return found.decode(errors="replace") if found else None


def runs_as_root(space: Workspace, environment: Json) -> bool:
    text = _dockerfile(space, environment) if environment.get("build") else None
    return ["root", *re.findall(r"^USER\s+(\w+)", text or "", re.MULTILINE)][-1] in ("root", "0")


def image_key(environment: Json) -> str | None:
    """The same for the same definition, whatever its name. None if there is nothing to build."""
    if not environment.get("condaFile") and not environment.get("build"):
        return None
    return compact([environment.get(name) for name in ("image", "condaFile", "build")])


def start_build(space: Workspace, environment: Json, delay: Callable[[], float]) -> Build:
    """Gives the one that is under way or has succeeded, if there is one."""
    key, loop = str(image_key(environment)), asyncio.get_running_loop()
    if key in space.builds and space.builds[key].status != "Failed":
        return space.builds[key]
    build, began = Build(f"build{len(space.build_history)}"), loop.time()
    space.builds[key] = space.build_history[build.id] = build

    def end() -> None:
        if loop.time() < began + delay():
            loop.call_later(0.05, end)
            return
        is_missing = environment.get("build") and _dockerfile(space, environment) is None
        failure = "failed to read dockerfile: no such file or directory" if is_missing else space.build_failure
        build.status, build.log = (
            ("Failed", f"Step 1/9\n{failure}\n") if failure else ("Succeeded", "Pushed the image\n")
        )
        for waiter in build.waiters:
            waiter()

    loop.call_soon(end)
    return build
