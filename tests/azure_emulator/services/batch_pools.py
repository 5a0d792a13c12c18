"""Batch: pools and their nodes."""

import time

from aiohttp import web

from ..batch import filters
from ..batch.model import BatchAccount, BatchNode, Pool
from ..batch.records import show_node, show_node_counts, show_pool
from ..batch.requests import check_formula, read_pool, read_targets
from ..batch.wire import BatchError, invalid
from ..catalog import BATCH_IMAGES
from ..server import Call
from ..wire import Json
from .batch import (
    account_of,
    changed,
    check_conditions,
    document,
    listing,
    lookup,
    one,
    request_body,
    routes,
    selection,
)

MOST_REMOVALS = 100


def pool_of(call: Call) -> Pool:
    pool = lookup(account_of(call).pools, call.parts["pool"], "Pool")
    check_conditions(call, pool)
    return pool


def node_of(call: Call) -> BatchNode:
    return lookup(lookup(account_of(call).pools, call.parts["pool"], "Pool").nodes, call.parts["node"], "Node")


def make_pool(call: Call, account: BatchAccount, body: Json) -> Pool:
    pool = read_pool(account, body)
    if held := account.pools.get(pool.id.lower()):
        raise BatchError("PoolBeingDeleted" if held.state == "deleting" else "PoolExists")
    if len(account.pools) >= account.pool_quota:
        raise BatchError("PoolQuotaReached")
    call.cloud.batch.add_pool(pool)
    return pool


def _steady_pool(call: Call, *, fixed: bool) -> Pool:
    pool = pool_of(call)
    if pool.state == "deleting":
        raise BatchError("PoolBeingDeleted")
    if fixed and pool.spec["enableAutoScale"]:
        raise BatchError("OperationInvalidForCurrentState", Reason="The pool has auto-scaling enabled.")
    if pool.allocation.state != "steady":
        raise BatchError("PoolBeingResized")
    return pool


@routes.on("POST", "pools")
async def add_pool(call: Call) -> web.Response:
    with request_body(call, "PoolAddParameter", closed=False) as body:
        return changed(call, make_pool(call, account_of(call), body), 201)


@routes.on("GET", "pools")
async def list_pools(call: Call) -> web.Response:
    return listing(call, "pools", "CloudPool", account_of(call).pools.values(), filters.POOLS, show_pool)


@routes.on("HEAD", "pools/{pool}")
@routes.on("GET", "pools/{pool}")
async def get_pool(call: Call) -> web.Response:
    pool = pool_of(call)
    return one(call, "pools", "CloudPool", pool, show_pool(pool))


@routes.on("DELETE", "pools/{pool}")
async def delete_pool(call: Call) -> web.Response:
    call.cloud.batch.delete_pool(pool_of(call))
    return web.Response(status=202)


@routes.on("POST", "pools/{pool}/resize")
async def resize_pool(call: Call) -> web.Response:
    """A target that is left out becomes 0."""
    pool = _steady_pool(call, fixed=True)
    with request_body(call, "PoolResizeParameter") as body:
        targets, option = read_targets(body), body.get("nodeDeallocationOption", "requeue").lower()
    call.cloud.batch.resize(pool, targets, option)
    return changed(call, pool, 202)


@routes.on("POST", "pools/{pool}/removenodes")
async def remove_nodes(call: Call) -> web.Response:
    pool = _steady_pool(call, fixed=False)
    with request_body(call, "NodeRemoveParameter") as body:
        names, option = set(body["nodeList"]), body.get("nodeDeallocationOption", "requeue").lower()
    if len(names) > MOST_REMOVALS:
        raise invalid("nodeList", len(names), f"At most {MOST_REMOVALS} nodes may be removed at once.")
    call.cloud.batch.remove_nodes(pool, [node for node in pool.nodes.values() if node.id in names], option)
    return changed(call, pool, 202)


@routes.on("POST", "pools/{pool}/enableautoscale")
async def enable_autoscale(call: Call) -> web.Response:
    pool = _steady_pool(call, fixed=False)
    with request_body(call, "PoolEnableAutoScaleParameter") as body:
        spec = {"autoScaleEvaluationInterval": "PT15M"} | pool.spec | body | {"enableAutoScale": True}
        check_formula(pool, spec)
    if time.time() < pool.formula_set + call.cloud.settings.autoscale_pause:
        raise BatchError("TooManyEnableAutoScaleRequests")
    pool.spec, pool.formula_set = spec, time.time()
    call.cloud.batch.autoscale(pool)
    return changed(call, pool, 200)


@routes.on("POST", "pools/{pool}/disableautoscale")
async def disable_autoscale(call: Call) -> web.Response:
    pool = pool_of(call)
    pool.spec = {key: value for key, value in pool.spec.items() if not key.startswith("autoScale")}
    pool.spec["enableAutoScale"], pool.autoscale_run = False, None
    return changed(call, pool, 200)


@routes.on("GET", "supportedimages")
async def list_images(call: Call) -> web.Response:
    images = [
        {
            "imageReference": {"publisher": publisher, "offer": offer, "sku": sku, "version": "latest"},
            "nodeAgentSKUId": agent,
            "osType": "linux",
            "verificationType": verification,
        }
        for publisher, offer, sku, agent, verification in BATCH_IMAGES
    ]
    return document(call, "supportedimages", {"value": images})


@routes.on("GET", "nodecounts")
async def count_nodes(call: Call) -> web.Response:
    pools = account_of(call).pools.values()
    return listing(call, "poolnodecounts", "PoolNodeCounts", pools, filters.NODE_COUNTS, show_node_counts)


@routes.on("GET", "pools/{pool}/nodes")
async def list_nodes(call: Call) -> web.Response:
    return listing(call, "nodes", "ComputeNode", pool_of(call).nodes.values(), filters.NODES, show_node)


@routes.on("GET", "pools/{pool}/nodes/{node}")
async def get_node(call: Call) -> web.Response:
    return document(call, "nodes/@Element", selection(call, "ComputeNode")(show_node(node_of(call))))
