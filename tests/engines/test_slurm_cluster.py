"""Jobs that stint hands to a real Slurm."""

import contextlib
import json
import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from harness import ROOT, STINT, wait_for
from places import SlurmCluster, until

pytestmark = pytest.mark.system

MPIRUN = Path(sys.prefix) / "bin/mpirun"
OPEN_MPI = (
    "export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp"
    " OMPI_MCA_btl_tcp_if_include=wire PRTE_MCA_oob_tcp_if_include=wire PRTE_MCA_hwloc_default_binding_policy=none"
)


def start_gated(campus, name, *options):
    body = f"echo started >>starts; {until(campus.path('go'))}"
    job = campus.site.submit("-J", name, "-o", "out", *options, "--wrap", body)
    campus.await_lines("starts", 1)
    campus.site.await_state(job, "RUNNING")
    return job


def stop_starting(slurm):
    slurm.out("scontrol", "update", "PartitionName=main", "State=DOWN")


def test_stint_is_never_taken_for_slurm_however_it_is_disguised(site, slurm, tmp_path):
    for folder in ("copy", "wrapper"):
        (tmp_path / folder).mkdir()
    shutil.copy(STINT, tmp_path / "copy/sbatch")
    (tmp_path / "wrapper/sbatch").write_text(f'#!/bin/sh\nexec {STINT} sbatch "$@"\n')
    (tmp_path / "wrapper/sbatch").chmod(0o755)
    ours = f"{site.bin}:{tmp_path}/copy:{tmp_path}/wrapper"
    assert "this is stint" in site.refusal(STINT, "cluster", "add", "campus", "--slurm", env={"PATH": ours})[1]

    site.run(STINT, "cluster", "add", "campus", "--slurm", env=slurm.env | {"PATH": f"{ours}:{slurm.commands}"})
    config = site.home / "config.toml"
    assert tomllib.loads(config.read_text())["clusters"]["campus"]["slurm"] == str(slurm.commands)
    assert "FAIL" not in site.out("stint", "doctor", "-M", "campus", "--submit").upper()

    config.write_text(config.read_text().replace(str(slurm.commands), str(site.bin)))
    assert "this is stint" in site.refusal("sbatch", "-M", "campus", "--wrap", "true")[1]


def test_its_partitions_and_nodes_are_listed(campus):
    rows = campus.site.out("sinfo", "-h", "-o", "%P %D %c %m %N").splitlines()
    assert sorted(rows) == ["debug 3 2 4096 n[1-3]", "main* 3 2 4096 n[1-3]"]


def test_in_a_job_srun_is_slurms_own(campus, slurm):
    body = "echo $SLURM_NATIVE_JOB_ID $SLURM_JOB_ID; srun --version; srun -n2 sh -c 'echo $SLURM_STEP_ID'"
    job = campus.site.submit("-J", "real", "-n2", "-o", "out", "--wrap", body)
    assert campus.await_end(job) == ["COMPLETED|0:0"]
    assert campus.lines("out") == [f"{slurm.jobs('real')[0]} {job}", slurm.out("srun", "--version"), "0", "0"]


def test_slurm_gets_the_options_and_its_refusal_is_quoted(campus, slurm):
    site = campus.site
    stop_starting(slurm)
    options = ("-t", "90", "-c2", "--mem=1G", "--comment=a b", "-w", "n2", "--contiguous")
    job = site.submit("-J", "options", *options, "--wrap", "true", env={"SBATCH_PARTITION": "main"})
    assert slurm.jobs("options", "%l|%c|%m|%k|%n|%O") == ["1:30:00|2|1G|a b|n2|1"]
    wait_for(lambda: "PartitionDown" in site.out("scontrol", "show", "job", job))
    refusal = site.refusal("sbatch", "--reservation=none", "--wrap", "true")[1]
    assert "Slurm answered" in refusal
    assert "reservation" in refusal.lower()
    assert "honoured: --contiguous" in site.run("sbatch", "--test-only", "-v", *options, "--wrap", "true").stderr


def test_a_pbs_script_runs_mpi_on_three_nodes_and_has_one_energy_report(campus):
    site = campus.site
    allreduce = ROOT / "tests/clients/programs/allreduce.py"
    burn = "timeout 10 sh -c 'while :; do :; done'"
    script = site.script(
        "mpi.pbs",
        "#PBS -l select=3:ncpus=2:mpiprocs=2",
        "#PBS -j oe -o out",
        'cd "$PBS_O_WORKDIR"',
        OPEN_MPI,
        "sort $PBS_NODEFILE | uniq -c | xargs",
        "pbsdsh -- sh -c 'echo on $SLURMD_NODENAME' | sort -u | xargs",
        f"{MPIRUN} stint monitor -b {sys.executable} {allreduce} | grep ^rank | sort",
        f"srun -n3 -N3 {burn} || true",
    )
    job = site.out("qsub", script).partition(".")[0]
    assert campus.await_end(job) == ["COMPLETED|0:0"], site.read("out")
    ranks = [f"rank {rank} of 6: 333833500" for rank in range(6)]
    assert campus.lines("out")[:8] == ["2 n1 2 n2 2 n3", "on n1 on n2 on n3", *ranks]
    assert site.account(job, "NodeList,AllocCPUS", "-X") == ["n[1-3]|6"]
    assert int(site.account(job, "ConsumedEnergyRaw", "-X")[0]) > 0
    site.run("stint", "report", job, "-o", "report.html")
    text = re.sub("<[^>]*>", " ", site.read("report.html"))
    peaks = re.findall(r" (n\d) .*?Load +CPU +mean [^,]*, peak (\d+)", text, re.DOTALL)
    assert [(node, int(peak) > 0) for node, peak in peaks] == [("n1", True), ("n2", True), ("n3", True)]
    assert len(list(site.work.glob("perun_results/*.hdf5"))) == 1


def test_an_array_is_one_submission_and_one_poll_serves_all_jobs(campus, slurm):
    site = campus.site
    site.run("sinfo")
    stop_starting(slurm)
    before = slurm.calls()
    array = site.submit("-J", "many", "--array=100000-100039", "--wrap", "echo $SLURM_ARRAY_TASK_ID >>runs")
    singles = [site.submit("--wrap", "true") for _ in range(20)]
    assert (slurm.calls() - before)["sbatch"] == 21
    for _ in range(5):
        assert len(site.out("squeue", "-h").splitlines()) == 21
    assert (slurm.calls() - before)["squeue"] < 10

    site.run("scancel", f"{array}_[100010-100039]", *singles)
    wait_for(lambda: slurm.out("squeue", "-h", "-r").count("\n") + 1 == 10)
    slurm.out("scontrol", "update", "PartitionName=main", "State=UP")
    site.finish(array, 90)
    assert sorted(campus.lines("runs")) == [str(task) for task in range(100000, 100010)]


def test_a_job_that_slurm_has_twice_runs_once(campus, slurm):
    stop_starting(slurm)
    slurm.hide_jobs()
    slurm.lose_replies("sbatch", 1)
    job = campus.site.submit("-J", "twice", "--wrap", "echo once >>runs")
    wait_for(lambda: len(slurm.jobs("twice")) == 2)
    slurm.hide_jobs(False)
    slurm.out("scontrol", "update", "PartitionName=main", "State=UP")
    assert campus.await_end(job) == ["COMPLETED|0:0"]
    wait_for(lambda: not slurm.out("squeue", "-h"))
    assert campus.lines("runs") == ["once"]


@pytest.mark.parametrize("forgotten", [False, True], ids=["in the queue", "in the accounts"])
def test_a_job_that_is_cancelled_in_slurm_shows_so(campus, slurm, forgotten):
    job = start_gated(campus, f"theirs{forgotten}")
    campus.site.run("stint", "controller", "stop")
    slurm.out("scancel", "--name", f"theirs{forgotten}")
    wait_for(lambda: slurm.out("sacct", "-nX", "-o", "State", "--name", f"theirs{forgotten}").startswith("CANCELLED"))
    slurm.hide_jobs(forgotten)
    assert campus.await_end(job)[0].startswith("CANCELLED")


def test_slurms_own_time_limit_is_a_timeout(campus, slurm):
    job = start_gated(campus, "slow", "-t", "60")
    slurm.out("scontrol", "update", f"JobId={slurm.jobs('slow')[0]}", "EndTime=now+2")
    assert campus.await_end(job)[0].startswith("TIMEOUT")


@pytest.mark.parametrize("node", ["n1", "n2"], ids=["the first", "another"])
def test_a_job_that_loses_a_node_fails_or_is_run_again(campus, slurm, node):
    again = node == "n2"
    job = start_gated(campus, "loss", "-N2", "-w", "n1,n2", *["--requeue"] * again)
    slurm.tool("crash", f"slurmd-{node}")
    try:
        slurm.out("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=lost")
        wait_for(lambda: campus.site.queue(job) == ("PENDING" if again else "NODE_FAIL"), 90)
    finally:
        slurm.tool("revive", f"slurmd-{node}")
        wait_for(lambda: "*" not in slurm.out("sinfo", "-h", "-n", node, "-o", "%t"))
        with contextlib.suppress(AssertionError):  # Slurm refuses if the node has come back by itself
            slurm.out("scontrol", "update", f"NodeName={node}", "State=RESUME")
        wait_for(lambda: "down" not in slurm.out("sinfo", "-h", "-n", node, "-o", "%t"))
    campus.open_gate()
    assert campus.await_end(job)[0].startswith("COMPLETED" if again else "NODE_FAIL")
    assert len(campus.lines("starts")) == 1 + again


def test_jobs_outlast_a_crash_of_slurms_controller(campus, slurm):
    site = campus.site
    running = start_gated(campus, "outlast")
    wait_for(lambda: b"outlast" in (slurm.state / "state/job_state").read_bytes())
    slurm.tool("crash", "slurmctld")
    try:
        meanwhile = site.start("sbatch", "--parsable", "--wrap", "echo once >>runs")
        wait_for(lambda: "Unable to contact" in (site.home / "controller.log").read_text(), 120)
        assert site.queue(running) == "RUNNING"
    finally:
        slurm.tool("revive", "slurmctld")
    late = meanwhile.communicate()[0].strip()
    campus.open_gate()
    assert campus.await_end(running) + campus.await_end(late) == ["COMPLETED|0:0"] * 2
    assert (campus.lines("starts"), campus.lines("runs")) == (["started"], ["once"])


def test_a_cloud_job_waits_for_one_on_the_cluster_and_usage_counts_both(cloud, slurm):
    campus = SlurmCluster(cloud, slurm)
    first = cloud.submit("--wrap", "sleep 1; echo campus >>order")
    second = cloud.submit("-M", "ws", "-d", f"afterok:{first}", "--wrap", "echo cloud >>order").partition(";")[0]
    assert (campus.await_end(second), campus.lines("order")) == (["COMPLETED|0:0"], ["campus", "cloud"])
    rows = json.loads(cloud.out("stint", "usage", "--by", "partition", "--format", "json", "-M", "all"))
    assert {"main", "f2s"} <= {row["partition"] for row in rows}
