"""Adds two numbers by a calculation job, and then watches and kills a job through the plug-in alone."""

import json
import sys
import time
from pathlib import Path

from aiida import load_profile, orm
from aiida.common.datastructures import CodeRunMode
from aiida.engine import run_get_node
from aiida.schedulers.datastructures import JobState, JobTemplate, JobTemplateCodeInfo
from aiida.storage.sqlite_temp import SqliteTempBackend

load_profile(SqliteTempBackend.create_profile("trial", options={"runner.poll.interval": 1}), allow_switch=True)
plugin = sys.argv[1]
computer = orm.Computer("here", "localhost", transport_type="core.local", scheduler_type=f"core.{plugin}")
computer.set_workdir(str(Path("runs").resolve()))
computer.store()
computer.set_minimum_job_poll_interval(0)
computer.configure(use_login_shell=False, safe_interval=0)
resources = {"tot_num_mpiprocs": 1} if plugin == "lsf" else {"num_machines": 1, "num_mpiprocs_per_machine": 1}

code = orm.InstalledCode(computer, "/bin/bash", default_calc_job_plugin="core.arithmetic.add").store()
builder = code.get_builder()
builder.x, builder.y = orm.Int(20), orm.Int(22)
builder.metadata.options.update({"resources": resources, "max_wallclock_seconds": 600, "max_memory_kb": 200_000})
results, node = run_get_node(builder)

scheduler = computer.get_scheduler()
step = JobTemplateCodeInfo()
step.cmdline_params, step.use_double_quotes = ["sleep", "200"], [False, False]
template = JobTemplate()
template.update(shebang="#!/bin/bash", job_name="sleeper", max_wallclock_seconds=600, codes_info=[step])
template.update(codes_run_mode=CodeRunMode.SERIAL, job_resource=scheduler.create_job_resource(**resources))
Path("sleeper.sh").write_text(scheduler.get_submit_script(template))
with computer.get_transport() as transport:
    scheduler.set_transport(transport)
    job = scheduler.submit_job(str(Path.cwd()), "sleeper.sh")
    while (listed := scheduler.get_jobs(jobs=[job])[0]).job_state != JobState.RUNNING:
        time.sleep(0.1)
    killed = scheduler.kill_job(job)

seen = {"sum": results["sum"].value, "ok": node.is_finished_ok, "details": node.get_detailed_job_info()}
# The PBS plug-ins give it the second name.
limit = listed.requested_wallclock_time_seconds or listed.requested_wallclock_time
print(json.dumps(seen | {"title": listed.title, "limit": limit, "killed": killed}))
