"""Lists the functions that the commonest commands run, for the linker to put together. See src/start_up/link.cmake."""

import bisect
import ctypes
import os
import subprocess
from contextlib import chdir
from pathlib import Path

from bench.measurements import script
from bench.process import BenchError, Command
from bench.systems import ROOT, STINT, fresh_stint, scratch

LIST = ROOT / "src/start_up/functions.txt"
TRACE_ME, PEEK_USER, SINGLE_STEP = 0, 3, 9
INSTRUCTION_POINTER = 16 * 8  # its place among x86-64's saved registers

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long] * 4
ptrace.restype = ctypes.c_long


def addresses_run(command: Command) -> set[int]:
    """Steps through it, one instruction at a time."""
    pid = os.fork()
    if pid == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            if ptrace(TRACE_ME, 0, 0, 0) == 0:
                os.execve(command.argv[0], command.argv, command.env)
        finally:
            os._exit(127)
    addresses = set()
    while os.WIFSTOPPED(status := os.waitpid(pid, 0)[1]):
        addresses.add(ptrace(PEEK_USER, pid, INSTRUCTION_POINTER, 0))
        ptrace(SINGLE_STEP, pid, 0, 0)
    if status != 0:
        raise BenchError(f"{command.argv[0]} failed, or may not be traced")
    return addresses


def functions_at(program: Path, addresses: set[int]) -> set[str]:
    """The compiler's copies of a function, such as NAME.isra.0, go by its name."""
    table = subprocess.run(["nm", "--print-size", program], capture_output=True, text=True, check=True).stdout
    ordered = sorted(addresses)
    names = set()
    for start, size, kind, name in (row for row in map(str.split, table.splitlines()) if len(row) == 4):
        first, end = int(start, 16), int(start, 16) + int(size, 16)
        if kind in "tTW" and bisect.bisect_left(ordered, first) < bisect.bisect_left(ordered, end):
            names.add(name.partition(".")[0])
    return names


def main() -> None:
    with scratch() as folder, chdir(folder), fresh_stint() as stint:
        job = script("true")
        stint.occupy()
        commands = [
            stint.sbatch(job),
            *(stint.command(name, "-o", os.devnull, job) for name in ("sbatch", "qsub", "bsub")),
        ]
        addresses = set().union(*map(addresses_run, [*commands, stint.command("squeue")]))
    names = sorted(functions_at(STINT, addresses))
    LIST.write_text("".join(f"{name}\n" for name in names))
    print(f"{len(names)} functions are in {LIST.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
