"""What STINT_PBS=torque changes."""

from xml.etree import ElementTree

from pbs_user import GATED, HOST


def test_finished_jobs_are_listed_as_complete(torque):
    torque.ended(torque.qsub("-N", "done"))
    torque.qsub("-N", "waits", "-h", "-t", "1-2")
    assert torque.out("qstat").splitlines()[:2] == [
        "Job ID                    Name             User            Time Use S Queue",
        "------------------------- ---------------- --------------- -------- - -----",
    ]
    assert [(row[0], row[4]) for row in torque.rows()] == [("1.local", "C"), ("2[].local", "H")]
    assert (torque.rows("1")[0][4], len(torque.rows("-c")), len(torque.rows("-t"))) == ("C", 1, 4)
    assert "\n    exit_status = 0\n" in torque.out("qstat", "-f", "1")


def test_x_means_xml(torque):
    assert torque.out("qstat", "-x") == ""
    torque.qsub("-h", "-N", "<a&b>", "-l", "nodes=1:ppn=2,walltime=1:00:00:00", "-v", "V", env={"V": "\x01\uffff]]>"})
    [job] = ElementTree.fromstring(torque.out("qstat", "-x"))
    assert [job.findtext(name) for name in ("Job_Id", "Job_Name", "job_state")] == ["1.local", "<a&b>", "H"]
    assert [job.findtext(f"Resource_List/{name}") for name in ("nodes", "walltime")] == ["1:ppn=2", "24:00:00"]
    [node] = ElementTree.fromstring(torque.out("pbsnodes", "-x"))
    assert [node.findtext(name) for name in ("name", "state", "np")] == [HOST, "free", "2"]


def test_a_job_has_torques_variables_and_a_line_for_each_core(torque):
    script = 'echo $PBS_NP $PBS_NUM_NODES $PBS_NUM_PPN $PBS_VERSION ${OMP_NUM_THREADS-none}; wc -l < "$PBS_NODEFILE"'
    assert torque.output("-l", "ncpus=2", script=script) == ["2 1 2 TORQUE-6.1.3 none", "2"]
    assert torque.output(script="pbsdsh sh -c 'exit 3'; echo $?") == ["pbsdsh: task 0 exit status 3", "3"]


def test_an_arrays_files_end_in_its_index(torque):
    (torque.work / "logs").mkdir()
    torque.ended(torque.qsub("-N", "a", "-t", "1,3", "-o", "out", "-e", "logs", script="echo $PBS_JOBNAME"))
    assert (torque.files(), torque.files("logs")) == (["logs", "out-1", "out-3"], ["a.e1-1", "a.e1-3"])
    assert torque.read("out-3") == "a-3\n"


def test_options_may_follow_the_script(torque):
    job = torque.out("qsub", torque.script("job.sh", 'echo "$2"'), "-F", "a b", "-N", "late")
    torque.ended(job)
    assert torque.read("late.o1") == "b\n"


def test_errors_have_torques_words_and_numbers(torque):
    job = torque.qsub("-l", "walltime=1", script=GATED)
    torque.ended(job)
    assert "\n    exit_status = -11\n" in torque.out("qstat", "-f", job)
    assert torque.refusal("qstat", "9") == (153, "qstat: Unknown Job Id Error 9.local\n")
    complete = "qdel: Request invalid for state of job MSG=invalid state for job - COMPLETE 1.local\n"
    assert torque.refusal("qdel", job) == (170, complete)
    assert torque.refusal("qsub", "-q", "gpu9", input="true") == (172, "qsub: Unknown queue\n")
    assert torque.refusal("qsub", "-J", "1-2", input="true") == (2, "qsub: illegal -J value\n")
    assert torque.refusal("qsub", "-P", "somebody-else", input="true") == (177, "qsub: Bad UID for job execution\n")
