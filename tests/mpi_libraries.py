"""The MPI libraries that `./dev` sets up, as conda-forge builds them."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMPILER = Path(sys.prefix) / "bin/x86_64-conda-linux-gnu-gcc"
RING = Path(__file__).parent / "mpi/programs/ring.c"


@dataclass(frozen=True)
class Library:
    name: str
    variable: str | None = None  # that has its prefix, unless it is in this environment

    @property
    def prefix(self) -> Path:
        return Path(os.environ[self.variable] if self.variable else sys.prefix)

    @property
    def python(self) -> Path:
        return self.prefix / "bin/python"

    @property
    def mpirun(self) -> Path:
        return self.prefix / "bin/mpirun"

    def variables(self) -> dict[str, str]:
        """What activating its environment sets."""
        if self == OPEN_MPI_4:  # and what keeps it from naming the plug-ins whose libraries this machine lacks
            return {"OMPI_MCA_mca_base_component_show_load_errors": "0"}
        if self != INTEL:
            return {}
        return {"I_MPI_ROOT": str(self.prefix), "FI_PROVIDER_PATH": str(self.prefix / "lib")}

    def build_ring(self, program: Path) -> Path:
        headers = (MPICH if self == INTEL else self).prefix / "include"  # Intel's comes with none, and has MPICH's ABI
        folder = self.prefix / "lib"
        linking = (f"-L{folder}", "-lmpi", f"-Wl,-rpath,{folder},--allow-shlib-undefined")
        subprocess.run([COMPILER, "-isystem", str(headers), RING, "-o", program, *linking], check=True)
        return program


OPEN_MPI_5 = Library("openmpi5")
OPEN_MPI_4 = Library("openmpi4", "STINT_OPENMPI4_PREFIX")
MPICH = Library("mpich", "STINT_MPICH_PREFIX")
INTEL = Library("intel", "STINT_INTEL_MPI_PREFIX")
LIBRARIES = (OPEN_MPI_5, OPEN_MPI_4, MPICH, INTEL)
