"""`nodes = N` makes several nodes of this machine."""

import pytest
from harness import GATE, kill, wait_for

NODES = [f"127.0.0.{number}" for number in range(1, 5)]


@pytest.fixture
def site(site):
    site.configure("nodes = 4\ngpus = 2")
    return site


def test_a_script_runs_once_and_its_steps_reach_every_node(site):
    where = "sh -c 'echo $SLURM_PROCID $SLURM_NODEID $SLURM_LOCALID $SLURMD_NODENAME'"
    script = (
        f"scontrol show hostnames | xargs; srun {where} | sort; srun -N1 -n1 -r2 srun --overlap -N1 -n1 -r1 {where}"
    )
    said = site.play("-N", 3, "--ntasks-per-node", 2, "--wrap", script).splitlines()
    tasks = [f"{task} {task // 2} {task % 2} {NODES[task // 2]}" for task in range(6)]
    assert said == [" ".join(NODES[:3]), *tasks, f"0 0 0 {NODES[1]}"]
    assert site.account(1, "NNodes,NTasks,AllocCPUS,NodeList,State")[::2][:2] == [
        "3||6|127.0.0.[1-3]|COMPLETED",
        "3|6|6|127.0.0.[1-3]|COMPLETED",
    ]


def test_nodes_are_shared_out_and_waited_for(site):
    wide = site.submit("-n", 6, "--wrap", GATE)
    site.await_file("started")
    waiting = site.submit("-N", 2, "--exclusive", "--wrap", "true")
    assert (site.queue(wide, "%D %N"), site.queue(waiting, "%T %r")) == ("3 127.0.0.[1-3]", "PENDING Resources")
    assert site.out("sinfo", "-hN", "-o", "%N %t").splitlines() == [f"{name} alloc" for name in NODES[:3]] + [
        f"{NODES[3]} idle"
    ]
    site.open_gate()
    site.finish(waiting)
    assert site.account(waiting, "State,AllocCPUS", "-X") == ["COMPLETED|4"]


def test_nodes_can_be_named_and_too_many_are_refused(site):
    show = ("printenv", "SLURMD_NODENAME")
    assert sorted(site.out("srun", "-w", "127.0.0.[2,4]", *show).split()) == [NODES[1], NODES[3]]
    assert site.out("srun", "-x", "127.0.0.[1-2]", *show) == NODES[2]
    assert "'nodes = 5' in the config" in site.at_terminal("sbatch", "-N", 5, "--wrap", "true")


def test_input_reaches_every_node_and_a_failure_is_placed(site):
    assert site.out("srun", "-N", 3, "wc", "-c", input="x" * 3_000_000).split() == ["3000000"] * 3
    status, said = site.refusal("srun", "-N", 2, "sh", "-c", "exit $SLURM_NODEID")
    assert (status, said) == (1, f"srun: error: {NODES[1]}: task 1: Exited with exit code 1\n")


def test_a_job_outlives_the_controller_and_a_signal_reaches_each_task_once(site):
    task = f"trap 'echo $SLURM_PROCID >> heard' USR1; touch up-$SLURM_PROCID; {GATE}"
    job = site.submit("-N", 2, "--wrap", f"srun bash {site.script('task.sh', task)}")
    for number in 0, 1:
        site.await_file(f"up-{number}")
    kill(site.controller_pid())
    assert site.out("sstat", "-nP", "-o", "NTasks", "-j", f"{job}.0") == "2"
    site.run("scancel", "--signal=USR1", f"{job}.0")
    wait_for(lambda: (site.work / "heard").exists() and len(site.read("heard").split()) == 2)
    site.run("scancel", job)
    site.finish(job)
    assert (sorted(site.read("heard").split()), site.account(job, "State")[0][:9]) == (["0", "1"], "CANCELLED")


def test_pbs_and_lsf_reach_them_and_know_their_gpus(site):
    site.submit("--gres=gpu:1", "-w", NODES[1], "--wrap", GATE)
    site.await_file("started")
    script = "cat $PBS_GPUFILE; pbsdsh -- printenv CUDA_VISIBLE_DEVICES | sort"
    site.run("qsub", "-W", "block=true", "-o", "pbs", "-l", "select=2:ncpus=1:ngpus=1,place=scatter", input=script)
    assert site.read("pbs").split() == [f"{NODES[0]}-gpu0", f"{NODES[1]}-gpu1", "0", "1"]
    site.run("bsub", "-K", "-n", 3, "-R", "span[ptile=1]", "blaunch printenv SLURMD_NODENAME > lsf")
    assert sorted(site.read("lsf").split()) == NODES[:3]
