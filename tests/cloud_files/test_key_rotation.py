"""A storage account's keys are rotated while a job runs."""

import pytest
from harness import wait_for
from laptops import COMPLETED, Batch, await_text, play, until


def rotate(laptop, key):
    """In both accounts: the workspace's, and the one that is linked to Batch."""
    azure = laptop.azure
    own = azure.arm("GET", "").json()["properties"]["storageAccount"]
    for account in own, f"{own.rpartition('/')[0]}/batchstorage":
        url = f"{azure.origins['arm']}{account}/regenerateKey?api-version=2023-05-01"
        assert azure.fetch("POST", url, {"keyName": key}, azure.bearer()).status == 200


def sync_keys(azure):
    assert azure.arm("POST", "/resyncKeys").status == 200


def start_job(laptop, folder):
    """The node sees that folder, so the job can be let go while storage is closed to it."""
    script = f"echo began; {until(f'{folder}/go')}; echo result > result; echo ran >> {folder}/runs"
    job = laptop.submit("-o", "out", "--wrap", script)
    await_text(laptop, "out", "began")
    return job


def finish_job(folder):
    (folder / "go").touch()
    wait_for((folder / "runs").exists, 60)


def manifest_requests(azure, since, method):
    answered = azure.requests(since, service="storage", method=method)
    return [one for one in answered if one["path"].endswith("manifest") and one["status"] in (200, 201, 206)]


@pytest.mark.parametrize("key", ["key1", "key2"])
def test_results_come_home_after_one_key_is_rotated_while_this_machine_is_off(laptop, tmp_path, key):
    job = start_job(laptop, tmp_path)
    laptop.run("stint", "controller", "stop")
    rotate(laptop, key)
    finish_job(tmp_path)
    assert laptop.await_end(job) == [COMPLETED]
    assert (laptop.read("result"), (tmp_path / "runs").read_text()) == ("result\n", "ran\n")
    assert play(laptop, "cat result") == "result\n"


def test_results_come_home_after_both_keys_are_rotated_in_turn(ml_laptop, azure, tmp_path):
    job = start_job(ml_laptop, tmp_path)
    mark = len(azure.requests())
    rotate(ml_laptop, "key2")
    wait_for(lambda: manifest_requests(azure, mark, "PUT"), 90)
    mark = len(azure.requests())
    wait_for(lambda: len(manifest_requests(azure, mark, "GET")) >= 2, 90)  # by the worker, and by the job's runner
    rotate(ml_laptop, "key1")
    finish_job(tmp_path)
    assert ml_laptop.await_end(job) == [COMPLETED]
    assert (ml_laptop.read("result"), (tmp_path / "runs").read_text()) == ("result\n", "ran\n")


def test_a_data_scientists_results_come_home_once_the_workspace_has_its_new_key(ml_laptop, azure, tmp_path):
    azure.grant("stranger", "AzureML Data Scientist", azure.workspace_id())
    ml_laptop.become("stranger")
    del ml_laptop.env["STINT_AZURE_MOUNTS"]
    job = start_job(ml_laptop, tmp_path)
    ml_laptop.run("stint", "controller", "stop")
    mark = len(azure.requests())
    rotate(ml_laptop, "key1")
    finish_job(tmp_path)
    wait_for(lambda: [one for one in azure.requests(mark) if one["path"].startswith("/datastore/")], 60)
    sync_keys(azure)
    assert ml_laptop.await_end(job, 120) == [COMPLETED]
    assert (ml_laptop.read("result"), (tmp_path / "runs").read_text()) == ("result\n", "ran\n")
    assert play(ml_laptop, "cat result") == "result\n"


def test_a_job_that_waits_for_a_node_starts_after_both_keys_are_rotated_and_synced(ml_laptop, azure):
    ml_laptop.engine.hold_nodes(True)
    job = ml_laptop.submit("--wrap", "echo result > result")
    wait_for(azure.jobs)
    ml_laptop.run("stint", "controller", "stop")
    rotate(ml_laptop, "key1")
    rotate(ml_laptop, "key2")
    sync_keys(azure)
    mark = len(azure.requests())
    ml_laptop.engine.hold_nodes(False)
    wait_for(lambda: [one for one in azure.requests(mark, service="storage", method="PUT") if one["status"] == 201], 60)
    assert ml_laptop.await_end(job, 120) == [COMPLETED]
    assert ml_laptop.read("result") == "result\n"


def test_a_job_that_loses_both_keys_at_once_does_not_complete_without_its_results(laptop, tmp_path):
    job = start_job(laptop, tmp_path)
    laptop.run("stint", "controller", "stop")
    rotate(laptop, "key1")
    rotate(laptop, "key2")
    finish_job(tmp_path)
    assert laptop.queue(job, "%T") == "RUNNING"
    laptop.engine.preempt(job)
    if isinstance(laptop.engine, Batch):  # which fetches the agent again by the task's old link
        assert laptop.await_end(job, 120) == ["NODE_FAIL|0:0"]
    else:
        assert laptop.await_end(job, 120) == [COMPLETED]
        assert (laptop.read("result"), (tmp_path / "runs").read_text()) == ("result\n", "ran\nran\n")


@pytest.mark.parametrize("key", ["key1", "key2"])
def test_a_writable_mount_on_batch_is_stored_after_a_rotation(make_laptop, azure, tmp_path, key):
    laptop = make_laptop(Batch)
    store = azure.arm("GET", "/datastores/workspaceblobstore").json()["properties"]
    container = "https://{accountName}.blob.{endpoint}/{containerName}".format_map(store)
    script = f"echo began; {until(f'{tmp_path}/go')}; echo result > data/result; echo ran >> {tmp_path}/runs"
    job = laptop.submit("-o", "out", f"--mount={container}/runs:data:rw", "--wrap", script)
    await_text(laptop, "out", "began")
    laptop.run("stint", "controller", "stop")
    rotate(laptop, key)
    finish_job(tmp_path)
    assert laptop.await_end(job) == [COMPLETED]
    sync_keys(azure)
    assert azure.blob("GET", "runs/result").body == b"result\n"
