"""Our exports of perun's own files, beside those that perun made of them."""

import json
import shutil

import pytest
from result_files import SAMPLES, contents, reporter, roughly, sample

RUNS = [
    ("v090-sleep", "2026-12-25T05:25:15.611717"),
    ("rapl-wrap", "wrap"),
    ("mpi-regions", "mpi"),
    ("appended", "trial"),
    ("appended", "trial_1"),
]
FOLDERS = sorted({folder for folder, _ in RUNS})


@pytest.fixture(params=["hdf5", "json"])
def export(request, tmp_path):
    """Gives our export and perun's. perun cannot read its JSON, so its own always come from HDF5."""

    def run(folder, run_id, format_, suffix):
        source = sample(folder, tmp_path)
        if request.param == "json":
            source.unlink()
            source = source.with_suffix(".json")
            shutil.copyfile(SAMPLES / folder / "export" / source.name, source)
        reporter("export", "-i", run_id, source, format_)
        name = f"{source.stem}_{run_id}.{suffix}"
        return (tmp_path / name).read_bytes().decode(), (SAMPLES / folder / "export" / name).read_bytes().decode()

    return run


@pytest.mark.parametrize(("folder", "run_id"), RUNS)
def test_csv_is_the_same_byte_for_byte(export, folder, run_id):
    ours, theirs = export(folder, run_id, "csv", "csv")
    assert ours == theirs


@pytest.mark.parametrize(("folder", "run_id"), RUNS)
def test_text_is_the_same_up_to_the_totals(export, folder, run_id):
    ours, theirs = export(folder, run_id, "text", "txt")
    assert ours.partition("it has used")[:2] == theirs.partition("it has used")[:2]


def test_small_totals_are_not_rounded_to_nothing(export):
    ours, _ = export("appended", "trial", "text", "txt")
    assert ours.endswith(
        "it has used 0.000116 kWh, released a total of 0.0000266 kgCO2e into the atmosphere, "
        "and you paid 0.000034 € in electricity for it."
    )


@pytest.mark.parametrize(("folder", "run_id"), RUNS)
def test_bench_has_the_same_layout_and_values(export, folder, run_id):
    ours, theirs = export(folder, run_id, "bench", "json")
    assert ours == json.dumps(json.loads(ours), indent=4)
    # perun scales in float32.
    assert json.loads(ours, object_pairs_hook=list) == roughly(theirs, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("folder", FOLDERS)
def test_json_is_the_same_byte_for_byte(tmp_path, folder):
    source = sample(folder, tmp_path)
    reporter("export", source, "json")
    ours = source.with_suffix(".json")
    assert ours.read_bytes() == (SAMPLES / folder / "export" / ours.name).read_bytes()


@pytest.mark.parametrize("folder", FOLDERS)
def test_hdf5_made_from_json_has_every_value_and_type(tmp_path, folder):
    source = sample(folder, tmp_path)
    original = contents(source)
    reporter("export", source, "json")
    source.unlink()
    reporter("export", source.with_suffix(".json"), "hdf5")
    # JSON does not tell an empty group of regions from none.
    empty = {name for name in original if name.endswith("/regions") and f"{name}/load" not in original}
    assert contents(source) == {name: item for name, item in original.items() if name not in empty}


def test_the_latest_run_is_the_default(tmp_path):
    reporter("export", sample("appended", tmp_path), "csv")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sleep.hdf5", "sleep_trial_1.csv"]
