import pytest
from azure_harness import Emulator
from batch_harness import Batch


@pytest.fixture(scope="session")
def share(tmp_path_factory):
    """The folder that the emulator is started in."""
    return tmp_path_factory.mktemp("share")


@pytest.fixture(scope="session")
def running_emulator(share):
    with Emulator.start(share, env={"SUBMITTER_SECRET": "hunter2"}) as emulator:
        yield emulator


@pytest.fixture
def azure(running_emulator):
    yield running_emulator
    running_emulator.reset()


@pytest.fixture
def batch(azure):
    return Batch(azure)
