"""The local engine shares out CPUs, memory and GPUs, and backfills."""

import os
import shutil
from pathlib import Path

import pytest
from harness import GATE, require, wait_for, with_mount

AFFINITY = "awk '/Cpus_allowed_list/ { print $2 }' /proc/self/status"


def start(site, name, *options, says="echo", **more):
    """Submits a job that writes the file NAME, and then runs until the test creates NAME.go."""
    gate = GATE.replace("-e go", f"-e {name}.go")
    return site.submit("-J", name, *options, "--wrap", f"{says} >{name}; {gate}", **more)


def running(site):
    return set(site.out("squeue", "-h", "-t", "RUNNING", "-o", "%j").split())


def end(site, name):
    job = site.out("squeue", "-h", "-n", name, "-o", "%i")
    site.open_gate(f"{name}.go")
    site.finish(job)


@pytest.mark.parametrize("half", ["-c4", "-n4", "--mem=2G", "--mem-per-cpu=2G", "--gpus=2", "--gres=gpu:a100:2"])
def test_two_halves_run_and_a_third_waits(site, half):
    site.configure("gpus = 4", cpus=8)
    *_, third = [start(site, name, half) for name in "abc"]
    assert running(site) == {"a", "b"}
    assert site.queue(third, "%T %r") == "PENDING Resources"
    end(site, "a")
    assert running(site) == {"b", "c"}


@pytest.mark.parametrize("whole", ["--exclusive", "--mem=0"])
def test_a_job_can_take_the_whole_machine(site, whole):
    start(site, "whole", whole)
    start(site, "small")
    assert running(site) == {"whole"}


def test_sinfo_counts_what_is_in_use(site):
    site.configure("gpus = 2", cpus=8)
    start(site, "a", "-c3")
    assert site.out("sinfo", "-h", "-o", "%C %m %G %t") == "3/5/0/8 4096 gpu:2 mix"


@pytest.mark.parametrize("option", ["-c3", "-n3", "-N2", "--mem=4097", "--mem-per-cpu=5G", "--gpus=2"])
def test_more_than_the_machine_has_is_refused(site, option):
    site.configure("gpus = 1")
    status, message = site.refusal("sbatch", option, "--wrap", "true")
    assert status == 1
    assert message.endswith("Batch job submission failed: Requested node configuration is not available\n")
    assert "this machine" in site.at_terminal("sbatch", option, "--wrap", "true")


GPUS = 'echo "[${CUDA_VISIBLE_DEVICES-unset}]"'


def test_each_job_sees_only_its_own_gpus(site):
    site.configure("gpus = 3", cpus=8)
    for name, count in {"one": 1, "two": 2, "none": 0, "later": 1}.items():
        start(site, name, f"--gres=gpu:{count}", says=GPUS)
    assert [site.await_line(name) for name in ("one", "two")] == [["[0]"], ["[1,2]"]]
    assert site.await_line("none") == ["[]"]
    end(site, "two")
    assert site.await_line("later") == ["[1]"]


def test_the_steps_and_tasks_of_a_job_share_its_gpus(site):
    site.configure("gpus = 2")
    site.script("task", GPUS)
    output = site.play("-n2", "--gpus=2", "--wrap", "srun -l --gpus-per-task=1 bash task")
    assert sorted(output.splitlines()) == ["0: [0]", "1: [1]"]


def test_jobs_keep_to_the_gpus_that_the_shell_may_see(site):
    site.configure("gpus = 4")
    env = {"CUDA_VISIBLE_DEVICES": "3,1"}
    assert site.play("--gpus=2", "--wrap", GPUS, env=env) == "[3,1]\n"
    assert site.refusal("sbatch", "--gpus=3", "--wrap", "true", env=env)[0] == 1


def test_jobs_keep_within_the_affinity_that_the_controller_started_with(site):
    require(shutil.which("taskset"), "taskset, from util-linux")
    cpu = max(os.sched_getaffinity(0))
    site.configure(cpus=None)
    assert site.out("taskset", "-c", cpu, "sinfo", "-h", "-o", "%c") == "1"
    assert site.play("--wrap", f"{AFFINITY}; srun {AFFINITY}") == f"{cpu}\n{cpu}\n"
    assert site.refusal("sbatch", "-c2", "--wrap", "true")[0] == 1


def test_the_machine_is_no_larger_than_the_cgroup_allows(site, tmp_path):
    groups = tmp_path / "cgroup"
    files = {"cpu.max": "150000 100000", "memory.max": str(300 << 20)}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        root = groups / line.split(":")[1]  # version 1 has a tree for each controller
        root.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (root / name).write_text(f"{text}\n")
    site.configure(cpus=None, memory=None)
    assert site.out(*with_mount("--bind", groups, "/sys/fs/cgroup"), "sinfo", "-h", "-o", "%c %m") == "1 300"


def test_jobs_are_bound_to_different_cpus(site):
    require(shutil.which("taskset"), "taskset, from util-linux")
    cpus = sorted(os.sched_getaffinity(0))[:2]
    require(len(cpus) == 2, "two CPUs")
    site.run("taskset", "-c", f"{cpus[0]},{cpus[1]}", "sinfo")
    for name in "ab":
        start(site, name, says=AFFINITY)
    assert [int(*site.await_line(name)) for name in "ab"] == cpus


def test_the_controller_is_not_left_bound_to_the_cpus_of_jobs(site):
    allowed = os.sched_getaffinity(0)
    require(len(allowed) >= 2, "two CPUs")
    site.configure(cpus=None)
    site.run("sbatch", "--wait", "-o/dev/null", "--array=1-50", "--wrap", "true")
    wait_for(lambda: os.sched_getaffinity(site.controller_pid()) == allowed)


def test_only_a_job_that_ends_in_time_goes_ahead_of_a_big_one(site):
    start(site, "first", "-t60")
    start(site, "big", "-c2")
    start(site, "endless")
    start(site, "long", "-t90")
    start(site, "short", "-t30")
    assert running(site) == {"first", "short"}
    end(site, "short")
    assert running(site) == {"first"}
    end(site, "first")
    assert running(site) == {"big"}


@pytest.mark.parametrize("limit", [[], ["-t60"]], ids=["no limits", "equal limits"])
@pytest.mark.parametrize(("small", "big"), [("-c4", "-c8"), ("--mem=2G", "--mem=4G"), ("--gpus=1", "--gpus=2")])
def test_a_stream_of_small_jobs_does_not_starve_a_big_one(site, limit, small, big):
    site.configure("gpus = 2", cpus=8)
    start(site, "a", small, *limit)
    start(site, "b", small, *limit)
    start(site, "big", big, *limit)
    start(site, "stream", small, "--array=1-100", *limit)
    end(site, "a")
    assert running(site) == {"b"}
    end(site, "b")
    assert running(site) == {"big"}


def test_a_job_that_waits_for_a_gpu_leaves_spare_cpus_to_others(site):
    site.configure("gpus = 1", cpus=4)
    start(site, "holder", "--gpus=1")
    start(site, "waiter", "--gpus=1")
    start(site, "plain")
    assert running(site) == {"holder", "plain"}


def test_a_suspended_job_lends_its_cpus_but_not_its_memory(site):
    sleeper = start(site, "sleeper", "-c2", "--mem=3G")
    site.run("scontrol", "suspend", sleeper)
    start(site, "lean", "--mem=1G")
    start(site, "hungry", "--mem=1G")
    assert running(site) == {"lean"}
