"""Clients that we did not write, each with its own emulator in a network namespace that has only loopback."""

import os
import subprocess
from pathlib import Path

import pytest
from azure_harness import TESTS, azure_program, emulator_command, loopback_only
from submitting import require


@pytest.mark.parametrize(
    "program", ["use_azure_ai_ml.py", "use_amlhpc.py", "use_azure_batch.py", "use_user_delegation.py"]
)
def test_client(tmp_path, program):
    require(loopback_only(["true"]))
    python = ["env", f"PYTHONPATH={TESTS}:{TESTS}/azure_emulator/sdk_site", azure_program("python")]
    command = loopback_only(emulator_command("--", *python, Path(__file__).with_name("programs") / program))
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"HOME": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "internal error" not in done.stderr
