"""What keeps an installation going for months: pruning, and resuming after a reboot."""

import configparser
import contextlib
import os
import shlex
import sqlite3
import subprocess

from harness import STINT, wait_for

DAY = 86_400_000_000


@contextlib.contextmanager
def ledger(site):
    site.run("stint", "controller", "stop")
    with contextlib.closing(sqlite3.connect(site.home / "ledger.db")) as database, database:
        yield database


def script(site, job):
    return site.out("sacct", "-B", "-j", job).splitlines()[-1]


def test_old_scripts_and_profiles_go_and_accounts_stay(site):
    old = site.submit("--wrap", "sleep 1.5")
    recent = site.submit("--wrap", "echo recent")
    unfinished = site.submit("--hold", "--array=1-2", "--wrap", "echo unfinished")
    site.run("scontrol", "release", f"{unfinished}_1")
    for job in (old, recent, f"{unfinished}_1"):
        site.finish(job)
    accounts = site.account(old, "JobID,State,Elapsed,ConsumedEnergyRaw")
    with ledger(site) as database:
        assert database.execute("SELECT count(*) FROM profiles WHERE job = ?", [old]).fetchone() == (1,)
        for job, days in ((old, 91), (recent, 89), (unfinished, 91)):
            shift = "UPDATE jobs SET submitted = submitted - :age, ended = ended - :age WHERE array_id = :job"
            database.execute(shift, {"age": days * DAY, "job": job})

    wait_for(lambda: script(site, old) == "NONE")
    assert [script(site, job) for job in (recent, unfinished)] == ["echo recent", "echo unfinished"]
    assert site.account(old, "JobID,State,Elapsed,ConsumedEnergyRaw") == accounts
    assert "keep_days" in site.refusal("scontrol", "write", "batch_script", old, "-")[1]
    with ledger(site) as database:
        assert database.execute("SELECT count(*) FROM profiles WHERE job = ?", [old]).fetchone() == (0,)

    config = site.home / "config.toml"
    config.write_text("keep_days = 30\n" + config.read_text())
    wait_for(lambda: script(site, recent) == "NONE")


def test_a_wrong_keep_days_is_named(site):
    (site.home / "config.toml").write_text("keep_days = 0\n")
    assert "config.toml:1: keep_days" in site.refusal("sbatch", "--wrap", "true")[1]


def test_the_systemd_unit_resumes_a_waiting_job(make_site, tmp_path):
    site = make_site(tmp_path / "100% of a home")
    unit = configparser.ConfigParser()  # which reads %% as systemd does
    unit.read_string(site.out("env", "-i", f"STINT_HOME={site.home}", STINT, "controller", "unit"))
    service = unit["Service"]
    variables = dict([shlex.split(service["Environment"])[0].split("=", 1)])
    assert (variables, unit["Install"]["WantedBy"]) == ({"STINT_HOME": str(site.home)}, "default.target")

    site.submit("--begin=now+2", "--wrap", "touch ran")
    subprocess.run(shlex.split(service["ExecStop"]), env=variables, check=True)
    assert os.path.samefile(shlex.split(service["ExecStart"])[0], STINT)
    subprocess.run(shlex.split(service["ExecStart"]), env=variables, check=True, stdout=subprocess.DEVNULL)
    site.await_file("ran")
