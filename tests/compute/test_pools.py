"""stint compute on a Batch account."""

import pytest
from engines.places import use_batch
from harness import GATE, wait_for
from managing import refusal, rows

CREATE = ("stint", "compute", "create", "work", "--size", "Standard_F2s_v2", "--max-nodes", 3)


@pytest.fixture
def batch(cloud):
    return use_batch(cloud)


def test_a_pool_grows_at_submission_and_shrinks_by_itself(cloud, azure, batch):
    azure.configure(autoscale_interval=3600)  # so only stint can make it grow
    cloud.run(*CREATE)
    assert (cloud.out("sinfo", "-h", "-o", "%P %D"), batch.nodes("work")) == ("work* 3", [])
    gate = cloud.work.parent / "go"
    job = cloud.submit("--array=1-4", "-c1", "--wrap", f"cd {gate.parent}; {GATE}")
    wait_for(lambda: cloud.queue(job).split() == ["RUNNING"] * 4)
    assert len(batch.nodes("work")) == 2
    cloud.run("stint", "controller", "stop")
    gate.touch()
    azure.configure(autoscale_interval=0.1, autoscale_clock=600)
    wait_for(lambda: not batch.nodes("work"))
    assert cloud.await_end(job) == ["COMPLETED|0:0"] * 4


def test_growth_that_batch_refuses_for_now_is_asked_for_again(cloud, azure, batch):
    azure.configure(autoscale_interval=3600)
    cloud.run(*CREATE, "--multi-node")
    cloud.run("sbatch", "--wait", "--wrap", "true")
    job = cloud.submit("-N3", "-o", "out", "--wrap", "srun true")
    assert len(batch.nodes("work")) == 1
    azure.configure(autoscale_pause=0)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert "can grow to 3" in cloud.at_terminal("sbatch", "-N4", "--wrap", "true")


def test_list_update_and_delete(cloud, azure, batch):
    azure.configure(autoscale_pause=0)
    cloud.run(*CREATE, "--dry-run")
    assert rows(cloud, "compute", "list") == []
    cloud.run(*CREATE, "--spot")
    assert "there is a pool work already" in refusal(cloud, *CREATE[1:])
    cloud.run("stint", "compute", "update", "work", "--nodes", "1-5", "--idle", "10m")
    [row] = rows(cloud, "compute", "list")
    assert [row[name] for name in ("kind", "spot", "nodes", "max_nodes", "idle", "hourly_price")] == [
        "pool",
        True,
        1,
        5,
        "10m",
        0.017,
    ]
    assert rows(cloud, "compute", "show", "work")["virtualMachineConfiguration"]["imageReference"]["sku"] == "2404"
    job = cloud.submit("--wrap", "sleep 600")
    assert "1 unfinished job(s)" in refusal(cloud, "compute", "delete", "work", "--yes")
    cloud.run("scancel", job)
    wait_for(lambda: all(job["state"] == "completed" for job in batch.jobs()))
    assert "is not deleted" in refusal(cloud, "compute", "delete", "work", input="n\n")
    cloud.run("stint", "compute", "delete", "work", input="y\n")
    assert rows(cloud, "compute", "list") == []


def test_anothers_pool_is_never_resized(cloud, azure, batch):
    batch.add_pool("theirs", 1)
    assert "leaves it alone" in refusal(cloud, "compute", "update", "theirs", "--max-nodes", 9)
    cloud.run("sbatch", "--wait", "--array=1-3", "--wrap", "true")
    assert [one for one in azure.requests(service="batch", method="POST") if "/pools" in one["path"]] == []


def test_the_accounts_quota(cloud, batch):
    batch.configure(core_quota=4)
    cloud.run(*CREATE, "--multi-node")
    assert rows(cloud, "compute", "sizes", "f2s")[0]["nodes_left"] == 2
    assert "is 6 vCPUs, and the quota" in cloud.refusal("sbatch", "-N3", "--wrap", "true")[1]
