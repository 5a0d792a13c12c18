"""~/.amlhpc/config.json chooses a workspace for every command."""

import json

import pytest
from profile_file import profiles


@pytest.fixture
def config(cloud, azure, tmp_path):
    """The file, in a shell that names no workspace. The profile `prod` is current."""
    for name in ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE", "STINT_AMLHPC_CONFIG"):
        del cloud.env[name]
    cloud.env["HOME"] = str(tmp_path)
    path = tmp_path / ".amlhpc/config.json"
    path.parent.mkdir()
    path.write_text(profiles(azure, "prod", prod="ws", test="ws2"))
    return path


def chosen(cloud, **env):
    listed = json.loads(cloud.out("stint", "cluster", "list", "--format", "json", env=env))
    return [(cluster["name"], cluster["workspace"]) for cluster in listed if cluster["current"]]


@pytest.mark.usefixtures("config")
def test_jobs_go_to_the_profile_that_is_current_or_named(cloud, azure):
    names = [
        cloud.out("amlhpc", "sbatch", "-p", "f2s", "-w", "true", env=env) for env in ({}, {"AMLHPC_CLUSTER": "test"})
    ]
    assert [[job["name"] for job in azure.jobs(workspace)] for workspace in ("ws", "ws2")] == [names[:1], names[1:]]
    assert cloud.out("sbatch", "-p", "f2s", "-w", "hostname") == "Submitted batch job 3"
    assert cloud.out("sbatch", "-M", "test", "--wrap", "true") == "Submitted batch job 4 on cluster test"
    assert [len(azure.jobs(workspace)) for workspace in ("ws", "ws2")] == [2, 2]


@pytest.mark.usefixtures("config")
def test_the_order_of_choice(cloud, azure):
    variables = azure.description["workspaces"]["ws2"]
    assert chosen(cloud, CI_RESOURCE_GROUP="rg2", CI_WORKSPACE="ws2") == [("prod", "ws")]  # as on a compute instance
    assert chosen(cloud, **variables) == [("ws2", "ws2")]
    assert chosen(cloud, **variables, AMLHPC_CLUSTER="prod") == [("prod", "ws")]
    assert chosen(cloud, AMLHPC_CLUSTER="prod", STINT_CLUSTER="local") == [("local", None)]
    cloud.configure_workspace(name="lab")
    assert chosen(cloud) == [("lab", "ws")]


def test_the_last_use_decides_and_the_rest_of_the_file_is_kept(cloud, config):
    config.write_text(json.dumps(json.loads(config.read_text()) | {"later": [1]}))
    before = json.loads(config.read_text())
    cloud.run("stint", "cluster", "use", "local")
    assert chosen(cloud) == [("local", None)]
    assert "commands go to local all the same" in cloud.run("amlhpc", "clusters").stderr
    done = cloud.run("amlhpc", "use", "test")
    assert (done.stdout, done.stderr) == ("switched current cluster to 'test' (ws2)\n", "")
    assert chosen(cloud) == [("test", "ws2")]
    assert (json.loads(config.read_text()), config.stat().st_mode & 0o777) == (before | {"current": "test"}, 0o600)


@pytest.mark.usefixtures("config")
def test_an_unknown_profile_never_falls_back(cloud):
    known = "no cluster profile named 'gone'; known profiles: prod, test"
    assert known in cloud.refusal("sbatch", "--wrap", "true", env={"AMLHPC_CLUSTER": "gone"})[1]
    status, message = cloud.refusal("amlhpc", "use", "gone")
    assert (status, known in message, chosen(cloud)) == (255, True, [("prod", "ws")])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_works(cloud, config, encoding):
    config.write_text(config.read_text(), encoding=encoding, newline="\r\n")
    assert chosen(cloud) == [("prod", "ws")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"current": "prod"', "it is not JSON"),
        ("[]", 'needs an object "clusters"'),
        ('{"current": "prod", "clusters": {"prod": {"workspace": "ws"}}}', "needs subscription"),
        ('{"current": "prod", "clusters": {}}', "known profiles: (none)"),
    ],
)
def test_a_broken_file_is_named_and_the_job_runs_nowhere(cloud, config, text, cause):
    config.write_text(text)
    message = cloud.refusal("sbatch", "--wrap", "true")[1]
    assert (cause in message, str(config) in message) == (True, True), message
    assert cloud.submit("--hold", "--wrap", "true", env={"STINT_CLUSTER": "local"}) == "1"
