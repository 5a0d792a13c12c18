"""Runs the monitor, and reads what it stored with h5py."""

import contextlib
import io
import os
import shlex
import textwrap
from pathlib import Path

import h5py
import pytest
from harness import GATE, STINT, alive, require, succeeds, wait_for

MONITOR = (STINT, "monitor")
GATED = ("-b", "sh", "-c", GATE)
ROUTINE_NOTES = ("Totals use ", "The command's own processes used ")


def only(things):
    (thing,) = things
    return thing


def exactly(joules):
    return pytest.approx(joules, abs=1e-6, rel=1e-12)


def figures(metric):
    """A value, or a dictionary of statistics."""
    if "value" in metric.attrs:
        return metric.attrs["value"].item()
    return {name: metric.attrs[name].item() for name in ("sum", "mean", "std", "min", "max")}


class Measured:
    def __init__(self, group):
        self.group = group
        self.id = group.name.rpartition("/")[2]
        self.attributes = dict(group.attrs)

    @property
    def metrics(self):
        return {name: self[name] for name in self.group["metrics"]}

    def __getitem__(self, metric):
        return figures(self.group["metrics"][metric])


class Region(Measured):
    @property
    def calls(self):
        """For each rank, rows of entry and exit."""
        return {int(rank): times[()].reshape(-1, 2) for rank, times in self.group["raw_data"].items()}

    @property
    def count(self):
        return sum(map(len, self.calls.values()))

    @property
    def calls_per_rank(self):
        return figures(self.group["N_RUNS"])


class Node(Measured):
    """An app, a run, a round, a host, a group or a sensor."""

    @property
    def children(self):
        return {name: Node(child) for name, child in self.group["nodes"].items()}

    @property
    def regions(self):
        return {name: Region(region) for name, region in self.group["regions"].items()}

    @property
    def times(self):
        return self.group["raw_data/timesteps"][()]

    @property
    def values(self):
        """In whole units."""
        return self.group["raw_data/values"][()] * self.group["raw_data/values"].attrs["mag"]

    @property
    def counter(self):
        return self.group["raw_data/alt_values"][()]

    def below(self, level):
        if self.attributes["type"] == level:
            return [self]
        return [node for child in self.children.values() for node in child.below(level)]

    @property
    def rounds(self):
        return self.below(3)

    @property
    def round(self):
        return only(self.rounds)

    @property
    def host(self):
        return only(self.below(4))

    @property
    def sensors(self):
        return {sensor.id: sensor for sensor in self.host.below(6)}

    @property
    def ranks(self):
        return [int(rank) for rank in str(self.attributes["mpi_ranks"]).strip("[]").replace(",", " ").split()]

    @property
    def notes(self):
        """Without those that every run has."""
        lines = self.attributes.get("stint.notes", "").splitlines()
        return "\n".join(line for line in lines if not line.startswith(ROUTINE_NOTES))

    @property
    def source(self):
        return self.attributes.get("stint.energy_source")

    @property
    def status(self):
        return self.attributes.get("stint.exit_status")


def stored_app(site, name="*", folder="perun_results"):
    """As the file is now, whatever is appended later."""
    content = only((site.work / folder).glob(f"{name}.hdf5")).read_bytes()
    return Node(only(h5py.File(io.BytesIO(content)).values()))


def stored_run(site, name="*", folder="perun_results"):
    return only(stored_app(site, name, folder).children.values())


def await_run(site):
    wait_for(lambda: list(site.work.glob("perun_results/*.hdf5")))
    return stored_run(site)


def text_report(site):
    return only(site.work.glob("perun_results/*.txt")).read_text()


def journals(site):
    return [path for path in site.work.glob("perun_results/.stint/**/*") if path.is_file() and path.stat().st_size]


def monitor(site, *arguments, **options):
    """The run that `stint monitor ARGUMENTS` stores."""
    site.run(*MONITOR, *arguments, **options)
    return stored_run(site)


def monitor_shell(site, *lines, flags=(), **options):
    return monitor(site, *flags, "-b", "sh", "-c", "\n".join(lines), **options)


def python_file(site, text, name="app.py"):
    (site.work / name).parent.mkdir(exist_ok=True)
    (site.work / name).write_text(textwrap.dedent(text))
    return name


def with_package(*command):
    """The command, as it is run from a shell that has been set up for stint."""
    return ("bash", "-c", 'eval "$(stint env)" && exec "$@"', "-", *command)


@contextlib.contextmanager
def started(site, *command, **options):
    """A process whose command has made the file "started". It does not outlast the block."""
    with site.start(*command, **options) as process:
        try:
            wait_for(lambda: (site.work / "started").exists() or process.poll() is not None)
            assert (site.work / "started").exists(), process.communicate()
            yield process
        finally:
            site.open_gate()
            process.kill()


@contextlib.contextmanager
def measuring(site, *flags):
    """The block happens during a monitored command."""
    with started(site, *MONITOR, *flags, *GATED) as process:
        yield process
        site.open_gate()
        errors = process.communicate(timeout=60)[1]
        assert process.returncode == 0, errors


def processes(sysfs, name=None):
    """The living processes, of that name or of any, that were given this test's sensors."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_named = name is None or (folder / "comm").read_text() == f"{name}\n"
            if is_named and b"=" + bytes(sysfs.root) in (folder / "environ").read_bytes() and alive(folder.name):
                found.append(int(folder.name))
    return found


def table_rows(text):
    """The cells of each line of a pipe table, without its rules."""
    rows = [line for line in text.splitlines() if line.startswith("|") and "---" not in line]
    return [[cell.strip() for cell in row.strip("|").split("|")] for row in rows]


def listed_sensors(site, *flags, **options):
    """The backend of each."""
    return {row[0]: row[1] for row in table_rows(site.out(STINT, "sensors", *flags, **options))[1:]}


def unprivileged():
    """The words to put before a command so that the modes of files bind it, even if it is root's."""
    if os.geteuid():
        return []
    words = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]
    require(succeeds(shlex.join([*words, "true"])), "setpriv, from util-linux")
    return words
