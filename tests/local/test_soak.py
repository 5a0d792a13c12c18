"""Twenty clients submit a mix of jobs while stint's processes are killed and its disk fills, then while all is calm.

With --soak there are 100,000 jobs.
"""

import contextlib
import os
import random
import re
import signal
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from disks import full, private_disk
from harness import alive, wait_for

CLIENTS = 20
TASKS = 8
# What each kind of job ends as, if nothing befalls it.
KINDS = dict.fromkeys(("plain", "array", "dependent", "step", "pbs", "lsf", "released"), "COMPLETED")
KINDS |= {"failing": "FAILED", "cancelled": "CANCELLED"}
SCRIPT = """
echo "$1.${SLURM_ARRAY_TASK_ID:-0}" >>"$2"
case $1 in
    step*) srun true ;;
    failing*) exit 3 ;;
esac
"""
HARMS = ["stint-agent", "stint-controlle"] * 2 + ["stint-launcher", "stint-meter", "disk"]
DISK_IS_FULL = "free some space"


class Client:
    def __init__(self, site, number):
        self.site = site
        self.number = number
        self.chance = random.Random(number)
        self.names = (f"-{number}-{count}" for count in range(10**9))
        self.promised = {}  # the kind of each run that was acknowledged
        self.refusals = 0
        self.last = None

    def insist(self, *command):
        """Its output, once the disk has room for it."""

        def attempt():
            done = self.site.run(*command, check=False, env={"CLIENT": str(self.number)})
            assert done.returncode == 0 or DISK_IS_FULL in done.stderr, done
            self.refusals += done.returncode != 0
            return done.returncode == 0 and [done.stdout]

        return wait_for(attempt, 120)[0]

    def submit(self, kind):
        name = kind + next(self.names)
        work = (self.site.work / "job.sh", name, self.site.work / "runs")
        options = {
            "array": [f"--array=0-{TASKS - 1}"],
            "dependent": [f"--dependency=afterany:{self.last}"],
            "released": ["--hold"],
            "cancelled": ["--hold"],
        }
        submitters = {
            "pbs": ("qsub", "-joe", "-o/dev/null", "-N", name, "--"),
            "lsf": ("bsub", "-o/dev/null", "-J", name),
        }
        submitter = submitters.get(kind, ("sbatch", "-o/dev/null", "-J", name, *options.get(kind, [])))
        self.last = re.search(r"\d+", self.insist(*submitter, *work))[0]
        self.promised |= {f"{name}.{task}": kind for task in range(TASKS if kind == "array" else 1)}
        if kind in ("released", "cancelled"):
            self.insist(*(("scontrol", "release") if kind == "released" else ("scancel",)), self.last)

    def submit_until(self, runs):
        """It waits now and then, so that the queue's length does not decide the controller's size."""
        while len(self.promised) < runs:
            for kind in ("plain", *self.chance.choices(list(KINDS), k=8), "plain"):
                self.submit(kind)
            while self.insist("squeue", "-h", "-j", self.last):
                time.sleep(0.2)


def name_of(process):
    """Until it has started its program, a job's own process has its agent's name."""
    name, _, rest = (process / "stat").read_text().partition("(")[2].rpartition(")")
    is_task = name == "stint-agent" == Path("/proc", rest.split()[1], "comm").read_text().strip()
    return "task" if is_task else name


def processes_of(site):
    """The name of each that serves this site, or is part of one of its jobs."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            marks = (folder / "cmdline").read_bytes() + (folder / "environ").read_bytes()
            if bytes(site.home.parent) in marks and alive(folder.name):
                found[int(folder.name)] = name_of(folder)
    return found


def kill_one(site, chance, name):
    """False if there was none to kill."""
    with contextlib.suppress(IndexError, ProcessLookupError):
        os.kill(chance.choice([pid for pid, its in processes_of(site).items() if its == name]), signal.SIGKILL)
        return True
    return False


def do_harm(site, disk, pause, storm):
    chance, done = random.Random(0), Counter()
    while not all(work.done() for work in storm):
        for harm in chance.sample(HARMS, len(HARMS)):
            time.sleep(chance.uniform(0, pause))
            if harm == "disk":
                with full(disk):
                    time.sleep(chance.uniform(0.1, 0.5))
            elif not any(kill_one(site, chance, harm) for _ in range(20)):
                continue
            done[harm] += 1
    for work in storm:
        work.result()
    return done


def descriptors_of(process):
    """What each is open on, with no socket's or pipe's number."""
    found = Counter()
    for link in (process / "fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            found[re.sub(r":\[\d+\]", "", os.readlink(link))] += 1
    return found


def footprint(site):
    """The controller's folder in /proc, private bytes and open descriptors, once nothing is queued."""
    wait_for(lambda: not site.out("squeue", "-h"), 300)
    process = Path(f"/proc/{site.controller_pid()}")
    kibibytes = re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]
    return process, int(kibibytes) << 10, min((descriptors_of(process) for _ in range(200)), key=Counter.total)


def check_accounts(site, promised, agents_killed):
    runs = Counter(site.read("runs").split())
    states, lines = {}, {}
    for line in site.out("sacct", "-nPX", "-S", "now-1days", "-o", "JobID,JobName,State,ExitCode").splitlines():
        job, name, state, _ = line.split("|")
        run = f"{name}.{job.partition('_')[2] or 0}"
        assert run not in states, f"{run} was accepted twice"
        states[run], lines[run] = state.split()[0], line
    assert states.keys() == promised.keys()
    assert [run for run, count in runs.items() if count > 1] == []
    struck = {run for run, state in states.items() if state == "NODE_FAIL"}
    assert len(struck) <= agents_killed
    assert [lines[run] for run, state in states.items() if run not in struck and state != KINDS[promised[run]]] == []
    assert runs.keys() - struck == {run for run, kind in promised.items() if kind != "cancelled"} - struck
    return Counter(states.values())


@pytest.fixture
def jobs(request):
    return 100_000 if request.config.getoption("--soak") else 3_000


@pytest.fixture
def disk(tmp_path, jobs):
    with private_disk(tmp_path / "disk", 32 + jobs // 200) as disk:
        yield disk


@pytest.fixture
def sockets():
    with tempfile.TemporaryDirectory(prefix="soak-") as folder:
        yield Path(folder)


@pytest.mark.release_build
@pytest.mark.timeout(7200)
def test_nothing_is_lost_doubled_or_left_behind(request, disk, sockets, make_site, jobs):
    site = make_site(disk / "state")
    # The meter is told only of its own variables, so this is how it is recognised.
    site.env |= {"STINT_SOCKET_DIR": str(sockets), "STINT_SYSFS_ROOT": str(disk / "no sensors")}
    (site.work / site.script("job.sh", SCRIPT)).chmod(0o755)
    clients = [Client(site, number) for number in range(CLIENTS)]

    with ThreadPoolExecutor(CLIENTS) as pool:

        def submit_until(share):
            return [pool.submit(client.submit_until, share * jobs / CLIENTS) for client in clients]

        def calm_until(share):
            for work in submit_until(share):
                work.result()
            return footprint(site)

        # An agent lives for moments, so a storm may pass with none struck, and must then go on.
        harms = Counter()
        for share in (0.6, 0.9, 1.2, 1.5, 1.8, 2.1):
            harms += do_harm(site, disk, min(jobs / 20_000, 1), submit_until(share))
            if harms.keys() == set(HARMS):
                break
        assert harms.keys() == set(HARMS)
        controller, early_bytes, early_descriptors = calm_until(share + 0.1)
        still_the_controller, late_bytes, late_descriptors = calm_until(share + 0.4)
        assert still_the_controller == controller

    promised = {run: kind for client in clients for run, kind in client.promised.items()}
    states = check_accounts(site, promised, harms["stint-agent"])
    refusals = sum(client.refusals for client in clients)
    print(f"{states}; {harms}; {refusals} refusals; {early_bytes:,} then {late_bytes:,} bytes")
    assert refusals > 0
    assert late_descriptors - early_descriptors == Counter()
    assert late_bytes < early_bytes + (4 << 20)
    assert os.listdir(site.home / "runs") == []
    if request.config.getoption("--soak"):  # environments are kept for five minutes
        wait_for(lambda: site.run("squeue") and not os.listdir(site.home / "spool"), 400)
    site.run("stint", "controller", "stop")
    wait_for(lambda: not processes_of(site))
    assert os.listdir(sockets) == []
