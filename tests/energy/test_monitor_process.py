"""The command runs as it would alone: its status, signals, descriptors and, for a script, its interpreter's state."""

import os
import signal
import sys

import pytest
from harness import GATE, STINT, Terminal, process_state, wait_for
from runs import MONITOR, exactly, monitor, only, python_file, started, stored_app, stored_run, unprivileged


def test_the_status_passes_through_and_the_run_is_kept(site, package):
    assert site.run(*MONITOR, "-b", "sh", "-c", f"{package.adding(5)}; exit 7", check=False).returncode == 7
    run = stored_run(site, "sh")
    assert (run.status, run.round["ENERGY"], "status 7" in run.notes) == ("7", exactly(5), True)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGUSR1], ids=lambda number: number.name)
def test_the_signal_that_ends_the_command_ends_the_monitor(site, number):
    assert site.run(*MONITOR, "-b", "sh", "-c", f"kill -{number} $$", check=False).returncode == -number
    assert stored_run(site).status == str(128 + number)


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "QUIT", "USR1", "USR2"])
def test_a_signal_to_the_monitor_reaches_the_command(site, name):
    with started(site, *MONITOR, "-b", "sh", "-c", f"trap 'exit 42' {name}; {GATE}") as process:
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(30) == 42
    assert stored_run(site).status == "42"


def test_a_signal_that_the_command_survives_does_not_end_the_run(site, package):
    script = f"trap 'touch warned' TERM; {GATE}; {package.adding(5)}"
    with started(site, *MONITOR, "-b", "sh", "-c", script) as process:
        process.terminate()
        site.await_file("warned")
        site.open_gate()
        assert process.wait(30) == 0
    assert stored_run(site).round["ENERGY"] == exactly(5)


def test_ctrl_c_at_a_terminal_reaches_the_command_once(site):
    script = python_file(
        site,
        """
        import os, signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("at a terminal:", os.tcgetpgrp(0) == os.getpgrp(), flush=True)
        signal.sigwait([signal.SIGINT])
        print("again:", signal.sigtimedwait([signal.SIGINT], 0.3))
        """,
    )
    with Terminal() as terminal:
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
        with site.start("setsid", "--ctty", *MONITOR, "-b", sys.executable, script, **streams) as process:
            try:
                terminal.expect("at a terminal: True")
                terminal.type("\x03")
                assert process.wait(30) == 0
            finally:
                process.kill()
        assert "again: None" in terminal.screen()


def test_the_command_inherits_what_it_would_without_the_monitor(site):
    show = "ls /proc/$$/fd; grep -E '^Sig(Blk|Ign)' /proc/self/status; umask; cut -d' ' -f5,6 /proc/$$/stat; pwd"
    odd_shell = ("bash", "-c", "trap '' HUP USR2; umask 027; exec 7</dev/null; \"$@\"", "-")
    assert site.out(*odd_shell, *MONITOR, "-b", "sh", "-c", show) == site.out(*odd_shell, "sh", "-c", show)


def test_streams_pass_through_untouched(site):
    data = bytes(range(256)) * 4096
    done = site.run(*MONITOR, "-b", "sh", "-c", "cat; printf oops >&2", input=data, text=False)
    assert (done.stdout == data, done.stderr) == (True, b"oops")


def test_closed_streams_do_not_become_the_files_of_the_monitor(site):
    site.run("sh", "-c", '"$@" <&- >&- 2>&-', "-", *MONITOR, "-b", "sh", "-c", "seq 9999; seq 9999 >&2; cat; exit 0")
    assert (stored_run(site).status, stored_run(site).round["RUNTIME"] > 0) == ("0", True)


def test_a_process_left_behind_does_not_prolong_the_run(site):
    monitor(site, "-b", "sh", "-c", f"({GATE}; touch ended) >/dev/null 2>&1 &")
    assert not (site.work / "ended").exists()
    site.open_gate()
    site.await_file("ended")


@pytest.mark.parametrize(
    ("command", "status"), [(["-b", "absent"], 127), (["-b", "./plain"], 126), (["absent.py"], 2)], ids=str
)
def test_a_command_that_cannot_start_is_named_and_leaves_no_run(site, command, status):
    (site.work / "plain").touch()
    got, message = site.refusal(*MONITOR, *command)
    assert (got, command[-1] in message) == (status, True)
    assert list(site.work.glob("perun_results/*.hdf5")) == []


def test_a_program_given_as_a_script_gets_a_hint(site):
    assert "-b" in site.refusal(*MONITOR, "/bin/true")[1].split()


def test_exporting_a_missing_file_fails(site):
    assert "absent.hdf5" in site.refusal(STINT, "export", "absent.hdf5", "csv")[1]


def test_a_folder_that_cannot_be_written_is_named(site):
    (site.work / "locked").mkdir(mode=0o555)
    done = site.run(*unprivileged(), *MONITOR, "--data_out", "locked/results", "-b", "true", check=False)
    assert (done.returncode, "locked" in done.stderr) == (1, True)


def test_a_command_may_change_its_folder_while_the_results_stay(site):
    (site.work / "elsewhere").mkdir()
    script = python_file(site, "import os, perun\nos.chdir('elsewhere')\nperun.monitor('there')(print)()")
    assert list(monitor(site, script).round.regions) == ["there"]


def test_a_monitor_inside_a_monitor_has_a_run_of_its_own(site, package):
    inner = f"{STINT} monitor -n inner -b sh spend"
    site.script("spend", package.adding(3))
    site.run(*MONITOR, "-n", "outer", "-b", "sh", "-c", f"{package.adding(10)}; {inner}")
    assert [stored_run(site, name).round["ENERGY"] for name in ("inner", "outer")] == [exactly(3), exactly(13)]


def test_a_stopped_command_is_not_taken_for_an_ended_one(site):
    with started(site, *MONITOR, "-b", "sh", "-c", "echo $$ >started; kill -STOP $$; exit 3") as process:
        command = int(only(site.await_line("started")))
        wait_for(lambda: process_state(command) == "T")
        os.kill(command, signal.SIGCONT)
        assert (process.wait(30), stored_run(site).status) == (3, "3")


def test_a_script_is_the_real_main_module(site):
    python_file(site, "VALUE = 'from beside it'", "code/neighbour.py")
    script = python_file(
        site,
        """
        import multiprocessing, os, pickle, sys
        import neighbour

        class Mine: ...

        def twice(number):
            return 2 * number

        if __name__ == "__main__":
            print(os.path.abspath(__file__), sys.argv, sys.path[0], neighbour.VALUE, input())
            print(type(pickle.loads(pickle.dumps(Mine()))), sys.modules["__main__"].Mine is Mine)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(pool.map(twice, [21]))
        """,
        "code/train.py",
    )
    assert site.out(*MONITOR, script, "a", input="typed") == site.out(sys.executable, script, "a", input="typed")
    assert stored_app(site).id == "train"


@pytest.mark.parametrize(("argument", "status"), [("", 0), ("0", 0), ("3", 3), ("'why'", 1)])
def test_a_script_may_call_exit(site, argument, status):
    script = python_file(site, f"import perun, sys\nperun.monitor('leave')(sys.exit)({argument})")
    assert site.run(*MONITOR, script, check=False, timeout=30).returncode == status
    run = stored_run(site, "app")
    assert (run.status, run.round.regions["leave"].count) == (str(status), 1)


def test_a_script_that_raises_shows_its_traceback_and_is_kept_as_failed(site, package):
    script = python_file(
        site,
        f"""
        import os
        from perun import monitor

        @monitor()
        def solve():
            os.system({package.adding(8)!r})
            raise ValueError("diverged")

        solve()
        """,
    )
    done = site.run(*MONITOR, script, check=False)
    lines = done.stderr.splitlines()
    assert (done.returncode, lines[0], "ValueError: diverged" in lines) == (
        1,
        "Traceback (most recent call last):",
        True,
    )
    assert 'app.py", line 10' in lines[1]
    failed = stored_run(site, "failed_app").round
    assert (failed["ENERGY"], failed.regions["solve"].count) == (exactly(8), 1)


def test_scripts_run_in_the_chosen_python_or_the_one_on_the_path(site):
    script = python_file(site, "import os; print(os.environ['CHOSEN'])")
    for name in ("python3", "other"):
        (site.bin / name).write_text(f'#!/bin/sh\nCHOSEN={name} exec {sys.executable} "$@"\n')
        (site.bin / name).chmod(0o755)
    assert site.out(*MONITOR, script, env={"STINT_PYTHON": str(site.bin / "other")}) == "other"
    del site.env["STINT_PYTHON"]
    assert site.out(*MONITOR, script) == "python3"


def test_the_modules_of_the_user_stay_on_the_path(site):
    python_file(site, "", "library/mine.py")
    python_file(site, "print('customised')", "library/sitecustomize.py")
    script = python_file(site, "import mine, perun")
    assert site.out(*MONITOR, script, env={"PYTHONPATH": str(site.work / "library")}) == "customised"
