"""Dependencies, and the commands that act on jobs."""

import pytest
from harness import wait_for
from pbs_user import GATED, HOST


def letters(pbs, *arguments):
    return "".join(row[4] for row in pbs.rows("-x", *arguments))


def outcomes(pbs, jobs):
    """Each job's exit status once it has ended, which is None for one that was deleted before it ran."""
    return [pbs.ended(job).get("Exit_status") for job in jobs]


def after(pbs, depend, *arguments, script="true"):
    return pbs.qsub("-W", f"depend={depend}", *arguments, script=script)


def test_a_dependent_is_held_and_then_runs_or_is_deleted(pbs):
    first = pbs.qsub("-h", script=f"{GATED}; exit 1")
    jobs = [after(pbs, f"{kind}:{first}") for kind in ("after", "afterok", "afternotok", "afterany")]
    job = pbs.job(jobs[1])
    assert (job["job_state"], job["Hold_Types"], job["depend"]) == ("H", "s", "afterok:1.local")
    pbs.run("qrls", first)
    pbs.ended(jobs[0])
    assert letters(pbs) == "RFHHH"
    pbs.open_gate()
    assert outcomes(pbs, jobs) == [0, None, 0, 0]
    assert pbs.job(jobs[1])["comment"] == "Job deleted as result of dependency"


def test_every_part_must_hold_and_a_deleted_job_meets_none(pbs):
    good, doomed = pbs.qsub(), pbs.qsub("-h")
    jobs = [after(pbs, text) for text in (f"afterok:{good}:{doomed}", f"afterok:{good},afterany:{doomed}")]
    pbs.ended(good)
    assert letters(pbs, *jobs) == "HH"
    pbs.run("qdel", doomed)
    assert outcomes(pbs, jobs) == [None, None]


def test_before_fills_the_places_that_on_keeps(pbs):
    last = after(pbs, "on:2", script="cat $PBS_O_WORKDIR/order")
    pbs.ended(after(pbs, f"beforeok:{last}", script="echo one >> $PBS_O_WORKDIR/order"))
    assert (pbs.job(last)["job_state"], pbs.job(last)["depend"]) == ("H", "on:1")
    after(pbs, f"beforeany:{last}", script="echo two >> $PBS_O_WORKDIR/order; false")
    assert outcomes(pbs, [last]) == [0]
    assert pbs.read("STDIN.o1") == "one\ntwo\n"


def test_of_rivals_one_runs(pbs):
    first = pbs.qsub("-h")
    assert outcomes(pbs, [after(pbs, f"runone:{first}"), first]) == [0, None]


def test_arrays_are_awaited_whole_by_subjob_or_by_count(pbs):
    array = pbs.qsub("-t", "1-3%1", "-h", script=f'[ "$PBS_ARRAYID" = 3 ] || exit 0; {GATED}')
    early = [after(pbs, text) for text in ("afterokarray:1[][2]", "afterok:1[1].local")]
    late = [after(pbs, f"{kind}:{array}") for kind in ("afterok", "afteranyarray", "afternotokarray")]
    pbs.run("qrls", array)
    assert (outcomes(pbs, early), letters(pbs, *late)) == ([0, 0], "HHH")
    pbs.open_gate()
    assert outcomes(pbs, late) == [0, 0, None]


def test_qdel_terminates_and_says_what_it_cannot(pbs):
    running = pbs.qsub(script=f"trap 'echo cleaned; exit 0' TERM; {GATED}")
    pbs.await_file("started")
    done = pbs.run("qdel", "9", running, "x", "8.local", check=False)
    assert (done.returncode, done.stdout) == (153, "")
    assert sorted(done.stderr.splitlines()) == [
        "qdel: Unknown Job Id 8.local",
        "qdel: Unknown Job Id 9.local",
        "qdel: illegally formed job identifier: x",
    ]
    assert (pbs.ended(running)["Exit_status"], pbs.read("STDIN.o1")) == (271, "cleaned\n")
    assert pbs.refusal("qdel", "1") == (35, "qdel: Job has finished 1.local\n")
    assert pbs.run("qdel", "-x", "1").stderr == ""
    assert pbs.refusal("qdel")[0] == 2


def test_force_kills_a_job_that_ignores_sigterm(pbs):
    pbs.configure("kill_wait = 600")
    job = pbs.qsub(script=f"trap '' TERM; {GATED}")
    pbs.await_file("started")
    pbs.run("qdel", job)
    assert letters(pbs) == "E"
    pbs.run("qdel", "-W", "force", job)
    assert pbs.ended(job)["Exit_status"] == 265


def test_qdel_takes_subjobs_ranges_arrays_and_all(pbs):
    pbs.qsub("-h", "-J", "1-6")
    pbs.run("qdel", "1[1]", "1[3-4].local")
    pbs.run("qdel", "-t", "6", "1[]")
    assert letters(pbs, "-t") == "HXHXXHX"
    pbs.run("qdel", "1[]")
    pbs.qsub("-h")
    pbs.run("qdel", "all")
    assert letters(pbs) == "FF"


def test_each_kind_of_hold_is_released_by_its_own_letter(pbs):
    job = after(pbs, "on:1")
    steps = {"qhold": "us", "qhold -h o": "uos", "qrls": "os", "qrls -h s": "o", "qalter -h u": "u"}
    for command, holds in steps.items():
        assert pbs.out(*command.split(), job) == ""
        assert (pbs.job(job)["job_state"], pbs.job(job)["Hold_Types"]) == ("H", holds), command
    pbs.run("qrls", job)
    assert outcomes(pbs, [job]) == [0]
    assert pbs.refusal("qhold", job) == (35, "qhold: Job has finished 1.local\n")
    assert pbs.refusal("qrls", "9") == (153, "qrls: Unknown Job Id 9.local\n")


def test_a_running_job_keeps_running_when_held(pbs):
    job = pbs.qsub(script=GATED)
    pbs.await_file("started")
    pbs.run("qhold", job)
    assert (pbs.job(job)["job_state"], pbs.job(job)["Hold_Types"]) == ("R", "u")


def test_qalter_changes_a_job_that_waits(pbs):
    job = pbs.qsub(
        "-h", "-N", "old", "-l", "nodes=1,walltime=10:00", script="echo $PBS_JOBNAME $NCPUS $PBS_ACCOUNT >&2"
    )
    pbs.run("qalter", "-N", "new", "-A", "lab", "-j", "oe", "-l", "select=1:ncpus=2", "-p", "7", "-r", "n", job)
    seen = pbs.job(job)
    assert (seen["Priority"], seen["Rerunable"], seen["Resource_List"]["walltime"]) == (7, "False", "00:10:00")
    assert "nodes" not in seen["Resource_List"]
    assert pbs.refusal("qalter", "-l", "jobfs=1", job) == (187, "qalter: Unknown resource: jobfs\n")
    assert pbs.refusal("qalter", "-W", f"depend=afterok:{job}", job)[0] == 166
    pbs.run("qalter", "-h", "n", job)
    pbs.ended(job)
    assert (pbs.files(), pbs.read("old.o1")) == (["old.o1"], "new 2 lab\n")


def test_qalter_changes_only_the_limit_of_a_job_that_runs(pbs):
    job = pbs.qsub("-l", "walltime=10:00", script=GATED)
    pbs.await_file("started")
    for words in (("-l", "ncpus=2"), ("-o", "other"), ("-j", "oe")):
        status, message = pbs.refusal("qalter", *words, job)
        assert (status, message.startswith("qalter: Cannot modify attribute while job running")) == (167, True)
    pbs.run("qalter", "-l", "walltime=1", job)
    assert outcomes(pbs, [job]) == [-29]
    assert "exceeded limit 1\n" in pbs.read("STDIN.e1")


def test_qalter_leaves_the_rest_of_another_dialects_job(pbs):
    pbs.submit("-H", "-c", "2", "--wrap", "true")
    pbs.run("qalter", "-l", "walltime=5:00", "-N", "renamed", "1")
    assert pbs.queue("1", "%j %l %C") == "renamed 5:00 2"
    assert "can be changed only in a job from qsub" in pbs.refusal("qalter", "-j", "oe", "1")[1]


def test_qsig_and_qrerun(pbs):
    pbs.configure("requeue_delay = 0")
    job = pbs.qsub(script=f"trap 'echo > signalled' USR1; {GATED}")
    pbs.await_file("started")
    pbs.run("qsig", "-s", "SIGUSR1", job)
    pbs.await_file("signalled")
    pbs.run("qsig", "-s", "suspend", job)
    assert letters(pbs) == "S"
    pbs.run("qsig", "-s", "resume", job)
    pbs.run("qrerun", job)
    wait_for(lambda: pbs.job(job).get("run_count") == 2)
    assert pbs.refusal("qsig", pbs.qsub("-h")) == (168, "qsig: Request invalid for state of job 2.local\n")


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        ("", "0 1 2"),
        ("-s", "0 1 2"),
        ("-c 2", "0 1"),
        ("-c 5", "0 0 1 1 2"),
        ("-n 1", "1"),
        ("-u", "0"),
        (f"-h {HOST}", "0"),
    ],
)
def test_pbsdsh_runs_a_copy_for_each_line_it_is_told(pbs, words, lines):
    script = f"cd /; pbsdsh {words} -- sh -c 'echo $PBS_VNODENUM $PBS_NODENUM $PBS_JOBID $PWD' | sort"
    said = pbs.output("-l", "select=1:mpiprocs=3", script=script)
    assert said == [f"{line} 0 1.local {pbs.user_home}" for line in lines.split()]


def test_pbsdsh_reports_failures_and_need_not_wait(pbs):
    said = pbs.output("-l", "select=2", script="pbsdsh sh -c 'exit $((PBS_VNODENUM * 3))'; echo $?")
    assert said == ["pbsdsh: task 0x00000001 exit status 3", "0"]
    copy = "until [ -e go ]; do sleep 0.05; done; touch done"
    assert pbs.output(script=f"pbsdsh -o sh -c '{copy}'; touch go; until [ -e done ]; do sleep 0.05; done") == []
    assert pbs.refusal("pbsdsh", "true") == (1, "pbsdsh: not executing under PBS\n")
