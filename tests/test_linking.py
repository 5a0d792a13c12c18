"""`stint` is copied to nodes as one file, so it may need only what glibc 2.28 provides."""

import re
import shutil
import subprocess

import pytest
from harness import ROOT, STINT, require

GLIBC = {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"}
LOADER = re.compile(r"ld-linux[-\w]*\.so\.\d")


def readelf(option):
    require(shutil.which("readelf"), "readelf, from binutils")
    return subprocess.run(["readelf", "--wide", option, STINT], capture_output=True, text=True, check=True).stdout


def test_it_needs_only_glibc():
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", readelf("--dynamic")))
    assert "libc.so.6" in needed
    assert {name for name in needed - GLIBC if not LOADER.fullmatch(name)} == set()


@pytest.mark.release_build
def test_it_spares_itself_the_loading_of_libm():
    assert "libm.so" not in readelf("--dynamic")


@pytest.mark.release_build
def test_the_functions_that_common_commands_run_lie_together():
    listed = set((ROOT / "src/start_up/functions.txt").read_text().split())
    (section,) = re.findall(r"\[ *(\d+)\] \.text\.common ", readelf("--sections"))
    symbols = (line.split() for line in readelf("--symbols").splitlines())
    together = {words[7].partition(".")[0] for words in symbols if len(words) == 8 and words[6] == section}
    assert len(listed & together) > 0.75 * len(listed), "the list is out of date: run ./dev order"


def test_it_needs_no_symbol_newer_than_glibc_2_28():
    def is_old_glibc(version):
        match = re.fullmatch(r"GLIBC_2\.(\d+)(\.\d+)?", version)
        return match and int(match[1]) <= 28

    versions = set(re.findall(r"Name: (\S+)", readelf("--version-info")))
    assert versions
    assert {version for version in versions if not is_old_glibc(version)} == set()
