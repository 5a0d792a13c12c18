"""--json has the shape of data_parser v0.0.42."""

import json

import pytest
from harness import GATE


def number(value):
    return {"set": value is not None, "infinite": False, "number": value or 0}


def ask(site, *command):
    reply = json.loads(site.out(*command))
    assert (reply["meta"]["plugin"]["data_parser"], reply["errors"]) == ("data_parser/v0.0.42", [])
    assert reply["meta"]["slurm"]["version"] == {"major": "24", "minor": "11", "micro": "5"}
    return reply


def test_the_queue(site):
    name = 'a "b"\n\udcff'
    site.submit("-J", name, "-c2", "--mem=1G", "-t", 90, "--wrap", f"srun sh -c '{GATE}'")
    site.submit("-H", "-a", "3-9%2", "--wrap", "true")
    site.await_file("started")
    running, array = ask(site, "squeue", "--json", "-o", "%i", "-l")["jobs"]
    assert (running["job_id"], running["name"], running["job_state"]) == (1, 'a "b"\n\ufffd', ["RUNNING"])
    sizes = [running[key] for key in ("cpus", "memory_per_node", "memory_per_cpu", "time_limit", "array_task_id")]
    assert sizes == [number(2), number(1024), number(None), number(90), number(None)]
    assert running["end_time"]["number"] - running["start_time"]["number"] == 90 * 60
    assert running["job_resources"]["nodes"]["allocation"][0]["name"] == running["nodes"] == site.out("sinfo", "-ho%N")
    assert running["standard_output"] == f"{site.work}/slurm-1.out"
    assert (array["array_task_string"], array["state_reason"]) == ("3-9%2", "JobHeldUser")
    assert array["time_limit"] == {"set": False, "infinite": True, "number": 0}
    assert array.keys() == running.keys()
    assert len(ask(site, "squeue", "--json=v0.0.42", "-r", "-t", "PD")["jobs"]) == 7
    assert ask(site, "scontrol", "show", "job", 2, "--json")["jobs"] == [array]
    assert [step["id"] for step in ask(site, "squeue", "-s", "--json")["steps"]] == ["1.0", "1.batch"]


def test_the_accounts_have_steps_and_energy(site):
    site.play("-n2", "--wrap", "srun timeout 1.5 sh -c 'while :; do :; done'; exit 3")
    site.play("--wrap", "kill -9 $$")
    failed, killed = ask(site, "sacct", "--json")["jobs"]
    assert failed["state"]["current"] == ["FAILED"]
    assert failed["exit_code"] == {
        "status": ["ERROR"],
        "return_code": number(3),
        "signal": {"id": number(None), "name": ""},
    }
    assert killed["exit_code"]["signal"] == {"id": number(9), "name": "KILL"}
    assert [step["step"]["id"] for step in failed["steps"]] == ["1.batch", "1.0"]
    joules = [int(line) for line in site.account(1, "ConsumedEnergyRaw")]
    assert {tres["type"]: tres["count"] for tres in failed["tres"]["allocated"]}["energy"] == joules[0] > 0
    assert [step["statistics"]["energy"]["consumed"] for step in failed["steps"]] == list(map(number, joules[1:]))
    assert failed["time"]["elapsed"] == int(site.account(1, "ElapsedRaw")[0])
    assert {tres["type"] for tres in failed["steps"][1]["tres"]["requested"]["max"]} >= {"cpu", "mem"}
    assert ask(site, "sacct", "--json", "-X", "-j", 1)["jobs"][0]["steps"] == []


def test_energy_that_is_not_known_is_not_set(site):
    site.configure("metering = false")
    site.play("--wrap", "true")
    assert ask(site, "sacct", "--json")["jobs"][0]["steps"][0]["statistics"]["energy"]["consumed"] == number(None)


def test_nodes_and_partitions(site):
    site.configure("nodes = 3\ngpus = 2")
    site.run("scontrol", "update", "NodeName=127.0.0.3", "State=DRAIN", "Reason=fan")
    idle, drained = ask(site, "sinfo", "--json")["sinfo"]
    assert (idle["nodes"]["nodes"], idle["cpus"]["idle"], idle["gres"]["total"]) == (
        ["127.0.0.1", "127.0.0.2"],
        4,
        "gpu:2",
    )
    assert (drained["node"]["state"], drained["reason"]["description"]) == (["IDLE", "DRAIN"], "fan")
    [node] = ask(site, "scontrol", "--json", "show", "node", "127.0.0.2")["nodes"]
    assert (node["name"], node["address"], node["real_memory"], node["partitions"]) == ("127.0.0.2",) * 2 + (
        4096,
        ["local"],
    )
    assert ask(site, "scontrol", "--json", "show", "partition")["partitions"] == [idle["partition"]]


@pytest.mark.parametrize("command", ["squeue", "sacct", "scontrol show job"])
def test_no_job_is_an_empty_list(site, command):
    assert ask(site, *command.split(), "--json")["jobs"] == []


@pytest.mark.parametrize("command", ["squeue", "sacct", "sinfo", "scontrol"])
def test_other_versions_are_refused(site, command):
    assert "v0.0.42" in site.refusal(command, "--json=v0.0.39")[1]
    assert site.out(command, "--json=list").endswith("\nv0.0.42")
