"""stint's monitor and perun, each with a folder of its own, and what their processes cost."""

import contextlib
import os
import select
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from bench.process import BenchError, Command, wait_for
from bench.systems import STINT, environment

# What a monitor does just after its command starts is not yet sampling.
SETTLING_SECONDS = 1.5


def simulated_sensors() -> dict[str, str]:
    """Two sockets with RAPL, for stint. perun has no way to be shown them, so it has less to read."""
    root = Path("sys").resolve()
    for socket in range(2):
        for entry, name in ((f"{socket}", f"package-{socket}"), (f"{socket}:0", "dram")):
            zone = root / f"class/powercap/intel-rapl:{entry}"
            zone.mkdir(parents=True, exist_ok=True)
            for file, text in {"name": name, "energy_uj": 123456789012, "max_energy_range_uj": 262143328850}.items():
                (zone / file).write_text(f"{text}\n")
    return {"STINT_SYSFS_ROOT": str(root)}


def cpu_seconds(pids: list[int]) -> float:
    threads = (thread for pid in pids for thread in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def proportional_bytes(pids: list[int]) -> int:
    """A page that several processes share is split between them."""
    lines = (line for pid in pids for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


def process_name(pid: int) -> str:
    return Path(f"/proc/{pid}/comm").read_text().strip()


class Monitor:
    """Whatever answers to perun's command line."""

    def __init__(self, program: Path, **variables: str) -> None:
        self.program = program
        self.home = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.results = self.home
        self.env = {name: value for name, value in environment().items() if not name.startswith("PERUN_")}
        self.env |= {"HOME": str(self.home), **variables}

    def command(self, *arguments: str) -> Command:
        return Command((str(self.program), *arguments), self.env)

    def monitor(self, *arguments: str) -> Command:
        """Into new `results`, so that no run pays for appending to another."""
        self.results = Path(tempfile.mkdtemp(dir=self.home))
        return self.command("monitor", "--data_out", str(self.results), *arguments)

    def result(self, suffix: str) -> Path:
        found = list(self.results.glob(f"*{suffix}"))
        if len(found) != 1:
            raise BenchError(f"{self.program.name} left {len(found)} {suffix} files")
        return found[0]

    def processes(self) -> dict[int, str]:
        """Its own and its command's, by name. A sampler need not be its child, but has its variables."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if b"HOME=" + bytes(self.home) in (folder / "environ").read_bytes().split(b"\0"):
                    found[int(folder.name)] = process_name(int(folder.name))
        return found

    @contextlib.contextmanager
    def sampling(self, period: float) -> Iterator[list[int]]:
        """Monitors a command that does nothing until the block ends. Gives every other process that this takes."""
        line = self.home / f"line-{period}"
        os.mkfifo(line)
        command = self.monitor("--sampling_period", str(period), "-b", "cat", str(line))
        pid = command.start()
        try:
            with line.open("r+b", buffering=0) as writer:
                # Only the command empties the line. A process's name would not do: perun runs a `cat` as it starts.
                writer.write(b"\n")
                wait_for("the monitored command to start", lambda: not select.select([writer], [], [], 0)[0], 60)
                time.sleep(SETTLING_SECONDS)
                yield [other for other, name in self.processes().items() if name != "cat"]
        finally:
            line.unlink()  # or a command that starts too late would wait for ever to open it
            command.finish(pid)


def our_monitor() -> Monitor:
    if not os.access(STINT, os.X_OK):
        raise BenchError("build stint first: ./dev build")
    return Monitor(STINT, STINT_PYTHON=sys.executable, **simulated_sensors())


def perun() -> Monitor:
    if not (prefix := os.environ.get("STINT_PERUN_PREFIX")):
        raise BenchError("perun's environment is not set up: run ./dev bench")
    return Monitor(Path(prefix) / "bin/perun")
