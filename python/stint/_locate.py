"""Finds the program that this package came with."""

from __future__ import annotations

import os
import sys


def stint_program() -> str:
    beside = os.path.join(os.path.dirname(__file__), "_program")
    if os.path.exists(beside):
        return os.path.realpath(beside)
    import shutil

    found = shutil.which("stint")
    if found is None:
        raise FileNotFoundError("the program stint is not on PATH")
    return found


def become_stint(*first_words: str) -> None:
    """Scripts that it monitors then run in this interpreter."""
    program = stint_program()
    os.execve(program, [program, *first_words, *sys.argv[1:]], {"STINT_PYTHON": sys.executable, **os.environ})
