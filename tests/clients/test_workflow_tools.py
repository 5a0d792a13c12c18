"""AiiDA, cylc, MyQueue, ReFrame, signac-flow and Toil, unchanged, through each dialect that they have."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from azure_harness import loopback_only
from driving import PROGRAMS, final_account
from harness import STINT, require, wait_for

PREFIX = Path(os.environ.get("STINT_WORKFLOWS_PREFIX", "/absent"))
PYTHON = PREFIX / "bin/python"
OWN_COMMANDS = {"slurm": "slurm", "pro": "pbs", "torque": "pbs", "lsf": "lsf"}


@pytest.fixture
def shell_of(site):
    """Makes the site's shell one that has only a dialect's commands, as on a cluster of that kind."""
    require(PYTHON.exists(), "the environment of the workflow tools: ./dev test")

    def choose(dialect):
        site.run(STINT, "link", "--force", "--only", OWN_COMMANDS[dialect], site.work.parent / "only")
        # Debian's Slurm may be in /usr/bin, where a tool would find it.
        plain = site.work.parent / "plain"
        plain.mkdir()
        for program in Path("/usr/bin").iterdir():
            if not (site.bin / program.name).exists():
                (plain / program.name).symlink_to(program)
        path = f"{site.work.parent / 'only'}:{PREFIX / 'bin'}:{plain}"
        (site.user_home / ".profile").write_text(f"PATH={path}\n")
        return {"PATH": path, "STINT_PBS": "torque" if dialect == "torque" else "pro", "USER": site.out("id", "-un")}

    return choose


def states(site):
    return site.out("sacct", "-nPX", "-o", "State").splitlines()


@pytest.mark.parametrize(("dialect", "plugin"), [("slurm",) * 2, ("pro", "pbspro"), ("torque",) * 2, ("lsf",) * 2])
def test_aiida_runs_a_calculation_and_kills_a_job(site, shell_of, dialect, plugin):
    env = shell_of(dialect) | {"AIIDA_PATH": str(site.user_home)}
    seen = json.loads(site.out(PYTHON, PROGRAMS / "use_aiida.py", plugin, env=env, timeout=200).splitlines()[-1])
    assert (seen["sum"], seen["ok"], seen["details"]["retval"]) == (42, True, 0)
    assert "aiida-" in seen["details"]["stdout"]
    assert (seen["title"], seen["limit"], seen["killed"]) == ("sleeper", 600, True)
    assert final_account(site, 2, "State", "-X")[0].startswith("CANCELLED")


# It takes every PBS whose version does not say "PBSPro" for Torque, as it would the real 23.06.
@pytest.mark.parametrize("dialect", ["slurm", "torque", "lsf"])
def test_toil_runs_a_workflow(site, shell_of, dialect):
    options = ["--batchSystem", dialect, "--statePollingWait", 1, "--workDir", site.work, "--retryCount", 0]
    env = shell_of(dialect) | {"TOIL_HISTORY": "False"}
    command = loopback_only([PYTHON, PROGRAMS / "use_toil.py", "./store", *options])
    assert site.out(*command, env=env, timeout=250) == "385"
    assert site.read("kept") == "385"
    wait_for(lambda: set(states(site)) == {"COMPLETED"})


CYLC_DIRECTIVES = {"slurm": "--mem = 200M", "pbs": "-l select = 1:ncpus=1:mem=200mb", "lsf": "-R = rusage[mem=200]"}


@pytest.mark.parametrize(("dialect", "runner"), [("slurm",) * 2, ("pro", "pbs"), ("lsf",) * 2])
def test_cylc_runs_a_chain(site, shell_of, dialect, runner):
    settings = site.user_home / ".cylc/flow"
    settings.mkdir(parents=True)
    (settings / "global.cylc").write_text(
        "[scheduler]\n[[host self-identification]]\nmethod = hardwired\nhost = localhost\n"
        f"[platforms]\n[[here]]\nhosts = localhost\ninstall target = localhost\njob runner = {runner}\n"
        f"cylc path = {PREFIX / 'bin'}\ncommunication method = poll\n"
        "submission polling intervals = PT1S\nexecution polling intervals = PT1S\n"
    )
    (site.work / "flow.cylc").write_text(
        "[scheduler]\n[[events]]\nstall timeout = PT0S\n[scheduling]\n[[graph]]\nR1 = write => read\n"
        f"[runtime]\n[[root]]\nplatform = here\nexecution time limit = PT5M\n"
        f"[[[directives]]]\n{CYLC_DIRECTIVES[runner]}\n"
        f"[[write]]\nscript = factor 5040 > {site.work}/factors\n"
        f"[[read]]\nscript = wc -w < {site.work}/factors > {site.work}/count\n"
    )
    command = loopback_only([PREFIX / "bin/cylc", "vip", "--no-detach", "--workflow-name", "chain", site.work])
    site.run(*command, env=shell_of(dialect), timeout=250)
    assert site.read("count") == "9\n"
    assert [final_account(site, job, "State,ReqMem", "-X") for job in (1, 2)] == [["COMPLETED|200M"]] * 2


@pytest.mark.parametrize(
    ("dialect", "scheduler"), [("slurm",) * 2, ("slurm", "squeue"), ("pro", "pbs"), ("torque",) * 2, ("lsf",) * 2]
)
def test_reframe_runs_its_checks(site, shell_of, dialect, scheduler):
    partition = {"name": "all", "scheduler": scheduler, "launcher": "srun" if dialect == "slurm" else "local"}
    system = {"name": "here", "hostnames": [".*"], "partitions": [partition | {"environs": ["builtin"]}]}
    (site.work / "settings.json").write_text(json.dumps({"systems": [system]}))
    command = [PREFIX / "bin/reframe", "-C", "settings.json", "-c", PROGRAMS / "use_reframe.py", "-r", "--nocolor"]
    env = shell_of(dialect) | {"TMPDIR": str(site.work)}
    assert "Ran 2/2 test case(s) from 2 check(s) (0 failure(s)" in site.out(*command, env=env)
    wait_for(lambda: states(site) == ["COMPLETED"] * 2)


# It reads qstat's XML, which only Torque has.
@pytest.mark.parametrize("dialect", ["slurm", "torque", "lsf"])
def test_signac_flow_finds_the_scheduler_and_submits_what_is_left(site, shell_of, dialect):
    env = shell_of(dialect)
    shutil.copy(PROGRAMS / "use_signac.py", site.work / "project.py")
    make = "import signac; project = signac.init_project(); [project.open_job({'number': n}).init() for n in (3, 4)]"
    site.run(PYTHON, "-c", make, env=env)
    site.run("scontrol", "update", "NodeName=ALL", "State=DRAIN", "Reason=wait")
    # The second time, it sees them in the queue. On PBS it looks for their names among the ids, so it never does.
    for _ in range(1 if dialect == "torque" else 2):
        site.run(PYTHON, "project.py", "submit", env=env)
    assert states(site) == ["PENDING"] * 2
    site.run("scontrol", "update", "NodeName=ALL", "State=RESUME")
    wait_for(lambda: states(site) == ["COMPLETED"] * 2, 100)
    assert sorted(path.read_text() for path in site.work.glob("workspace/*/square")) == ["16", "9"]


@pytest.mark.parametrize(("dialect", "scheduler"), [("slurm",) * 2, ("pro", "pbs"), ("torque", "pbs"), ("lsf",) * 2])
def test_myqueue_runs_a_task_after_another(site, shell_of, dialect, scheduler):
    env = shell_of(dialect)
    config = {"scheduler": scheduler, "nodes": [("local", {"cores": 2, "memory": "4G"})], "use_mpi": False}
    (site.work / ".myqueue").mkdir()
    (site.work / ".myqueue/config.py").write_text(f"config = {config!r}")
    (site.work / "first.py").write_text("open('first', 'w').write('21')")
    (site.work / "second.py").write_text("open('second', 'w').write(str(2 * int(open('first').read())))")
    (site.work / "flow.py").write_text(
        "from myqueue.workflow import run\n"
        "def workflow():\n    with run(script='first.py', tmax='5m'):\n        run(script='second.py', tmax='5m')\n"
    )
    try:
        site.run(PREFIX / "bin/mq", "workflow", "flow.py", env=env)
        wait_for(lambda: states(site) == ["COMPLETED"] * 2, 100)
        assert site.read("second") == "42"
        assert re.search(r"done: 2\b", site.out(PREFIX / "bin/mq", "list", env=env))
    finally:
        site.run(PREFIX / "bin/mq", "daemon", "stop", env=env)
