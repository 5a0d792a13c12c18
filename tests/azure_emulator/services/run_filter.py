"""Run history's filters and orderings. Only the forms that Microsoft's SDK sends pass; others raise ValueError."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from ..model import Run
from .job_records import properties_of, tags_of
from .run_records import run_type

type Test = Callable[[Run], bool]

FIELDS: dict[str, Callable[[Run], Any]] = {
    "RunId": lambda run: run.name,
    "ParentRunId": lambda run: run.parent and run.parent.name,
    "RootRunId": lambda run: run.root.name,
    "RunType": run_type,
    "Status": lambda run: run.status,
    "Target": lambda run: run.compute.name,
}
ORDERS: dict[str, Callable[[Run], Any]] = {
    "CreatedUtc": lambda run: run.created,
    "StartTimeUtc": lambda run: run.started or 0,
    "RunId": lambda run: run.name,
}
PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6})?([+-]\d\d:\d\d)?")


def _reader(field: str) -> Callable[[Run], Any]:
    group, _, key = field.partition("/")
    if key and group in ("Tags", "Properties"):
        labels = tags_of if group == "Tags" else properties_of
        return lambda run: labels(run).get(key)
    if field not in FIELDS:
        raise ValueError(f"Cannot filter on '{field}'.")
    return FIELDS[field]


def _comparison(text: str) -> Test:
    found = re.fullmatch(r"(\S+) (eq|ne|ge) (.+)", text)
    if not found or found[3][0] in "'\"":
        raise ValueError(f"'{text}' is not FIELD eq|ne|ge VALUE, with an unquoted value.")
    field, relation, value = found.groups()
    if field == "CreatedUtc" or relation == "ge":
        if (field, relation) != ("CreatedUtc", "ge") or not PLAIN_TIME.fullmatch(value):
            raise ValueError(f"'{text}' is not of the form CreatedUtc ge 2024-01-01 00:00:00.")
        moment = datetime.fromisoformat(value)
        since = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
        return lambda run: run.created >= since
    read, compare, wanted = _reader(field), getattr(operator, relation), None if value == "null" else value
    return lambda run: bool(compare(read(run), wanted))


def _joined(words: list[str], joint: str) -> Test:
    """Takes from `words` a chain of `or`, whose links are chains of `and`."""
    tests = [_joined(words, "and") if joint == "or" else _operand(words)]
    while words and words[0] == joint:
        del words[0]
        tests.append(_joined(words, "and") if joint == "or" else _operand(words))
    combine = any if joint == "or" else all
    return tests[0] if len(tests) == 1 else lambda run: combine(test(run) for test in tests)


def _operand(words: list[str]) -> Test:
    if not words:
        raise ValueError("The filter ends too early.")
    if (word := words.pop(0)) != "(":
        return _comparison(word)
    test = _joined(words, "or")
    if not words or words.pop(0) != ")":
        raise ValueError("The filter lacks a closing parenthesis.")
    return test


def parse_filter(text: str | None) -> Test:
    words = [word.strip() for word in re.split(r"([()]|(?<=\s)(?:and|or)(?=\s))", text or "") if word.strip()]
    if not words:
        return lambda run: True
    test = _joined(words, "or")
    if words:
        raise ValueError(f"Unexpected '{words[0]}' in the filter.")
    return test


def ordered(runs: list[Run], order: str) -> list[Run]:
    for clause in reversed(order.split(",")):
        field, _, direction = clause.strip().partition(" ")
        if field not in ORDERS or direction.lower() not in ("", "asc", "desc"):
            raise ValueError(f"Cannot order by '{clause}'.")
        runs = sorted(runs, key=ORDERS[field], reverse=direction.lower() == "desc")
    return runs
