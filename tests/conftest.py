import os
import shutil

import pytest
from harness import STINT, Site


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that need system packages")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        for item in items:
            if "system" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="needs system packages: run ./dev test --full"))


@pytest.fixture
def site(tmp_path):
    """A private stint with two CPUs, whose jobs and controller are ended afterwards."""
    assert os.access(STINT, os.X_OK), "build stint first: ./dev build"
    site = Site(tmp_path)
    yield site
    site.close()
    shutil.rmtree(site.home, ignore_errors=True)
