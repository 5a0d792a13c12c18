"""What a job may count on, whichever engine runs it."""

import os
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import wait_for
from places import Local, until

CANCELLED = f"CANCELLED by {os.getuid()}"


def start_gated(place, *options, before="true", then="true"):
    """A job that is known to run, and goes on once the gate opens."""
    site = place.site
    script = site.script("gated.sh", before, f"echo started >>{place.path('starts')}", until(place.path("go")), then)
    job = site.submit("-o", "out", *options, script)
    place.await_lines("starts", 1)
    site.await_state(job, "RUNNING")
    return job


def test_a_script_gets_its_arguments_and_variables_and_gives_its_streams_and_status(place):
    site = place.site
    script = site.script("job.sh", 'echo "$1|$2|$COLOUR|$SLURM_JOB_NAME"', "echo trouble >&2", "exit 3")
    arguments = ("-J", "a $b 'c'", "-o", "out-%j", "-e", "logs/err", script, "one two", "$(three)")
    job = site.submit(*arguments, env={"COLOUR": 'r"ed'})
    assert place.await_end(job) == ["FAILED|3:0"]
    assert (site.read(f"out-{job}"), site.read("logs/err")) == ("one two|$(three)|r\"ed|a $b 'c'\n", "trouble\n")
    wait_for(lambda: not place.mail(), 60)


def test_output_shows_while_the_job_runs_and_its_energy_is_on_record(place):
    job = start_gated(place, before="echo early", then="timeout 1.2 sh -c 'while :; do :; done'; echo late")
    assert place.await_lines("out", 1) == ["early"]
    place.open_gate()
    assert (place.await_end(job), place.lines("out")) == (["COMPLETED|0:0"], ["early", "late"])
    joules, source = place.site.account(job, "ConsumedEnergyRaw,EnergySource", "-X")[0].split("|")
    assert int(joules) > 0
    assert source in ("measured", "estimated", "mixed")


def test_each_task_of_an_array_runs_once_and_no_more_than_the_limit_at_a_time(place):
    log = place.path("log")
    body = f"echo +$SLURM_ARRAY_TASK_ID >>{log}; sleep 0.3; echo - >>{log}; echo $SLURM_ARRAY_TASK_MAX; "
    job = place.site.submit("--array=3-15:3%2", "-o", "out-%a", "--wrap", body + "[ $SLURM_ARRAY_TASK_ID != 9 ]")
    assert place.await_end(job) == ["COMPLETED|0:0"] * 2 + ["FAILED|1:0"] + ["COMPLETED|0:0"] * 2
    marks = place.lines("log")
    assert sorted(int(mark) for mark in marks if mark != "-") == [3, 6, 9, 12, 15]
    assert max(sum(-1 if mark == "-" else 1 for mark in marks[:end]) for end in range(len(marks))) <= 2
    assert [place.lines(f"out-{task}") for task in (3, 15)] == [["15"]] * 2


def test_jobs_wait_for_a_release_and_for_each_other(place):
    site, log = place.site, place.path("log")
    first = site.submit("--hold", "--wrap", f"echo first >>{log}")
    second = site.submit("-d", f"afterok:{first}", "--wrap", f"echo second >>{log}")
    never = site.submit("-d", f"afternotok:{first}", "--kill-on-invalid-dep=yes", "--wrap", f"echo never >>{log}")
    assert [site.queue(job, "%r") for job in (first, second)] == ["JobHeldUser", "Dependency"]
    site.run("scontrol", "release", first)
    assert (place.await_end(second), place.lines("log")) == (["COMPLETED|0:0"], ["first", "second"])
    assert place.await_end(never)[0].startswith("CANCELLED")


def test_a_cancelled_job_may_clear_up_and_its_waiting_tasks_never_start(place):
    site = place.site
    trap = "trap 'echo cleared up; exit' TERM"
    script = site.script("job.sh", trap, f"echo started >>{place.path('starts')}", until(place.path("go")))
    job = site.submit("--array=1-3%1", "-o", "out-%a", script)
    place.await_lines("starts", 1)
    site.await_state(f"{job}_1", "RUNNING")
    site.run("scancel", job)
    assert {row.split("|")[0] for row in place.await_end(job)} == {CANCELLED}
    assert "cleared up" in place.lines("out-1")
    wait_for(lambda: not place.mail(), 60)
    assert place.lines("starts") == ["started"]


def test_the_time_limit_ends_a_job(place):
    job = place.site.out("qsub", "-l", "walltime=2", "-j", "oe", "-o", "out", input="sleep 100\n").partition(".")[0]
    assert place.await_end(job)[0].startswith("TIMEOUT")
    assert "job killed: walltime" in place.site.read("out")


def test_a_signal_reaches_the_script_and_a_suspended_job_goes_on(place):
    site = place.site
    job = start_gated(place, before="trap 'echo signalled' USR1")
    site.run("scancel", "--batch", "--signal=USR1", job)
    assert place.await_lines("out", 1) == ["signalled"]
    site.run("scontrol", "suspend", job)
    assert site.queue(job) == "SUSPENDED"
    site.run("scontrol", "resume", job)
    place.open_gate()
    assert place.await_end(job) == ["COMPLETED|0:0"]


def test_a_requeued_job_runs_again_and_knows_it(place):
    job = start_gated(place, then='echo "restart $SLURM_RESTART_COUNT"')
    place.site.run("scontrol", "requeue", job)
    place.await_lines("starts", 2)
    place.open_gate()
    assert (place.await_end(job), place.lines("out")) == (["COMPLETED|0:0"], ["restart 1"])


def test_a_job_ends_with_no_controller_and_the_next_one_learns_of_it(place):
    job = start_gated(place, then=f"echo ended >{place.path('ended')}; echo done; exit 7")
    place.crash_controller()
    place.open_gate()
    place.await_lines("ended", 1)
    assert (place.await_end(job), place.lines("out")) == (["FAILED|7:0"], ["done"])


def test_a_script_of_two_nodes_runs_once_and_reaches_both_or_is_refused(place):
    site = place.site
    if isinstance(place, Local):
        assert "node" in site.refusal("sbatch", "-N2", "--wrap", "true")[1].lower()
        return
    job = site.submit("-p", place.wide, "-N2", "-o", "out", "--wrap", "echo once; srun sh -c 'echo $SLURM_NODEID'")
    assert (place.await_end(job), sorted(place.lines("out"))) == (["COMPLETED|0:0"], ["0", "1", "once"])
    assert site.account(job, "NNodes", "-X") == ["2"]


def test_pbs_and_lsf_scripts_run_as_they_were_written(place):
    site = place.site
    pbs = '#PBS -N mesh\n#PBS -l select=1:ncpus=2:mpiprocs=2\necho "$PBS_JOBNAME $(wc -l <"$PBS_NODEFILE")"\n'
    lsf = '#BSUB -J "scan[4-5]"\n#BSUB -o scan.%I\necho "task $LSB_JOBINDEX"\n'
    first = site.out("qsub", input=pbs).partition(".")[0]
    second = site.out("bsub", input=lsf).split("<")[1].partition(">")[0]
    assert place.await_end(first) + place.await_end(second) == ["COMPLETED|0:0"] * 3
    assert site.read(f"mesh.o{first}").splitlines()[-1] == "mesh 2"
    assert "task 5" in place.lines("scan.5")
    assert "Successfully completed." in place.lines("scan.5")


def test_each_job_runs_once_while_replies_are_lost_and_the_controller_is_killed(place):
    site = place.site
    body = f'echo "$SLURM_JOB_NAME.${{SLURM_ARRAY_TASK_ID:-0}}" >>{place.path("runs")}'
    site.run("sinfo")
    place.lose_replies()

    def submit_stream(stream):
        promised = []
        for number in range(6):
            name, tasks = f"job{stream}-{number}", 3 if number % 3 == 1 else 1
            array = ["--array=0-2"] * (tasks > 1)
            if site.run("sbatch", "-J", name, "-o", "/dev/null", *array, "--wrap", body, check=False).returncode == 0:
                promised += [f"{name}.{task}" for task in range(tasks)]
        return promised

    chance = random.Random(1)
    kills = 0
    with ThreadPoolExecutor(4) as pool:
        streams = [pool.submit(submit_stream, stream) for stream in range(4)]
        while kills < 6:
            time.sleep(chance.uniform(0, 0.6))  # any moment will do
            place.crash_controller()
            kills += 1
    promised = [run for stream in streams for run in stream.result()]

    def is_drained():
        listing = site.run("squeue", "-h", check=False)
        return listing.returncode == 0 and not listing.stdout

    wait_for(is_drained, 200)
    runs = place.lines("runs")
    assert len(promised) >= 30
    assert [run for run, count in Counter(runs).items() if count > 1] == []
    assert set(promised) - set(runs) == set()
    assert Counter(site.out("sacct", "-nPX", "-o", "State").split()) == {"COMPLETED": len(runs)}
    assert place.has_lost_replies()
