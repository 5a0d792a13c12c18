"""Clients that we did not write, each with its own emulator in a network namespace that has only loopback."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from azure_harness import TESTS, azure_program, emulator_command, loopback_only
from harness import Site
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


def test_azureml_core_gets_the_datastores_key_with_a_jobs_token(tmp_path):
    require(loopback_only(["true"]))
    site = Site(tmp_path)
    python, program = f"{os.environ['STINT_AZURE_V1_PREFIX']}/bin/python", TESTS / "emulator/programs/use_run_token.py"
    settings = f"AZURE_CORE_COLLECT_TELEMETRY=false PYTHONPATH={TESTS}/azure_emulator/sdk_site"
    script = site.script("job.sh", f"{settings} {python} {program} >key")
    line = f"sbatch --wait -p f16s --export=ALL,REQUESTS_CA_BUNDLE {script}; stint controller stop"
    site.run(*loopback_only(emulator_command("--", "sh", "-c", line)), timeout=120)
    assert re.fullmatch(r"wsstorage [\w+/]{40,}=*\n", site.read("key"))
