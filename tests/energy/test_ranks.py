"""The ranks of a launch share one sampler on each host and make one report."""

import contextlib
import shlex
import shutil
import sys
import tempfile

import pytest
from hardware import Sysfs
from harness import GATE, ROOT, STINT, kill, require, wait_for
from launchers import NOTHING_OUTLIVES_IT, as_rank, mpich, mpich_tools, off_the_network, on_host, open_mpi
from runs import MONITOR, await_run, exactly, journals, only, processes, python_file, stored_app, stored_run, table_rows

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
RANK = "${STINT_RANK:-${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${SLURM_PROCID:-$RANK}}}}"

SOLVER = """
import time
from mpi4py import MPI
from perun import monitor

world = MPI.COMM_WORLD
for _ in range(world.rank + 1):
    monitor("step")(time.sleep)(0.02)
total = world.allreduce(world.rank)
if world.rank == 0:
    print(total, world.size)
"""


def our_srun(ranks):
    return ["srun", "-n", ranks]


@pytest.fixture(params=[open_mpi, mpich, our_srun], ids=lambda launcher: launcher.__name__)
def launcher(request, site):
    site.configure(cpus=4)
    return request.param


def arrived(site, ranks):
    wait_for(lambda: len(list(site.work.glob("arrived-*"))) == ranks, 60)


def rank_script(site, *lines):
    """Arguments of the monitor for a rank that says that it has arrived, waits at the gate, and goes on to `lines`."""
    return ("-n", "app", "-b", "sh", site.script("rank", f"rank={RANK}", "echo $$ >arrived-$rank", GATE, *lines))


@contextlib.contextmanager
def launched(site, *commands):
    with contextlib.ExitStack() as stack:
        running = [stack.enter_context(site.start(*command)) for command in commands]
        for process in running:
            stack.callback(process.terminate)
        stack.callback(site.open_gate)
        yield running


def statuses(running):
    errors = [process.communicate(timeout=60)[1] for process in running]
    print(*errors)
    return [process.returncode for process in running]


def test_four_ranks_of_a_binary_have_one_sampler_and_one_report(site, sysfs, package, launcher):
    last_is_slow = "[ $rank != 3 ] || sleep 0.3"
    with launched(site, (*launcher(4), *MONITOR, *rank_script(site, last_is_slow, package.adding(10)))) as running:
        arrived(site, 4)
        assert len(processes(sysfs, "stint-sampler")) == 1
        site.open_gate()
        assert statuses(running) == [0]
    run = stored_run(site)
    assert (run.round["ENERGY"], run.host.ranks, run.notes) == (exactly(40), [0, 1, 2, 3], "")
    assert run.round["RUNTIME"] >= 0.3
    assert (len(list(site.work.glob("perun_results/*.txt"))), journals(site)) == (1, [])


@pytest.mark.parametrize("mpi", [open_mpi, mpich], ids=lambda mpi: mpi.__name__)
def test_an_mpi_script_still_communicates_and_each_rank_has_its_regions(site, steady, mpi):
    python = sys.executable if mpi is open_mpi else mpich_tools() / "python"
    said = site.out(*mpi(4), *MONITOR, python_file(site, SOLVER), env={"STINT_PYTHON": str(python)})
    step = stored_run(site).round.regions["step"]
    assert (said, {rank: len(calls) for rank, calls in step.calls.items()}) == ("6 4", {0: 1, 1: 2, 2: 3, 3: 4})
    assert step.calls_per_rank["mean"] == pytest.approx(2.5, abs=0.5)
    assert step["POWER"]["mean"] == pytest.approx(100, rel=1e-3)


@pytest.mark.parametrize("mpi", [open_mpi, mpich], ids=lambda mpi: mpi.__name__)
def test_an_mpi_script_may_have_several_rounds(site, mpi):
    python = sys.executable if mpi is open_mpi else mpich_tools() / "python"
    command = (*mpi(2), *MONITOR, "--rounds", 2, "--warmup_rounds", 1, python_file(site, SOLVER))
    assert site.out(*command, env={"STINT_PYTHON": str(python)}).splitlines() == ["1 2"] * 3
    assert [each.regions["step"].count for each in stored_run(site).rounds] == [3, 3]


def test_ranks_wait_for_each_other_between_rounds(site, package):
    script = site.script("rank", "sleep 0.$((STINT_RANK * 2))", package.adding(1))
    with launched(
        site, *((*as_rank(rank, 3), *MONITOR, "--rounds", 2, "-b", "sh", script) for rank in range(3))
    ) as running:
        assert statuses(running) == [0] * 3
    assert [each["ENERGY"] for each in stored_run(site).rounds] == [exactly(3)] * 2


def test_runs_one_after_another_in_one_launch_stay_apart(site, package, launcher):
    runs = (f"{STINT} monitor -i again -b sh {site.script(f'use{n}', package.adding(n))}" for n in (1, 10, 100))
    site.run(*launcher(2), "sh", site.script("rank", *runs))
    stored = stored_app(site).children
    assert {name: run.host.ranks for name, run in stored.items()} == {
        name: [0, 1] for name in ("again", "again_1", "again_2")
    }
    assert [run.round["ENERGY"] for run in stored.values()] == [exactly(2), exactly(20), exactly(200)]


def test_two_launches_at_once_stay_apart(site, sysfs, launcher):
    script = site.script("rank", "touch arrived-$$", GATE)
    with launched(site, *[(*launcher(2), *MONITOR, "-i", "twin", "-b", "sh", script)] * 2) as running:
        arrived(site, 4)
        site.open_gate()
        assert statuses(running) == [0, 0]
    assert {name: run.host.ranks for name, run in stored_app(site).children.items()} == {
        "twin": [0, 1],
        "twin_1": [0, 1],
    }


def test_the_script_of_a_job_with_many_tasks_is_not_itself_a_rank(site, package):
    assert site.play("-n", 2, "--wrap", "perun monitor -b true") == ""
    run = stored_run(site)
    assert (run.host.ranks, run.notes) == ([0], "")


def test_the_variables_of_torchrun_are_known(site):
    def worker(rank):
        launch = {"TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": 29500}
        place = {"RANK": rank, "LOCAL_RANK": rank, "GROUP_RANK": 0, "WORLD_SIZE": 2, "LOCAL_WORLD_SIZE": 2}
        return ("env", *(f"{name}={value}" for name, value in (launch | place).items()), *MONITOR, "-b", "true")

    with launched(site, worker(0), worker(1)) as running:
        assert statuses(running) == [0, 0]
    assert stored_run(site).host.ranks == [0, 1]


def test_each_rank_keeps_its_status_and_the_run_has_the_worst(site):
    commands = [(*as_rank(rank, 3), *MONITOR, "-b", "sh", "-c", f"exit {code}") for rank, code in enumerate([0, 9, 2])]
    with launched(site, *commands) as running:
        assert statuses(running) == [0, 9, 2]
    assert stored_run(site).status == "9"


@pytest.mark.parametrize("victim", [0, 2])
def test_a_rank_that_dies_holds_up_nobody(site, package, victim):
    arguments = rank_script(site, package.adding(10))
    with launched(site, *((*as_rank(rank, 3), *MONITOR, "--rounds", 2, *arguments) for rank in range(3))) as running:
        arrived(site, 3)
        kill(running[victim].pid, int(only(site.await_line(f"arrived-{victim}"))))
        site.open_gate()
        assert statuses(running) == [-9 if rank == victim else 0 for rank in range(3)]
    run = await_run(site)
    assert (run.rounds[0]["ENERGY"], run.rounds[0].host.ranks) == (exactly(20), [0, 1, 2])
    assert f"rank {victim}" in run.notes.lower()


@pytest.mark.parametrize("mpi", [open_mpi, mpich], ids=lambda mpi: mpi.__name__)
def test_when_the_launcher_ends_the_rest_for_one_that_died_the_run_is_kept(site, sysfs, package, mpi):
    with launched(site, (*mpi(3), *MONITOR, *rank_script(site))) as running:
        arrived(site, 3)
        package.add(10)
        kill(int(only(site.await_line("arrived-1"))))
        assert statuses(running) != [0]
    wait_for(lambda: not processes(sysfs, "stint-sampler"))
    assert stored_run(site).round["ENERGY"] == exactly(10)


def test_ranks_that_never_appear_are_left_out_and_named(site, package):
    site.run(*as_rank(1, 4, local_ranks=2), *MONITOR, "-b", "sh", "-c", package.adding(10))
    run = await_run(site)
    assert (run.host.ranks, run.round["ENERGY"]) == ([1], exactly(10))
    assert "0, 2" in run.notes


def test_sensors_are_listed_once_for_a_launch(site, package):
    rows = table_rows(site.out(*open_mpi(2), STINT, "sensors"))
    assert [row[0] for row in rows].count("cpu_0_package-0") == 1


@pytest.fixture
def hosts(sysfs):
    """The package counters of two hosts, whose sensors are in folders named after them."""
    return {name: Sysfs(sysfs.root / name).zone("intel-rapl:0", "package-0") for name in ("host0", "host1")}


def two_ranks_on_each_host(sysfs):
    host = f"host$(({RANK} / 2))"
    return (*on_host(host), "sh", "-c", f'STINT_SYSFS_ROOT={shlex.quote(str(sysfs.root))}/{host} exec "$@"', "-")


@pytest.mark.parametrize("launch", ["mpich", "variables"])
def test_two_hosts_each_have_a_sampler_and_are_added_up(site, sysfs, hosts, launch):
    rank = (*two_ranks_on_each_host(sysfs), *MONITOR, *rank_script(site, "[ $rank != 3 ] || sleep 0.5"))
    if launch == "mpich":
        commands = [(*mpich(4, "-hosts", "127.0.0.1,127.0.0.2", "-ppn", 2), *rank)]
    else:
        commands = [(*as_rank(number, 4, local_ranks=2), *rank) for number in range(4)]
    with launched(site, *commands) as running:
        arrived(site, 4)
        assert len(processes(sysfs, "stint-sampler")) == 2
        hosts["host0"].add(100)
        hosts["host1"].add(23)
        site.open_gate()
        assert set(statuses(running)) == {0}
    run = stored_run(site)
    found = {name: (host.ranks, host["ENERGY"]) for name, host in run.round.children.items()}
    assert found == {"host0": ([0, 1], exactly(100)), "host1": ([2, 3], exactly(23))}
    assert (run.round["ENERGY"], run.notes, journals(site)) == (exactly(123), "", [])
    assert run.round["RUNTIME"] == run.round.children["host1"]["RUNTIME"] >= 0.5


def test_a_host_that_is_lost_holds_up_nobody_and_keeps_what_it_had_written(site, sysfs, hosts):
    rank = (*two_ranks_on_each_host(sysfs), *MONITOR, "--sampling_period", 0.1, *rank_script(site))
    with launched(site, *((*as_rank(number, 4, local_ranks=2), *rank) for number in range(4))) as running:
        arrived(site, 4)
        hosts["host0"].add(100)
        hosts["host1"].add(23)
        for _ in range(8):
            hosts["host0"].await_read()
        kill(*processes(Sysfs(sysfs.root / "host0")))
        site.open_gate()
        assert statuses(running) == [-9, -9, 0, 0]
    run = await_run(site)
    assert {name: host["ENERGY"] for name, host in run.round.children.items()} == {"host0": 100, "host1": 23}
    assert "host0" in run.notes


ON_REAL_SLURM = """
set -e
cluster=$1 folder=$2
shift 2
CLUSTER_CPUS=4 "$cluster" up "$folder" >/dev/null
trap '"$cluster" down "$folder"' EXIT
eval "$("$cluster" env "$folder")"
salloc -n 4 sh -c 'srun "$@" && srun "$@"' - "$@"
"""


@pytest.mark.system
def test_each_step_of_real_slurm_is_one_run(site, package):
    programs = ("slurmctld", "slurmdbd", "munged", "mariadbd")
    require(all(shutil.which(name, path=SYSTEM_PATH) for name in programs), "Debian's Slurm, munge and MariaDB")
    # Not under tmp_path, which is too long to hold sockets.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        shell = ("bash", "-c", ON_REAL_SLURM, "-", ROOT / "tools/slurm-cluster", folder)
        command = (*MONITOR, "-i", "SLURM", "-b", "sh", "-c", package.adding(10))
        site.run(*off_the_network(*NOTHING_OUTLIVES_IT), *shell, *command, env={"PATH": SYSTEM_PATH}, timeout=240)
    found = {name: (run.host.ranks, run.round["ENERGY"]) for name, run in stored_app(site).children.items()}
    assert found == dict.fromkeys(("1", "1_1"), ([0, 1, 2, 3], exactly(40)))
