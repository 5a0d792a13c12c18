"""perun from PyPI as the judge: both programs export the same file, and must agree."""

import json
import shutil

import numpy as np
import pytest
from result_files import perun, reporter, roughly, table_rows, write_file

SCRIPT = """
import time
from perun import monitor

@monitor()
def step():
    time.sleep(0.3)

step()
step()
"""


def both_exports(source, format_, pattern):
    texts = []
    for run in (reporter, perun):
        run("export", source, format_, cwd=source.parent)
        (written,) = source.parent.glob(pattern)
        texts.append(written.read_bytes().decode())
        written.unlink()
    return texts


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("perun")
    (folder / "work.py").write_text(SCRIPT)
    (folder / ".perun.ini").write_text(
        "[monitor]\nsampling_period = 0.1\nexclude_sensors =\n[output]\nformat = hdf5\nrun_id = one\n"
        "[benchmarking]\nrounds = 2\ngroup_by = device\nmetric_stats = avg,min,max\n"
    )
    perun("monitor", "work.py", cwd=folder)
    return folder / "perun_results/work.hdf5"


@pytest.fixture
def theirs(original, tmp_path):
    return shutil.copyfile(original, tmp_path / original.name)


@pytest.mark.parametrize(("format_", "pattern"), [("csv", "*.csv"), ("json", "*.json")])
def test_its_own_file_is_exported_alike(theirs, format_, pattern):
    ours, its = both_exports(theirs, format_, pattern)
    assert ours == its


def test_bench_by_device_agrees(theirs):
    ours, its = both_exports(theirs, "bench", "*.json")
    assert "/ram DRAM_MEM (max)" in its
    assert json.loads(ours, object_pairs_hook=list) == roughly(its, rel=1e-5, abs=1e-4)


def words_in(cell, as_number):
    return [as_number(word) if word[0].isdigit() else word for word in cell.split()]


def to_last_digit(word):
    return pytest.approx(float(word), abs=0.011)


@pytest.mark.parametrize("table", ["Host", "Function"])
def test_text_by_device_has_every_cell_of_its(theirs, table):
    ours, its = (table_rows(text, table) for text in both_exports(theirs, "text", "*.txt"))
    assert its
    for our_row, its_row in zip(ours, its, strict=True):
        for column, cell in its_row.items():
            assert words_in(our_row[column], float) == words_in(cell or "-", to_last_digit), column


def test_it_reads_the_hdf5_that_we_write(theirs):
    reporter("export", theirs, "json")
    exported = theirs.with_suffix(".json")
    expected = exported.read_text()
    theirs.unlink()
    reporter("export", exported, "hdf5")
    exported.unlink()
    perun("export", theirs, "json", cwd=theirs.parent)
    assert exported.read_text() == expected


REALS = [0.1, 1e-4, 9.9e-5, 999999, 1e6, 123456789, 1e16, 3e38, -0.0, -2.5, np.nan, np.inf]


@pytest.mark.parametrize(
    "types", ["float32 uint32", "float32 int64", "float64 uint64", "uint32 uint64", "float32 uint64 int64"]
)
def test_csv_widens_and_spells_numbers_as_pandas_does(tmp_path, types):
    def values(dtype):
        if np.dtype(dtype).kind == "f":
            return np.array(REALS, dtype)
        return np.array([np.iinfo(dtype).max // 7**power for power in range(len(REALS))], dtype)

    sensors = {f'sensor, "{dtype}"': ("cpu", "Hz", values(dtype)) for dtype in types.split()}
    times = np.geomspace(1e-6, 1e7, len(REALS), dtype=types.split()[0].replace("uint", "float"))
    ours, its = both_exports(write_file(tmp_path / "app.hdf5", times, sensors), "csv", "*.csv")
    assert ours == its
