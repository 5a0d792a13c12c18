"""A job's own software, on nodes that see nothing of this machine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cloudpickle
import pytest
import submitit
import typing_extensions
from harness import require, wait_for
from laptops import COMPLETED, play, uploaded_bytes, write

CONDA = "name: lab\nchannels:\n  - conda-forge\ndependencies:\n  - python=3.12\n"
DEFINITIONS = {
    "environment.yml": {"environment.yml": CONDA},
    "requirements.txt": {"requirements.txt": "numpy==2.1\nscipy; python_version > '3.9'\n"},
    "image": {"image/Dockerfile": "FROM ubuntu\nCOPY tool /bin\n", "image/tool": "#!/bin/sh\n"},
    "mpi-infiniband": {},
}
IMPORT = "python -c 'import only_here, sys; print(only_here.ANSWER, sys.prefix)'"


def environments(laptop):
    return json.loads(laptop.out("stint", "environment", "list", "--format", "json"))


def registrations(azure):
    return [
        json.loads(put["body"])["properties"]
        for put in azure.requests(service="arm", method="PUT")
        if "/environments/" in put["path"]
    ]


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_definition_is_registered_and_built_once(ml_laptop, azure, name):
    write(ml_laptop.work, DEFINITIONS[name])
    for _ in range(2):
        assert play(ml_laptop, "echo ran", "--environment", name) == "ran\n"
        ml_laptop.run("stint", "controller", "stop")
    assert (len(registrations(azure)), azure.builds()) == (1, ["Succeeded"])
    assert [(row["built"], row["description"]) for row in environments(ml_laptop)] == [(True, f"From {name}")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["environment.yml", "requirements.txt", "image/Dockerfile"])
def test_a_file_as_windows_saves_it_is_the_same_environment(ml_laptop, name, encoding):
    files = DEFINITIONS[name.partition("/")[0]]
    write(ml_laptop.work, files)
    clean = ml_laptop.out("stint", "environment", "create", name)
    write(ml_laptop.work, {name: files[name].replace("\n", "\r\n").encode(encoding)})
    assert ml_laptop.out("stint", "environment", "create", name) == clean


def test_a_named_environment_gets_a_version_for_each_content(ml_laptop):
    made = []
    for text in CONDA, CONDA, CONDA + "  - numpy\n":
        write(ml_laptop.work, {"environment.yml": text})
        made.append(ml_laptop.out("stint", "environment", "create", "environment.yml", "--name", "lab"))
    assert made == ["lab:1", "lab:1", "lab:2"]
    assert play(ml_laptop, "echo ran", "--environment", "lab") == "ran\n"


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("requirements.txt", "numpy\n-e .\n", "line 2 names a file of this machine"),
        ("requirements.txt", "--index-url https://me:hunter2@example.org/simple\n", "line 1 has a password"),
        ("environment.yml", "name: empty\n", "names no dependencies"),
        ("notes.md", "", "neither an environment.yml"),
    ],
)
def test_a_definition_that_cannot_work_is_refused(ml_laptop, azure, name, text, complaint):
    write(ml_laptop.work, {name: text})
    _, message = ml_laptop.refusal("sbatch", "--environment", f"./{name}", "--wrap", "true")
    assert (complaint in message, "hunter2" in message, registrations(azure), azure.jobs()) == (True, False, [], [])


def test_a_dry_run_registers_nothing_and_secrets_stay(ml_laptop, azure):
    write(ml_laptop.work, DEFINITIONS["image"] | {"image/.env": "TOKEN=1\n"})
    ml_laptop.run("sbatch", "--test-only", "--environment", "image", "--wrap", "true")
    listed = ml_laptop.out("stint", "environment", "create", "image", "--dry-run")
    assert ([line.split()[0] for line in listed.splitlines()], registrations(azure)) == (["Dockerfile", "tool"], [])


@pytest.mark.parametrize("options", [(), ("--array=1-2",)], ids=["job", "array"])
def test_squeue_says_while_it_builds_and_a_failures_log_comes_home(ml_laptop, azure, options):
    write(ml_laptop.work, DEFINITIONS["environment.yml"])
    azure.configure(build_delay=3600)
    azure.fail_builds("nothing provides numpyy")
    job = ml_laptop.submit("-o", "out", "--environment", "environment.yml", *options, "--wrap", "true")
    wait_for(lambda: ml_laptop.queue(job, "%r") == "BuildingImage", 60)
    azure.configure(build_delay=0)
    assert {line.partition("|")[0] for line in ml_laptop.await_end(job)} == {"FAILED"}
    assert "nothing provides numpyy" in ml_laptop.read("out")


def test_environment_create_shows_a_failed_builds_log(ml_laptop, azure):
    write(ml_laptop.work, DEFINITIONS["environment.yml"])
    azure.fail_builds("nothing provides numpyy")
    done = ml_laptop.run("stint", "environment", "create", "environment.yml", check=False)
    assert (done.returncode, "nothing provides numpyy" in done.stderr) == (1, True)
    assert [row["built"] for row in environments(ml_laptop)] == [False]


def test_only_a_cluster_with_an_identity_pulls_a_built_image(ml_laptop, azure):
    write(ml_laptop.work, DEFINITIONS["environment.yml"])
    azure.set_compute("f16s", has_identity=False)
    done = ml_laptop.run("sbatch", "--parsable", "-o", "out", "--environment", "environment.yml", "--wrap", "true")
    assert "f16s has no identity" in done.stderr
    assert ml_laptop.await_end(done.stdout.strip())[0].startswith("FAILED")
    ml_laptop.run("stint", "compute", "create", "own", "--size", "Standard_F2s_v2")
    assert play(ml_laptop, "echo ran", "-p", "own", "--environment", "environment.yml") == "ran\n"


def test_an_image_that_does_not_run_as_root(ml_laptop):
    require(os.geteuid() == 0, "root, to become another user")
    write(ml_laptop.work, {"image/Dockerfile": "FROM ubuntu\nUSER azureuser\n", "input": "there\n"})
    assert play(ml_laptop, "id -u; cp input result", "--environment", "image").split()[-1] == "65534"
    assert ml_laptop.read("result") == "there\n"


def test_pyxis_options(ml_laptop, azure):
    write(ml_laptop.work, {"data/input": "there\n"})
    elsewhere = ml_laptop.work.parent / "mnt"
    options = ("--container-image=example.org#lab/torch:2", f"--container-mounts=./data:{elsewhere}")
    assert play(ml_laptop, f"srun {' '.join(options)} cat {elsewhere}/input", *options).endswith("there\n")
    assert [one["image"] for one in registrations(azure)] == ["example.org/lab/torch:2"]
    assert (
        "a node does not have /opt/data"
        in ml_laptop.refusal("sbatch", "--container-mounts=/opt/data:/d", "--wrap", "true")[1]
    )


def test_hints_at_a_terminal(ml_laptop, azure):
    azure.set_compute("hbv2", paused=True)
    wide = ("sbatch", "-p", "hbv2", "-N2", "--wrap", "true")
    assert "falls back to TCP" in ml_laptop.at_terminal(*wide)
    assert "TCP" not in ml_laptop.at_terminal(*wide, "--environment", "mpi-infiniband")
    assert "--environment active" not in ml_laptop.at_terminal(*wide)
    ml_laptop.env["VIRTUAL_ENV"] = "/opt/venv"
    assert "--environment active sends it" in ml_laptop.at_terminal(*wide)
    assert ml_laptop.run(*wide).stderr == ""


@pytest.fixture(scope="module")
def conda(laptop_disk):
    """A real conda environment, where no node can see it."""
    require("STINT_PACKAGE_PREFIX" in os.environ, "the environments that ./dev test installs")
    prefix = laptop_disk / "conda"
    unneeded = shutil.ignore_patterns("__pycache__", "share", "include", "*.a", "libicu*", "tk*", "tcl*")
    shutil.copytree(os.environ["STINT_PACKAGE_PREFIX"], prefix, symlinks=True, ignore=unneeded)
    yield prefix
    shutil.rmtree(prefix)


def activate(laptop, conda, kind):
    prefix = conda if kind == "conda" else laptop.work / ".venv"
    if kind == "venv":
        subprocess.run([conda / "bin/python", "-m", "venv", "--without-pip", prefix], check=True)
    packages = prefix / "lib/python3.12/site-packages"
    write(packages, {"only_here.py": f"ANSWER = {kind!r}\n"})
    laptop.env["CONDA_PREFIX" if kind == "conda" else "VIRTUAL_ENV"] = str(prefix)
    laptop.env["PATH"] = f"{prefix}/bin:{laptop.env['PATH']}"
    return prefix, packages


@pytest.mark.parametrize("kind", ["conda", "venv"])
def test_the_active_environment_goes_with_the_job(laptop, azure, conda, kind):
    prefix, _ = activate(laptop, conda, kind)
    assert play(laptop, f"test -e {prefix}/bin/python || echo unseen") == "unseen\n"
    job = laptop.submit("-o", "/dev/null", "--environment", "active", "--wrap", f"{IMPORT} >result")
    assert laptop.await_end(job, 120) == [COMPLETED]
    assert laptop.read("result") == f"{kind} {prefix}\n"
    assert uploaded_bytes(azure) > 10_000_000
    assert azure.builds() == []

    laptop.run("sh", "-c", IMPORT)  # which leaves compiled files behind
    mark = len(azure.requests())
    job = laptop.submit("-o", "/dev/null", "--datamover=none", "--environment", "active", "--wrap", IMPORT)
    assert laptop.await_end(job, 120) == [COMPLETED]
    assert uploaded_bytes(azure, mark) == 0


def test_submitit_runs_in_the_active_environment(ml_laptop, conda):
    _, packages = activate(ml_laptop, conda, "venv")
    for module in submitit, cloudpickle:
        shutil.copytree(Path(module.__file__).parent, packages / module.__name__)
    shutil.copy(typing_extensions.__file__, packages)
    ml_laptop.configure_workspace('environment = "active"')
    driver = (
        "import submitit; executor = submitit.AutoExecutor('logs', cluster='slurm');"
        "print(executor.submit(lambda: __import__('only_here').ANSWER).result())"
    )
    assert ml_laptop.out("python", "-c", driver) == "venv"


def test_active_needs_an_active_environment(ml_laptop):
    for name in "CONDA_PREFIX", "VIRTUAL_ENV":
        ml_laptop.env.pop(name, None)
    assert "this shell has none" in ml_laptop.refusal("sbatch", "--environment", "active", "--wrap", "true")[1]
