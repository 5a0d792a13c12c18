"""What Microsoft offers every workspace: VM sizes and curated environments. Prices are illustrations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class VmSize:
    name: str
    family: str
    family_title: str
    cores: int
    memory_gb: float
    gpus: int
    price: float  # USD an hour, for dedicated Linux


VM_SIZES = {
    size.name.lower(): size
    for size in (
        VmSize("Standard_DS3_v2", "standardDSv2Family", "DSv2", 4, 14.0, 0, 0.293),
        VmSize("Standard_DS11_v2", "standardDSv2Family", "DSv2", 2, 14.0, 0, 0.185),
        VmSize("Standard_F4s_v2", "standardFSv2Family", "FSv2", 4, 8.0, 0, 0.169),
        VmSize("Standard_F2s_v2", "standardFSv2Family", "FSv2", 2, 4.0, 0, 0.085),
        VmSize("Standard_F16s_v2", "standardFSv2Family", "FSv2", 16, 32.0, 0, 0.677),
        VmSize("Standard_HB120rs_v2", "standardHBrsv2Family", "HBrsv2", 120, 456.0, 0, 3.6),
        VmSize("Standard_NC24ads_A100_v4", "standardNCADSA100v4Family", "NCADSA100v4", 24, 220.0, 1, 3.673),
        VmSize("Standard_NC96ads_A100_v4", "standardNCADSA100v4Family", "NCADSA100v4", 96, 880.0, 4, 14.692),
    )
}

CORE_QUOTAS = {
    "standardDSv2Family": 100,
    "standardFSv2Family": 1000,
    "standardHBrsv2Family": 12000,
    "standardNCADSA100v4Family": 96,
}

CURATED_ENVIRONMENTS = {
    "AzureML-sklearn-0.24-ubuntu18.04-py37-cpu",
    "AzureML-sklearn-1.0-ubuntu20.04-py38-cpu",
    "sklearn-1.0",
    "sklearn-1.5",
    "acpt-pytorch-2.2-cuda12.1",
}

BATCH_IMAGES = (
    ("canonical", "ubuntu-24_04-lts", "server", "batch.node.ubuntu 24.04", "verified"),
    ("microsoft-dsvm", "ubuntu-hpc", "2204", "batch.node.ubuntu 22.04", "verified"),
    ("microsoft-dsvm", "ubuntu-hpc", "2404", "batch.node.ubuntu 24.04", "verified"),
    ("microsoft-dsvm", "ubuntu-hpc", "2404-rocm", "batch.node.ubuntu 24.04", "unverified"),
)
