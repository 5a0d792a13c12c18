"""Does to the current folder what a plan lists for this job or task."""

import json
import os
import random
import sys
import time
from pathlib import Path


def noise(seed, size):
    return b"\0" + random.Random(seed).randbytes(size)


def apply(verb, name, value):
    path = Path(name)
    if verb in ("text", "noise", "link"):
        path.parent.mkdir(parents=True, exist_ok=True)
    if verb == "text":
        path.write_text(value)
    elif verb == "noise":
        path.write_bytes(noise(*value))
    elif verb == "append":
        with path.open("a") as file:
            file.write(value)
    elif verb == "rename":
        Path(value).parent.mkdir(parents=True, exist_ok=True)
        path.rename(value)
    elif verb == "delete":
        path.unlink()
    elif verb == "chmod":
        path.chmod(value)
    elif verb == "link":
        path.symlink_to(value)
    else:
        time.sleep(value)  # so that some of the changes go home while the job runs


if __name__ == "__main__":
    plan = json.loads(Path("plan.json").read_text())
    for operation in plan[int(sys.argv[1])][int(os.environ.get("SLURM_ARRAY_TASK_ID", "0"))]:
        apply(*operation)
