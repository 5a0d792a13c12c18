"""A real Slurm of three nodes, in a network of its own that leads nowhere."""

import contextlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from azure_site import SLURM_COMMANDS
from harness import ROOT, require, succeeds, wait_for

TOOL = ROOT / "tools/slurm-cluster"
IS_ROOT = os.geteuid() == 0
UNSHARE = ["unshare", *(() if IS_ROOT else ("--map-current-user", "--keep-caps")), "--net", "--uts"]
# Open MPI's daemons will not use loopback, so there is a wire too, with both its ends in here.
HOLD = """set -e
hostname localhost
ip link add wire type veth peer name wire-end
ip address add 192.0.2.1/24 dev wire
for link in lo wire wire-end; do ip link set $link up; done
echo ready
exec cat"""

# Stands where the command would, and takes it into the cluster's network. It also counts calls, and loses replies.
DOOR = """#!/bin/bash
name=${{0##*/}}
echo "$name" >>{folder}/calls
[[ /proc/self/ns/net -ef /proc/{holder}/ns/net ]] || enter=({enter})
for fault in {folder}/lose/"$name".*; do
    [[ $1 != --version ]] && rm "$fault" 2>/dev/null || continue
    "${{enter[@]}}" "/usr/bin/$name" "$@" >/dev/null
    echo "$name: error: Socket timed out on send/recv operation" >&2
    exit 1
done
[[ $name != squeue || ! -e {folder}/blind ]] || set -- "$@" --name=no-such-job
exec "${{enter[@]}}" "/usr/bin/$name" "$@"
"""


class RealSlurm:
    """`commands` is a folder of its commands, which work from outside its network too."""

    def __init__(self, folder, holder):
        self.folder = folder
        self.state = folder / "s"
        self.commands = folder / "commands"
        self.enter = ["nsenter", f"--target={holder}", "--net", "--uts"]
        self.enter += [] if IS_ROOT else ["--user", "--preserve-credentials"]
        self.env = {"PATH": "/usr/bin:/bin", "SLURM_CONF": str(self.state / "slurm.conf")}
        self.commands.mkdir()
        (folder / "lose").mkdir()
        for name in SLURM_COMMANDS.split():
            (self.commands / name).write_text(DOOR.format(folder=folder, holder=holder, enter=shlex.join(self.enter)))
            (self.commands / name).chmod(0o755)

    @classmethod
    @contextlib.contextmanager
    def start(cls):
        require(shutil.which("slurmctld", path="/usr/sbin"), "Debian's slurm-wlm, slurmdbd, munge and mariadb-server")
        require(succeeds(shlex.join([*UNSHARE, "true"])), "unshare and namespaces, to keep Slurm off the network")
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with (
            tempfile.TemporaryDirectory(prefix="slurm-") as folder,
            subprocess.Popen([*UNSHARE, "sh", "-c", HOLD], **pipes) as holder,
        ):
            assert holder.stdout.readline() == b"ready\n"
            slurm = cls(Path(folder), holder.pid)
            try:
                slurm.tool("up", 3)
                yield slurm
            finally:
                slurm.tool("down")

    def _run(self, *command, **env):
        done = subprocess.run(
            [*self.enter, *map(str, command)], env=self.env | env, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, done
        return done.stdout.strip()

    def tool(self, action, *arguments):
        self._run(TOOL, action, self.state, *arguments, CLUSTER_CONF="KillWait=5\nPreemptType=preempt/none")

    def out(self, name, *arguments):
        return self._run(f"/usr/bin/{name}", *arguments)

    def jobs(self, name, fields="%i"):
        """Those of that name that its controller still knows, ended or not."""
        return self.out("squeue", "-h", "-r", "-t", "all", "-n", name, "-o", fields).splitlines()

    def calls(self):
        return Counter((self.folder / "calls").read_text().split())

    def lose_replies(self, name, count):
        for number in range(count):
            (self.folder / "lose" / f"{name}.{number}").touch()

    def lost_all_replies(self):
        return not any((self.folder / "lose").iterdir())

    def hide_jobs(self, hidden=True):
        """As its controller does of jobs that ended some minutes ago."""
        (self.folder / "blind").touch() if hidden else (self.folder / "blind").unlink(missing_ok=True)

    def reset(self):
        self.hide_jobs(False)
        for fault in (self.folder / "lose").iterdir():
            fault.unlink()
        self.out("scancel", "--me")
        self.out("scontrol", "update", "PartitionName=main", "State=UP")
        wait_for(lambda: not self.out("squeue", "-h"), 90)
