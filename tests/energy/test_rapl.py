"""RAPL counters: the energy is their exact difference, and each joule is counted once."""

import pytest
from hardware import DRAM_RANGE, MICRO, PACKAGE_RANGE, may_count_for_a_whole_cpu
from runs import (
    MONITOR,
    exactly,
    listed_sensors,
    measuring,
    monitor,
    monitor_shell,
    stored_run,
    text_report,
    unprivileged,
)

FAST = ("--sampling_period", 0.02)


@pytest.fixture
def perf_events(sysfs):
    if not may_count_for_a_whole_cpu():
        pytest.skip("the kernel refuses perf events for a whole CPU: see kernel.perf_event_paranoid")
    sysfs.perf_events(pkg=100, ram=10)


@pytest.mark.parametrize("period", [0.001, 0.05, 1, 3600])
def test_uneven_steps_add_up_to_the_microjoule_at_any_period(site, sysfs, package, period):
    dram = sysfs.zone("intel-rapl:0:0", "dram", span=DRAM_RANGE)
    steps = [package.adding(300.000001), "sleep 0.1", package.adding(50), dram.adding(7.25), package.adding(50)]
    run = monitor_shell(site, *steps, flags=["--sampling_period", period])
    assert run.sensors["cpu_0_package-0"]["ENERGY"] == pytest.approx(400.000001, abs=1e-8)
    assert (run.host["CPU_ENERGY"], run.host["DRAM_ENERGY"]) == (exactly(400.000001), exactly(7.25))
    assert run.round["ENERGY"] == run["ENERGY"]["sum"] == exactly(407.250001)
    assert {run.source, run.round.source, run.host.source, run.sensors["ram_0_dram"].source} == {"measured"}


def test_what_was_used_before_the_command_is_not_charged_to_it(site, package):
    package.add(1000)
    run = monitor(site, "-b", "true")
    assert (run.round["ENERGY"], run.source) == (0, "measured")


def test_a_wrap_goes_by_the_range_of_the_zone(site, package):
    package.set(262_100_000_000)
    run = monitor_shell(site, package.adding(100))
    sensor = run.sensors["cpu_0_package-0"]
    assert package.get() == 56_671_150
    assert (sensor.counter[0], sensor.counter[-1] % PACKAGE_RANGE) == (262_100_000_000, 56_671_150)
    assert (run.round["ENERGY"], run.notes) == (exactly(100), "")
    assert sensor.values.min() >= 0


@pytest.mark.parametrize("period", [0.001, 25])
def test_every_wrap_is_seen_whatever_the_period(site, sysfs, period):
    package = sysfs.zone("intel-rapl:0", "package-0", start=900 * MICRO, span=1000 * MICRO)
    at_under_a_kilowatt = [package.adding(50), "sleep 0.06"] * 25
    run = monitor_shell(site, *at_under_a_kilowatt, flags=["--sampling_period", period])
    assert run.round["ENERGY"] == exactly(1250)


def test_power_is_energy_over_time_however_short_the_last_interval(site, package):
    with package.drawing(50):
        run = monitor(site, "--sampling_period", 0.25, "-b", "sleep", 1.0)
    sensor = run.sensors["cpu_0_package-0"]
    assert sensor["ENERGY"] == exactly(int(sensor.counter[-1] - sensor.counter[0]) / MICRO)
    assert run.round["POWER"] == pytest.approx(run.round["ENERGY"] / run.round["RUNTIME"], rel=1e-5)
    assert run.round["POWER"] == pytest.approx(50, rel=0.25)
    stored_watts_over_time = (sensor.values[1:] * (sensor.times[1:] - sensor.times[:-1])).sum()
    assert stored_watts_over_time == pytest.approx(sensor["ENERGY"], rel=1e-3)


def test_a_failed_read_is_a_gap_and_not_a_wrap(site, package):
    with measuring(site, *FAST):
        package.add(100)
        package.await_read()
        before = package.get()
        package.fail()
        package.await_read()
        package.set(before + 300 * MICRO)
    run = stored_run(site)
    assert run.round["ENERGY"] == exactly(400)
    assert "cpu_0_package-0" in run.notes
    assert run.notes.splitlines()[0] in text_report(site)


def test_a_fall_with_no_known_range_is_filled_from_its_neighbours(site, sysfs):
    package = sysfs.zone("intel-rapl:0", "package-0", start=4_000_000_000, span=None)
    with measuring(site, "--sampling_period", 0.3):
        for microjoules in (4_010_000_000, 4_020_000_000, 10_000, 10_010_000, 20_010_000):
            package.await_read(1)
            package.set(microjoules)
        package.await_read(1)
    run = stored_run(site)
    assert run.round["ENERGY"] == pytest.approx(50, abs=6)
    assert run.sensors["cpu_0_package-0"].values.min() >= 0
    assert "cpu_0_package-0" in run.notes


def test_overlapping_zones_are_never_added(site, sysfs, package):
    others = {
        9.6: sysfs.zone("intel-rapl:1", "psys"),
        0.8: sysfs.zone("intel-rapl:0:0", "core"),
        0.3: sysfs.zone("intel-rapl:0:1", "uncore"),
        3.8: sysfs.zone("intel-rapl-mmio:0", "package-0"),
    }
    run = monitor_shell(site, package.adding(3.8), *(zone.adding(joules) for joules, zone in others.items()))
    counters = {name: sensor["ENERGY"] for name, sensor in run.sensors.items() if "ENERGY" in sensor.metrics}
    assert sorted(counters.values()) == [exactly(3.8), exactly(9.6)]
    assert (run.round["ENERGY"], run.round["CPU_ENERGY"]) == (exactly(3.8), exactly(3.8))


def test_dies_that_mirror_one_counter_count_once(site, sysfs):
    first, second = (sysfs.zone(f"intel-rapl:{die}", f"package-0-die-{die}") for die in (0, 1))
    second.path.unlink()
    second.path.hardlink_to(first.path)
    assert monitor_shell(site, first.adding(68)).round["ENERGY"] == exactly(68)


def test_dies_with_counters_of_their_own_are_added(site, sysfs):
    first = sysfs.zone("intel-rapl:0", "package-0-die-0", start=81_234 * MICRO)
    second = sysfs.zone("intel-rapl:1", "package-0-die-1", start=60_987 * MICRO)
    assert monitor_shell(site, first.adding(68), second.adding(41)).round["ENERGY"] == exactly(109)


def test_twelve_sockets_each_keep_their_own_memory(site, sysfs):
    steps = []
    for socket in range(12):
        entry = f"intel-rapl:{socket:x}"
        steps.append(sysfs.zone(entry, f"package-{socket}").adding(100 + socket))
        steps.append(sysfs.zone(f"{entry}:0", "dram", span=DRAM_RANGE).adding(socket + 1))
    run = monitor_shell(site, *steps)
    for socket in range(12):
        assert run.sensors[f"cpu_{socket}_package-{socket}"]["ENERGY"] == exactly(100 + socket)
        assert run.sensors[f"ram_{socket}_dram"]["ENERGY"] == exactly(socket + 1)
    assert run.round["ENERGY"] == exactly(1266 + 78)


def test_the_dangling_links_of_a_container_are_no_error(site, sysfs):
    (sysfs.root / "class/powercap").mkdir(parents=True)
    (sysfs.root / "class/powercap/intel-rapl:0").symlink_to("../../devices/virtual/powercap/intel-rapl/intel-rapl:0")
    assert monitor(site, "-b", "sleep", 0.05).source == "estimated"


def test_a_counter_for_root_alone_draws_one_warning_and_an_estimate(site, sysfs, package):
    for zone in (package, sysfs.zone("intel-rapl:1", "package-1"), sysfs.zone("intel-rapl:0:0", "dram")):
        zone.path.chmod(0)
    done = site.run(*unprivileged(), *MONITOR, "--rounds", 2, "-b", "sleep", 0.05)
    [warning] = [line for line in done.stderr.splitlines() if "energy_uj" in line]
    assert "chmod" in warning
    assert str(sysfs.root) in warning
    run = stored_run(site)
    assert run.source == "estimated"
    assert run["POWER"]["min"] > 0


@pytest.mark.usefixtures("perf_events")
def test_perf_events_stand_in_for_a_counter_that_cannot_be_read(site, package):
    package.path.chmod(0)
    site.run(*unprivileged(), *MONITOR, "-b", "sleep", 0.5)
    run = stored_run(site)
    assert run.source == "measured"
    assert run.sensors["cpu_0_package-0"]["POWER"] == pytest.approx(100, rel=0.1)
    assert run.sensors["ram_0_dram"]["POWER"] == pytest.approx(10, rel=0.1)


@pytest.mark.usefixtures("perf_events")
def test_perf_events_are_left_alone_when_powercap_can_be_read(site, sysfs):
    assert listed_sensors(site)["cpu_0_package-0"] == "perf_rapl"
    package = sysfs.zone("intel-rapl:0", "package-0")
    assert listed_sensors(site)["cpu_0_package-0"] == "powercap_rapl"
    assert monitor_shell(site, package.adding(5), "sleep 0.1").round["CPU_ENERGY"] == exactly(5)
