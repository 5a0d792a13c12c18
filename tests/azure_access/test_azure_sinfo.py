"""The workspace's computes are the partitions."""

from access_steps import forget_freshness, start_gated
from harness import wait_for


def sinfo(cloud, *arguments):
    return sorted(cloud.out("sinfo", "-h", *arguments).splitlines())


def test_every_compute_is_a_partition(cloud):
    assert sinfo(cloud, "-o", "%P %a %D %c %m") == [
        "f16s up 8 16 32768",
        "f2s* up 1 2 4096",
        "hbv2 up 16 120 466944",
        "login-vm up 1 4 14336",
    ]
    assert cloud.out("sinfo").split()[:6] == ["PARTITION", "AVAIL", "TIMELIMIT", "NODES", "STATE", "NODELIST"]
    assert "TotalNodes=16" in cloud.out("scontrol", "show", "partition", "hbv2").split()
    assert sinfo(cloud, "-M", "local", "-o", "%R")[-1] == "local"


def test_nodes_are_powered_down_until_a_job_takes_them(cloud):
    assert sinfo(cloud, "-p", "f16s", "-o", "%D %t") == ["8 idle~"]
    start_gated(cloud, "-p", "f16s", "-N2")
    forget_freshness(cloud)
    assert sinfo(cloud, "-p", "f16s", "-o", "%D %t") == ["2 alloc", "6 idle~"]
    assert sinfo(cloud, "-p", "f16s", "-o", "%F") == ["2/6/0/8"]


def test_a_stopped_instance_is_down_until_it_is_started(cloud, azure):
    azure.set_compute("login-vm", paused=True)
    [line] = sinfo(cloud, "-p", "login-vm", "-o", "%a %t")
    assert line.startswith("down down")
    azure.set_compute("login-vm", paused=False)
    assert cloud.play("-p", "login-vm", "--wrap", "echo ran") == "ran\n"


def test_a_new_compute_shows_and_takes_jobs_at_once(cloud, azure):
    cloud.run("sinfo")
    azure.set_compute("gpu", size="Standard_NC24ads_A100_v4", max_nodes=2)
    assert cloud.play("-p", "gpu", "--wrap", "echo $SLURM_JOB_PARTITION") == "gpu\n"
    assert sinfo(cloud, "-p", "gpu", "-o", "%D %G") == ["2 gpu:1"]
    azure.set_compute("gpu", max_nodes=3)
    wait_for(lambda: sinfo(cloud, "-p", "gpu", "-o", "%D") == ["3"])


def test_a_cluster_with_no_nodes_is_listed_and_is_not_the_default(cloud, azure):
    azure.set_compute("f2s", max_nodes=0)
    assert {"f2s 0", "f16s* 8"} <= set(sinfo(cloud, "-o", "%P %D"))
