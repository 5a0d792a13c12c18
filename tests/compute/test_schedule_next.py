"""`stint schedule next`, with no Azure."""

import os
import subprocess

import pytest
from harness import STINT, Site
from managing import PROGRAMS, refusal, rows, v1_python


def coming(site: Site, when: str, zone: str, start: str, count: int) -> list[str]:
    found = rows(site, "schedule", "next", "--cron", when, "--zone", zone, "--from", start, "--count", count)
    return [f"{row['local']} {row['utc'][11:]}" for row in found]


@pytest.mark.parametrize("zone", ["Europe/London", "GMT Standard Time", "europe/london"])
def test_a_named_zone_follows_the_clocks(site: Site, zone: str) -> None:
    assert coming(site, "0 19 * * *", zone, "2026-03-28T00:00:00Z", 2) == [
        "2026-03-28T19:00:00+00:00 19:00:00Z",
        "2026-03-29T19:00:00+01:00 18:00:00Z",
    ]


def test_a_time_that_is_jumped_over_or_comes_twice_fires_once(site: Site) -> None:
    assert coming(site, "daily 1:30am", "Europe/London", "2026-03-28 12:00", 2) == [
        "2026-03-29T02:00:00+01:00 01:00:00Z",
        "2026-03-30T01:30:00+01:00 00:30:00Z",
    ]
    assert coming(site, "daily 1:30am", "Europe/London", "2026-10-24 12:00", 2) == [
        "2026-10-25T01:30:00+01:00 00:30:00Z",
        "2026-10-26T01:30:00+00:00 01:30:00Z",
    ]


def test_starts_and_stops_come_in_order_after_the_time_given(site: Site) -> None:
    words = ("--start", "weekdays 8:00", "--stop", "20:00", "--from", "2030-02-01T15:00+01:00", "--count", 4)
    assert site.out("stint", "schedule", "next", *words, env={"TZ": "America/Chicago"}).splitlines() == [
        "action  local                      utc                   zone",
        "Stop    2030-02-01T20:00:00-06:00  2030-02-02T02:00:00Z  America/Chicago",
        "Stop    2030-02-02T20:00:00-06:00  2030-02-03T02:00:00Z  America/Chicago",
        "Stop    2030-02-03T20:00:00-06:00  2030-02-04T02:00:00Z  America/Chicago",
        "Start   2030-02-04T08:00:00-06:00  2030-02-04T14:00:00Z  America/Chicago",
    ]


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ([], "just one of"),
        (["vm", "--cron", "@daily"], "just one of"),
        (["--cron", "0 0 31 2,4 *"], "never fires"),
        (["--cron", "@daily", "--count", "0"], "--count"),
        (["--cron", "@daily", "--from", "31/01/2030"], "--from"),
        (["--cron", "@daily", "--zone", "EST"], "ambiguous"),
        (["--cron", "@daily", "--format", "xml"], "--format"),
    ],
)
def test_what_is_refused(site: Site, words: list[str], reason: str) -> None:
    assert reason in refusal(site, "schedule", "next", *words)


def test_an_independent_cron_library_agrees() -> None:
    command = [v1_python(), PROGRAMS / "compare_with_cronsim.py", STINT]
    # A newer database than stint's could have zones that it lacks.
    zones = {"PYTHONTZPATH": f"{os.environ['CMAKE_PREFIX_PATH']}/share/zoneinfo"}
    done = subprocess.run(command, env=os.environ | zones, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
