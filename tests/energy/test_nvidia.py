"""NVIDIA's GPUs, through a stand-in for NVML."""

import numpy as np
import pytest
from hardware import PROGRAMS
from harness import ROOT
from runs import MONITOR, listed_sensors, monitor, only, stored_run, text_report

RECORDED = ROOT.parent / "shared/gpu"
SLICES = ("MIG-11111111-aaaa-5bbb-8ccc-0123456789ab", "MIG-22222222-aaaa-5bbb-8ccc-0123456789ab")
BRIEF = ("-b", "sleep", 0.2)
PAST_A_SECOND = ("-b", "sleep", 1.2)

pytestmark = pytest.mark.usefixtures("package")


def counted_joules(trace):
    """The recorded counter as a function of time. It moves every 100 ms, and is taken as linear in between."""
    seconds, _, _, millijoules = np.loadtxt(trace, delimiter=",", skiprows=1).T
    moved = np.diff(millijoules, prepend=0) != 0
    return lambda moment: np.interp(moment, seconds[moved], millijoules[moved]) / 1000


def counted_gpus(run):
    return [name.removesuffix("_POWER") for name in run.sensors if name.startswith("CUDA") and "_POWER" in name]


@pytest.mark.release_build  # the replay is in real time, and a sanitizer delays the samples
@pytest.mark.skipif(not RECORDED.is_dir(), reason="../shared/gpu is absent")
def test_a_recorded_h200_gives_its_total_and_its_bursts_at_default_settings(site, nvidia):
    nvidia.replay(RECORDED / "h200-nvml-trace.csv")
    said = site.out(
        *MONITOR, PROGRAMS / "replay_bursts.py", nvidia.folder / "origin", RECORDED / "h200-regions.csv", 50
    )
    run, counter = stored_run(site), counted_joules(RECORDED / "h200-nvml-trace.csv")
    assert run.round["GPU_ENERGY"] == pytest.approx(counter(run.round["RUNTIME"]) - counter(0), rel=0.005)

    bursts = {f"burst {n}": tuple(map(float, line.split())) for n, line in enumerate(said.splitlines())}
    true = {name: counter(end) - counter(start) for name, (start, end) in bursts.items() if end - start > 0.9}
    assert len(true) == 7
    assert {name: run.round.regions[name]["ENERGY"]["sum"] for name in true} == pytest.approx(true, rel=0.05)
    assert nvidia.counter_reads() <= 12, "each costs 3 ms of CPU on a real card"


def test_regions_follow_the_samples_that_a_card_keeps_and_not_its_gauge(site, nvidia):
    """The gauge says 400 W throughout. In truth the card draws 700 W and 100 W by turns, for half a second each."""
    seconds = np.arange(3000) / 50
    watts = np.where((np.arange(3000) - 1) // 25 % 2, 700, 100)
    joules = np.cumsum(watts) / 50
    rows = (f"{seconds[at]},400000,400000,{round(1000 * joules[at - at % 5])},{1000 * watts[at]}" for at in range(3000))
    (site.work / "trace.csv").write_text("\n".join(rows) + "\n")
    (site.work / "bursts.csv").write_text("start_seconds,end_seconds\n3.5,4\n5,5.5\n6.5,7\n")
    nvidia.replay(site.work / "trace.csv")
    said = site.out(*MONITOR, PROGRAMS / "replay_bursts.py", nvidia.folder / "origin", "bursts.csv", 7)
    regions = stored_run(site).round.regions
    assert len(regions) == 3
    for number, line in enumerate(said.splitlines()):
        before, after = np.interp([*map(float, line.split())], seconds, joules)
        assert regions[f"burst {number}"]["ENERGY"]["sum"] == pytest.approx(after - before, rel=0.05)


def test_a_card_gives_power_load_memory_and_clocks(site, nvidia):
    uuid = nvidia.add(150)
    run = monitor(site, *PAST_A_SECOND)
    assert run.round["GPU_ENERGY"] == run.round["ENERGY"] == pytest.approx(150 * run.round["RUNTIME"], rel=0.05)
    assert run.round["GPU_POWER"] == pytest.approx(150, rel=0.05)
    assert (run.round["GPU_UTIL"], run.round["GPU_MEM"]) == (pytest.approx(75), 6 << 30)
    clocks = [run.sensors[f"CUDA:0_CLOCK_{name}"].values[-1] for name in ("SM", "MEM", "GRAPHICS")]
    assert clocks == pytest.approx([1980e6, 3201e6, 1755e6])
    facts = run.sensors["CUDA:0_POWER"].attributes
    assert (facts["uuid"], facts["name"], facts["driver_version"]) == (uuid, "NVIDIA H200", "580.65.06")


def test_each_call_is_tried_on_each_card(site, nvidia):
    nvidia.add(150, lacks=["energy"])
    nvidia.add(70, lacks=["energy", "instant", "utilization", "clock"])
    nvidia.add(30, lacks=["instant", "average"])
    nvidia.add(999, lacks=["energy", "instant", "average"])
    run = monitor(site, *PAST_A_SECOND)
    assert run.round["GPU_POWER"] == pytest.approx(250, rel=0.03)
    assert run.sensors["CUDA:0_POWER"]["ENERGY"] == pytest.approx(150 * run.round["RUNTIME"], rel=1e-3)
    assert "integra" in str(run.sensors["CUDA:0_POWER"].attributes)
    assert {"CUDA:0_ENERGY", "CUDA:1_UTIL", "CUDA:1_CLOCK_SM", "CUDA:3_POWER"}.isdisjoint(run.sensors)
    assert {"CUDA:0_UTIL", "CUDA:1_MEM", "CUDA:3_MEM"} <= run.sensors.keys()


def test_when_counter_and_gauge_disagree_both_are_kept_and_the_report_says_which_counts(site, nvidia):
    nvidia.add(327 / 5, counter_watts=187 / 5)
    run = monitor(site, *PAST_A_SECOND)
    assert run.round["GPU_POWER"] == pytest.approx(187 / 5, rel=0.05)
    assert run.sensors["CUDA:0_POWER"].values == pytest.approx(327 / 5, rel=1e-3)
    assert len(run.sensors["CUDA:0_ENERGY"].values) >= 2
    warning = only(note for note in run.notes.splitlines() if "CUDA:0" in note)
    assert "counter" in warning
    assert warning in text_report(site)


def test_under_a_second_the_gauge_counts_since_the_counter_is_too_coarse(site, nvidia):
    nvidia.add(150, counter_watts=50)
    run = monitor(site, "-b", "true")
    assert run.round["GPU_POWER"] == pytest.approx(150 if run.round["RUNTIME"] < 1 else 50, rel=0.05)


@pytest.mark.parametrize(
    ("visible", "watts"),
    [
        (None, 700),
        ("", None),
        ("-1", None),
        ("NoDevFiles", None),
        ("1", 200),
        ("2,0", 500),
        ("0,7,1", 100),
        ("GPU-02c1d2e3-4a5b-6c7d-8e9f-0a1b2c3d4e5f", 400),
        ("GPU-01c1,GPU-00", 300),
        ("GPU-ffff", None),
    ],
)
def test_only_visible_cards_are_counted(site, nvidia, visible, watts):
    for each in (100, 200, 400):
        nvidia.add(each)
    run = monitor(site, *BRIEF, env={} if visible is None else {"CUDA_VISIBLE_DEVICES": visible})
    assert run.round.metrics.get("GPU_POWER") == (watts and pytest.approx(watts, rel=0.05))


@pytest.mark.parametrize("visible", [SLICES[:1], SLICES], ids=["one", "two"])
def test_mig_slices_count_their_board_once_and_as_shared(site, nvidia, visible):
    nvidia.add(100)
    nvidia.add(300, slices=SLICES, lacks=["utilization"])
    run = monitor(site, *BRIEF, env={"CUDA_VISIBLE_DEVICES": ",".join(visible)})
    assert (counted_gpus(run), run.round["GPU_POWER"]) == (["CUDA:1"], pytest.approx(300, rel=0.05))
    assert "shared" in text_report(site)


def test_cards_past_the_tenth_keep_their_numbers(site, nvidia):
    for number in range(12):
        nvidia.add(100 + number, lacks=["energy"])
    run = monitor(site, *BRIEF, env={"CUDA_VISIBLE_DEVICES": "1,11"})
    assert {name: run.sensors[f"{name}_POWER"]["POWER"] for name in counted_gpus(run)} == pytest.approx(
        {"CUDA:1": 101, "CUDA:11": 111}, rel=1e-3
    )


def test_a_library_without_a_driver_is_no_error(site, nvidia):
    assert site.run(*MONITOR, "-b", "true").stderr == ""
    assert "gpu" not in stored_run(site).host.children


@pytest.mark.parametrize("name", ["nvml", "nvlm"])
def test_the_backend_answers_to_both_spellings(site, nvidia, name):
    nvidia.add(100)
    assert "CUDA:0_POWER" in listed_sensors(site, "--active", env={"PERUN_INCLUDE_BACKENDS": name})
    assert "CUDA:0_POWER" not in listed_sensors(site, "--active", env={"PERUN_EXCLUDE_BACKENDS": name})
