import time

import pytest
from harness import wait_for
from submitting import BLOBS, FOREVER, SHARE, UNCACHED, data_input, log_of, output, play, submit, until

MOUNT = {"m": output(f"{BLOBS}/m/")}


def stored(azure):
    """The names in the default datastore."""
    return sorted(name.partition("/")[2] for name in azure.blobs() if name.startswith("azureml-blobstore"))


def test_code_is_found_by_hash_and_arrives_without_executable_bits(azure):
    pending = azure.arm("POST", "/codes/c/versions/1/startPendingUpload", {}).json()["blobReferenceForConsumption"]
    container, sas = pending["credential"]["sasUri"].split("?")
    assert (
        azure.fetch("PUT", f"{container}/src/bin/go?{sas}", b"echo hi", {"x-ms-blob-type": "BlockBlob"}).status == 201
    )
    code = {"codeUri": f"{pending['blobUri']}/src", "properties": {"hash_sha256": "abc", "hash_version": "202208"}}
    assert azure.arm("PUT", "/codes/c/versions/1", {"properties": code}).status == 201
    assert azure.arm("GET", "/codes/other/versions?hash=abd&hashVersion=202208").json() == {"value": []}
    (found,) = azure.arm("GET", "/codes/other/versions?hash=abc&hashVersion=202208").json()["value"]
    assert play(azure, "a", "stat -c %a bin/go; bash bin/go", codeId=found["id"]) == "644\nhi\n"


@pytest.mark.parametrize("mode", ["Download", "ReadOnlyMount"])
def test_inputs_arrive_and_changes_to_them_stay_on_the_node(azure, mode):
    for name in "in/a", "in/deep/b", "inside":
        azure.blob("PUT", name, f"{name}\n".encode())
    inputs = {
        "folder": data_input(f"{BLOBS}/in", mode),
        "file": data_input(f"{BLOBS}/in/deep/b", mode, "uri_file"),
        "word": {"jobInputType": "literal", "value": "hello"},
    }
    command = "cd $AZURE_ML_INPUT_folder; find * -type f; cat ${{inputs.file}}; echo ${{inputs.word}}; touch new"
    assert play(azure, "a", command, inputs=inputs) == "a\ndeep/b\nin/deep/b\nhello\n"
    assert stored(azure) == ["in/a", "in/deep/b", "inside"]


def test_a_missing_input_fails_the_job(azure):
    submit(azure, "a", inputs={"data": data_input(f"{BLOBS}/none", "Download")})
    job = azure.await_status("a", "Failed")
    assert (job["starts"], "NotFound" in job["error"]) == (0, True)


def test_upload_mode_sends_only_after_success_but_the_outputs_folder_always_goes(azure):
    for name, status in ("good", 0), ("bad", 1):
        outputs = {"o": output(f"{BLOBS}/up/${{{{name}}}}", "Upload")}
        submit(azure, name, f"echo x | tee outputs/kept > ${{{{outputs.o}}}}/f; exit {status}", outputs=outputs)
        azure.await_status(name)
        assert (
            azure.blob("GET", f"ExperimentRun/dcid.{name}/outputs/kept", None, "workspaceartifactstore").body == b"x\n"
        )
    assert stored(azure) == ["up/good/f"]


def test_a_name_that_is_not_utf8_still_becomes_a_blob(azure):
    command = r"echo a >outputs/$'caf\xe9'; echo b >${{outputs.o}}/$'caf\xe9'"
    play(azure, "a", command, outputs={"o": output(f"{BLOBS}/m")})
    names = sorted(name.split("/")[-2:] for name in azure.blobs() if "caf" in name)
    assert names == [["m", "caf\ufffd"], ["outputs", "caf\ufffd"]]


def test_a_mount_works_both_ways_while_the_job_runs(azure):
    azure.blob("PUT", "m/old", b"old")
    steps = ["cd ${{outputs.m}}", "mkdir -p a/b", "cp old a/b/.tmp", "mv a/b/.tmp a/b/ask", until("in/reply")]
    submit(azure, "a", "; ".join([*steps, "mv a z", "rm old", "ln in/reply copy", FOREVER]), outputs=MOUNT)
    wait_for(lambda: azure.blob("GET", "m/a/b/ask").body == b"old")
    azure.blob("PUT", "m/in/reply", b"yes")
    wait_for(lambda: stored(azure) == ["m/copy", "m/in/reply", "m/z/b/ask"])
    assert (azure.blob("GET", "m/copy").body, azure.job("a")["status"]) == (b"yes", "Running")


def test_a_deleted_blob_leaves_the_mount(azure):
    azure.blob("PUT", "m/flag", b"")
    submit(azure, "a", "cd ${{outputs.m}}; ls; while [ -e flag ]; do sleep 0.01; done", outputs=MOUNT)
    wait_for(lambda: log_of(azure, "a") == "flag\n")
    azure.blob("DELETE", "m/flag")
    azure.await_status("a", "Completed")


def test_a_mount_shows_the_changes_of_others_only_as_its_caches_allow(azure):
    azure.configure(fuse_cache_timeout=0.3)
    jobs = {
        "never": {"DATASET_FUSE_CACHE_TIMEOUT": "0"},
        "late": {"DATASET_MOUNT_ATTRIBUTE_CACHE_TTL": "200"},
        "soon": UNCACHED,
    }
    for name, variables in jobs.items():
        submit(azure, name, until("${{outputs.m}}/go"), outputs=MOUNT, environmentVariables=variables)
        azure.await_status(name, "Running")
    sent = time.time()
    azure.blob("PUT", "m/go", b"")
    assert azure.await_status("late", "Completed")["ended"] >= sent + 0.5
    azure.await_status("soon", "Completed")
    assert azure.job("never")["status"] == "Running"


def test_an_open_file_is_no_blob_until_the_job_ends(azure):
    command = f"cd ${{{{outputs.m}}}}; mkdir d; exec 3>d/open; echo text >&3; touch mark; {until('go')}"
    submit(azure, "a", command, outputs=MOUNT)
    wait_for(lambda: "m/mark" in stored(azure))
    assert stored(azure) == ["m/mark"]
    azure.blob("PUT", "m/go", b"")
    azure.await_status("a", "Completed")
    assert azure.blob("GET", "m/d/open").body == b"text\n"


def test_preemption_loses_what_was_not_closed(azure):
    azure.configure(restart_delay=600)
    submit(azure, "a", f"cd ${{{{outputs.m}}}}; exec 3>open; echo text >&3; touch mark; {FOREVER}", outputs=MOUNT)
    wait_for(lambda: "m/mark" in stored(azure))
    azure.preempt("a")
    azure.await_status("a", "Queued")
    assert stored(azure) == ["m/mark"]


def test_files_become_blobs_in_order_and_in_their_last_form(azure):
    command = "cd ${{outputs.m}}; for i in $(seq 10 49); do echo $i > last; echo $i > t; mv t $i; done"
    submit(azure, "a", command, outputs=MOUNT)

    def all_arrived():
        numbers = [int(name[2:]) for name in stored(azure) if name[2:].isdecimal()]
        assert numbers == list(range(10, 10 + len(numbers)))
        return len(numbers) == 40

    wait_for(all_arrived)
    azure.await_status("a", "Completed")
    assert [azure.blob("GET", f"m/{name}").body for name in ("last", "10")] == [b"49\n", b"10\n"]
    assert "m/t" not in stored(azure)


def test_nodes_see_each_others_files_but_not_their_modes(azure):
    write = "echo hi > t; chmod +x t; mv t from$RANK"
    command = f"cd ${{{{outputs.m}}}}; mkdir $RANK; cd $RANK; {write}; cd ..; o=$((1 - RANK)); {until('$o/from$o')}"
    submit(
        azure,
        "a",
        f"{command}; stat -c %a $o/from$o",
        nodes=2,
        distribution={"distributionType": "PyTorch"},
        outputs=MOUNT,
    )
    assert list(azure.await_status("a", "Completed")["logs"].values()) == ["644\n", "644\n"]


def test_blocks_reach_a_mount_once_committed(azure):
    store = azure.arm("GET", "/datastores/workspaceblobstore").json()["properties"]
    url = f"{azure.origins['storage']}/{store['containerName']}/m/big"
    token = azure.bearer(resource="https://storage.azure.com")
    assert azure.fetch("PUT", f"{url}?comp=block&blockid=AAAA", b"whole", token).status == 201
    assert stored(azure) == []
    blocks = b'<?xml version="1.0"?><BlockList><Latest>AAAA</Latest></BlockList>'
    assert azure.fetch("PUT", f"{url}?comp=blocklist", blocks, token).status == 201
    assert play(azure, "a", "cat ${{outputs.m}}/big", outputs=MOUNT) == "whole"


def test_a_share_is_the_real_folder(azure, share):
    assert azure.environment()["STINT_AZURE_MOUNTS"].startswith(
        f"{share}=workspaceworkingdirectory/Users/azureuser/work:"
    )
    play(azure, "a", "echo hi > ${{outputs.here}}/made", outputs={"here": output(f"{SHARE}/sub")})
    assert (share / "sub/made").read_text() == "hi\n"


def test_logs_grow_and_are_read_through_links(azure):
    submit(azure, "a", f"{until('${{outputs.m}}/go')}; echo one; {FOREVER}", outputs=MOUNT)
    path = "/experiments/Default/runs/a/artifacts/prefix/contentinfo?path=user_logs"
    (log,) = wait_for(lambda: azure.history("GET", path).json()["value"])
    empty = azure.fetch("GET", log["contentUri"], None, {"Range": "bytes=0-"})
    assert (empty.status, empty.headers["Content-Range"], empty.headers["x-ms-error-code"]) == (
        416,
        "bytes */0",
        "InvalidRange",
    )
    azure.blob("PUT", "m/go", b"")
    wait_for(lambda: azure.fetch("GET", log["contentUri"], None, {"Range": "bytes=1-"}).body == b"ne\n")
    assert azure.fetch("GET", log["contentUri"], None, {"Range": "bytes=4-"}).status == 416
    assert azure.fetch("PUT", log["contentUri"], b"", {"x-ms-blob-type": "BlockBlob"}).status == 403
    azure.expire_tokens(sas=True)
    assert azure.fetch("GET", log["contentUri"]).status == 403
    renewed = azure.history("GET", "/runs/a/details").json()["logFiles"]["user_logs/std_log.txt"]
    assert azure.fetch("GET", renewed).body == b"one\n"
