"""Times, rounds, and what is derived from the energy."""

import re
import time

import numpy as np
import pytest
from runs import MONITOR, exactly, monitor, monitor_shell, python_file, stored_app, stored_run, text_report

KILOWATT_HOUR = 3.6e6


@pytest.mark.usefixtures("steady")
@pytest.mark.parametrize("command", [("-b", "sleep", 0.3), ("app.py",)], ids=["binary", "script"])
def test_a_run_lasts_as_long_as_its_command_and_not_until_the_next_sample(site, command):
    python_file(site, "import time; time.sleep(0.3)")
    began = time.monotonic()
    used = monitor(site, "--sampling_period", 100, *command).round
    assert 0.3 <= used["RUNTIME"] <= time.monotonic() - began < 100
    assert used["CPU_ENERGY"] == pytest.approx(100 * used["RUNTIME"], rel=1e-4)


@pytest.mark.parametrize("period", [0.001, 0.02])
def test_a_short_period_is_kept_and_does_not_drift(site, package, period):
    run = monitor(site, "--sampling_period", period, "--include_backends", "powercap", "-b", "sleep", 1)
    times = run.sensors["cpu_0_package-0"].times
    assert (times[0], times[-1]) == (0, pytest.approx(run.round["RUNTIME"]))
    assert np.diff(times).min() > 0
    assert np.median(np.diff(times)) == pytest.approx(period, rel=0.2)
    assert len(times) <= times[-1] / period + 3
    # A schedule that drifts has its samples anywhere within the period, which puts this near 0.
    assert abs(np.exp(2j * np.pi * times / period).mean()) > 0.4


def test_rounds_are_measured_apart_and_warm_up_rounds_not_at_all(site, package):
    more_each_time = f"echo >>count; for _ in $(seq $(wc -l <count)); do {package.adding(10)}; done"
    run = monitor_shell(site, more_each_time, flags=["--rounds", 3, "--warmup_rounds", 2])
    assert {each.id: each["ENERGY"] for each in run.rounds} == {"0": exactly(30), "1": exactly(40), "2": exactly(50)}
    assert run["ENERGY"] == pytest.approx({"sum": 120, "mean": 40, "std": np.std([30, 40, 50]), "min": 30, "max": 50})
    assert (run.attributes["n_runs"], len(site.read("count"))) == ("3", 5)


def test_a_script_has_warm_up_rounds_too_and_their_regions_are_not_kept(site):
    script = python_file(site, "import perun\nperun.monitor('say')(print)('ran')")
    assert site.out(*MONITOR, "--rounds", 2, "--warmup_rounds", 1, script).split() == ["ran"] * 3
    assert [each.regions["say"].count for each in stored_run(site).rounds] == [1, 1]


def test_a_round_that_fails_is_the_last(site):
    done = site.run(*MONITOR, "--rounds", 5, "-b", "sh", "-c", "echo ran; [ -e once ] && exit 4; :>once", check=False)
    run = stored_run(site)
    assert (done.returncode, done.stdout.split(), len(run.rounds), run.status) == (4, ["ran", "ran"], 2, "4")


def test_overhead_pue_emissions_and_price(site, package):
    factors = ["--power_overhead", 20, "--pue", 1.5, "--emission_factor", 400, "--price_factor", 0.3]
    run = monitor_shell(site, package.adding(150), "sleep 0.1", flags=factors)
    seconds = run.host["RUNTIME"]
    at_the_host = 150 + 20 * seconds
    assert (run.host["ENERGY"], run.host["POWER"]) == pytest.approx((at_the_host, at_the_host / seconds), rel=1e-5)
    assert (run.round["CPU_ENERGY"], run.round["POWER"]) == (exactly(150), pytest.approx(run.host["POWER"]))
    paid_for = at_the_host * 1.5
    expected = (paid_for, paid_for / KILOWATT_HOUR * 400, paid_for / KILOWATT_HOUR * 0.3)
    assert (run.round["ENERGY"], run.round["CO2"], run.round["MONEY"]) == pytest.approx(expected, rel=1e-5)


def test_each_run_keeps_its_own_factors(site, package):
    for pue in (1, 2):
        site.run(*MONITOR, "--pue", pue, "-i", pue, "-b", "sh", "-c", package.adding(36))
    app = stored_app(site)
    assert [run.round["ENERGY"] for run in app.children.values()] == [exactly(36), exactly(72)]
    assert (app["ENERGY"]["sum"], app["CO2"]["sum"]) == pytest.approx((108, 108 / KILOWATT_HOUR * 230))


def test_a_small_run_is_not_summed_up_as_nothing(site, package):
    monitor_shell(site, package.adding(36))
    amount, prefix = re.search(r"it has used ([\d.e-]+) (\w?)Wh", text_report(site)).groups()
    assert float(amount) * {"k": 1e3, "": 1, "m": 1e-3}[prefix] == pytest.approx(0.01)
