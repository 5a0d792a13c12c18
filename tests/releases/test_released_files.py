"""What each release stored opens, whole, in this build."""

import shutil

import pytest
from azure_harness import loopback_only
from harness import wait_for, with_mount
from readings import PLACE, READINGS, RELEASES

STORED = sorted(path.parent.parent for path in RELEASES.glob("*/state/ledger.db"))


@pytest.fixture(params=STORED, ids=lambda folder: folder.name)
def release(request, site, tmp_path):
    """The release's folder. `site` has a copy of its files, and a controller that sees them where they were."""
    site.run("stint", "controller", "stop")
    shutil.copytree(request.param, tmp_path, dirs_exist_ok=True)
    site.home.chmod(0o700)
    site.env["TZ"] = "UTC"
    site.run(*loopback_only(with_mount("--bind", tmp_path, PLACE)), "squeue")
    return request.param


def test_there_is_a_release():
    assert STORED


def test_it_reads_as_it_did(site, release):
    for name, command in READINGS.items():
        expected = (release / f"{name}.txt").read_text()
        assert site.run(*loopback_only(), "bash", "-c", command).stdout == expected, name


def test_a_journal_tells_how_its_job_ended(site, release):
    assert site.out("sacct", "-nPX", "-S", "2000-01-01", "--name", "journalled", "-o", "State,ExitCode") == "FAILED|7:0"


def test_waiting_jobs_run_with_their_scripts_variables_and_settings(site, release):
    held, follower = (site.out("squeue", "-h", "-n", name, "-o", "%F") for name in ("held", "follower"))
    site.run("scontrol", "release", held)
    wait_for(lambda: site.account(follower, "State", "-X") == ["COMPLETED"] * 3)
    assert site.read("held.out") == "kept\nfrom the prolog\n"
    assert int(site.submit("--wrap", "true")) > int(follower)


def test_a_monitor_that_was_cut_off_is_reported(site, release):
    site.run("stint", "export", "perun_results/sleep.hdf5", "text")
    (report,) = site.work.glob("perun_results/sleep*.txt")
    assert "desk" in report.read_text()
