"""Each library's own launcher finds the job's size in all three dialects, and keeps to its CPUs."""

import os
from pathlib import Path

import pytest
from harness import GATE, require
from mpi_libraries import MPICH, OPEN_MPI_4, OPEN_MPI_5

OPEN_MPI = pytest.mark.parametrize("library", [OPEN_MPI_5, OPEN_MPI_4], ids=["5", "4"], indirect=True)
ALLOWED = "grep Cpus_allowed_list /proc/self/status"


def has_threads():
    return not Path("/sys/devices/system/cpu/cpu0/topology/thread_siblings_list").read_text().strip().isdecimal()


def test_in_each_dialect(site, library):
    command = f"cd {site.work}; PATH={library.prefix}/bin:$PATH mpirun ./ring >> sums 2>&1"
    site.run("sbatch", "--wait", "-n", 3, "--wrap", command)
    site.run("qsub", "-V", "-W", "block=true", "-l", "select=1:ncpus=3:mpiprocs=3", input=command)
    site.run("bsub", "-K", "-n", 3, command)
    assert site.read("sums").splitlines() == ["ranks 3, ring 6, sum 6, on this node 3"] * 3


@pytest.mark.parametrize("library", [OPEN_MPI_5, MPICH], ids=["openmpi", "mpich"], indirect=True)
def test_within_a_step_and_on_logical_nodes(site, library):
    site.configure("nodes = 2")
    assert site.play("-N", 2, "-n", 4, "--wrap", f"{library.mpirun} ./ring").startswith("ranks 4, ring 10, sum 10")
    inner = ("-launcher", "fork") if library == MPICH else ("--oversubscribe",)
    assert site.out("srun", library.mpirun, *inner, "-n", 2, "./ring").startswith("ranks 2, ring 3, sum 3")


@OPEN_MPI
def test_open_mpi_can_give_a_rank_two_cpus(site, library):
    require(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    threads = "--use-hwthread-cpus --bind-to hwthread" * has_threads()
    for cpus in 4, None:
        site.configure(cpus=cpus)
        assert site.play("-c", 2, "--wrap", f"{library.mpirun} {threads} -n 1 --map-by slot:PE=2 ./ring").startswith(
            "ranks 1"
        )


@OPEN_MPI
def test_open_mpi_does_not_bind_ranks_to_another_jobs_cpus(site, library):
    require(len(os.sched_getaffinity(0)) > 1, "two CPUs")
    site.configure(cpus=None)
    site.submit("--wrap", GATE)
    site.await_file("started")
    own, *ranks = site.play(
        "--wrap", f"{ALLOWED}; for b in '' '--bind-to core'; do {library.mpirun} $b {ALLOWED}; done"
    ).splitlines()
    assert ranks == [own] * 2
