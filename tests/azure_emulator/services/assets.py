"""ARM: versions of code, environments and data."""

import time
import uuid

from aiohttp import web

from ..data_request import DATA_TYPES, locate
from ..job_request import blob_place
from ..model import Workspace
from ..server import Call
from ..wire import PROVIDER, Json, bad_argument, frontend_error, guid, reply, string_map, system_data
from .arm import WORKSPACE, checked_body, own_url, page, routes, workspace_of

VERSIONS = f"{WORKSPACE}/(?P<kind>codes|environments|data)/{{name}}/versions"
DEFINITIONS = {
    "codes": "CodeVersionResource",
    "environments": "EnvironmentVersionResource",
    "data": "DataVersionBaseResource",
}


def _kind(call: Call) -> str:
    return call.parts["kind"].lower()


def _shelf(call: Call) -> dict[tuple[str, str], Json]:
    space = workspace_of(call)
    return {"codes": space.codes, "environments": space.environments, "data": space.data}[_kind(call)]


def _missing(call: Call) -> Exception:
    name = ":".join(call.parts[part] for part in ("name", "version") if part in call.parts)
    return frontend_error(404, f"No {_kind(call).removesuffix('s')} exists for {name}.", "NotFoundError")


def _code_members(space: Workspace, sent: Json) -> Json:
    if blob_place(space, str(sent.get("codeUri"))) is None:
        raise bad_argument("The code URI must name a container of the workspace's storage account, without a query.")
    return {"codeUri": sent["codeUri"], "provisioningState": "Succeeded"}


def _environment_members(sent: Json) -> Json:
    if not sent.get("image") and not sent.get("build"):
        raise bad_argument("An environment needs an image or a build context.")
    members = {"environmentType": "UserCreated", "image": sent.get("image"), "condaFile": sent.get("condaFile")}
    return members | {"osType": "Linux"} | ({"build": sent["build"]} if sent.get("build") else {})


def _data_members(call: Call, sent: Json) -> Json:
    kind, name = str(sent.get("dataType")).lower(), call.parts["name"]
    if kind not in DATA_TYPES:
        raise bad_argument("The emulator has only data of the types uri_file and uri_folder.")
    if any(owner == name and one["properties"]["dataType"] != kind for (owner, _), one in _shelf(call).items()):
        raise bad_argument(f"The data {name} has versions of another type than {kind}.")
    locate(workspace_of(call), call.cloud.accounts, "dataUri", str(sent.get("dataUri")))
    return {"dataType": kind, "dataUri": sent["dataUri"]}


@routes.on("PUT", f"{VERSIONS}/{{version}}")
async def put_version(call: Call) -> web.Response:
    space, kind = workspace_of(call), _kind(call)
    name, version = call.parts["name"], call.parts["version"]
    sent = checked_body(call, DEFINITIONS[kind]).get("properties")
    if not isinstance(sent, dict):
        raise bad_argument("properties is required.")
    if kind == "data":
        members = _data_members(call, sent)
    else:
        members = _code_members(space, sent) if kind == "codes" else _environment_members(sent)
    if existing := _shelf(call).get((name, version)):
        if any(existing["properties"].get(key) != value for key, value in members.items()):
            what = kind.removesuffix("s")
            raise bad_argument(f"The {what} {name} with version {version} is already registered and cannot be changed.")
        return reply(existing)
    asset = _shelf(call)[name, version] = {
        "id": f"{space.id}/{kind}/{name}/versions/{version}",
        "name": version,
        "type": f"{PROVIDER}/workspaces/{kind}/versions",
        "properties": {
            "description": sent.get("description"),
            "tags": string_map(sent.get("tags")),
            "properties": string_map(sent.get("properties")),
            "isArchived": bool(sent.get("isArchived")),
            "isAnonymous": bool(sent.get("isAnonymous")),
            **members,
        },
        "systemData": system_data(time.time(), call.principal.client_id),
    }
    return reply(asset, 201, {"Location": own_url(call, str(asset["id"]))})


@routes.on("GET", f"{VERSIONS}/{{version}}")
async def get_version(call: Call) -> web.Response:
    asset = _shelf(call).get((call.parts["name"], call.parts["version"]))
    if asset is None:
        raise _missing(call)
    return reply(asset)


@routes.on("GET", VERSIONS)
async def list_versions(call: Call) -> web.Response:
    if wanted := call.query("hash"):
        assets = [one for one in _shelf(call).values() if one["properties"]["properties"].get("hash_sha256") == wanted]
    else:
        assets = [one for (name, _), one in _shelf(call).items() if name == call.parts["name"]]
        if not assets:
            raise _missing(call)
    if (call.query("$orderBy") or "").lower().endswith(" desc"):
        assets.reverse()
    top = call.query("$top") or ""
    listed = assets[: int(top)] if top.isdecimal() else assets
    return reply(page(call, lambda: listed, call.cloud.settings.other_page, lambda asset: asset))


def _show_container(call: Call, name: str) -> Json:
    space, kind = workspace_of(call), _kind(call)
    versions = [one for (owner, _), one in _shelf(call).items() if owner == name]
    highest = max((int(one["name"]) for one in versions if one["name"].isdecimal()), default=0)
    return {
        "id": f"{space.id}/{kind}/{name}",
        "name": name,
        "type": f"{PROVIDER}/workspaces/{kind}",
        "properties": {
            "description": None,
            "tags": {},
            "properties": {},
            "isArchived": False,
            "latestVersion": versions[-1]["name"],
            "nextVersion": str(highest + 1),
            **({"dataType": versions[0]["properties"]["dataType"]} if kind == "data" else {}),
        },
        "systemData": versions[0]["systemData"],
    }


@routes.on("GET", f"{WORKSPACE}/(?P<kind>environments|data)")
async def list_containers(call: Call) -> web.Response:
    names = list(dict.fromkeys(name for name, _ in _shelf(call)))
    return reply(page(call, lambda: names, call.cloud.settings.other_page, lambda name: _show_container(call, name)))


@routes.on("GET", f"{WORKSPACE}/(?P<kind>environments|data)/{{name}}")
async def get_container(call: Call) -> web.Response:
    if not any(name == call.parts["name"] for name, _ in _shelf(call)):
        raise _missing(call)
    return reply(_show_container(call, call.parts["name"]))


@routes.on("POST", f"{WORKSPACE}/codes/{{name}}/versions/{{version}}/startPendingUpload")
async def start_pending_upload(call: Call) -> web.Response:
    space = workspace_of(call)
    upload = str(checked_body(call, "PendingUploadRequestDto").get("pendingUploadId") or uuid.uuid4())
    container = await space.account.create_container(f"{space.guid[:10]}-{guid(upload)}")
    sas = space.account.sas(container.name, None, "rcwl", 8 * 3600)
    reference = {
        "blobUri": container.url,
        "storageAccountArmId": space.account.id,
        "credential": {"credentialType": "SAS", "sasUri": f"{container.url}?{sas}"},
    }
    return reply({"blobReferenceForConsumption": reference, "pendingUploadId": upload, "pendingUploadType": "None"})
