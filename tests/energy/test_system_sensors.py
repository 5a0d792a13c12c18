"""Load, frequency, memory and network, and what the command's own processes used."""

import os
import sys

import pytest
from launchers import off_the_network
from runs import MONITOR, monitor, python_file, stored_run

MEBIBYTE = 1 << 20


def test_each_cpu_has_a_true_load_of_its_own(site):
    cpus = sorted(os.sched_getaffinity(0))[-2:]
    burn = "".join(f"taskset -c {cpu} timeout 0.7 sh -c 'while :; do :; done' & " for cpu in cpus)
    run = monitor(site, "--sampling_period", 0.2, "-b", "sh", "-c", f"{burn} wait")
    loads = {name: sensor["CPU_UTIL"] for name, sensor in run.sensors.items() if name.startswith("CPU_USAGE_")}
    assert len(loads) == os.cpu_count()
    assert all(50 < loads[f"CPU_USAGE_{cpu}"] <= 100 for cpu in cpus)
    assert run.round["CPU_UTIL"] == pytest.approx(sum(loads.values()) / len(loads), rel=1e-4)


@pytest.mark.parametrize("phases", ["burn(); rest()", "rest(); burn()"], ids=["early", "late"])
def test_a_load_that_changes_between_two_rows_is_their_mean(site, phases):
    script = python_file(
        site,
        f"""
        import os, time

        def ticks():
            user, nice, system, idle, iowait, irq, softirq, steal = map(int, open("/proc/stat").readline().split()[1:9])
            return user + nice + system + irq + softirq, idle + iowait + steal

        def burn():
            end = time.monotonic() + 0.45
            while time.monotonic() < end:
                pass

        def rest():
            time.sleep(0.45)

        before = ticks()
        {phases}
        busy, idle = (now - then for now, then in zip(ticks(), before))
        print(100 * busy / (busy + idle), (busy + idle) / os.cpu_count() / os.sysconf("SC_CLK_TCK"))
        """,
    )
    load, seconds = map(float, site.out(*MONITOR, "-b", sys.executable, script).split())
    used = stored_run(site).round
    unseen = abs(1 - seconds / used["RUNTIME"])  # Python's start and exit, at any load
    assert used["CPU_UTIL"] == pytest.approx(load, abs=5 + 100 * unseen)


def test_frequencies_come_from_cpufreq(site, sysfs):
    for cpu in range(os.cpu_count()):
        sysfs.write(f"devices/system/cpu/cpu{cpu}/cpufreq", {"scaling_cur_freq": 1_234_000 + 1000 * cpu})
    sensors = monitor(site, "-b", "true").sensors
    for cpu in range(os.cpu_count()):
        assert sensors[f"CPU_FREQ_{cpu}"].values[-1] == pytest.approx(1.234e9 + 1e6 * cpu)


def test_the_cpu_time_and_peak_memory_of_the_command_and_its_children_are_kept(site):
    script = python_file(
        site,
        f"""
        import time
        held = b"x" * {150 * MEBIBYTE}
        while time.process_time() < 0.4:
            pass
        print(time.process_time())
        """,
    )
    used = float(site.out(*MONITOR, "-b", "sh", "-c", f"{sys.executable} {script}; sleep 0.3"))
    run = stored_run(site)
    assert used - 0.02 <= float(run.round.attributes["stint.cpu_seconds"]) <= used + 0.2
    assert 150 * MEBIBYTE <= int(run.round.attributes["stint.peak_memory_bytes"]) <= 200 * MEBIBYTE
    host = run.host.attributes
    assert int(host["stint.cpus"]) == os.cpu_count()
    assert 0 < run.round["DRAM_MEM"] < int(host["stint.memory_bytes"])


def test_network_traffic_is_the_difference_of_its_counters(site):
    script = python_file(
        site,
        """
        import socket
        sender = socket.socket(type=socket.SOCK_DGRAM)
        sender.bind(("127.0.0.1", 0))
        for _ in range(100):
            sender.sendto(bytes(10_000), sender.getsockname())
        """,
    )
    site.run(*off_the_network(), *MONITOR, "--warmup_rounds", 1, script)
    used = stored_run(site).round
    assert 1_000_000 <= used["NET_WRITE"] == used["NET_READ"] <= 1_010_000
