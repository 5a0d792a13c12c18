"""ARM: the workspace and its datastores."""

from pathlib import Path

from aiohttp import web

from ..identity import TENANT
from ..model import Datastore, Workspace
from ..server import Call
from ..wire import LOCATION, PROVIDER, Json, bad_argument, frontend_error, guid, reply, system_data, timestamp
from .arm import WORKSPACE, checked_body, page, routes, workspace_of

DEFAULT_DATASTORE = "workspaceblobstore"


@routes.on("GET", WORKSPACE)
async def get_workspace(call: Call) -> web.Response:
    space = workspace_of(call)
    api = call.cloud.origins["history"]
    properties = {
        "friendlyName": space.name,
        "description": "",
        "storageAccount": space.account.id,
        "keyVault": f"{space.group_id}/providers/Microsoft.Keyvault/vaults/{space.name}",
        "applicationInsights": f"{space.group_id}/providers/Microsoft.insights/components/{space.name}",
        "hbiWorkspace": False,
        "tenantId": TENANT,
        "imageBuildCompute": None,
        "provisioningState": "Succeeded",
        "v1LegacyMode": False,
        "softDeleteEnabled": False,
        "containerRegistry": None,
        "creationTime": str(timestamp(space.created)).replace("+00:00", "Z"),
        "notebookInfo": {
            "resourceId": space.guid.replace("-", ""),
            "fqdn": "notebooks.localhost",
            "isPrivateLinkEnabled": False,
            "notebookPreparationError": None,
        },
        "storageHnsEnabled": False,
        "workspaceId": space.guid,
        "linkedModelInventoryArmId": None,
        "privateLinkCount": 0,
        "publicNetworkAccess": "Enabled",
        "discoveryUrl": f"{api}/discovery",
        "mlFlowTrackingUri": f"{api.replace('https', 'azureml')}/mlflow/v1.0{space.id}",
        "sdkTelemetryAppInsightsKey": guid("telemetry"),
        "sasGetterUri": "",
        "enableDataIsolation": False,
    }
    return reply(
        call.cloud.as_made(
            {
                "id": space.id,
                "name": space.name,
                "type": f"{PROVIDER}/workspaces",
                "location": LOCATION,
                "tags": {},
                "etag": None,
                "properties": properties,
                "identity": {"type": "SystemAssigned", "principalId": guid(space.id), "tenantId": TENANT},
                "kind": "Default",
                "sku": {"name": "Basic", "tier": "Basic"},
                "systemData": system_data(space.created, "Example User", "User"),
            }
        )
    )


@routes.on("POST", f"{WORKSPACE}/resyncKeys")
async def resync_keys(call: Call) -> web.Response:
    account = workspace_of(call).account
    account.datastore_key = account.keys[0]
    return reply(None)


def _show(space: Workspace, store: Datastore) -> Json:
    default = store.name == DEFAULT_DATASTORE
    if isinstance(store.place, Path):
        place = {"datastoreType": "AzureFile", "fileShareName": f"code-{guid(store.name)}"}
    else:
        place = {"datastoreType": "AzureBlob", "containerName": store.place.name}
    return {
        "id": f"{space.id}/datastores/{store.name}",
        "name": store.name,
        "type": f"{PROVIDER}/workspaces/datastores",
        "properties": {
            "description": None,
            "tags": None,
            "properties": None,
            "isDefault": default,
            "credentials": {"credentialsType": "AccountKey" if space.account.allows_keys() else "None"},
            "accountName": space.account.name,
            **place,
            "endpoint": space.account.endpoint,
            "protocol": "https",
            "serviceDataAccessAuthIdentity": "WorkspaceSystemAssignedIdentity" if default else "None",
        },
        "systemData": system_data(space.created, guid("service")),
    }


def _datastore_of(call: Call) -> Datastore:
    store = workspace_of(call).datastores.get(call.parts["name"].lower())
    if store is None:
        raise frontend_error(404, f"Could not find datastore: {call.parts['name']}.", "NotFoundError")
    return store


@routes.on("GET", f"{WORKSPACE}/datastores")
async def list_datastores(call: Call) -> web.Response:
    space = workspace_of(call)
    default = (call.query("isDefault") or "").lower()
    stores = [s for s in space.datastores.values() if default in ("", str(s.name == DEFAULT_DATASTORE).lower())]
    return reply(page(call, lambda: stores, call.cloud.settings.other_page, lambda store: _show(space, store)))


@routes.on("GET", f"{WORKSPACE}/datastores/{{name}}")
async def get_datastore(call: Call) -> web.Response:
    return reply(_show(workspace_of(call), _datastore_of(call)))


@routes.on("POST", f"{WORKSPACE}/datastores/{{name}}/listSecrets")
async def list_secrets(call: Call) -> web.Response:
    account, store = workspace_of(call).account, _datastore_of(call)
    body = checked_body(call, None)
    if not account.allows_keys():
        raise bad_argument(f"The datastore {store.name} has no credentials.")
    if not body.get("expirableSecret"):
        return reply({"secretsType": "AccountKey", "key": account.datastore_key})
    hours = body.get("expireAfterHours") or 1
    if not isinstance(hours, int) or hours < 1:
        raise bad_argument("expireAfterHours must be a positive whole number.")
    container = store.name if isinstance(store.place, Path) else store.place.name
    return reply({"secretsType": "Sas", "sasToken": account.sas(container, None, "racwl", hours * 3600)})
