"""amlhpc's deploy and container, with its flags."""

import json
import os

import pytest

KEY = "ssh-rsa AAAAB3NzaC1yc2E lab"


@pytest.fixture
def admin(cloud):
    del cloud.env["STINT_AMLHPC_CONFIG"], cloud.env["CI_WORKSPACE"], cloud.env["CI_RESOURCE_GROUP"]
    return cloud


def deploy(site, *words, **options):
    return site.out("amlhpc", "deploy", *words, **options)


def profiles(site):
    return json.loads((site.user_home / ".amlhpc/config.json").read_text())


def record_az(site, output=""):
    """Gives the file that gets the arguments of each call, a line for each."""
    folder = site.work.parent / "az"
    folder.mkdir()
    (folder / "az").write_text(
        f"#!/bin/sh\nprintf '%s|' \"$@\" >>{folder}/calls; echo >>{folder}/calls; echo '{output}'\n"
    )
    (folder / "az").chmod(0o755)
    site.env["PATH"] = f"{folder}:{site.env['PATH']}"
    return folder / "calls"


def test_init_makes_a_workspace_that_runs_jobs(admin, azure):
    azure.empty()
    init = ("init", "-g", "hpc", "-l", "eastus", "-n", "prod", "--enable-login-ssh", "--login-ssh-key", KEY)
    assert "stops when idle for 1h" in deploy(admin, *init, "--what-if")
    assert {one["method"] for one in azure.requests(service="arm")} == {"GET"}
    deploy(admin, *init)
    workspace = profiles(admin)["clusters"]["prod"]["workspace"]
    assert admin.out("sh", "-c", ". ~/.amlhpc/prod.sh; echo $CI_WORKSPACE") == workspace
    [login] = (
        json.loads(put["body"]) for put in azure.requests(method="PUT", service="arm") if "/login-" in put["path"]
    )
    assert login["properties"]["properties"]["sshSettings"] == {"sshPublicAccess": "Enabled", "adminPublicKey": KEY}
    assert deploy(admin, "doctor").endswith("workspace is amlhpc-ready")
    assert (
        deploy(admin, "partition", "-n", "hb", "-s", "standard_hb120rs_v2", "--priority", "LowPriority")
        == "hb\tStandard_HB120rs_v2\t4"
    )
    assert deploy(admin, "partition", "-n", "f4s", "-s", "Standard_F4s_v2", "--max-nodes", 9).endswith("\t9")
    admin.env["STINT_AZURE_MOUNTS"] = ""
    assert deploy(admin, "validate", "-p", "f4s", "--timeout", 90, "--include-dask").endswith("workspace validated")


def test_init_gives_a_template_of_ones_own_to_az(admin):
    calls = record_az(admin, json.dumps({"properties": {"outputs": {"workspaceName": {"value": "theirs"}}}}))
    (admin.work / "own.bicep").touch()
    deploy(admin, "init", "-g", "hpc", "-t", "own.bicep", "--what-if")
    assert [call.split("|")[0] for call in calls.read_text().splitlines()] == ["deployment"]
    deploy(admin, "init", "-g", "hpc", "-t", "own.bicep")
    assert "--template-file=own.bicep|" in calls.read_text()
    assert profiles(admin)["clusters"]["amlhpc"]["workspace"] == "theirs"


def test_profiles_are_connected_shared_and_imported(admin):
    deploy(admin, "connect", "-n", "prod", "-g", "rg", "-w", "ws")
    shared = json.loads(deploy(admin, "share", "-n", "prod"))
    other = shared | {"amlhpc_profile": "test", "resource_group": "rg2", "workspace": "ws2"}
    deploy(admin, "import", "--no-current", input="\ufeff" + json.dumps(other, indent=2).replace("\n", "\r\n"))
    assert (profiles(admin)["current"], profiles(admin)["clusters"]["test"]["workspace"]) == ("prod", "ws2")
    assert os.stat(admin.user_home / ".amlhpc/config.json").st_mode & 0o777 == 0o600
    assert admin.refusal("amlhpc", "deploy", "import", input="{}")[0] == 255
    checked = admin.run("amlhpc", "deploy", "connect", "-n", "prod", "-g", "rg", "-w", "ws", "--check", check=False)
    assert (checked.returncode, "[FAIL] default job environment" in checked.stdout) == (1, True)
    assert deploy(admin, "doctor", "--fix").endswith("amlhpc-ready")


def test_config_keeps_the_prolog_that_jobs_run(cloud):
    (cloud.work / "prolog.sh").write_bytes(b"export SITE=lab\r\n")
    deploy(cloud, "config", "set-prolog", "prolog.sh")
    assert "===== prolog =====\nexport SITE=lab\n" in deploy(cloud, "config", "show")
    assert cloud.play("--wrap", "echo $SITE") == "lab\n"
    assert [deploy(cloud, "config", "clear-prolog").split()[0] for _ in range(2)] == ["removed", "no"]


def test_invite_asks_and_then_runs_az(cloud, azure):
    calls = record_az(cloud)
    user = "$(touch ran)@example.org"
    assert cloud.refusal("amlhpc", "deploy", "invite", user, input="n\n")[0] == 255
    deploy(cloud, "invite", user, input="y\n")
    deploy(cloud, "uninvite", user, "-y", "--role", "Reader")
    rest = f"|--scope={azure.workspace_id()}|--assignee={user}|"
    assert calls.read_text().splitlines() == [
        f"role|assignment|create|--role=AzureML Data Scientist{rest}",
        f"role|assignment|delete|--role=Reader{rest}",
    ]


def test_container_registers_each_folder(cloud):
    assert cloud.refusal("amlhpc", "container")[0] == 255
    for name in "foam", "wrf":
        (cloud.work / "environments" / name).mkdir(parents=True)
        (cloud.work / "environments" / name / "Dockerfile").write_text(f"FROM {name}\n")
    assert cloud.out("amlhpc", "container").split() == ["foam:1", "wrf:1"]
    (cloud.work / "environments/wrf/Dockerfile").write_text("FROM newer\n")
    assert cloud.out("amlhpc", "container", "-p", "environments", "-e", "wrf") == "wrf:2"


@pytest.mark.parametrize("words", ["", "init", "partition -s x", "config frobnicate", "connect -n a"])
def test_misuse(cloud, words):
    assert cloud.refusal("amlhpc", "deploy", *words.split())[0] == 2
