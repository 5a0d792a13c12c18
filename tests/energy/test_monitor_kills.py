"""Whatever is killed, and whenever, what was measured can be reported and earlier runs are unharmed."""

import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import GATE, STINT, alive, kill, wait_for
from runs import (
    GATED,
    MONITOR,
    await_run,
    exactly,
    journals,
    only,
    processes,
    python_file,
    started,
    stored_app,
    stored_run,
    text_report,
)

TELLING_ITS_PID = ("-b", "sh", "-c", f"echo $$ >pid; {GATE}")


def kill_everything(site, sysfs, process):
    kill(process.pid, int(site.read("pid")), *processes(sysfs, "stint-sampler"))


def cut_off_run(site, sysfs, package):
    """Leaves the journal of a run that used 25 J."""
    with started(site, *MONITOR, "--sampling_period", 0.1, "-i", "cut", *TELLING_ITS_PID) as process:
        package.add(25)
        time.sleep(1.6)  # the promise is about time: all but the last second
        kill_everything(site, sysfs, process)
    assert not (site.work / "perun_results/sh.hdf5").exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], ids=lambda number: number.name)
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["monitor", "group"])
def test_a_signal_leaves_a_full_report(site, package, send, number):
    with started(site, *MONITOR, "--sampling_period", 60, "--rounds", 3, *GATED, process_group=0) as process:
        package.add(25)
        send(process.pid, number)
        assert process.wait(30) == -number
        run = stored_run(site)
    assert (run.round["ENERGY"], run.status) == (exactly(25), str(128 + number))
    assert ("25.000 J" in text_report(site), journals(site)) == (True, [])


def test_sigterm_to_every_process_as_at_a_time_limit_leaves_a_full_report(site, sysfs, package):
    script = python_file(site, f"import os, perun\nperun.monitor('open')(os.system)({GATE!r})")
    with started(site, *MONITOR, script, process_group=0) as process:
        package.add(25)
        os.kill(only(processes(sysfs, "stint-sampler")), signal.SIGTERM)
        os.killpg(process.pid, signal.SIGTERM)
        assert process.wait(30) == -signal.SIGTERM
    used = stored_run(site, "app").round
    assert (used["ENERGY"], used.regions["open"].count) == (exactly(25), 1)


def test_a_cancelled_job_keeps_its_report(site, package):
    job = site.submit(site.script("job", f"perun monitor -b sh -c '{GATE}'"))
    site.await_file("started")
    package.add(25)
    site.run("scancel", job)
    site.finish(job)
    assert stored_run(site).round["ENERGY"] == exactly(25)


def test_the_sampler_outlives_a_killed_monitor_only_to_write_the_report(site, sysfs, package):
    with started(site, *MONITOR, *TELLING_ITS_PID) as process:
        sampler = only(processes(sysfs, "stint-sampler"))
        package.add(25)
        kill(process.pid, int(site.read("pid")))
        wait_for(lambda: not alive(sampler))
    assert await_run(site).round["ENERGY"] == exactly(25)


def test_a_killed_sampler_harms_neither_the_command_nor_what_it_had_written(site, sysfs, package):
    with started(site, *MONITOR, "--sampling_period", 0.1, "-b", "sh", "-c", f"{GATE}; echo done; exit 5") as process:
        package.add(25)
        time.sleep(1.6)
        kill(only(processes(sysfs, "stint-sampler")))
        site.open_gate()
        assert (process.communicate(timeout=30)[0], process.returncode) == ("done\n", 5)
    site.run(STINT, "export", "perun_results/sh.hdf5", "text")
    assert stored_run(site).round["ENERGY"] == exactly(25)


def test_a_stalled_sampler_is_waited_for_without_a_deadline(site, sysfs, package):
    with started(site, *MONITOR, "--queue_timeout", 1, "-b", "sh", "-c", f"{GATE}; touch ended") as process:
        sampler = only(processes(sysfs, "stint-sampler"))
        os.kill(sampler, signal.SIGSTOP)
        package.add(25)
        site.open_gate()
        site.await_file("ended")
        time.sleep(1.5)
        os.kill(sampler, signal.SIGCONT)
        assert process.wait(30) == 0
    assert stored_run(site).round["ENERGY"] == exactly(25)


@pytest.mark.parametrize(
    "command",
    ["export perun_results/sh.hdf5 csv", "report perun_results/sh.hdf5", "monitor -b true"],
    ids=lambda command: command.split()[0],
)
def test_after_sigkill_the_next_command_stores_all_but_the_last_second(site, sysfs, package, command):
    cut_off_run(site, sysfs, package)
    for _ in range(2):
        site.run(STINT, *command.split())
    run = stored_run(site, "sh")
    assert (run.id, run.round["ENERGY"], run.status) == ("cut", exactly(25), None)
    assert run.round["RUNTIME"] >= 0.6
    assert ("cut off" in run.notes, journals(site)) == (True, [])


def test_a_journal_that_ends_in_the_middle_of_a_sample_is_still_read(site, sysfs, package):
    cut_off_run(site, sysfs, package)
    longest = max(journals(site), key=lambda path: path.stat().st_size)
    os.truncate(longest, longest.stat().st_size - 3)
    site.run(STINT, "export", "perun_results/sh.hdf5", "csv")
    assert stored_run(site).round["ENERGY"] == exactly(25)


def test_the_journal_of_a_live_run_is_left_to_it(site, package):
    with started(site, *MONITOR, "-i", "long", *GATED) as process:
        site.run(*MONITOR, "-i", "short", "-b", "sh", "-c", package.adding(1))
        site.run(STINT, "export", "perun_results/sh.hdf5", "csv")
        assert stored_run(site).id == "short"
        package.add(10)
        site.open_gate()
        assert process.wait(30) == 0
    energies = {name: run.round["ENERGY"] for name, run in stored_app(site).children.items()}
    assert energies == {"long": exactly(11), "short": exactly(1)}


def test_eight_runs_that_finish_together_are_all_kept(site):
    os.mkfifo(site.work / "line")
    wait = ("-b", "sh", "-c", "exec <line; echo >>waiting; cat")
    with ThreadPoolExecutor(8) as pool:
        with (site.work / "line").open("r+b", buffering=0):
            runs = [pool.submit(site.run, *MONITOR, "-i", "same", *wait) for _ in range(8)]
            site.await_file("waiting")
            wait_for(lambda: len(site.read("waiting")) == 8)
        assert [run.result().stderr for run in runs] == [""] * 8
    assert list(stored_app(site).children) == ["same", *(f"same_{number}" for number in range(1, 8))]
    assert len(list(site.work.glob("perun_results/sh_same*.txt"))) == 8


def test_a_kill_while_appending_harms_no_earlier_run_and_stores_none_twice(site, sysfs, package):
    site.run(*MONITOR, "-i", "first", "--rounds", 2, "-b", "sh", "-c", package.adding(7))
    began = time.monotonic()
    site.run(*MONITOR, "-i", "second", "-b", "sh", "-c", "true")
    whole_run, chance = time.monotonic() - began, random.Random(1)
    kept = {"first", "second"}
    for number in range(15):
        command = ("-i", f"run{number}", "-b", "sh", "-c", "echo ending")
        with site.start(*MONITOR, *command, process_group=0) as process:
            process.stdout.readline()
            time.sleep(chance.uniform(0, whole_run))  # the moment of the crash
            kill(process.pid, *processes(sysfs))
        runs = stored_app(site).children
        assert kept <= runs.keys()
        assert runs["first"]["ENERGY"]["sum"] == exactly(14)
        kept = set(runs)
    site.run(*MONITOR, "-i", "last", "-b", "sh", "-c", "true")
    assert stored_app(site).children.keys() <= {"first", "second", "last", *(f"run{number}" for number in range(15))}
    assert {path.suffix for path in site.work.glob("perun_results/*") if path.is_file()} == {".hdf5", ".txt"}
    assert journals(site) == []


@pytest.mark.parametrize("damage", ["foreign", "truncated"])
def test_a_file_that_cannot_be_appended_to_is_left_alone_and_the_run_is_not_lost(site, package, damage):
    site.run(*MONITOR, "-b", "sh", "-c", "true")
    path = site.work / "perun_results/sh.hdf5"
    content = b"my notes\n" if damage == "foreign" else path.read_bytes()[:5000]
    path.write_bytes(content)
    status, message = site.refusal(*MONITOR, "-i", "new", "-b", "sh", "-c", package.adding(9))
    assert (status, "sh.hdf5" in message, path.read_bytes() == content) == (1, True, True)
    assert "HDF5-DIAG" not in message
    path.unlink()
    site.run(STINT, "export", path, "text")
    assert (stored_run(site).id, stored_run(site).round["ENERGY"]) == ("new", exactly(9))
