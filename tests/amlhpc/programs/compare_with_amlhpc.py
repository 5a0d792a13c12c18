"""Gives amlhpc and stint the same commands about the same workspace."""

import os
import re
import subprocess
from pathlib import Path

from azure_harness import Emulator
from profile_file import profiles

emulator = Emulator.current()
STINT = os.environ["STINT"]


def theirs(*arguments, status=0):
    command, env = emulator.amlhpc("amlhpc", *arguments)
    done = subprocess.run(command, env=env | {"PWD": str(Path.cwd())}, text=True, capture_output=True)
    assert done.returncode == status, done
    # With this release of the SDK a state can come out as JobStatus.COMPLETED.
    return re.sub(r"JobStatus\.([A-Z]+)", lambda state: state[1].title().ljust(len(state[0])), done.stdout)


def ours(*arguments, status=0):
    done = subprocess.run([STINT, "amlhpc", *arguments], text=True, capture_output=True)
    assert done.returncode == status, done
    return done.stdout + done.stderr


def same(ours, theirs):
    assert ours == theirs, f"\n{ours!r}\n{theirs!r}"


def cut(text, width):
    return [line[:width].rstrip() for line in text.splitlines()]


def without_last_field(text):
    """Its header, and the other lines in order up to their last tab."""
    header, *lines = text.splitlines()
    return [header, *sorted(line.rpartition("\t")[0] for line in lines)]


config = Path.home() / ".amlhpc/config.json"
config.parent.mkdir()
config.write_text(profiles(emulator, "other", other="ws2", production="ws"))
switched, written = ours("use", "production"), config.read_text()
same(ours("clusters").splitlines()[:3], theirs("clusters").splitlines())
same((switched, written), (theirs("use", "production"), config.read_text()))

# amlhpc says "unknown" for the state of a cluster, and for the nodes of an instance.
same(without_last_field(ours("sinfo")), without_last_field(theirs("sinfo").replace("\tunknown\t", "\t1\t")))

Path("prolog.sh").write_text("GREETING=hello\n")
theirs("deploy", "config", "set-prolog", "prolog.sh")
emulator.amlhpc("sbatch")  # registers its environment
line = ("sbatch", "-p", "f16s", "-w", "[[ -n $BASH ]] && echo $GREETING from $SLURM_JOB_NODES")
their_job, our_job = theirs(*line).strip(), ours(*line).strip()
same(ours("sattach", "-f", our_job), emulator.await_status(their_job, "Completed")["logs"]["std_log.txt"])
emulator.await_status(our_job, "Completed")
assert "amlhpc-ubuntu2204/versions/1" in str(emulator.job(our_job)["request"])


def about_their_job(text):
    header, *lines = text.splitlines()
    return [header, *(line.rstrip() for line in lines if line.startswith(their_job))]


same(about_their_job(ours("qstat")), about_their_job(theirs("qstat")))
header, row = about_their_job(ours("squeue"))
same([header, row.rpartition("\t")[0]], about_their_job(theirs("squeue")))
our_account, their_account = ours("sacct", their_job), theirs("sacct", their_job)
same(cut(our_account, 103)[0], their_account.splitlines()[0])
same(cut(our_account, 78), cut(their_account, 78))
# amlhpc has no END for a job whose record lacks one, so only START is compared.
same(*(re.sub(r"\d", "0", text.splitlines()[1].split()[4]) for text in (our_account, their_account)))

[running] = emulator.seed(1, "Running", compute="f16s")
[other] = emulator.seed(1, "Running", compute="f16s")
same(
    sorted(ours("qdel", running, "absent", status=1).replace(running, other).splitlines()),
    sorted(theirs("qdel", other, "absent", status=1).splitlines()),
)
emulator.await_status(running, "Canceled")
