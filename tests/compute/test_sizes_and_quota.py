"""Finding a size, and what a job is told of sizes and quota."""

import pytest
from managing import refusal, rows


def sizes(cloud, *options):
    return [row["size"].removeprefix("Standard_") for row in rows(cloud, "compute", "sizes", *options)]


def test_sizes_come_cheapest_first_with_the_quota_left(cloud, azure):
    azure.set_compute("f16s", quota=40)
    job = cloud.submit("-p", "f16s", "--wrap", "sleep 600")
    cloud.await_state(job, "RUNNING")
    listed = rows(cloud, "compute", "sizes")
    assert listed[0] == {
        "size": "Standard_F2s_v2",
        "cpus": 2,
        "memory_gib": 4,
        "gpus": 0,
        "infiniband": False,
        "hourly_price": 0.085,
        "cpus_left": 24,
        "nodes_left": 12,
    }
    assert [row["hourly_price"] for row in listed] == sorted(row["hourly_price"] for row in listed)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--gpus", 2), ["NC96ads_A100_v4"]),
        (("--cpus", 16, "--gpus", 0), ["F16s_v2", "HB120rs_v2"]),
        (("--memory", 14, "--max-price", 0.3), ["DS11_v2", "DS3_v2"]),
        (("--infiniband",), ["HB120rs_v2"]),
        (("nc24", "f2s"), ["F2s_v2", "NC24ads_A100_v4"]),
        (("--available", "f"), ["F2s_v2", "F4s_v2"]),
        (("--spot", "--max-price", 0.02), ["F2s_v2"]),
    ],
)
def test_filters(cloud, azure, options, expected):
    azure.set_compute("f16s", quota=8)
    assert sizes(cloud, *options) == expected


def test_sizes_before_there_is_a_cluster(cloud, azure):
    azure.empty()
    del cloud.env["CI_WORKSPACE"], cloud.env["CI_RESOURCE_GROUP"], cloud.env["SUBSCRIPTION"]
    assert "--location" in refusal(cloud, "compute", "sizes")
    assert sizes(cloud, "-l", "eastus", "--infiniband") == ["HB120rs_v2"]


def test_a_job_that_quota_never_lets_start_is_refused_until_that_is_raised(cloud, azure):
    azure.set_compute("f16s", quota=24)
    wide = ("sbatch", "-p", "f16s", "-N2", "--wrap", "true")
    _, message = cloud.refusal(*wide)
    assert (
        "2 x Standard_F16s_v2 is 32 vCPUs, and the quota 'Standard FSv2 Family Cluster Dedicated vCPUs' is 24"
        in message
    )
    assert azure.jobs() == []
    azure.set_compute("f16s", quota=32)
    cloud.run(*wide, "--wait")


def test_a_job_too_large_for_the_default_goes_to_the_cheapest_that_holds_it(cloud, azure):
    azure.set_compute("spot", size="Standard_HB120rs_v2", priority="LowPriority")
    for option, partition in ("-c8", "f16s"), ("--mem=100G", "hbv2"):
        done = cloud.run("sbatch", "--parsable", "--hold", option, "--wrap", "true")
        assert cloud.queue(done.stdout.strip(), "%P") == partition
        assert f"goes to {partition}, the cheapest that can" in done.stderr
    assert cloud.run("sbatch", "--hold", "-c2", "--wrap", "true").stderr == ""
    cloud.refusal("sbatch", "-p", "f2s", "-c8", "--wrap", "true")
    azure.set_compute("f2s", quota=1)
    cloud.run("stint", "controller", "stop")
    assert "can never start" in cloud.refusal("sbatch", "--wrap", "true")[1]


def test_seff_and_the_report_name_a_cheaper_size(cloud):
    jobs = [cloud.submit("--wait", "-p", partition, "--wrap", "sleep 1") for partition in ("f16s", "f2s")]
    assert "Cheaper Size: Standard_F2s_v2" in cloud.out("seff", jobs[0])
    assert "Cheaper" not in cloud.out("seff", jobs[1])
    cloud.run("stint", "report", jobs[0], "-o", "page.html")
    assert "Standard_F2s_v2 at $0.085 an hour" in cloud.read("page.html")


def test_a_new_compute_shows_in_sinfo_at_once(cloud):
    assert "fresh" not in cloud.out("sinfo")
    cloud.run("stint", "compute", "create", "fresh", "--size", "Standard_F4s_v2")
    assert "fresh" in cloud.out("sinfo")
    cloud.run("stint", "compute", "delete", "fresh", "--yes")
    assert "fresh" not in cloud.out("sinfo")


def test_a_spot_job_lasts_a_week_at_most(cloud, azure):
    azure.set_compute("f16s", priority="LowPriority")
    assert "after 7 days" in cloud.at_terminal("sbatch", "-p", "f16s", "-t", "8-0", "--wrap", "true")
