"""Jobs of several nodes: the node list, and steps that reach them all."""

import re

import pytest
from harness import GATE, alive, process_state, wait_for
from renting import CANCELLED, NODE, await_idle, await_lines, lines

pytestmark = pytest.mark.usefixtures("which_node")

WHERE = f"sh -c 'echo $SLURM_PROCID:{NODE}'"


def on_nodes(cloud, *script, options="-N 4"):
    """The lines that the script prints."""
    return cloud.play("-p", "f16s", *options.split(), cloud.script("job.sh", *script)).splitlines()


def layout(options):
    """A line of script that prints TASK:NODE for each task of a step."""
    return f"srun {options} {WHERE} | sort -n | xargs"


def test_the_script_runs_once_with_a_true_node_list(cloud, azure):
    said = on_nodes(
        cloud,
        f"echo {NODE} >> runs",
        "scontrol show hostnames | xargs",
        "echo $SLURM_JOB_NUM_NODES $SLURM_NODEID $SLURMD_NODENAME $SLURM_TASKS_PER_NODE ${RANK-no} ${WORLD_SIZE-no}",
        f"srun sh -c 'echo {NODE} $SLURM_NODEID $SLURMD_NODENAME' | sort",
    )
    [sent] = await_idle(cloud)
    [addresses] = sent["addresses"]
    assert (sent["status"], len(addresses), lines(cloud, "runs")) == ("Completed", 4, ["0"])
    assert said[:2] == [" ".join(addresses), f"4 0 {addresses[0]} 1(x4) no no"]
    assert said[2:] == [f"{rank} {rank} {address}" for rank, address in enumerate(addresses)]
    [row] = cloud.account(1, "NNodes,AllocCPUS,NodeList", "-X")
    count, cpus, nodes = row.split("|")
    assert (count, cpus, cloud.out("scontrol", "show", "hostnames", nodes).split()) == ("4", "4", addresses)


def test_steps_are_laid_out_in_blocks(cloud):
    steps = {
        "": "0:0 1:0 2:1 3:1 4:2 5:2 6:3 7:3",
        "-N 4 -n 6": "0:0 1:0 2:1 3:1 4:2 5:3",
        "-N 2 -n 4": "0:0 1:0 2:1 3:1",
        "-N 1 -n 1": "0:0",
        "-n 4 --ntasks-per-node 1": "0:0 1:1 2:2 3:3",
        "-N 1 -n 2 -w ${hosts[2]}": "0:2 1:2",
        "-N 2 -n 2 -w ${hosts[1]},${hosts[3]}": "0:1 1:3",
        "-N 3 -n 3 -x ${hosts[0]}": "0:1 1:2 2:3",
        "-N 1 -n 1 -r 3": "0:3",
    }
    said = on_nodes(cloud, "hosts=($(scontrol show hostnames))", *map(layout, steps), options="-N 4 -n 8")
    assert dict(zip(steps, said, strict=True)) == steps


def test_more_tasks_than_a_node_holds_take_more_nodes(cloud, azure):
    assert on_nodes(cloud, "echo $SLURM_JOB_NUM_NODES", layout(""), options="-n 4 -c 8") == ["2", "0:0 1:0 2:1 3:1"]
    assert azure.jobs()[0]["nodes"] == 2


def test_a_step_cannot_have_nodes_that_the_job_lacks(cloud):
    steps = ("-N 3", "-w elsewhere", "-n 40")
    assert (
        on_nodes(cloud, *(f"srun {one} touch ran 2>/dev/null; echo $?" for one in steps), options="-N 2") == ["1"] * 3
    )
    assert not (cloud.work / "ran").exists()


def test_input_output_and_variables_reach_every_node(cloud):
    said = on_nodes(
        cloud,
        "echo hello | srun -l cat | sort | xargs",
        "echo only | srun -l -i 2 cat",
        "seq 200000 | srun wc -l | xargs",
        "srun seq 100000 | wc -l",
        "srun -l sh -c 'echo oops >&2' 2>&1 >/dev/null | sort | xargs",
        "mkdir sub; cd sub; SET_LATE=yes srun sh -c 'echo $SET_LATE ${PWD##*/}' | uniq -c | xargs",
        f"srun -o common {WHERE}; sort common | xargs",
        f"srun -o each-%t-%n {WHERE}; grep . each-* | xargs",
    )
    assert said == [
        "0: hello 1: hello 2: hello 3: hello",
        "2: only",
        "200000 200000 200000 200000",
        "400000",
        "0: oops 1: oops 2: oops 3: oops",
        "4 yes sub",
        "0:0 1:1 2:2 3:3",
        "each-0-0:0:0 each-1-1:1:1 each-2-2:2:2 each-3-3:3:3",
    ]


def test_a_second_step_replaces_both_a_common_file_and_each_tasks_own(cloud):
    step = "srun -o common -e own-%t sh -c 'echo $0; echo $0 >&2'"
    said = on_nodes(cloud, f"{step} first", f"{step} second", "cat common own-* | xargs", options="-N 2")
    assert said == ["second second second second"]


def test_exit_codes_and_accounting_of_steps(cloud):
    said = on_nodes(
        cloud,
        "exec 2>errors",
        "srun true; echo $?",
        "srun -N 3 -n 3 sh -c 'exit $((SLURM_PROCID * 2))'; echo $?",
        "srun -K sh -c '[ $SLURM_PROCID = 3 ] && exit 7; sleep 100; touch survived'; echo $(($? != 0))",
    )
    assert said == ["0", "4", "1"]
    assert not (cloud.work / "survived").exists()
    assert "task 2: Exited with exit code 4" in cloud.read("errors")
    rows = cloud.account(1, "JobID,NNodes,NTasks,State,ExitCode")
    assert rows[:4] == [
        "1|4||COMPLETED|0:0",
        "1.batch|1|1|COMPLETED|0:0",
        "1.0|4|4|COMPLETED|0:0",
        "1.1|3|3|FAILED|4:0",
    ]
    assert [row[:7] for row in rows[4:]] == ["1.2|4|4"]
    assert [re.search("node=(.)", row)[1] for row in cloud.account(1, "AllocTRES")] == ["4", "1", "4", "3", "4"]


def test_parallel_steps_take_different_nodes(cloud):
    step = f"srun -N 1 -n 1 sh -c 'echo {NODE} >> nodes; {GATE}' &"
    job = cloud.submit("-p", "f16s", "-N", 4, cloud.script("job.sh", *[step] * 5, "wait"))
    assert sorted(await_lines(cloud, "nodes", 4)) == ["0", "1", "2", "3"]
    wait_for(lambda: len(cloud.out("squeue", "-h", "-s", "-j", job, "-o", "%i").split()) == 5)
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert len(lines(cloud, "nodes")) == 5
    assert cloud.account(job, "State") == ["COMPLETED"] * 7


def test_signals_and_cancel_reach_every_node(cloud, azure):
    cloud.keep_warm(0)
    traps = f"trap 'echo {NODE} >> heard' USR1", f"trap 'echo {NODE} >> ended; exit' TERM"
    cloud.script("task.sh", *traps, "echo $$ >> pids", GATE)
    job = cloud.submit("-p", "f16s", "-N", 3, "--wrap", "srun bash task.sh")
    pids = list(map(int, await_lines(cloud, "pids", 3)))
    cloud.await_state(job, "RUNNING")
    cloud.run("scancel", "--signal=USR1", job)
    assert sorted(await_lines(cloud, "heard", 3)) == ["0", "1", "2"]
    cloud.run("scancel", job)
    assert cloud.await_end(job)[0].startswith(CANCELLED)
    assert sorted(lines(cloud, "ended")) == ["0", "1", "2"]
    assert not any(map(alive, pids))
    assert await_idle(cloud)[0]["status"] == "Canceled"


def test_the_end_of_the_script_ends_its_steps(cloud, azure):
    script = "srun sh -c 'echo $$ >> pids; exec sleep 100' &", GATE, "exit 6"
    job = cloud.submit("-p", "f16s", "-N", 2, cloud.script("job.sh", *script))
    pids = list(map(int, await_lines(cloud, "pids", 2)))
    cloud.open_gate()
    assert cloud.await_end(job) == ["FAILED|6:0"]
    assert not any(map(alive, pids))
    assert "RUNNING" not in cloud.account(job, "State")
    await_idle(cloud)


def test_every_node_has_the_copy_and_returns_its_files(laptop):
    (laptop.work / "data").write_text("copied\n")
    step = f"srun sh -c 'cat data; echo x > outputs/from-{NODE}'"
    assert on_nodes(laptop, step, options="-N 3 --datamover=simple") == ["copied"] * 3
    assert sorted(path.name for path in (laptop.work / "outputs").iterdir()) == ["from-0", "from-1", "from-2"]


def test_suspend_and_the_cancel_of_a_step_reach_every_node(cloud):
    job = cloud.submit("-p", "f16s", "-N", 2, "--wrap", "srun sh -c 'echo $$ >> pids; exec sleep 100'; srun true")
    pids = list(map(int, await_lines(cloud, "pids", 2)))
    cloud.await_state(job, "RUNNING")
    for action, state in ("suspend", "T"), ("resume", "S"):
        cloud.run("scontrol", action, job)
        wait_for(lambda state=state: set(map(process_state, pids)) == {state})
    cloud.run("scancel", f"{job}.0")
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert [state[:9] for state in cloud.account(job, "State")[2:]] == ["CANCELLED", "COMPLETED"]


def test_sstat_counts_the_tasks_of_every_node(cloud):
    job = cloud.submit("-p", "f16s", "-N", 2, "-n", 4, "--wrap", f"srun sh -c '{GATE}'")
    command = ("sstat", "-nP", "-j", f"{job}.0", "-o", "NTasks,MaxRSS")
    wait_for(lambda: re.fullmatch(r"4\|[1-9].*", cloud.out(*command, check=False)))
