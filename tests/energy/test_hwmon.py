"""hwmon: gauges are integrated, counters differenced, and only what is known to be a CPU or a GPU is added up."""

import pytest
from hardware import MICRO
from runs import exactly, measuring, monitor, monitor_shell, only, stored_run


def sensor_ending(run, suffix):
    return only(sensor for name, sensor in run.sensors.items() if name.endswith(suffix))


def test_a_gauge_is_integrated(site, sysfs):
    sysfs.cpu_gauge(22.04)
    run = monitor(site, "-b", "sleep", 0.2)
    assert run.round["ENERGY"] == pytest.approx(22.04 * run.round["RUNTIME"], rel=1e-4)
    assert run.round["CPU_POWER"] == pytest.approx(22.04, rel=1e-4)
    assert "cpu_estimate" not in run.sensors
    assert sensor_ending(run, "_hwmon0_power1").source == "measured"


def test_a_gauge_is_weighted_by_time(site, sysfs):
    gauge = sysfs.cpu_gauge(10)
    with measuring(site, "--sampling_period", 0.05):
        gauge.await_read()
        gauge.set(200 * MICRO)
        gauge.await_read()
    sensor = sensor_ending(stored_run(site), "_power1")
    watts, intervals = sensor.values, sensor.times[1:] - sensor.times[:-1]
    assert (watts[0], watts[-1]) == (pytest.approx(10), pytest.approx(200))
    assert (watts[:-1] * intervals).sum() * 0.999 <= sensor["ENERGY"] <= (watts[1:] * intervals).sum() * 1.001
    assert sensor["POWER"] == pytest.approx(sensor["ENERGY"] / sensor["RUNTIME"], rel=1e-4)


def test_a_counter_is_differenced(site, sysfs):
    [counter] = sysfs.hwmon("soc", energy1_input=("CPU energy", 22_040_000))
    run = monitor_shell(site, counter.adding(12.5))
    assert sensor_ending(run, "_hwmon0_energy1")["ENERGY"] == run.round["CPU_ENERGY"] == exactly(12.5)


def test_beside_rapl_a_cpu_gauge_is_stored_but_not_added(site, package, steady):
    run = monitor_shell(site, package.adding(3), "sleep 0.05")
    assert sensor_ending(run, "_power1")["POWER"] == pytest.approx(100, rel=1e-4)
    assert run.round["ENERGY"] == exactly(3)


def test_an_unlabelled_gauge_is_stored_but_not_added(site, sysfs):
    sysfs.hwmon("power_meter", power1_average=(None, 5000 * MICRO))
    run = monitor(site, "--cpu_tdp", 10, "--memory_watts_per_gb", 0, "-b", "sleep", 0.05)
    assert sensor_ending(run, "_power1")["POWER"] == pytest.approx(5000, rel=1e-4)
    assert (run.source, run.round["POWER"] < 11) == ("estimated", True)


def test_of_the_nested_readings_of_a_grace_chip_only_the_cpu_is_added(site, sysfs):
    for label, watts in {"Module Power": 400, "Grace Power": 150, "CPU Power": 90, "SysIO Power": 3}.items():
        [gauge] = sysfs.hwmon("power_meter", power1_average=(None, watts * MICRO))
        sysfs.write(gauge.path.parent, {"power1_oem_info": f"{label} Socket 0"})
        # ACPI's driver keeps its files in the device's folder.
        device = gauge.path.parent.parent.parent
        for path in list(gauge.path.parent.glob("power1_*")):
            path.rename(device / path.name)
        (gauge.path.parent / "device").symlink_to("../..")
    run = monitor(site, "-b", "sleep", 0.05)
    stored = [sensor["POWER"] for name, sensor in run.sensors.items() if "hwmon" in name]
    assert sorted(stored) == pytest.approx([3, 90, 150, 400], rel=1e-4)
    assert run.round["CPU_POWER"] == pytest.approx(90, rel=1e-4)
    assert run.round["POWER"] - run.round.metrics.get("DRAM_POWER", 0) == pytest.approx(90, rel=1e-4)


def test_an_amd_card_counts_without_its_library(site, sysfs, package):
    del site.env["ROCR_VISIBLE_DEVICES"], site.env["CUDA_VISIBLE_DEVICES"]
    sysfs.hwmon("amdgpu", power1_average=("PPT", 89 * MICRO))
    run = monitor(site, "--exclude_backends", "amdsmi nvml", "-b", "sleep", 0.05)
    assert (run.round["GPU_POWER"], run.round["POWER"]) == pytest.approx((89, 89), rel=1e-4)
