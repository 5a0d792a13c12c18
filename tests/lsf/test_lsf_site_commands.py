"""bmod, bacct, the commands that describe a cluster, and forms that tools read."""

import json
import re

from harness import GATE, wait_for


def fields(site, job, names):
    return site.out("bjobs", "-noheader", "-o", f"{names} delimiter='|'", job)


def test_bmod_changes_what_it_names_and_keeps_the_rest(site):
    (site.work / "errors").write_text("kept\n")
    site.run("bsub", "-H", "-R", "rusage[mem=300]", "-W", 5, "-o", "old", "-e", "errors", "echo ran")
    assert site.out("bmod", "-n", 2, "-J", "fit", "-Wn", "-oo", "new", 1) == "Parameters of job <1> are being changed"
    assert site.queue(1, "%j %C %m %l") == "fit 2 300M UNLIMITED"
    assert site.refusal("bmod", "-q", "far", 1) == (255, "No such queue. Job not modified.\n")
    site.run("bresume", 1)
    site.finish(1)
    assert (site.read("new").startswith("ran\n"), site.read("errors")) == (True, "kept\n")


def test_bmod_of_a_running_job_and_of_an_array(site):
    site.run("bsub", "-W", 5, GATE)
    site.run("bsub", "-H", "-J", "a[1-9]", "true")
    site.await_file("started")
    site.run("bmod", "-W", "1:00", 1)
    site.run("bmod", "-J", "%3", 2)
    assert (site.queue(1, "%l"), site.queue(2, "%i")) == ("1:00:00", "2_[1-9%3]")
    assert "already started" in site.refusal("bmod", "-n", 2, 1)[1]


def test_bacct_and_bhist_sum_up(site):
    site.run("bsub", "-K", "true")
    site.run("bsub", "-K", "false", check=False)
    assert re.search(r"done jobs: +1 +Total number of exited jobs: +1", site.out("bacct"))
    assert ["Completed <done>" in site.out("bacct", "-l", job) for job in (1, 2)] == [True, False]
    assert re.search(r"done jobs: +0 ", site.out("bacct", "-e", "-C", ".-1,"))
    assert site.refusal("bacct", "-C", "2001/1/1,2001/1/2") == (255, "No matching job found\n")
    *_, title, states, seconds = site.out("bhist", "-l", 1).splitlines()
    assert title.startswith("Summary of time in seconds")
    assert len(states.split()) == len(seconds.split()) == 7


def test_bkill_d_records_a_job_as_done(site):
    site.run("bsub", GATE)
    site.run("bsub", "-w", "done(1)", "touch followed")
    site.await_file("started")
    site.run("bkill", "-d", 1)
    site.await_file("followed")
    assert fields(site, 1, "stat exit_code") == "DONE|-"


def test_each_value_of_bjobs_capital_w_is_one_word(site):
    site.run("bsub", "-J", "demo", "-W", 10, GATE)
    site.run("bsub", "-H", "-J", "held", "true")
    site.await_file("started")
    header, running, held = (line.split() for line in site.out("bjobs", "-a", "-w", "-W").splitlines())
    assert len(header) == len(running) == len(held) == 15
    assert re.fullmatch(r"\d\d/\d\d-\d\d:\d\d:\d\d default \d{3}:\d\d:\d\d\.\d\d \d+ 0", " ".join(running[7:12]))
    assert re.fullmatch(
        r"\d+\.\d\d% L\|00:00:\d\d", site.out("bjobs", "-hms", "-noheader", "-o", "%complete run_time delimiter='|'", 1)
    )
    assert [job["STAT"] for job in json.loads(site.out("bjobs", "-json"))["RECORDS"]] == ["RUN", "PSUSP"]
    wait_for(lambda: re.fullmatch(r"\d+ Kbytes *", fields(site, 1, "max_mem:20:K")))
    assert len(json.loads(site.out("bjobs", "-json", "-o", "all", 1))["RECORDS"][0]) > 100


def test_the_affinity_file_has_each_slots_cpus(site):
    site.configure(cpus=4)
    site.run(
        "bsub", "-K", "-N", "-o", "out", "-n", 2, "-R", "affinity[core(2)]", "cut -d' ' -f2 $LSB_AFFINITY_HOSTFILE"
    )
    cpus = [line.split(",") for line in site.read("out").split()]
    assert (list(map(len, cpus)), len({*cpus[0], *cpus[1]})) == ([2, 2], 4)


def test_outdir_is_made_and_takes_the_output(site):
    site.run("bsub", "-K", "-N", "-outdir", "runs/%J", "-o", "log", "echo $LSB_OUTDIR")
    assert site.read("runs/1/log") == f"{site.work}/runs/1\n"


def test_the_cluster_as_tools_ask_for_it(site):
    site.configure('features = ["big"]', cpus=8, memory="32G")
    titles, values = (line.split() for line in site.out("lshosts").splitlines())
    assert [dict(zip(titles, values, strict=True))[key] for key in ("ncpus", "maxmem", "RESOURCES")] == [
        "8",
        "32G",
        "(big)",
    ]
    assert site.out("lsload", "-noheader", "-o", "status ut mem") == "ok 0% 32G"
    assert re.search("IBM Spectrum LSF Standard (.*),", site.out("lsid"))[1] == "10.1.0.14"
    assert "RESOURCE_RESERVE_PER_TASK = Y" in site.out("bparams", "-a", env={"RESOURCE_RESERVE_PER_TASK": "Y"})
    assert "LSF_UNIT_FOR_LIMITS" not in site.out("lsadmin", "showconf", "lim")
    assert "LSF_UNIT_FOR_LIMITS = GB" in site.out("lsadmin", "showconf", "lim", env={"LSF_UNIT_FOR_LIMITS": "G"})
    assert "only 'showconf lim'" in site.refusal("lsadmin", "reconfig")[1]
