"""The emulator's Batch accounts, for tests. Standard library only; see docs/azure-emulator.md."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

if TYPE_CHECKING:  # the tests and the benchmarks know that module by different names
    from tests.azure_harness import Emulator, Json, Reply

BATCH_RESOURCE = "https://batch.core.windows.net/"
API_VERSION = "2024-07-01.20.0"
LINUX = {
    "imageReference": {"publisher": "canonical", "offer": "0001-com-ubuntu-server-jammy", "sku": "22_04-lts"},
    "nodeAgentSKUId": "batch.node.ubuntu 22.04",
}
WINDOWS = {
    "imageReference": {"publisher": "MicrosoftWindowsServer", "offer": "WindowsServer", "sku": "2022-datacenter"},
    "nodeAgentSKUId": "batch.node.windows amd64",
    "windowsConfiguration": {"enableAutomaticUpdates": True},
}


def follow_the_queue(most: int, kind: str = "Dedicated") -> str:
    """An autoscale formula: a node for each task, and none once they are done. `kind` may be LowPriority."""
    return (
        f"$Target{kind}Nodes = min({most}, max($PendingTasks.GetSample(1))); $NodeDeallocationOption = taskcompletion;"
    )


class Batch:
    """A Batch account. `batchdemo` always exists; another name makes one, until the emulator is reset."""

    def __init__(self, azure: Emulator, name: str = "batchdemo", **settings: object) -> None:
        self.azure = azure
        self.name = name
        account = self._control("POST", "", settings)
        self.id: str = account["id"]
        self.url: str = account["url"]

    def _control(self, method: str, path: str, body: object = None, **query: Any) -> Any:
        return self.azure.control(method, f"/batch/{self.name}{path}", body, **query)

    # Setting it up, and disturbing it

    def configure(self, **settings: object) -> None:
        """group, storage (an account's name, or None), job_quota, pool_quota, core_quota, low_priority_quota.

        With `task_errors`, that many members of task collections meet a server error.
        """
        self._control("POST", "", settings)

    def add_pool(
        self,
        name: str,
        nodes: int = 1,
        *,
        low_priority: int = 0,
        size: str = "Standard_F2s_v2",
        slots: int = 1,
        inter_node: bool = False,
        containers: bool = False,
        windows: bool = False,
        autoscale: str | None = None,
        **members: object,
    ) -> Json:
        """`nodes` are dedicated. `autoscale` is a formula, in place of both counts. `members` are Batch's own."""
        machine: Json = dict(WINDOWS if windows else LINUX)
        if containers:
            machine["containerConfiguration"] = {"type": "dockerCompatible"}
        pool: Json = {"id": name, "vmSize": size, "virtualMachineConfiguration": machine}
        pool |= {"taskSlotsPerNode": slots, "enableInterNodeCommunication": inter_node}
        if autoscale:
            pool |= {"enableAutoScale": True, "autoScaleFormula": autoscale}
        else:
            pool |= {"targetDedicatedNodes": nodes, "targetLowPriorityNodes": low_priority}
        return dict(self._control("POST", "/pools", pool | members))

    def attach(self, compute: str, workspace: str = "ws") -> None:
        body = {"location": "eastus", "properties": {"computeType": "Batch", "resourceId": self.id}}
        assert self.azure.arm("PUT", f"/computes/{compute}", body, workspace=workspace).status == 201

    def resize(self, pool: str, nodes: int, low_priority: int = 0) -> None:
        self._control("POST", f"/pools/{pool}/resize", {"dedicated": nodes, "low_priority": low_priority})

    def preempt(self, pool: str, node: str, *, restore: bool = True) -> None:
        """A low-priority node loses its tasks and files. It is back after `restart_delay`, or at `restore`."""
        self._control("POST", f"/pools/{pool}/nodes/{node}/preempt", {"restore": restore})

    def restore(self, pool: str, node: str) -> None:
        self._control("POST", f"/pools/{pool}/nodes/{node}/restore")

    def remove_node(self, pool: str, node: str, *, tasks: str = "requeue", replace: bool = False) -> None:
        """`tasks` is requeue, terminate or taskcompletion. Unless the node is replaced, the pool shrinks."""
        self._control("POST", f"/pools/{pool}/nodes/{node}/remove", {"tasks": tasks, "replace": replace})

    # Looking inside. Records are Batch's own, with a few more members.

    def rotate_key(self, key: str, storage: str = "batchstorage") -> None:
        accounts = self.azure.arm("GET", "").json()["properties"]["storageAccount"].rpartition("/")[0]
        url = f"{self.azure.origins['arm']}{accounts}/{storage}/regenerateKey?api-version=2023-05-01"
        assert self.azure.fetch("POST", url, {"keyName": key}, self.azure.bearer()).status == 200

    def nodes(self, pool: str) -> list[Json]:
        return list(self._control("GET", f"/pools/{pool}/nodes"))

    def jobs(self, **wanted: object) -> list[Json]:
        """Oldest first, even those that were `deleted`; with `principal`, and the number of `tasks`."""
        return [job for job in self._control("GET", "/jobs") if wanted.items() <= job.items()]

    def tasks(self, job: str | None = None, **wanted: object) -> list[Json]:
        """Even those that were `deleted`; with `job`, `pool`, `nodes` (ids), `starts` and each start's `addresses`."""
        tasks = self._control("GET", "/tasks", **({"job": job} if job else {}))
        return [task for task in tasks if wanted.items() <= task.items()]

    def task(self, job: str, task: str) -> Json:
        """As in `tasks`, with its `stdout` and `stderr` while a node has them."""
        return dict(self._control("GET", "/tasks", job=job, task=task)[-1])

    def await_task(self, job: str, task: str, state: str = "completed", seconds: float = 60) -> Json:
        deadline = time.monotonic() + seconds
        while (record := self.task(job, task))["state"] != state:
            assert record["state"] != "completed", f"{task} has ended: {record['executionInfo']} {record['stderr']}"
            assert time.monotonic() < deadline, f"{task} is still {record['state']}"
            time.sleep(0.01)
        return record

    def blobs(self, storage: str = "batchstorage") -> dict[str, int]:
        """The size of every CONTAINER/BLOB."""
        return dict(self.azure.control("GET", "/blobs", storage=storage))

    # Being a client; these requests show in the log

    def call(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] = {}, principal: str = "alice"
    ) -> Reply:
        """`path` may have a query, with its spaces and quotes as they are."""
        url = f"{self.url}{quote(path, safe='/?&=$%')}{'&' if '?' in path else '?'}api-version={API_VERSION}"
        standard = {"Content-Type": "application/json; odata=minimalmetadata"} if body is not None else {}
        return self.azure.fetch(
            method, url, body, {**standard, **self.azure.bearer(principal, BATCH_RESOURCE), **headers}
        )
