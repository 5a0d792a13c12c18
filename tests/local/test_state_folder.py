"""Where the state lives, who can read it, and what the controller takes from the shell that starts it."""

import os
import shutil
import stat
from pathlib import Path

import pytest
from harness import GATE, kill, wait_for

SECRET = "swordfish-0451"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_very_long_state_path_works(make_site, tmp_path):
    site = make_site(tmp_path.joinpath(*["a deep földer " * 14] * 6))
    assert len(bytes(site.home)) > 1000
    job = site.submit("-o", "out", "--wrap", f"{GATE}; srun squeue -h -o %T")
    site.await_file("started")
    kill(site.controller_pid())
    site.open_gate()
    site.await_state(job, "COMPLETED")
    assert site.read("out") == "RUNNING\n"


def test_every_spelling_of_the_state_folder_reaches_one_controller(site):
    (site.work / "link").symlink_to(site.home)
    for home in ("link", "../state/", site.home):
        site.submit("--hold", "--wrap", "true", env={"STINT_HOME": str(home)})
    assert site.out("squeue", "-h", "-o", "%i", "-S", "i").split() == ["1", "2", "3"]


def test_without_stint_home_the_xdg_folders_are_used(site, tmp_path):
    env = {"STINT_HOME": "", "HOME": str(tmp_path), "XDG_STATE_HOME": "", "XDG_CONFIG_HOME": str(tmp_path / "own")}
    (tmp_path / "own/stint").mkdir(parents=True)
    (tmp_path / "own/stint/config.toml").write_text("[clusters.local]\ncpus = 7\n")
    try:
        assert site.out("sinfo", "-h", "-o", "%c", env=env, umask=0) == "7"
    finally:
        site.run("stint", "controller", "stop", env=env)
    assert (tmp_path / ".local/state/stint/ledger.db").exists()
    assert mode(tmp_path / ".local/state/stint") == 0o700


def test_a_state_folder_that_others_can_read_is_made_private(site):
    site.home.chmod(0o755)
    site.run("squeue")
    assert mode(site.home) == 0o700


def test_a_file_in_place_of_the_state_folder_is_named(site):
    path = site.work / site.script("file")
    assert site.refusal("squeue", env={"STINT_HOME": str(path)}) == (
        1,
        f"squeue: error: the state folder {path} is not a folder\n",
    )


def test_the_controller_keeps_nothing_of_the_command_that_started_it(site):
    with (site.work / "open file").open("w") as file:
        site.run("squeue", env={"FIRST": SECRET}, umask=0o123, pass_fds=[file.fileno()], stdin=file)
    pid = site.controller_pid()
    process = Path(f"/proc/{pid}")
    assert os.getsid(pid) != os.getsid(0)
    assert (process / "cwd").readlink() == Path("/")
    assert (process / "environ").read_bytes() == b""
    assert "Umask:\t0077\n" in (process / "status").read_text()
    assert file.name not in [os.path.realpath(descriptor) for descriptor in (process / "fd").iterdir()]


def test_the_soft_limits_of_the_first_command_do_not_bind_the_controller(site):
    site.run("bash", "-c", "ulimit -S -f 200; squeue")
    assert site.play(site.script("large", "echo done", "#" * (1 << 20))) == "done\n"


def test_a_job_takes_after_its_own_sbatch_and_not_the_first_command(site):
    site.run("bash", "-c", "trap '' INT TERM; ulimit -Sn 100; squeue", env={"FIRST": "1"}, umask=0o077)
    site.script("job", 'echo "${FIRST:-unset} $OWN $(umask) $(ulimit -Sn)"', "trap -p INT TERM")
    site.run("bash", "-c", "ulimit -Sn 200; sbatch --wait -o out job", env={"OWN": "2"}, umask=0o027)
    assert site.read("out") == "unset 2 0027 200\n"
    assert mode(site.work / "out") == 0o640


def test_no_job_starts_with_a_signal_ignored_or_blocked(site):
    # Signals 32 and 33 are the C library's own, and it does not let them be reset.
    ours = ~(0b11 << 31)
    job = site.submit("-a", "1-6%1", "-o", "%a", site.script("job", "exec grep -E 'Sig(Ign|Blk)' /proc/self/status"))
    site.finish(job)
    assert [int(mask, 16) & ours for task in "123456" for mask in site.read(task).split()[1::2]] == [0] * 12


@pytest.mark.parametrize("harm", [":", 'echo "echo again" >>$0; exit', ": >$0", "rm $0", "chmod 0 $0"])
def test_what_a_task_does_to_its_script_does_not_reach_the_next(site, harm):
    job = site.submit("-a", "1-4%1", "-o", "%a", site.script("job", f'cat "$0"; {harm}'))
    site.finish(job)
    assert [site.read(task) for task in "1234"] == [site.read("job")] * 4
    wait_for(lambda: not list((site.home / "runs").iterdir()))


def test_the_environment_of_a_job_is_kept_only_in_a_private_spool_file(site):
    script = site.script("job", 'echo "$TOKEN $GIVEN"')
    output = site.play(f"--export=ALL,GIVEN={SECRET}", script, env={"TOKEN": SECRET}, umask=0)
    assert output == f"{SECRET} {SECRET}\n"
    site.run("stint", "controller", "stop")
    files = [path for path in site.home.rglob("*") if path.is_file() and not path.is_symlink()]
    holders = [path for path in files if SECRET.encode() in path.read_bytes()]
    assert [(path.parent.name, mode(path)) for path in holders] == [("spool", 0o600)]


def test_jobs_survive_the_cleaning_of_tmp(site, tmp_path_factory):
    sockets = tmp_path_factory.mktemp("s") / "sockets"
    site.env["STINT_SOCKET_DIR"] = str(sockets)
    job = site.submit("--wrap", GATE)
    site.await_file("started")
    pid = site.controller_pid()
    shutil.rmtree(sockets)
    assert site.controller_pid() == pid
    wait_for(lambda: site.out("sstat", "-nP", "-j", job, "-o", "JobID") == f"{job}.batch")
