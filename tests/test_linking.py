"""`stint` is copied to nodes as one file, so it may need only what glibc 2.28 provides."""

import re
import shutil
import subprocess

import pytest
from harness import STINT, require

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
def test_it_can_be_loaded_at_any_address():
    assert re.search(r"Type: +DYN", readelf("--file-header"))


def test_it_needs_no_symbol_newer_than_glibc_2_28():
    def is_old_glibc(version):
        match = re.fullmatch(r"GLIBC_2\.(\d+)(\.\d+)?", version)
        return match and int(match[1]) <= 28

    versions = set(re.findall(r"Name: (\S+)", readelf("--version-info")))
    assert versions
    assert {version for version in versions if not is_old_glibc(version)} == set()
