"""Which cluster a command means. A job never falls back from one to another."""

import json

import pytest
from access_steps import WORKSPACE_VARIABLES, unset


def destination(cloud, *options, **variables):
    job = cloud.submit("--hold", *options, "--wrap", "true", env=variables).partition(";")[0]
    return cloud.account(job, "Cluster", "-X")[0]


def test_the_order_of_choosing(cloud):
    cloud.configure(cloud.workspace_table(workspace="ws2", name="lab"))
    cloud.run("stint", "cluster", "use", "lab")
    assert destination(cloud, "-M", "lab", STINT_CLUSTER="local") == "lab"
    assert destination(cloud, STINT_CLUSTER="local") == "local"
    assert destination(cloud) == "ws"
    unset(cloud, *WORKSPACE_VARIABLES)
    assert destination(cloud) == "lab"
    cloud.run("stint", "cluster", "remove", "lab")
    assert destination(cloud) == "local"


def test_a_named_cluster_gets_the_job(cloud, azure):
    cloud.configure(cloud.workspace_table(workspace="ws2", name="lab"))
    assert cloud.out("sbatch", "-M", "lab", "--wrap", "true") == "Submitted batch job 1 on cluster lab"
    assert (len(azure.jobs("ws2")), azure.jobs()) == (1, [])


def test_the_variables_get_the_name_and_settings_of_their_workspace(cloud):
    cloud.configure_workspace('default_partition = "hbv2"\ndefault_time = "2:00:00"', name="lab")
    job = cloud.submit("--hold", "--wrap", "true", env={"CI_WORKSPACE": "WS"})
    assert cloud.account(job, "Cluster,Partition,Timelimit") == ["lab|hbv2|02:00:00"]


def test_listings_show_the_chosen_cluster_or_all(cloud):
    here = cloud.submit("--hold", "--wrap", "true", env={"STINT_CLUSTER": "local"})
    there = cloud.submit("--hold", "--wrap", "true")
    for listing in (("squeue", "-ho", "%i"), ("sacct", "-nPXo", "JobID")):
        shown = [cloud.out(*listing, *choice).split() for choice in ((), ("-M", "local"), ("-M", "all"))]
        assert [sorted(filter(str.isdigit, ids)) for ids in shown] == [[there], [here], [here, there]]
    cloud.run("scancel", "--me")
    assert (cloud.queue(here), cloud.queue(there)) == ("PENDING", "CANCELLED")


@pytest.mark.parametrize("missing", WORKSPACE_VARIABLES)
@pytest.mark.parametrize("empty", [False, True], ids=["unset", "empty"])
def test_half_set_variables_are_an_error(cloud, missing, empty):
    cloud.env[missing] = ""
    if not empty:
        unset(cloud, missing)
    for command in (["sbatch", "--wrap", "true"], ["squeue"]):
        assert f"but not {missing}" in cloud.refusal(*command)[1]
    assert destination(cloud, STINT_CLUSTER="local") == "local"


def test_an_unknown_cluster_is_an_error(cloud):
    assert "No cluster 'lab'" in cloud.refusal("sbatch", "-M", "lab", "--wrap", "true")[1]
    assert "No cluster 'lab'" in cloud.refusal("sbatch", "--wrap", "true", env={"STINT_CLUSTER": "lab"})[1]
    assert cloud.out("sacct", "-nM", "all") == ""


def test_config_json_never_redirects_a_job(cloud, azure):
    keys = ("subscription_id", "resource_group", "workspace_name")
    other = azure.description["workspaces"]["ws2"]
    described = {key: other[name] for key, name in zip(keys, WORKSPACE_VARIABLES, strict=True)}
    (cloud.work / "config.json").write_text(json.dumps(described))
    assert destination(cloud) == "ws"
    unset(cloud, *WORKSPACE_VARIABLES)
    assert destination(cloud) == "local"
    cloud.run("stint", "cluster", "add", "lab")
    cloud.submit("-M", "lab", "--wrap", "true")
    assert len(azure.jobs("ws2")) == 1


def test_a_job_outlives_the_removal_of_its_cluster(cloud, azure):
    cloud.configure_workspace(workspace="ws2", name="lab")
    job = cloud.submit("--hold", "--wrap", "true", env={"STINT_CLUSTER": "lab"})
    cloud.run("stint", "cluster", "remove", "lab")
    cloud.run("scontrol", "release", job)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert (len(azure.jobs("ws2")), azure.jobs()) == (1, [])


def test_bad_settings_refuse_submissions_with_their_line(cloud, azure):
    for setting in (
        'login = "password"',
        'default_time = "soon"',
        "max_cost = -1",
        'max_cost = "200"',
        "max_cost = nan",
        "cloud = 3",
        'environment = ""',
        "cpus = 4",
        'workspce = "ws"',
    ):
        cloud.configure_workspace(setting)
        message = cloud.refusal("sbatch", "--wrap", "true")[1]
        assert "config.toml:8: " in message
        assert setting.split()[0] in message
    cloud.configure('[clusters.lab]\nworkspace = "ws"')
    assert "needs subscription" in cloud.refusal("sbatch", "--wrap", "true")[1]
    assert azure.jobs() == []


def test_a_default_partition_that_does_not_exist_is_not_passed_over(cloud):
    cloud.configure_workspace('default_partition = "hbv3"')
    assert "partition" in cloud.refusal("sbatch", "--wrap", "true")[1]
