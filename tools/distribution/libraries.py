"""Gives the programs their libraries, and cuts every tie to the build environment."""

import re
import shutil
import subprocess
from pathlib import Path

GLIBC_MINOR = 28
# Every host has these, and they must be its own.
GLIBC = re.compile(r"(lib(c|m|dl|rt|util|pthread|resolv)|ld-linux-x86-64)\.so\.\d")
TOOLCHAIN = "x86_64-conda-linux-gnu-"


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def needed_by(files: list[Path], folder: Path) -> list[Path]:
    found = list(files)
    for file in found:
        names = output("patchelf", "--print-needed", file).split()
        found += [folder / name for name in names if not GLIBC.fullmatch(name) and folder / name not in found]
    return found[len(files) :]


def forget_environment(file: Path, environment: Path) -> None:
    """Libraries seek settings and plug-ins there. Slashes keep the length, and lead where only root writes."""
    path = bytes(environment)
    file.write_bytes(file.read_bytes().replace(path, b"/" * len(path)))


def check_glibc(file: Path) -> None:
    versions = re.findall(r"Name: GLIBC_2\.(\d+)", output(TOOLCHAIN + "readelf", "--version-info", file))
    if (newest := max(map(int, versions), default=0)) > GLIBC_MINOR:
        raise ValueError(f"{file.name} needs glibc 2.{newest}, and the packages promise 2.{GLIBC_MINOR}")


def bundle_libraries(tree: Path, environment: Path) -> list[Path]:
    """Returns where the libraries came from."""
    programs = sorted(path for path in (tree / "libexec/stint").iterdir() if path.is_file())
    # What goes to rented nodes has its own copies, which the build has gathered.
    for_nodes = sorted((tree / "libexec/stint/node").iterdir())
    sources = needed_by(programs, environment / "lib")
    folder = tree / "libexec/stint/lib"
    folder.mkdir()
    libraries = [Path(shutil.copy(source, folder)) for source in sources]
    output(TOOLCHAIN + "strip", "--strip-unneeded", *libraries)
    # An RPATH comes before LD_LIBRARY_PATH, which modules on a cluster fill with other versions.
    for files, search_path in ((programs, "$ORIGIN/lib"), ([*libraries, *for_nodes], "$ORIGIN")):
        output("patchelf", "--force-rpath", "--set-rpath", search_path, *files)
    for file in [tree / "bin/stint", *programs, *libraries, *for_nodes]:
        forget_environment(file, environment)
        check_glibc(file)
    return sources + needed_by([path for path in for_nodes if path.name.startswith("stint-")], environment / "lib")
