"""ARM: computes and their nodes, VM sizes and quotas."""

from aiohttp import web

from ..catalog import VM_SIZES, VmSize
from ..identity import SUBSCRIPTION, TENANT
from ..model import Attached, Compute, LastOperation, Node
from ..server import Call
from ..wire import LOCATION, PROVIDER, Json, Refusal, error_record, guid, reply, timestamp
from .arm import REGION, WORKSPACE, page, routes, workspace_of
from .history import routes as data_plane

PUBLIC_ADDRESS = "203.0.113.10"  # reserved for documentation


def _cluster(compute: Compute) -> Json:
    """Idle nodes are given back at once, so a cluster at rest has only its minimum."""
    running = len(compute.busy)
    current = max(running, compute.min_nodes)
    target = max(current, min(compute.max_nodes, running + sum(run.work.nodes for run in compute.queue)))
    counts = dict.fromkeys(("preparing", "running", "idle", "unusable", "leaving", "preempted"), 0)
    counts["idle"] = current - running
    return {
        "vmSize": compute.size.name.upper(),
        "vmPriority": compute.priority,
        "scaleSettings": {
            "maxNodeCount": compute.max_nodes,
            "minNodeCount": compute.min_nodes,
            "nodeIdleTimeBeforeScaleDown": compute.node_idle_time,
        },
        "subnet": compute.subnet,
        "currentNodeCount": current,
        "targetNodeCount": target,
        "nodeStateCounts": {f"{state}NodeCount": count for state, count in (counts | {"running": running}).items()},
        "allocationState": "Steady" if target == current else "Resizing",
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


def instance_state(compute: Compute) -> str:
    return compute.transition or ("Stopped" if compute.paused else "JobRunning" if compute.busy else "Running")


def knows_idle_shutdown(call: Call) -> bool:
    version = call.query("api-version") or ""
    return version >= "2025-12-01" or ("preview" in version and version >= "2022")


def _instance(call: Call, compute: Compute) -> Json:
    last = compute.last_operation or LastOperation("Create", compute.created)
    compute.schedules.reverse()  # Azure keeps no order
    shows_idle = compute.idle_shutdown and knows_idle_shutdown(call)
    return {
        "vmSize": compute.size.name.upper(),
        "subnet": compute.subnet,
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
        "state": instance_state(compute),
        "lastOperation": {
            "operationName": last.name,
            "operationTime": timestamp(last.time),
            "operationStatus": last.status,
            "operationTrigger": "User",
        },
        "createdBy": {"userOrgId": TENANT, "userId": guid("object alice")},
        "applicationSharingPolicy": "Shared",
        "computeInstanceAuthorizationType": "personal",
        "personalComputeInstanceSettings": None,
        "setupScripts": None,
        **({"idleTimeBeforeShutdown": compute.idle_shutdown} if shows_idle else {}),
        "schedules": {"computeStartStop": list(compute.schedules)},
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


def show_compute(call: Call, compute: Compute | Attached) -> Json:
    identity = {"type": "SystemAssigned", "principalId": guid(compute.name), "tenantId": TENANT}
    own, provisioning = compute if isinstance(compute, Compute) else None, compute.provisioning
    error = provisioning.error and [{"error": {"code": "BadRequest", "message": provisioning.error, "details": []}}]
    return {
        "id": f"{workspace_of(call).id}/computes/{compute.name}",
        "name": compute.name,
        "type": f"{PROVIDER}/workspaces/computes",
        "location": LOCATION,
        "tags": provisioning.tags,
        **({"identity": identity} if own and own.has_identity else {}),
        "properties": {
            "createdOn": timestamp(compute.created),
            "modifiedOn": timestamp(compute.created),
            "disableLocalAuth": False,
            "description": provisioning.description,
            "resourceId": compute.resource_id if isinstance(compute, Attached) else None,
            "computeType": own.kind if own else "Batch",
            "computeLocation": LOCATION,
            "provisioningState": provisioning.state,
            "provisioningErrors": error,
            "isAttachedCompute": own is None,
            "properties": own and (_instance(call, own) if own.is_instance else _cluster(own)),
        },
    }


def find_compute(call: Call) -> Compute | Attached | None:
    space, name = workspace_of(call), call.parts["name"].lower()
    return space.computes.get(name) or space.attached.get(name)


def compute_of(call: Call) -> Compute | Attached:
    compute = find_compute(call)
    if compute is None:
        raise Refusal(reply(None, 404))
    return compute


@routes.on("GET", f"{WORKSPACE}/computes")
async def list_computes(call: Call) -> web.Response:
    space = workspace_of(call)
    computes: list[Compute | Attached] = [*space.computes.values(), *space.attached.values()]
    return reply(page(call, lambda: computes, call.cloud.settings.other_page, lambda one: show_compute(call, one)))


@routes.on("GET", f"{WORKSPACE}/computes/{{name}}")
@data_plane.on("GET", f"rp/workspaces/{WORKSPACE}/computes/{{name}}")  # where azureml-core reads
async def get_compute(call: Call) -> web.Response:
    return reply(show_compute(call, compute_of(call)))


@routes.on("POST", f"{WORKSPACE}/computes/{{name}}/listNodes")
async def list_nodes(call: Call) -> web.Response:
    compute = compute_of(call)
    if isinstance(compute, Attached) or compute.is_instance:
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
