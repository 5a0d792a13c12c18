"""Credentials stay in the controller's memory, and go only to the service that they are for."""

import json

import pytest
from access_steps import await_text, sign_in, submit_waiting
from harness import GATE, wait_for


def stored(cloud):
    """Everything that stint has written, on this machine and in Azure, by where it is."""
    azure = cloud.azure
    files = (path for folder in (cloud.home, cloud.work) for path in folder.rglob("*"))
    found = {str(path): path.read_bytes() for path in files if path.is_file() and not path.is_symlink()}
    for job in azure.jobs():
        found[job["name"]] = json.dumps(azure.job(job["name"])).encode()
    for blob in azure.blobs():
        container, _, name = blob.partition("/")
        if container != "azureml" and not name.startswith("stint/agents/"):
            found[blob] = azure.blob("GET", name).body
    return found


def leaks(azure, texts):
    secrets = [secret.encode() for secret in azure.secrets()]
    return [place for place, text in texts.items() if any(secret in text for secret in secrets)]


def check_destinations(requests, arm):
    for request in requests:
        service, audience = request["service"], request["audience"]
        if service == "storage":
            assert not request["bearer"] or audience == "https://storage.azure.com", request
            continue
        assert (request["sas"], request["shared_key"]) == (False, False), request
        is_open = service in ("login", "identity") or any(part in request["path"] for part in ("metadata", "discovery"))
        assert request["bearer"] != is_open, request
        if request["run_token"]:  # a node that storage refuses asks its workspace for the key
            assert (service, request["path"].split("/")[1]) == ("history", "datastore"), request
        else:
            assert is_open or audience == arm, request


@pytest.mark.parametrize("way", ["secret", "workload", "instance"])
def test_no_credential_is_stored_shown_or_sent_astray(cloud, azure, way):
    sign_in(cloud, way)
    said = []

    def run(*command):
        done = cloud.run(*command, check=False)
        said.append(done.stdout + done.stderr)
        return done.stdout.strip()

    # A node has a token of its own, which is Azure's to give.
    job = run("sbatch", "--parsable", "--wrap", f"env | grep -v ^AZUREML_; echo listed; {GATE}")
    await_text(cloud, f"slurm-{job}.out", "listed")
    run("sbatch", "--hold", "--wrap", "true")
    run("sbatch", "--test-only", "-v", "--wrap", "true")
    run("stint", "doctor")
    for fault in ({"outage": True}, {"error": 1, "status": 403}):
        azure.fault(services=["storage"], **fault)
        run("sbatch", "-p", "f16s", "--wrap", "true")
        run("squeue")
    wait_for(lambda: any(request["run_token"] for request in azure.requests()), 120)
    azure.clear_faults()
    azure.expire_tokens(sas=True)
    run("sbatch", "--environment", "nothing", "--wrap", "true")
    run("scontrol", "show", "job")
    check_destinations(azure.requests(), azure.origins["arm"])

    texts = stored(cloud) | {"commands": "".join(said).encode()}
    for expected in ("controller.log", "ledger.db", "/spool/", "/manifest"):
        assert any(expected in place and text for place, text in texts.items()), expected
    assert leaks(azure, texts) == []


def test_a_local_job_keeps_its_whole_environment(cloud):
    cloud.env["STINT_CLUSTER"] = "local"
    assert cloud.play("--wrap", "echo $AZURE_CLIENT_SECRET").strip() == cloud.env["AZURE_CLIENT_SECRET"]


def test_a_wrong_secret_is_not_quoted(cloud):
    cloud.env["AZURE_CLIENT_SECRET"] = "almost-the-right-one"
    said = cloud.refusal("sinfo")[1] + cloud.run("stint", "doctor", check=False).stdout
    assert "AADSTS7000215" in said
    assert [place for place, text in (stored(cloud) | {"": said.encode()}).items() if b"almost-the" in text] == []


def test_the_log_of_a_failed_job_is_fetched_without_a_token(cloud, azure):
    job = cloud.submit("--no-requeue", "--wrap", GATE)
    cloud.await_state(job, "RUNNING")
    azure.force_status(cloud.azure_name(job), "Failed")
    cloud.finish(job)
    assert [(one["sas"], one["bearer"]) for one in azure.requests() if "std_log" in one["path"]] == [(True, False)]
    assert leaks(azure, stored(cloud)) == []


def test_the_password_of_a_proxy_is_a_secret_too(cloud, azure):
    sign_in(cloud, "workload")
    # Loopback is exempt, so this proxy is never asked.
    cloud.env["HTTPS_PROXY"] = azure.origins["identity"].replace("://", "://user:open-sesame@")
    submit_waiting(cloud)
    assert [place for place, text in stored(cloud).items() if b"open-sesame" in text] == []
