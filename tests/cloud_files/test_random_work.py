"""Random work, from fixed seeds. STINT_TEST_SEEDS=N runs N of each."""

import contextlib
import json
import os
import random
import shutil
from pathlib import Path

import pytest
from cloud_files.programs import apply_operations, write_versions
from harness import kill, wait_for
from laptops import COMPLETED, contents, on_small_disk, write
from local.disks import full

SEEDS = range(int(os.environ.get("STINT_TEST_SEEDS", "2")))
ODD_NAMES = ["-rf", " ", "two\nlines", "é\N{RIGHT-TO-LEFT OVERRIDE}", "\udcff\udcfe", "%2e%2e", "a\\b", "*", "x" * 255]
FOLDERS = ["", "", "sub/", "sub/deeper/", "odd folder/"]
TABLES = ["all.csv", "sub/results.txt"]


class Planner:
    """Makes operations that are valid in turn. A name of the user's that a job has removed is not used again."""

    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.count = 0
        self.files = []
        self.free = []
        self.given = dict.fromkeys(TABLES, "head\n") | {self.new_name(): f"given {n}\n" for n in range(5)}
        self.files += [name for name in self.given if name not in TABLES]

    def new_name(self):
        self.count += 1
        odd = self.chance.choice(["file", *ODD_NAMES])
        return self.chance.choice(FOLDERS) + f"{odd[:250]}{self.count}"

    def operation(self, files, free):
        chance = self.chance
        verb = chance.choice(["text", "noise", "append", "append", "rename", "delete", "chmod", "link", "pause", "new"])
        self.count += 1
        if verb == "pause":
            return "pause", "", chance.random() * 0.5
        if verb == "link":
            return "link", self.new_name(), "all.csv"
        if verb == "new" or not files:
            files.append(free.pop() if free else self.new_name())
            return "text", files[-1], f"new {self.count}\n"
        name = chance.choice(files)
        if verb in ("rename", "delete"):
            files.remove(name)
            files += [self.new_name()] * (verb == "rename")
            free += [name] * (name not in self.given)
            return verb, name, files[-1] if files else ""
        values = {
            "text": chance.choice(["", "no end of line", f"line {self.count}\n"]),
            "noise": (self.count, chance.choice([10, 70_000, 4 << 20])),
            "append": f"more {self.count}\n",
            "chmod": chance.choice([0o600, 0o644, 0o755]),
        }
        return verb, name, values[verb]

    def stage(self):
        """A job or an array. Each task has its share of the files, and all add to the tables."""
        tasks = self.chance.choice([1, 1, 3, 5])
        shares = [self.files[task::tasks] for task in range(tasks)]
        plans = []
        for share in shares:
            plans.append([self.operation(share, self.free if tasks == 1 else []) for _ in range(9)])
            for _ in range(2):
                row = ("append", self.chance.choice(TABLES), f"row {self.chance.randrange(3)}\n")
                plans[-1].insert(self.chance.randrange(9), row)
        self.files = [name for share in shares for name in share]
        return plans


def run_chain(site, plan, *options):
    after = ()
    for number, tasks in enumerate(plan):
        array = ("-a", f"0-{len(tasks) - 1}") * (len(tasks) > 1)
        job = site.submit(*options, *array, *after, "-o", "/dev/null", "-e", "../errors", "--open-mode=append",
                          "--wrap", f"python apply_operations.py {number}").partition(";")[0]  # fmt: skip
        after = ("-d", f"afterok:{job}", "--kill-on-invalid-dep=yes")
    assert (set(site.await_end(job, 200)), site.read("../errors")) == ({COMPLETED}, "")
    found = contents(site.work)
    return found | {name: sorted(found[name][1].splitlines()) for name in TABLES}  # tasks end in any order


@pytest.mark.parametrize("seed", SEEDS)
def test_the_folder_ends_as_it_does_on_this_machine(laptop, seed):
    planner = Planner(f"{seed} {type(laptop.engine).__name__}")
    plan = [planner.stage() for _ in range(4)]
    folders = laptop.work, laptop.work.with_name("here")
    for folder in folders:
        write(folder, planner.given | {"plan.json": json.dumps(plan)})
        shutil.copy(apply_operations.__file__, folder)
    in_the_cloud = run_chain(laptop, plan, "-c", 2 if hasattr(laptop.engine, "batch") else 8)
    laptop.work = folders[1]
    here = run_chain(laptop, plan, "-M", "local")
    # The one difference that the table has for such work: the user's own files are never deleted.
    assert in_the_cloud.keys() == here.keys() | planner.given.keys()
    assert {name: in_the_cloud[name] for name in here} == here


class Mishaps:
    """What goes wrong while the jobs run. `ids` are those of the user's own versions."""

    def __init__(self, site, seed, jobs):
        self.site, self.jobs = site, jobs
        self.chance = random.Random(seed)
        self.attic = site.work / ".git"  # on the same disk, and out of the jobs' sight
        self.attic.mkdir()
        self.ids = set()
        self.preempted = set()

    def kill_controller(self):
        kill(self.site.controller_pid())

    def fill_disk(self):
        mark = len(self.site.azure.requests())
        with full(self.attic, self.chance.choice([0, 100_000])):
            wait_for(lambda: not self.site.out("squeue", "-h") or len(self.site.azure.requests(mark)) > 30)

    def preempt(self):
        running = self.site.out("squeue", "-h", "-t", "RUNNING", "-o", "%i").split()
        for job in set(running) & set(self.jobs) - self.preempted:
            with contextlib.suppress(AssertionError, IndexError, ValueError):  # it has ended meanwhile
                self.site.engine.preempt(job)
                self.preempted.add(job)
            return

    def edit(self):
        """As an editor saves: what was there is moved away, so that the user's own doing loses nothing."""
        identity = f"user.{len(list(self.attic.iterdir()))}"
        path, draft = self.site.work / self.chance.choice(write_versions.NAMES), self.attic / f"{identity}.new"
        draft.write_text(write_versions.version(identity, []))
        with contextlib.suppress(FileNotFoundError):
            path.rename(self.attic / identity)
        with contextlib.suppress(FileExistsError, FileNotFoundError):
            os.link(draft, path)
            self.ids.add(identity)
        draft.unlink()
        draft.touch()

    def strike(self):
        mark = len(self.site.azure.requests())
        self.chance.choice([self.kill_controller, self.fill_disk, self.preempt, self.edit, self.edit])()
        wait_for(lambda: not self.site.out("squeue", "-h") or len(self.site.azure.requests(mark)) > 20)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_mishap_loses_a_version_or_mixes_two(laptop, seed):
    with on_small_disk(laptop, 48) as disk:
        given = {name: f"given.{number}" for number, name in enumerate(write_versions.NAMES[:3])}
        write(disk, {name: write_versions.version(identity, []) for name, identity in given.items()})
        shutil.copy(write_versions.__file__, disk)
        work = ("--exclusive", "-o", "logs/%j", "-e", "logs/%j.err", "--wrap", f"python write_versions.py {seed}")
        jobs = [laptop.submit(*work) for _ in range(2)]
        array = laptop.submit("-a", "1-2", *work)
        jobs.append(laptop.submit("-d", f"afterany:{jobs[0]}:{array}", *work))
        mishaps = Mishaps(laptop, f"{seed} {type(laptop.engine).__name__}", jobs)
        for _ in range(25):
            mishaps.strike()
        assert [state for job in (*jobs, array) for state in laptop.await_end(job, 200)] == [COMPLETED] * 5

        logs = [path.read_text().splitlines() for path in (disk / "logs").iterdir() if not path.suffix]
        assert [(len(log), log[0]) for log in logs] == [(2, "began")] * 5
        written = {*given.values(), *mishaps.ids, *(identity for log in logs for identity in log[1].split())}
        found = set()
        for name, (_, body) in contents(disk).items():
            if body is not None and Path(name).parts[0] != "logs" and not name.endswith((".py", ".new")):
                assert body.startswith(b"["), name
                found |= write_versions.ids_in(body.decode())
        assert written - found == set()
