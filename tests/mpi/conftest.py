import os
import shutil

import pytest
from azure_harness import loopback_only
from harness import require, succeeds
from mpi_libraries import LIBRARIES, RING


@pytest.fixture
def site(site):
    """Its controller is in a network that has only loopback, since MPI's ranks listen on every interface."""
    require(succeeds(f"unshare {'-n' if os.geteuid() == 0 else '-rn'} true"), "unshare and user namespaces")
    site.configure(cpus=4)
    site.env["STINT_SOCKET_DIR"] = str(site.work.parent / "s")
    site.run(*loopback_only(["sinfo"]))
    return site


@pytest.fixture(scope="session")
def rings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rings")
    return {library: library.build_ring(folder / library.name) for library in LIBRARIES}


@pytest.fixture(params=LIBRARIES, ids=lambda library: library.name)
def library(request, site, rings):
    """Each in turn, with `ring` and `ring.py` in the site's folder."""
    shutil.copy(rings[request.param], site.work / "ring")
    shutil.copy(RING.with_suffix(".py"), site.work)
    site.env |= request.param.variables()
    return request.param
