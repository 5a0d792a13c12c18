"""However Azure and the controller fail, an acknowledged job is neither lost nor run twice."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from access_steps import crash_controller
from harness import wait_for

JOBS = 200
SUBMITTERS = 8
LOG_RUN = 'echo "$SLURM_JOB_NAME.${SLURM_ARRAY_TASK_ID:-0}" >>runs'


def submit_stream(cloud, stream):
    """Returns the runs that were acknowledged, and pairs of them that must keep their order."""
    chance = random.Random(stream)
    promised, order, last = [], [], None
    for attempt in range(JOBS):
        room = JOBS // SUBMITTERS - len(promised)
        if room == 0:
            break
        kind = chance.choice(["plain", "plain", "array" if room >= 3 else "plain", "dependent" if last else "plain"])
        options = {"plain": [], "array": ["--array=0-2"], "dependent": ["-d", f"afterok:{last and last[0]}"]}[kind]
        name = f"{kind}{stream}-{attempt}"
        done = cloud.run("sbatch", "--parsable", "-p", "hbv2", "-J", name, *options, "--wrap", LOG_RUN, check=False)
        if done.returncode != 0:
            assert done.stdout == ""
            continue
        runs = [f"{name}.{task}" for task in range(3 if kind == "array" else 1)]
        promised += runs
        if kind == "dependent":
            order += [(earlier, runs[0]) for earlier in last[1]]
        last = done.stdout.strip(), runs
    return promised, order


def test_each_of_200_jobs_runs_once_while_requests_fail_and_the_controller_is_killed(cloud, azure):
    azure.fault(throttle=0.05, error=0.08, drop=0.07, retry_after=0, seed=1)
    chance = random.Random(2)
    # The controller dies each time that Azure has seen one of these numbers of requests.
    crashes = sorted(chance.sample(range(5, 1400), 14), reverse=True)
    seen = 0

    def crash_when_due():
        nonlocal seen
        seen += len(azure.requests(seen))
        if crashes and seen >= crashes[-1]:
            crashes.pop()
            crash_controller(cloud)
        time.sleep(chance.uniform(0, 0.2))

    def is_drained():
        crash_when_due()
        listing = cloud.run("squeue", "-h", check=False)
        return listing.returncode == 0 and not listing.stdout

    with ThreadPoolExecutor(SUBMITTERS) as pool:
        streams = [pool.submit(submit_stream, cloud, stream) for stream in range(SUBMITTERS)]
        while not all(stream.done() for stream in streams):
            crash_when_due()
    wait_for(is_drained, 200)

    promised = [run for stream in streams for run in stream.result()[0]]
    order = [pair for stream in streams for pair in stream.result()[1]]
    runs = cloud.read("runs").split()
    assert (len(promised), crashes) == (JOBS, [])
    assert [run for run, count in Counter(runs).items() if count > 1] == []
    assert set(promised) - set(runs) == set()
    assert order
    assert [pair for pair in order if runs.index(pair[0]) > runs.index(pair[1])] == []
    assert Counter(cloud.out("sacct", "-nPX", "-o", "State").split()) == {"COMPLETED": len(runs)}
    assert {entry["fault"] for entry in azure.requests()} == {None, "throttle", "error", "drop"}


@pytest.mark.parametrize("fault", [{"drop": 1}, {"error": 1, "status": 504}], ids=["no reply", "504"])
def test_a_submission_that_took_effect_unheard_is_not_repeated(cloud, azure, fault):
    # More than the retries of one request.
    azure.fault(services=["arm"], method="PUT", path="/jobs/", times=6, **fault)
    job = cloud.submit("--wrap", "echo once >>runs")
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert (cloud.read("runs"), len(azure.jobs())) == ("once\n", 1)


def test_a_crash_while_the_submission_is_under_way_leaves_one_job(cloud, azure):
    azure.fault(services=["arm"], method="PUT", path="/jobs/", latency=1)
    sbatch = cloud.start("sbatch", "--parsable", "--wrap", "echo once >>runs")
    wait_for(lambda: azure.requests(service="arm", method="PUT"))
    crash_controller(cloud)
    job = sbatch.communicate()[0].strip()
    assert job
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert (cloud.read("runs"), len(azure.jobs())) == ("once\n", 1)
