"""The benchmarks of files between a machine with no share and emulated nodes. Each request is held back for 50 ms."""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from functools import partial
from pathlib import Path

from bench.measurements import Sizes, medians
from bench.process import BenchError, Command, wait_for
from bench.report import Ceiling, Ratio, Row, megabytes, seconds
from bench.systems import ROOT, peak_bytes
from bench.workspace import Workspace, fresh_workspace, isolated
from tests.azure_harness import azure_program

MEGABYTE = 10**6
SMALL_FILE = 4000
AWAIT_GO = "until [ -e go ]; do sleep 0.1; done"


@contextmanager
def laptop() -> Iterator[Workspace]:
    """Warm: the controller has signed in, and has uploaded the nodes' programs."""
    with fresh_workspace("--isolate") as space:
        del space.stint.env["STINT_AZURE_MOUNTS"]
        space.stint.sbatch("-p", "hbv2", "--hold", "--wrap", "true").output()
        space.azure.set_compute("f2s", paused=False)
        space.stint.sbatch("-p", "f2s", "--wait", "--wrap", "true").output()
        space.add_latency()
        yield space


@contextmanager
def project(name: str) -> Iterator[Path]:
    folder = Path(name).absolute()
    folder.mkdir()
    with chdir(folder):
        yield folder
    shutil.rmtree(folder)


def make_files(folder: Path, files: int, size: int) -> None:
    folder.mkdir(parents=True)
    for number in range(files):
        with (folder / str(number)).open("wb") as file:
            for done in range(0, size, MEGABYTE):
                file.write(os.urandom(min(MEGABYTE, size - done)))


def check_files(folder: Path, files: int, size: int) -> None:
    if [path.stat().st_size for path in folder.iterdir()] != [size] * files:
        raise BenchError(f"{folder.name} did not arrive whole")


def files_unchanged(sizes: Sizes) -> list[Row]:
    """The jobs wait for nodes, so the controller also watches the folder for new files meanwhile."""
    with laptop() as space, project("project") as folder:
        for number in range(sizes.unchanged_files // 100):
            make_files(folder / f"module{number}", 100, SMALL_FILE)
        sync, none = (space.stint.sbatch("-p", "f16s", *way, "--wrap", "true") for way in ((), ("--datamover=none",)))
        sync.time()
        ours, theirs = medians(sizes.azure_submit_rounds, sync.time, none.time)
    name = f"Files: sbatch, {sizes.unchanged_files:,} unchanged"
    return [Row(name, seconds, ours, "--datamover=none", theirs, Ratio(3))]


def time_sdk(space: Workspace, way: str, folder: Path, prefix: str) -> float:
    azure = space.azure
    store = azure.arm("GET", "/datastores/workspaceblobstore").json()["properties"]
    sas = azure.arm("POST", "/datastores/workspaceblobstore/listSecrets", {"expirableSecret": True}).json()["sasToken"]
    url = "{protocol}://{accountName}.blob.{endpoint}/{containerName}?".format_map(store) + sas
    folder.mkdir(exist_ok=True)
    argv = (azure_program("python"), "-P", str(ROOT / "bench/sdk_copy.py"), way, str(folder), prefix)
    return float(Command(argv, azure.sdk_environment() | {"CONTAINER_URL": url}).output())


def compare_copies(space: Workspace, name: str, files: int, size: int) -> list[Row]:
    """A trip to or from a node has two legs, so its peer is the SDK's upload and download together."""
    stint = space.stint
    # A cache stays on the node, so the results appear all at once, and none goes home before the clock starts.
    make = f"mkdir __pycache__; head -c {files * size} /dev/urandom | split -b {size} - __pycache__/"
    script = f"date +%s.%N; ls data | wc -l; {make}; date +%s.%N; mv __pycache__ results"
    with project("project") as folder:
        make_files(folder / "data", files, size)
        up = time_sdk(space, "up", folder / "data", f"{files}/")
        down = time_sdk(space, "down", folder / "copy", f"{files}/")
        check_files(folder / "copy", files, size)
        shutil.rmtree(folder / "copy")

        began = time.time()
        job = stint.sbatch("-p", "f2s", "-o", "log", "--wrap", script).output()
        submitted = time.time()
        wait_for("the job", lambda: stint.states(job) == ["COMPLETED"])
        ended = time.time()
        started, seen, written = map(float, Path("log").read_text().split())
        if seen != files:
            raise BenchError("the job did not get every file")
        check_files(folder / "results", files, size)

        fetch_began = time.time()
        stint.own("fetch", job, "again")
        fetched = time.time() - fetch_began
        check_files(folder / "again/results", files, size)
    trips = {
        "to storage (sbatch)": (submitted - began, up),
        "to the node": (started - began, up + down),
        "from the node": (ended - written, up + down),
        "from storage (fetch)": (fetched, down),
    }
    return [
        Row(f"Files: {name} {way}", seconds, ours, "SDK", theirs, Ratio(2)) for way, (ours, theirs) in trips.items()
    ]


def files_copy(sizes: Sizes) -> list[Row]:
    with laptop() as space:
        return [
            *compare_copies(space, f"{sizes.large_megabytes:,} MB", 1, sizes.large_megabytes * MEGABYTE),
            *compare_copies(space, f"{sizes.small_files:,} small", sizes.small_files, SMALL_FILE),
        ]


def node_program() -> int:
    """The one that runs in this network namespace."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "comm").read_text() == "stint-node\n" and (process / "ns/net").samefile("/proc/self/ns/net"):
                return int(process.name)
    raise BenchError("no node is running")


def peaks_after_round_trip(size: int) -> tuple[int, int]:
    with laptop() as space, project("project") as folder:
        make_files(folder / "data", 1, size)
        script = f"head -c {size} /dev/urandom > result; {AWAIT_GO}"
        space.stint.sbatch("-p", "f2s", "--wrap", script).output()
        wait_for("the result", lambda: Path("result").exists() and Path("result").stat().st_size == size)
        return peak_bytes(space.stint.controller_pid()), peak_bytes(node_program())


def files_memory(sizes: Sizes) -> list[Row]:
    """Peak resident memory, once a file has gone to a node and another has come home."""
    large, small = (peaks_after_round_trip(sizes.large_megabytes * MEGABYTE // part) for part in (1, 5))
    return [
        Row(f"Files: {who}'s memory, {sizes.large_megabytes:,} MB", megabytes, ours, "a fifth", theirs, Ratio(1.5))
        for who, ours, theirs in zip(("controller", "node"), large, small, strict=True)
    ]


def files_output(sizes: Sizes) -> list[Row]:
    """Separate jobs print the time every second. A line's delay lasts until it is in the file here."""
    with laptop() as space, project("project") as folder:
        space.azure.set_compute("f2s", max_nodes=sizes.printing_jobs)
        for _ in range(sizes.printing_jobs):
            space.stint.sbatch("-p", "f2s", "-o", "%j.out", "--wrap", "while date +%s.%N; do sleep 1; done").output()
        wait_for("all to print", lambda: sum(log.stat().st_size > 0 for log in folder.iterdir()) == sizes.printing_jobs)
        began, worst = time.time(), 0.0
        seen = dict.fromkeys(folder.iterdir(), 0)
        while time.time() < began + sizes.printing_seconds:
            time.sleep(0.1)
            for log, before in seen.items():
                times = [float(line) for line in log.read_text().split("\n")[:-1]]
                seen[log] = len(times)
                # The next line counts too, or output that never came would never be late.
                due = [*times[before:], times[-1] + 1]
                worst = max(worst, time.time() - max(began, due[0]))
    return [Row(f"Files: {sizes.printing_jobs} jobs print, the latest line", seconds, worst, target=Ceiling(5))]


BENCHMARKS: dict[str, Callable[[Sizes], list[Row]]] = {
    benchmark.__name__: partial(isolated, benchmark)
    for benchmark in (files_unchanged, files_copy, files_memory, files_output)
}
