"""Writes files that say who wrote them and what they replaced, so that a test can tell whether any is lost or mixed.

A file is a line of JSON, a body that follows from its id, and then any lines that were added to it.
"""

import json
import os
import random
import sys
import time
from pathlib import Path

NAMES = ["table.csv", "model", "deep/state", "a name\nwith 'odd' $letters"]


def version(identity, replaced):
    rows = random.Random(identity).choice([0, 3, 20_000])
    return json.dumps([identity, sorted(replaced)]) + "\n" + f"body of {identity}\n" * rows


def ids_in(text):
    """Those that it holds, and those that it replaced. It must be just what was written."""
    identity, replaced = json.loads(text.partition("\n")[0])
    assert text.startswith(version(identity, replaced)), identity
    added = text[len(version(identity, replaced)) :].splitlines(keepends=True)
    assert all(line.startswith("added ") and line.endswith("\n") for line in added), identity
    assert len(set(added)) == len(added), identity
    return {identity, *replaced, *(line.split()[1] for line in added)}


def work(name, count):
    """Gives the ids of what it wrote."""
    chance, ids = random.Random(name), []
    for number in range(count):
        identity, path = f"{name}.{number}", Path(chance.choice(NAMES))
        seen = ids_in(path.read_text()) if path.exists() else set()
        verb = chance.choice(["append", "append", "rewrite", "delete"]) if seen else "rewrite"
        if verb == "append":
            with path.open("a") as file:
                file.write(f"added {identity}\n")
        else:
            target = Path("bin", identity) if verb == "delete" else path
            target.parent.mkdir(exist_ok=True)
            draft = Path("__pycache__", "draft")  # where it does not go home half written
            draft.parent.mkdir(exist_ok=True)
            draft.write_text(version(identity, seen))
            draft.rename(target)
            if verb == "delete":
                path.unlink()
        ids.append(identity)
        time.sleep(chance.random() * 0.5)
    return ids


if __name__ == "__main__":
    run = f"{sys.argv[1]}-{os.environ['SLURM_JOB_ID']}-{os.environ.get('SLURM_RESTART_COUNT', '0')}"
    print("began", flush=True)
    print(*work(run, 8))
