"""Regions. Each call keeps its own place in the file, so no order of entries and exits can pair them wrongly."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from threading import get_ident
from time import monotonic_ns
from typing import Any, TypeVar, cast, overload

from stint._functions import is_async_generator, is_coroutine, is_generator, name_of
from stint._recorder import Chunk, recorder

Function = TypeVar("Function", bound=Callable[..., Any])


def enter(region: int) -> tuple[Chunk, int] | None:
    take_place = recorder.take_place
    if take_place is None:
        return None
    place: tuple[Chunk, int] | None
    try:
        place = take_place()
    except StopIteration:
        place = recorder.take_place_in_new_chunk()
    if place is not None:
        chunk, at = place
        chunk.fields[at] = region
        chunk.fields[at + 1] = monotonic_ns()
    return place


def wrap(function: Callable[..., Any], region: int) -> Callable[..., Any]:
    def measured(*args: Any, **kwargs: Any) -> Any:
        place = enter(region)
        try:
            return function(*args, **kwargs)
        finally:
            if place is not None:
                place[0].fields[place[1] + 2] = monotonic_ns()

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        place = enter(region)
        try:
            return await function(*args, **kwargs)
        finally:
            if place is not None:
                place[0].fields[place[1] + 2] = monotonic_ns()

    def iterated(*args: Any, **kwargs: Any) -> Any:
        place = enter(region)
        try:
            return (yield from function(*args, **kwargs))
        finally:
            if place is not None:
                place[0].fields[place[1] + 2] = monotonic_ns()

    # There is no `yield from` here, so what the consumer sends or throws is passed on by hand.
    async def streamed(*args: Any, **kwargs: Any) -> Any:
        inner = function(*args, **kwargs)
        place = enter(region)
        try:
            item = await inner.asend(None)
            while True:
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)
                item = await step
        except StopAsyncIteration:
            return
        finally:
            if place is not None:
                place[0].fields[place[1] + 2] = monotonic_ns()

    if is_async_generator(function):
        return functools.wraps(function)(streamed)
    wrapper = awaited if is_coroutine(function) else iterated if is_generator(function) else measured
    return functools.wraps(function)(wrapper)


class Region:
    """A decorator and a context manager."""

    __slots__ = ("_name", "_open")

    def __init__(self, name: str | None) -> None:
        self._name = name
        self._open: dict[int, list[tuple[Chunk, int] | None]] = {}  # by thread

    def __call__(self, function: Function) -> Function:
        name = self._name or name_of(function)
        return cast(Function, wrap(function, recorder.ids.get(name) or recorder.add_name(name)))

    def __enter__(self) -> None:
        name = self._name or sys._getframe(1).f_code.co_name
        self._open.setdefault(get_ident(), []).append(enter(recorder.ids.get(name) or recorder.add_name(name)))

    def __exit__(self, *exception: object) -> None:
        now = monotonic_ns()
        # A generator may be finished by another thread than began it.
        place = (self._open.get(get_ident()) or next(filter(None, list(self._open.values())))).pop()
        if place is not None:
            place[0].fields[place[1] + 2] = now


@overload
def monitor(region_name: str | None = None) -> Region: ...
@overload
def monitor(region_name: Function) -> Function: ...
def monitor(region_name: Any = None) -> Any:
    """Marks a function or a `with` block as a region, named after its function unless a name is given.

    Outside a measured run or a job it records nothing.
    """
    return Region(None)(region_name) if callable(region_name) else Region(region_name)
