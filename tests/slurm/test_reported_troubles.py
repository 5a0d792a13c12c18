"""What went wrong for the users of other schedulers and of the tools that drive them."""

import socket

import pytest
from harness import GATE

HOST = socket.gethostname().partition(".")[0]


@pytest.mark.parametrize(("first", "last"), [(12, 23), (1, 1500)])
def test_each_index_of_an_array_runs_exactly_once(site, first, last):
    line = "echo $SLURM_ARRAY_TASK_ID >>runs"
    job = site.submit("--wait", f"--array={first}-{last}", "-o", "/dev/null", "--wrap", line)
    indices = list(range(first, last + 1))
    assert sorted(map(int, site.read("runs").split())) == indices
    assert site.account(job, "JobID,State", "-X") == [f"{job}_{index}|COMPLETED" for index in indices]


def test_an_index_that_did_not_run_is_reported(site):
    job = site.submit("--hold", "--array=12-14", "--wrap", "true")
    site.run("scancel", f"{job}_13")
    site.run("scontrol", "release", job)
    site.finish(job)
    rows = [row.split()[0] for row in site.account(job, "JobID,State", "-X")]
    assert rows == [f"{job}_12|COMPLETED", f"{job}_13|CANCELLED", f"{job}_14|COMPLETED"]


def test_a_listing_longer_than_a_page_is_complete(site):
    site.configure(cpus=4)
    job = site.submit("--wait", "--array=1-2100", "-o", "/dev/null", "--wrap", "true")
    running = site.submit("--wrap", GATE)
    expected = [f"{job}_{index}" for index in range(1, 2101)]
    assert site.out("sacct", "-nPX", "-o", "JobID").split() == [*expected, running]
    assert site.out("squeue", "-h", "-o", "%i") == running


def test_squeue_filters_by_partition_and_state_together(site):
    running = site.submit("--wrap", GATE)
    site.submit("--hold", "--wrap", "true")
    assert site.out("squeue", "-h", "-o", "%i", "-p", "local", "-t", "R") == running
    assert site.out("squeue", "-h", "-o", "%i", "-p", "gpu", "-t", "R") == ""


def test_sbatch_prints_exactly_what_slurm_does(site):
    script = site.script("job.sh", "true")
    printed = [site.run("sbatch", *flags, script) for flags in ([], ["--parsable"])]
    assert [(done.stdout, done.stderr) for done in printed] == [("Submitted batch job 1\n", ""), ("2\n", "")]


def test_sacct_shows_a_job_as_soon_as_sbatch_returns(site):
    output = site.out(
        "sh", "-c", "for i in $(seq 20); do sacct -nPX -o State -j $(sbatch --parsable -H --wrap :); done"
    )
    assert output.split() == ["PENDING"] * 20


def test_the_accounting_queries_of_workflow_tools_need_no_set_up(site):
    (site.home / "config.toml").unlink()
    job = site.submit("--wait", "-J", "run1", "--wrap", "true")
    site.submit("--wait", "-J", "run2", "--wrap", "true")
    query = "sacct -X --parsable2 --noheader --format=JobIdRaw,State --starttime 2026-03-01T16:00 --endtime now"
    assert site.out(*query.split(), "--name", "run1") == f"{job}|COMPLETED"
    assert site.out("sacct", "-o", "JobID,State,NodeList", "--parsable2", "-j", job).splitlines() == [
        "JobID|State|NodeList",
        f"{job}|COMPLETED|{HOST}",
        f"{job}.batch|COMPLETED|{HOST}",
    ]


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        (["-M", "cloud"], {}, "No cluster 'cloud'"),
        ([], {"STINT_CLUSTER": "cloud"}, "No cluster 'cloud'"),
        ([], {"SUBSCRIPTION": "s"}, "CI_WORKSPACE"),
    ],
)
def test_a_job_meant_for_another_cluster_never_runs_here(site, flags, env, cause):
    assert cause in site.refusal("sbatch", *flags, "--wrap", "true", env=env)[1]
    assert site.out("sacct", "-n") == ""
