"""Evaluates autoscale formulas. There is no history: every sample of a metric is its value at this moment."""

import operator
import re
import time
from collections.abc import Callable
from datetime import datetime
from statistics import fmean

from .model import Pool

TOKEN = re.compile(r'//.*|("[^"]*"|[$\w.]+|[<>=!]=|&&|\|\||\S)')
DEALLOCATIONS = ("requeue", "terminate", "taskcompletion")
INTERVALS = {"Zero": 0, "Second": 1, "Minute": 60, "Hour": 3600, "Day": 86400, "Week": 604800}
# From the loosest to the tightest.
OPERATORS: tuple[dict[str, Callable[[float, float], float]], ...] = (
    {"||": lambda left, right: bool(left or right)},
    {"&&": lambda left, right: bool(left and right)},
    {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": lambda left, right: left / right if right else 0},
)
FUNCTIONS: dict[str, Callable[[list[float]], float]] = {
    "min": min,
    "max": max,
    "sum": sum,
    "avg": fmean,
    "val": lambda values: values[0],
    "ceil": lambda values: -(-values[0] // 1),
    "floor": lambda values: values[0] // 1,
}


def _variables(pool: Pool) -> dict[str, float]:
    jobs = [job for job in pool.jobs if job.state == "active"]
    active = sum(not task.is_blocked for job in jobs for task in job.waiting)
    running = sum(len(job.placed) for job in jobs)
    variables: dict[str, float] = {"$ActiveTasks": active, "$RunningTasks": running, "$PendingTasks": active + running}
    variables |= {"$TaskSlotsPerNode": pool.slots, "$NodeDeallocationOption": 0}
    for dedicated, kind in (True, "Dedicated"), (False, "LowPriority"):
        variables[f"$Target{kind}Nodes"] = pool.targets[dedicated]
        variables[f"$Current{kind}Nodes"] = len(pool.nodes_of_kind(dedicated))
    variables |= {f"TimeInterval_{name}": seconds for name, seconds in INTERVALS.items()}
    return variables | {name: number for number, name in enumerate(DEALLOCATIONS)}


class _Formula:
    def __init__(self, text: str, variables: dict[str, float], now: float) -> None:
        self._now = now
        self._tokens = ["", *reversed([token for token in TOKEN.findall(text) if token])]
        self._variables = variables

    def run(self) -> None:
        while self._tokens[-1]:
            name = self._tokens.pop()
            self._expect("=")
            self._variables[name] = self._choice()
            if self._tokens[-1]:
                self._expect(";")

    def _take(self, token: str) -> bool:
        return self._tokens[-1] == token and bool(self._tokens.pop())

    def _expect(self, token: str) -> None:
        if not self._take(token):
            raise ValueError(f"Expected '{token}' but found '{self._tokens[-1]}'.")

    def _choice(self) -> float:
        condition = self._operation(0)
        if not self._take("?"):
            return condition
        chosen = self._choice()
        self._expect(":")
        otherwise = self._choice()
        return chosen if condition else otherwise

    def _operation(self, level: int) -> float:
        if level == len(OPERATORS):
            return self._operand()
        value = self._operation(level + 1)
        while self._tokens[-1] in OPERATORS[level]:
            value = OPERATORS[level][self._tokens.pop()](value, self._operation(level + 1))
        return value

    def _arguments(self) -> list[float]:
        values = [self._choice()]
        while self._take(","):
            values.append(self._choice())
        self._expect(")")
        return values

    def _operand(self) -> float:
        if self._take("-"):
            return -self._operand()
        if self._take("!"):
            return not self._operand()
        if self._take("("):
            return self._arguments()[0]
        if self._take("time"):
            self._expect("(")
            text = "" if self._tokens[-1] == ")" else self._tokens.pop()
            self._expect(")")
            return datetime.fromisoformat(text.strip('"')).timestamp() if text else self._now
        token = self._tokens[-1]
        name, _, method = token.partition(".")
        if token[:1].isdecimal():
            return float(self._tokens.pop())
        if token not in FUNCTIONS and (
            name not in self._variables or method not in ("", "GetSample", "GetSamplePercent")
        ):
            raise ValueError(f"'{token}' is not defined, or not emulated.")
        self._tokens.pop()
        if token not in FUNCTIONS and not method:
            return self._variables[name]
        self._expect("(")
        arguments = self._arguments()
        return FUNCTIONS[token](arguments) if not method else self._variables[name] if method == "GetSample" else 100


def evaluate(formula: str, pool: Pool, clock_offset: float = 0) -> tuple[dict[bool, int], str]:
    """The targets, and the deallocation option. Raises ValueError."""
    variables = _variables(pool)
    _Formula(formula, variables, time.time() + clock_offset).run()
    targets = {True: variables["$TargetDedicatedNodes"], False: variables["$TargetLowPriorityNodes"]}
    option = DEALLOCATIONS[int(variables["$NodeDeallocationOption"]) % len(DEALLOCATIONS)]
    return {dedicated: max(0, int(count)) for dedicated, count in targets.items()}, option
