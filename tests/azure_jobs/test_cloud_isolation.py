"""Nodes that see nothing of the submitter's machine, and have names of their own."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import pytest
from azure_harness import emulator_command, loopback_only
from azure_site import DEAD_END, OPEN_MPI, slurm_guard, start_emulator
from harness import ROOT, Site, require, succeeds
from renting import await_lines, lines, request_of, until

# A node that may not mount shows a share by a link.
WHERE = "pwd -P" if os.geteuid() == 0 else "pwd"


@pytest.fixture(scope="module", autouse=True)
def namespaces():
    require(succeeds(f"unshare {'-mun' if os.geteuid() == 0 else '-rmun'} true"), "unshare and user namespaces")


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    """The state folder, which is on the share, and a folder that is not, for sockets and other work."""
    with tempfile.TemporaryDirectory(prefix="laptop-", dir="/tmp") as laptop:
        yield tmp_path_factory.mktemp("state"), Path(laptop)


@pytest.fixture(scope="module")
def isolating_emulator(tmp_path_factory, hidden):
    # Nodes keep their own sockets in /dev/shm, so each gets one to itself.
    options = [word for folder in (*hidden, "/dev/shm") for word in ("--hide", folder)]
    with start_emulator(tmp_path_factory.getbasetemp(), *options) as emulator:
        yield emulator


@pytest.fixture
def azure(isolating_emulator):
    yield isolating_emulator
    isolating_emulator.reset()


@pytest.fixture
def cloud(make_cloud, hidden):
    site = make_cloud(home=hidden[0])
    site.set_variables(STINT_SOCKET_DIR=str(hidden[1] / "sockets"))
    return site


@pytest.fixture
def unshared(hidden):
    return Path(tempfile.mkdtemp(dir=hidden[1]))


def test_a_job_needs_nothing_but_the_share(cloud, hidden, unshared):
    (cloud.work / "data").write_text("shared\n")
    script = cloud.script(
        "job.sh",
        # A sanitizer makes a folder in its build for its findings.
        f"find {hidden[0]} {hidden[1]} {ROOT} -mindepth 1 ! -path '{ROOT}/build-*' 2>/dev/null | head",
        f"srun sh -c 'echo $({WHERE}) $(cat data)' | uniq -c | xargs",
        "srun sh -c 'touch made-$SLURM_NODEID'",
        "scontrol show hostnames | xargs",
        "srun -l hostname | sort | cut -d ' ' -f 2 | xargs",
    )
    found, listed, hosts = cloud.play("-p", "f16s", "-N", 4, script).splitlines()
    assert found == f"4 {cloud.work} shared"
    assert (listed, len(set(hosts.split()))) == (hosts, 4)
    assert len(list(cloud.work.glob("made-*"))) == 4
    assert all(any(folder.iterdir()) for folder in (hidden[0], hidden[1] / "sockets"))

    cloud.work = unshared / "work"
    cloud.work.mkdir()
    (cloud.work / "data").write_text("copied\n")
    assert cloud.play("--datamover=simple", "--wrap", "tee outputs/copy < data") == "copied\n"
    assert cloud.read("outputs/copy") == "copied\n"


def test_a_task_on_another_node_has_the_commands(cloud):
    task = "scontrol show hostnames | wc -l"
    assert cloud.play("-p", "f16s", "-N", 2, "--wrap", f"srun -l sh -c '{task}' | sort") == "0: 2\n1: 2\n"


def test_srun_from_another_node_works_or_says_why(cloud):
    said = cloud.play("-p", "f16s", "-N", 2, "--wrap", "srun -N 1 -n 1 -r 1 srun --overlap -N 1 -n 1 echo nested")
    assert said == "nested\n" or "first node" in said


def test_mpirun_reaches_every_node(tmp_path):
    require(succeeds(shlex.join(loopback_only(["sh", "-c", DEAD_END]))), "ip, and a kernel with bridges")
    tools = Path(sys.executable).parent
    site = Site(tmp_path)
    (site.work / "allreduce.py").write_text((ROOT / "tests/clients/programs/allreduce.py").read_text())
    script = site.script(
        "job.sh",
        "set -e",
        "scontrol show hostnames | xargs",
        "mpirun sh -c 'echo $OMPI_COMM_WORLD_RANK $(hostname)' | sort | cut -d ' ' -f 2 | xargs",
        f"mpirun {sys.executable} allreduce.py | sort",
    )
    submit = f"{DEAD_END} && timeout 100 sbatch --wait -p f16s -N 4 -o out -e err {script}; stint controller stop"
    nodes = ("--isolate", "--node-path", slurm_guard(tmp_path / "slurm-guard"), "--node-path", tools)
    env = OPEN_MPI | {"TMPDIR": str(site.work)}
    site.run(*loopback_only(emulator_command(*nodes, "--", "sh", "-c", submit)), env=env, timeout=150)
    listed, hosts, *sums = site.read("out").splitlines()
    assert (hosts, len(set(hosts.split()))) == (listed, 4), site.read("err")
    assert sums == [f"rank {rank} of 4: 333833500" for rank in range(4)], site.read("err")


def test_a_declared_folder_of_blobs_appears_at_the_same_path(laptop, azure):
    assert azure.blob("PUT", "project/data", b"from a blob\n").status == 201
    laptop.set_variables(STINT_AZURE_MOUNTS=f"{laptop.work}=workspaceblobstore/project")
    assert laptop.play("--wrap", f"{WHERE}; tee copy < data") == f"{laptop.work}\nfrom a blob\n"
    assert azure.blob("GET", "project/copy").body == b"from a blob\n"


def test_a_job_gets_only_the_shares_that_it_works_in_or_names(cloud, azure, unshared):
    azure.blob("PUT", "named/data", b"named\n")
    others = ":".join(f"{unshared}/{name}=workspaceblobstore/{name}" for name in ("named", "idle"))
    cloud.env["STINT_AZURE_MOUNTS"] += f":{others}"
    assert cloud.play("--wrap", f"cat {unshared}/named/data") == "named\n"
    assert "idle" not in str(request_of(cloud, 1))


def test_output_grows_on_a_share_and_a_steps_file_has_every_node(cloud):
    step = "srun -o step.log sh -c 'echo node $SLURM_NODEID'"
    job = cloud.submit("-p", "f16s", "-N", 2, "-o", "out", "--wrap", f"{step}; echo one; {until('go')}; echo two")
    assert await_lines(cloud, "out", 1) == ["one"]
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert (lines(cloud, "out"), sorted(lines(cloud, "step.log"))) == (["one", "two"], ["node 0", "node 1"])
