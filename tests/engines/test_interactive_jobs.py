"""A shell on a rented node, through the store."""

import pytest
from harness import kill, typed_at, wait_for
from places import AzureBatch, AzureMl, until


@pytest.fixture(params=[AzureMl, AzureBatch], ids=["azureml", "batch"])
def rented(request, cloud):
    return request.param(cloud)


def use_shell(site, command):
    with typed_at(site, *command) as (terminal, process):
        terminal.type("echo on-$((6 * 7))-${SLURM_JOB_ID:-$PBS_JOBID$LSB_JOBID}; stty size\n")
        terminal.expect("on-42-1")
        terminal.expect("31 97")
        terminal.type("exit 3\n")
        wait_for(lambda: (terminal.screen(), process.poll())[1] is not None, 60)
        assert process.returncode == 3


def test_srun_carries_streams_and_status(rented):
    done = rented.site.run("srun", "sh", "-c", "tr a-z A-Z; echo trouble >&2; exit 3", input="abc\n", check=False)
    assert (done.returncode, done.stdout, "trouble\n" in done.stderr) == (3, "ABC\n", True)
    assert rented.await_end("1") == ["FAILED|3:0"]


def test_much_output_comes_whole(rented):
    assert rented.site.out("srun", "seq", 500_000).split() == [str(number) for number in range(1, 500_001)]


def test_srun_reaches_two_nodes(rented):
    assert sorted(rented.site.out("srun", "-p", rented.wide, "-N2", "printenv", "SLURM_NODEID").split()) == ["0", "1"]


@pytest.mark.parametrize("command", ["srun --pty bash --norc", "qsub -I", "bsub -Is bash --norc"])
def test_a_shell(rented, command):
    use_shell(rented.site, command.split())
    assert rented.await_end("1") == ["FAILED|3:0"]


def test_salloc_holds_a_node_for_several_steps(rented):
    assert rented.site.out("salloc", "sh", "-c", "srun echo one; srun printenv SLURM_STEP_ID").split() == ["one", "1"]
    assert rented.await_end("1") == ["COMPLETED|0:0"]


def test_a_shell_in_a_running_job(rented):
    job = rented.site.submit("--wrap", until(rented.path("go")))
    rented.site.await_state(job, "RUNNING")
    use_shell(rented.site, ("srun", f"--jobid={job}", "--overlap", "--pty", "bash", "--norc"))
    rented.open_gate()
    assert rented.await_end(job) == ["COMPLETED|0:0"]


def test_a_client_that_is_killed_frees_its_node(rented):
    with rented.site.start("srun", "sh", "-c", "echo here; sleep 600") as client:
        assert client.stdout.readline() == "here\n"
        client.kill()
    assert not rented.await_end("1")[0].startswith("COMPLETED")


def test_a_laptop_that_vanishes_frees_its_node_within_minutes(cloud):
    cloud.configure_workspace("keep_warm = 1")
    with cloud.start("srun", "sh", "-c", "echo here; sleep 600") as client:
        assert client.stdout.readline() == "here\n"
        kill(cloud.controller_pid(), client.pid)
    cloud.azure.await_status(cloud.azure.jobs()[0]["name"], seconds=180)
