import json

import pytest
from harness import alive, wait_for
from submitting import FOREVER, SHARE, command_job, log_of, output, play, put, submit, sweep_job, until

MPI = {"distributionType": "Mpi", "processCountPerInstance": 2}


def variables(log):
    return dict(line.split("=", 1) for line in log.splitlines())


def test_a_repeated_put_does_not_run_the_job_again(azure):
    created = submit(azure, "a")
    azure.await_status("a", "Completed")
    again = azure.arm("PUT", "/jobs/a", command_job(azure))
    assert (created["properties"]["status"], again.status) == ("Starting", 200)
    assert again.json()["systemData"] == created["systemData"]
    assert (again.json()["properties"]["status"], azure.job("a")["starts"]) == ("Completed", 1)


def test_a_failure_shows_only_in_run_history(azure):
    submit(azure, "a", "echo out; echo err >&2; exit $((40 + 2))")
    assert azure.await_status("a", "Failed")["logs"] == {"std_log.txt": "out\nerr\n"}
    assert "status code 42" in azure.history("GET", "/runs/a").json()["error"]["error"]["message"]
    assert b"status code" not in azure.arm("GET", "/jobs/a").body


def test_a_node_gets_only_what_azure_gives(azure):
    seen = variables(play(azure, "a", "env", environmentVariables={"MINE": "x y"}, experimentName="trials"))
    assert {name for name in seen if not name.startswith("AZUREML_")} == {"PATH", "HOME", "MINE", "PWD", "SHLVL", "_"}
    assert (seen["MINE"], seen["AZUREML_RUN_ID"], seen["AZUREML_ARM_PROJECT_NAME"]) == ("x y", "a", "trials")
    assert seen["AZUREML_RUN_TOKEN"] in azure.secrets()
    assert "azure-emulator" not in json.dumps(seen)


def test_no_signal_is_ignored_or_blocked_on_a_node(azure):
    masks = play(azure, "a", "grep -E 'SigIgn|SigBlk' /proc/self/status").split()[1::2]
    assert [int(mask, 16) & 0x7FFFFFFF for mask in masks] == [0, 0]


def test_jobs_wait_for_a_node(azure):
    for name in "ab":
        submit(azure, name, FOREVER, "f2s")
    azure.await_status("a", "Running")
    waiting = azure.history("GET", "/runs/b").json()
    assert (waiting["status"], waiting["startTimeUtc"], waiting["queueingInfo"]["code"]) == (
        "Queued",
        None,
        "Scheduling",
    )
    assert [node["runId"] for node in azure.arm("POST", "/computes/f2s/listNodes").json()["nodes"]] == ["a"]
    azure.set_compute("f2s", max_nodes=2)
    azure.await_status("b", "Running")


def test_a_paused_cluster_starts_nothing(azure):
    azure.set_compute("f2s", paused=True)
    submit(azure, "a", compute="f2s")
    play(azure, "elsewhere")
    assert azure.job("a")["status"] == "Queued"
    azure.set_compute("f2s", paused=False)
    azure.await_status("a", "Completed")


def test_each_mpi_process_has_a_rank_and_each_node_an_address_and_folder(azure):
    submit(azure, "a", "env", nodes=2, distribution=MPI)
    job = azure.await_status("a", "Completed")
    ranks = [variables(job["logs"][f"std_log_process_{rank}.txt"]) for rank in range(4)]
    assert [(one["OMPI_COMM_WORLD_RANK"], one["AZUREML_CR_NODE_RANK"]) for one in ranks] == [
        *(("0", "0"), ("1", "0"), ("2", "1"), ("3", "1"))
    ]
    assert ranks[0]["PWD"] == ranks[1]["PWD"] != ranks[2]["PWD"]
    assert [ranks[3]["AZ_BATCH_HOST_LIST"].split(",")] == job["addresses"]
    assert len({address for address in job["addresses"][0] if address.startswith("127.")}) == 2


def test_pytorch_runs_once_a_node_and_no_distribution_once_in_all(azure):
    submit(azure, "a", "echo $RANK/$WORLD_SIZE $MASTER_ADDR", nodes=2, distribution={"distributionType": "PyTorch"})
    job = azure.await_status("a", "Completed")
    assert job["logs"] == {f"std_log_process_{rank}.txt": f"{rank}/2 {job['addresses'][0][0]}\n" for rank in (0, 1)}
    submit(azure, "b", "echo $AZUREML_CR_NODE_RANK", nodes=3)
    assert azure.await_status("b", "Completed")["logs"] == {"std_log.txt": "0\n"}


def test_one_failing_rank_ends_the_others(azure):
    submit(azure, "a", f"[ $OMPI_COMM_WORLD_RANK != 3 ] && {FOREVER}", nodes=2, distribution=MPI)
    assert "status code 1" in azure.await_status("a", "Failed")["error"]


def test_cancel_ends_the_whole_process_tree(azure):
    submit(azure, "a", f"(env -i setsid {FOREVER} & echo $!); {FOREVER}")
    daemon = int(wait_for(lambda: log_of(azure, "a")))
    assert alive(daemon)
    reply = azure.arm("POST", "/jobs/a/cancel")
    assert reply.status == 202
    wait_for(lambda: azure.fetch("GET", reply.headers["Location"], None, azure.bearer()).status == 200)
    assert (azure.job("a")["status"], alive(daemon)) == ("Canceled", False)
    assert azure.arm("POST", "/jobs/a/cancel").status == 400


def test_cancel_can_be_made_to_warn(azure):
    azure.configure(cancel_grace=30)
    submit(azure, "a", f"trap 'echo warned; exit 1' TERM; {FOREVER} & echo ready; wait; {FOREVER}")
    wait_for(lambda: log_of(azure, "a"))
    azure.arm("POST", "/jobs/a/cancel")
    assert "warned" in azure.await_status("a", "Canceled", seconds=20)["logs"]["std_log.txt"]


def test_a_job_over_its_limit_is_cancelled(azure):
    submit(azure, "a", FOREVER, limits={"jobLimitsType": "Command", "timeout": "PT1S"})
    job = azure.await_status("a", "Canceled")
    assert job["ended"] - job["started"] >= 1


def test_a_preempted_job_gets_no_warning_waits_and_starts_again_with_its_outputs(azure):
    first = f"trap 'touch outputs/warned' TERM HUP INT; touch outputs/saved scratch; echo first; {FOREVER}"
    submit(azure, "a", f"if [ -e outputs/saved ]; then ls outputs; [ ! -e scratch ]; else {first}; fi")
    wait_for(lambda: log_of(azure, "a"))
    azure.set_compute("f16s", paused=True)
    azure.preempt("a")
    azure.await_status("a", "Queued")
    azure.set_compute("f16s", paused=False)
    job = azure.await_status("a", "Completed")
    assert (job["starts"], job["logs"]) == (2, {"std_log.txt": "saved\n"})
    assert "preempted" in azure.history("GET", "/runs/a").json()["warnings"][0]["message"]


def test_a_status_can_be_forced(azure):
    submit(azure, "a", f"echo $$; {FOREVER}")
    pid = int(wait_for(lambda: log_of(azure, "a")))
    azure.force_status("a", "NotResponding")
    assert (azure.arm("GET", "/jobs/a").json()["properties"]["status"], alive(pid)) == ("NotResponding", True)
    azure.force_status("a", "Failed")
    azure.await_status("a", "Failed")
    assert not alive(pid)


def test_a_grid_visits_each_value_once_but_not_in_order(azure):
    put(azure, "s", sweep_job(azure, "echo ${{search_space.i}} $AZUREML_SWEEP_i; [ $AZUREML_SWEEP_i != 4 ]", range(6)))
    azure.await_status("s", "Completed")
    tags = azure.arm("GET", "/jobs/s").json()["properties"]["tags"]
    values = [json.loads(tags[f"_aml_system_s_{number}"])["i"] for number in range(6)]
    assert values != sorted(values) == list(range(6))
    assert [log_of(azure, f"s_{number}") for number in range(6)] == [f"{value} {value}\n" for value in values]
    children = azure.history("GET", "/runs/s/children").json()["value"]
    assert [child["status"] for child in children] == ["Failed" if value == 4 else "Completed" for value in values]
    assert [job["name"] for job in azure.arm("GET", "/jobs").json()["value"]] == ["s"]


def test_a_sweep_keeps_its_concurrency_and_one_trial_can_be_cancelled(azure, share):
    job = sweep_job(azure, until("${{outputs.share}}/sweep-may-end"), range(4), maxConcurrentTrials=2)
    job["properties"]["outputs"] = {"share": output(SHARE)}
    put(azure, "s", job)
    wait_for(lambda: len(azure.jobs(parent="s", status="Running")) == 2)
    assert len(azure.jobs(parent="s")) == 2
    azure.arm("POST", "/jobs/s_0/cancel")
    wait_for(lambda: [trial["status"] for trial in azure.jobs(parent="s")] == ["Canceled", "Running", "Running"])
    (share / "sweep-may-end").touch()
    azure.await_status("s", "Completed")
    assert len(azure.jobs(parent="s", status="Completed")) == 3


def test_cancelling_a_sweep_ends_running_and_waiting_trials(azure):
    put(azure, "s", sweep_job(azure, FOREVER, range(1000), "f2s"))
    azure.await_status("s_0", "Running")
    azure.arm("POST", "/jobs/s/cancel")
    azure.await_status("s", "Canceled")
    assert len(azure.jobs(parent="s", status="Canceled")) == 1000
    assert len(azure.jobs(starts=1)) == 1


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"compute": "nowhere"}, "Unknown compute target 'nowhere'"),
        ({"compute": "f2s", "nodes": 2}, "only has 1 maximum nodes"),
        ({"environmentId": "azureml:amlhpc-ubuntu2204@latest"}, "No environment exists"),
        ({"environmentId": "azureml://registries/azureml/environments/invented/versions/1"}, "No environment exists"),
        ({"codeId": "/codes/none/versions/1"}, "No code exists"),
        ({"tags": {str(number): "" for number in range(51)}}, "at most 50 tags"),
        ({"properties": {"long": "x" * 1001}}, "values 1000"),
        ({"command": "echo ${{inputs.none}}"}, "Invalid expression inputs.none"),
        ({"outputs": {"o": output("azureml://datastores/none/paths/a")}}, "Could not find datastore"),
        ({"outputs": {"o": output(f"{SHARE}/../a")}}, "not valid"),
        ({"limits": {"jobLimitsType": "Command", "timeout": "60"}}, "ISO 8601"),
    ],
)
def test_refusals(azure, members, reason):
    reply = azure.arm("PUT", "/jobs/a", command_job(azure, **members))
    assert (reply.status, azure.jobs()) == (400, [])
    assert reason in reply.json()["error"]["message"]


def test_quota_is_refused_by_name(azure):
    azure.set_compute("hbv2", quota=200)
    assert b"vCPU quota of 200" in azure.arm("PUT", "/jobs/a", command_job(azure, compute="hbv2", nodes=2)).body
    play(azure, "b", compute="hbv2")


def test_sweeps_that_are_refused(azure):
    flat = sweep_job(azure, "true", [])
    flat["properties"]["searchSpace"] = {"i": ["choice", [0, 1]]}
    bodies = [flat, sweep_job(azure, "true", range(1001)), sweep_job(azure, "true", [1], maxTotalTrials=1001)]
    assert [azure.arm("PUT", "/jobs/s", body).status for body in bodies] == [400] * 3


@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ({"priority": 1}, "Could not find member 'priority'"),
        ({"resources": {"instanceCount": "2"}}, "instanceCount must be of type integer"),
        ({"environmentVariables": {"N": ["1"]}}, "N must be of type string"),
        ({"outputs": {"o": output(SHARE, "Mount")}}, "'Mount' is not one of"),
        ({"distribution": {"distributionType": "Slurm"}}, "'Slurm' is not a kind"),
        ({"command": None}, "command is required"),
    ],
)
def test_bodies_are_checked_against_openapi(azure, members, reason):
    if not azure.description["validates"]:
        pytest.skip("../shared/azure is absent")
    assert reason in azure.arm("PUT", "/jobs/a", command_job(azure, **members)).json()["error"]["message"]
