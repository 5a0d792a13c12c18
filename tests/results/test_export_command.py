"""`stint export` on files that are odd, damaged or not result files at all."""

import csv
import json
import os
import random
import resource

import h5py
import numpy as np
import pytest
from result_files import contents, describe, refusal, reporter, table_rows, write_file

ROUND = "app/nodes/run/nodes/0"
RAW = f"{ROUND}/nodes/node0/nodes/cpu/nodes/package/raw_data"


@pytest.fixture
def result(tmp_path):
    return write_file(tmp_path / "app.hdf5", regions={"step": [(0, 1)]})


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize("words", [[], ["a.hdf5"], ["a.hdf5", "yaml"], ["--wrong", "a.hdf5", "csv"], ["-i"]])
def test_usage_errors_have_status_2(words):
    assert 'Try "stint export --help"' in refusal("export", *words, status=2)


def test_pickle_is_refused_by_name(result):
    assert "pickle" in refusal("export", result, "pickle", status=2)
    assert "pickle" in refusal("export", result.rename(result.with_suffix(".pkl")), "csv", status=2)


def test_an_unknown_run_is_told_the_known_ones(result):
    assert "has no run 'other'; it has run" in refusal("export", "--id=other", result, "text")


def test_what_is_not_a_file_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe.hdf5")
    (tmp_path / "folder.json").mkdir()
    assert "No such file" in refusal("export", tmp_path / "absent.hdf5", "csv")
    assert "not a regular file" in refusal("export", tmp_path / "pipe.hdf5", "csv")
    assert "not a regular file" in refusal("export", tmp_path / "folder.json", "csv")
    assert "must end in .hdf5 or .json" in refusal("export", tmp_path / "table.csv", "csv")


@pytest.mark.parametrize("suffix", ["hdf5", "json"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_refused(result, suffix, kept):
    reporter("export", result, "json")
    path = result.with_suffix(f".{suffix}")
    os.truncate(path, int(path.stat().st_size * kept))
    assert f"{path} is damaged, or is not a result file" in refusal("export", path, "csv")
    assert names(result.parent) == ["app.hdf5", "app.json"]


def replace_values(file, create):
    attributes = dict(file[RAW]["values"].attrs)
    del file[RAW]["values"]
    create(file[RAW]).attrs.update(attributes)


def link_many_times(file):
    for path in ("app", "app/nodes/run", ROUND, f"{ROUND}/nodes/node0", f"{ROUND}/nodes/node0/nodes/cpu"):
        nodes = file[path]["nodes"]
        (only,) = nodes.values()
        nodes.update({f"twin{number}": only for number in range(100)})


def keep_values_outside(file):
    outside = file.filename + ".raw"
    replace_values(file, lambda raw: raw.create_dataset("values", data=np.float32([1, 2, 3]), external=outside))


FLAWS = {
    "has 2 entries instead of one app": lambda file: file.create_group("second"),
    "has no attribute 'type'": lambda file: file["app"].attrs.pop("type"),
    "'type' that is not a number": lambda file: file["app"].attrs.update(type="model"),
    "has no readable 'metrics'": lambda file: file.pop(f"{ROUND}/metrics"),
    "circle is out of place": lambda file: file[ROUND]["nodes"].update(circle=file["app"]),
    "soft is only a link": lambda file: file[ROUND]["nodes"].update(soft=h5py.SoftLink("/app")),
    "far is only a link": lambda file: file[ROUND]["nodes"].update(far=h5py.ExternalLink("other.hdf5", "/")),
    "claims more than the file can hold": link_many_times,
    "values claims more": lambda file: replace_values(file, lambda raw: raw.create_dataset("values", 2**40, "f4")),
    "is not a list of numbers": lambda file: replace_values(file, lambda raw: raw.create_group("values")),
    "one value for each time": lambda file: replace_values(file, lambda raw: raw.create_dataset("values", data=[1])),
    "is kept in another file": keep_values_outside,
    "unknown number type 'complex64'": lambda file: file[RAW]["values"].attrs.update(dtype="complex64"),
}


@pytest.mark.parametrize("complaint", FLAWS)
def test_a_foreign_hdf5_file_is_told_what_is_wrong(result, complaint):
    with h5py.File(result, "r+") as file:
        FLAWS[complaint](file)
    assert complaint in refusal("export", result, "json")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[" * 1_000_000, "nested too deeply"),
        ('[{"name": "app_run - ENERGY"}]', "bench export"),
        ('{"name": "package"}', "key 'id' not found"),
        ('{"id": "app", "type": 2}', "out of place"),
        ("run,watts\n", "stops being JSON"),
    ],
    ids=["deep", "bench", "other", "run", "csv"],
)
def test_a_foreign_json_file_is_told_what_is_wrong(tmp_path, text, complaint):
    (tmp_path / "app.json").write_text(text)
    assert complaint in refusal("export", tmp_path / "app.json", "text")


def test_damage_anywhere_gives_an_export_or_an_error(result):
    sound = result.read_bytes()
    used = [place for place, byte in enumerate(sound) if byte]
    chance = random.Random(1)
    statuses = set()
    for _ in range(150):
        damaged = bytearray(sound)
        for place in chance.sample(used, 2):
            damaged[place] = chance.randrange(256)
        result.write_bytes(damaged)
        done = reporter("report", "-o", "-", result, check=False)
        assert done.stderr.count("\n") == done.returncode, done
        statuses.add(done.returncode)
    assert statuses == {0, 1}


@pytest.mark.release_build  # TSan holds a signal back until the loop calls the C library
def test_damage_that_sends_the_library_round_in_circles_is_an_error(result):
    damaged = bytearray(result.read_bytes())
    # The first string of the heap gets the number of free space, and a size of nothing.
    first = damaged.index(b"GCOL") + 16
    damaged[first : first + 16] = bytes(16)
    result.write_bytes(damaged)
    assert "is damaged" in refusal("export", result, "csv")


def test_a_repacked_file_is_read(result):
    with h5py.File(result, "r+") as file:
        replace_values(file, lambda raw: raw.create_dataset("values", data=np.float32([1, 2, 3]), compression="gzip"))
    reporter("export", result, "csv")
    assert (result.parent / "app_run.csv").read_text().endswith(",2.0,3.0\n")


def test_a_file_that_a_notebook_has_open_is_read(result):
    with h5py.File(result, "r+"):
        reporter("export", result, "text", env=os.environ | {"HDF5_USE_FILE_LOCKING": "TRUE"})


def test_names_stay_text_in_csv(tmp_path):
    sensors = {name: ("cpu", "W", np.float32([1, 1, 1])) for name in ("+1", "@SUM(1)", 'a,"b"\nc')}
    reporter("export", write_file(tmp_path / "app.hdf5", sensors=sensors, hosts=["=1+1"]), "csv")
    with open(tmp_path / "app_run.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["hostname"] for row in rows} == {"'=1+1"}
    assert {row["sensor"] for row in rows} == {"'+1", "'@SUM(1)", 'a,"b"\nc'}


def allow_no_thread():
    """A thread's stack is as large as this limit, which no machine can give."""
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 46, 1 << 46))


@pytest.mark.parametrize("limit", [None, pytest.param(allow_no_thread, marks=pytest.mark.release_build)])
def test_a_long_csv_has_every_row_once_and_in_order(tmp_path, limit):
    lengths = {"a": 0, "b": 60_000, "c": 0, "d": 0, "e": 1, "f": 25_000, "g": 0}
    result = write_file(tmp_path / "app.hdf5", sensors={name: ("cpu", "Hz", np.float32([1, 1, 1])) for name in lengths})
    with h5py.File(result, "r+") as file:
        for name, length in lengths.items():
            raw, times = file[RAW.replace("package", name)], np.arange(length, dtype=np.float32)
            for series, unit, numbers in (("timesteps", "s", times), ("values", "Hz", times + 0.5)):
                del raw[series]
                describe(raw.create_dataset(series, data=numbers), unit, numbers.dtype)
    reporter("export", result, "csv", preexec_fn=limit)
    rows = [f"{name},Hz,1.0,{sample}.0,{sample}.5" for name, length in lengths.items() for sample in range(length)]
    assert (tmp_path / "app_run.csv").read_text().splitlines()[1:] == [
        f"{number},0,node0,cpu,{row}" for number, row in enumerate(rows)
    ]


def test_a_name_in_the_file_cannot_move_the_export(result):
    reporter("export", result, "json")
    folder = result.parent / "inner"
    folder.mkdir()
    (folder / "x.json").write_text(json.dumps(json.loads(result.with_suffix(".json").read_text()) | {"id": "../up"}))
    reporter("export", folder / "x.json", "text")
    assert names(folder) == [".._up_run.txt", "x.json"]


def test_nan_and_any_text_survive_json(tmp_path):
    sensors = {"NaN \\ é😀": ("cpu", "Hz", np.float32([np.nan, np.inf, -np.inf]))}
    result = write_file(tmp_path / "app.hdf5", sensors=sensors, attributes={"note": 'say "NaN" \\'})
    before = contents(result)
    reporter("export", result, "json")
    text = result.with_suffix(".json").read_text()
    assert text == json.dumps(json.loads(text))
    result.unlink()
    reporter("export", result.with_suffix(".json"), "hdf5")
    assert contents(result) == before


def test_an_old_json_export_does_not_replace_newer_runs(result):
    reporter("export", result, "json")
    with h5py.File(result, "r+") as file:
        file.copy("app/nodes/run", "app/nodes/later")
    before = result.read_bytes()
    assert "would lose its run 'later'" in refusal("export", result.with_suffix(".json"), "hdf5")
    assert result.read_bytes() == before


@pytest.mark.parametrize("format_", ["csv", "hdf5"])
def test_a_failed_write_leaves_nothing_behind(result, format_):
    reporter("export", result, "json")
    result.unlink()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    assert "File too large" in refusal("export", result.with_suffix(".json"), format_, preexec_fn=limit_file_size)
    assert names(result.parent) == ["app.json"]


def test_a_host_without_energy_is_not_given_zero(result):
    with h5py.File(result, "r+") as file:
        file.copy(f"{ROUND}/nodes/node0", f"{ROUND}/nodes/node1")
        del file[f"{ROUND}/nodes/node1/metrics/ENERGY"]
    reporter("export", result, "text")
    rows = table_rows((result.parent / "app_run.txt").read_text())
    assert [(row["Host"], row["ENERGY"]) for row in rows] == [
        ("All", "120.000 J"),
        ("node0", "120.000 J"),
        ("node1", "-"),
    ]
