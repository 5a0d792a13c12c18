"""Checks an instance's schedules and idle time, and spells them as the service does.

What Microsoft does not document is refused: steps, names and 7 in cron, and IANA zones.
"""

import re
import uuid
from datetime import datetime, timedelta
from typing import Any

import isodate  # type: ignore[import-untyped]

from .wire import Json

MOST_SCHEDULES = 4
CRON_FIELDS = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
WINDOWS_ZONE = re.compile(r"UTC([+-]\d\d)?|[A-Z][\w. -]+ Standard Time( \(Mexico\))?|Russia Time Zone \d+")
WEEK = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")


def _choice(value: object, key: str, *choices: str) -> str:
    if str(value).capitalize() not in choices:
        raise ValueError(f"{key} '{value}' is not one of {', '.join(choices)}.")
    return str(value).capitalize()


def _numbers(values: Any, key: str, first: int, last: int) -> list[int]:
    if not isinstance(values, list) or not values or not all(type(v) is int and first <= v <= last for v in values):
        raise ValueError(f"{key} must be a list of numbers from {first} to {last}.")
    return values


def _cron(sent: Json) -> Json:
    fields = str(sent.get("expression")).split()
    if len(fields) != len(CRON_FIELDS) or not all(re.fullmatch(r"\*|\d+(-\d+)?(,\d+(-\d+)?)*", f) for f in fields):
        raise ValueError(f"The cron expression '{sent.get('expression')}' is not valid.")
    for text, (first, last) in zip(fields, CRON_FIELDS, strict=True):
        _numbers([int(number) for number in re.findall(r"\d+", text)] or [first], "A cron field", first, last)
    return {"expression": sent["expression"]}


def _recurrence(sent: Json) -> Json:
    frequency = _choice(sent.get("frequency"), "frequency", "Minute", "Hour", "Day", "Week", "Month")
    given = sent.get("schedule") or {}
    pattern: Json = {
        "hours": _numbers(given.get("hours"), "hours", 0, 23),
        "minutes": _numbers(given.get("minutes"), "minutes", 0, 59),
        "weekDays": [_choice(day, "weekDays", *WEEK) for day in given.get("weekDays") or []] or None,
    }
    if given.get("monthDays"):
        pattern["monthDays"] = _numbers(given["monthDays"], "monthDays", 1, 31)
    [interval] = _numbers([sent.get("interval")], "interval", 1, 2**31 - 1)
    return {"frequency": frequency, "interval": interval, "schedule": pattern}


def _schedule(sent: Json) -> Json:
    kind = _choice(sent.get("triggerType"), "triggerType", "Cron", "Recurrence")
    trigger = sent.get(kind.lower()) or {}
    zone, start = trigger.get("timeZone") or "UTC", trigger.get("startTime")
    if not WINDOWS_ZONE.fullmatch(zone):
        raise ValueError(f"The time zone '{zone}' is not valid.")
    if start and datetime.fromisoformat(start).tzinfo:
        raise ValueError(f"The start time '{start}' must not have an offset.")
    return {
        "triggerType": kind,
        "recurrence": None,
        "cron": None,
        kind.lower(): (_cron if kind == "Cron" else _recurrence)(trigger) | {"startTime": start, "timeZone": zone},
        "action": _choice(sent.get("action"), "action", "Start", "Stop"),
        "id": str(uuid.uuid4()),
        "status": _choice(sent.get("status") or "Enabled", "status", "Enabled", "Disabled"),
        "provisioningStatus": "Completed",
    }


def read_schedules(sent: Json | None) -> list[Json]:
    """Raises ValueError with the service's reason, as do the others here."""
    entries = (sent or {}).get("computeStartStop") or []
    if len(entries) > MOST_SCHEDULES:
        raise ValueError(f"A compute instance can have at most {MOST_SCHEDULES} schedules.")
    return [_schedule(entry) for entry in entries]


def read_duration(sent: str) -> str:
    """PT100S comes back as PT1M40S."""
    return str(isodate.duration_isoformat(isodate.parse_duration(sent)))


def read_idle_shutdown(sent: str | None) -> str | None:
    if sent and not timedelta(minutes=15) <= isodate.parse_duration(sent) <= timedelta(days=3):
        raise ValueError("The idle time before shutdown must be between 15 minutes and 3 days.")
    return read_duration(sent) if sent else None
