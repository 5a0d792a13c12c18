"""A ledger that cannot be used gets a clear error, and nothing in it is lost."""

import contextlib
import re
import shutil
import socket
import sqlite3
from pathlib import Path

import pytest
from disks import full, private_disk
from harness import GATE, STINT, alive, kill, wait_for, with_mount

HOST = socket.gethostname().partition(".")[0]
COMMANDS = [("sbatch", "--wrap", "true"), ("squeue",), ("sacct",)]


@pytest.fixture
def ledger(site):
    """The ledger's file, with job 1 held in it and no controller."""
    site.submit("--hold", "--wrap", "true")
    site.run("stint", "controller", "stop")
    return site.home / "ledger.db"


def assert_refused(site, *phrases):
    for command in COMMANDS:
        status, message = site.refusal(*command)
        assert status == 1
        assert message.startswith(f"{command[0]}: error: ")
        assert [phrase for phrase in phrases if phrase not in message] == [], message


def assert_nothing_lost(site):
    site.run("scontrol", "release", 1)
    site.await_state(1, "COMPLETED")
    assert site.submit("--wrap", "true") == "2"


def run_sql(ledger, statement):
    with contextlib.closing(sqlite3.connect(ledger, autocommit=True)) as database:
        database.execute(statement)


DAMAGE = {
    "emptied": lambda whole: b"",
    "cut short": lambda whole: whole[: len(whole) // 3],
    "header overwritten": lambda whole: b"\xff" * 100 + whole[100:],
    "tables overwritten": lambda whole: whole[:4096].ljust(len(whole), b"\xff"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_ledger_is_left_as_it_is(site, ledger, damage):
    whole = ledger.read_bytes()
    damaged = DAMAGE[damage](whole)
    ledger.write_bytes(damaged)
    assert_refused(site, f"{ledger} is damaged", "backup")
    assert ledger.read_bytes() == damaged
    ledger.write_bytes(whole)
    assert_nothing_lost(site)


def test_a_job_that_cannot_be_read_is_named(site, ledger):
    run_sql(ledger, "UPDATE jobs SET record = x'ff'")
    assert_refused(site, f"{ledger} is damaged", "job 1")


def test_a_missing_ledger_is_not_replaced_while_its_log_is_there(site):
    site.submit("--hold", "--wrap", "true")
    kill(site.controller_pid())
    moved = (site.home / "ledger.db").rename(site.work / "ledger.db")
    assert_refused(site, "ledger.db is missing")
    moved.rename(site.home / "ledger.db")
    assert_nothing_lost(site)


def test_a_format_that_was_never_released_is_refused(site, ledger):
    run_sql(ledger, "PRAGMA user_version = 2")
    assert_refused(site, str(ledger), "no release has its format, 2")


def test_a_ledger_from_a_newer_version_is_left_as_it_is(site, ledger):
    whole = ledger.read_bytes()
    run_sql(ledger, "PRAGMA user_version = 999")
    newer = ledger.read_bytes()
    assert_refused(site, str(ledger), "newer version", "999", "upgrade")
    assert ledger.read_bytes() == newer
    ledger.write_bytes(whole)
    assert_nothing_lost(site)


def test_a_ledger_held_by_another_host_is_refused(site, ledger):
    holder = site.home / "holder"
    holder.symlink_to("login-elsewhere")
    whole = ledger.read_bytes()
    assert_refused(site, "held by the host login-elsewhere", f"remove {holder}")
    assert (ledger.read_bytes(), holder.readlink().name) == (whole, "login-elsewhere")
    holder.unlink()
    assert_nothing_lost(site)


def test_a_host_holds_the_ledger_until_its_jobs_have_ended(site):
    holder = site.home / "holder"
    job = site.submit("--wrap", GATE)
    site.await_file("started")
    site.run("stint", "controller", "stop")
    assert holder.readlink().name == HOST
    site.open_gate()
    site.finish(job)
    kill(site.controller_pid())
    site.run("stint", "controller", "stop")
    assert not holder.is_symlink()


@pytest.mark.parametrize(("boot", "machine", "is_ours"), [(1, 1, True), (1, 0, True), (0, 0, False)])
def test_a_renamed_machine_keeps_its_ledger(site, boot, machine, is_ours):
    site.submit("--wrap", GATE)
    site.await_file("started")
    kill(site.controller_pid())
    holder, identity = site.home / "holder", site.home / "holder.identity"
    _, own_boot, own_machine = str(identity.readlink()).split()
    holder.unlink()
    holder.symlink_to("former")
    identity.unlink()
    identity.symlink_to(f"former {own_boot if boot else 'other'} {own_machine if machine else 'other'}")
    if is_ours:
        assert (site.queue(1), holder.readlink().name) == ("RUNNING", HOST)
    else:
        assert_refused(site, "held by the host former")
        holder.unlink()


def test_a_controller_of_another_build_is_named_and_can_be_stopped(site, tmp_path):
    release = site.out("stint", "--version").split()[1]
    version = re.search(rf"{release}\+[0-9a-f]{{12}}".encode(), STINT.read_bytes())[0].decode()
    other = f"{release}+{'0' * 12}"
    for name in ("stint", "stint-controller"):
        copy = Path(shutil.copy(STINT.with_name(name), tmp_path))
        copy.write_bytes(copy.read_bytes().replace(f"{version}\0".encode(), f"{other}\0".encode()))
    site.run(tmp_path / "stint", "sbatch", "--wrap", f"{GATE}; exit 5")
    site.await_file("started")
    assert_refused(site, version, other, "stint controller stop")
    site.run("stint", "controller", "stop")
    assert site.out("squeue", "-h", "-o", "%i %T") == "1 RUNNING"
    site.open_gate()
    site.finish(1)
    assert site.account(1, "State,ExitCode", "-X") == ["FAILED|5:0"]


@pytest.fixture
def small_disk(tmp_path):
    with private_disk(tmp_path / "disk", 4) as disk:
        yield disk


@pytest.fixture
def cramped(small_disk, make_site):
    return make_site(small_disk / "state")


def assert_says_disk_is_full(site, *command):
    status, message = site.refusal(*command)
    assert status == 1
    assert "No space left on device" in message
    assert "free some space" in message


def test_a_full_disk_refuses_changes_and_still_lists_jobs(small_disk, cramped):
    cramped.submit("--hold", "--wrap", "true")
    with full(small_disk):
        assert_says_disk_is_full(cramped, "sbatch", "--wrap", "touch refused")
        assert_says_disk_is_full(cramped, "scancel", 1)
        assert cramped.out("squeue", "-h", "-o", "%i %T") == "1 PENDING"
    assert_nothing_lost(cramped)
    cramped.finish(2)
    assert not (cramped.work / "refused").exists()


@pytest.mark.parametrize("crash", [False, True])
def test_a_job_that_ends_on_a_full_disk_is_accounted_once_there_is_room(small_disk, cramped, crash):
    job = cramped.submit("--wrap", f"echo $$ >>pid; {GATE}; exit 3")
    after = cramped.submit("-d", f"afterany:{job}", "--wrap", "echo ran >>after")
    (script,) = cramped.await_line("pid")
    with full(small_disk):
        if crash:
            kill(cramped.controller_pid())
        cramped.open_gate()
        wait_for(lambda: not alive(script))
        assert_says_disk_is_full(cramped, "sbatch", "--wrap", "true")
    cramped.finish(after)
    assert cramped.account(f"{job},{after}", "State,ExitCode", "-X") == ["FAILED|3:0", "COMPLETED|0:0"]
    assert (cramped.read("pid"), cramped.read("after")) == (f"{script}\n", "ran\n")


def test_a_job_whose_script_finds_no_room_waits_for_it(small_disk, cramped):
    job = cramped.submit("--hold", cramped.script("job.sh", "echo ran >>runs", "#" * 400_000))
    with full(small_disk, but_for=200_000):
        cramped.run("scontrol", "release", job)
        wait_for(lambda: "No space left on device" in (cramped.home / "controller.log").read_text())
    cramped.await_state(job, "COMPLETED")
    assert cramped.read("runs") == "ran\n"


def test_a_disk_that_is_full_from_the_start_works_once_there_is_room(small_disk, cramped):
    with full(small_disk):
        assert_says_disk_is_full(cramped, "sbatch", "--wrap", "true")
    assert cramped.play("--wrap", "echo $SLURM_JOB_ID") == "1\n"


def test_the_ledger_needs_no_room_in_var_tmp(site):
    """That is where SQLite puts a statement's journal once it passes 64 KiB, unless told otherwise."""
    site.run(*with_mount("-t", "tmpfs", "-o", "size=4k", "none", "/var/tmp"), "squeue")
    job = site.submit("--hold", site.script("job.sh", "echo ${#1} >length"), "x" * 100_000)
    site.run("scontrol", "release", job)
    site.await_state(job, "COMPLETED")
    assert site.read("length") == "100000\n"
