"""Starting MPI ranks, and what being able to costs a step that has none."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.measurements import Sizes, medians
from bench.process import BenchError, Command
from bench.report import Ratio, Row, seconds
from bench.systems import STINT, fresh_stint
from bench.workspace import isolated
from tests.mpi_libraries import LIBRARIES


def mpi(sizes: Sizes) -> list[Row]:
    """srun starts a step in a job that holds two CPUs. mpirun runs outside it, with nothing to ask of stint."""
    rows = []
    with fresh_stint() as stint:
        stint.env["STINT_SOCKET_DIR"] = str(stint.folder / "run")
        job = stint.command("salloc", "-Q", "-n2", "--no-shell", "-J", "bench")
        job.output()
        inside = stint.env | {"SLURM_JOB_ID": stint.command("squeue", "-h", "-o", "%i").output()}
        srun = (str(STINT), "srun", "-n2")
        for library in LIBRARIES:
            program = str(library.build_ring(Path(library.name).absolute()))
            own = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"} | library.variables()
            own["PATH"] = f"{library.prefix}/bin:{stint.env['PATH']}"
            ours = Command((*srun, program), inside | own)
            theirs = Command((str(library.mpirun), "-n", "2", program), stint.env | own)
            if not all(command.output().startswith("ranks 2,") for command in (ours, theirs)):
                raise BenchError(f"{library.name} did not make a world of two")
            took, peer = medians(sizes.mpi_rounds, ours.time, theirs.time)
            rows.append(Row(f"MPI: two ranks of {library.name}", seconds, took, "mpirun", peer, Ratio(1.2)))
        plain, bare = (Command((*srun, *way, "true"), inside) for way in ((), ("--mpi=none",)))
        took, peer = medians(sizes.command_rounds, plain.time, bare.time)
    return [*rows, Row("MPI: srun -n2 true", seconds, took, "--mpi=none", peer, Ratio(1.2))]


BENCHMARKS: dict[str, Callable[[Sizes], list[Row]]] = {"mpi": partial(isolated, mpi)}
