import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from distribution.archives import write_tarball, write_wheel
from distribution.libraries import bundle_libraries
from distribution.licences import add_licences
from distribution.manuals import add_manuals


def stage(build: Path, environment: Path, tree: Path) -> None:
    subprocess.run(["cmake", "--install", build, "--prefix", tree, "--strip"], check=True, stdout=subprocess.DEVNULL)
    add_licences(bundle_libraries(tree, environment), environment, tree / "share/doc/stint/licenses")
    add_manuals(tree / "bin/stint", tree / "share/man/man1")


def install(tree: Path, prefix: Path) -> None:
    """Each file is replaced in one step, since jobs may be running the old one."""
    for file in sorted(path for path in tree.rglob("*") if path.is_file()):
        target = prefix / file.relative_to(tree)
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(shutil.copy(file, target.with_name(target.name + ".new")), target)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev")
    parser.add_argument("action", choices=["package", "install"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--environment", type=Path, required=True, help="the conda environment of the build")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch) / "tree"
        stage(options.build, options.environment, tree)
        if options.action == "install":
            install(tree, options.folder)
            print(options.folder / "bin/stint")
            return
        version = subprocess.check_output([tree / "bin/stint", "--version"], text=True).split()[1]
        print(write_tarball(tree, version, options.folder))
        print(write_wheel(tree, version, options.folder))


try:
    main()
except (OSError, ValueError, subprocess.CalledProcessError) as error:
    sys.exit(f"dev: {error}")
