"""The real sampler, on a clock that jumps through a week, and then stopped without warning."""

import h5py
import numpy as np
import pytest
from harness import STINT

WEEK = 7 * 86400


def test_a_week_of_samples_is_on_disk_and_can_be_reported(site, sysfs, tmp_path):
    sysfs.cpu_gauge(100)
    results = tmp_path / "results"
    site.run(STINT.with_name("simulated-week"), results, "hwmon", timeout=240)

    site.run(STINT, "export", results / "week.hdf5", "text")

    with h5py.File(results / "week.hdf5") as file:
        (run,) = file["week/nodes"].values()
        (host,) = run["nodes/0/nodes"].values()
        (sensor,) = host["nodes/cpu/nodes"].values()
        assert "cut off" in run.attrs["stint.notes"]
        assert host["metrics/ENERGY"].attrs["value"] == pytest.approx(100 * WEEK, abs=1e-3)
        assert np.array_equal(sensor["raw_data/timesteps"][()], np.arange(WEEK + 1))
    assert not (results / ".stint").exists()
