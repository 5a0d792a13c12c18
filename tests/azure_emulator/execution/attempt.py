"""One go at a job on its nodes, from staging to the last upload."""

import asyncio
import marshal
import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from ..builds import runs_as_root
from ..model import Node, Run
from ..wire import Json
from .caching import Caching
from .node_folder import DeniedData, MissingData, NodeFolder, remove_tree
from .processes import processes
from .site import Site

NODE_MAIN = Path(__file__).with_name("node_main.py")
LOG_SECONDS = 0.2  # between two uploads of a growing log


async def start_supervisor(plan: Json) -> asyncio.subprocess.Process:
    pipe = asyncio.subprocess.PIPE
    command, channels = (sys.executable, "-ISXutf8", NODE_MAIN), [mount["channel"] for mount in plan.get("fuse", ())]
    supervisor = await asyncio.create_subprocess_exec(
        *command, stdin=pipe, stdout=pipe, pass_fds=channels, env={}, cwd="/", start_new_session=True
    )
    assert supervisor.stdin
    supervisor.stdin.write(marshal.dumps(plan))
    return supervisor


class Attempt:
    def __init__(self, site: Site, run: Run, nodes: list[Node], caching: Caching) -> None:
        self.nodes = nodes
        self.failure: str | None = None
        self.preempted = False
        self._site = site
        self._run = run
        self._caching = caching
        self._folders: list[NodeFolder] = []
        self._supervisors: list[asyncio.subprocess.Process] = []
        self._running = 0
        self._over = asyncio.Event()

    @property
    def over(self) -> bool:
        return self._over.is_set()

    def stop(self, grace: float = 0) -> None:
        if grace and self._supervisors:
            for supervisor in self._supervisors:
                assert supervisor.stdin
                supervisor.stdin.write(b"T")
            asyncio.get_running_loop().call_later(grace, self._over.set)
        else:
            self._over.set()

    def preempt(self) -> None:
        self.preempted = True
        for folder in self._folders:
            folder.detach(flush=False)
        self._kill()
        self._over.set()

    async def carry_out(self) -> None:
        readers: list[asyncio.Task[None]] = []
        try:
            plans = self._stage()
            for folder, plan in plans:
                if not self.over:
                    readers.append(asyncio.create_task(self._follow(await self._start_node(plan))))
                    for mount in folder.fuse:
                        mount.node_started()
            if readers:
                await self._supervise()
        except MissingData as uri:
            self._fail(f"Error Code: ScriptExecution.StreamAccess.NotFound\nThe requested stream was not found: {uri}")
        except DeniedData as uri:
            self._fail(
                "Error Code: ScriptExecution.StreamAccess.Authentication\n"
                f"Authentication failed when trying to access the stream: {uri}"
            )
        except OSError as error:
            self._fail(f"The node could not be prepared: {error}")
        finally:
            self._over.set()
            self._kill()
            await asyncio.gather(*readers)
            await self._collect()

    def _stage(self) -> list[tuple[NodeFolder, Json]]:
        token = self._site.issue_run_token()
        plans = []
        for rank, node in enumerate(self.nodes):
            folder = NodeFolder(self._site, self._run, self._caching)
            self._folders.append(folder)
            folder.stage()
            if wanted := list(processes(self._site, self._run, self.nodes, rank, folder, token)):
                cell = self._site.cell(folder.root, node, self.nodes, folder.binds)
                if cell:
                    cell["shared_memory"] = self._run.work.shared_memory
                    self._use_images_user(folder, wanted)
                plan = {"folder": str(folder.work), "processes": wanted, "isolation": cell}
                plans.append((folder, plan | {"fuse": [mount.plan for mount in folder.fuse]}))
                self._running += len(wanted)
        return plans

    def _use_images_user(self, folder: NodeFolder, wanted: list[Json]) -> None:
        """Only root can become another. That one may write in its home, but not where it starts."""
        if os.geteuid() == 0 and not runs_as_root(self._run.workspace, self._run.work.environment):
            folder.root.chmod(0o755)
            folder.home.chmod(0o777)
            for process in wanted:
                process["arguments"][:0] = ["/usr/bin/setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

    async def _start_node(self, plan: Json) -> asyncio.subprocess.Process:
        supervisor = await start_supervisor(plan)
        if not self._supervisors:
            self._run.starts.append([node.address for node in self.nodes])
        self._supervisors.append(supervisor)
        return supervisor

    async def _follow(self, supervisor: asyncio.subprocess.Process) -> None:
        assert supervisor.stdout
        async for line in supervisor.stdout:
            event, _, detail = line.decode(errors="replace").strip().partition(" ")
            if event == "error":
                self._fail(f"The command could not be started: {detail}")
            elif event == "exit" and detail != "0" and not self._run.ending:
                code = int(detail) if int(detail) > 0 else 128 - int(detail)
                self._fail(
                    f"Execution failed. User process '/bin/bash' exited with status code {code}. "
                    "Please check log file 'user_logs/std_log.txt' for error details."
                )
            elif event == "exit":
                self._running -= 1
                if self._running == 0:
                    self._over.set()
        await supervisor.wait()
        self._fail("The node was lost.")

    async def _supervise(self) -> None:
        self._run.started = self._run.started or time.time()
        if not self._run.ending:
            self._run.enter("Running")
        deadline = time.monotonic() + (self._run.work.timeout or float("inf"))
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._over.wait(), LOG_SECONDS)
            if self.over:
                return
            if time.monotonic() > deadline and not self._run.ending:
                self._run.ending = "Canceled"
                self._run.warnings.append(f"The run exceeded its limit of {self._run.work.timeout:g} seconds.")
                return
            for folder in self._folders:
                await folder.stream_logs()

    def _fail(self, message: str) -> None:
        if not self.over:
            self.failure = message
            self._over.set()

    def _kill(self) -> None:
        for supervisor in self._supervisors:
            assert supervisor.stdin
            supervisor.stdin.close()

    async def _collect(self) -> None:
        interrupted = self.preempted or self._run.ending
        if not interrupted:
            self._run.enter("Finalizing")
        for folder in self._folders:
            try:
                await folder.collect(succeeded=not (interrupted or self.failure))
            except OSError as error:
                self.failure = self.failure or f"The job's files could not be uploaded: {error}"
            remove_tree(folder.root)
