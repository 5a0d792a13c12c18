"""Moves runs from state to state, and gives waiting ones the nodes that are free."""

import asyncio
import itertools
import json
import secrets
import time
from collections.abc import Callable

from ..builds import image_key, start_build
from ..catalog import CORE_QUOTAS
from ..model import FINAL, Compute, Node, Run
from ..settings import Settings
from ..wire import error_record
from .attempt import Attempt
from .caching import Caching
from .site import Site

INSTANCE_JOBS_PER_CORE = 2
BUILD_LOG = "azureml-logs/20_image_build_log.txt"


class Scheduler:
    def __init__(self, site: Site, settings: Settings, on_bug: Callable[[BaseException], None]) -> None:
        self.site = site
        self.settings = settings
        self.quotas = dict(CORE_QUOTAS)
        self._on_bug = on_bug
        self._chores: set[asyncio.Task[None]] = set()
        self._attempts: dict[Run, tuple[Attempt, asyncio.Task[None]]] = {}
        self._contenders: dict[Compute, None] = {}  # the computes that have a queue
        # A random second byte keeps the nodes of emulators that run side by side apart.
        network = 1 + secrets.randbelow(254)
        self.addresses = (f"127.{network}.{n // 250 % 256}.{n % 250 + 4}" for n in itertools.count())

    def submit(self, run: Run) -> None:
        run.workspace.add(run)
        loop = asyncio.get_running_loop()
        if run.sweep:
            run.enter("Running")
            run.started = run.created
            loop.call_soon(self._advance_sweep, run)
            if run.sweep.timeout:
                loop.call_later(run.sweep.timeout, self.end, run)
        else:
            loop.call_soon(self._await_image, run)

    def end(self, run: Run, state: str = "Canceled") -> None:
        """Stops whatever the run has on nodes, and brings it to a final state."""
        if run.final or run.ending:
            return
        run.ending, run.forced_status = state, None
        if state == "Canceled":
            run.enter("CancelRequested")
        if run in self._attempts:
            self._attempts[run][0].stop(self.settings.cancel_grace)
        elif run.sweep:
            for trial in run.sweep.trials:
                self.end(trial)
            self._advance_sweep(run)
        else:
            run.compute.queue.pop(run, None)
            self._finish(run, state)

    def force(self, run: Run, status: str | None) -> None:
        if run.final:
            run.forced_status = status
        elif status in FINAL:
            self.end(run, status)
        else:
            run.forced_status = status
            run.started = run.started or (time.time() if status == "Running" else None)

    def preempt(self, run: Run) -> None:
        if run.state != "Running" or run not in self._attempts or self._attempts[run][0].over:
            raise ValueError(f"{run.name} is not running on a node")
        self._attempts[run][0].preempt()

    def cores_in_use(self, family: str) -> int:
        computes = [(run.compute, len(attempt.nodes)) for run, (attempt, _) in self._attempts.items()]
        return sum(c.size.cores * nodes for c, nodes in computes if c.size.family == family and not c.is_instance)

    def dispatch(self) -> None:
        for compute in list(self._contenders):
            free = self._free_nodes(compute)
            chosen = []
            for run in compute.queue:
                if free <= 0:
                    break
                if run.work.nodes <= free:
                    chosen.append(run)
                    free -= run.work.nodes
            for run in chosen:
                del compute.queue[run]
                caching = Caching.of_job(run.work.variables, self.settings.fuse_cache_timeout)
                attempt = Attempt(self.site, run, [self._take_node(run) for _ in range(run.work.nodes)], caching)
                self._attempts[run] = attempt, asyncio.create_task(self._carry_out(run, attempt))
            if not compute.queue:
                del self._contenders[compute]

    async def stop_all(self, runs: list[Run]) -> None:
        for run in runs:
            self.end(run)
        for attempt, _ in self._attempts.values():
            attempt.stop()
        await asyncio.gather(*(task for _, task in self._attempts.values()))

    def _free_nodes(self, compute: Compute) -> int:
        if compute.paused:
            return 0
        if compute.is_instance:
            return compute.size.cores * INSTANCE_JOBS_PER_CORE - len(compute.busy)
        cores = self.quotas[compute.size.family] - self.cores_in_use(compute.size.family)
        return min(compute.max_nodes - len(compute.busy), cores // compute.size.cores)

    def _take_node(self, run: Run) -> Node:
        compute = run.compute
        node = next((node for node in compute.nodes if not node.run), None)
        if node is None:
            shared = compute.is_instance and compute.nodes
            node = Node(compute.name, compute.nodes[0].address if shared else next(self.addresses))
            compute.nodes.append(node)
        node.run = run
        return node

    def _await_image(self, run: Run) -> None:
        if run.final or not image_key(run.work.environment):
            self._prepare(run)
            return
        build = start_build(run.workspace, run.work.environment, lambda: self.settings.build_delay)

        def go_on() -> None:
            if run.final:
                return
            if build.status == "Failed":
                self._chores.add(task := asyncio.create_task(self._fail_with_log(run, build.log)))
                task.add_done_callback(self._chores.discard)
            elif run.compute.has_identity:
                self._prepare(run)
            else:
                self._finish(
                    run, "Failed", "Failed to pull the Docker image: the compute has no identity for the registry."
                )

        if build.status == "Running":
            run.enter("Preparing")
            build.waiters.append(go_on)
        else:
            go_on()

    async def _fail_with_log(self, run: Run, log: str) -> None:
        await run.workspace.artifacts.store(f"{run.artifacts}/{BUILD_LOG}", log.encode())
        if not run.final:
            self._finish(run, "Failed", f"Image build failed. For more details, check log file {BUILD_LOG}.")

    def _prepare(self, run: Run) -> None:
        if not run.final and self.settings.start_delay:
            run.enter("Preparing")
            asyncio.get_running_loop().call_later(self.settings.start_delay, self._enqueue, run)
        else:
            self._enqueue(run)

    def _enqueue(self, run: Run) -> None:
        if not run.final:
            run.enter("Queued")
            run.compute.queue[run] = None
            self._contenders[run.compute] = None
            self.dispatch()

    async def _carry_out(self, run: Run, attempt: Attempt) -> None:
        try:
            await attempt.carry_out()
        except Exception as bug:
            self._on_bug(bug)
            attempt.failure = f"The emulator failed: {bug!r}"
        del self._attempts[run]
        for node in attempt.nodes:
            node.run = None
        if attempt.preempted and not run.ending:
            run.warnings.append("The job's low-priority node was preempted. The job will start again.")
            run.enter("Queued")
            asyncio.get_running_loop().call_later(self.settings.restart_delay, self._enqueue, run)
        else:
            self._finish(run, run.ending or ("Failed" if attempt.failure else "Completed"), attempt.failure)
        self.dispatch()

    def _finish(self, run: Run, state: str, failure: str | None = None) -> None:
        run.enter(state)
        run.forced_status = None
        run.ended = time.time()
        if state == "Failed":
            run.error = error_record(failure or "The run failed.", "CommonRuntime")
            run.started = run.started or run.ended
        if run.parent and run.parent.sweep:
            run.parent.sweep.unfinished -= 1
            self._advance_sweep(run.parent)

    def _advance_sweep(self, parent: Run) -> None:
        sweep = parent.sweep
        assert sweep
        while not parent.ending and sweep.unfinished < sweep.concurrency and len(sweep.trials) < len(sweep.points):
            number = len(sweep.trials)
            trial = Run(
                *(parent.workspace, f"{parent.name}_{number}", parent.experiment, parent.creator),
                *(parent.compute, parent.work, parent.request),
                parent=parent,
                parameters=sweep.points[number],
            )
            parent.tags[f"_aml_system_{trial.name}"] = json.dumps(trial.parameters, sort_keys=True)
            sweep.trials.append(trial)
            sweep.unfinished += 1
            self.submit(trial)
        if sweep.unfinished == 0 and not parent.final:
            failed = all(trial.state == "Failed" for trial in sweep.trials)
            self._finish(parent, parent.ending or ("Failed" if failed else "Completed"), "All trials failed.")
