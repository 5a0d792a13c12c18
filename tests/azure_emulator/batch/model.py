"""Batch accounts and what they hold. No I/O."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..catalog import CORE_QUOTAS, VmSize
from ..identity import SUBSCRIPTION
from ..model import Node
from ..storage.blobs import Account
from ..wire import Json
from .wire import Ticks, now

DOMAIN = "batch.localhost"


@dataclass(eq=False, kw_only=True)
class Entity:
    state: str = "active"
    created: Ticks = field(default_factory=now)
    previous: tuple[str, Ticks] | None = None

    def __post_init__(self) -> None:
        self.modified = self.created  # by a client; a change of state does not count
        self.since = self.created

    def enter(self, state: str) -> None:
        if state != self.state:
            self.previous = self.state, self.since
            self.state, self.since = state, now()


@dataclass(eq=False)
class BatchAccount:
    name: str
    group: str
    host: str
    storage: Account | None
    job_quota: int = 300
    pool_quota: int = 100
    core_quota: int = sum(CORE_QUOTAS.values())
    low_priority_quota: int = 12000
    task_errors: int = 0  # how many more members of task collections meet a server error
    pools: dict[str, Pool] = field(default_factory=dict)  # these and all others: by id in lower case
    jobs: dict[str, Job] = field(default_factory=dict)
    deleted_jobs: list[Job] = field(default_factory=list)  # for tests to look at

    @property
    def id(self) -> str:
        group = f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{self.group}"
        return f"{group}/providers/Microsoft.Batch/batchAccounts/{self.name}"

    @property
    def url(self) -> str:
        return f"https://{self.host}"


@dataclass(eq=False)
class Pool(Entity):
    account: BatchAccount
    id: str
    size: VmSize
    spec: Json  # what was sent, with the defaults filled in
    targets: dict[bool, int]  # by whether the nodes are dedicated
    allocation: Entity = field(default_factory=lambda: Entity(state="steady"))
    deallocation: str = "requeue"  # what becomes of the tasks on a node that leaves
    resize_errors: list[Json] = field(default_factory=list)
    autoscale_run: Json | None = None
    formula_set: float = 0  # when a client last changed it
    nodes: dict[str, BatchNode] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return f"{self.account.url}/pools/{self.id}"

    @property
    def machine(self) -> Json:
        machine: Json = self.spec["virtualMachineConfiguration"]
        return machine

    @property
    def is_windows(self) -> bool:
        return "windows" in self.machine["nodeAgentSKUId"].lower()

    @property
    def slots(self) -> int:
        return int(self.spec["taskSlotsPerNode"])

    @property
    def jobs(self) -> list[Job]:
        return [job for job in self.account.jobs.values() if job.pool is self]

    def nodes_of_kind(self, dedicated: bool) -> list[BatchNode]:
        return [node for node in self.nodes.values() if node.dedicated == dedicated]


@dataclass(eq=False)
class BatchNode(Entity):
    pool: Pool
    machine: Node
    dedicated: bool
    booted: Ticks | None = None
    disk: Path | None = None  # made for its first task
    tasks: dict[Task, None] = field(default_factory=dict)  # those that hold slots; an ordered set
    preparations: dict[Job, Task] = field(default_factory=dict)
    tasks_run: int = 0
    tasks_succeeded: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.id = self.machine.id.removesuffix("d") + ("d" if self.dedicated else "p")

    @property
    def url(self) -> str:
        return f"{self.pool.url}/nodes/{self.id}"

    @property
    def is_gone(self) -> bool:
        return self.id not in self.pool.nodes

    @property
    def used_slots(self) -> int:
        return sum(task.slots for task in self.tasks)

    @property
    def free_slots(self) -> int:
        return self.pool.slots - self.used_slots if self.state in ("idle", "running") else 0

    def note_load(self) -> None:
        if self.state in ("idle", "running"):
            self.enter("running" if self.tasks else "idle")


@dataclass(eq=False)
class Job(Entity):
    account: BatchAccount
    id: str
    spec: Json
    principal: str
    tasks: dict[str, Task] = field(default_factory=dict)
    waiting: dict[Task, None] = field(default_factory=dict)
    placed: dict[Task, None] = field(default_factory=dict)  # preparing or running
    preparations: list[Task] = field(default_factory=list)
    releases: dict[Task, Task] = field(default_factory=dict)  # by the preparation that each undoes
    deleted_tasks: list[Task] = field(default_factory=list)  # for tests to look at
    ended: Ticks | None = None
    terminate_reason: str | None = None
    counts: tuple[Ticks, Json] | None = None  # as last given out

    @property
    def url(self) -> str:
        return f"{self.account.url}/jobs/{self.id}"

    @property
    def pool_id(self) -> str:
        return str(self.spec["poolInfo"]["poolId"])

    @property
    def pool(self) -> Pool | None:
        """A job may name a pool that does not exist. Its tasks then wait."""
        return self.account.pools.get(self.pool_id.lower())


class Failure(Exception):
    """A task's `failureInfo`."""

    def __init__(self, code: str, message: str, category: str = "UserError", **details: str) -> None:
        super().__init__(code)
        self.code = code
        self.record: Json = {"category": category, "code": code, "message": message}
        if details:
            self.record["details"] = [{"name": name, "value": value} for name, value in details.items()]


def ended_by_user(**details: str) -> Failure:
    return Failure("TaskEnded", "Task Was Ended by User Request", "UserError", **details)


@dataclass(eq=False)
class Task(Entity):
    job: Job
    id: str
    spec: Json
    role: str = "task"  # or preparation, release
    nodes: list[BatchNode] = field(default_factory=list)  # of its latest go; the primary is first
    started: Ticks | None = None
    ended: Ticks | None = None
    exit_code: int | None = None
    failure: Failure | None = None
    subtask_codes: dict[int, int] = field(default_factory=dict)
    retries: int = 0
    last_retry: Ticks | None = None
    requeues: int = 0
    last_requeue: Ticks | None = None
    starts: list[list[str]] = field(default_factory=list)  # the nodes' addresses, each time that its command started

    @property
    def url(self) -> str:
        return f"{self.job.url}/tasks/{self.id}"

    @property
    def slots(self) -> int:
        return int(self.spec["requiredSlots"])

    @property
    def instances(self) -> int:
        return int(self.spec.get("multiInstanceSettings", {}).get("numberOfInstances", 1))

    @property
    def result(self) -> str | None:
        return None if self.state != "completed" else "failure" if self.failure else "success"

    def directory(self, subtask: int = 0) -> str:
        """Below a node's root."""
        return f"workitems/{self.job.id}/job-1/{self.id}" + (f"/{subtask}" if subtask else "")

    def _prerequisites(self) -> Iterator[str]:
        wanted = self.spec.get("dependsOn", {})
        yield from (name.lower() for name in wanted.get("taskIds", []))
        for span in wanted.get("taskIdRanges", []):
            yield from map(str, range(span["start"], span["end"] + 1))

    @property
    def is_blocked(self) -> bool:
        tasks = self.job.tasks
        return "dependsOn" in self.spec and not all(
            name in tasks and tasks[name].exit_option("dependencyAction") == "satisfy" for name in self._prerequisites()
        )

    def exit_option(self, name: str) -> str | None:
        """The `dependencyAction` or `jobAction` that follows from how it ended."""
        if self.state != "completed":
            return None
        conditions, code = self.spec.get("exitConditions", {}), self.exit_code
        matches = [one["exitOptions"] for one in conditions.get("exitCodes", []) if one["code"] == code]
        if code is None:
            matches.append(conditions.get("preProcessingError"))
        else:
            spans = conditions.get("exitCodeRanges", [])
            matches += [span["exitOptions"] for span in spans if span["start"] <= code <= span["end"]]
        if self.failure:
            matches += [conditions.get("fileUploadError") if code == 0 else None, conditions.get("default")]
        on_failure, on_success = {"dependencyAction": ("block", "satisfy"), "jobAction": ("terminate", "none")}[name]
        chosen: Json = next(filter(None, matches), {})
        return str(chosen.get(name, on_failure if self.failure else on_success)).lower()
