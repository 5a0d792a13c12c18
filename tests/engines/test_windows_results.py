"""Batch copies a Windows task's files to storage when it ends. Here that copy is refused, or never made."""

import os

import pytest
from harness import wait_for
from places import Place

COMPLETED = "COMPLETED|0:0"
RESULT = "outputs/run 1/50% + #2.txt"


@pytest.fixture(autouse=True)
def windows_pool(batch):
    batch.add_pool("win", windows=True)


@pytest.fixture
def gate(tmp_path):
    """A task waits by reading it, since the emulator's cmd has no loops."""
    os.mkfifo(tmp_path / "gate")
    return tmp_path / "gate"


def start_task(cloud, gate, status=0):
    lines = ['mkdir "outputs/run 1"', f'echo result>"{RESULT}"', "echo began", f'type "{gate}"', "echo late 1>&2"]
    (cloud.work / "tool.cmd").write_text("\r\n".join([*lines, f"exit {status}"]))
    job = cloud.submit("--datamover=simple", "-o", "out", "-e", "err", "--wrap", "tool.cmd")
    Place(cloud).await_lines("out", 1)
    return job


def finish_task_with_its_link_refused(cloud, batch, gate, job, last_words="ended\n"):
    name = cloud.azure_name(job)
    cloud.run("stint", "controller", "stop")
    batch.rotate_key("key1")
    gate.write_text(last_words)
    wait_for(lambda: batch.tasks(name, state="completed"), 60)
    assert not [blob for blob in batch.blobs() if "/kept/" in blob]
    return batch.tasks(name)[0]


@pytest.mark.parametrize(("status", "end"), [(0, COMPLETED), (3, "FAILED|3:0")])
def test_files_that_batch_could_not_store_come_from_the_node(cloud, batch, gate, status, end):
    job = start_task(cloud, gate, status)
    numbers = "".join(f"{number}\n" for number in range(800_000))  # more than one request reads
    finish_task_with_its_link_refused(cloud, batch, gate, job, numbers)
    assert cloud.await_end(job) == [end]
    assert (cloud.read(RESULT), cloud.read("err").strip()) == ("result\n", "late")
    assert cloud.read("out").split() == ["began", *numbers.split()]


def test_a_task_whose_files_went_with_its_node_fails_and_says_why(cloud, batch, gate):
    job = start_task(cloud, gate)
    follower = cloud.submit("-d", f"afternotok:{job}", "--wrap", "exit 0")
    task = finish_task_with_its_link_refused(cloud, batch, gate, job)
    batch.remove_node("win", task["nodes"][0], replace=True)
    assert cloud.await_end(job) == ["FAILED|1:0"]
    assert "FileUploadAccessDenied" in cloud.read("err")
    assert cloud.await_end(follower) == [COMPLETED]


def test_a_cancelled_tasks_results_come_home(cloud, gate):
    job = start_task(cloud, gate)
    cloud.run("scancel", job)
    assert cloud.await_end(job)[0].startswith("CANCELLED")
    assert cloud.read(RESULT) == "result\n"


def test_a_task_whose_results_are_over_the_limit_fails_and_names_the_file(cloud, tmp_path):
    with (tmp_path / "large").open("wb") as large:
        large.truncate((256 << 20) + 1)
    command = f"mkdir outputs& type {tmp_path}/large>outputs/large& echo result>outputs/small"
    job = cloud.submit("--datamover=simple", "-o", "out", "--wrap", command)
    assert cloud.await_end(job, 120) == ["FAILED|1:0"]
    assert "over the limit of 256 MiB, so outputs/large did not come back" in cloud.read("out")
    assert cloud.read("outputs/small") == "result\n"
