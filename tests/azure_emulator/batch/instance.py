"""One task's presence on one node: its folders, its variables and its processes."""

import asyncio
import errno
import marshal
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from ..execution.attempt import start_supervisor
from ..execution.node_folder import remove_tree
from ..execution.site import Site
from ..wire import Json
from .model import BatchNode, Failure, Task

CMD_MAIN = Path(__file__).with_name("cmd_main.py")
TRUST_VARIABLES = ("SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")
NODE_FOLDERS = {"SHARED": "shared", "STARTUP": "startup", "STARTUP_WORKING": "startup/wd", "MOUNTS": "fsmounts"}


def node_root(node: BatchNode) -> Path | None:
    return node.disk and node.disk / "tasks"


def _furnish(site: Site, node: BatchNode) -> Path:
    if node.disk is None:
        node.disk = Path(tempfile.mkdtemp(prefix="", dir=site.folder))
        for name in NODE_FOLDERS.values():
            (node.disk / "tasks" / name).mkdir(parents=True)
        (node.disk / "image").mkdir()
        shutil.copy(site.authority, node.disk / "ca.pem")
    return node.disk


def _launch_failure(number: int, text: str) -> Failure:
    if number == errno.ENOENT:
        message = "The system cannot find the file specified"
        return Failure("CommandProgramNotFound", "The specified command program is not found", Message=message)
    return Failure("CommandLaunchFailed", "Failed to launch the specified command line", Message=text)


class Instance:
    """The primary, or a subtask. What its commands leave running lives until `kill`."""

    def __init__(self, site: Site, task: Task, rank: int) -> None:
        self._site = site
        self._task = task
        self._nodes = list(task.nodes)
        self._node = task.nodes[rank]
        self._disk = _furnish(site, self._node)
        self._supervisor: asyncio.subprocess.Process | None = None
        self.shared = self._disk / "tasks" / task.directory()
        self.directory = self._disk / "tasks" / task.directory(rank)
        self.work = self.directory / "wd"
        self.variables = self._variables()

    def make_folders(self) -> None:
        remove_tree(self.shared)
        for folder in self.work, self.directory / "certs":
            folder.mkdir(parents=True)

    def _variables(self) -> dict[str, str]:
        task, node, root = self._task, self._node, self._disk / "tasks"
        job, user = task.job, task.spec["userIdentity"]
        batch: Json = {f"NODE_{name}_DIR": root / folder for name, folder in NODE_FOLDERS.items()}
        batch |= {"ACCOUNT_NAME": job.account.name, "ACCOUNT_URL": f"{job.account.url}/", "POOL_ID": node.pool.id}
        batch |= {"NODE_ID": node.id, "NODE_IS_DEDICATED": str(node.dedicated).lower(), "NODE_ROOT_DIR": root}
        batch |= {"JOB_ID": job.id, "TASK_ID": task.id, "TASK_DIR": self.directory, "TASK_WORKING_DIR": self.work}
        batch |= {"CERTIFICATES_DIR": self.directory / "certs", "TASK_USER": user.get("username", "_azbatch")}
        if automatic := user.get("autoUser"):
            level = "Admin" if automatic["elevationLevel"] == "admin" else "NonAdmin"
            batch["TASK_USER_IDENTITY"] = automatic["scope"].capitalize() + level
        if task.role != "preparation" and (preparation := node.preparations.get(job)):
            folder = root / preparation.directory()
            batch |= {"JOB_PREP_DIR": folder, "JOB_PREP_WORKING_DIR": folder / "wd"}
        if "multiInstanceSettings" in task.spec:
            addresses = [peer.machine.address for peer in self._nodes]
            batch |= {"HOST_LIST": ",".join(addresses), "NODE_LIST": ";".join(addresses)}
            batch |= {"MASTER_NODE": f"{addresses[0]}:6000", "TASK_SHARED_DIR": self.shared}
            batch["IS_CURRENT_NODE_MASTER"] = str(node is self._nodes[0]).lower()
        variables = {"PATH": self._site.path, "HOME": str(self.work), "USER": batch["TASK_USER"]}
        if node.pool.is_windows:
            variables = {"OS": "Windows_NT", "COMPUTERNAME": node.machine.host_name[-15:]}
        variables |= dict.fromkeys(TRUST_VARIABLES, str(self._disk / "ca.pem"))
        for setting in *job.spec.get("commonEnvironmentSettings", []), *task.spec.get("environmentSettings", []):
            variables[setting["name"]] = str(setting.get("value", ""))
        return variables | {f"AZ_BATCH_{name}": str(value) for name, value in batch.items()}

    async def boot(self) -> None:
        settings = self._task.spec.get("containerSettings", {})
        in_image = settings.get("workingDirectory", "").lower() == "containerimagedefault"
        peers = [peer.machine for peer in self._node.pool.nodes.values()]
        plan: Json = {
            "folder": str(self._disk / "image" if in_image else self.work),
            "processes": [],
            "isolation": self._site.cell(self._disk, self._node.machine, peers, {}),
        }
        self._supervisor = await start_supervisor(plan)
        await self._event()

    async def _event(self) -> str:
        assert self._supervisor and self._supervisor.stdout  # noqa: PT018
        event, _, detail = (await self._supervisor.stdout.readline()).decode(errors="replace").strip().partition(" ")
        if event == "error":
            number = re.match(r"\[Errno (\d+)", detail)
            raise _launch_failure(int(number[1]) if number else 0, detail)
        if not event:
            raise Failure("Unknown", "An unknown scheduling error has occurred", "ServerError")
        return detail

    def _linux_arguments(self, line: str) -> list[str]:
        try:
            program, *arguments = shlex.split(line)
        except ValueError as error:
            raise _launch_failure(errno.EINVAL, str(error)) from None
        found = program if "/" in program else shutil.which(program, path=self.variables["PATH"])
        if not found:
            raise _launch_failure(errno.ENOENT, "")
        return [found, *arguments]

    def _windows_arguments(self, line: str, status: Path) -> list[str]:
        shell = re.match(r'(?is)\s*"?(?:[^\s"]*\\)?cmd(?:\.exe)?"?(?:\s+/[dqs])*\s+/c\s*(.*)', line)
        program = re.match(r'\s*(?:"([^"]*)"|(\S*))', line)
        assert program
        name = (program[1] or program[2] or "").replace("\\", "/")
        paths = [self.work / (name + suffix) for suffix in ("", ".exe")]
        if not shell and not any(path.is_relative_to(self._disk) and os.path.isfile(path) for path in paths):
            raise _launch_failure(errno.ENOENT, "")
        if not shell and not name.lower().endswith((".cmd", ".bat")):
            raise _launch_failure(errno.ENOEXEC, "%1 is not a valid Win32 application")
        return [sys.executable, "-ISXutf8", str(CMD_MAIN), str(status), shell[1] if shell else f'"{line}"']

    async def run(self, line: str, starts: list[list[str]]) -> int:
        """The exit code, which is negative after a signal. Adds to `starts`, or raises Failure."""
        assert self._supervisor and self._supervisor.stdin  # noqa: PT018
        status = self._disk / f"status-{id(self)}"
        is_windows = self._node.pool.is_windows
        for name in "stdout.txt", "stderr.txt":  # as recorded, even if there is no such program
            (self.directory / name).touch()
        process = {
            "arguments": self._windows_arguments(line, status) if is_windows else self._linux_arguments(line),
            "variables": self.variables,
            "log": str(self.directory / "stdout.txt"),
            "errors": str(self.directory / "stderr.txt"),
        }
        self._supervisor.stdin.write(b"S" + marshal.dumps(process))
        starts.append([node.machine.address for node in self._nodes])  # now, in case it is killed before it reports
        try:
            await self._event()
        except Failure:
            starts.pop()
            raise
        code = int(await self._event())
        if is_windows and status.exists():
            code = int(status.read_text())
            status.unlink()
        return code

    def kill(self) -> None:
        if self._supervisor and self._supervisor.stdin:
            self._supervisor.stdin.close()

    async def gone(self) -> None:
        self.kill()
        if self._supervisor:
            await self._supervisor.wait()
