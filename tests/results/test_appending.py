"""`stint monitor` and perun from PyPI, adding their runs to the same file."""

import contextlib
import json
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import STINT, kill, wait_for
from result_files import contents, perun, reporter, roughly, sample, table_rows, write_file

SCRIPT = """
import time
from perun import monitor

@monitor("io/read")
def read():
    time.sleep(0.2)

read()
"""


def monitor(site, run_id, *options):
    site.run(STINT, "monitor", "--data_out", ".", "-i", run_id, *options, "-b", "sleep", "0.2")


def assert_app_summarises_its_rounds(path, runs):
    with h5py.File(path) as file:
        (app,) = file.values()
        assert list(app["nodes"]) == runs
        rounds = [round_["metrics"] for run in app["nodes"].values() for round_ in run["nodes"].values()]
        for name in ("RUNTIME", "ENERGY", "DRAM_MEM"):
            amounts = np.float64([metrics[name].attrs["value"] for metrics in rounds if name in metrics])
            stored = app["metrics"][name].attrs
            for statistic in ("sum", "mean", "std", "min", "max"):
                expected = getattr(amounts, statistic)()
                assert stored[statistic] == pytest.approx(expected, abs=1e-6 * amounts.max()), (name, statistic)


def test_perun_exports_our_run_as_we_do(site):
    (site.work / "work.py").write_text(SCRIPT)
    site.run(STINT, "monitor", "--data_out", ".", "-i", "a/b", "--rounds", 2, "--sampling_period", 0.05, "work.py")
    ours, its = {}, {}
    for format_, name in (
        ("csv", "work_a_b.csv"),
        ("json", "work.json"),
        ("bench", "work_a_b.json"),
        ("text", "work_a_b.txt"),
    ):
        for run, texts in ((reporter, ours), (perun, its)):
            (site.work / name).unlink(missing_ok=True)
            run("export", "work.hdf5", format_, cwd=site.work)
            texts[format_] = site.read(name)
    assert (ours["csv"], ours["json"]) == (its["csv"], its["json"])
    assert json.loads(ours["bench"], object_pairs_hook=list) == roughly(its["bench"], rel=1e-5, abs=1e-4)
    for table, column in (("Host", "ENERGY"), ("Function", "Avg Runtime")):
        our_cells, its_cells = ([row[column] for row in table_rows(texts["text"], table)] for texts in (ours, its))
        assert our_cells == its_cells != []
    perun("export", "work.hdf5", "pickle", cwd=site.work)
    assert (site.work / "work.pkl").exists()


def test_the_two_take_turns_at_one_file(site):
    path = site.work / "sleep.hdf5"
    monitor(site, "run", "--rounds", 2)
    monitor(site, "run")
    assert_app_summarises_its_rounds(path, ["run", "run_1"])
    perun("monitor", "--data-out", ".", "-i", "run", "-b", "sleep", "1", cwd=site.work)
    theirs = contents(path, "sleep/nodes/run_2")
    monitor(site, "run")
    assert_app_summarises_its_rounds(path, ["run", "run_1", "run_2", "run_3"])
    assert contents(path, "sleep/nodes/run_2") == theirs
    perun("export", path, "text", cwd=site.work)
    assert "has been run 4 times" in site.read("sleep_run_3.txt")


@pytest.mark.parametrize(("name", "runs"), [("appended", ["trial", "trial_1", "trial_2"]), ("v090-sleep", None)])
def test_we_append_to_the_files_of_older_peruns(site, name, runs):
    path = sample(name, site.work)
    before = contents(path, "sleep/nodes")
    monitor(site, "trial")
    assert before.items() <= contents(path, "sleep/nodes").items()
    assert_app_summarises_its_rounds(path, runs or ["2026-12-25T05:25:15.611717", "trial"])


def test_a_run_that_a_user_deleted_leaves_the_totals(site):
    monitor(site, "keep")
    monitor(site, "drop")
    with h5py.File(site.work / "sleep.hdf5", "r+") as file:
        del file["sleep/nodes/drop"]
    monitor(site, "more")
    assert_app_summarises_its_rounds(site.work / "sleep.hdf5", ["keep", "more"])


def test_a_reader_neither_blocks_appending_nor_is_disturbed(site):
    monitor(site, "one")
    with h5py.File(site.work / "sleep.hdf5") as file:
        monitor(site, "two")
        assert list(file["sleep/nodes"]) == ["one"]
    assert_app_summarises_its_rounds(site.work / "sleep.hdf5", ["one", "two"])


def test_a_kill_in_the_middle_of_appending_leaves_the_file_as_it_was(site):
    # So many rounds that writing them takes long enough to be caught at it.
    path = write_file(site.work / "true.hdf5", app="true")
    before = path.read_bytes()
    draft = site.work / ".true.hdf5.draft"
    command = (STINT, "monitor", "--data_out", ".", "-i", "many", "--rounds", 150, "-b", "true")
    with site.start(*command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: draft.exists() and draft.stat().st_size > len(before), 120)
        kill(process.pid, writer_of(draft))
    assert path.read_bytes() == before
    reporter("export", path, "text")
    with h5py.File(path) as file:
        assert {name: len(run["nodes"]) for name, run in file["true/nodes"].items()} == {"many": 150, "run": 1}
    assert not draft.exists()


def writer_of(path):
    """The process that is storing a run in it."""
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if b"absorb" in (folder / "cmdline").read_bytes() and path in map(Path.readlink, (folder / "fd").iterdir()):
                return int(folder.name)
    pytest.fail("the run was stored before it could be killed")
