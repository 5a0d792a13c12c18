"""usage: use_psij.py slurm|pbs|lsf wait|cancel LAUNCHER PROCESSES SHELL-COMMAND"""

import getpass
import json
import os
import sys
from datetime import timedelta
from pathlib import Path

import psij
from psij.executors.batch.lsf import LsfExecutorConfig
from psij.executors.batch.pbs_base import PBSExecutorConfig
from psij.executors.batch.slurm import SlurmExecutorConfig

PATIENCE = timedelta(seconds=120)
CONFIGS = {"slurm": SlurmExecutorConfig, "pbs": PBSExecutorConfig, "lsf": LsfExecutorConfig}

if __name__ == "__main__":
    scheduler, action, launcher, processes, command = sys.argv[1:]
    os.getlogin = getpass.getuser  # PSI/J asks it whose jobs to list, and a test runs in no login session
    here = Path.cwd()
    config = CONFIGS[scheduler](work_directory=here / "psij", queue_polling_interval=0.2, initial_queue_polling_delay=0)
    executor = psij.JobExecutor.get_instance(scheduler, config=config)
    job = psij.Job(
        psij.JobSpec(
            name="psij-job",
            executable="/bin/sh",
            arguments=["-c", f"until [ -e listed ]; do sleep 0.05; done; {command}"],
            directory=here,
            stdout_path=here / "stdout",
            launcher=launcher,
            resources=psij.ResourceSpecV1(process_count=int(processes)),
        )
    )
    executor.submit(job)
    listed = executor.list()
    (here / "listed").touch()  # a job that had ended would not be listed
    if action == "cancel":
        job.wait(PATIENCE, [psij.JobState.ACTIVE])
        job.cancel()
    job.wait(PATIENCE)
    status = job.status
    print(json.dumps({"job": job.native_id, "listed": listed, "state": str(status.state), "code": status.exit_code}))
