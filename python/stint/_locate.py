"""Finds the program that this package came with."""

from __future__ import annotations

import os
import sys


def stint_program() -> str:
    beside = os.path.join(os.path.dirname(__file__), "_program")
    if os.path.exists(beside):
        return os.path.realpath(beside)
    # A wheel's is in its environment, which need not be on PATH: that is at most lib/python3.N/site-packages above.
    folder = os.path.dirname(os.path.realpath(__file__))
    for _ in range(4):
        folder = os.path.dirname(folder)
        if os.path.isdir(os.path.join(folder, "libexec", "stint")):
            return os.path.join(folder, "bin", "stint")
    import shutil

    found = shutil.which("stint")
    if found is None:
        raise FileNotFoundError("the program stint is not on PATH")
    return found


def become_stint(*first_words: str) -> None:
    """Scripts that it monitors then run in this interpreter."""
    program = stint_program()
    os.execve(program, [program, *first_words, *sys.argv[1:]], {"STINT_PYTHON": sys.executable, **os.environ})
