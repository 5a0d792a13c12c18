"""AMD's GPUs, through a stand-in for AMD SMI in both of its layouts."""

import pytest
from hardware import MICRO
from runs import MONITOR, monitor, stored_run, text_report

BRIEF = ("-b", "sleep", 0.2)

pytestmark = pytest.mark.usefixtures("package")


def test_whichever_power_a_card_has_is_integrated(site, amd):
    mi300x, mi210 = amd.add(current=140), amd.add(average=42)
    run = monitor(site, *BRIEF)
    assert [run.sensors[f"ROCM:{uuid}_POWER"]["POWER"] for uuid in (mi300x, mi210)] == pytest.approx(
        [140, 42], rel=1e-4
    )
    assert run.round["ENERGY"] == pytest.approx(182 * run.round["RUNTIME"], rel=1e-4)
    assert (run.round["GPU_UTIL"], run.round["GPU_MEM"]) == (pytest.approx(75), 12 << 30)


def test_a_card_with_neither_power_has_none(site, amd):
    uuid = amd.add()
    run = monitor(site, *BRIEF)
    assert f"ROCM:{uuid}_MEM" in run.sensors
    assert "GPU_ENERGY" not in run.round.metrics


def test_a_card_of_two_dies_counts_once_and_says_so(site, amd):
    amd.add(average=89)
    amd.add(average=0)
    assert monitor(site, *BRIEF).round["GPU_POWER"] == pytest.approx(89, rel=1e-4)
    assert " die" in text_report(site)


def test_only_visible_cards_are_counted(site, amd):
    for watts in (100, 200, 400):
        amd.add(current=watts)
    assert monitor(site, *BRIEF, env={"ROCR_VISIBLE_DEVICES": "2,0"}).round["GPU_POWER"] == pytest.approx(500, rel=1e-4)


def test_a_card_that_hwmon_shows_too_counts_once(site, sysfs, amd):
    amd.add(current=140)
    sysfs.hwmon("amdgpu", power1_input=("PPT", 140 * MICRO))
    assert monitor(site, *BRIEF).round["POWER"] == pytest.approx(140, rel=1e-4)


def test_a_library_without_a_driver_is_no_error(site, amd):
    assert site.run(*MONITOR, "-b", "true").stderr == ""
    assert "gpu" not in stored_run(site).host.children
