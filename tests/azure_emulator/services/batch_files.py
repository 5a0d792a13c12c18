"""Batch: the files of tasks and nodes, which are read from the node and so go with it."""

import mimetypes
import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from ..batch import filters
from ..batch.instance import node_root
from ..batch.model import BatchNode
from ..batch.wire import BatchError, http_time, present, seconds_of, seconds_since, show_time
from ..execution.node_folder import remove_tree
from ..server import Call
from ..storage.blobs import blob_name
from ..wire import Json
from .batch import listing, routes
from .batch_pools import node_of
from .batch_tasks import TASK, task_of

FILES = f"(?:{TASK}|pools/{{pool}}/nodes/{{node}})/files"


@dataclass
class File:
    id: str  # its name below the folder that was asked about
    path: Path
    url: str
    status: os.stat_result
    is_windows: bool

    @property
    def is_directory(self) -> bool:
        return stat.S_ISDIR(self.status.st_mode)

    @property
    def content_type(self) -> str:
        return mimetypes.guess_type(self.path.name)[0] or "application/octet-stream"

    @property
    def mode(self) -> str | None:
        return None if self.is_windows else oct(self.status.st_mode)

    def record(self) -> Json:
        properties = {
            "lastModified": show_time(self.status.st_mtime_ns // 100),
            "contentLength": str(self.status.st_size),  # a string, as recorded; the OpenAPI file says a number
            "contentType": self.content_type,
            "fileMode": self.mode,
        }
        record = {"name": self.id, "url": self.url, "isDirectory": self.is_directory}
        return record if self.is_directory else record | {"properties": present(properties)}


@dataclass
class Folder:
    path: Path
    url: str
    node: BatchNode

    def file(self, name: str) -> File:
        is_windows = self.node.pool.is_windows
        name = (name.replace("\\", "/") if is_windows else name).strip("/")
        with suppress(OSError, ValueError):
            path = self.path / name
            if Path(os.path.realpath(path)).is_relative_to(self.path):
                shown = blob_name(name).replace("/", "\\") if is_windows else blob_name(name)
                return File(shown, path, f"{self.url}/files/{quote(blob_name(name))}", path.stat(), is_windows)
        raise BatchError("FileNotFound")


def _folder_of(call: Call) -> Folder:
    if "node" in call.parts:
        node = node_of(call)
        directory, url = "", node.url
    else:
        task = task_of(call)
        if task.started is None:
            raise BatchError("OperationInvalidForCurrentState", Reason="The task has not run on a node.")
        if task.ended and seconds_since(task.ended) > seconds_of(task.spec["constraints"]["retentionTime"]):
            raise BatchError("TaskFilesCleanedup")
        node, directory, url = task.nodes[0], task.directory(), task.url
    if node.is_gone:
        raise BatchError("NodeNotFound")
    if node.state in ("preempted", "starting"):
        raise BatchError("NodeNotReady")
    root = node_root(node)
    if root is None or not (root / directory).is_dir():
        raise BatchError("FileNotFound")
    return Folder(root / directory, url, node)


@routes.on("GET", FILES)
async def list_files(call: Call) -> web.Response:
    folder, files = _folder_of(call), []
    for parent, folders, names in os.walk(folder.path):
        for name in folders + names:
            with suppress(BatchError):
                files.append(folder.file(os.path.relpath(os.path.join(parent, name), folder.path)))
        if (call.query("recursive") or "").lower() != "true":
            break
    return listing(call, "files", "NodeFile", files, filters.FILES, File.record)


def _wanted_bytes(call: Call, size: int) -> range:
    """`Range` is ignored."""
    text = call.request.headers.get("ocp-range")
    if text is None:
        return range(size)
    span = re.fullmatch(r"bytes=(\d+)-(\d*)", text)
    if not span or (span[2] and int(span[2]) < int(span[1])):
        raise BatchError("InvalidHeaderValue", HeaderName="ocp-range", HeaderValue=text)
    if int(span[1]) >= size:
        raise BatchError("InvalidRange")
    return range(int(span[1]), min(size, int(span[2] or size) + 1))


@routes.on("HEAD", f"{FILES}/(?P<path>.+)")
@routes.on("GET", f"{FILES}/(?P<path>.+)")
async def get_file(call: Call) -> web.Response:
    file = _folder_of(call).file(call.parts["path"])
    headers = {
        "Content-Type": file.content_type,
        "Last-Modified": http_time(file.status.st_mtime_ns // 100),
        "ocp-batch-file-isdirectory": str(file.is_directory),
        "ocp-batch-file-mode": file.mode,
        "ocp-batch-file-url": quote(file.url, safe=""),
    }
    if call.request.method == "HEAD":
        size = 0 if file.is_directory else file.status.st_size
        return web.Response(headers=present(headers) | {"Content-Length": str(size)})
    if not stat.S_ISREG(file.status.st_mode):
        raise BatchError("FileNotFound")
    wanted = _wanted_bytes(call, file.status.st_size)
    try:
        with file.path.open("rb") as stream:
            stream.seek(wanted.start)
            return web.Response(body=stream.read(len(wanted)), headers=present(headers))  # 200 even for a range
    except OSError:
        raise BatchError("FileNotFound") from None


@routes.on("DELETE", f"{FILES}/(?P<path>.+)")
async def delete_file(call: Call) -> web.Response:
    file = _folder_of(call).file(call.parts["path"])
    if not file.is_directory or file.path.is_symlink():
        file.path.unlink(missing_ok=True)
    elif (call.query("recursive") or "").lower() == "true" or not any(file.path.iterdir()):
        remove_tree(file.path)
    else:
        raise BatchError("OperationInvalidForCurrentState", Reason="The directory is not empty.")
    return web.Response()
