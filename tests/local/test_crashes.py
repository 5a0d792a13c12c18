"""Whatever is killed, an acknowledged job is neither lost nor run twice."""

import os
import random
import socket
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import GATE, alive, kill, wait_for, with_mount

LOG_RUN = 'echo "$SLURM_JOB_NAME.${SLURM_ARRAY_TASK_ID:-0}" >>runs'
# The first run waits to be killed, and the second ends at once.
UNTIL_KILLED = """
echo "run ${SLURM_RESTART_COUNT:-0}" >>runs
[ -n "$SLURM_RESTART_COUNT" ] && exit
echo $$ $PPID $(cut -d' ' -f4 /proc/$PPID/stat) >pids
exec sleep 120
"""


def start_victim(site, *options):
    """The job, and the process ids of its script, its agent and their launcher."""
    site.configure("requeue_delay = 0")
    job = site.submit(*options, "--wrap", UNTIL_KILLED)
    return job, *map(int, site.await_line("pids"))


def submit_stream(site, chance, keep_going):
    """Submits a mix of jobs, and returns their runs that were acknowledged, and the order they must keep."""
    promised, order, last = set(), [], None
    for number in range(2000):
        if not keep_going():
            break
        kind = chance.choice(["plain", "array", "dependent" if last else "plain"])
        options = {"plain": [], "array": ["--array=0-2"], "dependent": ["-d", f"afterok:{last and last[0]}"]}[kind]
        name = f"{kind}{number}"
        done = site.run("sbatch", "--parsable", "-o/dev/null", "-J", name, *options, "--wrap", LOG_RUN, check=False)
        if done.returncode != 0:
            continue
        runs = [f"{name}.{task}" for task in range(3 if kind == "array" else 1)]
        promised.update(runs)
        if kind == "dependent":
            order += [(earlier, runs[0]) for earlier in last[1]]
        last = done.stdout.strip(), runs
    return promised, order


def kill_controllers(site, chance, times):
    for _ in range(times):
        pid = site.controller_pid()
        time.sleep(chance.uniform(0, 0.05))  # the moment of the crash
        kill(pid)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_jobs_run_exactly_once_however_often_the_controller_is_killed(site, seed):
    with ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_controllers, site, random.Random(-seed), 25)
        promised, order = submit_stream(site, random.Random(seed), lambda: not killer.done())
        killer.result()
    wait_for(lambda: not site.out("squeue", "-h"), 120)
    runs = site.read("runs").split()
    assert promised
    assert promised <= set(runs)
    assert [run for run, count in Counter(runs).items() if count > 1] == []
    assert [pair for pair in order if runs.index(pair[0]) > runs.index(pair[1])] == []
    assert site.out("sacct", "-nPX", "-o", "State").split() == ["COMPLETED"] * len(runs)


def test_a_running_job_carries_on_and_keeps_its_exit_code(site):
    job = site.submit("--wrap", f"echo $$ >pid; {GATE}; srun echo step; exit 7", "-o", "out")
    (script,) = site.await_line("pid")
    kill(site.controller_pid())
    assert site.queue(job) == "RUNNING"
    kill(site.controller_pid())
    site.open_gate()
    wait_for(lambda: not alive(script))
    site.finish(job)
    assert site.account(job) == ["FAILED|7:0", "FAILED|7:0", "COMPLETED|0:0"]
    assert site.read("out") == "step\n"


def test_the_queue_moves_on_after_a_crash_with_no_command_to_prompt_it(site):
    first = site.submit("--wrap", GATE)
    site.submit("-d", f"afterok:{first}", "--wrap", "touch second")
    site.await_file("started")
    kill(site.controller_pid())
    site.open_gate()
    site.await_file("second")


def test_the_next_controller_can_cancel_a_running_job(site):
    job, script, _, _ = start_victim(site)
    kill(site.controller_pid())
    site.run("scancel", job)
    site.await_state(job, "CANCELLED")
    assert not alive(script)


def test_sbatch_waits_across_controllers(site):
    waiting = site.start("sbatch", "--wait", "--wrap", f"{GATE}; exit 9")
    site.await_file("started")
    kill(site.controller_pid())
    site.open_gate()
    assert waiting.communicate(timeout=30) == ("Submitted batch job 1\n", "")
    assert waiting.returncode == 9


def test_a_job_whose_agent_is_killed_fails_and_leaves_no_process(site):
    job, script, agent, _ = start_victim(site)
    kill(agent)
    site.await_state(job, "NODE_FAIL")
    wait_for(lambda: not alive(script))
    assert site.read("runs") == "run 0\n"
    assert site.play("-c", 2, "--wrap", "echo whole machine") == "whole machine\n"


def test_the_next_controller_clears_away_a_run_that_was_recorded_but_not_cleared(site):
    agent_socket = Path(site.play("--wrap", 'echo "$STINT_AGENT"').strip())
    journal = site.home / "runs" / "1.0"
    wait_for(lambda: not journal.exists())
    kill(site.controller_pid())
    agent_socket.touch()
    journal.touch()
    site.run("squeue")
    assert (agent_socket.exists(), journal.exists()) == (False, False)


def test_killing_the_launcher_harms_no_job(site):
    job, script, _, launcher = start_victim(site)
    kill(launcher)
    assert site.play("--wrap", "echo next") == "next\n"
    assert (site.queue(job), alive(script)) == ("RUNNING", True)


def with_new_boot_id(site):
    (site.work / "boot_id").write_text("00000000-0000-4000-8000-000000000001\n")
    return with_mount("--bind", site.work / "boot_id", "/proc/sys/kernel/random/boot_id")


# A container that restarts keeps its host's boot id.
@pytest.mark.parametrize("restarted", ["container", "machine"])
@pytest.mark.parametrize(
    ("options", "states", "runs"),
    [([], ["NODE_FAIL"], "run 0\n"), (["--requeue"], ["REQUEUED", "COMPLETED"], "run 0\nrun 1\n")],
    ids=["default", "requeue"],
)
def test_after_a_reboot_running_jobs_fail_or_are_requeued(site, restarted, options, states, runs):
    boot = with_new_boot_id(site) if restarted == "machine" else []
    job, *processes = start_victim(site, "-c", 2, *options)
    pending = site.submit("--wrap", "true")
    kill(site.controller_pid(), *processes)
    site.run(*boot, "squeue")
    site.finish(job)
    site.await_state(pending, "COMPLETED")
    assert site.account(job, "State", "-X", "--duplicates") == states
    assert site.read("runs") == runs


def controllers_of(site):
    def serves(pid):
        try:
            program, home, *_ = Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")
        except (OSError, ValueError):
            return False
        return program.endswith(b"/stint-controller") and home == bytes(site.home)

    return [int(pid) for pid in os.listdir("/proc") if pid.isdigit() and serves(pid)]


@pytest.mark.parametrize("after_a_crash", [False, True])
def test_fifty_racing_commands_get_one_controller(site, after_a_crash):
    if after_a_crash:
        kill(site.controller_pid())
    line = "read -r _; sbatch --parsable --hold --wrap true && stint controller status | grep ^pid"
    pistol, trigger = os.pipe()
    racers = [site.start("sh", "-c", line, stdin=pistol) for _ in range(50)]
    os.close(pistol)
    os.close(trigger)
    results = [racer.communicate(timeout=60) for racer in racers]
    assert {errors for _, errors in results} == {""}
    jobs, _, pids = zip(*(output.split() for output, _ in results), strict=True)
    assert sorted(map(int, jobs)) == list(range(1, 51))
    assert list(map(int, set(pids))) == controllers_of(site)


@pytest.mark.parametrize("command", [("scontrol", "release"), ("qdel",)])
def test_an_order_whose_answer_was_lost_does_not_fail_for_having_worked(site, command):
    with tempfile.TemporaryDirectory() as sockets, socket.socket(socket.AF_UNIX) as dying:
        site.env["STINT_SOCKET_DIR"] = sockets
        site.finish(site.submit("--wrap", "true"))
        site.refusal(*command, 1)
        path = min(Path(sockets).iterdir())
        aside = path.rename(path.with_name("aside"))
        dying.bind(str(path))
        dying.listen()
        order = site.start(*command, 1)
        with dying.accept()[0]:
            aside.rename(path)
        assert order.wait(30) == 0
        site.run("stint", "controller", "stop")
