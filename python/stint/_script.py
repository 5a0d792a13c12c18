"""Runs a script for `stint monitor`, as `python SCRIPT` would, once for each round."""

from __future__ import annotations

import builtins
import os
import socket
import sys
from importlib.machinery import SourceFileLoader
from types import ModuleType, TracebackType


def run_as_main(command: list[str]) -> None:
    path = os.path.abspath(command[0])
    script = ModuleType("__main__")
    loader = SourceFileLoader("__main__", path)
    vars(script).update(__file__=path, __cached__=None, __loader__=loader, __builtins__=builtins, __annotations__={})
    sys.modules["__main__"] = script
    sys.argv = list(command)
    try:
        exec(compile(loader.get_data(path), path, "exec", dont_inherit=True), vars(script))
    except SystemExit as ending:
        if ending.code not in (None, 0):
            raise


def without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    while traceback and os.path.dirname(traceback.tb_frame.f_code.co_filename) == os.path.dirname(__file__):
        traceback = traceback.tb_next
    return traceback


def main() -> None:
    # This copy of the package, whatever else is on the path.
    sys.path.insert(0, os.path.dirname(os.path.dirname(__file__)))
    from stint._callbacks import load_callback_files
    from stint._session import Session
    from stint._wire import Wire

    del sys.path[0]
    descriptor, sampler, rank, warmups, round_count, file_count, *rest = sys.argv[1:]
    callback_files, command = rest[: int(file_count)], rest[int(file_count) :]
    if sys.path[0] == os.path.dirname(os.path.realpath(__file__)):
        del sys.path[0]
    sys.path.insert(0, os.path.dirname(os.path.realpath(command[0])))
    start = os.getcwd()

    # Unless there is more to say, the monitor leaves for us, when it has seen how this process ends.
    session = Session(Wire(socket.socket(fileno=int(descriptor))), sampler, rank, warmups, round_count)
    try:
        load_callback_files(callback_files)
        with session.rounds() as rounds:
            for this_round in rounds:
                os.chdir(start)
                with this_round:
                    run_as_main(command)
    except Exception as error:
        error.__traceback__ = without_our_frames(error.__traceback__)
        sys.excepthook(type(error), error, error.__traceback__)
        session.leave(1, raised=True)
        sys.exit(1)
    if session.has_callbacks and not session.leave(0):
        sys.exit(1)


if __name__ == "__main__":
    runner = sys.modules[__name__]  # which the script replaces, and must not be collected
    main()
