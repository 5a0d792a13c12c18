"""Microsoft's SDKs, unmodified, see what stint did and the reverse. Each has an emulator, and only loopback."""

import os
import subprocess
from pathlib import Path

import pytest
from azure_harness import TESTS, azure_program, emulator_command, loopback_only
from harness import STINT, require
from managing import PROGRAMS, v1_python


@pytest.mark.parametrize(
    "program",
    ["read_schedules_with_azure_ai_ml.py", "attach_with_azureml_core.py", "compare_bodies_with_azure_ai_ml.py"],
)
def test_sdk(tmp_path: Path, program: str) -> None:
    require(subprocess.run(loopback_only(["true"])).returncode == 0, "network namespaces")
    python = v1_python() if "core" in program else azure_program("python")
    client = ["env", f"PYTHONPATH={TESTS}/azure_emulator/sdk_site", python, PROGRAMS / program, STINT]
    env = os.environ | {"HOME": str(tmp_path), "AZURE_CORE_COLLECT_TELEMETRY": "false"}
    command = loopback_only(emulator_command("--", *client))
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "internal error" not in done.stderr
