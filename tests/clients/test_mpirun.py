import sys

import pytest
from driving import PROGRAMS, TOOLS, final_account
from harness import require, succeeds

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
    # Two CPUs may be two threads of one core, to which Open MPI refuses to bind two ranks.
    "PRTE_MCA_hwloc_default_binding_policy": "none",
}

# mpirun listens on every interface, and refuses loopback while there is another: so leave it no other.
LOOPBACK_ONLY = """unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' -"""


@pytest.mark.parametrize("tasks", [1, 2])
def test_mpirun_starts_a_rank_for_each_task_of_the_job(site, tasks):
    require(succeeds(f"{LOOPBACK_ONLY} true"), "unshare, ip and user namespaces to keep mpirun off the network")
    command = f"{LOOPBACK_ONLY} {TOOLS / 'mpirun'} {sys.executable} {PROGRAMS / 'allreduce.py'}"
    job = site.submit("-n", tasks, "-o", "out", "-e", "err", "--wrap", command, env=OPEN_MPI)
    account = final_account(site, job, "State,ExitCode,AllocCPUS", "-X")
    assert account == [f"COMPLETED|0:0|{tasks}"], (site.work / "err").read_text()
    ranks = sorted((site.work / "out").read_text().splitlines())
    assert ranks == [f"rank {rank} of {tasks}: 333833500" for rank in range(tasks)]
