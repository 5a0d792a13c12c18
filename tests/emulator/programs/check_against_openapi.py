"""Reads [FILE, DEFINITION, BODY] triples as JSON, and prints how each body differs from its definition."""

import json
import sys
from pathlib import Path

from azure_emulator.openapi import Check, Mismatch

for file, definition, body in json.load(sys.stdin):
    try:
        Check(preview=False, closed=True).definition(Path(file), definition, body, definition)
    except Mismatch as mismatch:
        print(mismatch)
