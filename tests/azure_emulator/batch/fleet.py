"""Batch accounts, and the coming and going of their pools' nodes."""

import asyncio
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from ..execution.node_folder import remove_tree
from ..execution.site import Site
from ..model import Node
from ..settings import Settings
from ..storage.blobs import Account
from .autoscale import evaluate
from .model import BatchAccount, BatchNode, Pool, Task
from .scheduler import Chores, TaskScheduler
from .wire import now, show_time


class Fleet:
    def __init__(
        self,
        site: Site,
        storage: dict[str, Account],
        addresses: Iterator[str],
        settings: Callable[[], Settings],
        on_bug: Callable[[BaseException], None],
    ) -> None:
        self.accounts: dict[str, BatchAccount] = {}  # by name
        self._addresses = addresses
        self._settings = settings
        self._chores = Chores(on_bug)
        self._scaled: dict[Pool, float] = {}  # when each one's formula was last evaluated
        self.tasks = TaskScheduler(site, storage, settings, self._chores)
        self.tasks.on_vacancy = self._drop_if_done

    def find(self, resource_id: str) -> BatchAccount | None:
        return next((one for one in self.accounts.values() if one.id.lower() == resource_id.lower()), None)

    def delete_account(self, account: BatchAccount) -> None:
        del self.accounts[account.name]
        for job in account.jobs.values():
            job.enter("deleting")
        for pool in list(account.pools.values()):
            self.delete_pool(pool)

    async def clear(self) -> None:
        for account in list(self.accounts.values()):
            self.delete_account(account)
        await self._chores.finish()
        self._scaled.clear()

    def add_pool(self, pool: Pool) -> None:
        pool.account.pools[pool.id.lower()] = pool
        self.resize(pool, pool.targets, "requeue")
        self.autoscale(pool)

    def delete_pool(self, pool: Pool) -> None:
        if pool.state != "deleting":
            pool.enter("deleting")
            pool.targets = {True: 0, False: 0}
            for node in list(pool.nodes.values()):
                self._dismiss(node, "requeue")
            self._chores.later(self._settings().operation_delay, lambda: self._forget(pool))

    @staticmethod
    def _forget(pool: Pool) -> None:
        del pool.account.pools[pool.id.lower()]

    def resize(self, pool: Pool, targets: dict[bool, int], deallocation: str) -> None:
        pool.targets, pool.deallocation = targets, deallocation
        pool.allocation.enter("resizing")
        self._chores.later(self._settings().operation_delay, lambda: self._meet_targets(pool))

    def remove_nodes(self, pool: Pool, nodes: list[BatchNode], deallocation: str, *, replace: bool = False) -> None:
        targets = dict(pool.targets)
        for node in nodes:
            targets[node.dedicated] = max(0, targets[node.dedicated] - (not replace))
            self._dismiss(node, deallocation)
        self.resize(pool, targets, deallocation)

    def autoscale(self, pool: Pool) -> None:
        """Now, and from then on at intervals."""
        if pool.state != "active" or not pool.spec["enableAutoScale"]:
            return
        targets, deallocation = evaluate(pool.spec["autoScaleFormula"], pool, self._settings().autoscale_clock)
        results = f"$TargetDedicatedNodes={targets[True]};$TargetLowPriorityNodes={targets[False]}"
        pool.autoscale_run = {
            "timestamp": show_time(now()),
            "results": f"{results};$NodeDeallocationOption={deallocation}",
        }
        if targets != pool.targets:
            self.resize(pool, targets, deallocation)

        def look() -> None:
            if pool.state != "active" or not pool.spec["enableAutoScale"]:
                self._scaled.pop(pool, None)
                return
            if time.monotonic() >= self._scaled[pool] + self._settings().autoscale_interval:
                self.autoscale(pool)
            self._chores.later(0.05, look)

        if pool not in self._scaled:
            self._chores.later(0.05, look)
        self._scaled[pool] = time.monotonic()

    def preempt(self, node: BatchNode, *, restore: bool) -> None:
        if node.dedicated or node.state not in ("idle", "running"):
            raise ValueError(f"{node.id} is not a low-priority node that is up")
        node.enter("preempted")
        self._wipe(node, "requeue")
        if restore:
            self._chores.later(self._settings().restart_delay, lambda: self.restore(node))

    def restore(self, node: BatchNode) -> None:
        if node.state == "preempted":
            self._boot(node)

    def _room(self, pool: Pool, dedicated: bool) -> int:
        account = pool.account
        used = sum(len(one.nodes_of_kind(dedicated)) * one.size.cores for one in account.pools.values())
        return max(0, (account.core_quota if dedicated else account.low_priority_quota) - used) // pool.size.cores

    def _meet_targets(self, pool: Pool) -> None:
        pool.resize_errors = []
        for dedicated, target in pool.targets.items():
            staying = [node for node in pool.nodes_of_kind(dedicated) if node.state != "leavingpool"]
            for node in sorted(staying, key=lambda node: not node.tasks)[target:]:
                self._dismiss(node, pool.deallocation)
            wanted, room = target - len(staying), self._room(pool, dedicated)
            if wanted > room:
                code = "AccountCoreQuotaReached" if dedicated else "AccountLowPriorityCoreQuotaReached"
                pool.resize_errors.append({"code": code, "message": "The specified account has reached core quota"})
            for _ in range(min(wanted, room)):
                node = BatchNode(pool, Node(pool.id, next(self._addresses)), dedicated)
                pool.nodes[node.id] = node
                self._boot(node)
        self._note_if_steady(pool)

    @staticmethod
    def _note_if_steady(pool: Pool) -> None:
        if all(node.state != "leavingpool" for node in pool.nodes.values()):
            pool.allocation.enter("steady")

    def _boot(self, node: BatchNode) -> None:
        def ready() -> None:
            if node.state == "starting":
                node.enter("idle")
                node.booted = node.since
                self.tasks.dispatch(node.pool)

        node.enter("starting")
        self._chores.later(self._settings().start_delay, ready)

    def _dismiss(self, node: BatchNode, deallocation: str) -> None:
        node.enter("leavingpool")
        if deallocation in ("requeue", "terminate"):
            self._wipe(node, deallocation)
        self._drop_if_done(node)

    def _drop_if_done(self, node: BatchNode) -> None:
        if node.state == "leavingpool" and not node.tasks and not node.is_gone:
            del node.pool.nodes[node.id]
            self._wipe(node, "requeue")
            self._note_if_steady(node.pool)

    def _wipe(self, node: BatchNode, how: str) -> None:
        """Ends whatever runs on a node, and loses its disk."""
        preparations, disk = list(node.preparations.values()), node.disk
        releases = [task.job.releases[task] for task in preparations if task in task.job.releases]
        tasks = [*node.tasks, *preparations, *releases]
        node.preparations, node.disk = {}, None
        for task in tasks:
            self.tasks.interrupt(task, how)
        self._chores.start(self._clean_up(node.pool, tasks, disk))

    async def _clean_up(self, pool: Pool, tasks: list[Task], disk: Path | None) -> None:
        await self.tasks.settled(*tasks)
        for task in tasks:
            await self.tasks.stop_services(task)
            self.tasks.review(task.job)
        if disk:
            await asyncio.to_thread(remove_tree, disk)
        self.tasks.dispatch(pool)
