"""The unmodified azure-batch SDK's whole round trip, as in Microsoft's quick start."""

import os
import time
from datetime import timedelta

from azure.batch import BatchClient, models
from azure.core.exceptions import HttpResponseError, ResourceExistsError, ResourceNotFoundError
from azure.identity import ClientSecretCredential
from azure.storage.blob import BlobServiceClient, ContainerSasPermissions, generate_container_sas
from azure_harness import Emulator, is_loopback_only
from batch_harness import Batch

assert is_loopback_only()
azure = Emulator.current()
azure.configure(batch_page=70)
secret = [os.environ[f"AZURE_{name}"] for name in ("TENANT_ID", "CLIENT_ID", "CLIENT_SECRET")]
credential = ClientSecretCredential(*secret, disable_instance_discovery=True)


def arm(method, resource):
    return azure.fetch(method, f"{azure.origins['arm']}{resource}?api-version=2024-07-01", None, azure.bearer()).json()


def fails(kind, call, *arguments, **options):
    try:
        call(*arguments, **options)
    except kind as error:
        return error
    raise AssertionError(f"{call.__name__} did not fail")


def completed(task):
    deadline = time.monotonic() + 60
    while (record := client.get_task("job", task)).state != models.BatchTaskState.COMPLETED:
        assert time.monotonic() < deadline, record
        time.sleep(0.02)
    return record.execution_info


account = arm("GET", Batch(azure).id)["properties"]
client = BatchClient(f"https://{account['accountEndpoint']}", credential)
storage = account["autoStorage"]["storageAccountId"]
key = arm("POST", f"{storage}/listKeys")["keys"][0]["value"]
blobs = BlobServiceClient(arm("GET", storage)["properties"]["primaryEndpoints"]["blob"], key).create_container("data")
blobs.upload_blob("in.txt", b"quiet words")
sas = generate_container_sas(
    blobs.account_name, "data", key, permission=ContainerSasPermissions(write=True), expiry="2999-01-01T00:00:00Z"
)

image = models.BatchVmImageReference(publisher="canonical", offer="0001-com-ubuntu-server-jammy", sku="22_04-lts")
machine = models.VirtualMachineConfiguration(image_reference=image, node_agent_sku_id="batch.node.ubuntu 22.04")
client.create_pool(
    models.BatchPoolCreateOptions(
        id="pool",
        vm_size="STANDARD_F2S_V2",
        virtual_machine_configuration=machine,
        enable_inter_node_communication=True,
    )
)
assert client.pool_exists("pool")
client.begin_resize_pool(
    "pool", models.BatchPoolResizeOptions(target_dedicated_nodes=2), polling_interval=0.02
).result()
assert [pool.current_dedicated_nodes for pool in client.list_pools()] == [2]
assert [counts.dedicated.idle for counts in client.list_pool_node_counts()] == [2]
assert [node.state for node in client.list_nodes("pool")] == [models.BatchNodeState.IDLE] * 2

job = models.BatchJobCreateOptions(id="job", pool_info=models.BatchPoolInfo(pool_id="pool"))
client.create_job(job)
assert fails(ResourceExistsError, client.create_job, job).model.code == "JobExists"
shout = models.BatchTaskCreateOptions(
    id="shout",
    command_line="/bin/sh -c 'tr a-z A-Z <in.txt | tee out.txt'",
    resource_files=[models.ResourceFile(auto_storage_container_name="data")],
    output_files=[
        models.OutputFile(
            file_pattern="out.txt",
            destination=models.OutputFileDestination(
                container=models.OutputFileBlobContainerDestination(container_url=f"{blobs.url}?{sas}")
            ),
            upload_options=models.OutputFileUploadConfiguration(upload_condition="tasksuccess"),
        )
    ],
    constraints=models.BatchTaskConstraints(max_wall_clock_time=timedelta(minutes=5)),
)
client.create_task("job", shout)
execution = completed("shout")
assert (execution.exit_code, execution.result) == (0, models.BatchTaskExecutionResult.SUCCESS), execution
assert execution.start_time < execution.end_time
assert blobs.download_blob("out.txt").readall() == b"QUIET WORDS"
assert client.get_task_file_properties("job", "shout", "stdout.txt").content_length == 11
assert b"".join(client.download_task_file("job", "shout", "wd/out.txt", ocp_range="bytes=6-10")) == b"WORDS"
assert "wd/in.txt" in [file.name for file in client.list_task_files("job", "shout", recursive=True)]

several = models.MultiInstanceSettings(number_of_instances=2, coordination_command_line="/bin/true")
client.create_task("job", models.BatchTaskCreateOptions(id="mpi", command_line="true", multi_instance_settings=several))
assert completed("mpi").exit_code == 0
assert [subtask.id for subtask in client.list_subtasks("job", "mpi")] == [1]

# The SDK must get past a server error for some tasks, and a lost reply for others.
Batch(azure).configure(task_errors=3)
azure.fault(services=["batch"], path="addtaskcollection", error=1, status=504, times=1)
many = [models.BatchTaskCreateOptions(id=f"t{number}", command_line="sleep 600") for number in range(250)]
client.create_tasks("job", many)
listed = client.list_tasks("job", filter="startswith(id, 't') and state ne 'completed'", select=["id"])
assert sorted(task.id for task in listed) == sorted(task.id for task in many)
assert client.get_job_task_counts("job").task_counts.running == 2
client.terminate_task("job", "t100")
assert completed("t100").failure_info.code == "TaskEnded"
assert fails(HttpResponseError, client.terminate_task, "job", "t100").model.code == "TaskCompleted"
client.delete_task("job", "t100")

client.update_job("job", models.BatchJobUpdateOptions(all_tasks_complete_mode="terminatejob"))
client.begin_terminate_job("job", polling_interval=0.02).result()
assert [one.id for one in client.list_jobs(filter="state eq 'completed'")] == ["job"]
client.begin_delete_job("job", polling_interval=0.02).result()
fails(ResourceNotFoundError, client.get_job, "job")
client.begin_delete_pool("pool", polling_interval=0.02).result()
assert list(client.list_pools()) == []
