"""bjobs, bhist, bqueues and bhosts."""

import json
import os
import re

import pytest
from harness import GATE
from lsf_jobs import field, finish, records, refusal, submit

HEADER = "JOBID   USER    STAT  QUEUE      FROM_HOST   EXEC_HOST   JOB_NAME   SUBMIT_TIME"


@pytest.fixture
def busy(site):
    """1 is done, 2 failed, 3 is held, 4 runs on both slots, and the two elements of 5 wait."""
    finish(site, submit(site, "-J", "fine", "true"))
    finish(site, submit(site, "-J", "broken", "-P", "wind", "exit 3"))
    submit(site, "-H", "-J", "a-very-long-name", "true")
    submit(site, "-n", 2, "-J", "mesh", "-W", 90, "-R", "span[hosts=1]", GATE)
    site.await_file("started")
    submit(site, "-J", "scan[1-2]", "true")
    return site


def listed(site, *options):
    return site.out("bjobs", "-noheader", "-o", "name", *options).split()


def test_the_table_has_lsfs_columns(busy):
    user, host = field(busy, 4, "user"), field(busy, 4, "first_host")
    header, *rows = busy.out("bjobs").splitlines()
    assert header == HEADER
    assert all(re.fullmatch(r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d", row[68:]) for row in rows)
    wanted = [(4, "RUN", f"2*{host}", "mesh"), (3, "PSUSP", "", "*long-name")]
    wanted += [(5, "PEND", "", "scan[1]"), (5, "PEND", "", "scan[2]")]
    assert [row[:68] for row in rows] == [
        f"{job:<7} {user:7.7} {stat:5} local      {host:11.11} {where:11.11} {name:10} "
        for job, stat, where, name in wanted
    ]
    assert busy.out("bjobs", "-w", 3).splitlines()[1].split()[:7] == [
        "3",
        user,
        "PSUSP",
        "local",
        host,
        "-",
        "a-very-long-name",
    ]


def test_options_choose_jobs(busy):
    for options, names in {
        "-a": "mesh a-very-long-name scan[1] scan[2] fine broken",
        "-d": "fine broken",
        "-r": "mesh",
        "-p": "a-very-long-name scan[1] scan[2]",
        "-s": "a-very-long-name",
        "-aP wind": "broken",
        "-J scan[2]": "scan[2]",
        "-a -J *n*e": "a-very-long-name fine",
        "-uall -r -q local": "mesh",
        "-u somebody-else": "",
        f"-m {field(busy, 4, 'first_host')}": "mesh",
        "5[2] 1 4": "mesh scan[2] fine",
    }.items():
        assert listed(busy, *options.split()) == names.split(), options
    assert busy.out("bjobs", "-p", "5[1]").splitlines()[2] == " Not enough job slot(s);"


def test_a_format_sets_widths_and_delimiter(busy):
    assert busy.out("bjobs", "-o", "id STAT exit_code", 1, 2) == "JOBID STAT EXIT_CODE\n1 DONE -\n2 EXIT 3"
    assert (
        busy.out("bjobs", "-o", "jobid: name:4 stat:-6 delimiter='|'", 2) == "JOBID  |JOB_|  STAT\n2      |brok|  EXIT"
    )
    assert busy.out("bjobs", 2, env={"LSB_BJOBS_FORMAT": "project"}) == "PROJ_NAME\nwind"
    assert refusal(busy, "bjobs", "-o", "jobid colour") == "colour: Not a valid field name in the format string"


def test_every_field_can_be_shown_and_absent_is_not_zero(busy):
    names = busy.at_terminal("bjobs", "-o", "?").partition("the fields are ")[2]
    running, held, done = records(busy, names, 1, 3, 4)
    assert list(running) == names.upper().split()
    assert re.fullmatch(r"[1-9]\d* Mbytes", done["MAX_MEM"])
    assert re.fullmatch(r"\d+\.\d second\(s\)", running["CPU_USED"])
    assert os.path.exists(f"/proc/{running['PIDS'].split(',')[0]}")
    assert (running["SLOTS"], running["RUNTIMELIMIT"], running["FINISH_TIME"][-2:]) == ("2", "90.0", " L")
    assert {held[name] for name in ("CPU_USED", "MAX_MEM", "START_TIME", "EXEC_HOST", "EXIT_CODE", "SLOTS")} == {""}


def test_json_has_lsfs_shape(busy):
    text = busy.out("bjobs", "-o", "jobid exit_code", "-json", 1, 2, 99)
    assert text.startswith('{\n  "COMMAND":"bjobs",\n  "JOBS":3,\n  "RECORDS":[\n    {\n      "JOBID":"1",\n')
    assert json.loads(text)["RECORDS"] == [
        {"JOBID": "1", "EXIT_CODE": ""},
        {"JOBID": "2", "EXIT_CODE": "3"},
        {"JOBID": "99", "ERROR": "Job <99> is not found"},
    ]


def test_json_is_valid_and_a_row_is_one_line_whatever_a_name_holds(site):
    name = b'"q\\ \n\t\x01\x1b%s{} \xc3\xa9\xf0\x9f\x99\x82 \xff\xc3'
    submit(site, "-H", "-J", os.fsdecode(name), "-Jd", os.fsdecode(name), "true")
    assert records(site, "name description") == [
        dict.fromkeys(("JOB_NAME", "JOB_DESCRIPTION"), name.decode(errors="replace"))
    ]
    for options in ([], ["-w"], ["-o", "name:14"]):
        assert len(site.out("bjobs", *options).splitlines()) == 2


def test_nothing_to_show_is_said_on_standard_error(site):
    def outcome(*options, **variables):
        done = site.run("bjobs", *options, check=False, env=variables)
        return done.returncode, done.stdout, done.stderr

    assert outcome() == (0, "", "No unfinished job found\n")
    assert outcome("-r") == (0, "", "No running job found\n")
    assert outcome(9) == (255, "", "Job <9> is not found\n")
    assert outcome("-o", "jobid", 9) == (0, "", "Job <9> is not found\n")
    assert outcome(LSB_BJOBS_CONSISTENT_EXIT_CODE="Y")[0] == 255
    assert outcome("-o", "jobid", 9, LSB_BJOBS_CONSISTENT_EXIT_CODE="Y")[0] == 255
    assert records(site, "jobid") == []


def test_the_long_form_is_prose(busy):
    unbroken = busy.out("bjobs", "-UF", 2)
    user = field(busy, 2, "user")
    assert unbroken.startswith(
        f"Job <2>, Job Name <broken>, User <{user}>, Project <wind>, Status <EXIT>, Queue <local>, Command <exit 3>\n"
    )
    assert re.search(r"\d\d:\d\d:\d\d: Exited with exit code 3\. The CPU time used is \d+\.\d seconds\.", unbroken)
    broken = busy.out("bjobs", "-l", 2)
    assert max(map(len, broken.splitlines())) == 79
    assert broken.replace("\n" + " " * 21, "") == unbroken
    assert " RUNLIMIT\n 90.0 min" in busy.out("bjobs", "-l", 4)
    assert " PENDING REASONS:\n The job was suspended by the user while pending;" in busy.out("bjobs", "-l", 3)


def test_arrays_are_summed_up(busy):
    busy.run("bkill", "5[1]")
    assert busy.out("bjobs", "-A").splitlines() == [
        "JOBID    ARRAY_SPEC  OWNER   NJOBS PEND DONE  RUN EXIT SSUSP USUSP PSUSP",
        f"5        scan[1-2]   {field(busy, 4, 'user'):7.7}     2    1    0    0    1     0     0     0",
    ]


def test_bhist_has_finished_jobs(busy):
    title, header, *rows = busy.out("bhist", "-d").splitlines()
    assert title == "Summary of time in seconds spent in various states:"
    assert " ".join(header.split()) == "JOBID USER JOB_NAME PEND PSUSP RUN USUSP SSUSP UNKWN TOTAL"
    assert [row.split()[2] for row in rows] == ["fine", "broken"]
    assert all(sum(map(int, row.split()[3:-1])) == int(row.split()[-1]) for row in rows)
    assert "Done successfully." in busy.out("bhist", "-UF", 1)
    assert refusal(busy, "bhist", 99) == "No matching job found"


def test_queues_and_hosts_count_slots(busy):
    host = field(busy, 4, "first_host")
    assert busy.out("bqueues").splitlines() == [
        "QUEUE_NAME      PRIO STATUS          MAX JL/U JL/P JL/H NJOBS  PEND   RUN  SUSP",
        "local            30  Open:Active       -    -    -    -     5     3     2     0",
    ]
    assert busy.out("bhosts", "-noheader", "-o", "status max", host) == "closed_Full 2"
    assert busy.out("bhosts", "-noheader").split()[1:6] == ["closed", "-", "2", "2", "2"]
    busy.run("bstop", 5, 4)
    assert busy.out("bhosts").splitlines() == [
        "HOST_NAME          STATUS       JL/U    MAX  NJOBS    RUN  SSUSP  USUSP    RSV",
        f"{host:18.18} ok              -      2      2      0      0      2      0",
    ]
    assert json.loads(busy.out("bqueues", "-o", "queue_name susp max", "-json", "local")) == {
        "COMMAND": "bqueues",
        "QUEUES": 1,
        "RECORDS": [{"QUEUE_NAME": "local", "SUSP": "2", "MAX": ""}],
    }
    assert "This is the default queue." in busy.out("bqueues", "-l")
    assert "MEMORY: 4096M" in busy.out("bhosts", "-l")
    assert refusal(busy, "bqueues", "gpu9") == "gpu9: No such queue"
    assert refusal(busy, "bhosts", "n99") == "n99: Bad host name, host group name or cluster name"
