"""ARM: Batch accounts, and their pools, which it spells otherwise than the data plane does."""

from aiohttp import web

from ..batch.model import BatchAccount, Pool
from ..batch.records import show_pool
from ..batch.wire import present
from ..catalog import CORE_QUOTAS
from ..server import Call
from ..wire import LOCATION, Json, arm_error, reply
from .arm import page, routes

KIND = "Microsoft.Batch/batchAccounts"
ACCOUNT = f"subscriptions/{{subscription}}/resourceGroups/{{group}}/providers/{KIND}/{{account}}"
SAME_IN_BOTH = ["displayName", "lastModified", "creationTime", "allocationStateTransitionTime", "taskSlotsPerNode"]
SAME_IN_BOTH += ["taskSchedulingPolicy", "currentDedicatedNodes", "currentLowPriorityNodes", "metadata"]


def _account_of(call: Call) -> BatchAccount:
    name, group = call.parts["account"], call.parts["group"]
    account = call.cloud.batch.accounts.get(name.lower())
    if account is None or account.group != group.lower():
        message = f"The Resource '{KIND}/{name}' under resource group '{group}' was not found."
        raise arm_error(404, "ResourceNotFound", message)
    return account


def _show_account(account: BatchAccount) -> Json:
    storage = account.storage and {
        "storageAccountId": account.storage.id,
        "lastKeySync": "2024-01-01T00:00:00.1234567Z",
        "authenticationMode": "StorageKeys",
    }
    families = [{"name": name, "coreQuota": account.core_quota} for name in CORE_QUOTAS]
    properties = {
        "accountEndpoint": account.host,
        "provisioningState": "Succeeded",
        "dedicatedCoreQuota": account.core_quota,
        "dedicatedCoreQuotaPerVMFamily": families,
        "dedicatedCoreQuotaPerVMFamilyEnforced": True,
        "lowPriorityCoreQuota": account.low_priority_quota,
        "poolQuota": account.pool_quota,
        "activeJobAndJobScheduleQuota": account.job_quota,
        "autoStorage": storage,
        "poolAllocationMode": "BatchService",
        "publicNetworkAccess": "Enabled",
        "encryption": {"keySource": "Microsoft.Batch"},
        "allowedAuthenticationModes": ["AAD"],
    }
    heading = {"id": account.id, "name": account.name, "type": KIND, "location": LOCATION}
    return heading | {"properties": present(properties), "identity": {"type": "None"}}


def _show_pool(pool: Pool) -> Json:
    record = show_pool(pool)
    machine = record["virtualMachineConfiguration"]
    machine["nodeAgentSkuId"] = machine.pop("nodeAgentSKUId")
    if containers := machine.get("containerConfiguration"):
        containers["type"] = containers["type"][:1].upper() + containers["type"][1:]
    if record["enableAutoScale"]:
        formula = {"formula": record["autoScaleFormula"], "evaluationInterval": record["autoScaleEvaluationInterval"]}
        scale = {"autoScale": formula}
    else:
        names = ("targetDedicatedNodes", "targetLowPriorityNodes", "resizeTimeout")
        scale = {"fixedScale": {name: record[name] for name in names}}
    properties = {name: record.get(name) for name in SAME_IN_BOTH} | {
        "provisioningState": "Deleting" if pool.state == "deleting" else "Succeeded",
        "provisioningStateTransitionTime": record["stateTransitionTime"],
        "allocationState": pool.allocation.state.capitalize(),
        "vmSize": pool.size.name.upper(),
        "interNodeCommunication": "Enabled" if record["enableInterNodeCommunication"] else "Disabled",
        "deploymentConfiguration": {"virtualMachineConfiguration": machine},
        "scaleSettings": scale,
        "mountConfiguration": record.get("mountConfiguration"),
    }
    heading = {"id": f"{pool.account.id}/pools/{pool.id}", "name": pool.id, "type": f"{KIND}/pools"}
    return heading | {"etag": f'W/"{record["eTag"]}"', "properties": present(properties)}


@routes.on("GET", f"subscriptions/{{subscription}}(?:/resourceGroups/{{group}})?/providers/{KIND}")
async def list_accounts(call: Call) -> web.Response:
    accounts = [
        one for one in call.cloud.batch.accounts.values() if call.parts.get("group", one.group).lower() == one.group
    ]
    return reply(page(call, lambda: accounts, call.cloud.settings.other_page, _show_account))


@routes.on("GET", ACCOUNT)
async def get_account(call: Call) -> web.Response:
    return reply(_show_account(_account_of(call)))


@routes.on("GET", f"{ACCOUNT}/pools")
async def list_pools(call: Call) -> web.Response:
    pools = _account_of(call).pools
    return reply(page(call, lambda: [pools[key] for key in sorted(pools)], call.cloud.settings.other_page, _show_pool))


@routes.on("GET", f"{ACCOUNT}/pools/{{pool}}")
async def get_pool(call: Call) -> web.Response:
    pool = _account_of(call).pools.get(call.parts["pool"].lower())
    if pool is None:
        raise arm_error(404, "PoolNotFound", "The specified pool does not exist.")
    return reply(_show_pool(pool))
