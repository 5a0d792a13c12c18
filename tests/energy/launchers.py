"""Command lines that start ranks, in a network that has only loopback."""

import os
import shlex
from pathlib import Path

from hardware import TOOLS
from harness import require, succeeds

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}
AS_ONESELF = () if os.geteuid() == 0 else ("--map-current-user", "--keep-caps")
NOTHING_OUTLIVES_IT = ("--pid", "--mount-proc", "--kill-child")
SET_UP_LOOPBACK = "hostname localhost && ip link set lo up && ip address add 127.0.0.2/8 dev lo"


def off_the_network(*namespaces):
    """Launchers listen on every interface, so they are left no other."""
    words = ["unshare", *AS_ONESELF, "--net", "--uts", *namespaces, "sh", "-c", f'{SET_UP_LOOPBACK} && exec "$@"', "-"]
    require(succeeds(shlex.join([*words, "true"])), "unshare, ip and namespaces, to keep launchers off the network")
    return [*words, "env", *(f"{name}={value}" for name, value in OPEN_MPI.items())]


def mpich_tools():
    require(os.environ.get("STINT_PERUN_PREFIX"), "MPICH from perun's environment: run ./dev test")
    return Path(os.environ["STINT_PERUN_PREFIX"]) / "bin"


def open_mpi(ranks):
    return [*off_the_network(), TOOLS / "mpirun", "-n", ranks]


def mpich(ranks, *options):
    return [*off_the_network(), mpich_tools() / "mpiexec", "-launcher", "fork", *options, "-n", ranks]


def on_host(name):
    """`name` may be an expression of the shell's."""
    words = ["unshare", *AS_ONESELF, "--uts", "sh", "-c", f'hostname {name} && exec "$@"', "-"]
    require(succeeds(shlex.join([*words[:-2], "hostname other"])), "unshare and namespaces, for a second host name")
    return words


def as_rank(rank, ranks, local_ranks=None, launch="launch"):
    """What a launcher that stint does not know must set."""
    variables = {"RANK": rank, "RANKS": ranks, "LOCAL_RANKS": local_ranks or ranks, "LAUNCH": launch}
    return ["env", *(f"STINT_{name}={value}" for name, value in variables.items())]
