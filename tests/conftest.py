import contextlib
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
def make_site(tmp_path):
    """Makes a private stint with two CPUs, whose jobs and controller are ended afterwards."""
    assert os.access(STINT, os.X_OK), "build stint first: ./dev build"
    with contextlib.ExitStack() as cleanup:

        def make(home=None):
            site = Site(tmp_path, home)
            cleanup.callback(shutil.rmtree, site.home, ignore_errors=True)
            cleanup.callback(site.close)
            return site

        yield make


@pytest.fixture
def site(make_site):
    return make_site()
