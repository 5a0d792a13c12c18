"""Regions marked in C, C++ and Fortran, with the header alone."""

import os
import sys

import pytest
from hardware import CC, FORTRAN, PROGRAMS, STRICT, build
from harness import ROOT
from launchers import open_mpi
from runs import MONITOR, journals, monitor, python_file, stored_run, with_package

INCLUDE = ROOT / "include"
FLAGS = (*STRICT, "-pedantic", "-O2", "-pthread", "-I", INCLUDE)
C_CALLS = {"split": 1, "descend": 3, "first": 1, "second": 1, "built 1": 1, "built 2": 2, "built 3": 3}
C_CALLS |= {"thread": 4, "tick": 100_000, "around": 1, "both": 8, "open": 1}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return tmp_path_factory.mktemp("built")


@pytest.fixture(scope="module")
def in_c(built):
    build(CC, "-std=c99", *FLAGS, PROGRAMS / "regions.c", PROGRAMS / "regions_elsewhere.c", "-o", "in-c", cwd=built)
    return built / "in-c"


@pytest.fixture(scope="module")
def in_cpp(built):
    compiler = os.environ.get("CXX", "c++")
    build(compiler, "-std=c++11", *FLAGS, "-static-libstdc++", PROGRAMS / "regions.cpp", "-o", "in-cpp", cwd=built)
    return built / "in-cpp"


@pytest.fixture(scope="module")
def in_fortran(built):
    build(CC, "-c", "-x", "c", INCLUDE / "stint/regions.h", "-o", "regions.o", cwd=built)
    sources = (INCLUDE / "stint/regions.f90", PROGRAMS / "regions.f90", "regions.o")
    build(FORTRAN, "-std=f2008", *STRICT, *sources, f"-Wl,-rpath,{sys.prefix}/lib", "-o", "in-fortran", cwd=built)
    return built / "in-fortran"


def counts(regions):
    return {name: region.count for name, region in regions.items()}


def test_c(site, steady, in_c):
    used = monitor(site, "-b", in_c).round
    regions = used.regions
    assert counts(regions) == C_CALLS
    [split], [first], [second], [left_open] = (regions[name].calls[0] for name in ("split", "first", "second", "open"))
    outer, middle, inner = sorted(map(tuple, regions["descend"].calls[0]))
    assert split[0] + 0.019 < split[1] <= outer[0] < middle[0] < inner[0] < inner[1] < middle[1] < outer[1]
    assert first[0] < second[0] < second[1] == first[1], "an end also ends what was left open within it"
    assert left_open[1] == pytest.approx(used["RUNTIME"], abs=1e-4)
    assert regions["descend"]["ENERGY"]["sum"] == pytest.approx(100 * (outer[1] - outer[0]), rel=1e-3)
    assert 0 < regions["tick"]["ENERGY"]["sum"] <= regions["thread"]["ENERGY"]["sum"] <= used["ENERGY"]


def test_cpp(site, in_cpp):
    regions = monitor(site, "-b", in_cpp).round.regions
    assert counts(regions) == {"main": 1, "fail": 2, "recover": 2, "thread": 1}
    assert all(regions["fail"].calls[0][:, 1] <= regions["recover"].calls[0][:, 0])


def test_fortran(site, in_fortran):
    regions = monitor(site, "-b", in_fortran).round.regions
    assert counts(regions) == {"solve": 1, "step": 3}
    assert regions["step"].calls[0].max() <= regions["solve"].calls[0].max()


@pytest.mark.parametrize("language", ["in_c", "in_cpp", "in_fortran"])
def test_unmonitored_a_program_runs_and_writes_nothing(site, request, language):
    done = site.run(request.getfixturevalue(language))
    assert (done.stdout, done.stderr, list(site.work.iterdir())) == ("done\n", "", [])


def test_each_rank_and_round_has_its_own_calls(site, in_fortran):
    site.run(*open_mpi(2), *MONITOR, "--rounds", 2, "--warmup_rounds", 1, "-b", in_fortran)
    found = [
        {rank: len(calls) for rank, calls in each.regions["step"].calls.items()} for each in stored_run(site).rounds
    ]
    assert found == [{0: 3, 1: 3}] * 2


@pytest.mark.parametrize("limit", ["", "many"])
def test_a_limit_that_is_no_number_is_the_usual_one(site, in_c, limit):
    assert monitor(site, "-b", in_c, env={"STINT_REGION_CALLS": limit}).round.regions["tick"].count > 5000


def test_the_limit_on_calls_is_kept_and_reported(site, in_c):
    run = monitor(site, "-b", in_c, env={"STINT_REGION_CALLS": "5000"})
    assert 4000 <= run.round.regions["tick"].count <= 5000
    assert "STINT_REGION_CALLS" in run.notes


def test_a_library_below_a_measured_python_function_is_recorded_in_every_run(site):
    build(CC, "-shared", "-fPIC", "-x", "c", INCLUDE / "stint/regions.h", "-o", "marks.so", cwd=site.work)
    script = python_file(
        site,
        """
        import ctypes
        from perun import monitor, perun
        marks = ctypes.CDLL("./marks.so")

        def native(calls):
            for _ in range(calls):
                marks.stint_region_begin(b"native")
                marks.stint_region_end(b"native")

        for calls in (2, 20_000, 3):
            native(1)  # outside any run
            perun(app_name=calls)(monitor("python")(native))(calls)
        """,
    )
    site.run(*with_package(sys.executable, script))
    for calls in (2, 20_000, 3):
        assert counts(stored_run(site, calls).round.regions) == {"python": 1, "native": calls}
    assert journals(site) == []
