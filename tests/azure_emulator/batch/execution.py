"""One go at a task, from the first download to the last upload."""

import asyncio
import signal
from collections.abc import Coroutine, Iterable
from typing import Any

from ..execution.site import Site
from ..storage.blobs import Account
from ..wire import Json
from .instance import Instance
from .model import Failure, Task, ended_by_user
from .transfers import download, upload
from .wire import seconds_of, seconds_since

CONTROL_C_EXIT = -1073741510


async def _together(steps: Iterable[Coroutine[Any, Any, None]]) -> None:
    """The first to fail ends the others."""
    try:
        async with asyncio.TaskGroup() as group:
            for step in steps:
                group.create_task(step)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


class Execution:
    def __init__(self, site: Site, accounts: dict[str, Account], task: Task) -> None:
        self.exit_code: int | None = None
        self.failure: Failure | None = None
        self.interruption: str | None = None  # requeue or terminate
        self._task = task
        self._accounts = accounts
        self._pool = task.nodes[0].pool
        self._instances = [Instance(site, task, rank) for rank in range(len(task.nodes))]
        self._step: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._earlier_starts = len(task.starts)

    def interrupt(self, how: str) -> None:
        """At once and without warning. Nothing is uploaded."""
        if self.interruption != "terminate":
            self.interruption = how
        self._abort(ended_by_user())

    def watch_the_clock(self) -> None:
        """Again after each change of the limit."""
        if self._timer:
            self._timer.cancel()
        left = seconds_of(self._task.spec["constraints"]["maxWallClockTime"]) - seconds_since(self._task.started or 0)
        if left != float("inf") and self.exit_code is None:
            failure = ended_by_user(Message="The maximum execution time configured on the task was exceeded")
            self._timer = asyncio.get_running_loop().call_later(left, self._abort, failure)

    def _abort(self, failure: Failure) -> None:
        self.failure = failure
        if self._step:
            self._step.cancel()
        self.kill()

    def kill(self) -> None:
        for instance in self._instances:
            instance.kill()

    async def gone(self) -> None:
        self.kill()
        for instance in self._instances:
            await instance.gone()

    async def carry_out(self) -> None:
        """What a job's preparation leaves running stays, until `kill`."""
        if not self.interruption:
            self.watch_the_clock()
            await self._attempt(self._work())
        if self._timer:
            self._timer.cancel()
        if self.exit_code is None and len(self._task.starts) > self._earlier_starts:
            self.exit_code = CONTROL_C_EXIT if self._pool.is_windows else self._as_reported(-signal.SIGKILL)
        if self._task.role != "preparation" or self.failure:
            await self.gone()
        succeeded = not self.failure
        for file in self._task.spec.get("outputFiles", []):
            condition = file["uploadOptions"]["uploadCondition"].lower()
            if not self.interruption and condition != ("taskfailure" if succeeded else "tasksuccess"):
                primary = self._instances[0]
                await self._attempt(
                    upload(file, primary.work, self._accounts, primary.variables, self._pool.is_windows)
                )

    async def _attempt(self, step: Coroutine[Any, Any, None]) -> None:
        self._step = asyncio.create_task(step)
        await asyncio.wait([self._step])
        try:
            if not self._step.cancelled():
                self._step.result()
        except Failure as failure:
            self.failure = self.failure or failure
        except OSError as error:
            message = "Failure encountered creating resource directory for the task"
            self.failure = self.failure or Failure("ResourceDirectoryCreateFailed", message, Message=str(error))

    def _check_against_pool(self) -> None:
        spec = self._task.spec
        if "containerSettings" in spec and "containerConfiguration" not in self._pool.machine:
            raise Failure("ContainerPoolNotSupported", "The compute node does not support container feature")
        if "containerSettings" not in spec and "containerConfiguration" in self._pool.machine:
            raise Failure("ContainerInvalidSettings", "Container-enabled compute node requires task container settings")
        user = spec["userIdentity"].get("username")
        if user and user not in (account["name"] for account in self._pool.spec.get("userAccounts", [])):
            raise Failure("UserAccountNotFound", "The specified user account does not exist on the pool", UserName=user)

    async def _work(self) -> None:
        for instance in self._instances:
            instance.make_folders()
        self._check_against_pool()
        await _together(self._stage(instance) for instance in self._instances)
        if "multiInstanceSettings" in self._task.spec:
            await _together(self._coordinate(rank) for rank in range(len(self._instances)))
        self._judge(await self._instances[0].run(self._task.spec["commandLine"], self._task.starts))

    async def _stage(self, instance: Instance) -> None:
        spec: Json = self._task.spec
        files = [
            (file, instance.shared) for file in spec.get("multiInstanceSettings", {}).get("commonResourceFiles", [])
        ]
        if instance is self._instances[0]:
            files += [(file, instance.work) for file in spec.get("resourceFiles", [])]
        for file, folder in files:
            await download(file, folder, self._accounts, self._pool.account.storage, self._pool.is_windows)
        await instance.boot()

    async def _coordinate(self, rank: int) -> None:
        line = self._task.spec["multiInstanceSettings"]["coordinationCommandLine"]
        code = self._task.subtask_codes[rank] = await self._instances[rank].run(line, [])
        if code:
            self._judge(code)

    def _as_reported(self, code: int) -> int:
        """Docker, like a shell, adds the number of a signal to 128."""
        return 128 - code if code < 0 and "containerSettings" in self._task.spec and not self._pool.is_windows else code

    def _judge(self, code: int) -> None:
        self.exit_code = self._as_reported(code)
        if code:
            message = "The task exited with an exit code representing a failure"
            raise Failure("FailureExitCode", message, Message="The task process exited with an unexpected exit code")
