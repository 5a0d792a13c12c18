import os
import sys
import tempfile
from pathlib import Path

import laptops
import pytest
from azure_site import start_emulator
from harness import require, succeeds


@pytest.fixture(scope="session")
def laptop_disk():
    require(succeeds(f"unshare {'-mu' if os.geteuid() == 0 else '-rmu'} true"), "unshare and user namespaces")
    with tempfile.TemporaryDirectory(prefix="laptop-", dir="/tmp") as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def distant_emulator(laptop_disk, tmp_path_factory):
    """Its nodes see nothing of the laptop's disk, and have this Python as their image's."""
    options = ("--hide", laptop_disk, "--hide", "/dev/shm", "--node-path", Path(sys.executable).parent)
    with start_emulator(tmp_path_factory.mktemp("share"), *options) as emulator:
        yield emulator


@pytest.fixture
def azure(distant_emulator):
    yield distant_emulator
    distant_emulator.reset()


@pytest.fixture
def make_laptop(make_cloud, laptop_disk):
    def make(engine):
        site = make_cloud(Path(tempfile.mkdtemp(dir=laptop_disk)))
        del site.env["STINT_AZURE_MOUNTS"]
        site.engine = engine(site)
        return site

    return make


@pytest.fixture(params=[laptops.AzureMl, laptops.Batch], ids=["azureml", "batch"])
def laptop(request, make_laptop):
    """On each engine."""
    return make_laptop(request.param)


@pytest.fixture
def ml_laptop(make_laptop):
    """For what is the same code on both."""
    return make_laptop(laptops.AzureMl)


@pytest.fixture
def newcomer(make_laptop, azure):
    """Signed in with `az login` to a subscription that has nothing."""
    laptop = make_laptop(lambda site: None)
    azure.empty()
    laptop.become("stranger", "cli")
    for name in (
        "SUBSCRIPTION",
        "CI_RESOURCE_GROUP",
        "CI_WORKSPACE",
        "STINT_AZURE_MOUNTS",
        "AZURE_POD_IDENTITY_AUTHORITY_HOST",
    ):
        del laptop.env[name]
    return laptop
