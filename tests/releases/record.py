"""Stores a little of everything with this build, as tests/releases/VERSION. See docs/stored-formats.md."""

import os
import shutil
import subprocess
import sys

from azure_harness import loopback_only
from azure_site import start_emulator
from harness import GATE, STINT, Site, kill, wait_for
from readings import PLACE, READINGS, RELEASES
from usage.histories import sweep

CONFIG = """# Comments are kept.
default = "local"
keep_days = 36500

[clusters.local]
cpus = 2
memory = "4G"
aliases = { "*" = "local" }
accounts = ["physics"]
prolog = "modules.sh"
prices = "prices.csv"
requeue_delay = 0
"""
KEPT = (
    "state/config.toml state/modules.sh state/prices.csv state/ledger.db* state/files.db* state/spool/* state/runs/*"
    " state/usage/*.db work/cloud-url work/perun_results/*.hdf5 work/perun_results/.stint/*/journal"
    " work/perun_results/.stint/*/regions/*"
)


def finish_jobs(site):
    script = site.script("job.sh", "#SBATCH -J café -t 10 --comment=kept", "srun -n2 true", "exit 3")
    site.finish(site.submit("-n2", script))
    site.finish(site.submit("--array=1-3", "--wrap", "true"))
    site.finish(site.submit("--requeue", "--wrap", '[ "$SLURM_RESTART_COUNT" ] || scontrol requeue $SLURM_JOB_ID'))
    site.run("qsub", "-N", "pbs", "-W", "block=true", input="true\n")
    site.run("bsub", "-J", "lsf", "-K", "true")


def use_azure(site):
    with start_emulator(PLACE / "share") as azure:
        plain, site.env = site.env, azure.environment(site.env)
        site.run("stint", "cluster", "add", "lab", "--cloud", site.env["AZUREML_CURRENT_CLOUD"])
        site.submit("-M", "lab", "-p", "f16s", "-J", "cloud", "--wait", "--wrap", "echo kept > result")
        azure.write_history([sweep("search", trials=3, compute="f16s")])
        site.run("stint", "usage", "-M", "lab", "--sweeps")
        site.run("stint", "controller", "stop")
        (site.work / "cloud-url").write_text(site.env["ARM_CLOUD_METADATA_URL"])  # part of the workspace's name
        site.env = plain


def leave_a_monitor_cut_off(site):
    site.run("stint", "monitor", "-b", "true")
    monitor = site.start("stint", "monitor", "--sampling_period", 0.1, "-b", "sleep", "600")
    wait_for(lambda: any(path.stat().st_size > 4000 for path in site.work.glob("perun_results/.stint/*/journal")))
    kill(monitor.pid, *named("sleep", "stint-sampler"))


def leave_jobs_unfinished(site):
    """One job ends while there is no controller, so that only its journal tells how."""
    held = site.submit("-J", "held", "--hold", "-o", "held.out", "--wrap", "echo $KEPT; module", env={"KEPT": "kept"})
    site.submit("-J", "follower", "-d", f"afterok:{held}", "--array=1-3%1", "--wrap", "true")
    site.submit("-J", "journalled", "--wrap", f"{GATE}; exit 7")
    site.await_file("started")
    kill(site.controller_pid(), *named("stint-launcher"))
    site.open_gate()
    wait_for(lambda: not named("stint-agent"))


def named(*names):
    """This program has a process namespace to itself, so it started them all."""
    found = subprocess.run(["pgrep", "-x", "-r", "RSD", "|".join(names)], capture_output=True, text=True)
    return [int(pid) for pid in found.stdout.split()]


def record():
    site = Site(PLACE)
    site.env = {name: site.env[name] for name in ("STINT_HOME", "STINT_AMLHPC_CONFIG")}
    site.env |= {"PATH": f"{site.bin}:{STINT.parent}:/usr/bin:/bin", "HOME": str(site.work), "TZ": "UTC"}
    target = RELEASES / site.out("stint", "--version").split()[-1]
    target.mkdir()
    (site.home / "config.toml").write_text(CONFIG)
    (site.home / "modules.sh").write_text("module() { echo from the prolog; }\n")
    (site.home / "prices.csv").write_text("partition,price\nlocal,0.40\n")
    (PLACE / "share").mkdir()
    for step in (finish_jobs, use_azure, leave_a_monitor_cut_off, leave_jobs_unfinished):
        step(site)
    for path in (path for pattern in KEPT.split() for path in PLACE.glob(pattern)):
        (target / path.relative_to(PLACE)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / path.relative_to(PLACE))
    for name, command in READINGS.items():
        (target / f"{name}.txt").write_text(site.run("bash", "-c", command).stdout)


if __name__ == "__main__":
    if os.getpid() == 1:
        record()
    else:
        # So that the files name nothing of this machine or its user.
        apart = ["unshare", "--map-root-user", "--mount", "--uts", "--pid", "--mount-proc", "--kill-child"]
        set_up = f'hostname desk && mount -t tmpfs none {PLACE} && cp -r "$0" {PLACE}/programs && exec "$@"'
        again = ["env", f"STINT_TEST_BINARY={PLACE}/programs/stint", sys.executable, __file__]
        sys.exit(subprocess.call([*apart, "sh", "-c", set_up, STINT.parent, *loopback_only(again)]))
