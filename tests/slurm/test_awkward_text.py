"""Names, paths and arguments stay text: nothing in them is run, expanded or lost."""

import os

import pytest

TEXTS = {
    "spaces": " two  words ",
    "quotes": """it's "so" '; DROP TABLE jobs; --""",
    "substitution": "$(touch ran) `touch ran` ; touch ran $HOME *",
    "newline": "one\ntouch ran\n#SBATCH -H",
    "percent": "100% %j %s %n {} {0}",
    "backslash": "a\\nb\\",
    "dash": "--help",
    "unicode": "größe 作业 🧪",
    "not utf-8": os.fsdecode(b"caf\xe9"),
}
RAW = {"errors": "surrogateescape"}


@pytest.fixture(params=TEXTS.values(), ids=TEXTS)
def text(request, site):
    """With a prolog and an epilog, since those put a shell between the agent and the script."""
    (site.home / "hook").write_text("true\n")
    site.configure('prolog = "hook"\nepilog = "hook"')
    yield request.param
    assert list(site.work.rglob("ran")) == []


def test_a_job_name(site, text):
    script = site.script("job", 'printf %s "$SLURM_JOB_NAME"; srun printenv SLURM_JOB_NAME')
    job = site.submit("--wait", "-J", text, "--comment", text, "-o", "%x.out", script)
    assert (site.work / f"{text}.out").read_text(**RAW) == f"{text}{text}\n"
    assert site.run("squeue", "-h", "-tall", "-n", text, "-o", "<%j><%k>", **RAW).stdout == f"<{text}><{text}>\n"
    assert site.run("sacct", "-nPX", "--name", text, "-o", "JobID,JobName", **RAW).stdout == f"{job}|{text}\n"
    assert f" JobName={text}\n" in site.out("scontrol", "show", "job", job, **RAW)


def test_a_working_directory_and_the_name_of_a_script(site, text):
    folder = site.work / text
    folder.mkdir()
    (folder / text).write_text('#!/bin/bash\nprintf "%s|" "$PWD" "$SLURM_SUBMIT_DIR" "$SLURM_JOB_NAME"; srun pwd\n')
    job = site.submit("--wait", folder / text, cwd=folder)
    assert (folder / f"slurm-{job}.out").read_text(**RAW) == f"{folder}|{folder}|{text}|{folder}\n"
    assert site.run("squeue", "-h", "-tall", "-o", "%Z|%o", **RAW).stdout == f"{folder}|{folder / text}\n"


def test_arguments_and_variables(site, text):
    script = site.script("job", 'srun printf "[%s]" "$@" "$VALUE"')
    site.run("sbatch", "--wait", "-o", "out", script, text, "", text, env={"VALUE": text})
    assert (site.work / "out").read_text(**RAW) == f"[{text}][][{text}][{text}]"


def test_a_directive_is_never_given_to_a_shell(site):
    script = site.script("job", '#SBATCH -o "$(touch ran) `touch ran` ü 5%%.out"', "echo done")
    site.run("sbatch", "--wait", script)
    assert {path.name for path in site.work.iterdir()} == {"job", "$(touch ran) `touch ran` ü 5%.out"}
