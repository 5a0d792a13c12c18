"""`stint env`, `stint link` and `stint controller`."""

import csv
import json
import os

import pytest
from harness import GATE, STINT, alive

PLAIN_PATH = "/usr/bin:/bin"


@pytest.fixture
def scheduler(tmp_path):
    """A folder with another scheduler's sbatch."""
    folder = tmp_path / "scheduler"
    folder.mkdir()
    (folder / "sbatch").write_text("#!/bin/sh\necho the other sbatch\n")
    (folder / "sbatch").chmod(0o755)
    return folder


def test_a_command_can_be_named_as_an_argument(site):
    assert site.out("stint", "sbatch", "--wrap", "true") == "Submitted batch job 1"


def test_an_unknown_command_is_named(site):
    status, message = site.refusal("stint", "sbach")
    assert (status, message.splitlines()[0]) == (2, "stint: unknown command 'sbach'")


def test_every_command_has_help_and_needs_no_controller_for_it(site):
    names = [link.name for link in site.bin.iterdir() if link.is_symlink()]
    assert "sbatch" in names
    for name in [*names, "env", "link", "controller"]:
        assert site.out("stint", name, "--help").startswith("Usage: ")
    assert not (site.home / "ledger.db").exists()


def test_env_puts_the_commands_first_whatever_the_folder_is_called(make_site, tmp_path, scheduler):
    site = make_site(tmp_path / 'it\'s $(touch ran) "here"')
    line = 'eval "$("$0" env)"; command -v stint sbatch; "$STINT_HOME/bin/sbatch" --wait --wrap true'
    output = site.out("bash", "-c", line, STINT, env={"PATH": f"{scheduler}:{PLAIN_PATH}"})
    assert output.splitlines() == [f"{site.home}/bin/stint", f"{site.home}/bin/sbatch", "Submitted batch job 1"]
    assert not (site.work / "ran").exists()


def test_a_job_finds_our_commands_ahead_of_another_scheduler(site, scheduler):
    env = {"PATH": f"{scheduler}:{PLAIN_PATH}"}
    site.run(STINT, "sbatch", "--wait", "-o", "out", "--wrap", 'readlink -f "$(command -v sbatch)"', env=env)
    assert site.read("out") == f"{STINT.resolve()}\n"


def test_link_makes_the_folder_and_can_be_repeated(site):
    for _ in range(2):
        site.run(STINT, "link", "new/bin", env={"PATH": f"{site.work}/new/bin:{site.bin}"})
    assert site.out("new/bin/sbatch", "--parsable", "--wrap", "true") == "1"


def test_link_hides_another_scheduler_only_by_force(site, scheduler):
    mine = site.work / "mine"
    mine.mkdir()
    env = {"PATH": f"{mine}:{scheduler}"}
    status, message = site.refusal(STINT, "link", mine, env=env)
    assert (status, f"would hide {scheduler}/sbatch" in message, "--force" in message) == (1, True, True)
    assert list(mine.iterdir()) == []
    site.run(STINT, "link", "--force", mine, env=env)
    assert (mine / "sbatch").samefile(STINT)


def test_link_notices_a_scheduler_that_a_folder_yet_to_be_made_would_hide(site, scheduler):
    mine = site.work / "mine"
    assert "would hide" in site.refusal(STINT, "link", mine, env={"PATH": f"{mine}:{scheduler}"})[1]


def test_link_does_not_replace_another_scheduler(site, scheduler):
    assert "--force" in site.refusal(STINT, "link", scheduler, env={"PATH": "/nowhere"})[1]
    assert site.out(scheduler / "sbatch") == "the other sbatch"


def test_link_needs_no_force_behind_another_scheduler(site, scheduler):
    (site.work / "mine").mkdir()
    site.run(STINT, "link", "mine", env={"PATH": f"{scheduler}:{site.work}/mine"})
    assert os.path.samefile(site.work / "mine/sbatch", STINT)


def test_status_counts_jobs_in_every_format(site):
    site.submit("--wrap", GATE)
    for _ in range(2):
        site.submit("--hold", "--wrap", "true")
    status = json.loads(site.out("stint", "controller", "status", "--format", "json"))
    assert (alive(status["pid"]), status["running"], status["pending"]) == (True, 1, 2)
    as_text = {key: str(value) for key, value in status.items()}
    assert list(csv.DictReader(site.out("stint", "controller", "status", "--format=csv").splitlines())) == [as_text]
    table = dict(line.split(maxsplit=1) for line in site.out("stint", "controller", "status").splitlines())
    assert table == as_text | {"state": str(site.home), "config": str(site.home / "config.toml")}


def test_stop_leaves_jobs_running_and_the_next_command_starts_another_controller(site):
    job = site.submit("--wrap", GATE)
    site.await_file("started")
    pid = site.controller_pid()
    site.run("stint", "controller", "stop")
    assert not alive(pid)
    assert site.queue(job) == "RUNNING"
    site.open_gate()
    site.await_state(job, "COMPLETED")


def test_stop_with_no_controller_starts_none(site):
    assert site.out("stint", "controller", "stop") == ""
    assert not (site.home / "ledger.db").exists()
