"""The data plane's datastore service, which gives a datastore with its credential, also for a job's own token."""

from aiohttp import web

from ..server import Call
from ..storage.blobs import Container
from ..wire import history_error, reply
from .arm import WORKSPACE
from .history import routes, workspace_at


@routes.on("GET", rf"datastore/v1\.0/{WORKSPACE}/datastores/{{name}}")
async def get_datastore(call: Call) -> web.Response:
    space = workspace_at(call)
    store = space.datastores.get(call.parts["name"].lower())
    if store is None or not isinstance(store.place, Container):
        raise history_error(404, f"Could not find datastore: {call.parts['name']}.", "NotFoundError")
    account = space.account
    key = account.datastore_key if account.allows_keys() else None
    section = {
        "accountName": account.name,
        "containerName": store.place.name,
        "endpoint": account.endpoint,
        "protocol": "https",
        "credentialType": "AccountKey" if key else "None",
        "credential": key,
        "isSas": False,
        "accountKey": key,
        "sasToken": None,
    }
    return reply({"name": store.name, "dataStoreType": "AzureBlob", "azureStorageSection": section})
