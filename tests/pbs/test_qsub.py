"""What a job from qsub finds, and what qsub says."""

import signal
import stat
import time

import pytest
from harness import Terminal, wait_for
from pbs_user import GATED, HOST


def variables(user, *arguments):
    return dict(line.partition("=")[::2] for line in user.output(*arguments, script="env"))


def test_a_job_starts_at_home_and_leaves_two_private_files(pbs):
    assert pbs.submit_file("pwd; echo oops >&2; exit 3\n").stdout == "1.local\n"
    assert pbs.ended("1.local")["Exit_status"] == 3
    assert (pbs.read("job.sh.o1"), pbs.read("job.sh.e1")) == (f"{pbs.user_home}\n", "oops\n")
    assert stat.S_IMODE((pbs.work / "job.sh.o1").stat().st_mode) == 0o600
    assert pbs.output("-W", "umask=027", script="umask") == ["0027"]


def test_scripts_come_from_standard_input_and_programs_after_dashes(pbs):
    assert [pbs.qsub(*words, script="echo hi") for words in ((), ("-",), ("-z",))] == ["1.local", "2.local", ""]
    pbs.ended(pbs.qsub("--", "printf", "%s|", "a  b", "$HOME", "-l"))
    assert pbs.read("STDIN.o4") == "a  b|$HOME|-l|"
    pbs.ended("2")
    assert pbs.read("STDIN.o2") == "hi\n"
    assert pbs.out("qsub", "--version") == "pbs_version = 23.06.06"


def test_the_interpreter_is_the_first_lines_and_else_the_shell(pbs):
    assert pbs.output(script='#!/usr/bin/awk -f\nBEGIN { print "awk" }') == ["awk"]
    assert pbs.output("-S", "/bin/bash", script='a=(x y); echo "${a[1]}"') == ["y"]
    assert pbs.output("-S", "/bin/sh@elsewhere,/bin/cat", script="not a command") == ["not a command"]


def test_the_profile_is_read_unless_the_job_has_a_path(pbs):
    (pbs.user_home / ".profile").write_text("greet() { echo hello; }\nexport SITE=ours\nPATH=/opt/ours:/usr/bin:/bin\n")
    said = pbs.output("-S", "/bin/bash", script="greet; echo $SITE; echo $PATH; command -v pbsdsh")
    assert said == ["hello", "ours", f"{pbs.home}/bin:/opt/ours:/usr/bin:/bin", f"{pbs.home}/bin/pbsdsh"]
    assert pbs.output(script="#!/bin/sh\necho $SITE") == ["ours"]
    assert pbs.output("-V", script='echo "${SITE-none} $PATH"') == [f"none {pbs.env['PATH']}"]


def test_what_a_prolog_adds_outlasts_the_profile(pbs):
    (pbs.home / "modules.sh").write_text('module() { echo "loaded $2"; }\nPATH=/opt/site:$PATH\n')
    pbs.configure('prolog = "modules.sh"')
    assert pbs.output(script="#!/bin/bash\nmodule load gcc; echo ${PATH%%:*}") == ["loaded gcc", "/opt/site"]


def test_a_job_has_pbss_variables_and_none_of_the_submitters(pbs):
    pbs.env |= {"MINE": "1", "TZ": "UTC"}
    seen = variables(pbs, "-N", "mesh", "-A", "lab", "-l", "select=1:ncpus=2,walltime=1:00")
    wanted = {
        "PBS_JOBID": "1.local",
        "PBS_JOBNAME": "mesh",
        "PBS_QUEUE": "local",
        "PBS_O_QUEUE": "local",
        "PBS_ACCOUNT": "lab",
        "PBS_ENVIRONMENT": "PBS_BATCH",
        "PBS_JOBDIR": str(pbs.user_home),
        "PBS_O_HOME": str(pbs.user_home),
        "PBS_O_WORKDIR": str(pbs.work),
        "PBS_O_HOST": HOST,
        "PBS_O_PATH": pbs.env["PATH"],
        "PBS_O_TZ": "UTC",
        "PBS_O_SYSTEM": "Linux",
        "PBS_NODENUM": "0",
        "PBS_TASKNUM": "1",
        "PBS_NP": "2",
        "PBS_WALLTIME": "60",
        "NCPUS": "2",
        "OMP_NUM_THREADS": "2",
        "MINE": None,
        "SLURM_JOB_ID": None,
        "PBS_ARRAY_INDEX": None,
    }
    assert {name: seen.get(name) for name in wanted} == wanted
    assert variables(pbs, "-l", "select=1:ncpus=2:ompthreads=1")["OMP_NUM_THREADS"] == "1"


def test_tmpdir_is_the_jobs_own_and_goes_with_it(pbs):
    [folder] = pbs.output(script='touch "$TMPDIR/made" && ls -d "$TMPDIR"')
    assert not (pbs.work / folder).exists()


def test_variables_are_passed_by_name_and_their_values_stay_out_of_the_ledger(pbs):
    pbs.env |= {"A": "from the shell", "OTHER": "x", "BASH_FUNC_f%%": "() { echo function; }"}
    seen = variables(pbs, "-v", "A, B=hunter2,C='x,y'", "-vD=it's=1\\,2,E=")
    assert [seen.get(name) for name in ("A", "B", "C", "D", "E", "OTHER")] == [
        *("from the shell", "hunter2", "x,y", "it's=1,2", "", None)
    ]
    job = pbs.job("1")
    assert (job["Variable_List"]["B"], job["Variable_List"]["C"]) == ("hunter2", "x,y")
    assert job["Submit_arguments"].endswith("-v A,B=...,C=... -vD=...,E=...")
    assert not any(b"hunter2" in path.read_bytes() for path in pbs.home.glob("ledger*") if path.is_file())
    assert pbs.output("-V", "-S", "/bin/bash", script="echo $OTHER; f") == ["x", "function"]


def test_the_node_file_has_a_line_for_each_process(pbs):
    lines = {"select=2": 2, "select=1:ncpus=2": 1, "select=2:mpiprocs=3": 6, "nodes=1:ppn=2": 2, "procs=2": 2}
    assert {text: pbs.output("-l", text, script='cat "$PBS_NODEFILE"') for text in lines} == {
        text: [HOST] * count for text, count in lines.items()
    }


def test_output_goes_where_pbs_puts_it(pbs):
    (pbs.work / "logs").mkdir()
    (pbs.work / "old").write_text("replaced\n" * 9)
    for words in (("-o", "logs", "-e", "logs/"), ("-j", "eo"), ("-o", "head:old", "-e", "new/err"), ("-k", "o")):
        pbs.qsub("-N", "j", "-W", "block=true", *words, script="echo out; echo err >&2")
    assert (pbs.read("logs/1.local.OU"), pbs.read("logs/1.local.ER")) == ("out\n", "err\n")
    assert (pbs.read("j.e2"), pbs.read("old"), pbs.read("new/err")) == ("out\nerr\n", "out\n", "err\n")
    assert (pbs.user_home / "j.o4").read_text() == "out\n"
    assert pbs.files() == ["j.e2", "j.e4", "logs", "new", "old"]


def test_files_are_removed_only_after_success(pbs):
    for words, script in ((("-R", "oe"), "true"), (("-R", "oe"), "false"), (("-R", "e", "-j", "oe"), "true")):
        pbs.ended(pbs.qsub("-N", "j", *words, script=script))
    assert pbs.files() == ["j.e2", "j.o2", "j.o3"]


def test_a_job_whose_files_cannot_be_opened_says_why(pbs):
    (pbs.work / "file").touch()
    job = pbs.ended(pbs.qsub("-o", "file/out"))
    assert (job["Exit_status"], "file/out" in job["comment"]) == (-1, True)


def test_a_subjob_has_its_index_and_files(pbs):
    assert pbs.qsub("-N", "a", "-J", "0-4:2", script="echo $PBS_JOBID $PBS_ARRAY_ID $PBS_ARRAY_INDEX") == "1[].local"
    assert pbs.ended("1[]")["Exit_status"] == 0
    assert [pbs.read(f"a.o1.{index}") for index in (0, 2, 4)] == [f"1[{n}].local 1[].local {n}\n" for n in (0, 2, 4)]
    job = pbs.qsub(
        "-J", "1-2", "-j", "oe", "-o", "n^array_index^", script="echo $PBS_ARRAYID; exit $((PBS_ARRAYID - 1))"
    )
    assert pbs.ended(job)["Exit_status"] == 1
    assert (pbs.read("n1"), pbs.read("n2")) == ("1\n", "2\n")


@pytest.mark.parametrize("limit", [("-J", "1-3%1"), ("-J", "1-3", "-W", "max_run_subjobs=1"), ("-t", "1-3%1")])
def test_an_arrays_limit_holds(pbs, limit):
    job = pbs.qsub(*limit, script=GATED)
    pbs.await_file("started")
    assert pbs.job(job)["array_state_count"] == "Queued:2 Running:1 Exiting:0 Expired:0"
    assert "concurrent running subjobs" in pbs.job("1[3]")["comment"]


def test_torques_options_work_without_the_setting(pbs):
    (pbs.work / "there").mkdir()
    script = 'echo "$PWD|$PBS_O_INITDIR|$PBS_ARRAYID|$1|$2"'
    pbs.ended(pbs.qsub("-N", "t", "-t", "7,9", "-d", "there", "-F", "a 'b c'", script=script))
    assert pbs.read("t.o1-9") == f"{pbs.work}/there|{pbs.work}/there|9|a|b c\n"
    assert pbs.output("-w", "there", "-n", script="echo $PBS_O_WORKDIR; nproc")[0] == f"{pbs.work}/there"
    assert pbs.account("3", "AllocCPUS", "-X") == ["2"]


def test_an_overrun_is_killed_with_pbss_notice(pbs):
    job = pbs.qsub("-l", "walltime=1", script="sleep 100")
    assert pbs.ended(job)["Exit_status"] == -29
    words = pbs.read("STDIN.e1").split()
    assert words[:5] + words[6:9] == ["=>>", "PBS:", "job", "killed:", "walltime", "exceeded", "limit", "1"]
    assert int(words[5]) > 1


def test_limits_of_a_process_are_set(pbs):
    said = pbs.output("-l", "cput=1:00,file=1mb,nice=19", script="#!/bin/bash\nulimit -t; ulimit -f; nice")
    assert said == ["60", "1024", "19"]


def test_block_gives_the_jobs_status(pbs):
    done = pbs.run("qsub", "-W", "block=true", input="exit 7", check=False)
    assert (done.returncode, done.stdout, done.stderr) == (7, "1.local\n", "")
    waiting = pbs.start("qsub", "-h", "-W", "block=true", "--", "true")
    pbs.run("qdel", waiting.stdout.readline().strip())
    assert (waiting.wait(30), waiting.stderr.read()) == (3, "qsub: 2.local was deleted before it ran\n")


def test_block_outlasts_the_controller_and_an_interrupt_deletes_the_job(pbs):
    waiting = pbs.start("qsub", "-W", "block=true", "--", "sh", "-c", f"{GATED}; exit 5")
    pbs.await_file("started")
    pbs.run("stint", "controller", "stop")
    pbs.open_gate()
    assert waiting.wait(60) == 5
    waiting = pbs.start("qsub", "-h", "-W", "block=true", "--", "true")
    job = waiting.stdout.readline().strip()
    waiting.send_signal(signal.SIGTERM)
    assert (waiting.wait(30), waiting.stderr.read()) == (2, f"qsub: wait for job {job} interrupted by signal 15\n")
    assert pbs.job(job)["job_state"] == "F"


def test_a_start_time_makes_it_wait(pbs):
    later = time.localtime(time.time() + 7200)
    job = pbs.job(pbs.qsub("-a", time.strftime("%H%M.%S", later)))
    assert (job["job_state"], job["Execution_Time"]) == ("W", time.asctime(later))
    pbs.run("qalter", "-a", "200001010000", "1")
    assert pbs.ended("1")["Exit_status"] == 0


def test_a_higher_priority_starts_first(pbs):
    pbs.qsub("-l", "ncpus=2", script=GATED)
    jobs = [pbs.qsub("-l", "ncpus=2", "-p", p, script=f"echo {p} >> $PBS_O_WORKDIR/order") for p in ("-5", "0", "+9")]
    pbs.open_gate()
    pbs.ended(jobs[0])
    assert pbs.read("order").split() == ["+9", "0", "-5"]


def test_files_are_staged_through_a_sandbox(pbs):
    (pbs.work / "data").write_text("3 4\n")
    staging = f"stagein=in@localhost:{pbs.work}/data,stageout=*.sum@{HOST}:{pbs.work}/sums/"
    [sandbox] = pbs.output(
        "-W", "sandbox=PRIVATE", "-W", staging, script="pwd; tr ' ' + < in > a.sum; touch b.sum junk"
    )
    assert sandbox.startswith(f"{pbs.user_home}/pbs.1.")
    assert (pbs.files("sums"), pbs.read("sums/a.sum"), list(pbs.user_home.iterdir())) == (
        ["a.sum", "b.sum"],
        "3+4\n",
        [],
    )


def test_staging_that_fails_loses_nothing(pbs):
    job = pbs.ended(pbs.qsub("-W", "stagein=in@localhost:/no/such/file", script="touch ran"))
    assert (job["Exit_status"], "cannot copy /no/such/file" in job["comment"]) == (-1, True)
    [complaint] = pbs.output("-W", "sandbox=private,stageout=result@localhost:/dev/null/x", script="echo 1 > result")
    [kept] = pbs.user_home.iterdir()
    assert complaint.endswith(f"the job's files are in {kept}")
    assert (kept / "result").read_text() == "1\n"


def test_a_job_can_submit_the_next(pbs):
    pbs.script("next.sh", 'echo "${PBS_ARRAY_INDEX-none} $PBS_JOBID $PBS_O_WORKDIR"')
    pbs.ended(pbs.qsub("-t", "5", script='cd "$PBS_O_WORKDIR"; qsub -V -W depend=afterok:$PBS_JOBID next.sh'))
    pbs.ended("2")
    assert pbs.read("next.sh.o2") == f"none 2.local {pbs.work}\n"


def test_an_interactive_job_is_a_shell_at_a_terminal(pbs):
    with Terminal() as terminal:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
        session = pbs.start("qsub", "-I", "-l", "select=2", **streams)
        terminal.expect("qsub: waiting for job 1.local to start\nqsub: job 1.local ready\n")
        terminal.type('echo "[$PBS_ENVIRONMENT $PWD $(pbsdsh echo x | xargs)]"; tty\n')
        terminal.expect(f"[PBS_INTERACTIVE {pbs.user_home} x x]\n/dev/pts/")
        assert pbs.job("1")["interactive"] == "True"
        terminal.type("exit\n")
        terminal.expect("qsub: job 1.local completed\n")
        assert session.wait(30) == 0
    assert (pbs.ended("1")["Exit_status"], pbs.files()) == (0, [])


@pytest.mark.parametrize("words", [("--", "sh", "-c", "cat; exit 4"), ("-x", "cat; exit 4")])
def test_an_interactive_command_has_our_streams(pbs, words):
    done = pbs.run("qsub", "-I", *words, input="typed\n", check=False)
    assert (done.returncode, done.stdout.splitlines()[3], done.stderr) == (4, "typed", "")


def test_an_interactive_job_that_is_deleted_while_it_waits(pbs):
    waiting = pbs.start("qsub", "-I", "-h")
    wait_for(pbs.jobs)
    pbs.run("qdel", "1")
    assert (waiting.wait(30), waiting.stderr.read()) == (1, "qsub: job 1.local apparently deleted\n")


REFUSALS = {
    "-q gpu9": (170, "Unknown queue"),
    "-l jobfs=1gb": (187, "Unknown resource: jobfs"),
    "-l nodes=1:bigmem": (187, "Unknown resource: bigmem"),
    "-l mem=4GiB": (166, "Illegal attribute or resource value Resource_List.mem"),
    "-l walltime=1:00:00:00": (166, "Illegal attribute or resource value Resource_List.walltime"),
    "-l select=0": (166, "Illegal attribute or resource value Resource_List.select"),
    "-l place=pack:scatter": (166, "Illegal attribute or resource value Resource_List.place"),
    "-l select=1:host=far": (166, "Illegal attribute or resource value host=far"),
    "-l select=1:ncpus=3": (188, "Job violates queue and/or server resource limits"),
    "-l select=1:mem=5gb": (188, "Job violates queue and/or server resource limits"),
    "-l select=2,place=scatter": (188, "Job violates queue and/or server resource limits"),
    "-l nodes=2": (188, "Job violates queue and/or server resource limits"),
    "-l select=1000000:ncpus=1000000": (188, "Job violates queue and/or server resource limits"),
    "-l select=1,nodes=1": (6, "Cannot be used with select or place: nodes"),
    "-l select=1,mem=1gb": (5, '"-lresource=" cannot be used with "select" or "place", resource is: mem'),
    "-l select=1:walltime=5": (4, 'Resource invalid in "select" specification: walltime'),
    "-J 1-1": (2, "illegal -J value"),
    "-J 5": (2, "illegal -J value"),
    "-J 1,3": (2, "illegal -J value"),
    "-J 1-99999999": (3, "Array job exceeds server or queue size limit"),
    "-J 1-2 -I": (2, "interactive and array job submission cannot be used together"),
    "-N a/b": (2, "illegal -N value"),
    f"-N {'n' * 231}": (2, "illegal -N value"),
    "-j o": (2, "illegal -j value"),
    "-p 1024": (2, "illegal -p value"),
    "-a 2460": (2, "illegal -a value"),
    "-r yes": (2, "illegal -r value"),
    "-W depend=afterok": (2, "illegal -W value"),
    "-W depend=afterok:99": (153, "Unknown Job Id in depend: there is no job 99"),
    "-W colour=red": (154, "Undefined attribute colour"),
    "-W stagein=a@far:b": (166, "Illegal attribute or resource value for staging: far is not this machine"),
    "-u nobody-else": (175, "Bad UID for job execution"),
    "-v NOT_SET": (1, "cannot send environment with the job"),
    "-q local@far": (1, "cannot connect to server: No cluster 'far' known by database."),
    "-Z": (2, "invalid option -- 'Z'"),
    "missing.sh": (1, "script file:: No such file or directory"),
    "job.sh argument": (2, "'argument' is one word too many: a script takes arguments only by -F"),
}


def test_refusals_have_pbss_text_and_status(pbs):
    for words, (status, message) in REFUSALS.items():
        seen, text = pbs.refusal("qsub", *words.split(), input="true")
        assert (seen, text.splitlines()[0]) == (status, f"qsub: {message}"), words
    assert pbs.jobs("-x") == {}
    assert "the job needs 3 CPUs, and this machine has 2" in pbs.at_terminal("qsub", "-l", "ncpus=3", "--", "true")
    assert pbs.refusal("qstat", env={"STINT_PBS": "sge"}) == (
        2,
        "qstat: STINT_PBS is 'sge'; it must be pro or torque\n",
    )
