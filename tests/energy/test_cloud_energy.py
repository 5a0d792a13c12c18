"""Jobs on Azure, whose VMs have no RAPL."""

import os
import time

import pytest
from azure_site import start_emulator
from harness import GATE, require, succeeds, wait_for
from jobs import amount, joules, joules_by_step, joules_so_far, seff, source
from runs import journals, only, stored_app, stored_run

KILOWATT_HOUR = 3.6e6
HBV2_TDP = 2 * 240


@pytest.fixture(scope="module")
def isolating_emulator(tmp_path_factory):
    """Each node has its own host name, and its own /dev/shm for sockets."""
    require(succeeds(f"unshare {'-mu' if os.geteuid() == 0 else '-rmu'} true"), "unshare and user namespaces")
    with start_emulator(tmp_path_factory.getbasetemp(), "--hide", "/dev/shm") as emulator:
        yield emulator


@pytest.fixture
def azure(isolating_emulator):
    yield isolating_emulator
    isolating_emulator.reset()


def timed_job(cloud, *arguments):
    """The job, and more seconds than it can have run."""
    began = time.monotonic()
    job = cloud.submit(*arguments)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    return job, time.monotonic() - began


def test_the_estimate_follows_from_the_size_of_the_vm(cloud):
    cloud.configure_workspace("memory_watts_per_gb = 0")
    job, seconds = timed_job(cloud, "-p", "hbv2", "--exclusive", "--wrap", "sleep 1")
    assert 0.12 <= joules(cloud, job) / HBV2_TDP <= 1.02 * seconds
    assert source(cloud, job) == "estimated"
    report = seff(cloud, job)
    assert ("estimate" in report["Energy Consumed"], "hb120rs_v2" in str(report).lower()) == (True, True)
    assert amount(report["CO2 Emitted"], "g") > 0


def test_two_nodes_are_added_up_with_the_settings_of_the_cluster(cloud):
    cloud.configure_workspace("cpu_tdp = 100000\npue = 1.25\nemissions_factor = 80")
    job, _ = timed_job(cloud, "-p", "f16s", "-N", 2, "--exclusive", "--wrap", "srun --ntasks-per-node 1 -c 16 sleep 2")
    used = joules_by_step(cloud, job)
    assert used["batch"] >= 100_000 * 0.12 * 2
    assert used["batch"] < used["0"] <= used[""] <= used["batch"] * 3
    assert amount(seff(cloud, job)["CO2 Emitted"], "g") == pytest.approx(used[""] / KILOWATT_HOUR * 100, rel=0.01)
    cloud.run("stint", "report", job)
    page = only(cloud.work.glob("*.html")).read_text()
    nodes = cloud.out("scontrol", "show", "hostnames", only(cloud.account(job, "NodeList", "-X"))).split()
    assert [node in page for node in nodes] == [True, True]


def test_a_job_of_one_cpu_pays_for_a_vm_that_no_other_may_share(cloud):
    cloud.configure_workspace("cpu_tdp = 100000\nkeep_warm = 0")
    job, _ = timed_job(cloud, "-p", "hbv2", "-c", 1, "--wrap", "sleep 1")
    assert joules(cloud, job) >= 100_000 * 0.12


def test_sstat_shows_the_energy_so_far(cloud):
    job = cloud.submit("--wrap", GATE)
    cloud.await_file("started")
    so_far = wait_for(lambda: joules_so_far(cloud, f"{job}.batch"), 58)
    cloud.open_gate()
    cloud.await_end(job)
    assert joules(cloud, job) >= so_far


def test_each_task_of_an_array_has_its_energy(cloud):
    job = cloud.submit("-p", "f16s", "--array=1-3", "--wrap", "sleep 0.2")
    cloud.await_end(job)
    rows = [row.split("|") for row in cloud.account(job, "ConsumedEnergyRaw,EnergySource", "-X")]
    assert [(int(used) > 0, how) for used, how in rows] == [(True, "estimated")] * 3


def test_metering_can_be_turned_off(cloud):
    cloud.configure_workspace("metering = false")
    job, _ = timed_job(cloud, "--wrap", "true")
    assert cloud.account(job, "ConsumedEnergyRaw,EnergySource", "-X") == ["|"]


@pytest.mark.parametrize("where", ["on a share", "on a laptop"])
def test_perun_in_a_job_gives_an_hdf5_file_back(cloud, unshared, where):
    if where == "on a laptop":
        cloud.work = unshared
    job = cloud.script("job.sh", "srun perun monitor -i $SLURM_JOB_ID -b sleep 0.2")
    for number in (1, 2):
        assert cloud.play("-p", "hbv2", "-n", 2, job) == ""
        wait_for(
            lambda number=number: (cloud.work / f"perun_results/sleep_{number}.txt").exists() and not journals(cloud)
        )
    runs = stored_app(cloud).children
    assert {name: (run.host.ranks, run.source) for name, run in runs.items()} == dict.fromkeys(
        "12", ([0, 1], "estimated")
    )
    assert 0.12 * 0.999 <= runs["1"].round["CPU_POWER"] / HBV2_TDP <= 1.02 * 1.001


def test_perun_on_two_nodes_makes_one_run(cloud):
    assert cloud.play("-p", "f16s", "-N", 2, "-n", 4, "--wrap", "srun perun monitor -b sleep 0.2") == ""
    wait_for(lambda: list(cloud.work.glob("perun_results/*.hdf5")))
    run = stored_run(cloud)
    assert (sorted(host.ranks for host in run.round.children.values()), run.notes.count("rank")) == (
        [[0, 1], [2, 3]],
        0,
    )
