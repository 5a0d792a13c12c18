"""Holds 200 MiB through two seconds of computing."""

import hashlib
import time

held = b"x" * (200 << 20)
while time.process_time() < 2:
    hashlib.sha256(held).digest()
