"""Resource files and output files. Each link is judged as a client's is, so a bad signature fails as in Azure."""

import asyncio
import glob
import os
import re
from pathlib import Path
from urllib.parse import quote, unquote

from ..execution.mounts import place_file, read_file
from ..storage.access import admit
from ..storage.blobs import SAS_VERSION, Account, Container, blob_name
from ..wire import Json, Refusal
from .model import Failure

NO_SUCH_HOST = 0
PROBLEMS = {404: "NotFound", 403: "AccessDenied", 401: "AccessDenied"}


class Link:
    """A URL of a container or a blob. One that leads out of the emulator is never followed."""

    def __init__(self, url: str, accounts: dict[str, Account]) -> None:
        parts = re.fullmatch(r"https://([^/?]+)/([^/?]+)/?([^?]*)\??(.*)", url)
        host, self._container, blob, self._query = parts.groups() if parts else ("",) * 4
        self._account = next((one for one in accounts.values() if one.host == host.lower()), None)
        self.is_ours = self._account is not None
        self.blob = unquote(blob)
        self.shown = url.partition("?")[0]

    @property
    def container(self) -> Container:
        assert self._account
        return self._account.containers.get(self._container) or Container(self._account, self._container)

    async def status(self, method: str, blob: str, query: str = "", body: bytes = b"") -> int:
        if not self._account:
            return NO_SUCH_HOST
        try:
            query = admit(self._account, self._container, blob, quote(query + self._query, safe="%&=+/:"))
        except Refusal as refusal:
            return refusal.response.status
        headers = {"Host": self._account.host, "x-ms-version": SAS_VERSION, "x-ms-blob-type": "BlockBlob"}
        target = quote(f"/{self._container}/{blob}".rstrip("/")) + "?" + query
        return (await self._account.azurite.send(method, target, headers, body)).status


async def _read_blob(link: Link, blob: str, path: str) -> bytes:
    status = await link.status("HEAD", blob)
    if status == 200 and blob in link.container.blobs:
        return link.container.blobs[blob]
    problem = PROBLEMS.get(status, "DownloadMiscError")
    message = {
        "NotFound": "One of the specified Azure Blob(s) is not found",
        "AccessDenied": "Access for one of the specified Azure Blob(s) is denied",
    }.get(problem, "Miscellaneous error encountered while downloading one of the specified Azure Blob(s)")
    category = "UserError" if status in PROBLEMS else "ServerError"
    raise Failure(f"Blob{problem}", message, category, BlobSource=link.shown, FilePath=path)


async def _read_container(link: Link, prefix: str, path: str) -> dict[str, bytes]:
    status = await link.status("GET", "", "restype=container&comp=list&maxresults=1&")
    if status != 200:
        code = "ResourceContainer" + PROBLEMS.get(status, "ListMiscError")
        message = "One of the specified Azure Blob container(s) could not be listed"
        raise Failure(code, message, ContainerUrl=link.shown, FilePath=path)
    blobs = {name: data for name, data in link.container.blobs.items() if name.startswith(prefix)}
    if blobs:
        await _read_blob(link, min(blobs), path)  # leave to list is not leave to read
    return {f"{path}/{name}": data for name, data in blobs.items()}


async def download(
    file: Json, folder: Path, accounts: dict[str, Account], auto_storage: Account | None, is_windows: bool
) -> None:
    """Raises Failure."""
    path = file.get("filePath") or "."
    if "httpUrl" in file:
        link = Link(file["httpUrl"], accounts)
        files = {path: await _read_blob(link, link.blob, path)}
    else:
        url = file.get("storageContainerUrl", "")
        if auto_storage and not url:
            url = f"https://{auto_storage.host}/{file['autoStorageContainerName']}?{auto_storage.own_sas}"
        files = await _read_container(Link(url, accounts), file.get("blobPrefix", ""), path)
    mode = int(str(file.get("fileMode", "0770")), 8)
    for name, data in files.items():
        relative = os.path.normpath(name.replace("\\", "/") if is_windows else name)
        if not place_file(folder, relative, data, folder, mode):
            message = "Failure encountered creating resource file"
            raise Failure("ResourceFileCreateFailed", message, "ServerError", FilePath=name)


def _matches(pattern: str, prefix: str, folder: Path) -> dict[str, Path]:
    """By the name of the blob. Of a path, only the part from the first wildcard on goes into that name."""
    wildcard = re.search(r"[*?[]", pattern)
    if not wildcard:
        return {prefix or Path(pattern).name: folder / pattern}
    split = pattern.rfind("/", 0, wildcard.start()) + 1
    base = folder / pattern[:split]
    names = sorted(glob.glob(pattern[split:], root_dir=base, recursive=True))
    return {f"{prefix.rstrip('/')}/{name}".lstrip("/"): base / name for name in names}


async def _write_blob(link: Link, blob: str, data: bytes) -> int:
    async with link.container.locks[blob]:
        status = await link.status("PUT", blob, body=data)
        if status == 201:
            link.container.note(blob, data)
        return status


async def upload(
    file: Json, folder: Path, accounts: dict[str, Account], variables: dict[str, str], is_windows: bool
) -> None:
    """A pattern that matches nothing is no error. Raises Failure."""
    pattern = file["filePattern"].replace("\\", "/") if is_windows else file["filePattern"]
    reference = r"%(\w+)%" if is_windows else r"\$(\w+)|\$\{(\w+)\}"
    pattern = re.sub(reference, lambda found: variables.get(found[found.lastindex or 1], found[0]), pattern)
    destination = file["destination"]["container"]
    link = Link(destination["containerUrl"], accounts)
    for blob, path in _matches(pattern, destination.get("path", ""), folder).items():
        data = read_file(Path(os.path.realpath(path)))
        if data is None:
            continue
        # Shielded, so that a task that is stopped cannot leave a blob that only Azurite knows of.
        status = await asyncio.shield(_write_blob(link, blob_name(blob), data)) if link.is_ours else NO_SUCH_HOST
        if status != 201:
            code = {404: "ContainerNotFound", 403: "AccessDenied"}.get(status, "MiscError")
            message = "One of the specified files could not be uploaded"
            raise Failure(f"FileUpload{code}", message, ContainerUrl=link.shown, FilePattern=file["filePattern"])
