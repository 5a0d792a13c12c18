"""The systems under test. Each starts fresh in a folder of its own, as one node of the same size."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.process import BenchError, Command, wait_for

ROOT = Path(__file__).resolve().parent.parent
STINT = Path(os.environ.get("STINT_TEST_BINARY", ROOT / "build/bin/stint"))
CPUS = 2
MEMORY_MIB = 4096

# Variables that would change the commands' defaults, or send the jobs to another cluster.
FOREIGN = ("SLURM", "SBATCH_", "SRUN_", "SQUEUE_", "SACCT_", "SCANCEL_", "STINT_", "SUBSCRIPTION", "CI_", "AMLHPC_")


def environment(**extra: str) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not name.startswith(FOREIGN)} | extra


@contextmanager
def scratch() -> Iterator[Path]:
    # /tmp is often in memory, where a durable write costs nothing.
    with tempfile.TemporaryDirectory(prefix="stint-bench-", dir="/var/tmp") as folder:
        yield Path(folder)


def resident_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def peak_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


class Scheduler:
    """Whatever answers to Slurm's commands in `folder`/bin."""

    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.folder = folder
        self.env = env

    def command(self, name: str, *arguments: str) -> Command:
        return Command((str(self.folder / "bin" / name), *arguments), self.env)

    def sbatch(self, *arguments: str) -> Command:
        return self.command("sbatch", "--parsable", "--output=/dev/null", *arguments)

    def queued(self, *filters: str) -> int:
        return len(self.command("squeue", "-h", "-o", "%i", *filters).output().splitlines())

    def states(self, job: str) -> list[str]:
        return self.command("sacct", "-nPX", "-o", "State", "-j", job).output().splitlines()

    def await_idle(self) -> None:
        wait_for("an empty queue", lambda: self.queued() == 0)

    def occupy(self) -> None:
        """Takes the whole node, so that later jobs stay pending and their work disturbs no timing."""
        self.sbatch("--exclusive", "--wrap", "sleep 7200").output()
        wait_for("the node to be taken", lambda: self.queued("-t", "RUNNING") == 1)


class Stint(Scheduler):
    def __init__(self, folder: Path) -> None:
        self.home = folder / "state"
        super().__init__(folder, environment(STINT_HOME=str(self.home), STINT_AMLHPC_CONFIG=os.devnull))

    def own(self, *arguments: str) -> str:
        return Command((str(STINT), *arguments), self.env).output()

    def controller_pid(self) -> int:
        return int(json.loads(self.own("controller", "status", "--format", "json"))["pid"])

    def controller_bytes(self) -> int:
        return resident_bytes(self.controller_pid())

    def stop_controller(self) -> None:
        self.own("controller", "stop")


class Slurm(Scheduler):
    def __init__(self, folder: Path) -> None:
        size = {"CLUSTER_CPUS": str(CPUS), "CLUSTER_MEM": str(MEMORY_MIB)}
        super().__init__(folder, environment(SLURM_CONF=str(folder / "slurm.conf"), **size))

    def cluster(self, action: str) -> None:
        Command((str(ROOT / "tools/slurm-cluster"), action, str(self.folder)), self.env).output()

    def daemon_bytes(self, *names: str) -> int:
        daemons = (line.split() for line in (self.folder / "pids").read_text().splitlines())
        return sum(resident_bytes(int(pid)) for pid, _, name in daemons if name in names)


@contextmanager
def fresh_stint() -> Iterator[Stint]:
    if not os.access(STINT, os.X_OK):
        raise BenchError("build stint first: ./dev build")
    with scratch() as folder:
        stint = Stint(folder)
        stint.home.mkdir(mode=0o700)
        (stint.home / "config.toml").write_text(f'[clusters.local]\ncpus = {CPUS}\nmemory = "{MEMORY_MIB}M"\n')
        stint.own("link", "--force", str(folder / "bin"))
        try:
            yield stint
        finally:
            stint.command("scancel", "--me").output()
            stint.await_idle()
            stint.stop_controller()


@contextmanager
def fresh_slurm() -> Iterator[Slurm]:
    with scratch() as folder:
        slurm = Slurm(folder)
        slurm.cluster("up")
        try:
            yield slurm
        finally:
            slurm.cluster("down")
