"""bsub's forms and options, and what a job finds around it."""

import re
import shutil
import signal
import subprocess
import time

import pytest
from harness import GATE, Terminal, typed_at, wait_for
from lsf_jobs import await_status, details, field, finish, play, printed, refusal, statuses, submit


def test_the_reply_says_whether_the_queue_was_named(site):
    assert site.out("bsub", "-H", "true") == "Job <1> is submitted to default queue <local>."
    assert site.out("bsub", "-H", "-q", "local", "true") == "Job <2> is submitted to queue <local>."
    assert site.out("bsub", "-H", "-J", "a[1-3]", "true") == "Job <3> is submitted to default queue <local>."


def test_a_command_goes_through_a_shell_and_names_the_job(site):
    assert play(site, "echo one | tr a-z A-Z; echo $LSB_JOBID") == "ONE\n1\n"
    assert field(site, 1, "job_name") == "echo one | tr a-z A-Z; echo $LSB_JOBID"
    assert (
        play(site, "printf", "%s,", "two words", "it's $HOME", "", "$LSB_JOBID", "-n") == "two words,it's $HOME,,2,-n,"
    )
    play(site, "echo", "three", ">", "redirected")
    assert site.read("redirected") == "three\n"


def test_a_script_on_standard_input_is_kept_and_picks_its_interpreter(site):
    assert play(site, input="#!/usr/bin/awk -f\n#BSUB -J sums\nBEGIN { print 6 * 7 }\n") == "42\n"
    assert field(site, 1, "job_name") == "sums"
    assert play(site, input="source /dev/null && echo sourced\necho two\n") == "sourced\ntwo\n"
    assert field(site, 2, "job_name") == "source /dev/null && echo sourced;echo two"


def test_a_file_with_directives_is_read_and_copied(site):
    job = submit(site, "-H", site.script("job.sh", "#BSUB -J from-file -o out", 'echo "$1|$2"'), "a b", "c")
    (site.work / "job.sh").unlink()
    site.run("bresume", job)
    finish(site, job)
    assert (field(site, job, "job_name"), printed(site, "out")) == ("from-file", "a b|c\n")


def test_a_file_without_directives_runs_where_it_is(site):
    (site.work / site.script("plain.sh", 'echo "$0"')).chmod(0o755)
    assert play(site, "./plain.sh") == "./plain.sh\n"
    assert play(site, "-Zs", site.script("spooled.sh", "echo spooled")) == "spooled\n"


def test_a_site_can_turn_the_reading_of_files_off(site):
    (site.work / site.script("job.sh", "#BSUB -J unread", "echo ran")).chmod(0o755)
    site.env["LSB_BSUB_PARSE_SCRIPT"] = "N"
    assert play(site, "./job.sh") == "ran\n"
    assert field(site, 1, "job_name") == "./job.sh"
    assert "ignored: the #BSUB lines of ./job.sh" in site.at_terminal("bsub", "-H", "./job.sh")


def test_a_terminal_is_prompted_for_the_script(site):
    with Terminal() as terminal:
        bsub = site.start("bsub", "-o", "out", stdin=terminal.device)
        terminal.type("echo typed\n\x04")
        assert bsub.communicate(timeout=30)[0] == "bsub> bsub> Job <1> is submitted to default queue <local>.\n"
    finish(site, 1)
    assert printed(site, "out") == "typed\n"


def test_the_command_line_beats_the_script(site):
    script = "#BSUB -J script -W 10 -q nowhere -R 'span[hosts=1] rusage[mem=100]'\ntrue\n"
    job = submit(site, "-H", "-J", "line", "-q", "local", "-n2", "-Rrusage[mem=300]", input=script)
    shown = details(site, job)
    wanted = {"JobName": "line", "TimeLimit": "00:10:00", "NumCPUs": "2", "MinMemoryNode": "300M"}
    assert {name: shown[name] for name in wanted} == wanted


def test_a_job_has_its_submitters_shell_and_lsfs_variables(site):
    script = 'env; echo "umask=$(umask)"; echo "input=$(cat)"; echo "file=$(xargs < $LSB_DJOB_HOSTFILE)"'
    options = ("-n", 2, "-J", "mesh", "-P", "wind", "-e", "err", "-g", "/a")
    said = play(site, *options, script, env={"MINE": "x y"}, umask=0o027)
    found = dict(line.partition("=")[::2] for line in said.splitlines())
    host = field(site, 1, "first_host")
    wanted = {
        "MINE": "x y", "umask": "0027", "input": "", "PWD": str(site.work), "LS_SUBCWD": str(site.work),
        "LSB_JOBID": "1", "LSB_JOBINDEX": "0", "LSB_JOBNAME": "mesh", "LSB_QUEUE": "local", "LSB_PROJECT_NAME": "wind",
        "LSB_SUB_HOST": host, "LSB_DJOB_NUMPROC": "2", "LSB_MAX_NUM_PROCESSORS": "2", "LSB_HOSTS": f"{host} {host}",
        "LSB_MCPU_HOSTS": f"{host} 2", "file": f"{host} {host}", "LSB_JOBGROUP": "/a", "SLURM_JOB_ID": None,
        "LSB_OUTPUTFILE": str(site.work / "play-1.out"), "LSB_ERRORFILE": str(site.work / "err"),
    }  # fmt: skip
    assert {name: found.get(name) for name in wanted} == wanted
    assert not (site.work / found["LSB_DJOB_HOSTFILE"]).exists()


@pytest.mark.parametrize(
    ("options", "seen"),
    [
        (["-env", "none"], "- -"),
        (["-env", "all, ~A"], "- 2"),
        (["-env", "A"], "1 -"),
        (["-env", "all,B='x,y'"], "1 x,y"),
        (["-env", "none", "-env", "B=3"], "- 3"),
        (["-L", "/bin/bash"], "- -"),
    ],
)
def test_variables_can_be_chosen(site, options, seen):
    said = play(site, *options, "echo ${A--} ${B--}; bjobs -noheader -o stat", env={"A": "1", "B": "2"})
    assert said.splitlines()[-2:] == [seen, "RUN"]


def test_the_values_of_variables_stay_out_of_the_ledger(site):
    job = submit(site, "-H", "-env", "all,KEY=hunter2", "true")
    assert site.account(job, "SubmitLine%80") == ["bsub -H -env all,KEY=... true"]


def test_a_job_that_a_job_submits_is_not_taken_for_it(site):
    finish(site, submit(site, "-J", "outer[4]", "bsub -o inner 'echo $LSB_JOBINDEX ${LSB_JOBINDEX_END-none}'"))
    finish(site, 2)
    assert printed(site, "inner") == "0 none\n"


def test_an_array_numbers_its_elements_and_their_files(site):
    say = "echo $LSB_JOBID $LSB_JOBINDEX $LSB_JOBINDEX_END $LSB_JOBINDEX_STEP $LSB_JOBNAME"
    finish(site, submit(site, "-J", "scan[1-5:2]", "-o", "logs/%J.%I", say))
    assert [printed(site, f"logs/1.{index}") for index in (1, 3, 5)] == [f"1 {n} 5 2 scan[{n}]\n" for n in (1, 3, 5)]
    job = submit(site, "-J", "slow[1,2,20]%1", GATE)
    await_status(site, job, "RUN", "PEND", "PEND")
    assert field(site, f"{job}[20]", "pend_reason") == "The job array has reached its running element limit;"


def test_output_is_added_to_or_replaced(site):
    for streams, out, err in [
        (("-o", "out", "-e", "err"), "old\n1\n", "old\n2\n"),
        (("-oo", "out", "-eo", "err"), "1\n", "2\n"),
        (("-oo", "out", "-e", "err"), "1\n", "old\n2\n"),
        (("-o", "out", "-eo", "err"), "old\n1\n", "2\n"),
        (("-o", "out"), "old\n1\n2\n", "old\n"),
    ]:
        for name in ("out", "err"):
            (site.work / name).write_text("old\n")
        finish(site, submit(site, "-N", *streams, "echo 1; echo 2 >&2"))
        assert (site.read("out"), site.read("err")) == (out, err), streams


def test_output_that_lsf_would_mail_goes_to_a_file(site):
    finish(site, submit(site, "echo kept"))
    assert (printed(site, "lsf-1.out"), field(site, 1, "output_file")) == ("kept\n", str(site.work / "lsf-1.out"))
    finish(site, submit(site, "-J", "a[7]", "echo element"))
    assert printed(site, "lsf-2_7.out") == "element\n"


def test_files_are_found_from_the_jobs_own_folder(site):
    (site.work / "there/logs").mkdir(parents=True)
    (site.work / "there/in").write_text("given\n")
    finish(site, submit(site, "-cwd", "there", "-i", "in", "-o", "logs", "-e", "errors/", "cat; pwd >&2"))
    assert (printed(site, "there/logs/1.out"), site.read("there/errors/1.err")) == ("given\n", f"{site.work}/there\n")


def test_the_report_has_what_tools_look_for(site):
    finish(site, submit(site, "-J", "mesh", "-n", 2, "-R", "rusage[mem=200]", "-o", "out", "-e", "%J.err", "echo hi"))
    report = site.read("out")
    host = field(site, 1, "first_host")
    for line in (
        "Subject: Job 1: <mesh> in cluster <local> Done",
        f"<{site.work}> was used as the working directory.",
        "# LSBATCH: User input\necho hi",
        "Successfully completed.",
        "    Total Requested Memory :                     200.00 MB",
        "    Max Swap :                                   -",
        "The output (if any) is above this job summary.",
        "Read file <1.err> for stderr output of this job.",
    ):
        assert f"\n{line}\n" in report
    assert f"Job was executed on host(s) <2*{host}>, in queue <local>" in report
    assert re.search(r"CPU time : +\d+\.\d\d sec\.\n +Max Memory : +[1-9]\d* MB", report)
    finish(site, submit(site, "-oo", "out", "exit 3"))
    assert "> Exited\n" in site.read("out")
    assert "\nExited with exit code 3.\n" in site.read("out")


def test_a_killed_job_gets_sigint_and_says_so(site):
    job = submit(site, "-o", "out", "touch started; exec sleep 200")
    site.await_file("started")
    site.run("bkill", job)
    finish(site, job)
    assert "\nTERM_OWNER: job killed by owner.\nExited with exit code 130.\n" in site.read("out")
    assert (field(site, job, "exit_code"), statuses(site, job)) == ("130", ["EXIT"])


def test_the_run_limit_sends_sigusr2(site):
    bsub = site.start("bsub", "-K", "-W", 5, "-o", "out", "touch started; exec sleep 200")
    site.await_file("started")
    site.run("scontrol", "update", "JobId=1", "TimeLimit=-5")
    bsub.communicate(timeout=60)
    assert bsub.returncode == 140
    assert "\nTERM_RUNLIMIT: job killed after reaching LSF run time limit.\nExited with exit code 140.\n" in site.read(
        "out"
    )
    site.run("bwait", "-w", "exit(1, 140)")


def test_a_command_that_handles_a_signal_is_not_ended_by_it(site):
    site.script(
        "program", "trap 'echo URG; exit' URG", "trap 'echo USR1' USR1", "touch started", "while :; do sleep 0.05; done"
    )
    job = submit(site, "-W", 1, "-wa", "URG", "-wt", 1, "-o", "out", "-e", "err", "bash", "program")
    site.await_file("started")
    site.run("bkill", "-s", "USR1", job)
    finish(site, job)
    assert printed(site, "out") == "USR1\nURG\n"


def test_commands_and_copies_surround_the_job(site):
    (site.work / "it's").write_text("data\n")
    copies = ("-f", "it's > copy", "-f", "all << result")
    said = play(
        site, "-E", "echo before", "-Ep", "echo after $LSB_JOBEXIT_STAT", *copies, "cat copy | tee result; exit 2"
    )
    assert (said, site.read("all"), field(site, 1, "exit_code")) == ("before\ndata\nafter 512\n", "data\n", "2")
    assert play(site, "-E", "exit 7", "echo ran") == "The pre-execution command exited with exit code 7.\n"


def test_process_limits_are_set(site):
    assert play(site, "-c", "1:00", "-C", 0, "-S", "4MB", "-F", 2048, "ulimit -t; ulimit -c; ulimit -s").split() == [
        "3600",
        "0",
        "4096",
    ]


def test_scheduling_options_reach_the_job(site):
    year = time.localtime().tm_year + 2
    options = ("-b", f"{year}:3:4:5:06", "-t", f"{year}:3:5:00:00", "-sp", 70, "-r", "-x", "-Jd", "why", "-u", "a@b")
    shown = details(site, submit(site, *options, "-m", "localhost+2", "true"))
    wanted = {"EligibleTime": f"{year}-03-04T05:06:00", "Deadline": f"{year}-03-05T00:00:00", "Nice": "-20"}
    wanted |= {"Reason": "BeginTime", "Comment": "why", "ReqNodeList": "localhost"}
    assert {name: shown[name] for name in wanted} == wanted
    assert field(site, 1, "exclusive") == "Y"


def test_k_waits_and_gives_the_jobs_code(site):
    done = site.run("bsub", "-K", "exit 4", check=False)
    assert (done.returncode, done.stdout) == (4, "Job <1> is submitted to default queue <local>.\n")
    assert done.stderr == "<<Waiting for dispatch ...>>\n<<Job is finished>>\n"
    held = site.start("bsub", "-K", "-H", "true")
    assert held.stdout.readline().startswith("Job <2>")
    site.run("bkill", 2)
    held.communicate(timeout=30)
    assert held.returncode == 126


def test_an_interactive_job_has_this_shells_streams(site):
    done = site.run("bsub", "-I", "cat; echo $LSB_JOBID $LSB_INTERACTIVE >&2; exit 5", input="in\n", check=False)
    host = field(site, 1, "first_host")
    assert (done.returncode, done.stdout) == (5, "Job <1> is submitted to default queue <local>.\nin\n")
    assert done.stderr == f"<<Waiting for dispatch ...>>\n<<Starting on {host}>>\n1 Y\n"
    await_status(site, 1, "EXIT")
    assert site.out("bsub", "-n", 2, input="#!/bin/bash\n#BSUB -I\nblaunch echo hi\n").endswith("\nhi\nhi")
    assert list(site.work.iterdir()) == []


def test_an_interactive_shell_has_a_terminal(site):
    with typed_at(site, "bsub", "-Is", "sh") as (terminal, bsub):
        terminal.expect("<<Starting on")
        terminal.type('echo "job $LSB_JOBID, $(stty size)"\n')
        terminal.expect("job 1, 31 97")
        terminal.type("exit 6\n")
        assert bsub.wait(30) == 6


def test_an_interactive_job_that_is_given_up_leaves_the_queue(site):
    bsub = site.start("bsub", "-I", "-H", "true", stderr=subprocess.DEVNULL)
    bsub.stdout.readline()
    bsub.send_signal(signal.SIGINT)
    bsub.communicate(timeout=30)
    assert bsub.returncode == 126
    wait_for(lambda: statuses(site, 1) == ["EXIT"])


def test_blaunch_runs_on_slots_or_hosts(site):
    (site.work / "hosts").write_bytes(b"\xef\xbb\xbflocalhost # first\r\nlocalhost\r\n")
    script = """
        host=${LSB_HOSTS%% *}
        blaunch 'echo slot $LSF_PM_TASKID' | sort
        echo piped | blaunch $host cat
        echo piped | blaunch $host -n cat
        blaunch -z "$host $host $host" echo z | xargs
        blaunch -u hosts -no-shell echo '$u' | xargs
        blaunch $host exit 9; echo $?
        blaunch -z elsewhere true; echo $?
    """
    wanted = [
        "slot 1",
        "slot 2",
        "piped",
        "z z z",
        "$u $u",
        "9",
        "elsewhere: The host is not allocated to the job",
        "255",
    ]
    assert play(site, "-n", 2, input=script).splitlines() == wanted
    assert refusal(site, "blaunch", "true") == "blaunch: it runs only inside a job that bsub submitted"


REFUSALS = {
    ("-q", "gpu9"): "gpu9: No such queue",
    ("-n", "3"): "Too many processors requested",
    ("-n", "2", "-R", "span[ptile=1]"): "Too many processors requested",
    ("-n", "0"): "0: Bad argument for option -n",
    ("-R", "rusage[mem=9G]"): "MEMLIMIT: Cannot exceed queue's hard limit(s)",
    ("-gpu", "num=64"): "GPU: Cannot exceed queue's hard limit(s)",
    ("-gpu", "count=1"): "count=1: Bad GPU requirement syntax",
    ("-R", "rusage[mem=1"): "rusage[mem=1: Bad resource requirement syntax",
    ("-R", "select[avx512]"): "avx512: Unknown resource in the resource requirement",
    ("-R", "rusage[matlab=1]"): "matlab: Unknown resource in the resource requirement",
    ("-m", "n99"): "n99: Bad host name, host group name or cluster name",
    ("-W", "1:00:00"): "1:00:00: Bad time specification",
    ("-b", "25:00"): "25:00: Bad time specification",
    ("-J", "a[0-3]"): "a[0-3]: Bad job name",
    ("-J", "a[1-9999999]"): "a[1-9999999]: Bad job name: the limit for array indices, and for their number, is 4000000",
    ("-w", "done(1"): "done(1: Dependency condition syntax error",
    ("-w", "ended(99)"): "ended(99): No matching job found",
    ("-w", "nobody"): "nobody: No matching job found",
    ("-k", "dir"): "-k: Not supported: jobs are not checkpointed or migrated",
    ("-I", "-K"): "-I: An interactive job cannot be an array, or be used with -K",
    ("\u2013q", "local"): "\u2013q: Illegal option (it has an en dash (U+2013); type it again in plain text)",
}


def test_refusals_have_lsfs_words_and_make_no_job(site):
    for options, reason in REFUSALS.items():
        assert refusal(site, "bsub", *options, "true") == f"{reason}. Job not submitted."
    assert refusal(site, "bsub") == "No command is specified. Job not submitted."
    assert refusal(site, "bsub", "--mem=1", "true").startswith("bsub: --mem=1: Illegal option\n")
    assert refusal(site, "bsub", "-q").startswith("bsub: option requires an argument -- q\n")
    assert site.run("bjobs", "-a").stderr == "No job found\n"


def test_a_terminal_is_told_where_the_fault_is(site):
    said = site.at_terminal("bsub", site.script("job.sh", "#BSUB -W 1:00:00", "true"))
    assert said.splitlines()[1] == "bsub: job.sh:2: it is MINUTES or HOURS:MINUTES, with no seconds"


def test_another_sites_names_can_be_set_aside(site):
    site.configure('aliases = { "*" = "local" }')
    options = ("-q", "hpc gpuv100", "-m", "n-62-1", "-R", "select[avx2 && model==Xeon] rusage[matlab=1]", "-U", "r1")
    assert play(site, *options, "echo ran") == "ran\n"
    assert site.out("bjobs", "-a", "-q", "hpc", "-noheader", "-o", "jobid queue") == "1 local"


def test_every_command_explains_itself(site):
    names = re.findall(r"^  (b\w+)", site.out("stint", "--help"), re.MULTILINE)
    assert len(names) == 14
    for name in names:
        assert shutil.which(name, path=site.bin)
        assert site.out(name, "-h").startswith(f"Usage: {name} ")
        assert site.out(name, "-V").startswith("stint ")
