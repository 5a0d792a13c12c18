"""Turns a sweep's search space and limits into the list of its trials."""

import itertools
import math
import random
from typing import Any

from .wire import Json, bad_argument

MAX_TRIALS = 1000
RANGES = ("uniform", "randint")


def trial_limit(limits: Json, name: str, default: int) -> int:
    value = default if limits.get(name) is None else limits[name]
    if not isinstance(value, int) or not 1 <= value <= MAX_TRIALS:
        raise bad_argument(f"{name} must be between 1 and {MAX_TRIALS}, but is {value}.")
    return value


def _choices(name: str, expression: Any) -> list[Any] | None:
    """None for a range."""
    match expression:
        case ["choice", [[_, *_] as values]]:
            return list(values)
        case [kind, [int() | float(), *_]] if kind in RANGES:
            return None
    raise bad_argument(f'The search space of {name} must look like ["choice", [[1, 2]]] or ["uniform", [0, 1]].')


def _draw(expression: Any, chance: random.Random) -> Any:
    kind, arguments = expression
    if kind == "choice":
        return chance.choice(arguments[0])
    return chance.uniform(*arguments) if kind == "uniform" else chance.randrange(*arguments)


def plan_trials(name: str, sent: Json) -> tuple[list[Json], str]:
    """The parameters of each trial, and the size of the space as the service words it."""
    space, limits = sent["searchSpace"], sent.get("limits") or {}
    if not space:
        raise bad_argument("The search space is empty.")
    axes = [_choices(key, expression) for key, expression in space.items()]
    finite = [axis for axis in axes if axis is not None]
    size = math.prod(map(len, finite)) if len(finite) == len(axes) else None
    total = trial_limit(limits, "maxTotalTrials", MAX_TRIALS)
    chance = random.Random(name)
    if sent["samplingAlgorithm"]["samplingAlgorithmType"].lower() != "grid":
        # With replacement: Azure does not promise that random sampling visits each value once.
        points = [{key: _draw(one, chance) for key, one in space.items()} for _ in range(min(total, size or total))]
        return points, str(size or "infinite_space_size")
    if size is None:
        raise bad_argument("Grid sampling supports only choice expressions.")
    if size > MAX_TRIALS and limits.get("maxTotalTrials") is None:
        raise bad_argument(f"The search space has {size} points, but a sweep may have at most {MAX_TRIALS} trials.")
    grid = [dict(zip(space, values, strict=True)) for values in itertools.islice(itertools.product(*finite), total)]
    # Azure does not promise that trial numbers follow the grid, so here they never do.
    shuffled = chance.sample(grid, len(grid))
    return (shuffled if shuffled != grid else grid[::-1]), str(size)
