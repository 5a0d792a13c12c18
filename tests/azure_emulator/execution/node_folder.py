"""The files of one node during one attempt: code, inputs, outputs and logs."""

import os
import shutil
import tempfile
from pathlib import Path

from ..model import Binding, Run
from ..storage.blobs import Container
from .caching import Caching
from .fuse.blob_store import BlobStore
from .fuse.mount import FuseMount
from .fuse.share_store import ShareStore
from .fuse.store import Store, join
from .mounts import Mount, files_in, place_file, read_file
from .site import Site

STREAMED = ("user_logs", "logs")
KEPT = ("outputs", "logs")  # across a preemption


class MissingData(Exception):
    pass


class DeniedData(Exception):
    pass


def remove_tree(folder: Path) -> None:
    """Also where a job has taken away its own permissions."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, names, _ in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)


class NodeFolder:
    def __init__(self, site: Site, run: Run, caching: Caching) -> None:
        self._site = site
        self._run = run
        self._caching = caching
        self.root = Path(tempfile.mkdtemp(prefix="", dir=site.folder))
        self.work = self.root / "wd"
        self.home = self.root / "home"
        self._scratch = self.root / "scratch"
        self.paths: dict[Binding, str] = {}
        self.binds: dict[str, str] = {}  # under isolation without FUSE, the share folder for each mount point
        self.fuse: list[FuseMount] = []
        self._mounts: list[Mount | FuseMount] = []
        self._uploads: list[tuple[Path, Container, str]] = []
        self._streamed: dict[str, tuple[int, int]] = {}

    def stage(self) -> None:
        for folder in self.work / "user_logs", self.work / "outputs", self.work / "logs", self.home, self._scratch:
            folder.mkdir(parents=True)
        if self._run.work.code:
            container, path = self._run.work.code
            single = {Path(path).name: container.blobs[path]} if path in container.blobs else {}
            self._place(self.work, container.under(path) or single)
        if self._run.starts:
            for name in KEPT:
                self._place(self.work / name, self._run.workspace.artifacts.under(f"{self._run.artifacts}/{name}"))
        for binding in self._run.work.bindings:
            self.paths[binding] = binding.uri if binding.mode == "direct" else str(self._bind(binding))

    def _place(self, folder: Path, files: dict[str, bytes]) -> None:
        for name, data in files.items():
            place_file(folder, name, data, self._scratch)

    def _reach(self, binding: Binding) -> Container | Path:
        place = binding.datastore.place
        has_credential = not binding.by_url and self._run.workspace.account.allows_keys()
        if not has_credential and not self._run.work.has_blob_role:
            raise DeniedData(binding.uri)
        if isinstance(place, Path) or not binding.by_url:
            return place
        if place.name not in place.account.containers:
            raise MissingData(binding.uri)
        return place.account.containers[place.name]

    def _bind(self, binding: Binding) -> Path:
        folder = self.root / "data" / (binding.name if binding.is_output else f"INPUT_{binding.name}")
        folder.mkdir(parents=True)
        path = binding.path.replace("${{name}}", self._run.name)
        parent, _, file = path.rpartition("/") if binding.is_file else (path, "", "")
        place = self._reach(binding)
        if isinstance(place, Path):
            if not binding.is_output and not (place / path).exists():
                raise MissingData(binding.uri)
            self._bind_share(binding, place, parent, file, folder)
        else:
            if not binding.is_output and not (path in place.blobs if binding.is_file else place.under(path)):
                raise MissingData(binding.uri)
            self._bind_blobs(binding, place, parent, file, folder)
        return folder / file

    def _bind_share(self, binding: Binding, share: Path, prefix: str, file: str, folder: Path) -> None:
        source, isolation = share / prefix, self._site.isolation
        source.mkdir(parents=True, exist_ok=True)
        if binding.mode == "download":
            files = {name: read_file(source / name) for name in ([file] if file else files_in(source))}
            self._place(folder, {name: data for name, data in files.items() if data is not None})
        elif isolation and isolation.has_fuse:
            store = ShareStore(source.resolve(), isolation.links, isolation.secret, self._scratch)
            self._serve(binding, store, prefix, folder)
        elif isolation:
            self.binds[str(folder)] = str(source.resolve())
        else:
            folder.rmdir()
            folder.symlink_to(source.resolve())

    def _bind_blobs(self, binding: Binding, container: Container, prefix: str, file: str, folder: Path) -> None:
        if binding.mode == "download":
            self._place(folder, {file: container.blobs[join(prefix, file)]} if file else container.under(prefix))
        elif binding.mode == "upload":
            self._uploads.append((folder, container, prefix))
        elif self._site.isolation and self._site.isolation.has_fuse:
            self._serve(
                binding, BlobStore(container, prefix, None if binding.is_output else file or None), prefix, folder
            )
        else:
            watcher = self._site.watcher if binding.mode == "readwritemount" else None
            delay = self._caching.mount + self._caching.kernel
            self._mounts.append(Mount(container, prefix, folder, self._scratch, watcher, file or None, delay))

    def _serve(self, binding: Binding, store: Store, prefix: str, folder: Path) -> None:
        read_only = binding.mode == "readonlymount"
        self.fuse.append(FuseMount(store, prefix, folder, self._scratch, self._caching, self._site.faults, read_only))
        self._mounts.append(self.fuse[-1])

    async def stream_logs(self) -> None:
        for name in (f"{folder}/{name}" for folder in STREAMED for name in files_in(self.work / folder)):
            try:
                status = os.lstat(self.work / name)
            except OSError:
                continue
            if self._streamed.get(name) != (status.st_size, status.st_mtime_ns):
                self._streamed[name] = status.st_size, status.st_mtime_ns
                await self._upload(self.work / name, self._run.workspace.artifacts, f"{self._run.artifacts}/{name}")

    def detach(self, *, flush: bool) -> None:
        for mount in self._mounts:
            mount.detach(flush=flush)

    async def collect(self, *, succeeded: bool) -> None:
        """Outputs in Upload mode are sent only after success."""
        self.detach(flush=True)
        for mount in self._mounts:
            await mount.sent()
        await self.stream_logs()
        artifacts = (self.work / "outputs", self._run.workspace.artifacts, f"{self._run.artifacts}/outputs")
        for folder, container, prefix in [artifacts, *(self._uploads if succeeded else [])]:
            for name in files_in(folder):
                await self._upload(folder / name, container, f"{prefix}/{name}".lstrip("/"))

    @staticmethod
    async def _upload(path: Path, container: Container, blob: str) -> None:
        data = read_file(path)
        if data is not None and container.blobs.get(blob) != data:
            await container.store(blob, data)
