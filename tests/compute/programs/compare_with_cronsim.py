"""compare_with_cronsim.py STINT [CASES [SEED]]: random cron expressions, just before clocks change all over the world.

The years are past ones, on which zone databases of different ages agree.
"""

import itertools
import json
import random
import subprocess
import sys
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim

COUNT = 30
MONTHS = ["jan", "FEB", "Mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
DAYS = ["sun", "MON", "Tue", "wed", "thu", "fri", "sat", "7"]
# Half-hour changes, changes at midnight, negative summer time, Ramadan, and rules that were dropped.
AWKWARD = [
    *("Australia/Lord_Howe", "America/Havana", "America/Santiago", "America/Asuncion", "Asia/Beirut", "Europe/Dublin"),
    *("Africa/Casablanca", "Pacific/Chatham", "America/St_Johns", "Antarctica/Troll", "America/Nuuk", "Africa/Cairo"),
    *("Asia/Tehran", "America/Mexico_City"),
]
# cronsim steps by whole hours, so with a star it loses its way where clocks change in the middle of one.
OFF_THE_HOUR = ("Australia/Lord_Howe", "Australia/LHI", "Pacific/Chatham")


@cache
def changes(name: str) -> list[tuple[datetime, str]]:
    """The last whole hour before each change, and its direction."""
    zone, found = ZoneInfo(name), []
    days = [datetime(2021, 1, 1, tzinfo=UTC) + timedelta(days=number) for number in range(4 * 365)]
    for day, following in itertools.pairwise(days):
        before, after = day.astimezone(zone).utcoffset(), following.astimezone(zone).utcoffset()
        if before != after:
            hours = (day + timedelta(hours=number) for number in range(25))
            last = max(hour for hour in hours if hour.astimezone(zone).utcoffset() == before)
            found.append((last, "forward" if after > before else "back"))
    return found


def field(chance: random.Random, first: int, last: int, near: int, names: list[str] | None = None) -> str:
    """A list of numbers, names, ranges and steps, which takes in the value `near` and never every value."""

    def spelt(value: int) -> str:
        return names[value - first] if names and chance.random() < 0.5 else str(value)

    pieces = [spelt(near)]
    for _ in range(chance.randrange(3)):
        low = chance.randint(first, last)
        high, step = min(last, low + chance.randrange((last - first) // 3 + 1)), chance.randint(2, 5)
        span = f"{spelt(low)}-{spelt(high)}"
        pieces.append(chance.choice([spelt(low), span, f"{span}/{step}" if high > low else span]))
    return ",".join(pieces)


def expression(chance: random.Random, local: datetime, is_whole_hours: bool) -> str:
    star = chance.choice(["minute", "hour", "", "", "", ""]) if is_whole_hours else ""
    if star == "minute" and local.hour == 23:  # it also misses the first hour of a day that has no midnight
        star = ""
    minute = field(chance, 0, 59, chance.choice([0, 15, 30, 45, 59]))
    hour = field(chance, 0, 23, (local.hour + chance.randrange(3)) % 24)
    days = chance.choice(
        [
            "* {} *",
            "* {} *",
            f"*/{chance.randint(2, 4)} {{}} *",
            f"{field(chance, 1, 31, local.day)} {{}} *",
            f"* {{}} {field(chance, 0, 7, local.isoweekday(), DAYS)}",
        ]
    ).format(chance.choice(["*", field(chance, 1, 12, local.month, MONTHS)]))
    if star == "hour":
        return f"{chance.choice([minute, '*/20'])} * {days}"
    return f"{'*' if star else minute} {hour} {days}"


def expected(text: str, start: datetime, count: int) -> list[tuple[str, str]]:
    # From a day earlier, since cronsim repeats a firing if it is started in an hour that comes twice.
    moments = (time.astimezone(UTC) for time in CronSim(text, start - timedelta(days=1)))
    later = itertools.islice((moment for moment in moments if moment > start), count)
    return [(f"{moment:%FT%TZ}", moment.astimezone(start.tzinfo).isoformat()) for moment in later if moment.year < 2026]


def main(stint: str, cases: str = "400", seed: str = "1") -> None:
    chance = random.Random(int(seed))
    places = sorted(name for name in available_timezones() if "/" in name and name[0].isupper())
    seen: Counter[str] = Counter()
    zones, wrong = set(), 0
    while seen.total() < int(cases):
        name = chance.choice(AWKWARD if chance.random() < 0.25 else places)
        if not changes(name) and chance.random() < 0.9:
            continue
        moment, direction = chance.choice(changes(name) or [(datetime(2023, 6, 1, tzinfo=UTC), "none")])
        text = expression(chance, moment.astimezone(ZoneInfo(name)), name not in OFF_THE_HOUR)
        start = (moment - timedelta(minutes=chance.randrange(-90, 240))).astimezone(ZoneInfo(name))
        count = COUNT * (5 if text.startswith("* ") else 1)
        words = ["--cron", text, "--zone", name, "--from", start.isoformat(), "--count", str(count), "--format", "json"]
        printed = subprocess.run([stint, "schedule", "next", *words], stdout=subprocess.PIPE, check=True).stdout
        ours = [(row["utc"], row["local"]) for row in json.loads(printed) if row["utc"] < "2026"]
        if ours != (theirs := expected(text, start, count)):
            wrong += 1
            print(words, next(pair for pair in itertools.zip_longest(ours, theirs) if pair[0] != pair[1]))
        seen[direction] += 1
        zones.add(name)
    print(f"{wrong} of {seen.total()} differ, in {len(zones)} zones: {dict(seen)}")
    assert wrong == 0
    assert min(seen["forward"], seen["back"], len(zones)) >= min(100, int(cases) // 4)


main(*sys.argv[1:])
