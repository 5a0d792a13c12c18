"""srun, salloc and sattach, as a person uses them."""

import signal
import termios

import pytest
from harness import GATE, alive, kill, typed_at, wait_for


def test_srun_gives_a_shell_a_terminal_and_restores_the_old_one(site):
    with typed_at(site, "sh", "-c", "stty -g >before; srun --pty sh; echo $? >code; stty -g >after") as (terminal, _):
        wait_for(terminal.screen)  # the prompt
        terminal.type('echo "job $SLURM_JOB_ID, $(stty size)"\n')
        terminal.expect("job 1, 31 97")
        terminal.type("exit 6\n")
        assert site.await_line("after") == site.await_line("before")
    assert site.read("code") == "6\n"
    assert site.account(1, "State,ExitCode", "-X") == ["FAILED|6:0"]


def test_ctrl_c_and_a_new_size_reach_the_task_that_has_the_terminal(site):
    site.script("task", "trap 'stty size' WINCH", "trap 'exit 42' INT", "echo ready", GATE)
    with typed_at(site, "srun", "--pty", "bash", "task") as (terminal, srun):
        terminal.expect("ready")
        termios.tcsetwinsize(terminal.device, (40, 120))
        terminal.expect("40 120")
        terminal.type("\x03")
        assert srun.wait(30) == 42


def test_salloc_starts_a_shell_in_which_srun_makes_steps(site):
    site.env["SHELL"] = "/bin/sh"
    with typed_at(site, "salloc", "-n2") as (terminal, salloc):
        terminal.expect("salloc: Granted job allocation 1")
        terminal.type('echo "tasks: $(srun printenv SLURM_PROCID </dev/null | sort | xargs)"\n')
        terminal.expect("tasks: 0 1")
        terminal.type("exit\n")
        assert salloc.wait(30) == 0
        terminal.expect("salloc: Relinquishing job allocation 1")
    site.finish(1)
    assert site.account(1, "JobID,State") == ["1|COMPLETED", "1.0|COMPLETED"]


@pytest.mark.parametrize("command", ["srun", "salloc"])
def test_a_command_waits_for_its_turn_across_a_crash(site, command):
    site.submit("-c2", "--wrap", GATE)
    waiting = site.start(command, "printenv", "SLURM_JOB_ID")
    wait_for(lambda: site.out("squeue", "-h", "-t", "PD"))
    kill(site.controller_pid())
    site.open_gate()
    output, errors = waiting.communicate(timeout=30)
    assert (waiting.returncode, output) == (0, "2\n")
    assert f"{command}: job 2 has been allocated resources" in errors


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("command", ["srun", "salloc"])
def test_a_command_that_is_ended_while_it_waits_leaves_no_job(site, command, number):
    site.submit("-c2", "--wrap", GATE)
    with site.start(command, "true") as waiting:
        assert "job" in waiting.stderr.readline()
        waiting.send_signal(number)
        waiting.communicate(timeout=30)
    if number == signal.SIGKILL:  # it could not say so, and may be missed only when its turn comes
        site.open_gate()
    site.await_state(2, "CANCELLED")


def test_killing_srun_ends_its_job(site):
    with site.start("srun", "sh", "-c", f"echo $$ >pid; {GATE}") as srun:
        (task,) = site.await_line("pid")
        srun.kill()
    site.finish(1)
    assert not alive(task)


def test_cancelling_an_allocation_ends_its_command(site):
    salloc = site.start("salloc", "sh", "-c", "touch started; exec sleep 100")
    site.await_file("started")
    site.run("scancel", 1)
    assert "salloc: Job allocation 1 has been revoked." in salloc.communicate(timeout=30)[1]


def test_srun_passes_a_large_stream_through_unchanged(site):
    data = bytes(range(256)) * 40_000
    assert site.run("srun", "cat", input=data, text=False).stdout == data


TICKER = "touch up; until [ -e go ]; do echo tick; sleep 0.05; done; echo last words"


@pytest.mark.parametrize(("launcher", "step"), [("srun", "0"), ("", "batch")])
def test_sattach_follows_a_step_to_its_end(site, launcher, step):
    job = site.submit("-o", "out", "--wrap", f"{launcher} sh -c '{TICKER}'")
    site.await_file("up")
    with site.start("sattach", f"{job}.{step}") as visitor:
        assert visitor.stdout.readline() == "tick\n"
        site.open_gate()
        assert visitor.stdout.read().endswith("last words\n")
    assert visitor.returncode == 0
    site.finish(job)
    assert site.read("out").endswith("tick\nlast words\n")


def test_leaving_sattach_leaves_the_step_running(site):
    job = site.submit("--wrap", f"srun sh -c '{TICKER}'")
    site.await_file("up")
    with site.start("sattach", "--label", f"{job}.0") as visitor:
        assert visitor.stdout.readline() == "0: tick\n"
        visitor.send_signal(signal.SIGINT)
    site.open_gate()
    site.await_state(job, "COMPLETED")
