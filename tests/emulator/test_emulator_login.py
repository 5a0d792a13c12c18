import json
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest
from submitting import command_job

STORAGE = "https://storage.azure.com"


def read_workspace(azure, headers):
    return azure.fetch("GET", f"{azure.origins['arm']}{azure.workspace_id()}?api-version=2024-10-01", None, headers)


def owner_of(azure, token):
    assert read_workspace(azure, {"Authorization": f"Bearer {token}"}).status == 200
    return azure.requests()[-1]["principal"]


def log_in(azure, env, **form):
    form = {"grant_type": "client_credentials", "scope": f"{azure.origins['arm']}/.default"} | form
    url = f"{env['AZURE_AUTHORITY_HOST']}/{env['AZURE_TENANT_ID']}/oauth2/v2.0/token"
    return azure.fetch("POST", url, urlencode(form | {"client_id": env["AZURE_CLIENT_ID"]}).encode())


def test_a_secret_must_be_the_principals_own(azure):
    alice, bob = azure.environment(), azure.environment(principal="bob")
    assert owner_of(azure, log_in(azure, bob, client_secret=bob["AZURE_CLIENT_SECRET"]).json()["access_token"]) == "bob"
    assert log_in(azure, bob, client_secret=alice["AZURE_CLIENT_SECRET"]).json()["error"] == "invalid_client"


def test_the_public_clouds_scope_is_unknown_here(azure):
    env = azure.environment()
    reply = log_in(azure, env, client_secret=env["AZURE_CLIENT_SECRET"], scope="https://management.azure.com/.default")
    assert reply.json()["error"] == "invalid_resource"


def test_workload_identity(azure):
    env = azure.environment(principal="bob", sign_in="workload")
    kind = {"client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}
    reply = log_in(azure, env, client_assertion=Path(env["AZURE_FEDERATED_TOKEN_FILE"]).read_text(), **kind)
    assert owner_of(azure, reply.json()["access_token"]) == "bob"
    assert log_in(azure, env, client_assertion="other", **kind).status == 401


def test_a_compute_instance_wants_clientid_and_its_secret(azure):
    env = azure.environment(principal="bob", sign_in="instance")
    url = f"{env['MSI_ENDPOINT']}?api-version=2017-09-01&resource={azure.origins['arm']}"
    client, secret = env["DEFAULT_IDENTITY_CLIENT_ID"], {"secret": env["MSI_SECRET"]}
    assert owner_of(azure, azure.fetch("GET", f"{url}&clientid={client}", None, secret).json()["access_token"]) == "bob"
    assert azure.fetch("GET", f"{url}&client_id={client}", None, secret).status == 400
    assert azure.fetch("GET", f"{url}&clientid={client}").status == 401


def test_the_machine_has_an_identity_only_when_asked_for(azure):
    url = f"{azure.origins['identity']}/metadata/identity/oauth2/token?resource={azure.origins['arm']}"
    assert azure.fetch("GET", url, None, {"Metadata": "true"}).status == 400
    azure.environment(sign_in="vm")
    assert azure.fetch("GET", url).status == 400
    assert owner_of(azure, azure.fetch("GET", url, None, {"Metadata": "true"}).json()["access_token"]) == "alice"


def test_the_stand_in_for_az(azure):
    command = ["az", "account", "get-access-token", "--output", "json", "--scope", f"{azure.origins['arm']}/.default"]
    printed = subprocess.check_output(command, env=azure.environment(principal="bob", sign_in="cli"))
    assert owner_of(azure, json.loads(printed)["accessToken"]) == "bob"
    signed_out = subprocess.run(command, env=azure.environment(sign_in=None), capture_output=True, text=True)
    assert (signed_out.returncode, "az login" in signed_out.stderr) == (1, True)


def test_arm_checks_presence_audience_and_expiry(azure):
    good = azure.bearer()
    assert read_workspace(azure, good).status == 200
    refused = [
        read_workspace(azure, one) for one in ({}, {"Authorization": "Bearer x"}, azure.bearer(resource=STORAGE))
    ]
    azure.expire_tokens()
    assert [(reply.status, reply.json()["error"]["code"]) for reply in [*refused, read_workspace(azure, good)]] == [
        (401, "AuthenticationFailed"),
        (401, "InvalidAuthenticationToken"),
        (401, "InvalidAuthenticationTokenAudience"),
        (401, "ExpiredAuthenticationToken"),
    ]
    assert read_workspace(azure, azure.bearer()).status == 200


def test_a_token_at_the_wrong_host_is_refused_and_logged(azure):
    url = f"{azure.origins['storage']}/azureml?restype=container&comp=list"
    assert azure.fetch("GET", url, None, azure.bearer(resource=STORAGE)).status == 200
    assert azure.fetch("GET", url, None, azure.bearer()).status == 401
    logged = azure.requests(service="storage", bearer=True, principal="alice")
    assert [entry["audience"] for entry in logged] == [STORAGE, azure.origins["arm"]]
    runs = f"{azure.origins['history']}/history/v1.0{azure.workspace_id()}/computes/f2s/runs"
    assert [azure.fetch("GET", runs, None, azure.bearer(resource=one)).status for one in (None, STORAGE)] == [200, 401]


@pytest.mark.parametrize(("principal", "read"), [("reader", 200), ("stranger", 403)])
def test_roles(azure, principal, read):
    assert azure.arm("GET", "/computes", principal=principal).status == read
    error = azure.arm("PUT", "/jobs/a", command_job(azure), principal).json()["error"]
    assert error["code"] == "AuthorizationFailed"
    assert "Microsoft.MachineLearningServices/workspaces/jobs/write" in error["message"]
    assert azure.arm("POST", "/datastores/workspaceblobstore/listSecrets", principal=principal).status == 403
    assert azure.jobs() == []


def test_workspaces_share_nothing(azure):
    job = command_job(azure)
    assert azure.arm("PUT", "/jobs/a", job, "bob", "ws2").status == 400
    job["properties"]["computeId"] = f"{azure.workspace_id('ws2')}/computes/f2s"
    assert azure.arm("PUT", "/jobs/a", job, "bob", "ws2").status == 201
    assert azure.await_status("a", "Completed", workspace="ws2")["principal"] == "bob"
    assert (azure.jobs(), azure.blobs()) == ([], {})
    assert list(azure.blobs("ws2")) == ["azureml/ExperimentRun/dcid.a/user_logs/std_log.txt"]


def test_every_secret_is_listed_but_none_is_logged(azure):
    path = "/datastores/workspaceblobstore/listSecrets"
    key = azure.arm("POST", path).json()["key"]
    sas = azure.arm("POST", path, {"expirableSecret": True}).json()["sasToken"]
    azure.blob("PUT", "a", b"a")
    token, secrets, log = azure.bearer()["Authorization"], azure.secrets(), json.dumps(azure.requests())
    for leak in key, sas, token, azure.environment()["AZURE_CLIENT_SECRET"]:
        assert any(secret in leak for secret in secrets)
    assert not [secret for secret in secrets if secret in log]
