"""Mounts like Azure ML's own. An isolated node mounts them, and the emulator serves them."""
