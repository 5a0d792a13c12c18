"""Reads a job's inputs and outputs, or refuses them as the service would."""

import re
from urllib.parse import unquote

from .execution.processes import EXPRESSION
from .model import Binding, Datastore, Work, Workspace
from .storage.blobs import Account, Container
from .wire import Json, bad_argument

DATASTORE_URI = re.compile(
    r"azureml://(?:subscriptions/[^/]+/resourcegroups/[^/]+/workspaces/[^/]+/)?datastores/([^/]+)/paths(?:/(.*))?",
    re.IGNORECASE | re.DOTALL,
)
BLOB_URL = re.compile(r"https://([^/?#]+)/([^/?#]+)(?:/([^?#]*))?")
DATA_TYPES = ("uri_file", "uri_folder")
MAX_OUTPUTS = 20


def locate(space: Workspace, accounts: dict[str, Account], name: str, uri: str) -> tuple[Datastore, str]:
    """Where a datastore's URI or a blob's URL leads. For a URL the datastore has no name, and need not exist."""
    if found := DATASTORE_URI.fullmatch(uri):
        if found[1].lower() not in space.datastores:
            raise bad_argument(f"Could not find datastore: {found[1]}.")
        store, path = space.datastores[found[1].lower()], found[2] or ""
    elif found := BLOB_URL.fullmatch(uri):
        account = next((one for one in accounts.values() if one.host == found[1].lower()), None)
        if account is None:
            raise bad_argument(f"{found[1]} is not a storage account of the emulator.")
        store, path = Datastore("", Container(account, found[2])), unquote(found[3] or "")
    else:
        raise bad_argument(f"{name} must be at azureml://datastores/<name>/paths/<path>, or at a URL without a query.")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if ".." in parts or "\0" in path:
        raise bad_argument(f"The path of {name} is not valid.")
    return store, "/".join(parts)


def _input_uri(space: Workspace, name: str, kind: str, uri: str) -> str:
    """That of the data asset, if it names one."""
    if short := re.fullmatch(r"azureml:([^:@/]+):([^:@/]+)", uri):
        asset = space.data.get((short[1], short[2]))
    elif len(path := space.child_path(uri)) == 4 and path[0::2] == ["data", "versions"]:
        asset = space.data.get((path[1], path[3]))
    else:
        return uri
    if asset is None:
        raise bad_argument(f"No data exists for {uri}.")
    if asset["properties"]["dataType"] != kind:
        raise bad_argument(f"{name} is a {kind}, but {uri} is a {asset['properties']['dataType']}.")
    return str(asset["properties"]["dataUri"])


def _binding(space: Workspace, accounts: dict[str, Account], name: str, sent: Json, *, is_output: bool) -> Binding:
    kind = sent["jobOutputType" if is_output else "jobInputType"].lower()
    mode = (sent.get("mode") or ("ReadWriteMount" if is_output else "ReadOnlyMount")).lower()
    if kind not in DATA_TYPES or mode.startswith("eval"):
        raise bad_argument(f"{name} must be a uri_file or uri_folder, in a mode other than the Eval ones.")
    default = f"azureml://datastores/workspaceblobstore/paths/azureml/${{{{name}}}}/{name}/"
    uri = (sent.get("uri") or default) if is_output else _input_uri(space, name, kind, sent["uri"])
    store, path = locate(space, accounts, name, uri)
    if is_output and mode == "readwritemount" and not path:
        raise bad_argument(f"The output {name} cannot be mounted at the root of a datastore or container.")
    return Binding(name, is_output, kind == "uri_file", mode, uri, store, path, by_url=not store.name)


def add_data(space: Workspace, accounts: dict[str, Account], sent: Json, work: Work) -> None:
    inputs = sent.get("inputs") or {}
    outputs = {name: one for name, one in (sent.get("outputs") or {}).items() if name != "default"}
    if len(outputs) > MAX_OUTPUTS:
        raise bad_argument(f"A run may have at most {MAX_OUTPUTS} outputs, but this one has {len(outputs)}.")
    for name in *inputs, *outputs:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise bad_argument(f"'{name}' is not a valid name for an input or output.")
    for name, given in inputs.items():
        if given["jobInputType"].lower() == "literal":
            work.literals[name] = str(given["value"])
        else:
            work.bindings.append(_binding(space, accounts, name, given, is_output=False))
    work.bindings += [_binding(space, accounts, name, one, is_output=True) for name, one in outputs.items()]
    known = {f"inputs.{name}" for name in inputs} | {f"outputs.{name}" for name in outputs}
    known |= {f"search_space.{name}" for name in sent.get("searchSpace") or {}}
    for expression in EXPRESSION.findall(work.command):
        if expression not in known:
            raise bad_argument(f"Invalid expression {expression}. The job has no such input, output or parameter.")
