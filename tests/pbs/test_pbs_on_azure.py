"""PBS's commands against the emulator."""

import json

import pytest
from harness import wait_for
from pbs_user import GATED, PbsUser


@pytest.fixture
def pbs(cloud):
    return PbsUser(cloud)


def test_a_job_on_a_share_comes_back_to_its_directory(pbs, azure):
    (pbs.work / "data").write_text("shared\n")
    script = '[ "$PWD" = "$HOME" ] && echo home; cd $PBS_O_WORKDIR; cat data; echo $PBS_JOBID $PBS_QUEUE $N >&2; exit 3'
    assert pbs.submit_file(f"#PBS -N j -q f16s -v N=5 -l walltime=10:00\n{script}\n").stdout == "1.ws\n"
    job = pbs.ended("1.ws")
    assert (job["Exit_status"], job["queue"], job["alt_id"]) == (3, "f16s", pbs.azure_name("1"))
    assert (pbs.read("j.o1"), pbs.read("j.e1")) == ("home\nshared\n", "1.ws f16s 5\n")
    assert list(pbs.jobs("-x", job["alt_id"])) == list(pbs.jobs("-x", "@ws")) == ["1.ws"]


def test_off_a_share_the_directory_is_copied_and_an_arrays_output_comes_back(pbs, unshared):
    pbs.site.work = unshared
    (pbs.work / "data").write_text("10\n")
    script = (
        "cd $PBS_O_WORKDIR; echo $(($(cat data) + PBS_ARRAY_INDEX)); echo $PBS_JOBID | tee outputs/$PBS_ARRAY_INDEX >&2"
    )
    array = pbs.qsub("-N", "a", "-q", "f16s", "-J", "1-3", "-l", "datamover=simple", script=script)
    after = pbs.qsub("-N", "b", "-W", f"depend=afterok:{array}", "-j", "oe", script="echo after")
    assert (pbs.ended(array)["Exit_status"], pbs.ended(after)["Exit_status"]) == (0, 0)
    for index in (1, 2, 3):
        assert pbs.read(f"a.o1.{index}") == f"{10 + index}\n"
        assert pbs.read(f"a.e1.{index}") == pbs.read(f"outputs/{index}") == f"1[{index}].ws\n"
    assert pbs.read(f"b.o{after.partition('.')[0]}") == "after\n"


@pytest.mark.parametrize(
    ("resources", "lines"),
    [
        ("select=4:ncpus=4", [4]),
        ("select=3:ncpus=8:mpiprocs=2", [4, 2]),
        ("select=2:ncpus=1,place=scatter", [1, 1]),
        ("nodes=2:ppn=3", [3, 3]),
    ],
)
def test_chunks_are_packed_by_the_machines_size_and_pbsdsh_reaches_them(pbs, azure, resources, lines):
    script = "cat $PBS_NODEFILE; pbsdsh sh -c 'test -d $TMPDIR && echo $PBS_VNODENUM $SLURMD_NODENAME' | sort -n"
    said = pbs.output("-q", "f16s", "-l", resources, script=script)
    [sent] = azure.jobs()
    assert sent["nodes"] == len(lines)
    hosts = said[: sum(lines)]
    assert [hosts.count(host) for host in dict.fromkeys(hosts)] == lines
    if len(lines) > 1:  # a job of several nodes has Slurm's variables too, which tell where each copy ran
        assert said[sum(lines) :] == [f"{line} {host}" for line, host in enumerate(hosts)]
    assert {part.partition("/")[0] for part in pbs.job("1")["exec_host"].split("+")} == set(hosts)


def test_a_job_sees_itself_and_is_held_altered_and_deleted(pbs):
    job = pbs.qsub("-h", "-N", "j", script=f"qstat -f -F json $PBS_JOBID; {GATED}")
    pbs.run("qalter", "-l", "walltime=20:00", job)
    pbs.run("qrls", job)
    pbs.await_file("started")
    pbs.await_file("j.o1")
    wait_for(lambda: pbs.read("j.o1").endswith("\n}\n"))
    seen = json.loads(pbs.read("j.o1"))["Jobs"][job]
    assert (seen["job_state"], seen["Resource_List"]["walltime"]) == ("R", "00:20:00")
    pbs.await_letter(job, "R")
    pbs.run("qdel", job)
    assert pbs.ended(job)["Exit_status"] == 271


def test_queues_are_the_computes_and_a_server_is_a_cluster(pbs, azure):
    assert {"f2s", "f16s", "hbv2"} <= {row[0] for row in pbs.rows("-Q")}
    nodes = json.loads(pbs.out("pbsnodes", "-a", "-F", "json"))["nodes"].values()
    assert [node["pcpus"] for node in nodes if node["queue"] == "f16s"] == [16] * 8
    refusal = pbs.refusal("qsub", "-q", "f16s", "-l", "select=1:ncpus=17", input="true")
    assert refusal == (188, "qsub: Job violates queue and/or server resource limits\n")
    assert pbs.output("-q", "@local", script="echo $PBS_JOBID") == ["1.local"]
    assert azure.jobs() == []
