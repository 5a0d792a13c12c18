import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from azure_site import CloudSite, start_emulator
from browsing import start_chromium
from harness import STINT, Site


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that need system packages")
    parser.addoption("--soak", action="store_true", help="run the soak tests at their full size")


def pytest_configure():
    # nohup and a shell's & ignore these, which every program under test would inherit. A handler is not inherited.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        for item in items:
            if "system" in item.keywords:
                item.add_marker(pytest.mark.skip(reason="needs system packages: run ./dev test --full"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.failed and call.when == "call":
        for site in {value for value in item.funcargs.values() if isinstance(value, Site)}:
            with contextlib.suppress(OSError, AssertionError):  # the emulator may have no workspace
                report.sections.append((f"the state of {site.home}", site.describe()))
    return report


@contextlib.contextmanager
def site_maker(build):
    """Gives `build`, but afterwards each site's jobs and controller are ended, and its state is removed."""
    assert os.access(STINT, os.X_OK), "build stint first: ./dev build"
    with contextlib.ExitStack() as cleanup:

        def make(*arguments, **options):
            site = build(*arguments, **options)
            cleanup.callback(shutil.rmtree, site.home, ignore_errors=True)
            cleanup.callback(site.close)
            return site

        yield make


@pytest.fixture
def make_site(tmp_path):
    """Makes a private stint with two CPUs."""
    with site_maker(lambda home=None: Site(tmp_path, home)) as make:
        yield make


@pytest.fixture
def site(make_site):
    return make_site()


@pytest.fixture(scope="session")
def worker_emulator(tmp_path_factory):
    """One for each pytest worker, with every tmp_path on its share."""
    with start_emulator(tmp_path_factory.getbasetemp()) as emulator:
        yield emulator


@pytest.fixture
def azure(worker_emulator):
    yield worker_emulator
    worker_emulator.reset()


@pytest.fixture
def make_cloud(tmp_path, azure):
    """Makes a private stint that uses the emulator. Each needs a folder of its own."""
    with site_maker(lambda folder=tmp_path, home=None: CloudSite(folder, azure, home)) as make:
        yield make


@pytest.fixture
def cloud(make_cloud):
    return make_cloud()


@pytest.fixture
def unshared():
    """An empty folder that is on no share."""
    with tempfile.TemporaryDirectory(prefix="unshared-") as folder:
        yield Path(folder).resolve()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with start_chromium(tmp_path_factory.mktemp("chromium")) as chromium:
        yield chromium
