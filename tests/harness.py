"""Drives the real programs against a private state folder."""

import contextlib
import email
import json
import os
import pty
import select
import shlex
import shutil
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
STINT = Path(os.environ.get("STINT_TEST_BINARY", ROOT / "build/bin/stint"))
CASES = ROOT / "tests/conformance/slurm"
FOREIGN = ("SLURM", "SBATCH_", "SRUN_", "SALLOC_", "SQUEUE_", "SACCT_", "SINFO_", "SCANCEL_", "STINT_", "CUDA_")
AZURE = ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE", "AMLHPC_CLUSTER")

# For job scripts: say that it has started, then run until the test creates the file "go".
GATE = "touch started; for i in $(seq 6000); do [ -e go ] && break; sleep 0.05; done"


SENDMAIL = """#!/bin/sh
cd {} && {{ echo "X-Arguments: $*"; cat; }} >.draft && mv .draft "$(date +%s%N)"
"""


def require(present, what):
    """Skips a test whose tool is missing. In CI it fails, since a skip there would go unseen."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def succeeds(command):
    return subprocess.run(command, shell=True, capture_output=True, timeout=60).returncode == 0


def with_mount(*arguments):
    """The words to put before a command, so that it and its children alone see that mount."""
    line = f'mount {shlex.join(map(str, arguments))} && exec "$@"'
    words = ["unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", line, "-"]
    require(succeeds(shlex.join([*words, "true"])), "unshare and user namespaces, for a private mount")
    return words


def wait_for(condition, seconds=30):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {condition}"
        time.sleep(0.02)
    return result


def process_state(pid):
    """The kernel's letter for it, which is X once it has gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "X"


def alive(pid):
    return process_state(pid) not in "ZX"


def kill(*pids):
    """Ends the processes as a power cut would: all are stopped first, so none sees another die."""
    for number in (signal.SIGSTOP, signal.SIGKILL):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
    wait_for(lambda: not any(map(alive, pids)))


def conformance_cases(*folders):
    """The names of the Slurm cases in those folders, or in all of them, as the `run` script takes them."""
    scripts = (script for folder in folders or (".", "more", "slow") for script in (CASES / folder).glob("*.sh"))
    return sorted(str(script.relative_to(CASES).with_suffix("")) for script in scripts)


class Terminal:
    """A pseudo-terminal. Commands are given `device`; the test types, and reads the screen."""

    def __init__(self):
        self.keyboard, self.device = pty.openpty()
        self.shown = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.keyboard)
        os.close(self.device)

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def screen(self):
        while select.select([self.keyboard], [], [], 0)[0]:
            self.shown += os.read(self.keyboard, 1 << 16)
        return self.shown.decode(errors="replace").replace("\r", "")

    def expect(self, text):
        wait_for(lambda: text in self.screen())


@contextlib.contextmanager
def typed_at(site, *command):
    """Runs the command with a terminal of its own, of 31 rows and 97 columns."""
    require(shutil.which("setsid"), "setsid, from util-linux")
    with Terminal() as terminal:
        termios.tcsetwinsize(terminal.device, (31, 97))
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal.device)
        process = site.start("setsid", "--ctty", *command, **streams)
        try:
            yield terminal, process
        finally:
            process.kill()
            process.wait()


class Site:
    """`work` is where commands run, `home` is STINT_HOME, and `env` has the scheduler's names on PATH."""

    def __init__(self, folder, home=None):
        self.work = folder / "work"
        self.home = home or folder / "state"
        self.bin = folder / "bin"
        self.work.mkdir(parents=True, exist_ok=True)
        self.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN) and k not in AZURE}
        self.env |= {"STINT_HOME": str(self.home), "PATH": f"{self.bin}:{STINT.parent}:{os.environ['PATH']}"}
        self.env["STINT_AMLHPC_CONFIG"] = os.devnull  # a developer's own profile would send the jobs to Azure
        # Login shells and tools must neither read the developer's profile nor write beside it.
        self.user_home = folder / "user"
        self.user_home.mkdir(exist_ok=True)
        self.env["HOME"] = str(self.user_home)
        self.configure()
        self.run(STINT, "link", "--force", self.bin)
        # It comes before any real one, so no test sends mail.
        self.mailbox = folder / "mail"
        self.mailbox.mkdir(exist_ok=True)
        (self.bin / "sendmail").write_text(SENDMAIL.format(shlex.quote(str(self.mailbox))))
        (self.bin / "sendmail").chmod(0o755)

    def configure(self, text="", cpus=2, memory="4G"):
        """Writes config.toml; `text` continues its [clusters.local] table."""
        size = (f"cpus = {cpus}\n" if cpus else "") + (f'memory = "{memory}"\n' if memory else "")
        (self.home / "config.toml").write_text(f"[clusters.local]\n{size}{text}\n")

    def run(self, *command, check=True, env=None, **options):
        options = {"cwd": self.work, "timeout": 120, "text": True} | options
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run(list(map(str, command)), env=self.env | (env or {}), capture_output=True, **options)
        assert not check or done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}{done.stderr}"
        return done

    def out(self, *command, **options):
        return self.run(*command, **options).stdout.strip()

    def refusal(self, *command, **options):
        """The exit status and the message of a command that must fail and print nothing else."""
        done = self.run(*command, check=False, **options)
        assert (done.returncode != 0, done.stdout) == (True, ""), done
        return done.returncode, done.stderr

    def at_terminal(self, *command):
        """What the command writes to standard error when that is a terminal."""
        with Terminal() as terminal:
            process = self.start(*command, stdout=subprocess.DEVNULL, stderr=terminal.device)
            wait_for(lambda: (terminal.screen(), process.poll())[1] is not None)
            return terminal.screen()

    def start(self, *command, **options):
        options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.Popen(list(map(str, command)), cwd=self.work, env=self.env, text=True, **options)

    def script(self, name, *lines):
        (self.work / name).write_text("\n".join(["#!/bin/bash", *lines, ""]))
        return name

    def submit(self, *arguments, **options):
        return self.out("sbatch", "--parsable", *arguments, **options)

    def queue(self, job, fields="%T"):
        return self.out("squeue", "-h", "-t", "all", "-j", job, "-o", fields)

    def account(self, job, fields="State,ExitCode", *flags):
        return self.out("sacct", "-nP", "-j", job, "-o", fields, *flags).splitlines()

    def finish(self, job, seconds=30):
        wait_for(lambda: not self.out("squeue", "-h", "-j", job), seconds)

    def play(self, *arguments, **options):
        """Submits, waits, and returns the job's output."""
        job = self.submit("-o", "play-%j.out", *arguments, **options)
        self.finish(job)
        return (self.work / f"play-{job}.out").read_text()

    def await_file(self, name):
        wait_for((self.work / name).exists)

    def await_state(self, job, state):
        wait_for(lambda: self.queue(job) == state)

    def read(self, name):
        return (self.work / name).read_text()

    def await_line(self, name):
        """The words that a job writes to a file, once their line is complete."""
        self.await_file(name)
        wait_for(lambda: self.read(name).endswith("\n"))
        return self.read(name).split()

    def mail(self):
        return [email.message_from_string(path.read_text()) for path in sorted(self.mailbox.glob("[0-9]*"))]

    def open_gate(self, name="go"):
        (self.work / name).touch()

    def pass_case(self, case):
        # Under a sanitizer, on a busy machine, a case can take ten times as long.
        self.run(CASES / "run", case, env={"CASE_TIMEOUT": "200", "CASE_PATIENCE": "60"}, timeout=230)

    def controller_pid(self):
        return json.loads(self.out("stint", "controller", "status", "--format", "json"))["pid"]

    def describe(self):
        """For the report of a test that has failed. It asks no program, since one may be stuck."""
        log = self.home / "controller.log"
        return "\n".join(log.read_text(errors="replace").splitlines()[-15:]) if log.is_file() else "no log"

    def close(self):
        self.configure()
        if self.run("scancel", "--me", "--full", "--signal=KILL", check=False).returncode == 0:
            wait_for(lambda: not self.run("squeue", "-h", "-o", "%i", check=False).stdout)
        self.run("stint", "controller", "stop", check=False)
