"""Man pages, made from each command's own help. They are named stint-COMMAND, so none hides a real scheduler's."""

import re
import subprocess
from pathlib import Path

LISTED = re.compile(r"^  ([a-z]+) +(.+)$", re.MULTILINE)
OPTION = re.compile(r" +(-\S+(?: \S+)*)  +(\S.*)")
HAVE_VERBS = ("cluster", "compute", "schedule")


def escaped(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-")


def page(name: str, summary: str, help_text: str) -> str:
    lines = [r".\" -*- coding: utf-8 -*-", f".TH {name.upper()} 1", ".SH NAME"]
    lines += [f"{escaped(name)} \\- {escaped(summary)}", ".SH DESCRIPTION", ".nf"]
    for line in help_text.splitlines():
        if option := OPTION.fullmatch(line):
            lines += [".fi", ".TP", f"\\fB{escaped(option[1])}\\fR", escaped(option[2]), ".PP", ".nf"]
        else:
            lines.append(escaped(line))
    lines += [".fi", ".SH SEE ALSO", "stint(1), and the manual in share/doc/stint where stint is installed."]
    return "\n".join(lines) + "\n"


def add_manuals(program: Path, folder: Path) -> None:
    def write(words: tuple[str, ...], summary: str) -> None:
        asked = subprocess.run([program, *words, "--help"], env={}, capture_output=True, text=True, check=True)
        help_text = asked.stdout or asked.stderr
        name = "-".join(["stint", *words])
        (folder / f"{name}.1").write_text(page(name, summary, help_text))
        if not words or (len(words) == 1 and words[0] in HAVE_VERBS):
            for command, its_summary in LISTED.findall(help_text):
                write((*words, command), its_summary)

    folder.mkdir(parents=True)
    write((), "run Slurm, PBS and LSF jobs on this machine, on Azure or on a Slurm cluster")
