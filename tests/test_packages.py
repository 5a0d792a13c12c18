"""Each way to install stint gives one that works by itself."""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import h5py
import pytest
from harness import ROOT, require

pytestmark = [pytest.mark.system, pytest.mark.release_build, pytest.mark.timeout(3000)]

NOBODY = 65534
USE = """
set -e
trap 'stint controller stop' EXIT
eval "$(stint env)"
sbatch --wait -o out --wrap 'stint monitor -b sleep 0.2; echo ran'
stint report 1 -o job.html
stint usage --by cluster
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def as_stranger(folder, prefix, script):
    """As an ordinary user, who has neither the checkout nor the build environment."""
    hidden = [ROOT, Path(os.environ["CMAKE_PREFIX_PATH"])]
    hide = "".join(f'mount -t tmpfs none "${number}" && ' for number in (1, 2)) + 'shift 2 && exec "$@"'
    enter = ["unshare", "--mount"] + (["--map-current-user", "--keep-caps"] if os.geteuid() else [])
    drop = [] if os.geteuid() else ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    home = folder / "home"
    home.mkdir(exist_ok=True)
    home.chmod(0o777)
    env = {"HOME": str(home), "PATH": f"{prefix}/bin:/usr/bin:/bin", "STINT_SOCKET_DIR": str(home / "s")}
    return run(*enter, "sh", "-c", hide, "-", *hidden, *drop, "bash", "-c", script, cwd=home, env=env)


def check_works(folder, prefix):
    assert "local" in as_stranger(folder, prefix, USE)
    assert (folder / "home/out").read_text().endswith("ran\n")
    (results,) = (folder / "home/perun_results").glob("*.hdf5")
    with h5py.File(results) as file:
        assert list(file) == ["sleep"]
    assert "COMPLETED" in (folder / "home/job.html").read_text()


def check_pip_installs(folder, what):
    run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
    python = folder / "venv/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", "--no-cache-dir", what)
    check_works(folder, folder / "venv")
    assert run(python, "-m", "stint", "--version", env={"PATH": "/usr/bin"}, cwd=folder).startswith("stint ")


def check_tree(folder, prefix):
    assert [path.name for path in (prefix / "bin").iterdir()] == ["stint"]
    assert (prefix / "include/stint/regions.h").exists()
    assert "time" in (prefix / "share/man/man1/stint-sbatch.1").read_text()
    assert (prefix / "share/man/man1/stint-compute-create.1").exists()
    licences = prefix / "share/doc/stint/licenses"
    assert {"Unicode-3.0.txt", "hdf5", "openssl", "azure-core-cpp", "tomlplusplus"} <= set(os.listdir(licences))
    traces = re.compile(b"|".join(re.escape(os.fsencode(path)) for path in (ROOT, os.environ["CMAKE_PREFIX_PATH"])))
    assert [path for path in prefix.rglob("*") if path.is_file() and traces.search(path.read_bytes())] == []
    check_works(folder, prefix)


@pytest.fixture
def folder():
    """One that any user can reach."""
    require("CMAKE_PREFIX_PATH" in os.environ, "the build environment, as ./dev test sets it")
    with tempfile.TemporaryDirectory(prefix="installed-") as name:
        os.chmod(name, 0o755)
        yield Path(name)


# One test, since each way builds, and two builds in one folder would collide.
def test_the_tarball_the_wheel_and_an_installation_each_work_alone(folder):
    run(ROOT / "dev", "package", folder / "dist")
    for way in ("tarball", "wheel", "install"):
        (folder / way).mkdir()
    with tarfile.open(next((folder / "dist").glob("*.tar.gz"))) as archive:
        archive.extractall(folder / "unpacked", filter="data")
    check_tree(folder / "tarball", next((folder / "unpacked").iterdir()).rename(folder / "moved, and spaced"))
    check_pip_installs(folder / "wheel", next((folder / "dist").glob("stint_hpc-*-manylinux_2_28_x86_64.whl")))
    run(ROOT / "dev", "install", "prefix", cwd=folder)
    check_tree(folder / "install", folder / "prefix")


def test_pip_builds_and_installs_from_git(folder):
    check_pip_installs(folder, f"git+file://{ROOT}")
