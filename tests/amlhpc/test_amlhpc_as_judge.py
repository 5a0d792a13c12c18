"""amlhpc itself, in a network namespace that has only loopback."""

import os
import shlex
import subprocess
from pathlib import Path

from azure_harness import TESTS, azure_program, emulator_command, loopback_only
from azure_site import slurm_guard
from harness import STINT, Site, require, succeeds

HERE = Path(__file__).parent


def test_the_output_is_amlhpcs(tmp_path):
    require(succeeds(shlex.join(loopback_only(["true"]))), "unshare and user namespaces")
    site = Site(tmp_path)
    python = ["env", f"PYTHONPATH={HERE}:{TESTS}", azure_program("python"), HERE / "programs/compare_with_amlhpc.py"]
    line = f"{shlex.join(map(str, python))}; status=$?; stint controller stop; exit $status"
    nodes = ("--node-path", slurm_guard(tmp_path / "slurm-guard"))
    env = site.env | {"HOME": str(tmp_path), "STINT": str(STINT), "TMPDIR": str(site.work), "STINT_AMLHPC_CONFIG": ""}
    env["STINT_AZURE_PREFIX"] = os.environ["STINT_AZURE_PREFIX"]
    command = loopback_only(emulator_command(*nodes, "--", "sh", "-c", line))
    done = subprocess.run(command, cwd=site.work, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
