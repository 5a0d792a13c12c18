"""Where nothing measures the CPUs, their energy is estimated, and says so."""

import os
from pathlib import Path

import pytest
from harness import STINT
from runs import listed_sensors, monitor, python_file, stored_run, text_report

IDLE, FULL = 0.12, 1.02
BRIEF = ("-b", "sleep", 0.1)


def gigabytes():
    return int(Path("/proc/meminfo").read_text().split()[1]) * 1024 / 1e9


@pytest.mark.parametrize("folders", [[], ["class/powercap", "class/hwmon"]], ids=["missing", "empty"])
def test_without_rapl_the_run_is_kept_and_labelled_at_every_level(site, sysfs, folders):
    for folder in folders:
        (sysfs.root / folder).mkdir(parents=True)
    run = monitor(site, *BRIEF)
    cpu, memory = run.sensors["cpu_estimate"], run.sensors["ram_estimate"]
    assert {node.source for node in (run, run.round, run.host, run.host.children["cpu"], cpu, memory)} == {"estimated"}
    assert run.round["ENERGY"] == pytest.approx(cpu["ENERGY"] + memory["ENERGY"])
    assert min(cpu["ENERGY"], memory["ENERGY"], run.round["DRAM_MEM"]) > 0
    assert "estimate" in text_report(site).lower()


def test_the_inputs_are_used_stored_and_printed(site):
    run = monitor(site, "--cpu_tdp", 777, "--memory_watts_per_gb", 2.5, *BRIEF)
    assert 777 * IDLE * 0.999 <= run.round["CPU_POWER"] <= 777 * FULL * 1.001
    assert 2.5 * gigabytes() * 0.9 <= run.round["DRAM_POWER"] <= 2.5 * gigabytes() * 1.1
    assert "777" in str(run.sensors["cpu_estimate"].attributes)
    assert "777" in text_report(site)


def test_the_estimate_follows_the_load(site):
    cpus = len(os.sched_getaffinity(0))
    if cpus != os.cpu_count() or cpus > 16:
        pytest.skip("cannot keep every CPU of this machine busy")
    burn = f"for i in $(seq {cpus}); do timeout 0.7 sh -c 'while :; do :; done' & done; wait"
    run = monitor(site, "--cpu_tdp", 1000, "-b", "sh", "-c", burn)
    load = run.round["CPU_UTIL"]
    assert load > 50
    assert run.round["CPU_POWER"] == pytest.approx(750 + (load - 50) / 50 * 270, rel=0.05)


def test_a_vm_size_gives_its_share_of_the_host(site):
    run = monitor(site, "--vm_size", "Standard_HB120rs_v2", *BRIEF)
    assert 480 * IDLE * 0.999 <= run.round["CPU_POWER"] <= 480 * FULL * 1.001
    assert "HB120rs_v2" in text_report(site)


def test_inputs_come_from_the_file_then_variables_then_flags(site):
    (site.work / ".perun.ini").write_text("[estimate]\ncpu_tdp = 100\n")
    sources = {100: ([], {}), 1e3: ([], {"STINT_CPU_TDP": "1e3"}), 1e4: (["--cpu_tdp=1e4"], {"STINT_CPU_TDP": "1e3"})}
    for tdp, (flags, variables) in sources.items():
        site.run(STINT, "monitor", "-n", int(tdp), *flags, *BRIEF, env=variables)
        assert IDLE * 0.999 <= stored_run(site, int(tdp)).round["CPU_POWER"] / tdp <= FULL * 1.001


def test_measured_cpus_are_not_estimated(site, package):
    assert "cpu_estimate" not in listed_sensors(site, "--active")


def test_an_estimate_beside_a_measured_gpu_is_mixed(site, nvidia):
    nvidia.add(150)
    run = monitor(site, *BRIEF)
    groups = run.host.children
    assert (run.source, groups["cpu"].source, groups["gpu"].source) == ("mixed", "estimated", "measured")


def test_unmeasured_energy_is_absent_at_every_level_and_the_report_says_why(site):
    script = python_file(site, "import perun, time\nperun.monitor('nap')(time.sleep)(0.1)")
    run = monitor(site, "--exclude_backends", "estimate", script)
    for measured in (run, run.round, run.host, run.round.regions["nap"]):
        assert "RUNTIME" in measured.metrics
        assert [name for name in measured.metrics if name.endswith(("ENERGY", "POWER", "CO2", "MONEY"))] == []
    assert run.source is None
    assert "energy" in run.notes.lower()
    assert [unit for unit in (" W ", " J ", "kWh") if unit in text_report(site)] == []
