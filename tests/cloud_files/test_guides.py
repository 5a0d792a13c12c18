"""The guides, followed word for word on a laptop that has no share."""

import csv
import sys
from pathlib import Path

from laptops import COMPLETED, subscription_id, write
from manual.pages import GUIDES, examples, files_of, split_console

AZURE, MPI, SWEEP, SNAKEMAKE = GUIDES


def follow(site, page):
    """Any question is answered with yes."""
    write(site.work, files_of(page))
    return site.run("bash", "-ec", "exec 2>&1\n" + "".join(examples(page, "sh")), input="y\n", timeout=280).stdout


def test_a_first_project_and_then_a_sweep(newcomer, azure):
    azure.grant("stranger", "Contributor", subscription_id(azure))
    assert follow(newcomer, AZURE).splitlines().count("3.0") == 2
    assert newcomer.out("sacct", "-nPX", "-M", "all", "-o", "Cluster,State").split() == [
        "local|COMPLETED",
        "lab|COMPLETED",
    ]

    assert "0 at depth 5" in follow(newcomer, SWEEP).splitlines()
    [sweep] = csv.DictReader(newcomer.read("sweeps.csv").splitlines())
    assert "depth" in sweep.values()


def test_an_mpi_job(site):
    site.configure(cpus=4)
    write(site.work, files_of(MPI))
    site.env["PATH"] += f":{Path(sys.executable).parent}"
    commands, shown = split_console(*examples(MPI, "console"))
    assert site.out("bash", "-ec", "\n".join(commands)).splitlines() == shown


def test_snakemake(newcomer, azure):
    azure.grant("stranger", "Contributor", subscription_id(azure))
    newcomer.run("stint", "cluster", "create", "lab", "--location", "eastus", input="y\n")
    # The nodes have this Python as their image's, so a small environment stands in for the one that has Snakemake.
    write(newcomer.user_home, {"tools/conda-meta/history": ""})
    newcomer.env.pop("VIRTUAL_ENV", None)
    newcomer.env["CONDA_PREFIX"] = str(newcomer.user_home / "tools")
    assert "169" in follow(newcomer, SNAKEMAKE).splitlines()
    for cluster in ("local", "lab"):
        assert newcomer.out("sacct", "-nPX", "-M", cluster, "-o", "State,ExitCode").split() == [COMPLETED] * 3
