"""`$filter`. Each list has its own properties, and each property its own operators."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .wire import invalid_query, read_time

type Test = Callable[[Any], bool]

TOKEN = re.compile(r"\w*'(?:[^']|'')*'|[\w/-]+|\S")
EQUALITY = ("eq", "ne")
ORDER = ("eq", "ne", "ge", "gt", "le", "lt")
TEXT = ("startswith", *ORDER)


@dataclass(frozen=True)
class Property:
    kind: str  # text, time or number
    operators: tuple[str, ...]
    read: Callable[[Any], Any]


def _text(attribute: str, operators: tuple[str, ...]) -> Property:
    read = operator.attrgetter(attribute)
    return Property("text", operators, lambda entity: (text := read(entity)) and text.lower())


def _time(attribute: str) -> Property:
    return Property("time", ORDER, operator.attrgetter(attribute))


STATE = {"state": _text("state", EQUALITY), "stateTransitionTime": _time("since")}
ENTITY = STATE | {"id": _text("id", TEXT), "creationTime": _time("created"), "lastModified": _time("modified")}
POOLS = ENTITY | {
    "allocationState": _text("allocation.state", EQUALITY),
    "allocationStateTransitionTime": _time("allocation.since"),
}
NODES = STATE | {"lastBootTime": _time("booted"), "allocationTime": _time("created")}
NODE_COUNTS = {"poolId": _text("id", ("eq",))}
JOBS = ENTITY | {
    "executionInfo/poolId": _text("pool_id", TEXT),
    "executionInfo/startTime": _time("created"),
    "executionInfo/endTime": _time("ended"),
}
TASKS = ENTITY | {
    "executionInfo/startTime": _time("started"),
    "executionInfo/endTime": _time("ended"),
    "executionInfo/result": _text("result", EQUALITY),
    "executionInfo/exitCode": Property("number", ("eq", "ge", "gt", "le", "lt"), operator.attrgetter("exit_code")),
}
FILES = {"name": _text("id", ("startswith",))}


def _literal(kind: str, token: str) -> Any:
    if kind == "number":
        return int(token)
    prefix, quote, rest = token.partition("'")
    if not quote or not rest or prefix.lower() not in (("datetime", "datetimeoffset") if kind == "time" else ("",)):
        raise ValueError(f"{token or 'Nothing'} is not a literal of the property's type.")
    return read_time(rest[:-1]) if kind == "time" else rest[:-1].replace("''", "'").lower()


class _Parser:
    def __init__(self, text: str, properties: dict[str, Property]) -> None:
        self._tokens = TOKEN.findall(text)[::-1]
        self._properties = properties

    def whole(self) -> Test:
        test = self._either()
        self._expect("")
        return test

    def _next(self) -> str:
        return str(self._tokens.pop()) if self._tokens else ""

    def _take(self, token: str) -> bool:
        return self._tokens[-1:] == [token] and bool(self._next())

    def _expect(self, token: str) -> None:
        if (found := self._next()) != token:
            raise ValueError(f"Syntax error at '{found}'.")

    def _either(self) -> Test:
        left = self._both()
        if not self._take("or"):
            return left
        right = self._either()
        return lambda entity: left(entity) or right(entity)

    def _both(self) -> Test:
        left = self._term()
        if not self._take("and"):
            return left
        right = self._both()
        return lambda entity: left(entity) and right(entity)

    def _term(self) -> Test:
        if self._take("("):
            test = self._either()
        elif self._take("startswith"):
            self._expect("(")
            name = self._next()
            self._expect(",")
            test = self._comparison(name, "startswith")
        else:
            return self._comparison(self._next(), self._next())
        self._expect(")")
        return test

    def _comparison(self, name: str, operation: str) -> Test:
        known = self._properties.get(name)
        if known is None or operation not in known.operators:
            raise ValueError(f"The property '{name}' cannot be filtered with '{operation}'.")
        wanted, read = _literal(known.kind, self._next()), known.read
        holds = str.startswith if operation == "startswith" else getattr(operator, operation)
        return lambda entity: (value := read(entity)) is not None and holds(value, wanted)


def read_filter(text: str | None, properties: dict[str, Property]) -> Test:
    try:
        return _Parser(text, properties).whole() if text else lambda _: True
    except (ValueError, RecursionError) as error:
        raise invalid_query("$filter", text, str(error)) from None
