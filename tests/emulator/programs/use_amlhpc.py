"""Submits, lists and cancels with amlhpc, unmodified."""

import subprocess
from pathlib import Path

from azure_harness import Emulator

emulator = Emulator.current()


def amlhpc(*arguments):
    command, env = emulator.amlhpc(*arguments)
    return subprocess.check_output(command, env=env | {"PWD": str(Path.cwd())}, text=True).strip()


emulator.blob("PUT", "amlhpc/prolog.sh", b"echo prolog")
Path("job.sh").write_text("echo on $SLURM_JOB_NODES node\n")
script = amlhpc("sbatch", "-p", "f2s", "job.sh")
assert emulator.await_status(script, "Completed")["logs"] == {"std_log.txt": "prolog\non 1 node\n"}

array = amlhpc("sbatch", "-p", "f16s", "--array", "1-3", "--wrap", "sleep 600")
emulator.await_status(f"{array}_2", "Running")
assert "cancellation requested" in amlhpc("scancel", array)
emulator.await_status(array, "Canceled")

rows = [line.split() for line in amlhpc("squeue").splitlines()[1:]]
listed = [(row[0], row[2], row[3].removeprefix("JobStatus.").lower()) for row in rows]
assert listed == [(array, "f16s", "canceled"), (script, "f2s", "completed")], rows
# Without a SAS from listSecrets, amlhpc would fall back on the default credential chain.
assert {entry["sas"] for entry in emulator.requests(service="storage")} == {True}
