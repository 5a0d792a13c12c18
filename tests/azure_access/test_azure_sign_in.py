"""The shell that runs a command decides who it is, and a job never borrows another's identity."""

import json
import shutil
from pathlib import Path

import pytest
from access_steps import VM_VARIABLE, crash_controller, sign_in, start_gated, unset
from harness import wait_for

TOKEN_PATHS = {
    "secret": "/oauth2/v2.0/token",
    "workload": "/oauth2/v2.0/token",
    "instance": "/MSI/auth",
    "vm": "/metadata/identity/oauth2/token",
    "cli": "/cli/bob",
}


def token_paths(azure):
    return {entry["path"] for entry in azure.requests() if entry["service"] in ("login", "identity")}


def submitters(azure, workspace="ws"):
    return {job["display_name"]: job["principal"] for job in azure.jobs(workspace)}


@pytest.mark.parametrize("way", TOKEN_PATHS)
def test_each_way_runs_a_job(cloud, azure, way):
    sign_in(cloud, way, "bob")
    assert cloud.play("-J", "his", "--wrap", "echo ran") == "ran\n"
    assert submitters(azure) == {"his": "bob"}
    [path] = token_paths(azure)
    assert path.endswith(TOKEN_PATHS[way])


def test_the_login_setting_overrides_what_the_shell_has(cloud, azure):
    cloud.env |= {"PATH": cloud.environment("bob", "cli")["PATH"]}
    cloud.configure_workspace('login = "cli"')
    cloud.submit("-J", "his", "--wrap", "true")
    assert submitters(azure) == {"his": "bob"}


def test_a_shell_with_no_way_to_sign_in(cloud, azure):
    sign_in(cloud, None)
    cloud.env["PATH"] = str(cloud.bin)
    for command in (["sbatch", "--wrap", "true"], ["squeue"], ["sinfo"]):
        assert "no way to sign in to Azure" in cloud.refusal(*command)[1]
    assert azure.requests() == []
    assert cloud.out("sacct", "-nM", "local") == ""


def test_a_cli_that_is_signed_out(cloud):
    sign_in(cloud, None)
    assert "az login" in cloud.refusal("sbatch", "--wrap", "true")[1]


@pytest.mark.parametrize(("way", "variable"), [("secret", "AZURE_TENANT_ID"), ("instance", "MSI_ENDPOINT")])
def test_a_way_that_is_half_set_names_the_missing_variable(cloud, way, variable):
    sign_in(cloud, way)
    unset(cloud, variable)
    assert f"needs {variable}" in cloud.refusal("sbatch", "--wrap", "true")[1]


@pytest.mark.parametrize("variable", ["AZURE_FEDERATED_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH"])
def test_a_missing_file_is_named(cloud, variable):
    unset(cloud, "AZURE_CLIENT_SECRET", VM_VARIABLE)
    cloud.env[variable] = str(cloud.work / "absent")
    assert str(cloud.work / "absent") in cloud.refusal("sbatch", "--wrap", "true")[1]


def test_a_wrong_secret_neither_works_nor_displaces_the_right_one(cloud, azure):
    cloud.keep_warm(0)
    wrong = {"AZURE_CLIENT_SECRET": "wrong"}
    assert "AADSTS7000215" in cloud.refusal("sbatch", "--wrap", "true", env=wrong)[1]
    first = start_gated(cloud)
    cloud.submit("-d", f"afterok:{first}", "--wrap", "touch followed")
    assert "AADSTS7000215" in cloud.refusal("sbatch", "--wrap", "true", env=wrong)[1]
    azure.expire_tokens(sas=True)
    cloud.open_gate()
    cloud.await_file("followed")
    assert len(azure.jobs()) == 2


def test_a_secret_that_is_mended_works_at_once(cloud):
    cloud.refusal("sinfo", env={"AZURE_CLIENT_SECRET": "wrong"})
    assert cloud.run("sinfo").stderr == ""


def test_two_identities_and_two_workspaces_side_by_side(cloud, azure):
    jobs = []
    for workspace in ("ws", "ws2"):
        for principal in ("alice", "bob"):
            cloud.become(principal, workspace=workspace)
            jobs.append(cloud.submit("--hold", "-p", "f16s", "-J", f"{principal}@{workspace}", "--wrap", "true"))
    cloud.run("scontrol", "release", ",".join(jobs))
    assert [cloud.await_end(job) for job in jobs] == [["COMPLETED|0:0"]] * 4
    for workspace in ("ws", "ws2"):
        assert submitters(azure, workspace) == {f"{name}@{workspace}": name for name in ("alice", "bob")}
        cloud.become(workspace=workspace)
        assert cloud.out("sacct", "-anPXo", "JobName").split() == [f"alice@{workspace}", f"bob@{workspace}"]


def test_after_a_restart_a_job_needs_its_own_identity(cloud, azure):
    job = cloud.submit("--hold", "-J", "hers", "--wrap", "true")
    cloud.become("bob")
    crash_controller(cloud)
    cloud.run("scontrol", "release", job)
    cloud.play("-J", "his", "--wrap", "true")
    assert cloud.queue(job, "%T %r") == "PENDING NeedsLogin"
    cloud.become()
    cloud.run("squeue", env={"AZURE_CLIENT_SECRET": "wrong"}, check=False)
    assert submitters(azure) == {"his": "bob"}
    cloud.run("sinfo")
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert submitters(azure) == {"his": "bob", "hers": "alice"}


def test_a_job_on_a_node_carries_on_without_a_login(cloud, azure):
    cloud.keep_warm(0)
    job = start_gated(cloud, then="exit 5")
    name = cloud.azure_name(job)
    cloud.become("bob")
    crash_controller(cloud)
    cloud.open_gate()
    azure.await_status(name)
    assert "may be old" in cloud.run("squeue", "-j", job).stderr
    cloud.become()
    assert cloud.await_end(job) == ["FAILED|5:0"]


@pytest.mark.parametrize("way", ["workload", "vm", "cli"])
def test_an_identity_without_a_secret_carries_on_by_itself(cloud, azure, way):
    cloud.keep_warm(0)
    sign_in(cloud, way, "bob")
    first = start_gated(cloud, "-J", "first")
    cloud.submit("-J", "second", "-d", f"afterok:{first}", "--wrap", "true")
    crash_controller(cloud)
    cloud.become(sign_in=None)
    cloud.run("squeue", "-M", "local")
    cloud.open_gate()
    wait_for(lambda: submitters(azure) == {"first": "bob", "second": "bob"})


def test_a_token_serves_many_commands(cloud, azure):
    for _ in range(3):
        cloud.submit("--wrap", "true")
        cloud.run("squeue")
    assert len(azure.requests(service="login")) == 1


def test_two_profiles_of_the_cli_side_by_side(cloud, azure):
    jobs = []
    for principal in ("alice", "bob"):
        sign_in(cloud, "cli", principal)
        cloud.env["AZURE_CONFIG_DIR"] = str(cloud.work / principal)
        jobs.append(cloud.submit("--hold", "-J", principal, "--wrap", "true"))
    cloud.run("scontrol", "release", ",".join(jobs))
    wait_for(lambda: submitters(azure) == {"alice": "alice", "bob": "bob"})


def sign_in_with_own_file(cloud):
    sign_in(cloud, "workload")
    file = Path(shutil.copy(cloud.env["AZURE_FEDERATED_TOKEN_FILE"], cloud.work / "assertion"))
    cloud.env["AZURE_FEDERATED_TOKEN_FILE"] = str(file)
    return file


def test_a_job_waits_while_its_credential_is_gone(cloud, azure):
    file = sign_in_with_own_file(cloud)
    job = cloud.submit("--hold", "--wrap", "true")
    hidden = file.rename(cloud.work / "hidden")
    azure.expire_tokens(sas=True)
    cloud.run("scontrol", "release", job)
    wait_for(lambda: cloud.queue(job, "%r") == "NeedsLogin")
    hidden.rename(file)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]


def test_a_good_credential_takes_over_from_one_that_has_lapsed(cloud, azure):
    cloud.run("sinfo")
    file = sign_in_with_own_file(cloud)
    cloud.run("sinfo")
    file.unlink()
    azure.expire_tokens(sas=True)
    cloud.become()
    job = cloud.submit("--wrap", "true")
    assert cloud.await_end(job, 30) == ["COMPLETED|0:0"]


def test_az_login_as_someone_else_is_another_identity(cloud, azure):
    cloud.keep_warm(0)

    def az_login(principal):
        """One `az` and one profile, whose user changes."""
        sign_in(cloud, "cli", principal)
        az = cloud.bin / "az"
        az.unlink(missing_ok=True)
        az.symlink_to(shutil.which("az", path=cloud.env["PATH"]))
        cloud.env |= {"PATH": f"{cloud.bin}:{cloud.env['PATH']}", "AZURE_CONFIG_DIR": str(cloud.work)}
        profile = {"subscriptions": [{"isDefault": True, "user": {"name": principal}}]}
        (cloud.work / "azureProfile.json").write_text(json.dumps(profile), encoding="utf-8-sig")

    az_login("alice")
    job = cloud.submit("--hold", "-J", "hers", "--wrap", "true")
    az_login("bob")
    cloud.play("-J", "his", "--wrap", "true")
    azure.expire_tokens(sas=True)
    cloud.run("scontrol", "release", job)
    wait_for(lambda: cloud.queue(job, "%r") == "NeedsLogin")
    az_login("alice")
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert submitters(azure) == {"his": "bob", "hers": "alice"}


def test_cloud_shell(cloud, azure):
    sign_in(cloud, "cloud-shell", "bob")
    cloud.run("sbatch", "--wait", "--wrap", "true")
    assert azure.jobs()[0]["principal"] == "bob"


@pytest.mark.parametrize(("single_sign_on", "principal"), [(True, "alice"), (False, "bob")])
def test_an_instance_with_no_identity_is_its_user_or_else_goes_on_to_az(cloud, azure, single_sign_on, principal):
    azure.configure(single_sign_on=single_sign_on)
    sign_in(cloud, "cli", "bob")
    cloud.env |= azure.description["principals"]["alice"]["instance"]
    del cloud.env["DEFAULT_IDENTITY_CLIENT_ID"]
    cloud.run("sbatch", "--wait", "--wrap", "true")
    assert azure.jobs()[0]["principal"] == principal


def test_an_instance_with_no_token_and_no_az_login_says_what_to_do(cloud):
    sign_in(cloud, "instance")
    del cloud.env["DEFAULT_IDENTITY_CLIENT_ID"]
    _, message = cloud.refusal("stint", "compute", "list")
    assert ("SSO failure" in message, "az login" in message) == (True, True)
