"""Moves jobs and tasks from state to state, and gives waiting tasks the slots that are free."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from ..execution.node_folder import remove_tree
from ..execution.site import Site
from ..settings import Settings
from ..storage.blobs import Account
from .execution import Execution
from .instance import node_root
from .model import BatchNode, Failure, Job, Pool, Task, ended_by_user
from .wire import now, seconds_of, seconds_since


class Chores:
    """Work that goes on after a reply."""

    def __init__(self, on_bug: Callable[[BaseException], None]) -> None:
        self._on_bug = on_bug
        self._running: set[asyncio.Task[None]] = set()
        self._timers: set[asyncio.TimerHandle] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        chore = asyncio.create_task(work)
        self._running.add(chore)
        chore.add_done_callback(self._done)
        return chore

    def later(self, seconds: float, action: Callable[[], None]) -> None:
        """With no delay, at once."""

        def act() -> None:
            self._timers.discard(timer)
            try:
                action()
            except Exception as bug:
                self._on_bug(bug)

        if seconds <= 0:
            action()
        else:
            timer = asyncio.get_running_loop().call_later(seconds, act)
            self._timers.add(timer)

    def _done(self, chore: asyncio.Task[None]) -> None:
        self._running.discard(chore)
        if not chore.cancelled() and (bug := chore.exception()):
            self._on_bug(bug)

    async def finish(self) -> None:
        """Waits for what has begun, and drops what has not."""
        while self._running:
            await asyncio.wait(self._running)
        while self._timers:
            self._timers.pop().cancel()


class TaskScheduler:
    def __init__(
        self, site: Site, accounts: dict[str, Account], settings: Callable[[], Settings], chores: Chores
    ) -> None:
        self.on_vacancy: Callable[[BatchNode], None] = lambda _: None
        self._site = site
        self._accounts = accounts
        self._settings = settings
        self._chores = chores
        self._executions: dict[Task, tuple[Execution, asyncio.Task[None]]] = {}
        self._services: dict[Task, Execution] = {}  # preparations that are over, but may have left processes

    # Jobs

    def review(self, job: Job) -> None:
        """After any change to a job or its tasks."""
        if job.state == "disabling" and not job.placed:
            job.enter("disabled")
        if job.state == "active" and job.pool:
            self.dispatch(job.pool)
        self._close_if_done(job)

    def _close_if_done(self, job: Job) -> None:
        wanted = job.state == "active" and job.spec["onAllTasksComplete"] == "terminatejob"
        if wanted and not job.waiting and not job.placed:
            self.terminate_job(job, "AllTasksComplete")

    def watch_the_clock(self, job: Job) -> None:
        limit = job.spec["constraints"]["maxWallClockTime"]

        def expire() -> None:
            if job.spec["constraints"]["maxWallClockTime"] == limit:
                self.terminate_job(job, "MaxWallClockTimeExpiry")

        if seconds_of(limit) != float("inf"):
            self._chores.later(seconds_of(limit) - seconds_since(job.created), expire)

    def disable_job(self, job: Job, running_tasks: str) -> None:
        job.enter("disabling")
        for task in list(job.placed) if running_tasks != "wait" else []:
            self.interrupt(task, running_tasks)
        self.review(job)

    def terminate_job(self, job: Job, reason: str) -> None:
        """Tasks that wait stay active for ever."""

        def complete() -> None:
            if job.state == "terminating":
                job.enter("completed")
                job.ended = job.since

        if job.state not in ("terminating", "completed", "deleting"):
            job.terminate_reason = reason
            self._close(job, "terminating", complete)

    def delete_job(self, job: Job) -> None:
        def forget() -> None:
            for task in *job.tasks.values(), *job.preparations, *job.releases.values():
                self.remove_files(task)
            job.account.deleted_jobs.append(job.account.jobs.pop(job.id.lower()))

        if job.state != "deleting":
            self._close(job, "deleting", forget)

    def _close(self, job: Job, state: str, finish: Callable[[], None]) -> None:
        async def wind_up() -> None:
            await self.settled(*job.placed, *job.preparations)
            for preparation in job.preparations:
                self._release(preparation)
            await self.settled(*job.releases.values())
            for preparation in job.preparations:
                await self.stop_services(preparation)
            self._chores.later(self._settings().operation_delay, finish)

        job.enter(state)
        for task in *job.placed, *job.preparations:
            self.interrupt(task, "terminate")
        self._chores.start(wind_up())

    # Tasks

    def add(self, task: Task) -> None:
        task.job.tasks[task.id.lower()] = task
        task.job.waiting[task] = None

    def interrupt(self, task: Task, how: str) -> None:
        """`how` is requeue or terminate. A task that runs takes a moment: see `settled`."""
        if task in self._executions:
            self._executions[task][0].interrupt(how)
        elif task.state != "completed":
            self._vacate(task)
            if how == "requeue":
                self.put_back(task)
            else:
                task.nodes = []
                self._complete(task, None, ended_by_user())

    async def settled(self, *tasks: Task) -> None:
        if running := [self._executions[task][1] for task in tasks if task in self._executions]:
            await asyncio.wait(running)

    async def stop_services(self, preparation: Task) -> None:
        if preparation in self._services:
            await self._services[preparation].gone()
            self._services.pop(preparation, None)

    def note_new_limit(self, task: Task) -> None:
        if task in self._executions:
            self._executions[task][0].watch_the_clock()

    def put_back(self, task: Task) -> None:
        self.remove_files(task)
        task.enter("active")
        task.nodes, task.subtask_codes = [], {}
        task.started = task.ended = task.exit_code = task.failure = None
        task.job.waiting[task] = None

    @staticmethod
    def remove_files(task: Task) -> None:
        for root in filter(None, map(node_root, task.nodes)):
            remove_tree(root / task.directory())

    def dispatch(self, pool: Pool) -> None:
        free = {node: slots for node in pool.nodes.values() if (slots := node.free_slots)}
        for job in sorted(pool.jobs, key=lambda job: -job.spec["priority"]) if free else []:
            if job.state == "active" and job.waiting:
                for task, nodes in self._choose(pool, job, free):
                    if job.state == "active":
                        self._place(task, nodes)
                self._close_if_done(job)

    @staticmethod
    def _choose(pool: Pool, job: Job, free: dict[BatchNode, int]) -> list[tuple[Task, list[BatchNode]]]:
        """A task with no nodes can never run on this pool. Takes the slots out of `free`."""
        chosen: list[tuple[Task, list[BatchNode]]] = []
        most = job.spec["maxParallelTasks"]
        order = 1 if pool.spec["taskSchedulingPolicy"]["nodeFillType"] == "Pack" else -1
        usable = [node for node in free if free[node] and not _is_barred(node, job)]
        widest = max((free[node] for node in usable), default=0)
        for task in job.waiting:
            if not widest or 0 < most <= len(job.placed) + len(chosen):
                break
            if task.instances > 1 and (pool.slots > 1 or not pool.spec["enableInterNodeCommunication"]):
                chosen.append((task, []))
            elif task.slots <= widest and not task.is_blocked:
                nodes = sorted((node for node in usable if free[node] >= task.slots), key=lambda n: order * free[n])
                if len(nodes) >= task.instances:
                    chosen.append((task, nodes[: task.instances]))
                    for node in nodes[: task.instances]:
                        free[node] -= task.slots
                    widest = max(free[node] for node in usable)
        return chosen

    def _place(self, task: Task, nodes: list[BatchNode]) -> None:
        job = task.job
        del job.waiting[task]
        if not nodes:
            message = "Task cannot be scheduled on the pool associated with the job"
            reason = "A multi-instance task needs inter-node communication, and one task slot per node"
            self._complete(task, None, Failure("TaskSchedulingConstraintFailed", message, Reason=reason))
            return
        job.placed[task], task.nodes = None, nodes
        for node in nodes:
            node.tasks[task] = None
            node.note_load()
            if (spec := job.spec.get("jobPreparationTask")) and job not in node.preparations:
                node.preparations[job] = Task(job, spec["id"], spec, "preparation", [node])
                job.preparations.append(node.preparations[job])
                self._launch(node.preparations[job])
        self._advance(task)

    def _advance(self, task: Task) -> None:
        """Starts a task that has nodes, once they are prepared."""
        job = task.job
        if any(_is_barred(node, job) for node in task.nodes):
            self.interrupt(task, "requeue")
        elif job.spec.get("jobPreparationTask", {}).get("waitForSuccess") and not all(
            node.preparations[job].result for node in task.nodes
        ):
            task.enter("preparing")
        else:
            self._launch(task)

    def _release(self, preparation: Task) -> None:
        job, node = preparation.job, preparation.nodes[0]
        spec = job.spec.get("jobReleaseTask")
        if spec and preparation not in job.releases and node.preparations.get(job) is preparation:
            constraints = {"maxWallClockTime": spec["maxWallClockTime"], "maxTaskRetryCount": 0}
            job.releases[preparation] = Task(job, spec["id"], spec | {"constraints": constraints}, "release", [node])
            self._launch(job.releases[preparation])

    def _launch(self, task: Task) -> None:
        task.enter("running")
        task.started = now()
        execution = Execution(self._site, self._accounts, task)
        self._executions[task] = execution, self._chores.start(self._carry_out(task, execution))

    async def _carry_out(self, task: Task, execution: Execution) -> None:
        try:
            await execution.carry_out()
        except Exception as bug:
            execution.failure = Failure("Unknown", f"The emulator failed: {bug!r}", "ServerError")
            await execution.gone()
            raise
        finally:
            del self._executions[task]
            self._conclude(task, execution)

    def _conclude(self, task: Task, execution: Execution) -> None:
        job, nodes, failure = task.job, task.nodes, execution.failure
        is_task, allowed = task.role == "task", task.spec["constraints"]["maxTaskRetryCount"]
        self._vacate(task)
        if is_task and execution.interruption == "requeue":
            task.requeues, task.last_requeue = task.requeues + 1, now()
            self.put_back(task)
        elif failure and failure.code == "FailureExitCode" and (allowed < 0 or task.retries < allowed):
            task.retries, task.last_retry = task.retries + 1, now()
            (self.put_back if is_task else self._launch)(task)
        else:
            nodes[0].tasks_run += is_task
            nodes[0].tasks_succeeded += is_task and not failure
            self._complete(task, execution.exit_code, failure)
            if task.role == "preparation":
                self._services[task] = execution
                for held in [one for one in nodes[0].tasks if one.job is job and one.state == "preparing"]:
                    self._advance(held)
        self.dispatch(nodes[0].pool)
        self.review(job)

    def _vacate(self, task: Task) -> None:
        task.job.waiting.pop(task, None)
        task.job.placed.pop(task, None)
        for node in task.nodes:
            node.tasks.pop(task, None)
            node.note_load()
            self.on_vacancy(node)

    def _complete(self, task: Task, exit_code: int | None, failure: Failure | None) -> None:
        task.enter("completed")
        task.ended, task.exit_code, task.failure = task.since, exit_code, failure
        job = task.job
        if task.role == "task" and job.state == "active" and job.spec["onTaskFailure"] != "noaction":
            action = task.exit_option("jobAction")
            if action == "terminate":
                self.terminate_job(job, "TaskFailed")
            elif action == "disable":
                self.disable_job(job, "requeue")


def _is_barred(node: BatchNode, job: Job) -> bool:
    preparation = node.preparations.get(job)
    return bool(preparation and preparation.failure and preparation.spec["waitForSuccess"])
