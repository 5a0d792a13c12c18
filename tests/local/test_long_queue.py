"""A long queue is kept encoded and listed in parts, and must behave as a short one does."""

import pytest
from harness import GATE, kill, wait_for

COUNT = 1400
SUBMITTING = 900  # seconds; under a sanitizer each sbatch takes fifty times as long

pytestmark = pytest.mark.timeout(SUBMITTING + 600)


def test_a_long_queue_is_listed_whole_and_runs_to_its_end(site):
    site.submit("--exclusive", "-o", "/dev/null", "--wrap", GATE)
    site.await_file("started")
    submit = f'for i in $(seq {COUNT}); do sbatch --parsable -J n$i -o /dev/null --wrap "echo $i >>ran"; done'
    jobs = site.out("bash", "-c", submit, timeout=SUBMITTING).split()
    site.run("scancel", jobs[-1])
    site.run("scontrol", "uhold", jobs[-2])

    reasons = ["Resources", *["Priority"] * (COUNT - 3), "JobHeldUser"]
    expected = [f"{jobs[at]} n{at + 1} {reason}" for at, reason in enumerate(reasons)]
    assert site.out("squeue", "-h", "-t", "PD", "-S", "i", "-o", "%i %j %r").splitlines() == expected

    site.run("scontrol", "release", jobs[-2])
    (site.work / "go").touch()
    wait_for(lambda: not site.out("squeue", "-h"), 500)
    assert sorted(map(int, (site.work / "ran").read_text().split())) == list(range(1, COUNT))


def submit_many(site, count, options):
    line = f"for i in $(seq {count}); do sbatch --parsable -o /dev/null {options}; done"
    return site.out("bash", "-c", line, timeout=SUBMITTING).split()


@pytest.mark.parametrize("blocked", ["-c2", "--mem=4G"])
def test_a_short_job_is_backfilled_from_behind_any_number(site, blocked):
    site.submit("-t", 60, "--wrap", GATE)
    submit_many(site, COUNT, f"{blocked} --wrap true")
    assert site.play("-t", 1, "--wrap", "echo passed") == "passed\n"
    assert site.queue(2) == "PENDING"


def test_a_long_list_of_dependencies_is_followed_job_by_job(site):
    jobs = submit_many(site, 50, "--hold --wrap true")
    array = site.submit("--hold", "-a", "1-50", "--wrap", "true")
    tasks = [f"{array}_{task}" for task in range(1, 51)]
    every = site.submit("-d", ":".join(["afterok", *jobs]), "--wrap", "true")
    every_task = site.submit("-d", ":".join(["afterany", *tasks]), "--wrap", "true")
    one = site.submit("-d", "?".join(f"afternotok:{job}" for job in jobs), "--wrap", "true")

    site.run("scontrol", "release", ",".join(jobs[:5] + tasks[:5]))
    wait_for(lambda: [site.queue(job, "%E").count("(unfulfilled)") for job in (every, every_task, one)] == [45] * 3)
    kill(site.controller_pid())
    assert [site.queue(job, "%E").count("(unfulfilled)") for job in (every, every_task, one)] == [45] * 3

    site.run("scancel", jobs[5])
    assert site.queue(every, "%r") == "DependencyNeverSatisfied"
    site.await_state(one, "COMPLETED")
    site.run("scontrol", "release", ",".join(tasks[5:-1]))
    wait_for(lambda: site.queue(every_task, "%E") == f"afterany:{tasks[-1]}(unfulfilled)")
    site.run("scontrol", "release", tasks[-1])
    site.await_state(every_task, "COMPLETED")
