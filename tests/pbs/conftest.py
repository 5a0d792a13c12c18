import pytest
from pbs_user import PbsUser


@pytest.fixture
def pbs(site):
    return PbsUser(site)


@pytest.fixture
def torque(site):
    site.env["STINT_PBS"] = "torque"
    return PbsUser(site)
