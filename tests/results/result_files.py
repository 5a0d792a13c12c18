"""Result files for the tests: perun's samples, and files in its layout whose true values are known."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import ROOT, STINT, require

SAMPLES = ROOT.parent / "shared/perun"
REPORTER = STINT.parent / "stint-report"
SETTINGS = {
    "benchmarking.metrics": "runtime,energy",
    "benchmarking.region_metrics": "runtime,power",
    **{f"benchmarking.units.{unit}": "" for unit in ("joule", "second", "percent", "watt", "byte")},
    "post-processing.emissions_factor": "400",
    "post-processing.price_factor": "0.3",
    "post-processing.price_unit": "€",
}


def reporter(*words, check=True, **options):
    done = subprocess.run([REPORTER, *words], capture_output=True, text=True, timeout=60, **options)
    assert not check or (done.returncode, done.stderr) == (0, ""), done
    return done


def refusal(*words, status=1, **options):
    done = reporter(*words, check=False, **options)
    assert (done.returncode, done.stdout) == (status, ""), done
    assert done.stderr.startswith("stint")
    assert "HDF5-DIAG" not in done.stderr
    return done.stderr


def perun(*words, cwd):
    """The real one. It exits 0 after most errors, so the caller must look at what it wrote."""
    prefix = os.environ.get("STINT_PERUN_PREFIX")
    require(prefix, "perun: run ./dev test")
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(cwd), "LANG": "C.UTF-8"}
    done = subprocess.run(["perun", *words], cwd=cwd, env=env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stdout + done.stderr


def sample(name, folder):
    """A writable copy of one of perun's own result files."""
    if not SAMPLES.is_dir():
        pytest.skip("../shared/perun is absent")
    (original,) = (SAMPLES / name).glob("*.hdf5")
    return Path(shutil.copyfile(original, folder / original.name))


def contents(path, group="/"):
    """Every attribute and array below the group, with its type."""
    found = {}

    def note(name, item):
        values = {key: (np.asarray(value).dtype.str, np.asarray(value).tolist()) for key, value in item.attrs.items()}
        found[name] = (values, (item.dtype.str, item[:].tobytes()) if isinstance(item, h5py.Dataset) else None)

    with h5py.File(path, "r", locking=False) as file:
        note(".", file[group])
        file[group].visititems(note)
    return found


def roughly(text, **tolerance):
    """JSON with its keys in order, which equals any whose fractions are that close."""
    return json.loads(text, object_pairs_hook=list, parse_float=lambda word: pytest.approx(float(word), **tolerance))


def describe(item, unit, dtype):
    dtype = np.dtype(dtype)
    most = (np.finfo if dtype.kind == "f" else np.iinfo)(dtype).max
    item.attrs.update(unit=unit, mag=1.0, dtype=dtype.name, valid_min=dtype.type(0), valid_max=dtype.type(most))
    item.attrs["fill"] = dtype.type(most if dtype.kind == "u" else -1)


def add_metric(parent, name, unit, amount, statistics):
    group = parent.create_group(name.upper())
    describe(group, unit, "float64")
    amount = float(amount)
    if statistics:
        group.attrs.update(type=name, sum=amount, mean=amount, std=0.0, min=amount, max=amount)
    else:
        group.attrs.update(type=name, value=amount, agg_type="sum")


def add_node(parent, name, level, metrics=(), **attributes):
    group = (parent if level == 1 else parent["nodes"]).create_group(name)
    group.attrs.update(type=level, **attributes)
    group.create_group("nodes")
    held = group.create_group("metrics")
    for metric in metrics:
        add_metric(held, *metric, statistics=level < 3)
    return group


def add_host(round_, name, times, sensors, metrics):
    host = add_node(round_, name, 4, metrics, **{"mpi_ranks": "[0]", "stint.cpus": "4", "stint.memory_bytes": "8e9"})
    for sensor, (device, unit, values) in sensors.items():
        group = host["nodes"].get(device) or add_node(host, device, 5, device_type=device)
        counts = unit == "W" and not sensor.endswith("_ENERGY")
        own = [("power", "W", np.nanmean(values))] if counts else []
        raw = add_node(group, sensor, 6, own, device_type=device).create_group("raw_data")
        describe(raw.create_dataset("timesteps", data=times), "s", times.dtype)
        describe(raw.create_dataset("values", data=values), unit, values.dtype)


def add_region(round_, name, calls):
    region = round_.require_group("regions").create_group(name)
    region.attrs.update(id=name, processed=True)
    add_metric(region, "n_runs", "", len(calls), True)
    add_metric(region.create_group("metrics"), "runtime", "s", sum(end - start for start, end in calls), True)
    region.create_group("raw_data")["0"] = np.float32(calls).ravel()


def write_file(path, times=None, sensors=None, hosts=("node0",), regions=None, app="app", run="run", attributes=None):
    """One run of one round. `sensors` has a device, a unit and the values for each name, and each host gets them."""
    times = np.float32([0, 1, 2]) if times is None else times
    sensors = sensors or {"package": ("cpu", "W", np.float32([50, 50, 70]))}
    watts = [values for name, (_, unit, values) in sensors.items() if unit == "W" and not name.endswith("_ENERGY")]
    joules = sum(np.nansum(values[1:] * np.diff(times)) for values in watts)
    metrics = [("runtime", "s", times[-1])] + ([("energy", "J", joules)] if joules else [])
    kwh = joules * len(hosts) / 3.6e6
    totals = metrics[:1] + (
        [("energy", "J", kwh * 3.6e6), ("co2", "g", kwh * 400), ("money", "", kwh * 0.3)] * bool(kwh)
    )
    date = "2030-01-31T12:00:00.000001"
    with h5py.File(path, "w") as file:
        top = add_node(file, app, 1, totals, creation_dt=date, last_execution_dt=date)
        round_ = add_node(
            add_node(top, run, 2, totals, execution_dt=date, **SETTINGS | (attributes or {})), "0", 3, totals
        )
        for host in hosts:
            add_host(round_, host, times, sensors, metrics)
        for name, calls in (regions or {}).items():
            add_region(round_, name, calls)
    return path


def table_rows(text, first_column="Host"):
    """The rows of the report's table that has that column after `Round #`, by column name."""
    for block in text.split("\n\n"):
        lines = [[cell.strip() for cell in line.split("|")[1:-1]] for line in block.splitlines()]
        if lines and lines[0][:2] == ["Round #", first_column]:
            return [dict(zip(lines[0], line, strict=True)) for line in lines[2:]]
    return []
