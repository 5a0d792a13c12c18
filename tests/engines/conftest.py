import pytest
from places import AzureBatch, AzureMl, Local, SlurmCluster, use_batch
from real_slurm import RealSlurm


@pytest.fixture(scope="session")
def worker_slurm():
    with RealSlurm.start() as slurm:
        yield slurm


@pytest.fixture
def slurm(worker_slurm):
    yield worker_slurm
    worker_slurm.reset()


@pytest.fixture
def campus(site, slurm):
    return SlurmCluster(site, slurm)


@pytest.fixture
def batch(cloud):
    """An account with no pools, which `cloud` has as its cluster."""
    return use_batch(cloud)


@pytest.fixture(params=["local", "azureml", "batch", pytest.param("slurm", marks=pytest.mark.system)])
def place(request):
    if request.param == "slurm":
        return request.getfixturevalue("campus")
    if request.param == "local":
        return Local(request.getfixturevalue("site"))
    return (AzureMl if request.param == "azureml" else AzureBatch)(request.getfixturevalue("cloud"))
