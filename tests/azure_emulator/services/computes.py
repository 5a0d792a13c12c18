"""ARM: computes and their nodes, VM sizes and quotas."""

from aiohttp import web

from ..catalog import VM_SIZES, VmSize
from ..identity import SUBSCRIPTION, TENANT
from ..model import Compute, Node, Workspace
from ..server import Call
from ..wire import LOCATION, PROVIDER, Json, Refusal, error_record, guid, reply, timestamp
from .arm import REGION, WORKSPACE, page, routes, workspace_of

PUBLIC_ADDRESS = "203.0.113.10"  # reserved for documentation


def _cluster(compute: Compute) -> Json:
    """Idle nodes are given back at once, so a cluster at rest has none."""
    running = len(compute.busy)
    target = min(compute.max_nodes, running + sum(run.work.nodes for run in compute.queue))
    counts = dict.fromkeys(("preparing", "running", "idle", "unusable", "leaving", "preempted"), 0)
    return {
        "vmSize": compute.size.name.upper(),
        "vmPriority": compute.priority,
        "scaleSettings": {"maxNodeCount": compute.max_nodes, "minNodeCount": 0, "nodeIdleTimeBeforeScaleDown": "PT2M"},
        "subnet": None,
        "currentNodeCount": running,
        "targetNodeCount": target,
        "nodeStateCounts": {f"{state}NodeCount": count for state, count in (counts | {"running": running}).items()},
        "allocationState": "Steady" if target == running else "Resizing",
        "allocationStateTransitionTime": timestamp(compute.created),
        "errors": None,
        "remoteLoginPortPublicAccess": "Disabled",
        "osType": "Linux",
        "virtualMachineImage": None,
        "isolatedNetwork": False,
        "enableBatchPrivateLink": False,
        "propertyBag": {},
        "enableNodePublicIp": True,
    }


def _instance(compute: Compute) -> Json:
    return {
        "vmSize": compute.size.name.upper(),
        "subnet": None,
        "sshSettings": {
            "sshPublicAccess": "Disabled",
            "adminUserName": "azureuser",
            "sshPort": 4000,
            "adminPublicKey": None,
        },
        "autologgerSettings": None,
        "errors": [],
        "connectivityEndpoints": {"publicIpAddress": PUBLIC_ADDRESS, "privateIpAddress": "127.0.0.1"},
        "applications": [{"displayName": "Jupyter Lab", "endpointUri": f"https://{compute.name}.localhost/lab"}],
        "state": "Stopped" if compute.paused else "JobRunning" if compute.busy else "Running",
        "lastOperation": {
            "operationName": "Create",
            "operationTime": timestamp(compute.created),
            "operationStatus": "Succeeded",
            "operationTrigger": "User",
        },
        "createdBy": {"userOrgId": TENANT, "userId": guid("object alice")},
        "applicationSharingPolicy": "Shared",
        "computeInstanceAuthorizationType": "personal",
        "personalComputeInstanceSettings": None,
        "setupScripts": None,
        "schedules": {"computeStartStop": []},
        "dataMounts": None,
        "dataDisks": None,
        "containers": None,
        "updateStatus": None,
        "versions": {"runtime": "3.0.02168.0006"},
        "customServices": [],
        "osImageMetadata": {
            "currentImageVersion": "23.01.19",
            "latestImageVersion": "23.01.19",
            "isLatestOsImageVersion": True,
        },
    }


def _show(space: Workspace, compute: Compute) -> Json:
    identity = {"type": "SystemAssigned", "principalId": guid(compute.name), "tenantId": TENANT}
    return {
        "id": f"{space.id}/computes/{compute.name}",
        "name": compute.name,
        "type": f"{PROVIDER}/workspaces/computes",
        "location": LOCATION,
        "tags": {},
        **({"identity": identity} if compute.is_instance else {}),
        "properties": {
            "createdOn": timestamp(compute.created),
            "modifiedOn": timestamp(compute.created),
            "disableLocalAuth": False,
            "description": None,
            "resourceId": None,
            "computeType": compute.kind,
            "computeLocation": LOCATION,
            "provisioningState": "Succeeded",
            "provisioningErrors": None,
            "isAttachedCompute": False,
            "properties": _instance(compute) if compute.is_instance else _cluster(compute),
        },
    }


def _compute_of(call: Call) -> Compute:
    compute = workspace_of(call).computes.get(call.parts["name"].lower())
    if compute is None:
        raise Refusal(reply(None, 404))
    return compute


@routes.on("GET", f"{WORKSPACE}/computes")
async def list_computes(call: Call) -> web.Response:
    space = workspace_of(call)
    computes = list(space.computes.values())
    return reply(page(call, lambda: computes, call.cloud.settings.other_page, lambda compute: _show(space, compute)))


@routes.on("GET", f"{WORKSPACE}/computes/{{name}}")
async def get_compute(call: Call) -> web.Response:
    return reply(_show(workspace_of(call), _compute_of(call)))


@routes.on("POST", f"{WORKSPACE}/computes/{{name}}/listNodes")
async def list_nodes(call: Call) -> web.Response:
    compute = _compute_of(call)
    if compute.is_instance:
        raise Refusal(reply(error_record("Only AmlCompute has nodes to list.", "machinelearningcompute"), 400))

    def show(node: Node) -> Json:
        state = {"nodeState": "running", "runId": node.run.name} if node.run else {"nodeState": "idle"}
        addresses = {"publicIpAddress": PUBLIC_ADDRESS, "privateIpAddress": node.address}
        return {"nodeId": node.id, "port": 50000 + compute.nodes.index(node)} | addresses | state

    nodes = page(call, lambda: compute.busy, call.cloud.settings.other_page, show, key="nodes")
    return reply({"computeType": compute.kind} | nodes)


def _show_size(size: VmSize) -> Json:
    # Linux on dedicated nodes is not the first row, which a careless client would take.
    rates = [("Windows", "Standard", 1.9), ("Linux", "LowPriority", 0.2), ("Linux", "Standard", 1)]
    prices = [{"retailPrice": round(size.price * rate, 4), "osType": os, "vmTier": tier} for os, tier, rate in rates]
    return {
        "name": size.name,
        "family": size.family,
        "vCPUs": size.cores,
        "gpus": size.gpus,
        "osVhdSizeMB": 1047552,
        "maxResourceVolumeMB": 8192 * size.cores,
        "memoryGB": size.memory_gb,
        "lowPriorityCapable": True,
        "premiumIO": True,
        "estimatedVMPrices": {"billingCurrency": "USD", "unitOfMeasure": "OneHour", "values": prices},
        "supportedComputeTypes": ["AmlCompute", "ComputeInstance"],
    }


@routes.on("GET", f"{REGION}/vmSizes")
async def list_sizes(call: Call) -> web.Response:
    return reply({"value": [_show_size(size) for size in VM_SIZES.values()]})


@routes.on("GET", f"{REGION}/(?P<kind>usages|quotas)")
async def list_quotas(call: Call) -> web.Response:
    kind, scheduler = call.parts["kind"].lower(), call.cloud.scheduler
    titles = {size.family: f"Standard {size.family_title} Family Cluster Dedicated vCPUs" for size in VM_SIZES.values()}

    def show(family: str) -> Json:
        return {
            "id": f"/subscriptions/{SUBSCRIPTION}/{kind}/{titles[family].replace(' ', '_')}",
            "type": f"{PROVIDER}/vmFamily/{kind}",
            "limit": scheduler.quotas[family],
            "name": {"localizedValue": titles[family], "value": titles[family]},
            "unit": "Count",
        } | ({"currentValue": scheduler.cores_in_use(family)} if kind == "usages" else {})

    return reply(page(call, lambda: list(titles), call.cloud.settings.other_page, show))
