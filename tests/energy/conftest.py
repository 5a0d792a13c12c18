import os
import sys

import pytest
from hardware import AmdGpus, NvidiaGpus, Sysfs, build_amd_smi, build_nvml
from harness import kill
from runs import processes


@pytest.fixture
def sysfs(tmp_path):
    """Two CPUs and no sensor, as on a cloud VM, until the test adds some."""
    sysfs = Sysfs(tmp_path / "sys")
    sysfs.set_cpus(2)
    return sysfs


def shut_out_the_real_machine(sysfs, monkeypatch):
    home = sysfs.root.parent / "home"
    home.mkdir()
    for name in [name for name in os.environ if name.startswith(("PERUN_", "XDG_CONFIG_HOME", "HIP_VISIBLE_DEVICES"))]:
        monkeypatch.delenv(name)
    return {
        "HOME": str(home),
        "STINT_SYSFS_ROOT": str(sysfs.root),
        "STINT_PYTHON": sys.executable,
        "CUDA_VISIBLE_DEVICES": "",
        "ROCR_VISIBLE_DEVICES": "",
    }


@pytest.fixture
def site(make_site, sysfs, monkeypatch):
    """Sees only the sensors and the settings that the test gives it."""
    variables = shut_out_the_real_machine(sysfs, monkeypatch)
    site = make_site()
    site.env |= variables
    yield site
    kill(*processes(sysfs, "stint-sampler"))


@pytest.fixture
def cloud(make_cloud, sysfs, monkeypatch):
    variables = shut_out_the_real_machine(sysfs, monkeypatch)
    cloud = make_cloud()
    cloud.set_variables(**variables)
    return cloud


@pytest.fixture
def package(sysfs):
    """A RAPL counter that moves only when it is told to."""
    return sysfs.zone("intel-rapl:0", "package-0")


@pytest.fixture
def steady(sysfs):
    """CPUs that draw exactly 100 W, so that any energy follows from a stored duration."""
    sysfs.cpu_gauge(100)


@pytest.fixture(scope="session")
def nvml_library(tmp_path_factory):
    return build_nvml(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def nvidia(site, tmp_path, nvml_library):
    gpus = NvidiaGpus(tmp_path / "nvidia", nvml_library)
    site.env["LD_LIBRARY_PATH"] = str(gpus.folder)
    del site.env["CUDA_VISIBLE_DEVICES"]
    return gpus


@pytest.fixture(scope="session", params=[24, 26], ids=["rocm 6.3", "rocm 7.0"])
def amd_smi_library(tmp_path_factory, request):
    return build_amd_smi(tmp_path_factory.mktemp("amd-smi"), request.param)


@pytest.fixture
def amd(site, tmp_path, amd_smi_library):
    gpus = AmdGpus(tmp_path / "amd", amd_smi_library)
    site.env["LD_LIBRARY_PATH"] = str(gpus.folder)
    del site.env["ROCR_VISIBLE_DEVICES"], site.env["CUDA_VISIBLE_DEVICES"]  # ROCm heeds both
    site.env["PERUN_EXCLUDE_BACKENDS"] = "nvml"
    return gpus
