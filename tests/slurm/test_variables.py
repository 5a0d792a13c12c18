"""A job and a task have the variables that real Slurm gives them."""

import pytest
from engines.real_slurm import RealSlurm
from harness import ROOT

SIZE = ("-N2", "-n4", "-c1", "--mem=100M", "-t5", "-J", "look")
SCRIPT = "env -0 > job; srun sh -c '[ $SLURM_PROCID != 3 ] || env -0 > task'"
# The same job cannot have the same in these.
OWN = "ID JOBID PID NODELIST NODENAME ADDR HOST PARTITION CLUSTER_NAME DIR"


def variables(site, name):
    found = dict(entry.split("=", 1) for entry in site.read(name).split("\0") if entry)
    return {name: value for name, value in found.items() if name.startswith(("SLURM", "SRUN"))}


@pytest.mark.system
def test_each_is_supplied_or_the_manual_says_why_not(site):
    site.configure("nodes = 2")
    with RealSlurm.start() as slurm:
        slurm.out("sbatch", "--wait", f"--chdir={site.work}", *SIZE, "--wrap", SCRIPT)
    theirs = {name: variables(site, name) for name in ("job", "task")}
    site.run("sbatch", "--wait", *SIZE, "--wrap", SCRIPT)
    manual = (ROOT / "docs/inside-a-job.md").read_text().partition("Slurm sets these too")[2]
    for name, real in theirs.items():
        ours = variables(site, name)
        assert [variable for variable in real.keys() - ours.keys() if f"`{variable}`" not in manual] == [], name
        differing = {variable: (real[variable], ours[variable]) for variable in real.keys() & ours.keys()}
        own = tuple(f"_{ending}" for ending in OWN.split())
        assert {name: pair for name, pair in differing.items() if pair[0] != pair[1] and not name.endswith(own)} == {}
