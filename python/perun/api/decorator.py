from stint import monitor, perun, register_callback, register_live_callback

__all__ = ["monitor", "perun", "register_callback", "register_live_callback"]
