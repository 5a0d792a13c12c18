"""Jobs on Azure Batch, against the emulator."""

import json

import pytest
from batch_harness import Batch, follow_the_queue
from harness import wait_for
from places import Place, until


def start_gated(cloud, *options, before="true", then="true"):
    place = Place(cloud)
    body = f"{before}; echo started >>{place.path('starts')}; {until(place.path('go'))}; {then}"
    job = cloud.submit("-o", "out", *options, "--wrap", body)
    place.await_lines("starts", 1)
    cloud.await_state(job, "RUNNING")
    return job


def await_closed(batch):
    wait_for(lambda: all(job["state"] == "completed" for job in batch.jobs()), 60)


def test_an_attached_accounts_pools_are_partitions_beside_the_computes(cloud, azure):
    batch = Batch(azure)
    batch.add_pool("render", 3, size="Standard_F16s_v2")
    batch.add_pool("f2s")
    batch.attach("farm")
    rows = cloud.out("sinfo", "-h", "-o", "%P %D %c").splitlines()
    assert {"render 3 16", "farm-f2s 1 2", "f2s* 1 2"} <= set(rows)

    first = cloud.submit("-p", "render", "-o", "first", "--wrap", "echo $AZ_BATCH_POOL_ID")
    second = cloud.submit("-d", f"afterok:{first}", "--wrap", "true")
    assert (cloud.await_end(second), cloud.read("first")) == (["COMPLETED|0:0"], "render\n")
    assert (len(batch.jobs()), len(azure.jobs())) == (1, 1)

    held = cloud.submit("-H", "--wrap", "true")
    assert "cannot be moved" in cloud.refusal("scontrol", "update", f"job={held}", "partition=render")[1]


def test_an_account_that_cannot_be_read_leaves_the_workspace_usable(cloud, azure):
    Batch(azure).attach("farm")
    azure.fault(services=["batch"], error=1, status=403)
    assert cloud.await_end(cloud.submit("--wrap", "true")) == ["COMPLETED|0:0"]


def test_an_account_alone_is_a_cluster_that_doctor_checks(cloud, batch):
    batch.add_pool("small")
    listed = json.loads(cloud.out("stint", "cluster", "list", "--format", "json"))
    assert [row["engine"] for row in listed if row["current"]] == ["batch"]
    assert "small* (1 x Standard_F2s_v2)" in cloud.out("stint", "doctor", "--submit")
    assert cloud.out("stint", "compute", "list").splitlines()[1].split()[:2] == ["small", "pool"]


def test_an_account_with_no_storage_says_how_to_link_some(cloud, batch):
    batch.configure(storage=None)
    batch.add_pool("small")
    assert "az batch account set" in cloud.refusal("sbatch", "--wrap", "true")[1]


def test_files_go_in_and_come_out_and_outlast_the_node(cloud, batch):
    batch.add_pool("small")
    cloud.script("tool.sh", "tr a-z A-Z <'in/a b.txt' >outputs/upper.txt; echo made")
    (cloud.work / "tool.sh").chmod(0o755)
    (cloud.work / "in").mkdir()
    (cloud.work / "in/a b.txt").write_text("data\n" * 100_000)
    job = start_gated(cloud, "--datamover=simple", then="./tool.sh")
    cloud.run("stint", "controller", "stop")
    Place(cloud).open_gate()
    await_closed(batch)
    batch.remove_node("small", batch.nodes("small")[0]["id"])
    assert (cloud.await_end(job), cloud.read("out")) == (["COMPLETED|0:0"], "made\n")
    assert cloud.read("outputs/upper.txt") == "DATA\n" * 100_000


def test_tasks_take_the_slots_that_their_size_needs_and_share_the_price(cloud, batch):
    batch.add_pool("big", size="Standard_F16s_v2", slots=8)
    jobs = [cloud.submit(*size, "--wrap", "true") for size in ([], ["-c", "8"], ["--mem=9G"], ["--exclusive"])]
    assert [cloud.await_end(job) for job in jobs] == [["COMPLETED|0:0"]] * 4
    assert [task["requiredSlots"] for task in batch.tasks()] == [1, 4, 3, 8]

    def most(*size):
        said = cloud.run("sbatch", "--test-only", "-t", "80:00:00", *size, "--wrap", "true").stderr
        return float(said.partition("at most $")[2].split()[0])

    assert most("--exclusive") == pytest.approx(8 * most(), rel=0.01)


def test_tasks_that_share_a_node_get_gpus_of_their_own(cloud, batch):
    batch.add_pool("gpu", size="Standard_NC96ads_A100_v4", slots=4)
    place = Place(cloud)
    body = f"echo $CUDA_VISIBLE_DEVICES >>{place.path('gpus')}; {until(place.path('go'))}"
    job = cloud.submit("--array=1-2", "--gres=gpu:2", "--wrap", body)
    assert sorted(",".join(place.await_lines("gpus", 2)).split(",")) == ["0", "1", "2", "3"]
    place.open_gate()
    assert cloud.await_end(job) == ["COMPLETED|0:0"] * 2


def test_a_container_is_sent_what_it_needs_to_reach_storage(cloud, batch):
    batch.add_pool("boxes", containers=True)
    assert "--container" in cloud.refusal("sbatch", "--wrap", "true")[1]
    body = "grep -ho '[.]stint/stint/agents/.*/libssl.*' /proc/[0-9]*/maps 2>/dev/null | sed 's,.*/,,' | sort -u"
    assert cloud.play("--container", "ubuntu:24.04", "--wrap", body) == "libssl.so.3\n"
    assert batch.tasks()[0]["containerSettings"]["imageName"] == "ubuntu:24.04"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--container", "ubuntu"], "not made to run containers"),
        (["--environment", "mine"], "--environment can only be 'active'"),
        (["--datamover=datastore"], "--datamover=datastore is not supported"),
        (["-c", "3"], "CPU count"),
        (["-N", "2"], "inter-node communication"),
    ],
)
def test_what_a_pool_cannot_do_is_refused_by_name(cloud, batch, options, cause):
    batch.add_pool("small", 2)
    assert cause in cloud.at_terminal("sbatch", *options, "--wrap", "true")
    assert not batch.jobs()


@pytest.mark.parametrize("requeue", [True, False])
def test_preemption_is_a_requeue(cloud, batch, requeue):
    batch.add_pool("spot", 0, low_priority=1)
    job = start_gated(cloud, *["--no-requeue"] * (not requeue), then="echo $SLURM_RESTART_COUNT")
    node = batch.nodes("spot")[0]["id"]
    batch.preempt("spot", node, restore=False)
    cloud.await_state(job, "PENDING" if requeue else "PREEMPTED")
    Place(cloud).open_gate()
    batch.restore("spot", node)
    assert cloud.await_end(job) == ["COMPLETED|0:0" if requeue else "PREEMPTED|0:0"]
    await_closed(batch)
    assert (Place(cloud).lines("starts").count("started"), cloud.read("out")) == ((2, "1\n") if requeue else (1, ""))


def test_a_job_that_is_ended_in_batch_shows_as_cancelled(cloud, batch):
    batch.add_pool("small")
    job = start_gated(cloud, before="echo so far")
    wait_for(lambda: (cloud.work / "out").exists() and cloud.read("out"))
    assert batch.call("POST", f"/jobs/{batch.jobs()[0]['id']}/terminate", {}).status == 202
    assert cloud.await_end(job)[0].startswith("CANCELLED")
    assert cloud.read("out") == "so far\n"


def test_a_task_whose_agent_cannot_start_fails_with_the_reason(cloud, batch, azure):
    batch.add_pool("small", 0)
    job = cloud.submit("-o", "out", "--wrap", "true")
    assert "waits for a node" in wait_for(
        lambda: "waits" in (shown := cloud.out("scontrol", "show", "job", job)) and shown
    )
    programs = next(file for file in batch.tasks()[0]["resourceFiles"] if "blobPrefix" in file)
    agent = programs["storageContainerUrl"].replace("?", f"/{programs['blobPrefix']}stint?")
    assert azure.fetch("PUT", agent, b"exit 1", {"x-ms-blob-type": "BlockBlob"}).status == 201
    batch.resize("small", 1)
    assert cloud.await_end(job) == ["FAILED|1:0"]
    assert "Azure Batch says failed" in cloud.read("out")
    assert "needs x86-64 Linux" in cloud.read("out")
    assert "sig=" not in cloud.read("out").replace("sig=...", "")


def test_a_held_job_leaves_batch_and_cancelled_tasks_take_no_node(cloud, batch):
    batch.add_pool("small", 0)
    plain, array = (cloud.submit(*options, "--wrap", "true") for options in ([], ["--array=0-5"]))
    cloud.run("scontrol", "hold", plain)
    cloud.run("scancel", f"{array}_[2-5]")
    wait_for(lambda: batch.jobs()[0]["state"] == "completed" and len(batch.tasks(state="completed")) == 4)
    cloud.run("scontrol", "release", plain)
    batch.resize("small", 1)
    assert cloud.await_end(plain) + cloud.await_end(array)[:2] == ["COMPLETED|0:0"] * 3
    assert sum(task["starts"] for task in batch.tasks()) == 3


def test_jobs_wait_here_for_the_quota_which_finished_ones_give_back(cloud, batch):
    batch.configure(job_quota=2)
    batch.add_pool("small", 0)
    jobs = [cloud.run("sbatch", "--parsable", "--wrap", "true") for _ in range(4)]
    assert ["quota" in job.stderr for job in jobs] == [False, False, True, True]
    batch.resize("small", 2)
    assert [cloud.await_end(job.stdout.strip()) for job in jobs] == [["COMPLETED|0:0"]] * 4
    await_closed(batch)


def test_a_large_array_goes_in_collections_and_those_that_fail_are_sent_again(cloud, batch, azure):
    batch.add_pool("small", 0)
    batch.configure(task_errors=3)
    cloud.submit("--array=1-250", "--wrap", "true")
    assert sorted(int(task["id"]) for task in batch.tasks()) == list(range(250))
    assert len([entry for entry in azure.requests(service="batch") if "addtaskcollection" in entry["path"]]) <= 12
    assert batch.jobs()[0]["onAllTasksComplete"] == "terminatejob"


def test_a_pool_that_scales_from_nothing_runs_the_job(cloud, batch):
    batch.add_pool("elastic", autoscale=follow_the_queue(2))
    assert cloud.await_end(cloud.submit("--wrap", "true")) == ["COMPLETED|0:0"]


def test_the_link_to_storage_opens_only_stints_container_and_stays_out_of_the_job(cloud, batch, azure):
    batch.add_pool("small")
    assert "sig=" not in cloud.play("--wrap", "env")
    (task,) = batch.tasks()
    links = [file.get("httpUrl") or file["storageContainerUrl"] for file in task["resourceFiles"]]
    assert all("/stint-" in link and "sr=c" in link for link in links)
    cloud.run("stint", "controller", "stop")
    kept = b"".join(path.read_bytes() for path in cloud.home.rglob("*") if path.is_file() and not path.is_symlink())
    assert [secret for secret in azure.secrets() if secret.encode() in kept] == []


def test_on_windows_a_command_runs_with_no_agent(cloud, batch):
    batch.add_pool("win", 2, windows=True)
    job = cloud.submit("--array=4-6%2", "-o", "out-%a", "--wrap", "echo task %STINT_TASK_ID%& exit %STINT_TASK_ID%")
    assert cloud.await_end(job) == ["FAILED|4:0", "FAILED|5:0", "FAILED|6:0"]
    assert cloud.read("out-5").strip() == "task 5"
    assert cloud.account(job, "State,ConsumedEnergyRaw", "-X") == ["FAILED|"] * 3
    await_closed(batch)

    cloud.script("two.sh", "echo one", "echo two")
    assert "one command line" in cloud.refusal("sbatch", "two.sh")[1]


def test_on_windows_a_program_and_its_results_travel(cloud, batch):
    batch.add_pool("win", windows=True)
    (cloud.work / "tool.cmd").write_text(
        "@echo off\r\nmkdir outputs\r\necho result>outputs\\r.txt\r\necho bad 1>&2\r\n"
    )
    job = cloud.submit("--datamover=simple", "-o", "out", "-e", "err", "--wrap", "tool.cmd")
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert [cloud.read(name).strip() for name in ("outputs/r.txt", "out", "err")] == ["result", "", "bad"]


def test_on_windows_output_is_live_and_a_job_can_be_cancelled(cloud, batch):
    batch.add_pool("win", windows=True)
    job = cloud.submit("-o", "out", "--wrap", "echo early& ping -n 100 localhost")
    wait_for(lambda: cloud.queue(job) == "RUNNING" and "early" in " ".join(Place(cloud).lines("out")))
    assert "Windows" in cloud.refusal("scancel", "--signal=USR1", job)[1]
    cloud.run("scancel", job)
    assert cloud.await_end(job)[0].startswith("CANCELLED")
    await_closed(batch)
