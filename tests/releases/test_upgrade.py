"""Jobs that the last release sent, and that this build finds running or uncollected. Run by `./dev upgrade`."""

import os
from pathlib import Path

import pytest
from engines.places import AzureBatch, AzureMl, SlurmCluster, until
from engines.real_slurm import RealSlurm
from harness import STINT, wait_for

pytestmark = pytest.mark.skipif("STINT_LAST_RELEASE" not in os.environ, reason="needs the last release: ./dev upgrade")
COMPLETED = "COMPLETED|0:0"


def install(site, program):
    site.run("stint", "controller", "stop")
    site.run(program, "link", "--force", site.bin)
    (site.bin / "stint").unlink(missing_ok=True)
    (site.bin / "stint").symlink_to(program)


@pytest.fixture(params=["azureml", "batch", "slurm"])
def old(request, unshared):
    """A place at which the last release is installed."""
    site = request.getfixturevalue("site" if request.param == "slurm" else "cloud")
    site.run("stint", "controller", "stop")
    assert not (site.home / "ledger.db").exists()
    install(site, Path(os.environ["STINT_LAST_RELEASE"]))
    if request.param != "slurm":
        site.work = unshared / "work"
        site.work.mkdir()
        yield (AzureMl if request.param == "azureml" else AzureBatch)(site)
        return
    with RealSlurm.start() as slurm:
        yield SlurmCluster(site, slurm)


def test_its_jobs_end_properly_with_their_output(old):
    site, starts = old.site, old.path("starts")
    (site.work / "input").write_text("given\n")

    def submit(name, gate, *options):
        result = f"mkdir -p outputs; echo kept >outputs/{name}"
        body = f"cat input; echo >>{starts}; {until(old.path(gate))}; {result}; echo done"
        return site.submit("--datamover=simple", "-c1", "-o", f"{name}.out", *options, "--wrap", body)

    uncollected, running, cancelled = (
        submit("uncollected", "first"),
        submit("running", "go"),
        submit("cancelled", "never"),
    )
    waiting = submit("waiting", "go", "-d", f"afterok:{running}")
    old.await_lines("starts", 3)
    site.await_state(cancelled, "RUNNING")
    array = site.submit("--array=1-3", "-o", "task-%a.out", "--wrap", f"echo task; echo >>{old.path('tasks')}")
    site.run("stint", "controller", "stop")
    old.path("first").touch()
    old.await_lines("tasks", 3)

    install(site, STINT)
    assert old.await_end(uncollected) + old.await_end(array) == [COMPLETED] * 4
    site.run("scancel", cancelled)
    assert old.await_end(cancelled)[0].startswith("CANCELLED")
    assert site.queue(running) == "RUNNING"
    old.open_gate()
    assert old.await_end(running) + old.await_end(waiting) == [COMPLETED] * 2
    for name in ("uncollected", "running", "waiting"):
        assert (site.read(f"{name}.out"), site.read(f"outputs/{name}")) == ("given\ndone\n", "kept\n")
    assert [site.read(f"task-{task}.out") for task in (1, 2, 3)] == ["task\n"] * 3
    assert len(old.lines("starts")) == 4
    wait_for(lambda: not old.mail(), 60)
