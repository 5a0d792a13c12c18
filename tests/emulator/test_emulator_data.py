"""Data assets, blob URLs, and the inputs and outputs that are refused."""

import pytest
from submitting import BLOBS, command_job, data_input, output, play, submit

AS_USER = {"identityType": "UserIdentity"}


def register(azure, version, uri, kind="uri_folder"):
    return azure.arm("PUT", f"/data/set/versions/{version}", {"properties": {"dataType": kind, "dataUri": uri}})


def refusal(azure, **members):
    reply = azure.arm("PUT", "/jobs/refused", command_job(azure, **members))
    assert reply.status == 400
    return reply.json()["error"]["message"]


@pytest.fixture
def foreign(azure):
    """The URL of a container that no datastore names, with the blob `in/a b`."""
    url = azure.origins["storage"].replace("wsstorage", "ws2storage") + "/foreign"
    headers = azure.bearer(resource="https://storage.azure.com") | {"x-ms-blob-type": "BlockBlob"}
    assert azure.fetch("PUT", f"{url}?restype=container", b"", headers).status == 201
    assert azure.fetch("PUT", f"{url}/in/a%20b", b"far\n", headers).status == 201
    return url


@pytest.mark.parametrize(
    "root", ["workspaceblobstore/paths/", "workspacefilestore/paths", "workspacefilestore/paths/./"]
)
def test_the_root_of_a_datastore_is_an_input_but_no_output(azure, root):
    azure.blob("PUT", "a", b"")
    assert "root" in refusal(azure, outputs={"o": output(f"azureml://datastores/{root}")})
    play(azure, "a", inputs={"i": data_input(f"azureml://datastores/{root}", "ReadOnlyMount")})


def test_a_job_has_twenty_outputs_at_most(azure):
    outputs = {f"o{number}": output(f"{BLOBS}/{number}") for number in range(20)}
    assert "has 21" in refusal(azure, outputs=outputs | {"more": output(f"{BLOBS}/more")})
    play(azure, "a", outputs=outputs)


def test_versions_of_data_are_kept_and_cannot_change(azure):
    assert azure.arm("GET", "/data/set").status == 404
    assert [register(azure, version, f"{BLOBS}/{version}").status for version in (7, 2, 2)] == [201, 201, 200]
    assert register(azure, 2, f"{BLOBS}/other").status == 400
    assert register(azure, 3, f"{BLOBS}/file", "uri_file").status == 400
    assert register(azure, 3, "/home/data").status == 400
    (newest,) = azure.arm("GET", "/data/set/versions?$orderBy=createdtime%20desc&$top=1").json()["value"]
    assert newest == azure.arm("GET", "/data/set/versions/2").json()
    assert newest["properties"]["dataUri"] == f"{BLOBS}/2"
    shown = azure.arm("GET", "/data/set").json()["properties"]
    assert (shown["latestVersion"], shown["nextVersion"], shown["dataType"]) == ("2", "8", "uri_folder")


def test_an_input_may_name_a_data_asset(azure):
    azure.blob("PUT", "in/a", b"hello\n")
    asset = register(azure, 1, f"{BLOBS}/in/").json()["id"]
    inputs = {"long": data_input(asset, "Download"), "short": data_input("azureml:set:1", "ReadOnlyMount")}
    assert play(azure, "a", "cat ${{inputs.long}}/a ${{inputs.short}}/a", inputs=inputs) == "hello\nhello\n"
    assert "No data exists" in refusal(azure, inputs={"i": data_input("azureml:set:2", "Download")})
    assert "is a uri_folder" in refusal(azure, inputs={"i": data_input(asset, "Download", "uri_file")})


def test_blob_urls_work_with_the_users_identity(azure, foreign):
    data = {"inputs": {"i": data_input(f"{foreign}/in/a%20b", "Download", "uri_file")}}
    data["outputs"] = {"o": output(f"{foreign}/out")}
    play(azure, "a", 'cp "${{inputs.i}}" ${{outputs.o}}/copy', identity=AS_USER, **data)
    assert azure.blobs("ws2") == {"foreign/in/a b": 4, "foreign/out/copy": 4}


def test_blob_urls_fail_at_the_mounts_without_it(azure, foreign):
    register(azure, 1, f"{foreign}/in")
    submit(azure, "in", inputs={"i": data_input("azureml:set:1", "ReadOnlyMount")})
    submit(azure, "out", outputs={"o": output(f"{foreign}/out")}, identity={"identityType": "AMLToken"})
    submit(azure, "absent", outputs={"o": output(f"{foreign}2/out")}, identity=AS_USER)
    for name, code in ("in", "Authentication"), ("out", "Authentication"), ("absent", "NotFound"):
        job = azure.await_status(name, "Failed")
        assert (job["starts"], f"StreamAccess.{code}" in job["error"]) == (0, True)
    unknown = foreign.replace("ws2storage", "nostorage")
    assert "not a storage account" in refusal(azure, inputs={"i": data_input(f"{unknown}/in", "Download")})
