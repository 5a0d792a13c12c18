"""Submits, lists, downloads and cancels with Microsoft's SDK, unmodified."""

import os
from pathlib import Path

from azure.ai.ml import Input, MLClient, Output, command
from azure.ai.ml.entities import Environment
from azure.ai.ml.sweep import Choice
from azure.identity import ClientSecretCredential
from azure.storage.blob import ContainerClient
from azure_harness import Emulator

emulator = Emulator.current()
emulator.configure(job_page=2)  # not run_page: azure-ai-ml 1.35 reads only the first page of children
credential = ClientSecretCredential(
    *(os.environ[f"AZURE_{name}"] for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")),
    disable_instance_discovery=True,
)
client = MLClient(credential, *(os.environ[name] for name in ("SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE")))
assert [compute.name for compute in client.compute.list()] == ["f2s", "f16s", "hbv2", "login-vm"]

for folder, name, text in ("code", "job.sh", 'cat "$1/a.txt" | tee "$2/copy.txt"'), ("data", "a.txt", "hello"):
    Path(folder).mkdir()
    Path(folder, name).write_text(text)
image = Environment(image="ubuntu:22.04")
copy = command(
    name="copy",
    code="code",
    command="bash job.sh ${{inputs.data}} ${{outputs.result}}",
    inputs={"data": Input(path="data")},
    outputs={"result": Output(path="azureml://datastores/workspaceblobstore/paths/result/")},
    environment=image,
    compute="f2s",
)
assert client.jobs.create_or_update(copy).status == "Starting"
emulator.await_status("copy", "Completed")
assert emulator.blob("GET", "result/copy.txt").body == b"hello"
client.jobs.download("copy", download_path="back")
assert Path("back/artifacts/user_logs/std_log.txt").read_text() == "hello"

store = client.datastores.get_default()
key = emulator.arm("POST", f"/datastores/{store.name}/listSecrets").json()["key"]
container = ContainerClient(f"https://{store.account_name}.blob.{store.endpoint}", store.container_name, key)
container.upload_blob("keyed/a b", b"1")
container.upload_blob("keyed/c", b"22")
container.delete_blob("keyed/c")
assert [blob.name for blob in container.list_blobs("keyed/")] == ["keyed/a b"]
assert {name.partition("/")[2]: size for name, size in emulator.blobs().items() if "keyed" in name} == {"keyed/a b": 1}
container.delete_blobs("keyed/a b")
assert not [name for name in emulator.blobs() if "keyed" in name]

trial = command(command="echo ${{inputs.i}}", inputs={"i": 0}, environment=image, compute="f16s")
sweep = trial(i=Choice([1, 2, 3])).sweep(sampling_algorithm="grid", primary_metric="none", goal="Minimize")
sweep.name = "grid"
client.jobs.create_or_update(sweep)
emulator.await_status("grid", "Completed")
children = client.jobs.list(parent_job_name="grid")
logs = sorted(emulator.job(child.name)["logs"]["std_log.txt"] for child in children)
assert logs == ["1\n", "2\n", "3\n"], logs

client.jobs.create_or_update(command(name="long", command="sleep 600", environment=image, compute="f2s", timeout=900))
emulator.await_status("long", "Running")
client.jobs.begin_cancel("long", polling_interval=0.05).result()
listed = [(job.name, job.status) for job in client.jobs.list()]
assert listed == [("long", "Canceled"), ("grid", "Completed"), ("copy", "Completed")], listed
