"""Mixed jobs on several real workers, through every mishap at once. `--soak` makes them 2,000."""

import contextlib
import random
import time
from collections import Counter, defaultdict

import pytest
from harness import wait_for
from places import AzureMl, configure


class Mishaps:
    def __init__(self, place, chance):
        self.place, self.chance = place, chance
        self.kills = self.preemptions = 0
        self.next = time.monotonic()

    def happen(self):
        if time.monotonic() < self.next:
            return
        self.next = time.monotonic() + self.chance.uniform(1, 6)
        azure = self.place.site.azure
        running = [job["name"] for job in azure.jobs(status="Running") if job["nodes"]]
        if running and self.preemptions < self.kills:
            with contextlib.suppress(AssertionError):  # it has ended meanwhile
                azure.preempt(self.chance.choice(running))
                self.preemptions += 1
        else:
            self.place.crash_controller()
            self.kills += 1


def submit_one(place, chance, earlier):
    """Its id, number of tasks and predecessors; None if sbatch did not accept it."""
    job = "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} ${SLURM_ARRAY_TASK_ID:-0} ${SLURM_RESTART_COUNT:-0}"
    mark = f"{job} >>{place.path('log')}"
    tasks = chance.randint(2, 16) if chance.random() < 0.1 else 1
    after = chance.sample(earlier[-10:], min(len(earlier), chance.choice([0, 0, 0, 1, 1, 2])))
    options = [f"--array=0-{tasks - 1}"] * (tasks > 1) + [f"--dependency=afterok:{':'.join(after)}"] * bool(after)
    options += [f"-c{chance.choice([1, 1, 2, 4])}"] * (chance.random() < 0.95)
    body = f"echo began {mark}; sleep {chance.choice([0, 0, 0.5, 2])}; echo ended {mark}"
    done = place.site.run("sbatch", "--parsable", "-o", "/dev/null", *options, "--wrap", body, check=False)
    return (done.stdout.strip(), tasks, after) if done.returncode == 0 else None


@pytest.mark.timeout(3600)
def test_each_job_runs_exactly_once(cloud, request):
    wanted = 2000 if request.config.getoption("--soak") else 80
    place, chance = AzureMl(cloud), random.Random(1)
    configure(cloud, "keep_warm = 1")  # so workers keep leaving just as work is offered
    cloud.azure.set_compute("f16s", max_nodes=4)
    cloud.run("sinfo")
    cloud.azure.fault(services=["arm", "history", "storage"], error=0.12, drop=0.09, retry_after=0, seed=1)
    mishaps, jobs = Mishaps(place, chance), {}
    while sum(tasks for tasks, _ in jobs.values()) < wanted:
        if accepted := submit_one(place, chance, list(jobs)):
            jobs[accepted[0]] = accepted[1:]
        mishaps.happen()

    def is_drained():
        if mishaps.preemptions < 3:
            mishaps.happen()
        listing = cloud.run("squeue", "-h", check=False)
        return listing.returncode == 0 and not listing.stdout

    wait_for(is_drained, wanted + 120)
    cloud.azure.clear_faults()
    lines = [line.split() for line in place.lines("log")]
    runs, first_start, last_end = Counter(), {}, defaultdict(int)
    for at, (what, job, task, attempt) in enumerate(lines):
        if what == "began":
            runs[job, task, attempt] += 1
            first_start.setdefault(job, at)
        else:
            last_end[job] = at
    assert [run for run, count in runs.items() if count > 1] == []
    ended = {(job, task) for what, job, task, _ in lines if what == "ended"}
    assert ended == {(job, str(task)) for job, (tasks, _) in jobs.items() for task in range(tasks)}
    assert [job for job, (_, after) in jobs.items() if any(last_end[one] > first_start[job] for one in after)] == []
    # A task runs again only after a preemption, and each of those is on record.
    states = Counter(cloud.out("sacct", "-nPX", "--duplicates", "-o", "State").split())
    assert states.pop("COMPLETED") == len(ended)
    assert set(states) <= {"PREEMPTED", "REQUEUED"}
    assert len(runs) - len(ended) <= states.total()
    assert place.has_lost_replies()
    wait_for(lambda: all(job["ended"] for job in cloud.azure.jobs()) and not place.mail(), 90)
    print(f"{len(ended)} jobs, {len(runs)} runs, {mishaps.kills} kills, {mishaps.preemptions} preemptions")
