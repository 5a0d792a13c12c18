"""The whole emulated cloud, and the workspaces that it starts with."""

import sys
import time
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path

from .batch.fleet import Fleet
from .batch.model import DOMAIN, BatchAccount
from .catalog import CORE_QUOTAS, VM_SIZES
from .execution.scheduler import Scheduler
from .execution.site import Site
from .faults import Faults
from .identity import Directory
from .model import SHARE, Compute, Datastore, Workspace
from .openapi import Specifications
from .paging import Pager
from .settings import Settings
from .storage.blobs import Account
from .wire import LOCATION, Json, guid

NAME = "AzureEmulator"
# Name, resource group and storage account. The first is the one that commands are pointed at.
WORKSPACES = (("ws", "rg", "wsstorage"), ("ws2", "rg2", "ws2storage"))
COMPUTES = (
    ("f2s", "AmlCompute", "standard_f2s_v2", 1),
    ("f16s", "AmlCompute", "standard_f16s_v2", 8),
    ("hbv2", "AmlCompute", "standard_hb120rs_v2", 16),
    ("login-vm", "ComputeInstance", "standard_ds3_v2", 1),
)
BATCH_ACCOUNT, BATCH_STORAGE = "batchdemo", "batchstorage"
STORAGE_GROUPS = {account: group for _, group, account in WORKSPACES} | {BATCH_STORAGE: "rg"}


@dataclass
class Cloud:
    origins: dict[str, str]  # by service
    accounts: dict[str, Account]
    shares: Path  # holds WORKSPACE/DATASTORE for each file share
    specifications: Specifications
    site: Site
    initial_settings: Settings
    directory: Directory = field(default_factory=Directory)
    pager: Pager = field(default_factory=Pager)
    workspaces: dict[str, Workspace] = field(default_factory=dict)
    operations: dict[str, Json] = field(default_factory=dict)  # the status of each, by id
    groups: dict[str, Json] = field(default_factory=dict)  # this and the next by their names or ids in lower case
    resources: dict[str, Json] = field(default_factory=dict)  # those that a client has made, as it sent them
    providers: dict[str, str] | None = None  # the state of each one's registration; None if all are registered
    requests: list[Json] = field(default_factory=list)
    bugs: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scheduler = Scheduler(self.site, replace(self.initial_settings), self.report_bug)
        self.batch = Fleet(self.site, self.accounts, self.scheduler.addresses, lambda: self.settings, self.report_bug)
        self._first_accounts = dict(self.accounts)
        self.storage_endpoint = self.accounts[BATCH_STORAGE].endpoint
        for account in self.accounts.values():
            account.allows_keys = lambda: self.settings.storage_keys

    @property
    def settings(self) -> Settings:
        return self.scheduler.settings

    @property
    def faults(self) -> Faults:
        return self.site.faults

    def report_bug(self, bug: BaseException) -> None:
        self.bugs.append("".join(traceback.format_exception(bug)))
        print(f"azure-emulator: internal error:\n{self.bugs[-1]}", file=sys.stderr)

    def add_batch_account(self, name: str) -> BatchAccount:
        host = f"{name}.{LOCATION}.{DOMAIN}:{self.origins['batch'].rpartition(':')[2]}"
        self.batch.accounts[name] = BatchAccount(name, "rg", host, self.accounts[BATCH_STORAGE])
        return self.batch.accounts[name]

    async def add_storage_account(self, name: str, group: str, *, has_keys: bool) -> None:
        model = self._first_accounts[BATCH_STORAGE]
        if name not in self.accounts:
            await model.azurite.add_account(name)
            self.accounts[name] = Account(name, group, model.endpoint, model.azurite)
        self.accounts[name].allows_keys = lambda: has_keys and self.settings.storage_keys

    def as_made(self, record: Json) -> Json:
        """With what the client that made the resource has sent."""
        sent = self.resources.get(record["id"].lower(), {})
        return record | {"tags": sent.get("tags", {}), "properties": record["properties"] | sent.get("properties", {})}

    async def stop_jobs(self) -> None:
        await self.batch.clear()
        await self.scheduler.stop_all([run for space in self.workspaces.values() for run in space.runs.values()])

    async def empty(self) -> None:
        """As a new subscription is. Tokens and the files on shares stay."""
        await self.stop_jobs()
        self.scheduler.settings = replace(self.initial_settings)
        self.scheduler.quotas = dict(CORE_QUOTAS)
        self.directory.reset_roles()
        for storage in self.accounts.values():
            await storage.delete_containers()
            storage.datastore_key = storage.keys[0]
        await self._first_accounts[BATCH_STORAGE].azurite.free_memory()
        for things in (
            self.faults.rules,
            self.requests,
            self.operations,
            self.groups,
            self.resources,
            self.workspaces,
            self.accounts,
        ):
            things.clear()
        self.providers = {}

    async def reset(self) -> None:
        """Back to new workspaces."""
        await self.empty()
        self.providers = None
        self.accounts.update(self._first_accounts)
        self.add_batch_account(BATCH_ACCOUNT)
        created = time.time() - 400 * 86400
        for name, group, account in WORKSPACES:
            self.groups[group] = {"name": group, "location": LOCATION}
            space = self.workspaces[name] = await self.new_workspace(name, group, self.accounts[account], created)
            for order, (compute, kind, size, nodes) in enumerate(COMPUTES):
                space.computes[compute] = Compute(compute, VM_SIZES[size], nodes, created + 60 * (1 + order), kind)

    async def new_workspace(self, name: str, group: str, account: Account, created: float) -> Workspace:
        datastores = [
            Datastore("workspaceblobstore", await account.create_container(f"azureml-blobstore-{guid(name)}")),
            Datastore("workspaceartifactstore", await account.create_container("azureml")),
        ]
        for share in "workspacefilestore", SHARE:
            (self.shares / name / share).mkdir(parents=True, exist_ok=True)
            datastores.append(Datastore(share, self.shares / name / share))
        return Workspace(name, group, account, {store.name: store for store in datastores}, {}, created)
