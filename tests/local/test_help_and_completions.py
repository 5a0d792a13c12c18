"""What a newcomer meets before anything is configured."""

import os
import re
import subprocess

import pytest
from harness import ROOT, STINT, require

COMPLETE = {
    "bash": '. "$0/stint.bash"; COMP_WORDS=(stint "$@"); COMP_CWORD=$#; _stint; echo "${COMPREPLY[@]}"',
    "zsh": 'words=(stint "$@"); CURRENT=$#words; compadd() { echo ${(M)found:#$words[-1]*}; }; . "$0/_stint"',
}


def listed(*words):
    text = subprocess.run([STINT, *words, "--help"], env={}, capture_output=True, text=True, check=True).stdout
    return [(*words, name) for name in re.findall(r"^  ([a-z]+) ", text, re.MULTILINE)]


def test_every_command_has_help_that_needs_no_home_and_leaves_none(tmp_path):
    commands = listed() + listed("cluster") + listed("compute") + listed("schedule")
    assert {("qsub",), ("compute", "create")} <= set(commands)
    for words in commands:
        done = subprocess.run([STINT, *words, "--help"], env={"HOME": str(tmp_path)}, capture_output=True, text=True)
        assert (words, done.returncode, words[-1] in done.stdout + done.stderr) == (words, 0, True)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("shell", COMPLETE)
@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sq", "squeue"), ("sbatch --arr", "--array"), ("compute cr", "create"), ("cluster add --slu", "--slurm")],
)
def test_completions_offer_commands_verbs_and_options(site, shell, typed, offered):
    require("STINT_PACKAGE_PREFIX" in os.environ, "zsh, as ./dev test provides it")
    program = "bash" if shell == "bash" else f"{os.environ['STINT_PACKAGE_PREFIX']}/bin/zsh"
    assert site.out(program, "-c", COMPLETE[shell], ROOT / "share/completions", *typed.split()) == offered
