"""Azure's built-in roles, with the actions that bear on what is emulated, and who has them where."""

import re
import time
from dataclasses import dataclass, field
from functools import cache

ML = "Microsoft.MachineLearningServices/workspaces"
BATCH = "Microsoft.Batch/batchAccounts"
BLOB_SERVICE = "Microsoft.Storage/storageAccounts/blobServices"
BLOBS = f"{BLOB_SERVICE}/containers/blobs"


@cache
def _covers(patterns: tuple[str, ...], action: str) -> bool:
    """A star between two slashes may also stand for no part at all."""
    expressions = (re.escape(pattern).replace(r"/\*/", "/(?:.+/)?").replace(r"\*", ".*") for pattern in patterns)
    return any(re.fullmatch(expression, action, re.IGNORECASE) for expression in expressions)


@dataclass(frozen=True)
class Role:
    id: str
    actions: tuple[str, ...] = ()
    not_actions: tuple[str, ...] = ()
    data_actions: tuple[str, ...] = ()

    def allows(self, action: str, *, on_data: bool) -> bool:
        if on_data:
            return _covers(self.data_actions, action)
        return _covers(self.actions, action) and not _covers(self.not_actions, action)


def _below(parent: str, names: str) -> tuple[str, ...]:
    return tuple(f"{parent}/{name}" for name in names.split())


ROLES = {
    "Owner": Role("8e3af657-a8ff-443c-a75c-2fe8c4bcb635", ("*",)),
    "Contributor": Role(
        "b24988ac-6180-42a0-ab88-20f7382dd24c", ("*",), _below("Microsoft.Authorization", "*/delete */write")
    ),
    "Reader": Role("acdd72a7-3385-48ef-bd42-f606fba81ae7", ("*/read",)),
    "AzureML Data Scientist": Role(
        "f6c7c914-8db3-469d-8ca1-694a8f32e121",
        _below(ML, "*/read */action */delete */write"),
        _below(ML, "delete write computes/*/write computes/*/delete computes/listKeys/action listKeys/action"),
    ),
    "AzureML Compute Operator": Role("e503ece1-11d0-4e8e-8e2c-7a6c3bf38815", (f"{ML}/computes/*",)),
    "Azure Batch Data Contributor": Role(
        "6aaa78f1-f7de-44ca-8722-c64a23943cae", _below(BATCH, "read pools/*"), data_actions=(f"{BATCH}/jobs/*",)
    ),
    "Storage Blob Data Contributor": Role(
        "ba92f5b4-2d11-453d-a403-e96b0029c9fe",
        _below(BLOB_SERVICE, "containers/delete containers/read containers/write generateUserDelegationKey/action"),
        data_actions=_below(BLOBS, "delete read write move/action add/action"),
    ),
    "Storage File Data Privileged Contributor": Role(
        "69566ab7-960f-475b-8e7c-b3118f30c6bd", data_actions=("Microsoft.Storage/storageAccounts/fileServices/*",)
    ),
}


@dataclass(frozen=True)
class Assignment:
    holder: str  # an object id
    role: Role
    scope: str
    effective: float = field(default=0, compare=False)

    def allows(self, holder: str, action: str, scope: str, *, on_data: bool) -> bool:
        is_within = f"{scope}/".lower().startswith(f"{self.scope}/".lower())
        return (
            holder == self.holder
            and is_within
            and self.effective <= time.time()
            and self.role.allows(action, on_data=on_data)
        )


def verb_of(method: str) -> str:
    return {"GET": "read", "HEAD": "read", "DELETE": "delete"}.get(method, "write")


def action_of(method: str, path: str) -> str:
    """What a request to Resource Manager needs."""
    _, has_provider, below = path.strip("/").rpartition("/providers/")
    provider, *parts = below.split("/") if has_provider else ["Microsoft.Resources", *below.split("/")]
    return "/".join([provider, *parts[::2], "action" if method == "POST" else verb_of(method)])
