"""A long queue is kept encoded and listed in parts, and must behave as a short one does."""

from harness import GATE, wait_for

COUNT = 1400


def test_a_long_queue_is_listed_whole_and_runs_to_its_end(site):
    site.submit("--exclusive", "-o", "/dev/null", "--wrap", GATE)
    site.await_file("started")
    submit = f'for i in $(seq {COUNT}); do sbatch --parsable -J n$i -o /dev/null --wrap "echo $i >>ran"; done'
    jobs = site.out("bash", "-c", submit, timeout=240).split()
    site.run("scancel", jobs[-1])
    site.run("scontrol", "uhold", jobs[-2])

    reasons = ["Resources", *["Priority"] * (COUNT - 3), "JobHeldUser"]
    expected = [f"{jobs[at]} n{at + 1} {reason}" for at, reason in enumerate(reasons)]
    assert site.out("squeue", "-h", "-t", "PD", "-S", "i", "-o", "%i %j %r").splitlines() == expected

    site.run("scontrol", "release", jobs[-2])
    (site.work / "go").touch()
    wait_for(lambda: not site.out("squeue", "-h"), 120)
    assert sorted(map(int, (site.work / "ran").read_text().split())) == list(range(1, COUNT))
