"""The values and oddities that real job scripts contain."""

import pytest


@pytest.fixture
def held(site):
    """Submits a script with those lines, and gives squeue's view of it."""

    def view(fields, *lines):
        return site.queue(site.submit("--hold", site.script("job.sh", *lines)), fields)

    site.configure('aliases = { a = "local", b = "local", c = "local" }', cpus=8, memory="256G")
    return view


@pytest.mark.parametrize(
    ("options", "fields", "expected"),
    [
        ("-t 2-0:00", "%l", "2-00:00:00"),
        ("-t 1-00:00", "%l", "1-00:00:00"),
        ("-t 15-00", "%l", "15-00:00:00"),
        ("-t 28-0", "%l", "28-00:00:00"),
        ("-t 0:0:30", "%l", "1:00"),  # Slurm counts limits in whole minutes
        ("--mem=2gb", "%m", "2G"),
        ("--mem=240GB", "%m", "240G"),
        ("--mem=10000", "%m", "10000M"),
        ("--tasks-per-node=3", "%C", "3"),
        ("--mail-type=START,END", "%T", "PENDING"),
        ("--partition=a,b,c", "%P", "local"),
        ("--job-name spaced", "%j", "spaced"),
    ],
)
def test_a_value(held, options, fields, expected):
    assert held(fields, f"#SBATCH {options}") == expected


def test_no_gpus_and_all_the_memory(site):
    script = site.script("job.sh", "#SBATCH --gres=gpu:0", "#SBATCH --mem=0", "true")
    job = site.submit("--wait", script)
    (allocated,) = site.account(job, "AllocTRES", "-X")
    assert "mem=4G" in allocated.split(",")
    assert "gpu" not in allocated


ODDITIES = {
    "comment after the options": ["#SBATCH -J right  # -J wrong"],
    "switched off": ["#SBATCH -J right", "##SBATCH -J wrong", "# #SBATCH -J wrong", "# SBATCH -J wrong"],
    "long banner": ["#" * 200] * 300 + ["", "  ", "#SBATCH -J right"],
    "several on a line": ["#SBATCH -c 2 -J right -t 5"],
    "double quotes": ['#SBATCH --job-name="right"'],
    "single quotes": ["#SBATCH -J 'right'"],
    "tab and trailing blanks": ["#SBATCH\t-J right \t"],
    "indented": ["#SBATCH -J right", "  #SBATCH -J wrong"],
    "after a command": ["#SBATCH -J right", "set -e", "#SBATCH -J wrong"],
    "given twice": ["#SBATCH -J wrong", "#SBATCH -J right"],
    "PBS overrides": ["#PBS -N right", "#SBATCH -J wrong"],
    "PBS after a command": ["#SBATCH -J wrong", "set -e", "#PBS -N right"],
    "LSF overrides": ["#BSUB -J right", "#SBATCH -J wrong"],
    "PBS and then LSF": ["#PBS -N right", "#BSUB -J wrong"],
    "PBS after too many commands": ["#SBATCH -J right", *["true"] * 101, "#PBS -N wrong"],
    "PBS turned off in the header": ["#SBATCH --ignore-pbs", "#SBATCH -J right", "#PBS -N wrong"],
}


@pytest.mark.parametrize("oddity", ODDITIES)
def test_an_oddity(held, oddity):
    assert held("%j", *ODDITIES[oddity]) == "right"


@pytest.mark.parametrize("word", ["\N{EN DASH}time=5", "\N{EN DASH}-time=5"], ids=ascii)
def test_an_en_dash_makes_an_invalid_directive(site, word):
    status, message = site.refusal("sbatch", site.script("job.sh", f"#SBATCH {word}"))
    assert (status, message.splitlines()[0]) == (255, f"sbatch: error: Invalid directive found in batch script: {word}")


def test_a_variable_in_a_directive_is_literal(site):
    site.run("sbatch", "--wait", site.script("job.sh", "#SBATCH -o $HOME.out", "echo here"))
    assert site.read("$HOME.out") == "here\n"


def test_a_long_option_with_one_dash_is_a_short_one(site):
    site.run("sbatch", "--wait", site.script("job.sh", "#SBATCH -error=x", "echo here >&2"))
    assert site.read("rror=x") == "here\n"


def test_a_login_shell_that_resets_path_still_finds_our_srun(site):
    # Debian's /etc/profile resets PATH. The decoy keeps the job from any real Slurm on this machine.
    (site.work / site.script("srun", "echo the other srun")).chmod(0o755)
    (site.work / ".bash_profile").write_text('export GREETING=hello PATH="$HOME:/usr/bin:/bin"\n')
    (site.work / "job.sh").write_text("#!/bin/bash -l\nsrun printenv GREETING\n")
    assert site.play("job.sh", env={"HOME": str(site.work)}).endswith("hello\n")


def test_output_goes_to_a_folder_that_is_yet_to_be_made(site):
    job = site.submit("--wait", site.script("job.sh", "#SBATCH -J run -o logs/%x-%j.out", "echo here"))
    assert site.read(f"logs/run-{job}.out") == "here\n"


def test_directives_without_effect_are_pointed_out_only_at_a_terminal(site):
    script = site.script("job.sh", "  #SBATCH -c 2", "set -e", "#SBATCH -t 5")
    done = site.run("sbatch", script)
    assert (done.stdout, done.stderr) == ("Submitted batch job 1\n", "")
    assert site.at_terminal("sbatch", script).splitlines() == [
        "sbatch: ignored: #SBATCH -c 2 (job.sh:2: it is indented)",
        "sbatch: ignored: #SBATCH -t 5 (job.sh:4: it comes after a command)",
    ]
