"""The tarball and the wheel. Both hold the same tree, and the wheel the Python package too."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from distribution.libraries import GLIBC_MINOR

ROOT = Path(__file__).resolve().parents[2]
TAG = f"py3-none-manylinux_2_{GLIBC_MINOR}_x86_64"
METADATA = """\
Metadata-Version: 2.1
Name: stint-hpc
Version: {version}
Summary: Slurm's, PBS's and LSF's commands on this machine, on Azure or on a Slurm cluster
License: MIT
Requires-Python: >=3.9
Description-Content-Type: text/markdown

"""


def write_tarball(tree: Path, version: str, folder: Path) -> Path:
    name = f"stint-{version}-linux-x86_64"
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(tree, name, filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False))
    return path


def write_wheel(tree: Path, version: str, folder: Path) -> Path:
    name = f"stint_hpc-{version}"
    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        # Not our `perun`, which would replace the real one: `stint env` gives that to a shell that wants it.
        shutil.copytree(ROOT / "python/stint", top / "stint", ignore=shutil.ignore_patterns("__pycache__"))
        shutil.copytree(tree, top / f"{name}.data/data")
        # The program itself, since a Python launcher would take twenty times as long to start.
        (top / f"{name}.data/data/bin").rename(top / f"{name}.data/scripts")
        about = top / f"{name}.dist-info"
        about.mkdir()
        shutil.copy(ROOT / "LICENSE", about)
        (about / "METADATA").write_text(METADATA.format(version=version) + (ROOT / "README.md").read_text())
        (about / "WHEEL").write_text(f"Wheel-Version: 1.0\nGenerator: stint\nRoot-Is-Purelib: false\nTag: {TAG}\n")
        subprocess.run(
            [sys.executable, "-m", "wheel", "pack", top, "-d", folder], check=True, stdout=subprocess.DEVNULL
        )
    return folder / f"{name}-{TAG}.whl"
