"""Dependencies, and the commands that wait for jobs, end them, suspend them and look into them."""

from harness import GATE, process_state, wait_for
from lsf_jobs import await_status, field, finish, records, refusal, statuses, submit

NEVER = "Dependency condition invalid or never satisfied;"


def test_conditions_decide_which_jobs_run(site):
    good = submit(site, "-H", "-J", "good one", "true")
    bad = submit(site, "-H", "-J", "bad", "exit 3")
    runs = {
        good: True,
        "bad": False,
        f"done({good}) && exit({bad})": True,
        f"done({bad}) || post_done('good one')": True,
        f"exit({bad}, 3) && exit(bad, >= 2)": True,
        f"exit({bad}, != 3)": False,
        f"ended({bad}) && !done({bad})": True,
        f"started({good}) && (done(b*) || exit(g*))": False,
    }
    jobs = {text: submit(site, "-J", "waits", "-w", text, "true") for text in runs}
    assert {record["STAT"] for record in records(site, "stat", *jobs.values())} == {"PEND"}
    assert field(site, jobs["bad"], "pend_reason") == "Job dependency condition not satisfied;"
    site.run("bresume", good, bad)
    for text, job in jobs.items():
        if runs[text]:
            await_status(site, job, "DONE")
        else:
            wait_for(lambda job=job: field(site, job, "pend_reason") == NEVER)
    last = list(jobs.values())[-1]
    assert site.queue(last, "%E") == "after:1(fulfilled),(afterok:2(failed)?afternotok:1(failed))"
    assert field(site, last, "dependency") == list(jobs)[-1]


def test_a_name_means_every_job_that_has_it(site):
    first, second = (submit(site, "-H", "-J", "part", "true") for _ in range(2))
    last = submit(site, "-w", "done(part)", "true")
    site.run("bresume", second)
    finish(site, second)
    assert statuses(site, last) == ["PEND"]
    site.run("bresume", first)
    await_status(site, last, "DONE")


def test_an_orphan_is_ended_if_it_asks_to_be(site):
    orphan = submit(site, "-ti", "-w", submit(site, "false"), "true")
    await_status(site, orphan, "EXIT")
    assert field(site, orphan, "exit_reason").startswith("TERM_ORPHAN_SYSTEM")


def test_elements_are_paired_and_counted(site):
    array = submit(site, "-H", "-J", "a[1-3]", "test $LSB_JOBINDEX != 2")
    paired = submit(site, "-J", "b[1-3]", "-w", "done(a[*])", "true")
    single = submit(site, "-w", f"done({array}[3])", "true")
    counted = submit(site, "-w", f"numdone({array}, >= 2) && numended({array}, *)", "true")
    site.run("bresume", f"{array}[3]")
    await_status(site, paired, "PEND", "PEND", "DONE")
    await_status(site, single, "DONE")
    assert statuses(site, counted) == ["PEND"]
    site.run("bresume", array)
    await_status(site, counted, "DONE")
    await_status(site, paired, "PEND", "DONE", "DONE")
    assert field(site, f"{paired}[2]", "pend_reason") == NEVER
    assert "two arrays with the same indices" in refusal(site, "bsub", "-J", "c[1-4]", "-w", "a[*]", "true")


def test_bwait_ends_when_its_condition_is_decided(site):
    job = submit(site, GATE + "; exit 1")
    site.run("bwait", "-w", f"started({job})")
    ended = site.start("bwait", "-w", f"ended({job})", "-t", 5)
    done = site.start("bwait", "-w", f"done({job})")
    site.run("stint", "controller", "stop")
    assert (ended.poll(), done.poll()) == (None, None)
    site.open_gate()
    assert (ended.communicate(timeout=30), ended.returncode) == (("", ""), 0)
    assert (done.communicate(timeout=30), done.returncode) == (("", "done(1): Wait condition is never satisfied\n"), 2)
    assert refusal(site, "bwait", "-w", "ended(9)") == "ended(9): No matching job found"
    assert refusal(site, "bwait", "-w", job, "-t", 0) == "0: Bad timeout: it is from 1 to 525600 minutes"


def test_bkill_says_what_became_of_each_job(site):
    over = submit(site, "true")
    finish(site, over)
    array = submit(site, "-H", "-J", "a[1-4]", "true")
    done = site.run("bkill", "-C", "wrong input", f"{array}[2-3]", over, 99, check=False)
    assert (done.returncode, done.stdout) == (255, "Job <2[2-3]> is being terminated\n")
    assert done.stderr == "Job <1>: Job has already finished\nJob <99>: No matching job found\n"
    assert statuses(site, array) == ["PSUSP", "PSUSP", "EXIT", "EXIT"]
    assert [field(site, f"{array}[{index}]", "kill_reason") for index in (1, 2)] == ["", "wrong input"]
    assert refusal(site, "bkill", "mesh") == "mesh: Illegal job ID"
    assert refusal(site, "bkill", "-s", "NOPE", array) == "NOPE: Illegal signal value"
    assert refusal(site, "bkill").startswith("bkill: a job ID or one of")
    assert site.out("bkill", "-l").startswith("HUP INT QUIT")


def test_bkill_chooses_by_its_options(site):
    for options in ("-J a1", "-J a2", "-J b -g /x/y", "-J c -g /xx", "-J d", "-J e", "-J f"):
        submit(site, "-H", *options.split(), "true")

    def killed(*options):
        return sorted(int(line.split("<")[1].split(">")[0]) for line in site.out("bkill", *options).splitlines())

    assert killed("-q", "local") == [7]
    assert killed("-J", "a*") == [1, 2]
    assert killed("-g", "/x", 0) == [3]
    assert refusal(site, "bkill", "-stat", "run", 0) == "No unfinished job found"
    assert refusal(site, "bkill", "-J", "a*") == "No matching job found"
    assert killed(0) == [4, 5, 6]


def test_signals_come_in_turn_or_as_asked(site):
    site.configure("kill_wait = 6")
    traps = "; ".join(f"trap 'echo {name} >> got' {name}" for name in ("USR1", "INT", "TERM"))
    job = submit(site, f"{traps}; touch started; while :; do sleep 0.05; done")
    site.await_file("started")
    assert site.out("bkill", "-s", "USR1", job) == "Job <1> is being signaled"
    site.await_line("got")
    site.run("bkill", job)
    finish(site, job)
    assert (site.read("got").split(), field(site, job, "exit_code")) == (["USR1", "INT", "TERM"], "137")
    assert refusal(site, "bkill", "-s", "USR1", submit(site, "-H", "true")) == "Job <2>: Job has not started yet"


def test_sigkill_does_not_wait(site):
    site.configure("kill_wait = 600")
    job = submit(site, "trap '' INT TERM; touch started; sleep 200")
    site.await_file("started")
    assert site.out("bkill", "-r", job) == "Job <1> is being terminated"
    await_status(site, job, "EXIT")


def test_bstop_holds_what_waits_and_suspends_what_runs(site):
    job = submit(site, "-J", "a[1-2]%1", f"echo $$ > pid; {GATE}")
    [pid] = site.await_line("pid")
    assert site.out("bstop", job) == "Job <1> is being stopped"
    assert statuses(site, job) == ["USUSP", "PSUSP"]
    wait_for(lambda: process_state(pid) in "TD")
    assert site.out("bjobs", "-s").splitlines()[2] == " The job was suspended by user;"
    assert site.out("bresume", job) == "Job <1> is being resumed"
    assert statuses(site, job) == ["RUN", "PEND"]
    site.open_gate()
    await_status(site, job, "DONE", "DONE")
    assert refusal(site, "bstop", job) == "Job <1>: Job has already finished"


def test_bpeek_shows_the_output_so_far(site):
    job = submit(site, "-N", "-H", "-e", "err", f"echo out; echo err >&2; {GATE}; echo more")
    assert refusal(site, "bpeek", job) == "Job <1> : Not yet started."
    site.run("bresume", job)
    site.await_file("started")
    assert site.out("bpeek") == "<< output from stdout >>\nout\n\n<< output from stderr >>\nerr"
    follower = site.start("bpeek", "-f", job)
    assert follower.stdout.readline() == "<< output from stdout >>\n"
    site.open_gate()
    assert follower.stdout.read() == "out\nmore\n\n<< output from stderr >>\nerr\n"
    assert follower.wait(30) == 0
    assert refusal(site, "bpeek", job) == "Job <1> : Already finished."
    assert refusal(site, "bpeek", 9) == "Job <9> is not found"


def test_slurms_jobs_are_seen_awaited_and_ended(site):
    job = site.submit("-J", "theirs", "-c", 2, "-o", "%x-%j.log", "--wrap", f"echo hello; {GATE}")
    site.await_file("started")
    [record] = records(site, "name stat slots output_file", job)
    assert list(record.values()) == ["theirs", "RUN", "2", str(site.work / "theirs-1.log")]
    assert "\nhello\n" in site.out("bpeek", job)
    after = submit(site, "-w", "exit(theirs)", "true")
    site.run("bkill", job)
    site.run("bwait", "-w", f"done({after})")
    assert site.account(job, "State", "-X")[0].startswith("CANCELLED")


def test_pbs_and_lsf_see_await_and_end_each_others_jobs(site):
    site.run("qsub", "-h", "-N", "theirs", "-J", "1-2", input="true\n")
    job = submit(site, "-J", "ours", "-w", "numexit(theirs, *)", GATE)
    assert site.out("bjobs", "-noheader", "-o", "name stat", 1).splitlines() == ["theirs[1] PSUSP", "theirs[2] PSUSP"]
    site.run("bkill", "-J", "theirs")
    site.await_file("started")
    assert site.out("qstat", job).splitlines()[2].split()[1::3] == ["ours", "R"]
    site.run("qsub", "-W", f"depend=afternotok:{job}", input="true\n")
    site.run("qdel", job)
    site.run("bwait", "-w", "done(STDIN)")


def test_slurm_sees_awaits_and_ends_lsfs_jobs(site):
    job = submit(site, "-J", "ours[2]", "-o", "%J.%I", GATE)
    site.await_file("started")
    assert site.queue(job, "%i %j %T") == "1_2 ours RUNNING"
    assert f"StdOut={site.work}/1.2" in site.out("scontrol", "show", "job", job)
    after = site.submit("-d", f"afternotok:{job}", "--wrap", "true")
    site.run("scancel", job)
    await_status(site, after, "DONE")
    assert "TERM_OWNER" in site.read("1.2")
