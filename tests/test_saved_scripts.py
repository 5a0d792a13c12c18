"""A script as people save it runs as the clean one does, in every dialect."""

import pytest
from harness import wait_for

HEADERS = {"sbatch": "#SBATCH -J fit -o out", "qsub": "#PBS -N fit -o out", "bsub": "#BSUB -J fit -N -o out"}


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [("utf-8", "\r\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r"), ("utf-8", "\r\r\n")],
)
@pytest.mark.parametrize("command", HEADERS)
def test_line_ends_and_a_comment_after_a_directive(site, command, encoding, ending):
    lines = ["#!/bin/sh", f"{HEADERS[command]}  # what it's for", "echo a \\", "b", "cat <<END", "c", "END", ""]
    (site.work / "job.sh").write_bytes(ending.join(lines).encode(encoding))
    site.run(command, "job.sh")
    wait_for(lambda: site.account(1, "JobName,State", "-X") == ["fit|COMPLETED"])
    assert (site.work / "out").read_bytes() == b"a b\nc\n"


def test_a_carriage_return_inside_a_line_stays(site):
    (site.work / "job.sh").write_bytes(b"#!/bin/sh\r\nprintf 'a\rb' > out\r\n")
    site.run("sbatch", "-W", "job.sh")
    assert (site.work / "out").read_bytes() == b"a\rb"


def test_bsub_runs_such_a_file_even_if_it_has_no_directive(site):
    (site.work / "job.sh").write_bytes(b"#!/bin/sh\r\necho $1\r\n")
    site.run("bsub", "-K", "-N", "-o", "out", "./job.sh", "ran")
    assert site.read("out") == "ran\n"
