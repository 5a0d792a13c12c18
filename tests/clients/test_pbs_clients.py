"""Workflow tools, through their PBS back ends."""

import re
import sys

import pytest
from driving import PROGRAMS, TOOLS, drive, final_account
from harness import GATE, require, succeeds, wait_for
from test_mpirun import LOOPBACK_ONLY, OPEN_MPI


def test_dask_shares_a_sum_between_two_workers(site):
    seen = drive(site, "use_dask.py", "pbs")
    assert sum(result["sum"] for result in seen["results"]) == 333_833_500
    assert sorted(result["job"] for result in seen["results"]) == ["1.local", "2.local"]
    for job in seen["submitted"]:
        assert final_account(site, job, "JobName,AllocCPUS,ReqMem,Timelimit", "-X") == ["dask-worker|1|954M|00:30:00"]
        assert "Registered to" in site.read(f"logs/{job}.local.ER")


@pytest.mark.parametrize("flavour", ["pbs", "torque"])
def test_parsl_runs_apps_on_a_block(site, flavour):
    site.env["STINT_PBS"] = "torque" if flavour == "torque" else "pro"
    seen = drive(site, "use_parsl.py", flavour)
    assert (seen["result"]["sum"], seen["result"]["job"]) == (385, "1.local")
    assert (seen["jobs"], seen["states"]) == (["1.local"], ["RUNNING"])
    assert final_account(site, "1", "State,Timelimit", "-X") == [f"CANCELLED by {site.out('id', '-u')}|00:20:00"]


def test_psij_runs_and_lists_a_job(site):
    seen = drive(site, "use_psij.py", "pbs", "wait", "single", 1, "factor 5040; cat $PSIJ_NODEFILE")
    assert (seen["job"], seen["state"], seen["code"]) == ("1.local", "COMPLETED", 0)
    assert seen["job"] in seen["listed"]
    [node] = final_account(site, "1", "NodeList", "-X")
    assert site.read("stdout") == f"5040: 2 2 2 2 3 3 5 7\n{node}\n"


def test_psij_hears_of_a_failure(site):
    seen = drive(site, "use_psij.py", "pbs", "wait", "single", 1, "exit 3")
    assert (seen["state"], seen["code"]) == ("FAILED", 3)


def test_psij_cancels_a_job(site):
    """PSI/J calls it cancelled only if it took SIGKILL to end it, where PBS tries SIGTERM first."""
    assert drive(site, "use_psij.py", "pbs", "cancel", "single", 1, "sleep 200")["state"] == "FAILED"
    assert "Exit_status = 271" in site.out("qstat", "-xf", "1")
    assert final_account(site, "1", "State", "-X") == [f"CANCELLED by {site.out('id', '-u')}"]


def test_what_a_later_psij_asks_for(site):
    lines = ["-l select=1:ncpus=2:mpiprocs=2:mem=1073741824", "-l place=scatter:exclhost", "-l walltime=0:10:0"]
    site.run("qsub", site.script("job.sh", *(f"#PBS {line}" for line in lines)))
    assert final_account(site, "1", "State,AllocCPUS,ReqMem,Timelimit", "-X") == ["COMPLETED|2|1G|00:10:00"]


NEXTFLOW = {
    "pro": (["-J 0-1", "-l select=1:ncpus=2:mem=2048mb", "-P lab"], "PBS_ARRAY_INDEX"),
    "torque": (["-t 0-1", "-l nodes=1:ppn=2", "-l mem=2gb"], "PBS_ARRAYID"),
}


def nextflow_states(site, flavour):
    """Asks as Nextflow does, and reads the lines that it reads."""
    if flavour == "pro":
        [server] = re.findall(r"^Server: (\S+)", site.out("qstat", "-B", "-f"), re.MULTILINE)
        listing = site.out("qstat", "-f", f"@{server}")
    else:
        listing = site.out("qstat", "-f", "-1", "local")
    return dict(re.findall(r"^Job Id: (\S+)$.*?job_state = (\w)", listing, re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("flavour", NEXTFLOW)
def test_nextflows_commands(site, flavour):
    """Nextflow itself is not run: these are the commands and directives in its sources."""
    site.env["STINT_PBS"] = flavour
    (array, *resources), index = NEXTFLOW[flavour]
    own = ["-l walltime=00:05:00", f"-N nf-task -o {site.work}/.command.log -j oe -q local", "-l walltime=01:00:00"]
    header = [f"#PBS {line}" for line in own + resources]
    task = site.run("qsub", "-N", "nf-task", site.script(".command.run", *header, f"cd {site.work}; echo ran; {GATE}"))
    assert task.stdout + task.stderr == "1.local\n"
    site.await_file("started")
    site.script(".command.run", f"#PBS {array}", *header, "#PBS -o /dev/null", f"touch {site.work}/task-${index}")
    assert site.out("qsub", "-N", "nf-array", ".command.run") == "2[].local"
    assert nextflow_states(site, flavour) == {"1.local": "R", "2[].local": "Q"}
    assert re.findall("Job Id: (.*)", site.out("qstat", "-f", "local")) == ["1.local", "2[].local"]
    site.run("qdel", "2[0].local", "1.local")
    wait_for(lambda: set(nextflow_states(site, flavour).values()) <= {"C"})
    assert [path.name for path in site.work.glob("task-*")] == ["task-1"]
    assert site.read(".command.log").startswith("ran\n")
    assert site.account("1", "AllocCPUS,ReqMem,Timelimit", "-X") == ["2|2G|00:05:00"]


def test_mpirun_starts_a_rank_for_each_line_of_the_node_file(site):
    require(succeeds(f"{LOOPBACK_ONLY} true"), "unshare, ip and user namespaces to keep mpirun off the network")
    mpirun = f"{TOOLS / 'mpirun'} -machinefile $PBS_NODEFILE {sys.executable} {PROGRAMS / 'allreduce.py'}"
    options = ("-V", "-l", "nodes=1:ppn=2", "-o", "out", "-e", "err", "-W", "block=true")
    done = site.run("qsub", *options, input=f"{LOOPBACK_ONLY} {mpirun}", env=OPEN_MPI, check=False)
    assert done.returncode == 0, site.read("err")
    assert sorted(site.read("out").splitlines()) == [f"rank {rank} of 2: 333833500" for rank in range(2)]
