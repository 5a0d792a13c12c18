"""Runs clang-tidy on every source of a build, skipping those that passed before and have not changed."""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^#include "(.+)"', re.MULTILINE)


def without_precompiled_header(command: str) -> list[str]:
    """Clang cannot read GCC's precompiled headers, and each file should stand without them anyway."""
    return shlex.split(re.sub(r" -Winvalid-pch| -include \S*cmake_pch\S*| -Werror\b", "", command))


def is_ours(source: Path, build: Path) -> bool:
    """Of what CMake writes, only the files that gather a folder's sources are."""
    return source.parent.name == "Unity" or not source.is_relative_to(build)


def own_files(source: Path) -> list[Path]:
    """The source, and the project's headers that it includes by any route."""
    found = [source]
    for file in found:
        for name in INCLUDE.findall(file.read_text()):
            found += [path for path in (ROOT / "src" / name, file.parent / name) if path.exists() and path not in found]
    return found


def fingerprint(source: Path, arguments: list[str], setting: bytes) -> str:
    # The libraries' versions count too: their environment's path is among the arguments.
    digest = hashlib.sha256(setting + " ".join(arguments).replace(str(ROOT), "").encode())
    for file in own_files(source):
        digest.update(file.read_bytes().replace(bytes(ROOT), b""))
    return digest.hexdigest()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    setting = subprocess.check_output(["clang-tidy", "--version"]) + (ROOT / ".clang-tidy").read_bytes()
    entries = [
        {
            "directory": entry["directory"],
            "file": entry["file"],
            "arguments": without_precompiled_header(entry["command"]),
        }
        for entry in json.loads((options.build / "compile_commands.json").read_text())
        if is_ours(Path(entry["file"]), options.build.resolve())
    ]

    with tempfile.TemporaryDirectory() as database:
        (Path(database) / "compile_commands.json").write_text(json.dumps(entries))

        def passes(file: str, arguments: list[str]) -> bool:
            mark = options.cache / fingerprint(Path(file), arguments, setting)
            if mark.exists():
                return True
            done = subprocess.run(["clang-tidy", "--quiet", "-p", database, file], capture_output=True, text=True)
            if done.returncode == 0:
                mark.touch()
            else:
                print(done.stdout + done.stderr, flush=True)
            return done.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(lambda entry: passes(entry["file"], entry["arguments"]), entries))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
