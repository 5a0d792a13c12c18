"""Measures the time and energy of Python code: whole runs with `perun`, and their parts with `monitor`."""

from stint._callbacks import register_callback, register_live_callback
from stint._decorator import perun
from stint._regions import monitor

__all__ = ["monitor", "perun", "register_callback", "register_live_callback"]
