"""A job hands a sum of squares to its follower."""

import json
from pathlib import Path

from toil.common import Toil
from toil.job import Job

SIZE = {"cores": 1, "memory": "300M", "disk": "10M"}


def squares(count):
    return sum(number * number for number in range(count + 1))


def keep(number, path):
    Path(path).write_text(str(number))


if __name__ == "__main__":
    first = Job.wrapFn(squares, 10, **SIZE)
    first.addFollowOn(Job.wrapFn(keep, first.rv(), str(Path("kept").resolve()), **SIZE))
    with Toil(Job.Runner.getDefaultArgumentParser().parse_args()) as toil:
        print(json.dumps(toil.start(first)))
