"""What a job has around it, and that nothing there goes wrong in silence."""

import os
from pathlib import Path

import pytest
from azure_site import slurm_guard
from disks import full, private_disk
from harness import GATE, alive, kill, require, wait_for, with_mount

ALLOWED = "sed -n 's/^Cpus_allowed_list:\\s*//p' /proc/self/status"


def test_each_job_has_a_scratch_folder_that_ends_with_it(site):
    use = "d=${}; stat -c '%n %a' $d >> {}/seen; mkdir $d/sub; touch $d/sub/file; chmod 500 $d/sub"
    site.run("sbatch", "--wait", "--array=1-2", "--wrap", use.format("SLURM_TMPDIR", site.work))
    site.run("qsub", "-W", "block=true", input=use.format("TMPDIR", site.work))
    site.run("bsub", "-K", use.format("LSB_JOB_TMPDIR", site.work))
    modes = dict(map(str.split, site.read("seen").splitlines()))
    assert (list(modes.values()), [name for name in modes if Path(name).exists()]) == (["700"] * 4, [])


def test_also_when_its_agent_is_killed(site):
    job = site.submit("--wrap", f"echo $PPID $SLURM_TMPDIR > seen; {GATE}")
    agent, folder = site.await_line("seen")
    kill(int(agent))
    site.finish(job)
    assert not Path(folder).exists()


def test_sbcast_copies_a_file_and_takes_no_step(site):
    site.configure("nodes = 2")
    (site.work / "data").write_bytes(os.urandom(3_000_000))
    (site.work / "data").chmod(0o750)
    script = (
        "sbcast data $SLURM_TMPDIR/copy && srun cmp data $SLURM_TMPDIR/copy && stat -c %a $SLURM_TMPDIR/copy; "
        "sbcast data $SLURM_TMPDIR/copy 2>&1 | grep -c exists; "
        "sbcast -f data $SLURM_TMPDIR/copy && ls -A $SLURM_TMPDIR; "
        "sbcast data /nowhere/copy 2>/dev/null || echo refused"
    )
    assert site.play("-N", 2, "--wrap", script).split() == ["750", "1", "copy", "refused"]
    assert site.account(1, "JobID") == ["1", "1.batch", "1.0"]


def test_bcast_runs_a_copy(site):
    (site.work / site.script("show.sh", "echo $0")).chmod(0o755)
    script = "srun --bcast ./show.sh | xargs dirname; echo $SLURM_TMPDIR; srun --bcast=$PWD/copy ./show.sh"
    folder, scratch, named = site.play("--wrap", script).split()
    assert (folder, named) == (scratch, f"{site.work}/copy")


@pytest.mark.parametrize("cpus", [None, 64], ids=["bound", "slots"])
def test_cpu_bind(site, cpus):
    allowed = sorted(os.sched_getaffinity(0))
    require(len(allowed) > 1, "two CPUs")
    site.configure(cpus=cpus)
    first, second = map(str, allowed[:2])

    def bound(binding):
        said = site.out("srun", "-l", "-n", 2, f"--cpu-bind={binding}", "sh", "-c", ALLOWED)
        return [line.split()[1] for line in sorted(said.splitlines())]

    assert bound("threads") == [first, second]
    assert bound(f"map_cpu:{second},{first}") == [second, first]
    assert bound(f"quiet,mask_cpu:{1 << allowed[1]:#x}*2") == [second, second]
    assert len(set(bound("none"))) == 1
    assert f"mask {1 << allowed[0]:#x} set" in site.run("srun", "--cpu-bind=v,rank", "true").stderr
    assert "outside of job step allocation" in site.refusal("srun", "--cpu-bind=map_cpu:4000", "true")[1]
    assert 'argument "corse"' in site.refusal("srun", "--cpu-bind=corse", "true")[1]


def test_a_task_epilog_follows_each_task_and_leaves_its_status(site):
    (site.work / site.script("after", "cat task-$SLURM_PROCID > after-$SLURM_PROCID")).chmod(0o755)
    task = "echo $SLURM_PROCID > task-$SLURM_PROCID; exit 3"
    assert site.refusal("srun", "-n", 2, "--task-epilog=./after", "sh", "-c", task)[0] == 3
    assert [site.read(f"after-{number}") for number in (0, 1)] == ["0\n", "1\n"]
    assert "TaskEpilog: cannot run" in site.run("srun", "--task-epilog=absent", "true").stderr


def test_programs_between_colons(site):
    site.configure(cpus=4)
    show = ("sh", "-c", "echo $SLURM_PROCID of $SLURM_NTASKS: $0 $# ${SLURM_CPUS_PER_TASK:-1}")
    said = site.out("srun", "-n1", "-c2", *show, "a", ":", "-n2", *show, "b")
    assert sorted(said.splitlines()) == ["0 of 3: a 0 2", "1 of 3: b 0 1", "2 of 3: b 0 1"]
    assert site.account(1, "AllocCPUS", "-X") == ["4"]
    assert "--chdir=/ cannot differ" in site.refusal("srun", "true", ":", "-D", "/", "true")[1]


@pytest.mark.parametrize(
    "command",
    [
        "srun echo x",
        "srun yes",
        "srun -l -o /dev/full echo x",
        "sinfo",
        "stint cluster list",
        "sbatch --help",
        "stint cluster --help",
    ],
)
def test_output_that_cannot_be_written_fails_the_command(site, command):
    status, said = site.refusal("sh", "-c", f"{command} > /dev/full")
    assert (status, "No space left on device" in said) == (1, True)


def test_a_full_disk_fails_a_step_and_a_job_whose_report_is_lost(site, tmp_path):
    with private_disk(tmp_path / "disk", 1) as disk:
        assert "No space left" in site.play("--wrap", f"srun seq 1000000 > {disk}/numbers")
        (disk / "numbers").unlink()
        with full(disk):
            assert site.run("bsub", "-K", "-o", disk / "report", "true", check=False).returncode != 0
    assert [site.account(job, "State", "-X") for job in (1, 2)] == [["FAILED"]] * 2


@pytest.mark.release_build
def test_a_job_has_its_submitters_limits_whoever_started_the_controller(site):
    show = "ulimit -Hv; nice"
    own = site.out("sh", "-c", show)
    site.run("sh", "-c", "ulimit -v 400000; nice -n 15 squeue")
    assert site.play("--wrap", show).strip() == site.out("srun", "sh", "-c", show) == own
    held = site.submit("--hold", "-o", "held", "--wrap", f"{show}; echo $(ps -o ppid= $PPID)")
    kill(site.controller_pid())
    site.run("sh", "-c", f"ulimit -v 400000; scontrol release {held}")
    site.finish(held)
    *limits, launcher = site.read("held").split()
    assert limits == own.split()
    lower = f"ulimit -v 900000; nice -n 3 sbatch --wait -o lower --wrap '{show}'"
    site.run("sh", "-c", lower)
    assert site.read("lower").split() == ["900000", str(min(19, int(limits[1]) + 3))]
    site.run("stint", "controller", "stop")
    wait_for(lambda: not alive(int(launcher)))


@pytest.mark.release_build
def test_a_job_that_cannot_have_them_says_so(site):
    job = site.submit("--hold", "-o", "out", "--wrap", "true")
    site.run("stint", "controller", "stop")
    site.run("sh", "-c", f"ulimit -v 400000; scontrol release {job}")
    site.finish(job)
    assert "lower limits or more niceness than its submitter" in site.read("out")


def test_no_hook_is_on_a_command_line(site):
    look = "cat /proc/[0-9]*/cmdline 2>/dev/null | grep -ac 'hook-s[e]cret' >> counts || :"
    for name in "prolog", "epilog":
        (site.home / name).write_text(f"TOKEN=hook-secret; {look}\n")
    site.configure('prolog = "prolog"\nepilog = "epilog"')
    site.run("sbatch", "--wait", "--wrap", "ls /proc/$$/fd | grep -c 9 >> counts || :")
    site.run("bsub", input="#BSUB -Ep 'TOKEN=hook-secret'\n" + look)
    site.finish(2)
    assert site.read("counts").split() == ["0"] * 6


@pytest.mark.parametrize(
    "lines",
    [
        ("#!/bin/bash", "set -eu", "source /etc/profile", "exec srun echo ours"),
        ("#!/bin/sh", ". /etc/profile", "srun echo ours"),
        ("#!/bin/sh", "bash -l -c 'srun echo ours'"),
        ("#!/bin/bash -l", "source /etc/profile", "sh -c 'srun echo ours'"),
        ("#!/bin/bash", "PATH=$PWD", "srun /bin/echo ours"),
    ],
    ids=["source", "sh", "login", "again", "emptied"],
)
def test_srun_is_ours_after_a_profile(site, tmp_path, lines):
    (tmp_path / "profile").write_text(f"export PATH={slurm_guard(tmp_path / 'another')}:/usr/bin:/bin\n")
    site.run(*with_mount("--bind", tmp_path / "profile", "/etc/profile"), "sinfo")
    assert site.play(input="\n".join(lines)) == "ours\n"


def test_the_users_own_bash_env_is_read_and_a_missing_command_is_as_usual(site):
    (site.work / "own").write_text("OWN=read\n")
    script = site.script("job.sh", "bash -c 'echo $OWN'", "absent-command; echo $?")
    read, complaint, status = site.play(script, env={"BASH_ENV": "$SLURM_SUBMIT_DIR/own"}).splitlines()
    assert (read, complaint.partition(": ")[2], status) == ("read", "line 3: absent-command: command not found", "127")


def test_the_gpu_file_names_the_jobs_own(site):
    site.configure("gpus = 4")
    site.submit("--gres=gpu:1", "--wrap", GATE)
    site.await_file("started")
    site.run("qsub", "-W", "block=true", "-o", "out", "-l", "select=1:ngpus=2", input="sed s/.*-gpu// $PBS_GPUFILE")
    assert site.read("out").split() == ["1", "2"]
