"""Another user of the machine can neither submit nor read anything, though the owner's umask hides nothing."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from harness import GATE, STINT, Site, require

pytestmark = pytest.mark.system

NOBODY = 65534
SECRET = "swordfish-0451"


@pytest.fixture
def folder():
    require(os.geteuid() == 0, "root, to act as a second user")
    with tempfile.TemporaryDirectory(prefix="two-users-") as name:
        os.chmod(name, 0o777)
        for program in ("stint", "stint-controller"):
            shutil.copy(STINT.with_name(program), name)
        yield Path(name)


@pytest.fixture
def owner(folder):
    """Has a job running, and one held."""
    site = Site(folder)
    site.home.chmod(0o777)
    site.env |= {"STINT_SOCKET_DIR": str(folder / "sockets"), "STINT_SYSFS_ROOT": str(folder), "TOKEN": SECRET}
    site.submit("-o/dev/null", "--wrap", f": {SECRET}; {GATE}", umask=0)
    site.submit("--hold", "--wrap", f": {SECRET}", umask=0)
    site.await_file("started")
    yield site
    site.close()


def as_other(site, *command):
    drop = ("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")
    return site.run(*drop, *command, check=False, env={"TOKEN": ""})


def sockets_of(site):
    """Those that have a file, and the meter's, which has only a name."""
    meters = set()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if f"ROOT={site.home.parent}\0".encode() in (process / "environ").read_bytes():
                meters.add(os.readlink(process / "fd/0"))
        except OSError:
            continue
    rows = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
    names = {row[7] for row in rows if len(row) > 7 and f"socket:[{row[6]}]" in meters}
    files = [str(path) for path in Path(site.env["STINT_SOCKET_DIR"]).iterdir() if path.is_socket()]
    return [*files, *(name.replace("@", "\0", 1) for name in names)]


def assert_untouched(site):
    assert site.out("sacct", "-nPX", "-o", "JobID,State").split() == ["1|RUNNING", "2|PENDING"]


@pytest.mark.parametrize(
    "command",
    ["sbatch --wrap true", "qsub -- true", "bsub true", "squeue", "sacct", "scancel 1", "scontrol release 2"],
)
def test_commands_aimed_at_the_owners_state_are_refused(owner, folder, command):
    done = as_other(owner, folder / "stint", *command.split())
    assert (done.returncode > 0, done.stdout) == (True, "")
    assert "Permission denied" in done.stderr or "only you" in done.stderr
    assert_untouched(owner)


def test_no_file_and_no_command_line_shows_a_script_or_its_variables(owner, folder):
    search = ("grep", "-rlsa", f"{SECRET[:-1]}[{SECRET[-1]}]", owner.home, folder / "sockets")
    assert len(owner.out(*search).splitlines()) >= 3
    assert as_other(owner, *search).stdout == ""
    assert as_other(owner, "ls", owner.home).returncode != 0
    assert SECRET not in Path(f"/proc/{owner.controller_pid()}/cmdline").read_text()


def hangs_up_on(user, address):
    """Whether it does so before hearing a word. A peer is whoever connected, so only that is done as the user."""
    with socket.socket(socket.AF_UNIX) as connection:
        os.seteuid(user)
        try:
            connection.connect(address)
        finally:
            os.seteuid(0)
        connection.settimeout(30 if user else 0.2)
        try:
            return connection.recv(1) == b""
        except TimeoutError:
            return False


def test_every_socket_hangs_up_even_if_its_file_is_opened_to_all(owner, folder):
    addresses = sockets_of(owner)
    assert len(addresses) == 3  # the controller's, the agent's and the meter's
    for path in (folder / "sockets", *(folder / "sockets").iterdir()):
        path.chmod(0o777)
    assert [(hangs_up_on(NOBODY, one), hangs_up_on(0, one)) for one in addresses] == [(True, False)] * 3
    assert_untouched(owner)
