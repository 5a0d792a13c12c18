"""amlhpc's qsub and bsub: its own flags first, then the real command's."""

import pytest
from as_amlhpc import account, await_end, output_of, put_hooks, submit

HERE = ("-q", "local")
each_command = pytest.mark.parametrize("command", ["qsub", "bsub"])


@pytest.mark.parametrize(
    ("command", "directives"),
    [
        ("qsub", ["#PBS -q local -N named", "#PBS -l walltime=1:30:00", "#PBS -h"]),
        ("bsub", ["#BSUB -q local -J named", "#BSUB -W 1:30", "#BSUB -H"]),
    ],
)
def test_directives_count_and_the_command_line_overrides_them(site, command, directives):
    script = site.script("job.sh", *directives)
    assert site.queue(submit(site, script, command=command), "%j %l %T") == "named 1:30:00 PENDING"
    renamed = submit(site, "-N" if command == "qsub" else "-J", "other", command=command, input=site.read(script))
    assert site.queue(renamed, "%j %l") == "other 1:30:00"


@pytest.mark.parametrize(
    ("command", "options"),
    [("qsub", ["-j", "oe", "-o", "out", "-Wblock=true"]), ("bsub", ["-eo", "out", "-oo", "out", "-K"])],
)
def test_the_real_commands_options_are_not_taken_for_the_command(site, command, options):
    (site.work / "job").write_text("[[ -n $BASH ]] && echo $PWD; exit 3\n")
    done = site.run("amlhpc", command, *HERE, *options, "job", check=False)
    assert (done.returncode, done.stdout, site.read("out")) == (3, "1\n", f"{site.work}\n")


@each_command
def test_a_command_keeps_its_own_flags_and_quoting(site, command):
    words = ["printf", "[%s]", "-v", "-q", "a b", "$(touch ran);"]
    assert output_of(site, *HERE, *words, command=command) == "[-v][-q][a b][$(touch ran);]"
    assert output_of(site, *HERE, "echo out; echo error >&2", command=command) == "out\nerror\n"


def test_options_after_a_script(site):
    script = site.script("job.sh", 'echo "[$*]"')
    assert output_of(site, script, *HERE, command="qsub") == output_of(site, script, *HERE, command="bsub") == "[]\n"
    assert output_of(site, *HERE, script, "-v", command="qsub") == "[]\n"
    assert output_of(site, *HERE, "--", script, "-v", command="qsub") == "[-v]\n"
    assert output_of(site, *HERE, script, "-v", command="bsub") == "[-v]\n"


@each_command
@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["true"], "Missing: provide a queue"),
        (HERE, "Missing: provide a script or a command"),
        ([*HERE, "-Y", "true"], "Y"),
        ([*HERE, "--nonsense", "true"], "--nonsense"),
        ([*HERE, "-I", "true"], "-I is not supported"),
        ([*HERE, "--datamover=simpel", "true"], "--datamover takes"),
        (["-q", "absent", "true"], "absent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(site, command, words, complaint):
    assert complaint in site.refusal("amlhpc", command, *words)[1]
    assert site.out("sacct", "-n") == ""


@pytest.mark.parametrize(
    "words", [["qsub", "-l", "select=2"], ["qsub", "-lnodes=2:ppn=8"], ["bsub", "-n", "2"]], ids=str
)
def test_a_count_on_the_command_line_is_of_whole_machines(cloud, azure, words):
    put_hooks(azure, prolog="GREETING=hello")
    azure.arm("PUT", "/environments/mine/versions/1", {"properties": {"image": "ubuntu"}})
    line = "echo $GREETING from $SLURM_NODEID of $SLURM_JOB_NODES"
    name = submit(cloud, "-q", "f16s", "-e", "mine@latest", *words[1:], line, command=words[0])
    assert await_end(cloud, name)[3] == "Completed"
    assert sorted(cloud.out("amlhpc", "sattach", name).splitlines()) == ["hello from 0 of 2", "hello from 1 of 2"]
    assert (azure.job(name)["nodes"], account(cloud, name)[2]) == (2, "f16s")
    assert azure.job(name)["request"]["environmentId"].endswith("/mine/versions/1")


def test_the_real_qsub_and_bsub_get_the_workspaces_prolog_too(cloud, azure):
    put_hooks(azure, prolog="GREETING=hello")
    cloud.run("qsub", "-W", "block=true", "-o", "pbs", input="echo $GREETING")
    cloud.run("bsub", "-K", "-N", "-o", "lsf", "echo $GREETING")
    assert (cloud.read("pbs"), cloud.read("lsf")) == ("hello\n", "hello\n")


def test_the_ledger_keeps_no_value_of_an_exported_variable(site):
    job = submit(site, *HERE, "-Vv", "TOKEN=secret", site.script("job.sh", "true"), command="qsub")
    assert "-Vv TOKEN=... " in site.account(job, "SubmitLine%200")[0]
