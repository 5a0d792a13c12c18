import argparse
import sys
import traceback
from contextlib import chdir

from bench import azure, dialects, energy, engines, files, growth, measurements, mpi, usage, workers
from bench.measurements import QUICK, Sizes
from bench.process import BenchError
from bench.report import Row, table
from bench.systems import scratch

BENCHMARKS = (
    measurements.BENCHMARKS
    | growth.BENCHMARKS
    | dialects.BENCHMARKS
    | mpi.BENCHMARKS
    | azure.BENCHMARKS
    | files.BENCHMARKS
    | energy.BENCHMARKS
    | usage.BENCHMARKS
    | engines.BENCHMARKS
    | workers.BENCHMARKS
)


def main() -> int:
    known = ", ".join(BENCHMARKS)
    parser = argparse.ArgumentParser(prog="./dev bench", description="Measures stint beside Slurm, amlhpc and perun.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {known} (default: all)")
    parser.add_argument("--quick", action="store_true", help="small sizes, to check the benchmarks themselves")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark named {unknown[0]}; there are {known}")

    rows: list[Row] = []
    failed = False
    for name in options.names or BENCHMARKS:
        print(f"bench: measuring {name}", file=sys.stderr)
        try:
            with scratch() as folder, chdir(folder):
                rows += BENCHMARKS[name](QUICK if options.quick else Sizes())
        except BenchError as error:
            print(f"bench: {name}: {error}", file=sys.stderr)
            failed = True
        except Exception:  # the others' figures took long to get, and still hold
            traceback.print_exc()
            failed = True
    if rows:
        print(table(rows))
    # Targets are set for the full sizes.
    return int(failed or (not options.quick and any(row.is_missed() for row in rows)))


if __name__ == "__main__":
    sys.exit(main())
