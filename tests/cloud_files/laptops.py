"""A project on a machine that has no share, whose jobs run on nodes that see nothing of it."""

import contextlib
import json
import os
import shlex
import stat
import subprocess
from pathlib import Path

from engines.places import SETTINGS, use_batch
from harness import wait_for, with_mount

COMPLETED = "COMPLETED|0:0"


def until(name):
    """For job scripts: run until a file of that name has reached the node."""
    return f"for i in $(seq 2400); do [ -e {shlex.quote(name)} ] && break; sleep 0.05; done"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def contents(folder):
    """The mode and bytes of each file, the target of each link, and the mode of each folder."""
    found = {}
    for path in folder.rglob("*"):
        mode = path.lstat().st_mode
        body = path.read_bytes() if stat.S_ISREG(mode) else os.readlink(path) if stat.S_ISLNK(mode) else None
        found[str(path.relative_to(folder))] = (stat.S_IMODE(mode), body)
    return found


def texts(folder, pattern):
    return {path.name: path.read_text() for path in folder.glob(pattern)}


def await_text(site, name, text):
    wait_for(lambda: (site.work / name).exists() and text in site.read(name), 60)


def play(site, script, *options, **how):
    """Runs a job that must succeed, and returns its output."""
    job = site.submit("-o", "job-%j.out", *options, "--wrap", script, **how)
    assert site.await_end(job) == [COMPLETED], site.read(f"job-{job}.out")
    return site.read(f"job-{job}.out")


def subscription_id(azure):
    return "/subscriptions/" + azure.description["workspaces"]["ws"]["SUBSCRIPTION"]


def uploaded_bytes(azure, since=0):
    """By this machine, of files and their lists."""
    puts = azure.requests(since, service="storage", method="PUT")
    return sum(put["size"] for put in puts if "/stint/files/" in put["path"] and "/home/" in put["path"])


class AzureMl:
    def __init__(self, site):
        self.site = site
        site.configure_workspace(SETTINGS + 'default_partition = "f16s"')

    def preempt(self, job):
        workers = json.loads(self.site.out("stint", "workers", "--format", "json"))
        (name,) = (worker["worker"] for worker in workers if job in worker["jobs"].split())
        self.site.azure.preempt(name.removesuffix("_0"))

    def hold_nodes(self, on):
        self.site.azure.set_compute("f16s", paused=on)

    def is_idle(self):
        return all(job["ended"] for job in self.site.azure.jobs())


class Batch:
    def __init__(self, site):
        self.site = site
        self.batch = use_batch(site)
        self.batch.add_pool("f16s", 0, low_priority=4, inter_node=True)

    def preempt(self, job):
        (task,) = self.batch.tasks(self.site.azure_name(job))
        self.batch.preempt("f16s", task["nodes"][0])

    def hold_nodes(self, on):
        self.batch.resize("f16s", 0, 0 if on else 4)

    def is_idle(self):
        return all(task["state"] == "completed" for job in self.batch.jobs() for task in self.batch.tasks(job["id"]))


@contextlib.contextmanager
def on_small_disk(site, mebibytes, folder=None):
    """Gives the site a disk that only its commands and its controller see, at `folder` or its own path."""
    site.run("stint", "controller", "stop")
    folder, before, run = folder or site.work, site.work, site.run
    mount = with_mount("-t", "tmpfs", "-o", f"size={mebibytes}m,mode=755", "none", folder)
    command = [*mount, "sh", "-c", "echo mounted; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline() == b"mounted\n"
        enter = ("nsenter", f"--target={keeper.pid}", "--user", "--mount", "--preserve-credentials")
        site.run = lambda *words, **how: run(*enter, "env", f"--chdir={folder}", *words, **how)
        site.work = Path(f"/proc/{keeper.pid}/root{folder}")
        try:
            yield site.work
        finally:
            site.run("stint", "controller", "stop", check=False)
            site.run, site.work = run, before
