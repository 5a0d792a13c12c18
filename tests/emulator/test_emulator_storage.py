"""What credentials may do in storage. programs/use_user_delegation.py has the signatures that clients make."""

from batch_work import arm
from submitting import BLOBS, data_input, output, play

STORE = "/datastores/workspaceblobstore"


def sas_url(azure, blob):
    container = azure.arm("GET", STORE).json()["properties"]["containerName"]
    sas = azure.arm("POST", f"{STORE}/listSecrets", {"expirableSecret": True}).json()["sasToken"]
    return f"{azure.origins['storage']}/{container}/{blob}?{sas}"


def error(reply):
    return reply.status, reply.headers["x-ms-error-code"]


def test_the_datastores_sas_cannot_delete(azure):
    url = sas_url(azure, "a")
    assert azure.fetch("PUT", url, b"text", {"x-ms-blob-type": "BlockBlob"}).status == 201
    assert error(azure.fetch("DELETE", url)) == (403, "AuthorizationPermissionMismatch")
    assert (azure.blob("DELETE", "a").status, azure.blobs()) == (202, {})


def test_keys_can_be_switched_off(azure):
    def shown():
        account = azure.arm("GET", "").json()["properties"]["storageAccount"]
        credentials = azure.arm("GET", STORE).json()["properties"]["credentials"]
        return credentials["credentialsType"], arm(azure, "GET", account).json()["properties"]["allowSharedKeyAccess"]

    url = sas_url(azure, "a")
    assert shown() == ("AccountKey", True)
    azure.configure(storage_keys=False)
    assert shown() == ("None", False)
    assert error(azure.fetch("GET", url)) == (403, "KeyBasedAuthenticationNotPermitted")
    assert azure.arm("POST", f"{STORE}/listSecrets", {"expirableSecret": True}).status == 400


def test_without_keys_a_job_as_its_user_and_the_links_to_its_logs_still_work(azure):
    azure.configure(storage_keys=False)
    azure.blob("PUT", "in/a", b"text")
    data = {"inputs": {"i": data_input(f"{BLOBS}/in", "Download")}, "outputs": {"o": output(f"{BLOBS}/out")}}
    play(azure, "a", "tee ${{outputs.o}}/b < ${{inputs.i}}/a", identity={"identityType": "UserIdentity"}, **data)
    link = azure.history("GET", "/runs/a/details").json()["logFiles"]["user_logs/std_log.txt"]
    assert (azure.blob("GET", "out/b").body, azure.fetch("GET", link).body, "skoid=" in link) == (
        b"text",
        b"text",
        True,
    )
