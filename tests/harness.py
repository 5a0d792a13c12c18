"""Drives the real programs against a private state folder."""

import json
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STINT = Path(os.environ.get("STINT_TEST_BINARY", ROOT / "build/bin/stint"))
FOREIGN = ("SLURM", "SBATCH_", "SRUN_", "SALLOC_", "SQUEUE_", "SACCT_", "SINFO_", "SCANCEL_", "STINT_", "CUDA_")
AZURE = ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE")

# For job scripts: say that it has started, then run until the test creates the file "go".
GATE = "touch started; for i in $(seq 1200); do [ -e go ] && break; sleep 0.05; done"


def wait_for(condition, seconds=30):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return result


def alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Site:
    """`work` is where commands run, `home` is STINT_HOME, and `env` has the scheduler's names on PATH."""

    def __init__(self, folder, home=None):
        self.work = folder / "work"
        self.home = home or folder / "state"
        self.bin = folder / "bin"
        self.work.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN) and k not in AZURE}
        self.env |= {"STINT_HOME": str(self.home), "PATH": f"{self.bin}:{STINT.parent}:{os.environ['PATH']}"}
        self.configure()
        self.run(STINT, "link", "--force", self.bin)

    def configure(self, text="", cpus=2, memory="4G"):
        """Writes config.toml; `text` continues its [clusters.local] table."""
        size = (f"cpus = {cpus}\n" if cpus else "") + (f'memory = "{memory}"\n' if memory else "")
        (self.home / "config.toml").write_text(f"[clusters.local]\n{size}{text}\n")

    def run(self, *command, check=True, env=None, **options):
        options = {"cwd": self.work, "timeout": 120, "text": True} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(list(map(str, command)), env=self.env | (env or {}), capture_output=True, **options)
        assert not check or done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def out(self, *command, **options):
        return self.run(*command, **options).stdout.strip()

    def start(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(list(map(str, command)), cwd=self.work, env=self.env, text=True, **options)

    def script(self, name, *lines):
        (self.work / name).write_text("\n".join(["#!/bin/bash", *lines, ""]))
        return name

    def submit(self, *arguments, **options):
        return self.out("sbatch", "--parsable", *arguments, **options)

    def queue(self, job, fields="%T"):
        return self.out("squeue", "-h", "-t", "all", "-j", job, "-o", fields)

    def account(self, job, fields="State,ExitCode", *flags):
        return self.out("sacct", "-nP", "-j", job, "-o", fields, *flags).splitlines()

    def finish(self, job, seconds=30):
        wait_for(lambda: not self.out("squeue", "-h", "-j", job), seconds)

    def play(self, *arguments, **options):
        """Submits, waits, and returns the job's output."""
        job = self.submit("-o", "play-%j.out", *arguments, **options)
        self.finish(job)
        return (self.work / f"play-{job}.out").read_text()

    def await_file(self, name):
        wait_for((self.work / name).exists)

    def controller_pid(self):
        return json.loads(self.out("stint", "controller", "status", "--format", "json"))["pid"]

    def close(self):
        self.configure()
        if self.run("scancel", "--me", "--full", "--signal=KILL", check=False).returncode == 0:
            wait_for(lambda: not self.run("squeue", "-h", check=False).stdout)
        self.run("stint", "controller", "stop", check=False)
