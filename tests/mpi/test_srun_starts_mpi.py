"""A bare srun makes one MPI world of its tasks, and a failure in it ends the step."""

import os
import shlex
import shutil
import sys

import pytest
from azure_harness import emulator_command, loopback_only
from azure_site import DEAD_END, slurm_guard
from energy.runs import stored_run
from harness import ROOT, STINT
from mpi_libraries import LIBRARIES, MPICH, OPEN_MPI_5, RING

ONE_OF_EACH_PROTOCOL = pytest.mark.parametrize("library", [OPEN_MPI_5, MPICH], ids=["pmix", "pmi"], indirect=True)


def ring(ranks, on_first_node=None):
    total = ranks * (ranks + 1) // 2
    return f"ranks {ranks}, ring {total}, sum {total}, on this node {on_first_node or ranks}"


def test_on_one_node(site, library):
    script = f"srun ./ring && srun {library.python} ring.py && srun -n 1 ./ring"
    assert site.play("-n", 3, "--wrap", script).splitlines() == [ring(3), ring(3), ring(1)]
    assert site.account(1, "State") == ["COMPLETED"] * 5


def test_on_logical_nodes(site, library):
    site.configure("nodes = 4")
    script = f"srun ./ring && srun {library.python} ring.py"
    assert site.play("-N", 3, "-n", 5, "--wrap", script).splitlines() == [ring(5, 2)] * 2


@pytest.mark.parametrize("engine", ["azureml", "batch"])
def test_on_three_rented_nodes(site, rings, engine, tmp_path):
    site.run("stint", "controller", "stop")
    lines = ["set -e", "sbcast ring.py $SLURM_TMPDIR/copy", "srun cmp ring.py $SLURM_TMPDIR/copy"]
    shutil.copy(RING.with_suffix(".py"), site.work)
    for library in LIBRARIES:
        shutil.copy(rings[library], site.work)
        start = shlex.join(["env", *map("=".join, library.variables().items()), "srun"])
        lines += [f"{start} ./{library.name}", f"{start} {library.python} ring.py"]
    lines += [f"srun ./{library.name} abort 2>/dev/null || echo $?" for library in (OPEN_MPI_5, MPICH)]
    submit = ["env", f"PYTHONPATH={ROOT / 'tests'}", sys.executable, RING.with_name("on_rented_nodes.py"), engine]
    submit += ["-N", 3, "-n", 4, "-o", "out", site.script("job.sh", *lines)]
    emulator = emulator_command("--isolate", "--node-path", slurm_guard(tmp_path / "guard"), "--", *submit)
    command = loopback_only(["sh", "-c", f'{DEAD_END} && exec "$@"', "-", *emulator])
    done = site.run(*command, env={"TMPDIR": str(site.work)}, timeout=280, check=False)
    assert (site.read("out").splitlines(), done.returncode) == ([ring(4, 2)] * 8 + ["7", "7"], 0)


@ONE_OF_EACH_PROTOCOL
def test_whichever_type_a_script_names_works(site, library):
    for way in ("srun", "--mpi=pmi2"), ("srun", "--mpi=pmix_v3"), ("env", "SLURM_MPI_TYPE=pmix", "srun"):
        assert site.out(*way, "-n", 2, "./ring") == ring(2)
    for way in ("srun", "--mpi=none"), ("env", "SLURM_MPI_TYPE=none", "srun"):
        assert site.out(*way, "-n", 2, "./ring").splitlines() == [ring(1)] * 2


def test_the_types_are_listed_and_others_refused(site):
    assert {"none", "pmi2", "pmix"} <= set(site.out("srun", "--mpi=list").split())
    assert "there are none, pmi2 and pmix" in site.refusal("srun", "--mpi=lam", "true")[1]


def test_pmi2(site):
    site.configure("nodes = 2")
    said = site.out("srun", "-N", 2, "-n", 4, sys.executable, RING.with_name("speak_pmi2.py")).splitlines()
    assert sorted(said) == [f"{rank} from {(rank + 1) % 4}; a=b of {rank | 1} (vector,(0,2,2))" for rank in range(4)]


@ONE_OF_EACH_PROTOCOL
@pytest.mark.parametrize("nodes", [1, 2])
def test_tasks_can_run_one_program_after_another(site, library, nodes):
    site.configure("nodes = 2")
    assert (
        site.out("srun", "-N", nodes, "-n", 2, "sh", "-c", "./ring && ./ring").splitlines() == [ring(2, 2 // nodes)] * 2
    )


def test_a_lone_task_can_run_several_programs_at_once_and_outlive_one(site, library):
    site.run("stint", "controller", "stop")
    site.run(*loopback_only(["sh", "-c", f"{DEAD_END} && sinfo"]))
    driver = "from subprocess import *; [one.wait() for one in [Popen('./ring'), Popen('./ring')]]"
    done = site.run("srun", sys.executable, "-c", f"{driver}; print(call(['./ring', 'abort']))")
    assert done.stdout.splitlines() == [ring(1), ring(1), "7"]


@ONE_OF_EACH_PROTOCOL
def test_programs_between_colons_are_one_world(site, library):
    said = site.out("srun", "-n1", "./ring", ":", "-n2", library.python, "-c", "import os; os.execv('ring', ['ring'])")
    assert sorted(said.splitlines()) == ["rank 1 is of program 1", "rank 2 is of program 1", ring(3)]


@ONE_OF_EACH_PROTOCOL
@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize(
    ("command", "status", "reason"),
    [
        ("./ring abort", 7, "task 1 called MPI_Abort with code 7"),
        ("exec ./ring crash", 137, "task 1 ended without calling MPI_Finalize"),
        ("./ring leave", 1, "task 1 ended without calling MPI_Finalize"),
        ("[ $SLURM_PROCID = 1 ] && exit 3; ./ring", 3, ""),
    ],
    ids=["abort", "crash", "leave", "absent"],
)
def test_a_rank_that_fails_ends_the_step(site, library, nodes, command, status, reason):
    site.configure("nodes = 2")
    done = site.run("srun", "-N", nodes, "-n", 2, "sh", "-c", command, check=False)
    assert (done.returncode, f"srun: error: StepId=1.0: {reason}" in done.stderr) == (status, True), done.stderr
    site.finish(1)
    assert site.account(1, "State", "-X") == ["FAILED"]
    assert site.account("1.0", "ExitCode")[-1] == ("0:9" if status == 137 else f"{status}:0")


@pytest.mark.parametrize("library", [OPEN_MPI_5], ids=["pmix"], indirect=True)
def test_a_program_that_cannot_be_wired_up_fails_with_the_reason(site, library, tmp_path):
    site.run("stint", "controller", "stop")
    for name in "stint", "stint-controller":
        shutil.copy(STINT.with_name(name), tmp_path)
    status, said = site.refusal(*loopback_only([tmp_path / "stint", "srun", "-n", 2, "./ring"]))
    assert (status, "cannot be wired up with PMIx: cannot run" in said, "stint-pmix" in said) == (1, True, True)


@pytest.mark.parametrize("library", [OPEN_MPI_5], ids=["pmix"], indirect=True)
def test_a_stranger_at_the_port_disturbs_nothing(site, library):
    call = "echo GET > /dev/tcp/127.0.0.1/${PMIX_SERVER_URI41##*:}; exec ./ring"
    assert site.out("srun", "-n", 2, "bash", "-c", call) == ring(2)


def test_lammps(site):
    (site.work / "in.box").write_text("region box block 0 8 0 4 0 4\ncreate_box 1 box\n")
    libraries = {
        "LD_LIBRARY_PATH": f"{MPICH.prefix}/lib{os.pathsep}{os.environ.get('LD_LIBRARY_PATH', '')}".rstrip(":")
    }
    said = site.out("srun", "-n", 2, MPICH.prefix / "bin/lmp", "-in", "in.box", env=libraries)
    assert said.count("2 by 1 by 1 MPI processor grid") == 1


@ONE_OF_EACH_PROTOCOL
@pytest.mark.parametrize("nodes", [1, 2])
def test_a_monitored_program_gives_one_report(site, library, nodes):
    site.configure("nodes = 2", cpus=4)
    done = site.run("srun", "-N", nodes, "-n", 4, "perun", "monitor", "-b", "./ring")
    assert (done.stdout, done.stderr) == (ring(4, 4 // nodes) + "\n", "")
    assert sorted(stored_run(site).host.ranks) == [0, 1, 2, 3]
