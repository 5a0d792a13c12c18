"""Batch's tasks, really running."""

import os
from pathlib import Path

import pytest
from azure_harness import Emulator
from batch_harness import Batch
from batch_work import Store, accepted, add_job, add_task, ending, get, output, play, prepare, refusal, sh
from harness import alive, wait_for
from submitting import require, until

FOREVER = sh("echo $$; exec sleep 600")
FILES = "/jobs/j/tasks/t/files"


def await_pid(batch, task, starts=1):
    wait_for(lambda: (record := batch.task("j", task))["starts"] == starts and record["stdout"])
    return int(batch.task("j", task)["stdout"])


def variables(task):
    return dict(line.split("=", 1) for line in task["stdout"].splitlines())


def test_the_command_line_meets_no_shell(batch):
    prepare(batch)
    assert play(batch, "a", "echo $HOME '1  2' > x")["stdout"] == "$HOME 1  2 > x\n"
    failed = play(batch, "b", sh("echo oops >&2; exit 3"))
    assert (ending(failed), failed["stderr"], failed["stdout"]) == ((3, "FailureExitCode"), "oops\n", "")
    assert ending(play(batch, "c", sh("kill -9 $$"))) == (-9, "FailureExitCode")
    missing = play(batch, "d", "./absent")
    assert (ending(missing), missing["starts"]) == ((None, "CommandProgramNotFound"), 0)
    assert (
        ending(play(batch, "e", "/etc/passwd")) == ending(play(batch, "f", "echo '")) == (None, "CommandLaunchFailed")
    )
    counts = get(batch, "/jobs/j/taskcounts")["taskCounts"]
    assert counts == {"active": 0, "running": 0, "completed": 6, "succeeded": 1, "failed": 5}


def test_variables_folders_and_users(batch):
    batch.add_pool("p", userAccounts=[{"name": "ada", "password": "x"}])
    add_job(batch, commonEnvironmentSettings=[{"name": "A", "value": "job"}, {"name": "B", "value": "job"}])
    admin = {"autoUser": {"elevationLevel": "admin"}}
    task = play(batch, "t", sh("env"), environmentSettings=[{"name": "B", "value": "task"}], userIdentity=admin)
    env = variables(task)
    assert (env["A"], env["B"], env["AZ_BATCH_TASK_USER_IDENTITY"]) == ("job", "task", "PoolAdmin")
    assert [env[f"AZ_BATCH_{name}_ID"] for name in ("JOB", "TASK", "POOL", "NODE")] == ["j", "t", "p", *task["nodes"]]
    assert env["PWD"] == env["AZ_BATCH_TASK_WORKING_DIR"] == f"{env['AZ_BATCH_NODE_ROOT_DIR']}/workitems/j/job-1/t/wd"
    assert Path(env["AZ_BATCH_NODE_SHARED_DIR"]).is_dir()
    assert not {"SUBMITTER_SECRET", "AZ_BATCH_HOST_LIST"} & env.keys()
    assert variables(play(batch, "u", "env", userIdentity={"username": "ada"}))["AZ_BATCH_TASK_USER"] == "ada"
    assert ending(play(batch, "v", "env", userIdentity={"username": "eve"})) == (None, "UserAccountNotFound")


@pytest.mark.parametrize(("fill", "loads"), [("pack", [1, 4]), ("spread", [2, 3])])
def test_tasks_are_packed_by_slots(batch, fill, loads):
    prepare(batch, 2, slots=4, taskSchedulingPolicy={"nodeFillType": fill})
    for name, slots in ("never", 5), ("a", 2), ("b", 2), ("c", 1), ("waits", 4):
        add_task(batch, name, FOREVER, requiredSlots=slots)
    assert sorted(node["runningTaskSlotsCount"] for node in batch.nodes("p")) == loads
    assert [task["id"] for task in batch.tasks(state="active")] == ["never", "waits"]
    for name in "abc":
        accepted(batch.call("DELETE", f"/jobs/j/tasks/{name}"), 200)
    assert get(batch, "/jobs/j/taskcounts")["taskSlotCounts"].items() >= {"active": 5, "running": 4}.items()


def test_priority_parallelism_and_dependencies(batch):
    batch.add_pool("p", 0, slots=2)
    add_job(batch, usesTaskDependencies=True)
    add_job(batch, "urgent", priority=5, maxParallelTasks=1)
    add_task(batch, "blocked", dependsOn={"taskIds": ["1"]})
    add_task(batch, "freed", dependsOn={"taskIdRanges": [{"start": 2, "end": 2}]})
    add_task(batch, "1", "false")
    add_task(batch, "2", "false", exitConditions={"default": {"dependencyAction": "satisfy"}})
    for name in "ab":
        add_task(batch, name, FOREVER, "urgent")
    batch.resize("p", 1)
    batch.await_task("j", "freed")
    assert [task["id"] for task in batch.tasks(state="active")] == ["blocked", "b"]


def test_resource_files(azure, batch):
    prepare(batch)
    store = Store(batch)
    for name, data in {
        "run": b"#!/bin/sh\nfind . -type f -printf '%p %m\\n' | sort",
        "in/a": b"",
        "input": b"",
    }.items():
        store.put(name, data)
    files = [
        {"httpUrl": store.link("data/run", "r"), "filePath": "bin/go", "fileMode": "0755"},
        {"storageContainerUrl": store.link("data", "rl"), "blobPrefix": "in/", "filePath": "x"},
        {"autoStorageContainerName": "data", "blobPrefix": "in"},
    ]
    listed = play(batch, "t", "bin/go", resourceFiles=files)["stdout"].splitlines()
    assert sorted(listed) == ["./bin/go 755", "./in/a 770", "./input 770", "./x/in/a 770"]

    revoked = store.link("data/input", "r")
    azure.expire_tokens(sas=True)
    for number, (file, code) in enumerate(
        [
            ({"httpUrl": store.link("data/absent", "r")}, "BlobNotFound"),
            ({"httpUrl": store.link("data/run", "w")}, "BlobAccessDenied"),
            ({"httpUrl": revoked}, "BlobAccessDenied"),
            ({"httpUrl": "https://elsewhere.invalid/data/run"}, "BlobDownloadMiscError"),
            ({"storageContainerUrl": store.link("data", "r")}, "ResourceContainerAccessDenied"),
            ({"autoStorageContainerName": "absent"}, "ResourceContainerNotFound"),
        ]
    ):
        retried = {"maxTaskRetryCount": 2}
        task = play(batch, str(number), "true", resourceFiles=[file | {"filePath": "f"}], constraints=retried)
        assert (ending(task), task["starts"], task["executionInfo"]["retryCount"]) == ((None, code), 0, 0)


def test_output_files(batch):
    prepare(batch)
    store = Store(batch)
    link = store.link("data", "w")
    files = [
        output("../std*.txt", link, path="logs"),
        output("out/**/*", link, "tasksuccess", path="all"),
        output("$AZ_BATCH_TASK_WORKING_DIR/out/a", link, path="renamed"),
        output("out/a", link),
        output("out/a", link, "taskfailure", path="failed"),
        output("absent", link),
    ]
    script = "echo said; mkdir -p out/deep; touch out/a out/.hidden out/deep/b"
    assert ending(play(batch, "t", sh(script), outputFiles=files)) == (0, None)
    names = {"logs/stdout.txt", "logs/stderr.txt", "all/a", "all/deep/b", "renamed", "a"}
    assert batch.blobs().keys() == {f"data/{name}" for name in names}
    assert store.get("logs/stdout.txt") == b"said\n"
    play(batch, "u", sh(f"{script} out/new; exit 1"), outputFiles=files)
    assert batch.blobs().keys() == {f"data/{name}" for name in names | {"failed"}}
    denied = play(batch, "v", "true", outputFiles=[output("../stdout.txt", store.link("data", "r"))])
    assert (ending(denied), denied["executionInfo"]["result"]) == ((0, "FileUploadAccessDenied"), "failure")


def test_task_files_are_read_from_the_node(batch):
    prepare(batch, 0)
    add_task(batch, "t", sh("mkdir d; touch d/f; printf 0123456789; sleep 600"))
    assert refusal(batch.call("GET", f"{FILES}/stdout.txt")) == (409, "OperationInvalidForCurrentState")
    batch.resize("p", 1)
    wait_for(lambda: batch.call("HEAD", f"{FILES}/stdout.txt").headers["Content-Length"] == "10")

    def read(**headers):
        reply = batch.call(
            "GET", f"{FILES}/stdout.txt", None, {key.replace("_", "-"): text for key, text in headers.items()}
        )
        return reply.status, reply.body

    assert read(ocp_range="bytes=2-4") == (200, b"234")
    assert read(ocp_range="bytes=8-99") == (200, b"89")
    assert read(Range="bytes=2-4") == (200, b"0123456789")
    assert read(ocp_range="bytes=10-99")[0] == 416
    assert [file["name"] for file in get(batch, FILES)["value"]] == ["certs", "stderr.txt", "stdout.txt", "wd"]
    deep = get(batch, f"{FILES}?recursive=true&$filter=startswith(name,'wd/')")["value"]
    assert [file["name"] for file in deep] == ["wd/d", "wd/d/f"]
    assert batch.call("GET", f"{FILES}/wd%2Fd%2Ff").status == 200
    assert refusal(batch.call("GET", f"{FILES}/..%2F..%2F..%2F..%2F..%2Fca.pem")) == (404, "FileNotFound")
    batch.remove_node("p", batch.task("j", "t")["nodes"][0], tasks="terminate")
    assert ending(batch.await_task("j", "t")) == (-9, "TaskEnded")
    assert refusal(batch.call("GET", f"{FILES}/stdout.txt")) == (404, "NodeNotFound")


def test_terminating_gives_no_warning_and_uploads_nothing(batch):
    prepare(batch)
    files = [output("../stdout.txt", Store(batch).link("data", "w"))]
    add_task(batch, "t", sh("trap 'echo warned' TERM INT HUP; setsid sleep 600 & echo $!; wait"), outputFiles=files)
    add_task(batch, "waiting")
    pid = await_pid(batch, "t")
    for name in "waiting", "t":
        accepted(batch.call("POST", f"/jobs/j/tasks/{name}/terminate"), 204)
    assert [ending(task) for task in batch.tasks()] == [(-9, "TaskEnded"), (None, "TaskEnded")]
    assert (alive(pid), batch.task("j", "t")["stdout"], batch.blobs()) == (False, f"{pid}\n", {})
    assert refusal(batch.call("POST", "/jobs/j/tasks/t/terminate")) == (409, "TaskCompleted")
    accepted(batch.call("POST", "/jobs/j/tasks/waiting/reactivate"), 204)
    assert ending(batch.await_task("j", "waiting")) == (0, None)


def test_closing_a_job(batch):
    prepare(batch)
    add_task(batch, "t", FOREVER)
    add_task(batch, "waiting")
    await_pid(batch, "t")
    accepted(batch.call("POST", "/jobs/j/disable", {"disableTasks": "requeue"}), 202)
    wait_for(lambda: get(batch, "/jobs/j")["state"] == "disabled")
    accepted(batch.call("POST", "/jobs/j/enable"), 202)
    pid = await_pid(batch, "t", starts=2)
    add_task(batch, "for-ever")
    accepted(batch.call("POST", "/jobs/j/terminate"), 202)
    wait_for(lambda: get(batch, "/jobs/j")["state"] == "completed")
    assert (alive(pid), batch.task("j", "for-ever")["state"]) == (False, "active")

    add_job(batch, "k")
    add_task(batch, "t", job="k")
    accepted(batch.call("PATCH", "/jobs/k", {"onAllTasksComplete": "terminatejob"}), 200)
    wait_for(lambda: get(batch, "/jobs/k")["state"] == "completed")
    assert ending(batch.task("k", "t")) == (0, None)


def test_a_failure_or_the_clock_can_end_a_job(batch):
    batch.add_pool("p")
    add_job(batch, onTaskFailure="performExitOptionsJobAction")
    add_job(batch, "k", constraints={"maxWallClockTime": "PT0.1S"})
    play(batch, "tolerated", "false", exitConditions={"exitCodes": [{"code": 1, "exitOptions": {"jobAction": "none"}}]})
    play(batch, "t", "false")
    wait_for(lambda: len(batch.jobs(state="completed")) == 2)
    assert [job["executionInfo"]["terminateReason"] for job in batch.jobs()] == ["TaskFailed", "MaxWallClockTimeExpiry"]


def test_files_go_when_deleted_or_no_longer_retained(batch):
    prepare(batch)
    (node,) = play(batch, "t", "touch f")["nodes"]
    on_node = f"/pools/p/nodes/{node}/files/workitems/j/job-1/t/wd/f"
    assert batch.call("GET", on_node).status == 200
    assert batch.call("DELETE", f"{FILES}/wd").status == 409
    accepted(batch.call("DELETE", f"{FILES}/wd?recursive=true"), 200)
    assert refusal(batch.call("GET", on_node)) == (404, "FileNotFound")
    play(batch, "u", "true", constraints={"retentionTime": "PT0S"})
    assert refusal(batch.call("GET", "/jobs/j/tasks/u/files")) == (409, "TaskFilesCleanedup")
    accepted(batch.call("POST", "/pools/p/removenodes", {"nodeList": [node]}), 202)
    assert (refusal(batch.call("GET", FILES)), get(batch, "/pools/p")["targetDedicatedNodes"]) == (
        (404, "NodeNotFound"),
        0,
    )


def test_time_limit_and_retries(batch):
    prepare(batch)
    add_task(batch, "t", FOREVER, outputFiles=[output("../stdout.txt", Store(batch).link("data", "w"), "taskfailure")])
    await_pid(batch, "t")
    limit = {"maxWallClockTime": "PT0.1S", "maxTaskRetryCount": 2}
    accepted(batch.call("PUT", "/jobs/j/tasks/t", {"constraints": limit}), 200)
    task = batch.await_task("j", "t")
    assert (ending(task), task["starts"], list(batch.blobs())) == ((-9, "TaskEnded"), 1, ["data/stdout.txt"])
    assert ending(play(batch, "u", FOREVER, constraints=limit))[1] == "TaskEnded"
    retried = play(batch, "v", sh("ls; touch left; exit 7"), constraints={"maxTaskRetryCount": 2})
    assert (retried["starts"], retried["executionInfo"]["retryCount"], retried["stdout"]) == (3, 2, "")


def test_preemption_requeues_and_loses_files(batch):
    prepare(batch, 0, low_priority=1)
    (node,) = play(batch, "earlier", sh("touch $AZ_BATCH_NODE_SHARED_DIR/left"))["nodes"]
    add_task(batch, "t", sh("ls $AZ_BATCH_NODE_SHARED_DIR >&2; echo $$; exec sleep 600"))
    pid = await_pid(batch, "t")
    assert batch.task("j", "t")["stderr"] == "left\n"
    batch.preempt("p", node, restore=False)
    task = batch.await_task("j", "t", "active")
    assert (alive(pid), task["executionInfo"]["requeueCount"], task["executionInfo"]["retryCount"]) == (False, 1, 0)
    assert get(batch, "/nodecounts")["value"][0]["lowPriority"]["preempted"] == 1
    batch.restore("p", node)
    await_pid(batch, "t", starts=2)
    assert batch.task("j", "t")["stderr"] == ""
    assert refusal(batch.call("GET", "/jobs/j/tasks/earlier/files/stdout.txt")) == (404, "FileNotFound")
    batch.remove_node("p", node, replace=True)
    await_pid(batch, "t", starts=3)
    assert batch.task("j", "t")["nodes"] == [one["id"] for one in batch.nodes("p")] != [node]


def test_shrinking_can_wait_for_tasks(batch, tmp_path):
    prepare(batch)
    add_task(batch, "t", sh(until(tmp_path / "go")))
    wish = {"targetDedicatedNodes": 0, "nodeDeallocationOption": "taskcompletion"}
    accepted(batch.call("POST", "/pools/p/resize", wish), 202)
    assert (batch.nodes("p")[0]["state"], get(batch, "/pools/p")["allocationState"]) == ("leavingpool", "resizing")
    (tmp_path / "go").touch()
    assert ending(batch.await_task("j", "t")) == (0, None)
    assert (batch.nodes("p"), get(batch, "/pools/p")["allocationState"]) == ([], "steady")


def several(count, script, **members):
    return {"multiInstanceSettings": {"numberOfInstances": count, "coordinationCommandLine": sh(script), **members}}


def test_multi_instance(batch, tmp_path):
    prepare(batch, 3, inter_node=True)
    store = Store(batch)
    store.put("common", b"")
    mark = f"{tmp_path}/$AZ_BATCH_IS_CURRENT_NODE_MASTER-$AZ_BATCH_NODE_ID"
    script = (
        f"ls $AZ_BATCH_TASK_SHARED_DIR/common >/dev/null || exit; sleep 600 & echo $! >{mark}; {until(tmp_path / 'go')}"
    )
    settings = several(3, script, commonResourceFiles=[{"autoStorageContainerName": "data"}])
    add_task(batch, "t", sh(f"cat {tmp_path}/*-* | xargs kill -0 && env"), **settings)
    wait_for(lambda: sum(mark.stat().st_size > 0 for mark in tmp_path.iterdir()) == 3)
    assert batch.task("j", "t")["starts"] == 0
    (tmp_path / "go").touch()
    task = batch.await_task("j", "t")
    env, (addresses,) = variables(task), task["addresses"]
    assert (ending(task), len(set(addresses))) == ((0, None), 3)
    assert env["AZ_BATCH_HOST_LIST"].split(",") == env["AZ_BATCH_NODE_LIST"].split(";") == addresses
    assert env["AZ_BATCH_MASTER_NODE"] == f"{addresses[0]}:6000"
    assert [mark.name for mark in tmp_path.glob("true-*")] == [f"true-{task['nodes'][0]}"]
    assert not any(alive(int(mark.read_text())) for mark in tmp_path.glob("*-*"))
    subtasks = get(batch, "/jobs/j/tasks/t/subtasksinfo")["value"]
    assert [(one["id"], one["exitCode"], one["nodeInfo"]["nodeId"]) for one in subtasks] == [
        (number, 0, task["nodes"][number]) for number in (1, 2)
    ]

    failed = play(batch, "u", "true", **several(2, "$AZ_BATCH_IS_CURRENT_NODE_MASTER && sleep 600; exit 4"))
    assert (ending(failed), failed["starts"]) == ((4, "FailureExitCode"), 0)
    add_task(batch, "v", FOREVER, **several(2, "true"))
    await_pid(batch, "v")
    batch.remove_node("p", batch.task("j", "v")["nodes"][1])
    await_pid(batch, "v", starts=2)


@pytest.mark.parametrize("pool", [{}, {"inter_node": True, "slots": 2}])
def test_multi_instance_needs_a_pool_for_it(batch, pool):
    prepare(batch, 2, **pool)
    assert ending(play(batch, "t", "true", **several(2, "true"))) == (None, "TaskSchedulingConstraintFailed")


def test_preparation_and_release(batch, tmp_path):
    batch.add_pool("p", slots=2)
    script = f"{until(tmp_path / 'go')}; sleep 600 & echo $! >pid; echo once >>{tmp_path}/log"
    release = {"commandLine": sh(f"echo released >>{tmp_path}/log")}
    add_job(batch, jobPreparationTask={"commandLine": sh(script)}, jobReleaseTask=release)
    for name in "tu":
        add_task(batch, name, sh("cat $AZ_BATCH_JOB_PREP_WORKING_DIR/pid"))
    assert len(batch.tasks(state="preparing")) == get(batch, "/jobs/j/taskcounts")["taskCounts"]["running"] == 2
    (tmp_path / "go").touch()
    (pid,) = {int(batch.await_task("j", name)["stdout"]) for name in "tu"}
    assert alive(pid)
    accepted(batch.call("POST", "/jobs/j/terminate"), 202)
    wait_for(lambda: get(batch, "/jobs/j")["state"] == "completed")
    assert ((tmp_path / "log").read_text(), alive(pid)) == ("once\nreleased\n", False)

    add_job(batch, "k", jobPreparationTask={"commandLine": "false", "constraints": {"maxTaskRetryCount": 1}})
    add_task(batch, "t", job="k")
    assert batch.await_task("k", "t", "active")["starts"] == 0
    (status,) = get(batch, "/jobs/k/jobpreparationandreleasetaskstatus")["value"]
    assert status["jobPreparationTaskExecutionInfo"].items() >= {"exitCode": 1, "retryCount": 1}.items()


def test_container_settings_must_suit_the_pool(batch):
    prepare(batch, containers=True)
    batch.add_pool("bare")
    add_job(batch, "k", "bare")
    image = {"imageName": "ubuntu", "registry": {"username": "u", "password": "hunter2"}}
    task = play(batch, "t", sh("kill -9 $$"), containerSettings=image)
    assert (ending(task)[0], task["containerSettings"]["registry"]) == (137, {"username": "u"})
    assert ending(play(batch, "u", "true")) == (None, "ContainerInvalidSettings")
    assert ending(play(batch, "t", "true", "k", containerSettings=image)) == (None, "ContainerPoolNotSupported")


def test_a_windows_pool_has_only_cmd(batch):
    prepare(batch, windows=True)
    store = Store(batch)
    store.put("agent.exe", Path("/bin/true").read_bytes())
    store.put("job.cmd", b"@echo off\r\nset A=one\r\necho %A%> f.txt\r\ntype f.txt\r\nexit /b 1000\r\necho never\r\n")
    files = [{"autoStorageContainerName": "data"}]
    task = play(batch, "t", 'cmd /c "echo %az_batch_task_id% ^& "a&b"&& echo oops>&2 & nonesuch 2>nul || exit 3"')
    assert (task["stdout"], task["stderr"], ending(task)[0]) == ('t & "a&b"\r\n', "oops \r\n", 3)
    script = play(batch, "u", "cmd.exe /C .\\job.cmd", resourceFiles=files)
    assert (script["stdout"], ending(script)[0]) == ("one\r\n", 1000)
    assert ending(play(batch, "v", "agent.exe", resourceFiles=files)) == (None, "CommandLaunchFailed")
    assert ending(play(batch, "w", "cmd /c agent.exe", resourceFiles=files)) == (1, "FailureExitCode")
    assert ending(play(batch, "x", sh("true"))) == (None, "CommandProgramNotFound")


def test_isolated_nodes_have_their_own_names_and_reach_storage(tmp_path):
    require(["unshare", "-m" if os.geteuid() == 0 else "-rm", "true"])
    require(["curl", "--version"])
    (tmp_path / "private").touch()
    with Emulator.start(tmp_path, "--isolate") as azure:
        batch = Batch(azure)
        prepare(batch, 2, inter_node=True)
        store = Store(batch)
        container, _, sas = store.link("data", "w").partition("?")
        send = (
            f"hostname >name && curl -fsS -T name -H 'x-ms-blob-type: BlockBlob' {container}/$AZ_BATCH_NODE_ID'?{sas}'"
        )
        task = play(batch, "t", sh(f"! test -e {tmp_path}/private"), **several(2, send))
        assert ending(task) == (0, None), task["stderr"]
        assert len({store.get(node) for node in task["nodes"]}) == 2
