import pytest
from renting import WHICH_NODE


@pytest.fixture
def laptop(cloud, unshared):
    """`cloud`, working in a folder that is on no share."""
    cloud.work = unshared / "work"
    cloud.work.mkdir()
    return cloud


@pytest.fixture
def which_node(cloud):
    """Lets jobs use `renting.NODE`."""
    program = cloud.bin / "which-node"
    program.write_text(WHICH_NODE)
    program.chmod(0o755)
    cloud.set_variables(WHICH_NODE=str(program))
