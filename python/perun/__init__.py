"""stint, under the names that perun's users import."""

from stint import monitor, perun, register_callback, register_live_callback

__version__ = "0.9.1"
__all__ = ["__version__", "monitor", "perun", "register_callback", "register_live_callback"]
