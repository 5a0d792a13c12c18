"""tracejob, qmove, qmgr, and qselect's comparisons."""

import re


def test_tracejob_tells_of_a_finished_job(site):
    site.run("qsub", "-N", "fit", "-W", "block=true", input="exit 3", check=False)
    trace = site.out("tracejob", "-v", "1.local")
    assert trace.startswith("Job: 1.local\n")
    assert re.findall(r"  S    (Job Queued|Job Run|Exit_status=3)", trace) == ["Job Queued", "Job Run", "Exit_status=3"]
    assert "resources_used.walltime=" in trace
    assert "Couldn't find Job Id 9.local" in site.refusal("tracejob", 9)[1]


def test_qmove_takes_a_waiting_job_to_another_queue(cloud):
    cloud.run("qsub", "-h", "-q", "hbv2", input="true")
    cloud.run("qmove", "f16s", 1)
    assert cloud.queue(1, "%P") == "f16s"
    assert "Unknown queue" in cloud.refusal("qmove", "none", 1)[1]
    assert "stays in its cluster" in cloud.refusal("qmove", "@local", 1)[1]


def test_qmgr_reads_and_changes_nothing(site):
    printed = site.out("qmgr", "-c", "p s")
    assert all(f"\n{line}\n" in printed for line in ("create queue local", "set server default_queue = local"))
    assert "total_jobs" not in printed
    assert site.out("qmgr", input="list server default_queue\n") == "Server local\n    default_queue = local"
    assert site.out("qmgr", "-c", "l q local resources_max.ncpus") == "Queue local\n    resources_max.ncpus = 2"
    assert "resources_available.ncpus = 2" in site.out("qmgr", "-c", "list node @default")
    assert "only list and print" in site.refusal("qmgr", "-c", "set server scheduling = false")[1]


def test_qselect_compares(site):
    site.run("qsub", "-h", "-l", "ncpus=2,walltime=10:00,mem=1gb", "-p", 5, "-r", "n", input="true")
    site.run("qsub", "-a", "209901010000", input="true")
    for options, job in [
        (["-l", "ncpus.gt.1,mem.ge.1024mb"], 1),
        (["-l", "walltime.lt.1:00:00"], 1),
        (["-p", ".gt.0"], 1),
        (["-h", "u"], 1),
        (["-h", "n"], 2),
        (["-r", "y"], 2),
        (["-a", ".gt.209801010000"], 2),
    ]:
        assert site.out("qselect", *options) == f"{job}.local", options


def test_torque_takes_every_gpu_mode(site):
    site.configure("gpus = 1")
    for number, mode in enumerate(("exclusive", "exclusive_thread", "exclusive_process:reseterr", "shared"), 1):
        assert site.out("qsub", "-h", "-l", f"nodes=1:ppn=1:gpus=1:{mode}", input="true") == f"{number}.local"
