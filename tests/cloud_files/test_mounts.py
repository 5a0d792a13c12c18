"""Data beside the code: --mount, and the setting mounts."""

import pytest
from engines.places import configure
from laptops import COMPLETED, AzureMl, Batch, contents, play, uploaded_bytes, write


class AttachedPool(Batch):
    """Its jobs can name the workspace's datastores and assets."""

    def __init__(self, site):
        super().__init__(site)
        self.batch.add_pool("pool", 2, inter_node=True)
        self.batch.attach("attached")
        del site.env["STINT_CLUSTER"]
        site.configure_workspace('default_partition = "pool"')


@pytest.fixture(params=[AzureMl, AttachedPool], ids=["azureml", "batch"])
def laptop(request, make_laptop, azure):
    for name, body in {"images/cat": b"cat\n", "images/more/dog": b"dog\n", "labels.csv": b"labels\n"}.items():
        assert azure.blob("PUT", name, body).status == 201
    return make_laptop(request.param)


def add_asset(azure, name, version, kind, path):
    uri = f"azureml://datastores/workspaceblobstore/paths/{path}"
    body = {"properties": {"dataType": kind, "dataUri": uri}}
    assert azure.arm("PUT", f"/data/{name}/versions/{version}", body).status == 201


def container_url(azure):
    store = azure.arm("GET", "/datastores/workspaceblobstore").json()["properties"]
    return "https://{accountName}.blob.{endpoint}/{containerName}".format_map(store)


def test_a_datastores_folder_is_read_only_and_hides_the_local_one(laptop, azure):
    write(laptop.work, {"data/local": "x" * 1_000_000})
    script = "ls data; srun cat data/more/dog; touch data/new 2>/dev/null || echo refused; cp data/cat result"
    said = play(laptop, script, "--mount", "workspaceblobstore/images:data", "-N", 2)
    assert said.split() == ["cat", "more", "dog", "dog", "refused"]
    assert sorted(contents(laptop.work)) == ["data", "data/local", "job-1.out", "result"]
    assert uploaded_bytes(azure) < 100_000


def test_assets_and_urls(laptop, azure):
    add_asset(azure, "pets", 1, "uri_folder", "images")
    add_asset(azure, "pets", 2, "uri_folder", "images/more")
    add_asset(azure, "labels", 1, "uri_file", "labels.csv")
    outside = laptop.work.parent / "absolute"
    mounts = {
        "azureml:pets:1": "a",
        "pets": "deep/b",
        "azureml:labels@latest": "labels.csv",
        f"{container_url(azure)}/images": outside,
        "azureml://datastores/workspaceblobstore/paths/images/": "c:ro",
    }
    options = [f"--mount={source}:{path}" for source, path in mounts.items()]
    said = play(laptop, f"cat a/cat deep/b/dog labels.csv {outside}/cat c/cat", *options)
    assert said.split() == ["cat", "dog", "labels", "cat", "cat"]
    assert list(contents(laptop.work)) == ["job-1.out"]


def test_a_writable_mount_from_the_config_and_a_directive(laptop, azure):
    configure(laptop, 'mounts = ["workspaceblobstore/images:data"]')
    script = laptop.script("job.sh", "#SBATCH --mount=workspaceblobstore/runs/7:out:rw", "cp data/cat out/copy")
    assert laptop.await_end(laptop.submit(script)) == [COMPLETED]
    assert azure.blob("GET", "runs/7/copy").body == b"cat\n"
    assert sorted(contents(laptop.work)) == ["job.sh", "slurm-1.out"]


def test_a_batch_account_mounts_blob_urls(make_laptop, azure):
    azure.blob("PUT", "images/cat", b"cat\n")
    laptop = make_laptop(Batch)
    assert play(laptop, "cat data/cat", "--mount", f"{container_url(azure)}/images:data") == "cat\n"
    refused = {"workspaceblobstore/x:d": "give a blob URL", "https://a.blob.elsewhere.invalid/c:d": "not in this cloud"}
    for mount, cause in refused.items():
        assert cause in laptop.refusal("sbatch", "--mount", mount, "--wrap", "true")[1]


def test_a_folder_with_no_blobs_fails_the_job_by_name(laptop):
    job = laptop.submit("--mount", "workspaceblobstore/imges:data", "--wrap", "true")
    assert laptop.await_end(job)[0].startswith("FAILED")
    assert "imges" in laptop.read(f"slurm-{job}.out")


def test_a_bad_mount_is_refused_by_its_cause(ml_laptop, azure):
    causes = {
        "workspaceblobstore/images": "SOURCE:PATH",
        "nowhere/images:data": "no datastore 'nowhere'",
        "azureml:absent:1:data": "no data asset",
        "azureml:pets:1:data:rw": "cannot be :rw",
        "workspaceblobstore/a:..": "would hide the working directory",
        "s3://bucket/a:data": "a URL must be as https://",
        "https://a.blob.core.windows.net/c?sig=made-up:data": "a URL with a signature",
    }
    for mount, cause in causes.items():
        assert cause in ml_laptop.refusal("sbatch", "--mount", mount, "--wrap", "true")[1], mount
    assert "this machine" in ml_laptop.refusal("sbatch", "-M", "local", "--mount", "a/b:c", "--wrap", "true")[1]
    assert azure.jobs() == []
