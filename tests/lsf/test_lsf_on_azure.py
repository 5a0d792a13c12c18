"""LSF's jobs on the Azure ML emulator."""

import re

from harness import GATE, wait_for
from lsf_jobs import await_status, field, finish, play, printed, refusal, submit


def test_output_and_report_come_back_to_a_folder_on_no_share(cloud, unshared):
    cloud.work = unshared
    (unshared / "out").write_text("earlier\n")
    reply = cloud.run(
        "bsub", "-q", "f16s", "-K", "-o", "out", "-e", "%J.err", "echo $LSB_QUEUE; echo oops >&2; exit 3", check=False
    )
    assert (reply.returncode, reply.stdout) == (3, "Job <1> is submitted to queue <f16s>.\n")
    assert (printed(cloud, "out"), cloud.read("1.err")) == ("earlier\nf16s\n", "oops\n")
    report = cloud.read("out")
    assert "\nExited with exit code 3.\n" in report
    assert report.endswith("Read file <1.err> for stderr output of this job.\n\n")
    assert re.fullmatch(r"[1-9]\d* Mbytes", field(cloud, cloud.azure_name(1), "max_mem"))


def test_an_array_shares_a_node_and_frees_the_job_that_waits(cloud, azure):
    array = submit(
        cloud, "-q", "f16s", "-J", "square[1-4]", "echo $((LSB_JOBINDEX * LSB_JOBINDEX)) | tee $LSB_JOBINDEX.sq"
    )
    assert play(cloud, "-q", "f16s", "-w", "done(square) && !exit(square)", "cat ?.sq | xargs") == "1 4 9 16\n"
    assert [printed(cloud, f"lsf-{array}_{index}.out") for index in (1, 4)] == ["1\n", "16\n"]
    assert "Subject: Job 1[4]: <square[4]>" in cloud.read("lsf-1_4.out")
    assert len([job for job in azure.jobs() if job["parent"]]) == 1


def test_slots_are_packed_by_the_size_of_the_machine(cloud, azure):
    for options, counts in {
        "-n 16": ["16"],
        "-n 20": ["10", "10"],
        "-n 5 -R span[ptile=2]": ["2", "2", "1"],
        "-nnodes 2": ["16", "16"],
    }.items():
        assert play(cloud, "-q", "f16s", *options.split(), "echo $LSB_MCPU_HOSTS").split()[1::2] == counts, options
    assert [job["nodes"] for job in azure.jobs()] == [1, 2, 3, 2]
    assert refusal(cloud, "bsub", "-q", "f16s", "-n", 20, "-R", "span[hosts=1]", "true").startswith(
        "Too many processors"
    )


def test_blaunch_reaches_every_host(cloud):
    script = """
        set -- $LSB_MCPU_HOSTS
        where='echo $LSF_PM_TASKID:$SLURMD_NODENAME'
        xargs < $LSB_DJOB_HOSTFILE
        blaunch "$where" | sort | xargs
        blaunch $3 "$where"
        blaunch -z "$3 $1 $3 $3" "$where" | sort | xargs
    """
    hosts, *said = play(cloud, "-q", "f16s", "-n", 4, "-R", "span[ptile=2]", input=script).splitlines()
    a, _, b, _ = hosts.split()
    assert (a != b, hosts) == (True, f"{a} {a} {b} {b}")
    assert said == [f"1:{a} 2:{a} 3:{b} 4:{b}", f"1:{b}", f"1:{a} 2:{b} 3:{b} 4:{b}"]
    assert field(cloud, 1, "exec_host") == f"2*{a}:2*{b}"
    assert cloud.out("bjobs", 1).splitlines()[2].split() == [f"2*{b}"]


def test_a_running_job_is_listed_and_killed(cloud):
    job = submit(cloud, "-q", "f16s", "-n", 3, "-o", "out", f"bjobs -noheader -o stat $LSB_JOBID; {GATE}")
    cloud.await_file("started")
    await_status(cloud, job, "RUN")
    assert cloud.out("bqueues", "-noheader", "-o", "run", "f16s") == "3"
    wait_for(lambda: "\nRUN\n" in cloud.out("bpeek", job))
    cloud.run("bkill", job)
    finish(cloud, job)
    assert "\nTERM_OWNER: job killed by owner.\n" in cloud.read("out")
