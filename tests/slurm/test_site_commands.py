"""sprio, sshare, sreport, scontrol top, draining, and forms that are Slurm's own."""

import pytest
from harness import GATE, wait_for


def test_a_drained_node_finishes_its_jobs_and_starts_none_until_it_resumes(site):
    node = site.out("sinfo", "-ho%N")
    site.submit("--wrap", GATE)
    site.await_file("started")
    assert "must specify a reason" in site.refusal("scontrol", "update", f"NodeName={node}", "State=DRAIN")[1]
    assert "Invalid node name" in site.refusal("scontrol", "update", "NodeName=far", "State=RESUME")[1]
    site.run("scontrol", "update", f"nodename={node}", "state=drain", "reason=a call")
    waiting = site.submit("--wrap", "true")
    assert site.out("sinfo", "-ho", "%T|%t|%E|%C") == "draining|drng|a call|1/0/1/2"
    site.open_gate()
    site.finish(1)
    site.run("stint", "controller", "stop")
    assert site.queue(waiting, "%T %r") == "PENDING ReqNodeNotAvail"
    assert site.out("sinfo", "-hR").startswith("a call")
    assert "State=IDLE+DRAIN" in site.out("scontrol", "show", "node")
    assert site.out("pbsnodes", "-l").split() == [node, "offline"]
    assert "closed_Adm" in site.out("bhosts", "-w")
    site.run("pbsnodes", "-r", node)
    site.finish(waiting)


def test_jobs_go_round_a_drained_logical_node(site):
    site.configure("nodes = 2")
    site.run("pbsnodes", "-o", "127.0.0.1")
    site.submit("-N2", "--wrap", "true")
    assert site.play("--wrap", "echo $SLURM_NODELIST") == "127.0.0.2\n"


def test_top_puts_jobs_first_and_sprio_shows_it(site):
    site.submit("-c2", "--wrap", GATE)
    for _ in range(3):
        site.submit("-c2", "--wrap", "echo $SLURM_JOB_ID >> order")
    site.run("scontrol", "top", "4,3")
    assert site.out("sprio", "-h", "-S", "-Y", "-o", "%i").split() == ["4", "3", "2"]
    assert site.out("sprio", "-j", 2).split() == [
        "JOBID",
        "PARTITION",
        "PRIORITY",
        "SITE",
        "2",
        "local",
        *["1000000"] * 2,
    ]
    assert "no longer pending" in site.refusal("scontrol", "top", 1)[1]
    site.open_gate()
    site.finish(2)
    assert site.read("order").split() == ["4", "3", "2"]


def test_sshare_and_sreport_add_up_what_sacct_has(site):
    site.play("-A", "lab", "-c2", "--wrap", "sleep 2")
    user = site.out("id", "-un")
    used = pytest.approx(int(site.account(1, "CPUTimeRAW", "-X")[0]), abs=2)
    [(account, name, seconds)] = [
        row.split("|") for row in site.out("sshare", "-nPU", "-A", "lab", "-o", "Account,User,RawUsage").splitlines()
    ]
    assert (account, name, int(seconds)) == ("lab", user, used)
    report = ["sreport", "-nP", "-t", "seconds"]
    rows = site.out(*report, "cluster", "AccountUtilizationByUser", "start=now-1hour", "end=now+1").splitlines()
    assert [(*row.split("|")[1:3], int(row.split("|")[4])) for row in rows] == [("lab", "", used), ("lab", user, used)]
    whole = site.out(*report, "cluster", "utilization", "start=now-1hour", "end=now+1hour").split("|")
    assert (int(whole[1]), int(whole[-1])) == (used, 2 * 7200)
    assert site.out(*report, "user", "top", "start=2001-01-01", "end=2001-02-01") == ""
    assert "not one of the reports" in site.refusal("sreport", "job", "SizesByAccount")[1]


def test_export_keeps_the_quotes_in_a_value(site):
    assert site.play("--export=ALL,A='x,y',B=\"z\"", "--wrap", "printenv A B") == "'x,y'\n\"z\"\n"


def test_srun_v_tells_of_its_options_and_its_step(site):
    said = site.run("srun", "-v", "-n2", "true").stderr
    assert all(line in said for line in ("ntasks              : 2", "verbose             : 1", "launching StepId=1.0"))


@pytest.mark.parametrize("nodes", [1, 3])
def test_srun_wait_kills_the_other_tasks_on_every_node(site, nodes):
    site.configure(f"nodes = {nodes}", cpus=3)
    done = site.run("srun", f"-N{nodes}", "-n3", "-W1", "sh", "-c", "[ $SLURM_PROCID = 1 ] || sleep 99", check=False)
    assert done.returncode == 137
    assert all(line in done.stderr for line in ("First task exited 1s ago", "tasks 0,2: running", "task 1: exited"))


def test_sacctmgr_takes_the_long_names_of_limits(site):
    fields = "MaxSubmitJobsPerUser,MaxJobsPerUser,MaxTRESPerUser,MaxSubmitJobsPA,MaxTresPA,UsageFactor,Name"
    assert site.out("sacctmgr", "-P", "show", "qos", f"format={fields}").splitlines() == [
        "MaxSubmitPU|MaxJobsPU|MaxTRESPU|MaxSubmitPA|MaxTRESPA|UsageFactor|Name",
        "||||||normal",
    ]


def test_a_node_filter_finds_a_job_of_several_nodes(site):
    site.configure("nodes = 2")
    site.submit("-N2", "--wrap", GATE)
    wait_for(lambda: site.out("squeue", "-ho%i", "-w", "127.0.0.2") == "1")
    assert site.out("sacct", "-nPXo", "JobID", "-N", "127.0.0.1") == "1"
