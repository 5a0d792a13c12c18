"""The listings: qstat, qselect and pbsnodes."""

import getpass
import json
import os
import time

from harness import GATE, wait_for
from pbs_user import GATED, HOST

USER = getpass.getuser()


def fill(pbs):
    """One job runs, an array is queued, one job is held and one has finished."""
    pbs.ended(pbs.qsub("-N", "done"))
    pbs.qsub("-N", "mesh", "-l", "select=2:ncpus=1:mem=1gb,walltime=2:00:00", script=GATED)
    pbs.qsub("-N", "scan", "-J", "1-3")
    pbs.qsub("-N", "a-name-that-is-too-long", "-h")
    pbs.await_file("started")


def test_nothing_is_printed_for_no_job(pbs):
    assert [pbs.out("qstat", *words) for words in ((), ("-a",), ("-f",), ("-x",))] == [""] * 4
    listing = json.loads(pbs.out("qstat", "-f", "-F", "json"))
    assert abs(listing.pop("timestamp") - time.time()) < 60
    assert listing == {"pbs_version": "23.06.06", "pbs_server": "local"}


def test_the_usual_table(pbs):
    fill(pbs)
    row = "%-17s %-16s %-16s  %8s %1s %-16s"
    assert pbs.run("qstat").stdout.splitlines() == [
        "Job id            Name             User              Time Use S Queue",
        "----------------  ---------------- ----------------  -------- - -----",
        row % ("2.local", "mesh", USER, "00:00:00", "R", "local"),
        row % ("3[].local", "scan", USER, "0", "Q", "local"),
        row % ("4.local", "a-name-that-is-*", USER, "0", "H", "local"),
    ]
    ids = lambda *words: " ".join(row[0].removesuffix(".local") for row in pbs.rows(*words))  # noqa: E731
    assert (ids("-x"), ids("-J"), ids("-Jt")) == ("1 2 3[] 4", "3[]", "3[1] 3[2] 3[3]")
    assert (ids("-t"), ids("3[2-3]", "2.local@local")) == ("2 3[] 3[1] 3[2] 3[3] 4", "2 3[2] 3[3]")
    assert ids("local") == ids("@local") == ids("local@local") == ids("-w") == "2 3[] 4"


def test_the_second_table(pbs):
    fill(pbs)
    assert pbs.run("qstat", "-rn").stdout.splitlines() == [
        "",
        "local: ",
        "                                                            Req'd  Req'd   Elap",
        "Job ID          Username Queue    Jobname    SessID NDS TSK Memory Time  S Time",
        "--------------- -------- -------- ---------- ------ --- --- ------ ----- - -----",
        f"2.local         {USER:<8.8} local    mesh           --   2   2    2gb 02:00 R 00:00",
        f"   {HOST}/0+{HOST}/1",
    ]
    ids = lambda *words: [row[0] for row in pbs.rows(*words, header=4)]  # noqa: E731
    assert (ids("-i"), ids("-H"), ids("-u", "somebody")) == (["3[].local", "4.local"], ["1.local"], [])
    assert ids("-u", USER) == ids("-a") == ids("-wa") == ["2.local", "3[].local", "4.local"]
    assert pbs.out("qstat", "-s1", "4").endswith("H    -- Job held by its owner")


def test_a_finished_or_unknown_job_is_an_error_beside_the_others(pbs):
    fill(pbs)
    finished = "qstat: 1.local Job has finished, use -x or -H to obtain historical job information\n"
    assert pbs.refusal("qstat", "1") == (35, finished)
    assert (
        pbs.refusal("qstat", "9") == pbs.refusal("qstat", "-x", "9.local") == (153, "qstat: Unknown Job Id 9.local\n")
    )
    assert pbs.refusal("qstat", "3[7]") == (153, "qstat: Unknown Job Id 3[7].local\n")
    assert pbs.refusal("qstat", "gpu9") == pbs.refusal("qstat", "-Q", "gpu9") == (170, "qstat: Unknown queue gpu9\n")
    assert pbs.refusal("qstat", "1x") == (1, "qstat: illegally formed job identifier: 1x\n")
    done = pbs.run("qstat", "-f", "-F", "json", "2", "9", check=False)
    assert (done.returncode, list(json.loads(done.stdout)["Jobs"])) == (153, ["2.local"])


def test_an_array_has_begun_while_its_subjobs_end(pbs):
    pbs.qsub("-J", "1-5", "-l", "ncpus=2", script=f'[ "$PBS_ARRAY_INDEX" -le 2 ] && exit; {GATED}')
    pbs.await_file("started")
    assert "".join(row[4] for row in pbs.rows("-t")) == "BXXRQQ"
    assert [row[3] for row in pbs.rows("-p")] == ["40"]
    job = pbs.job("1[]")
    assert (job["array_state_count"], job["array_indices_submitted"], job["array_indices_remaining"]) == (
        *("Queued:2 Running:1 Exiting:0 Expired:2", "1-5", "4-5"),
    )
    assert job["Output_Path"].endswith("STDIN.o1.^array_index^")
    assert (pbs.rows("1[1]")[0][4], pbs.job("1[3]")["array_index"]) == ("X", 3)
    pbs.open_gate()
    assert pbs.ended("1[]")["array_state_count"] == "Queued:0 Running:0 Exiting:0 Expired:5"
    assert pbs.refusal("qstat", "-t", "1[]")[0] == 35


def test_the_full_listing_wraps_and_its_formats_agree(pbs):
    burn = "timeout 100 sh -c 'ulimit -t 2; while :; do :; done'; exit 0"
    job = pbs.ended(pbs.qsub("-N", "007", "-P", "12", "-v", f"LONG={'é' * 200},N=5,C='a,b'", script=burn))
    assert (job["Job_Name"], job["project"], job["Variable_List"]["N"], job["Exit_status"]) == ("007", "12", 5, 0)
    assert job["resources_used"]["cput"] in {"00:00:01", "00:00:02"}
    assert (job["resources_used"]["energy"] > 0, job["resources_used"]["energy_source"] != "") == (True, True)
    assert abs(time.mktime(time.strptime(job["stime"])) - time.time()) < 300
    wrapped, wide = (pbs.run("qstat", "-xf", *words, "1").stdout for words in ((), ("-w",)))
    assert max(len(line.expandtabs()) for line in wrapped.splitlines()) <= 79
    assert wrapped.replace("\n\t", "") == wide
    assert wide.startswith(f"Job Id: 1.local\n    Job_Name = 007\n    Job_Owner = {USER}@{HOST}\n")
    assert wide.endswith("\n\n")
    assert "    Variable_List = C=a\\,b,LONG=" in wide
    fields = pbs.out("qstat", "-xf", "-F", "dsv", "-D", ";", "1").split(";")
    assert (fields[0], len(fields)) == ("Job Id: 1.local", len(wide.strip().splitlines()))
    assert "job_state=F" in fields


def test_listings_stay_well_formed_whatever_a_job_holds(pbs):
    awkward = 'a "b"\\ \n\x01<&>|, é' + os.fsdecode(b"\xff")
    readable = awkward[:-1] + "\ufffd"
    pbs.submit("-H", "-J", awkward, "--wrap", "true")
    pbs.qsub("-h", "-A", awkward, "-v", "V,N,I", env={"V": awkward, "N": "nan", "I": "1e999"})
    jobs = json.loads(pbs.out("qstat", "-f", "-F", "json"), parse_constant=None)["Jobs"]
    assert jobs["1.local"]["Job_Name"] == jobs["2.local"]["Account_Name"] == readable
    assert [jobs["2.local"]["Variable_List"][name] for name in "VNI"] == [readable, "nan", "1e999"]
    assert [len(row) for row in pbs.rows()] == [6, 6]
    assert len(pbs.out("qstat", "-f", "-F", "dsv").splitlines()) == 2
    assert all(line[:1] in {"J", " ", "\t", ""} for line in pbs.out("qstat", "-f").split("\n"))


def test_queues_and_the_server_count_their_jobs(pbs):
    fill(pbs)
    assert pbs.out("qstat", "-Q").splitlines() == [
        "Queue              Max   Tot Ena Str   Que   Run   Hld   Wat   Trn   Ext Type",
        "---------------- ----- ----- --- --- ----- ----- ----- ----- ----- ----- ----",
        "local                0     3 yes yes     1     1     1     0     0     0 Exe*",
    ]
    assert pbs.rows("-B") == [["local", "0", "3", "1", "1", "1", "0", "0", "0", "Active"]]
    assert pbs.rows("-q", header=4)[0] == ["local", "4gb", "--", "--", "1", "1", "2", "--", "E", "R"]
    assert json.loads(pbs.out("qstat", "-Qf", "-F", "json"))["Queue"]["local"]["resources_max"]["ncpus"] == 2
    assert json.loads(pbs.out("qstat", "-Bf", "-F", "json"))["Server"]["local"]["default_queue"] == "local"


def test_qselect_chooses_ids(pbs):
    fill(pbs)
    chosen = {"": "2 3[] 4", "-s QH": "3[] 4", "-N mesh": "2", "-H": "1", "-JT": "3[1] 3[2] 3[3]", "-u other": ""}
    assert {
        words: " ".join(pbs.out("qselect", *words.split()).split()).replace(".local", "") for words in chosen
    } == chosen


def test_pbsnodes_shows_the_machine_and_its_jobs(pbs):
    assert pbs.out("pbsnodes", "-a").splitlines()[:4] == [
        *(HOST, f"     Mom = {HOST}", "     ntype = PBS", "     state = free"),
    ]
    fill(pbs)
    assert "\n     jobs = 2.local/0, 2.local/1\n" in pbs.out("pbsnodes", HOST)
    node = json.loads(pbs.out("pbsnodes", "-a", "-F", "json"))["nodes"][HOST]
    assert (node["state"], node["jobs"], node["resources_available"]["ncpus"]) == ("job-busy", ["2.local"], 2)
    assert node["resources_assigned"] == {"mem": "2097152kb", "ncpus": 2}
    row = pbs.out("pbsnodes", "-aSjL").splitlines()[3].split()
    assert row == [HOST, "job-busy", "1", "1", "0", "2gb/4gb", "0/2", "0/0", "0/0", "2"]
    assert pbs.out("pbsnodes", "-aS").splitlines()[2].split()[-6:] == ["local", "4gb", "2", "0", "0", "--"]
    assert pbs.out("pbsnodes", "-l") == ""
    assert pbs.refusal("pbsnodes", "far") == (1, "Node: far,  Error: Unknown node\n")


def test_a_slurm_job_is_seen_awaited_and_deleted_and_the_reverse(pbs):
    pbs.submit("-J", "theirs", "-c", "1", "--mem=1G", "-t", "5", "-o", "out-%j", "--wrap", GATE)
    job = pbs.await_letter("1", "R")
    assert (job["Job_Name"], job["Output_Path"]) == ("theirs", f"{HOST}:{pbs.work}/out-1")
    assert (job["Resource_List"]["select"], job["Resource_List"]["walltime"]) == ("1:ncpus=1:mem=1gb", "00:05:00")
    ours = pbs.qsub("-N", "ours", "-W", "depend=afterany:1", script="sleep 100")
    assert pbs.queue("2", "%j %T %r") == "ours PENDING Dependency"
    assert f"StdOut={pbs.work}/ours.o2" in pbs.out("scontrol", "show", "job", "2")
    pbs.run("qdel", "1")
    pbs.await_letter(ours, "R")
    pbs.submit("-d", "afternotok:2", "--wrap", "true")
    pbs.run("scancel", "2")
    assert (pbs.ended(ours)["Exit_status"], pbs.ended("3")["Exit_status"]) == (271, 0)
    wait_for(lambda: pbs.account("1", "State", "-X")[0].startswith("CANCELLED"))
