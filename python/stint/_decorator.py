"""@perun: a measured run with no `stint monitor` above it."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from stint._functions import is_async_generator, is_coroutine, is_generator, name_of
from stint._locate import stint_program
from stint._recorder import recorder

if TYPE_CHECKING:
    from stint._session import Session

Function = TypeVar("Function", bound=Callable[..., Any])


def engine_variables() -> dict[str, str]:
    """The engines of an ipyparallel cluster are ranks too, even when no MPI started them."""
    shell = sys.modules["IPython"].get_ipython() if "ipyparallel" in sys.modules else None
    engine = getattr(getattr(shell, "kernel", None), "engine_id", -1)
    return {"STINT_ENGINE": str(engine)} if engine >= 0 else {}


def attach(name: str, configuration_file: str, settings: dict[str, object]) -> tuple[Session, dict[str, str]]:
    """Gives the session, and the variables that its regions need."""
    import socket
    import subprocess

    from stint._session import Session
    from stint._wire import Wire

    assignments = [f"{key}={'' if value is None else value}" for key, value in settings.items()]
    ours, theirs = socket.socketpair()
    with ours, theirs:
        joined = subprocess.run(
            [stint_program(), "attach", str(theirs.fileno()), name, configuration_file, *assignments],
            env={**os.environ, **engine_variables()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[theirs.fileno()],
            check=False,
        )
        if joined.returncode != 0:
            raise RuntimeError(os.fsdecode(joined.stderr).strip().replace("stint attach", "stint"))
        _, descriptors, _, _ = socket.recv_fds(ours, 1, 1)
    print(os.fsdecode(joined.stderr), end="", file=sys.stderr)  # which in a notebook is not descriptor 2
    words = os.fsdecode(joined.stdout).split("\0")
    variables = {key: value for key, _, value in (word.partition("=") for word in words[4:])}
    return Session(Wire(socket.socket(fileno=descriptors[0])), *words[:4]), variables


@contextlib.contextmanager
def recording_regions(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    recorder.restart()
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        recorder.restart()


@contextlib.contextmanager
def measured_run(
    name: str, configuration_file: str, settings: dict[str, object]
) -> Iterator[Iterator[contextlib.AbstractContextManager[None]]]:
    from stint._session import status_of

    session, variables = attach(name, configuration_file, settings)
    try:
        with recording_regions(variables), session.rounds() as rounds:
            yield rounds
    except BaseException as ending:
        session.leave(status_of(ending), raised=isinstance(ending, Exception))
        raise
    session.leave(0)  # a report that failed has been told of, and must not cost the caller its result


@overload
def perun(configuration_file: str | os.PathLike[str] = ..., **settings: object) -> Callable[[Function], Function]: ...
@overload
def perun(configuration_file: Function) -> Function: ...
def perun(configuration_file: Any = "./.perun.ini", **settings: object) -> Any:
    """Makes each call of a function a measured run that writes perun's files. Keywords are the INI file's keys."""
    if callable(configuration_file):
        return perun()(configuration_file)

    def decorate(function: Function) -> Function:
        run = functools.partial(measured_run, name_of(function), os.fspath(configuration_file), settings)

        def measured(*args: Any, **kwargs: Any) -> Any:
            with run() as rounds:
                for this_round in rounds:
                    with this_round:
                        result = function(*args, **kwargs)
            return result

        async def awaited(*args: Any, **kwargs: Any) -> Any:
            with run() as rounds:
                for this_round in rounds:
                    with this_round:
                        result = await function(*args, **kwargs)
            return result

        if is_generator(function) or is_async_generator(function):
            raise TypeError(f"@perun cannot measure the generator {name_of(function)}; put it on what consumes that")
        return cast(Function, functools.wraps(function)(awaited if is_coroutine(function) else measured))

    return decorate
