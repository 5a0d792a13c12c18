"""While a job's nodes gather, the first listens on a port. Only the job's own nodes may get anything from it."""

import contextlib
import shutil
import socket
import struct

import pytest
from azure_site import start_emulator
from harness import GATE, wait_for
from renting import NODE, until

GREETING, START_STEP, TO_NODE = 0, 3, 4  # their places in the protocol's variants


@pytest.fixture
def azure(tmp_path):
    """Its last node of four says where the first is, and is then slow to come, until the file "come" is there."""
    (tmp_path / "software").mkdir()
    slow = tmp_path / "software/mktemp"
    slow.write_text(
        f'#!/bin/sh\nif [ "$NODE_RANK" = 3 ]; then\necho "$MASTER_ADDR $MASTER_PORT" > {tmp_path}/work/first\n'
        f'{until(tmp_path / "work/come")}\nfi\nexec {shutil.which("mktemp")} "$@"\n'
    )
    slow.chmod(0o755)
    with start_emulator(tmp_path, "--node-path", slow.parent) as emulator:
        yield emulator


def sized(data):
    """A struct, or a message on a socket: see docs/stored-formats.md."""
    return struct.pack("<I", len(data)) + data


def text(data):
    return bytes([len(data)]) + data


def greeting(proof):
    return sized(bytes([GREETING]) + sized(text(proof) + bytes([3]) + text(b"outsider")))


def connect(place):
    with contextlib.suppress(ConnectionRefusedError):
        return socket.create_connection(place, timeout=30)


def answer(place, message):
    """What comes back before the node hangs up."""
    with wait_for(lambda: connect(place)) as caller, contextlib.suppress(ConnectionResetError):
        caller.sendall(message)
        return caller.recv(4096)
    return b""


@pytest.mark.usefixtures("which_node")
def test_an_outsider_can_neither_join_nor_start_a_step(cloud, azure):
    job = cloud.submit("-p", "f16s", "-N", 4, "--wrap", f"srun sh -c 'echo {NODE}' | sort; {GATE}")
    host, port = cloud.await_line("first")
    place = host, int(port)
    assert host == wait_for(lambda: azure.jobs()[0]["addresses"])[0][0]

    step = bytes([START_STEP]) + sized(text(b"step") + bytes([1, 2]) + text(b"touch") + text(b"intruded"))
    guesses = [b"", b"0" * 64, azure.jobs()[0]["name"].encode()]
    messages = [sized(step), sized(bytes([TO_NODE]) + sized(bytes([0, 1]) + step)), b"GET / HTTP/1.0\r\n\r\n"]
    for message in *map(greeting, guesses), *messages, greeting(b"") + sized(step):
        assert answer(place, message) == b""

    with connect(place) as silent:
        cloud.open_gate("come")
        cloud.await_file("started")
        assert silent.recv(4096) == b""
    assert connect(place) is None
    cloud.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert cloud.read(f"slurm-{job}.out").split() == ["0", "1", "2", "3"]
    assert cloud.account(job, "JobName") == ["wrap", "batch", "sh"]
    assert not (cloud.work / "intruded").exists()


def test_cancel_while_the_nodes_gather(cloud, azure):
    cloud.keep_warm(0)
    job = cloud.submit("-p", "f16s", "-N", 4, "--wrap", "touch ran")
    cloud.await_line("first")
    cloud.run("scancel", job)
    assert cloud.await_end(job)[0].startswith("CANCELLED")
    assert azure.await_status(azure.jobs()[0]["name"])["status"] == "Canceled"
    assert not (cloud.work / "ran").exists()
