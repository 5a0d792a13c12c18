"""`stint sensors --check`, on simulated hardware."""

import pytest
from hardware import CC, PROGRAMS, STRICT, build


def checked(site):
    """The joules of the counter and of stint, and the error in per cent, by device and seconds."""
    rows = [
        [cell.strip(" sJ%") for cell in line.split("|")[1:-1]]
        for line in site.out("stint", "sensors", "--check").splitlines()
    ]
    return {(row[0], float(row[1])): tuple(map(float, row[2:5])) for row in rows[2:]}


def test_rapl_is_checked_for_each_length(site, sysfs):
    with sysfs.zone("intel-rapl:0", "package-0").drawing(100):
        found = checked(site)
    assert list(found) == [("CPU", 0.5), ("CPU", 1), ("CPU", 2)]
    for (_, seconds), (counted, reported, _) in found.items():
        assert counted == pytest.approx(100 * seconds, rel=0.25)
        assert reported == pytest.approx(counted, rel=0.25)


def test_a_gpu_whose_gauge_misleads_shows_the_error(site, nvidia):
    """The counter says 100 W throughout. The gauge says nothing for nine seconds, and then 200 W."""
    build(CC, *STRICT, "-shared", "-fPIC", "-o", "libcuda.so.1", PROGRAMS / "cuda_stand_in.c", cwd=nvidia.folder)
    rows = (f"{tick / 10},{200_000 * (tick >= 90)},0,{10_000 * tick}" for tick in range(900))
    (site.work / "trace.csv").write_text("\n".join(rows) + "\n")
    nvidia.replay(site.work / "trace.csv")
    found = checked(site)
    assert found["GPU", 0.5] == pytest.approx((50, 0, -100), abs=10)
    assert found["GPU", 2][0] == pytest.approx(200, rel=0.1)
    assert found["GPU", 2][2] > 40
    assert ".entry burn" in site.read("kernel.ptx")


def test_with_nothing_to_check_it_says_why(site, nvidia):
    nvidia.add(100)
    _, message = site.refusal("stint", "sensors", "--check")
    assert all(cause in message for cause in ("no energy counter", "libcuda.so.1", "no sensor here can be checked"))
