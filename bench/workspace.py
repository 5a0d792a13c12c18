"""An emulated Azure ML workspace, with stint and amlhpc as its clients, in a network that has only loopback."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.process import BenchError, Command
from bench.systems import ROOT, Stint, fresh_stint, scratch
from tests.azure_harness import Emulator, Json, is_loopback_only, loopback_only

LATENCY = 0.05
# Azure's are unconfirmed. Every list gets the same, so that neither client gains by the list that it reads.
PAGE = 100


def isolated[T, R](work: Callable[[T], R], argument: T) -> R:
    """Calls a module's function in a new process, in a network namespace of its own."""
    command = loopback_only(["env", f"PYTHONPATH={ROOT}", sys.executable, "-m", __name__])
    done = subprocess.run(command, input=pickle.dumps(partial(work, argument)), stdout=subprocess.PIPE)
    if done.returncode:
        raise BenchError(f"it exited {done.returncode} in its network namespace")
    result: R = pickle.loads(done.stdout)
    return result


class Workspace:
    def __init__(self, azure: Emulator, stint: Stint) -> None:
        self.azure = azure
        self.stint = stint

    def amlhpc(self, *arguments: str) -> Command:
        argv, env = self.azure.amlhpc(*arguments)
        here = str(Path.cwd())
        return Command(tuple(argv), env | {"PWD": here, "HOME": here, "PYTHONPATH": str(ROOT / "bench/peer_site")})

    def add_latency(self) -> None:
        """Not to a compute instance's tokens, which are local, nor to the look-up that the public cloud spares."""
        self.azure.fault(latency=LATENCY, services=["login", "arm", "history", "storage"], path="^(?!/metadata/)")

    def mark(self) -> int:
        """The place in the request log of the next request."""
        return len(self.azure.requests())

    def azure_name(self, job: str) -> str:
        return self.stint.command("sacct", "-nPX", "-o", "AdminComment", "-j", job).output()


def is_polling(request: Json) -> bool:
    """The lists that the controller reads now and then, whether or not anything is submitted."""
    lists_computes = request["service"] == "arm" and request["path"].endswith(("/computes", "/datastores"))
    lists_news = request["service"] == "storage" and request["query"].get("comp") == "list"
    return bool(lists_computes or lists_news or (request["service"] == "history" and request["path"].endswith("/runs")))


@contextmanager
def fresh_workspace(*options: str) -> Iterator[Workspace]:
    """Its clusters give out no nodes until told to, so that no job's work disturbs a timing."""
    if not is_loopback_only():
        raise BenchError("the network has more than loopback")
    with (
        scratch() as shared,
        Emulator.start(Path.cwd(), *options, env={"TMPDIR": str(shared)}) as azure,
        fresh_stint() as stint,
    ):
        azure.configure(job_page=PAGE, run_page=PAGE, other_page=PAGE)
        for compute in ("f2s", "f16s", "hbv2"):
            azure.set_compute(compute, paused=True)
        # In a user namespace everyone is root, and root's usual folder for sockets may be taken.
        stint.env = azure.environment(stint.env, sign_in="instance") | {"STINT_SOCKET_DIR": str(stint.folder / "run")}
        try:
            yield Workspace(azure, stint)
        finally:
            azure.clear_faults()
            stint.stop_controller()
            stint.env["STINT_CLUSTER"] = "local"  # its jobs in Azure end with the emulator


if __name__ == "__main__":
    try:
        pickle.dump(pickle.load(sys.stdin.buffer)(), sys.stdout.buffer)
    except BenchError as error:
        sys.exit(f"bench: {error}")
