"""amlhpc's commands, on a workspace."""

import re
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from as_amlhpc import account, await_end, output_of, put_hooks, submit
from azure_harness import emulator_command, loopback_only
from azure_site import DEAD_END, OPEN_MPI, slurm_guard
from harness import GATE, ROOT, Site, require, succeeds, wait_for


def rows(site, *command):
    return [line.split() for line in site.out("amlhpc", *command).splitlines()[1:]]


def test_a_job_from_submission_to_its_output(cloud, azure):
    azure.set_compute("f16s", paused=True)
    script = cloud.script("job.sh", "#SBATCH -t 10", "echo begun", GATE, "echo $SLURM_CPUS_ON_NODE", "exit 3")
    name = submit(cloud, "-p", "f16s", script)
    assert [job["name"] for job in azure.jobs()] == [name]
    assert account(cloud, name) == [name, "job.sh", "f16s", "Queued", "-", "-", "-"]
    assert rows(cloud, "qstat") == rows(cloud, "bjobs") == [[name, "job.sh", "f16s", "Queued"]]
    assert cloud.queue(name, "%l") == "10:00"
    assert "has not started" in cloud.refusal("amlhpc", "sattach", name)[1]

    follower = cloud.start("amlhpc", "sattach", "--follow", name)
    watcher = cloud.start("amlhpc", "sacct", "--watch", name)
    azure.set_compute("f16s", paused=False)
    wait_for(lambda: rows(cloud, "squeue")[0][3:] not in (["Queued", "0:00"], ["Running", "0:00"]))
    assert (rows(cloud, "squeue")[0][3], account(cloud, name)[5:]) == ("Running", ["-", "-"])
    cloud.open_gate()
    *_, state, start, end, code = await_end(cloud, name)
    assert (state, code) == ("Failed", "3:0")
    for moment in (start, end):
        assert abs((datetime.fromisoformat(moment + "Z") - datetime.now(UTC)).total_seconds()) < 200
    assert account(cloud, name) == cloud.out("amlhpc", "sacct", name, env={"TZ": "Asia/Tokyo"}).split()[7:]
    assert follower.communicate(timeout=60) == ("begun\n16\n", "")
    *_, stamp, _, last = watcher.communicate(timeout=60)[0].splitlines()
    assert (watcher.returncode, last.split()[3]) == (1, "Failed")
    assert re.fullmatch(r"== \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ ==", stamp)
    assert cloud.refusal("amlhpc", "scancel", name) == (
        1,
        f"scancel: failed to cancel job '{name}': it has already ended\n",
    )


def test_watching_outlasts_an_outage(cloud, azure):
    name = submit(cloud, "-p", "f2s", "-w", GATE)
    cloud.await_file("started")
    azure.outage()
    watcher = cloud.start("amlhpc", "sacct", "-w", "--interval", 1, name)
    assert "may be old" in watcher.stderr.readline()
    assert (watcher.stdout.readline()[:3], watcher.poll()) == ("== ", None)
    cloud.open_gate()
    azure.outage(False)
    assert (watcher.communicate(timeout=90)[0].split()[-4], watcher.returncode) == ("Completed", 0)


@pytest.mark.parametrize("command", ["scancel", "qdel", "bkill"])
def test_cancelling_says_so_for_each_job(cloud, azure, command):
    azure.set_compute("f16s", paused=True)
    name = submit(cloud, "-p", "f16s", "-w", "true")
    done = cloud.run("amlhpc", command, "absent", name, check=False)
    assert (done.returncode, done.stdout) == (1, f"{command}: cancellation requested for job '{name}'\n")
    assert (azure.await_status(name)["status"], await_end(cloud, name)[3]) == ("Canceled", "Canceled")


def test_an_array_is_one_job_whose_tasks_have_a_node_each_and_the_datastore(cloud, azure):
    (cloud.work / "data").write_text("shared\n")
    line = "echo $SLURM_ARRAY_TASK_ID $(cat data); [ $SLURM_ARRAY_TASK_ID != 7 ]"
    name = submit(cloud, "-p", "f16s", "-a", "1-2,7", "--datamover", "datastore", "-w", line)
    assert await_end(cloud, name)[3::3] == ["Failed", "1:0"]
    assert [row[0] for row in rows(cloud, "squeue")] == [name]
    assert len(azure.jobs(parent=name)) == 3
    assert cloud.out("amlhpc", "sattach", name).splitlines() == ["1 shared", "2 shared", "7 shared"]
    assert (account(cloud, f"{name}_2")[3], cloud.out("amlhpc", "sattach", f"{name}_2")) == ("Completed", "2 shared")


def test_nodes_on_the_command_line_run_the_script_and_the_hooks_on_each(cloud, azure):
    put_hooks(azure, prolog="PLACE=$SLURM_NODEID", epilog="echo epilog $PLACE; exit 9")
    script = cloud.script("job.sh", 'echo "$PLACE of $SLURM_JOB_NODES: $1"', "# STINT_END", "STINT_END=")
    name = submit(cloud, "-p", "f16s", "-N", 2, script, "it's $HOME")
    assert await_end(cloud, name)[3] == "Completed"
    said = sorted(cloud.out("amlhpc", "sattach", name).splitlines())
    assert said == ["0 of 2: it's $HOME", "1 of 2: it's $HOME", "epilog 0", "epilog 1"]
    assert await_end(cloud, submit(cloud, "-p", "f16s", "-N", 2, "-w", "exit $((4 * PLACE))"))[3] == "Failed"
    assert "limited to 56 KiB" in cloud.refusal("amlhpc", "sbatch", "-p", "f16s", "-N", 2, "-w", ":" * 60_000)[1]


def test_nodes_in_a_directive_mean_what_they_do_in_slurm(cloud):
    assert output_of(cloud, "-p", "f16s", cloud.script("job.sh", "#SBATCH -N 2", "echo $SLURM_NNODES")) == "2\n"


def test_the_runs_on_each_node_are_the_ranks_of_mpi(tmp_path):
    require(succeeds(shlex.join(loopback_only(["sh", "-c", DEAD_END]))), "ip, and a kernel with bridges")
    site = Site(tmp_path)
    (site.work / "allreduce.py").write_text((ROOT / "tests/clients/programs/allreduce.py").read_text())
    record = "touch ran-on-$(hostname)"  # of two nodes that write one file on a share, the last wins
    script = site.script("job.sh", "#SBATCH --ntasks-per-node=4", record, f"{sys.executable} allreduce.py")
    line = f"{DEAD_END} && timeout 100 amlhpc sbatch --wait -p f16s -N 2 -o out {script}; stint controller stop"
    nodes = ("--isolate", "--node-path", slurm_guard(tmp_path / "guard"), "--node-path", Path(sys.executable).parent)
    env = {name: value for name, value in OPEN_MPI.items() if "ROOT" not in name} | {"TMPDIR": str(site.work)}
    site.run(*loopback_only(emulator_command(*nodes, "--", "sh", "-c", line)), env=env, timeout=150)
    assert sorted(site.read("out").splitlines()) == [f"rank {rank} of 2: 333833500" for rank in range(2)]
    assert len(list(site.work.glob("ran-on-*"))) == 2


def test_srun_goes_to_the_only_compute_instance_and_does_not_wait(cloud, azure):
    name = submit(cloud, "-w", GATE, command="srun")
    assert account(cloud, name)[2] == "login-vm"
    azure.set_compute("second-vm", size="Standard_F2s_v2", kind="ComputeInstance")
    cloud.run("stint", "controller", "stop")
    assert (
        "Ambiguous: name one compute instance with -p: login-vm, second-vm"
        in (cloud.refusal("amlhpc", "srun", "-w", "true")[1])
    )


def test_the_environment_is_the_one_named_or_else_amlhpcs_or_else_the_usual(cloud, azure):
    def environment(*options):
        request = azure.job(submit(cloud, "-p", "f16s", "-w", "true", *options))["request"]
        return request["environmentId"]

    azure.set_compute("f16s", paused=True)
    assert "registries/azureml" in environment()
    for name in ("amlhpc-ubuntu2204", "mine"):
        azure.arm("PUT", f"/environments/{name}/versions/1", {"properties": {"image": "ubuntu"}})
    cloud.run("stint", "controller", "stop")
    assert environment("--no-prolog").endswith("/amlhpc-ubuntu2204/versions/1")
    assert environment("-e", "mine@latest").endswith("/mine/versions/1")
    assert len({environment("--container", image) for image in ("ubuntu:22.04", "debian:12")}) == 2


def test_sinfo_tells_what_is_down(cloud, azure):
    azure.set_compute("login-vm", paused=True)
    listed = {row[0]: [row[1], *row[3:]] for row in rows(cloud, "sinfo")}
    assert (listed["f16s"], listed["login-vm"]) == (["UP", "8", "Idle"], ["DOWN", "1", "Stopped"])


def test_listings_leave_out_old_jobs_which_can_still_be_named(cloud, azure):
    [old] = azure.seed(1, "Failed", compute="f16s", age=100 * 86_400)
    [recent] = azure.seed(1, compute="f2s", age=60)
    [running] = azure.seed(1, "Running", compute="f16s")
    assert [row[0] for row in rows(cloud, "squeue")] == [running, recent]
    assert [row[0] for row in rows(cloud, "qstat", "-q", "f2s")] == [recent]
    assert rows(cloud, "squeue", "--me") == []
    assert account(cloud, old)[3::3] == ["Failed", "-"]
    assert [row[0] for row in rows(cloud, "bjobs", "--all")] == [running, recent, old]
    assert [row[0] for row in rows(cloud, "squeue", "-j", old)] == [old]


def test_any_web_app_can_sign_in(cloud):
    assert "f16s" in cloud.out("amlhpc", "sinfo", env={"APPSETTING_WEBSITE_SITE_NAME": "some-web-app"})
