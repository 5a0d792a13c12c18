"""Workspaces and what they hold. No I/O."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from .catalog import VmSize
from .identity import SUBSCRIPTION, Principal
from .storage.blobs import Account, Container
from .wire import PROVIDER, Json, guid

FINAL = ("Completed", "Failed", "Canceled")
SHARE = "workspaceworkingdirectory"


@dataclass(eq=False)
class Node:
    compute: str
    address: str
    run: Run | None = None

    @property
    def id(self) -> str:
        return f"tvmps_{hashlib.sha256(self.address.encode()).hexdigest()}_d"

    @property
    def host_name(self) -> str:
        return hashlib.sha256(self.compute.encode()).hexdigest()[:32] + self.address.rpartition(".")[2].zfill(6)


@dataclass(kw_only=True)
class Provisioning:
    """What every kind of compute has."""

    tags: Json = field(default_factory=dict)
    description: str | None = None
    state: str = "Succeeded"
    error: str | None = None


@dataclass
class LastOperation:
    name: str
    time: float
    status: str = "Succeeded"


@dataclass(eq=False)
class Attached:
    """A Batch account, as a compute."""

    name: str
    resource_id: str
    created: float
    provisioning: Provisioning


@dataclass(eq=False)
class Compute:
    name: str
    size: VmSize
    max_nodes: int
    created: float
    kind: str = "AmlCompute"
    priority: str = "Dedicated"
    paused: bool = False  # an instance that is paused is stopped
    subnet: Json | None = None
    has_identity: bool = True
    provisioning: Provisioning = field(default_factory=Provisioning)
    min_nodes: int = 0
    node_idle_time: str = "PT2M"
    transition: str | None = None  # an instance's state, while it is on its way to another
    last_operation: LastOperation | None = None  # absent since its creation
    schedules: list[Json] = field(default_factory=list)
    idle_shutdown: str | None = None
    nodes: list[Node] = field(default_factory=list)
    queue: dict[Run, None] = field(default_factory=dict)  # an ordered set

    @property
    def is_instance(self) -> bool:
        return self.kind == "ComputeInstance"

    @property
    def busy(self) -> list[Node]:
        return [node for node in self.nodes if node.run]


@dataclass(frozen=True)
class Datastore:
    name: str
    place: Container | Path  # a path is a file share


@dataclass(frozen=True)
class Binding:
    """A data input or output of a job."""

    name: str
    is_output: bool
    is_file: bool
    mode: str
    uri: str
    datastore: Datastore
    path: str  # may hold ${{name}}, the name of the run
    by_url: bool = False  # so no datastore's credential applies


@dataclass
class Work:
    """What a command job, or every trial of a sweep, runs."""

    command: str = "true"
    variables: dict[str, str] = field(default_factory=dict)
    literals: dict[str, str] = field(default_factory=dict)
    bindings: list[Binding] = field(default_factory=list)
    code: tuple[Container, str] | None = None
    nodes: int = 1
    distribution: str | None = None
    processes_per_node: int = 1
    timeout: float | None = None
    environment: Json = field(default_factory=dict)  # the properties of the workspace's; empty for a curated one
    shared_memory: str = "2g"
    has_blob_role: bool = False  # the identity that it names


@dataclass
class Build:
    id: str
    status: str = "Running"
    log: str = ""
    waiters: list[Callable[[], None]] = field(default_factory=list)


@dataclass
class Sweep:
    points: list[Json]  # the parameters of each trial, by trial number
    concurrency: int
    timeout: float | None
    space_size: str
    trials: list[Run] = field(default_factory=list)
    unfinished: int = 0


@dataclass(eq=False)
class Run:
    """A job or a trial."""

    workspace: Workspace
    name: str
    experiment: Experiment
    creator: Principal
    compute: Compute
    work: Work
    request: Json  # the `properties` that were sent
    sweep: Sweep | None = None
    parent: Run | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    tags: Json = field(default_factory=dict)
    properties: Json = field(default_factory=dict)
    archived: bool = False
    state: str = "Starting"
    forced_status: str | None = None
    revision: int = 1
    created: float = field(default_factory=time.time)
    started: float | None = None
    ended: float | None = None
    error: Json | None = None
    warnings: list[str] = field(default_factory=list)
    starts: list[list[str]] = field(default_factory=list)  # the nodes' addresses, each time that it was started
    ending: str | None = None  # the final state that it was told to reach
    record: Json = field(default_factory=dict)  # members of its record in run history, in place of the usual ones

    @property
    def status(self) -> str:
        return self.forced_status or self.state

    @property
    def final(self) -> bool:
        return self.state in FINAL

    @property
    def root(self) -> Run:
        return self.parent.root if self.parent else self

    @property
    def display_name(self) -> str:
        return self.name if self.parent else str(self.request.get("displayName") or self.name)

    @property
    def artifacts(self) -> str:
        return f"ExperimentRun/dcid.{self.name}"

    @cached_property
    def uuid(self) -> str:
        return guid(f"run {self.workspace.name} {self.name}")

    def enter(self, state: str) -> None:
        self.state = state
        self.revision += 1


@dataclass(eq=False)
class Experiment:
    name: str
    id: str
    created: float = field(default_factory=time.time)
    runs: list[Run] = field(default_factory=list)
    archived: bool = False


@dataclass(eq=False)
class Workspace:
    name: str
    group: str
    account: Account
    datastores: dict[str, Datastore]
    computes: dict[str, Compute]
    created: float
    attached: dict[str, Attached] = field(default_factory=dict)
    troubles: dict[str, Json] = field(default_factory=dict)  # by the name of a compute, which need not exist yet
    serverless: dict[str, Compute] = field(default_factory=dict)  # by VM size
    runs: dict[str, Run] = field(default_factory=dict)
    experiments: dict[str, Experiment] = field(default_factory=dict)
    codes: dict[tuple[str, str], Json] = field(default_factory=dict)
    environments: dict[tuple[str, str], Json] = field(default_factory=dict)
    data: dict[tuple[str, str], Json] = field(default_factory=dict)
    builds: dict[str, Build] = field(default_factory=dict)  # the latest of each definition
    build_history: dict[str, Build] = field(default_factory=dict)  # by id
    build_failure: str | None = None  # what the logs of builds end in, if they are to fail

    @property
    def group_id(self) -> str:
        return f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{self.group}"

    @property
    def id(self) -> str:
        return f"{self.group_id}/providers/{PROVIDER}/workspaces/{self.name}"

    @property
    def guid(self) -> str:
        return guid(f"workspace {self.name}")

    @property
    def artifacts(self) -> Container:
        return self.account.containers["azureml"]

    def experiment(self, name: str) -> Experiment:
        if name.lower() not in self.experiments:
            self.experiments[name.lower()] = Experiment(name, guid(f"experiment {self.name} {name}"))
        return self.experiments[name.lower()]

    def add(self, run: Run) -> None:
        self.runs[run.name] = run
        run.experiment.runs.append(run)

    def newest_runs(self, wanted: Callable[[Run], bool]) -> list[Run]:
        return sorted(filter(wanted, self.runs.values()), key=lambda run: run.created, reverse=True)

    def child_path(self, resource_id: str) -> list[str]:
        """The parts of an ARM id below this workspace; none if it lies elsewhere."""
        prefix = self.id.lower() + "/"
        return resource_id[len(prefix) :].split("/") if resource_id.lower().startswith(prefix) else []
