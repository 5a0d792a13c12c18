"""Experiments, links and names, by which a job is found again."""

import json
import re


def usage(cloud, *options):
    return json.loads(cloud.out("stint", "usage", *options, "--format", "json"))


def test_a_job_is_filed_under_its_experiment_and_has_a_link(cloud, azure):
    jobs = [
        cloud.submit("--wait", "-p", "f16s", *options, "--wrap", "true") for options in (("--experiment", "fold"), ())
    ]
    assert [azure.job(job["name"])["request"]["experimentName"] for job in azure.jobs()] == ["fold", "stint"]
    shown = cloud.out("scontrol", "show", "job", jobs[0])
    link = re.search(
        r"StudioURL=https://ml\.azure\.localhost/runs/([\w-]+)\?wsid=\S+/resourcegroups/rg/workspaces/ws$",
        shown,
        re.MULTILINE,
    )
    assert (link[1], "Experiment=fold" in shown) == (azure.jobs()[0]["name"], True)
    assert "Invalid --experiment" in cloud.refusal("sbatch", "--experiment", "a b", "--wrap", "true")[1]


def test_usage_knows_names(cloud, azure):
    cloud.run("sbatch", "--wait", "-J", "scan", "--array=1-2", "--experiment", "fold", "--wrap", "sleep 0.2")
    for name in "fit", "plot":
        cloud.run("sbatch", "--wait", "-J", name, "--wrap", "sleep 0.2")
    assert "scan" in cloud.out("stint", "usage", "--sweeps")
    assert {"scan", "fit", "plot"} <= {row["name"] for row in usage(cloud, "--by", "name")}


def test_a_refused_filter_hides_no_job(cloud, azure):
    azure.configure(compute_filters=False)
    azure.seed(1, "Running")
    azure.seed(2, "Completed")
    assert cloud.out("squeue", "-h", "-o", "%T") == "RUNNING"
    assert "refuses our filter" in cloud.out("stint", "doctor")


def test_a_job_that_dies_before_its_agent_ends_though_no_list_is_given(cloud, azure):
    azure.fault(services=["history"], path="/computes/.*/runs", error=1, status=400)
    azure.set_compute("f16s", paused=True)
    job = cloud.submit("-p", "f16s", "--exclusive", "--wrap", "true")
    azure.force_status(azure.jobs()[0]["name"], "Failed")
    assert cloud.await_end(job)[0].startswith("FAILED")
