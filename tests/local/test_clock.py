"""A clock that is set, or a machine that sleeps, changes no job's run time."""

import functools
import time
from pathlib import Path

import pytest
from energy.hardware import CC, STRICT, build
from harness import GATE, kill, wait_for, with_mount

pytestmark = pytest.mark.release_build  # a sanitizer's runtime must be loaded first
HOUR = 3600


@pytest.fixture
def shift(site):
    source = Path(__file__).parent / "programs/shifted_clock.c"
    shifts, etc = site.work / "shifts", site.work / "etc"
    build(CC, *STRICT, "-shared", "-fPIC", f'-DSHIFTS="{shifts}"', "-o", "clock.so", source, cwd=site.work)
    # The controller and the agents take no variables from their starter.
    etc.mkdir()
    (etc / "ld.so.preload").write_text(f"{site.work / 'clock.so'}\n")
    within = with_mount("-t", "overlay", "-o", f"lowerdir={etc}:/etc", "overlay", "/etc")
    site.run = functools.partial(site.run, *within)

    def move(set_by=0, slept=0):
        shifts.with_suffix(".new").write_text(f"{set_by} {slept}")
        shifts.with_suffix(".new").rename(shifts)

    return move


@pytest.mark.parametrize("controller", ["runs", "is down"])
@pytest.mark.parametrize(("set_by", "slept"), [(8 * HOUR, 0), (-HOUR, 0), (0, 8 * HOUR)])
def test_a_job_takes_as_long_as_it_ran(site, shift, set_by, slept, controller):
    began = time.monotonic()
    site.submit("-t", 30, "--wrap", f"srun sh -c '{GATE}'; touch ended")
    wait_for(lambda: site.account(1, "ElapsedRaw", "-X") not in (["0"], ["1"]))
    if controller == "is down":
        kill(site.controller_pid())
    shift(set_by, slept)
    if controller == "runs":
        assert 2 <= int(site.account(1, "ElapsedRaw", "-X")[0]) <= time.monotonic() - began + 1
    site.open_gate()
    site.await_file("ended")
    site.finish(1)
    most = time.monotonic() - began + 1
    rows = [line.split("|") for line in site.out("sacct", "-nP", "-o", "State,ElapsedRaw,CPUTimeRAW").splitlines()]
    assert [row[0] for row in rows] == ["COMPLETED"] * 3
    assert all(1 <= int(seconds) <= most for row in rows for seconds in row[1:]), rows
    assert site.account(1, "Suspended", "-X")[0] in (("07:59:59", "08:00:00") if slept else ("00:00:00",))


def test_jobs_from_before_the_clock_was_set_back_are_still_listed(site, shift):
    site.run("sbatch", "-W", "--wrap", "true")
    site.submit("--hold", "--wrap", "true")
    shift(-HOUR)
    assert site.out("sacct", "-nPX", "-o", "State").split() == ["COMPLETED", "PENDING"]
