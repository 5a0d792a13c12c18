"""Runs a command with its environment pointing at a fresh emulated Azure ML workspace."""

import argparse
import asyncio
import json
import os
import re
import shutil
import signal
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from .execution.fuse.mount import why_unavailable
from .execution.node_folder import remove_tree
from .execution.site import PLAIN_PATH, Isolation
from .settings import Settings
from .startup import Layout, emulate
from .wire import Json

TESTS = Path(__file__).resolve().parent.parent
CHECKOUT = TESTS.parent
PATIENCE = 5  # seconds that a program gets to leave by itself


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="azure-emulator", usage="./dev %(prog)s [OPTIONS] -- COMMAND", description=__doc__
    )
    add = parser.add_argument
    add("--isolate", action="store_true", help="hide the checkout, STINT_HOME and the shared folders from nodes")
    add("--hide", action="append", default=[], type=Path, metavar="PATH", help="hide this too; implies --isolate")
    add("--node-path", action="append", default=[], type=Path, metavar="DIR", help="put this on the nodes' PATH")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help=f"one of {', '.join(vars(Settings()))}")
    add("--openapi", type=Path, default=CHECKOUT.parent / "shared/azure/openapi", metavar="DIR", help="the API files")
    add("command", nargs="+", metavar="COMMAND")
    options = parser.parse_args()
    options.settings = Settings()
    for setting in options.set:
        name, _, value = setting.partition("=")
        try:
            options.settings.update({name: json.loads(value)})
        except ValueError as error:
            parser.error(f"--set {setting}: {error}")
    return options


def make_folder(stack: ExitStack, prefix: str, shared: list[Path]) -> Path:
    """A temporary folder that is on no share, if there is any such place."""
    places = [Path(place).resolve() for place in ("/var/tmp", "/tmp", Path.home() / ".cache", "/dev/shm")]
    usable = [place for place in places if os.access(place, os.W_OK | os.X_OK)]
    apart = [place for place in usable if not any(place.is_relative_to(folder) for folder in shared)]
    folder = Path(tempfile.mkdtemp(prefix=prefix, dir=(apart or usable)[0]))
    stack.callback(remove_tree, folder)
    return folder


def lay_out(stack: ExitStack, options: argparse.Namespace) -> Layout:
    temporary = Path(os.environ.get("TMPDIR") or "/tmp").resolve()
    shared = {"Users/azureuser/work": Path.cwd(), "Users/azureuser/tmp": temporary}
    if Path.cwd() == temporary:
        del shared["Users/azureuser/tmp"]
    originals = list(shared.values())
    for folder in originals:
        if re.search("[:=]", str(folder)):
            sys.exit(f"azure-emulator: STINT_AZURE_MOUNTS cannot name {folder}, which has ':' or '=' in it")
    private, nodes = make_folder(stack, "azure-emulator-", originals), make_folder(stack, "aml-nodes-", originals)
    isolation = None
    if options.isolate or options.hide:
        secret = {private, nodes, CHECKOUT, Path(os.environ.get("STINT_HOME") or private), *options.hide}
        if problem := why_unavailable():
            print(f"azure-emulator: no FUSE ({problem}), so mounts are as kind as without --isolate", file=sys.stderr)
        hidden = {path.resolve() for path in secret} - {*originals}
        isolation = Isolation([*map(str, hidden)], [*map(str, originals)], has_fuse=problem is None)
    openapi = options.openapi if options.openapi.is_dir() else None
    if openapi is None:
        print(f"azure-emulator: {options.openapi} is absent, so request bodies are not validated", file=sys.stderr)
    node_path = ":".join([*(str(folder.resolve()) for folder in options.node_path), PLAIN_PATH])
    return Layout(private, nodes, shared, openapi, node_path, isolation)


def command_environment(description: Json) -> dict[str, str]:
    environment = {key: value for key, value in os.environ.items() if not re.fullmatch(description["cleared"], key)}
    paths = [one for one in environment.pop("PYTHONPATH", "").split(":") if one and Path(one).resolve() != TESTS]
    if paths:
        environment["PYTHONPATH"] = ":".join(paths)
    environment |= description["variables"]
    environment |= description["workspaces"]["ws"] | description["principals"]["alice"]["secret"]
    return environment


def in_foreground() -> bool:
    with suppress(OSError), open("/dev/tty") as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


class Command:
    """Passes on the signals that should end it."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._early_signal = 0
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, self._interrupt, number)

    def _send(self, number: int) -> None:
        if self._process and self._process.returncode is None:
            self._process.send_signal(number)

    def _interrupt(self, number: int) -> None:
        if self._process is None:
            self._early_signal = number
        elif number != signal.SIGINT or not in_foreground():  # the terminal has told the command already
            self._send(number)
            asyncio.get_running_loop().call_later(PATIENCE, self._send, signal.SIGKILL)

    async def run(self, arguments: list[str], environment: dict[str, str]) -> int:
        if self._early_signal:
            return 128 + self._early_signal
        try:
            self._process = await asyncio.create_subprocess_exec(*arguments, env=environment)
        except OSError as error:
            print(f"azure-emulator: {arguments[0]}: {error.strerror}", file=sys.stderr)
            return 127 if isinstance(error, FileNotFoundError) else 126
        if self._early_signal:
            self._interrupt(self._early_signal)
        status = await self._process.wait()
        return status if status >= 0 else 128 - status


async def stop_controller(environment: dict[str, str]) -> None:
    stint = shutil.which("stint") or shutil.which(CHECKOUT / "build/bin/stint")
    if stint and any(Path(environment["STINT_HOME"]).iterdir()):
        quiet = asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(stint, "controller", "stop", env=environment, stdout=quiet)
        try:
            await asyncio.wait_for(process.wait(), 3 * PATIENCE)
        except TimeoutError:
            process.kill()


async def main(options: argparse.Namespace) -> int:
    command = Command()
    with ExitStack() as stack:
        layout = lay_out(stack, options)
        async with emulate(layout, options.settings) as description:
            environment = command_environment(description)
            if environment.get("STINT_HOME"):
                return await command.run(options.command, environment)
            home = layout.private / "state"
            home.mkdir(mode=0o700)
            environment["STINT_HOME"] = str(home)
            status = await command.run(options.command, environment)
            await stop_controller(environment)
            return status


if __name__ == "__main__":
    sys.exit(asyncio.run(main(parse_arguments())))
