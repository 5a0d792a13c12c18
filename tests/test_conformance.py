"""The conformance cases pass on stint, and real Slurm shows that their expected files are its own."""

import os
import shutil
import subprocess
import tempfile

import pytest
from harness import CASES, FOREIGN, ROOT, conformance_cases, require, succeeds

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"

# Slurm gets a network of its own with only loopback, and a process tree that cannot outlive the test.
AS_ONESELF = "" if os.geteuid() == 0 else "--map-current-user --keep-caps"
ISOLATED = f"unshare {AS_ONESELF} --net --uts --pid --mount-proc --kill-child"
ON_REAL_SLURM = """
set -e
cluster=$1 folder=$2
shift 2
hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo
"$cluster" up "$folder"
trap '"$cluster" down "$folder"' EXIT
eval "$("$cluster" env "$folder")"
"$@"
"""


@pytest.mark.parametrize("case", conformance_cases())
def test_stint_passes(site, case):
    site.pass_case(case)


@pytest.mark.system
@pytest.mark.timeout(660)
def test_real_slurm_passes():
    programs = ("slurmctld", "slurmdbd", "munged", "mariadbd", "ip")
    require(
        all(shutil.which(program, path=SYSTEM_PATH) for program in programs),
        "Debian's slurm-wlm, slurmdbd, munge, mariadb-server and iproute2",
    )
    require(succeeds(f"{ISOLATED} true"), "unshare and namespaces to keep Slurm off the network")
    cases = conformance_cases(".")
    env = {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)} | {"PATH": SYSTEM_PATH}
    # Not under tmp_path, which is too long to hold sockets.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        shell = ["bash", "-c", ON_REAL_SLURM, "-", ROOT / "tools/slurm-cluster", folder]
        command = ["timeout", "--signal=KILL", "600", *ISOLATED.split(), *shell, CASES / "run", *cases]
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert f"\n{len(cases)} passed, 0 failed\n" in done.stdout, done.stdout + done.stderr
