"""Storage without keys, with signatures that Microsoft's SDK makes."""

import os
from datetime import UTC, datetime, timedelta

from azure.core.exceptions import HttpResponseError
from azure.identity import ClientSecretCredential
from azure.storage.blob import BlobServiceClient, ContainerClient, generate_blob_sas, generate_container_sas
from azure_harness import Emulator
from batch_harness import Batch

emulator = Emulator.current()
url = emulator.origins["storage"].replace("wsstorage", "batchstorage")
credential = ClientSecretCredential(
    *(os.environ[f"AZURE_{name}"] for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")),
    disable_instance_discovery=True,
)
service = BlobServiceClient(url, credential)
service.create_container("data").upload_blob("in/a b", b"text")
group = emulator.workspace_id().partition("/providers")[0]
keys = f"{emulator.origins['arm']}{group}/providers/Microsoft.Storage/storageAccounts/batchstorage/listKeys"
account_key = emulator.fetch("POST", f"{keys}?api-version=2023-05-01", None, emulator.bearer()).json()["keys"][0][
    "value"
]


def after(**time):
    return datetime.now(UTC) + timedelta(**time)


def refusal(call, *arguments):
    try:
        call(*arguments)
    except HttpResponseError as error:
        return error.status_code, error.response.headers["x-ms-error-code"]


def sign(permission, blob=None, **options):
    options = {"user_delegation_key": key, "permission": permission, "expiry": after(hours=1)} | options
    if blob:
        return generate_blob_sas("batchstorage", "data", blob, **options)
    return generate_container_sas("batchstorage", "data", protocol="https", **options)


def container(secret):
    return ContainerClient(url, "data", secret)


def reading(secret, blob="in/a b"):
    return refusal(container(secret).download_blob, blob)


DENIED, FORBIDDEN = (403, "AuthenticationFailed"), (403, "AuthorizationPermissionMismatch")
NO_KEYS = 403, "KeyBasedAuthenticationNotPermitted"

for allowed in True, False:
    emulator.configure(storage_keys=allowed)
    key = service.get_user_delegation_key(after(minutes=-5), after(days=7, minutes=-1))
    keyed = sign("r", user_delegation_key=None, account_key=account_key)
    assert reading(account_key) == reading(keyed) == (None if allowed else NO_KEYS)

    everything = container(sign("racwdl"))
    everything.upload_blob("b", b"1")
    assert [blob.name for blob in everything.list_blobs()] == ["b", "in/a b"]
    assert refusal(container(sign("racwl")).delete_blob, "b") == FORBIDDEN
    assert refusal(container(sign("r")).upload_blob, "c", b"") == FORBIDDEN
    assert reading(sign("w")) == FORBIDDEN
    assert container(sign("r", "in/a b")).download_blob("in/a b").readall() == b"text"
    assert reading(sign("r", "in/a b"), "b") == DENIED
    everything.delete_blob("b")

assert refusal(service.get_user_delegation_key, after(), after(days=7, minutes=1)) == (400, "InvalidXmlNodeValue")
assert refusal(BlobServiceClient(url, sign("r")).get_user_delegation_key, after(), after(hours=1)) == DENIED
assert reading(sign("w").replace("sp=w", "sp=r")) == DENIED
assert reading(sign("r", expiry=after(seconds=-1))) == reading(sign("r", start=after(minutes=5))) == DENIED
early = service.get_user_delegation_key(after(hours=1), after(hours=2))
assert reading(sign("r", user_delegation_key=early)) == DENIED

batch = Batch(emulator)
batch.add_pool("p", 1)
assert batch.call("POST", "/jobs", {"id": "j", "poolInfo": {"poolId": "p"}}).status == 201


def failure_of(name, file_sas, output_sas):
    destination = {"container": {"containerUrl": f"{url}/data?{output_sas}", "path": name}}
    upload = {"destination": destination, "uploadOptions": {"uploadCondition": "tasksuccess"}}
    task = {
        "id": name,
        "commandLine": "cat one 'in/a b'",
        "resourceFiles": [
            {"httpUrl": f"{url}/data/in/a%20b?{file_sas}", "filePath": "one"},
            {"storageContainerUrl": f"{url}/data?{sign('rl')}", "blobPrefix": "in/"},
        ],
        "outputFiles": [{"filePattern": "../stdout.txt", **upload}],
    }
    assert batch.call("POST", "/jobs/j/tasks", task).status == 201
    return batch.await_task("j", name)["executionInfo"].get("failureInfo", {}).get("code")


assert failure_of("good", sign("r", "in/a b"), sign("w")) is None
assert container(sign("r")).download_blob("good").readall() == b"texttext"
assert failure_of("keyed", keyed, sign("w")) == "BlobAccessDenied"
assert failure_of("expired", sign("r", expiry=after(seconds=-1)), sign("w")) == "BlobAccessDenied"
assert failure_of("reader", sign("r"), sign("r")) == "FileUploadAccessDenied"

assert key.value in emulator.secrets()
emulator.expire_tokens(sas=True)
assert reading(sign("r")) == DENIED
