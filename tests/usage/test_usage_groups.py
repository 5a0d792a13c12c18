"""`stint usage --by`: boundaries, idle nodes, and jobs that are known twice."""

import getpass
import random
import time

import pytest
from histories import DAY, F2S, F16S, HBV2, HOUR, JANUARY, at, column, report, rows, run, sweep, without_lingering

ME = getpass.getuser()


def test_jobs_are_split_at_boundaries_and_counted_once(cloud, azure):
    azure.write_history([run("long", at("2023-12-31T18:00"), 36, nodes=2)])
    assert column(cloud, "node_hours", "--by", "day") == {"2023-12-31": 12, "2024-01-01": 48, "2024-01-02": 12}
    assert column(cloud, "jobs", "--by", "day") == {"2023-12-31": 1, "2024-01-01": 0, "2024-01-02": 0}
    assert column(cloud, "node_hours", "--by", "week") == {"2023-W52": 12, "2024-W01": 60}
    assert column(cloud, "estimated_cost_usd") == pytest.approx({"2023-12": 12 * F16S, "2024-01": 60 * F16S})
    assert column(cloud, "node_hours", zone="America/New_York") == {"2023-12": 22, "2024-01": 50}
    for since, until, hours in (
        ("2024-01-01", "2024-01-01T06:00", 12),
        ("2024-01-01 23:00", "2024-02", 14),
        ("2024-01-01T00:00:00+02:00", "2024-01-01T00:00:00Z", 4),
    ):
        assert column(cloud, "node_hours", "--by", "partition", "-S", since, "-E", until) == {"f16s": hours}
    assert rows(cloud, "--until", "2023-12-31T18:00") == rows(cloud, "--since", "7d") == {}


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [("Europe/Berlin", "2024-03-31", 23), ("Europe/Berlin", "2024-10-27", 25), ("America/Santiago", "2024-09-08", 23)],
)
def test_a_day_is_as_long_as_the_clocks_say(cloud, azure, zone, day, hours):
    azure.write_history([run("long", at(day) - 3 * DAY, 6 * 24)])
    days = column(cloud, "node_hours", "--by", "day", zone=zone)
    assert (days[day], sum(days.values())) == (hours, 6 * 24)


def test_every_way_of_adding_up_gives_the_same_total(cloud, azure):
    chance = random.Random(1)
    prices = {"f2s": F2S, "f16s": F16S, "hbv2": HBV2}
    runs = [
        run(
            f"run_{number}",
            JANUARY + chance.randrange(90 * DAY),
            chance.choice((0, 0.25, 30, 300)),
            compute=chance.choice(list(prices)),
            experiment=chance.choice("abc"),
            principal=chance.choice(("alice", "bob")),
            status=chance.choice(("Completed", "Failed", "Canceled")),
            nodes=chance.randint(1, 3),
        )
        for number in range(150)
    ]
    azure.write_history(runs)

    def cost(**wanted):
        chosen = [one for one in runs if wanted.items() <= one.items()]
        return sum((one["ended"] - one["started"]) / HOUR * one["nodes"] * prices[one["compute"]] for one in chosen)

    names = ("jobs", "estimated_cost_usd", "failed_cost_usd", "cancelled_cost_usd", "idle_cost_usd", "energy_kwh")
    whole = rows(cloud, "--by", "cluster")["ws"]
    assert [whole[name] for name in names[:4]] == pytest.approx(
        [150, cost(), cost(status="Failed"), cost(status="Canceled")]
    )
    for what in ("user", "experiment", "partition", "account", "day", "week", "month"):
        parts = rows(cloud, "--by", what, "--offline").values()
        assert [sum(part[name] for part in parts) for name in names] == pytest.approx([whole[name] for name in names])
    chosen = column(
        cloud,
        "estimated_cost_usd",
        "--by",
        "partition,user",
        "-e",
        "b",
        "-s",
        "failed",
        "-p",
        "f2s",
        "-u",
        cloud.env["AZURE_CLIENT_ID"],
    )
    assert chosen == pytest.approx({"f2s": cost(experiment="b", status="Failed", compute="f2s", principal="alice")})


def test_idle_nodes_are_charged_to_whoever_left_them(cloud, azure):
    azure.set_compute("f16s", node_idle_time="PT30M")
    azure.write_history(
        [
            run("pair", nodes=2, experiment="first"),  # one node waits 15 minutes for the next run, and one all 30
            run("next", JANUARY + 1.25 * HOUR, experiment="second"),
        ]
    )
    assert column(cloud, "idle_node_hours", "--by", "experiment") == {"first": 0.75, "second": 0.5}
    row = rows(cloud, "--by", "partition")["f16s"]
    assert (row["estimated_cost_usd"], row["idle_cost_usd"]) == pytest.approx((3 * F16S, 1.25 * F16S))


def test_a_clusters_minimum_is_idle_time_of_nobody(cloud, azure):
    without_lingering(azure)
    azure.set_compute("f16s", min_nodes=2)
    yesterday = time.time() // DAY * DAY - DAY
    azure.write_history([run("one", yesterday, 3), run("many", yesterday + 5 * HOUR, 1, nodes=5)])
    window = (
        "-S",
        time.strftime("%F", time.gmtime(yesterday)),
        "-E",
        time.strftime("%F", time.gmtime(yesterday + DAY)),
    )
    expected = {"other-work": 0, "(idle nodes)": 48 - 3 - 2}
    assert column(cloud, "idle_node_hours", "--by", "experiment", *window) == expected
    azure.set_compute("f16s", min_nodes=0)
    assert column(cloud, "idle_node_hours", "--by", "experiment", *window) == expected


def test_runs_on_one_instance_share_it(cloud, azure):
    hours = {"a": (0, 4), "b": (1, 2), "c": (2, 1), "d": (9, 1), "e": (9, 0)}
    azure.write_history(
        [
            run(name, JANUARY + start * HOUR, length, compute="login-vm", experiment=name)
            for name, (start, length) in hours.items()
        ]
    )
    expected = {"a": 2 + 1 / 2 + 1 / 3, "b": 1 / 2 + 1 / 3, "c": 1 / 3, "d": 1, "e": 0}
    assert column(cloud, "node_hours", "--by", "experiment") == pytest.approx(expected)


def test_an_unknown_price_is_not_zero(cloud, azure):
    without_lingering(azure)
    serverless = {"target": "Serverless", "compute": {"instanceType": "STANDARD_F2S_V2", "instanceCount": 1}}
    azure.write_history([run("priced"), run("lost", hours=2, record={"target": "gone"}), run("own", record=serverless)])
    parts = rows(cloud, "--by", "partition")
    unknown = ("estimated_cost_usd", "failed_cost_usd", "gpu_hours", "cpu_hours", "energy_kwh", "co2_kg")
    assert [parts["gone"][name] for name in ("node_hours", *unknown)] == [2] + [None] * len(unknown)
    assert parts["Serverless"]["estimated_cost_usd"] == F2S
    whole = rows(cloud)["2024-01"]
    assert (whole["estimated_cost_usd"], whole["unpriced_node_hours"]) == pytest.approx((F16S + F2S, 2))
    assert "estimated_cost_usd" in whole["lower_bounds"].split()
    table = report(cloud, "--by", "partition").stdout
    lines = {line.split()[0]: line.split() for line in table.splitlines() if line}
    assert (lines["gone"][4], lines["(total)"][4]) == ("?", "≥$0.762")
    assert "Costs are estimates" in table
    assert "f16s: $0.677 a node hour, the list price of Standard_F16s_v2" in table


def test_this_machine_alone(site):
    assert rows(site) == {}
    site.configure('accounts = ["lab", "own"]')
    site.finish(site.submit("-A", "lab", "-c", "1", "--wrap", "sleep 1"))
    site.finish(site.submit("-A", "own", "-c", "2", "--wrap", "sleep 1; false"))
    site.submit("--hold", "--wrap", "true")
    lab, own = (rows(site, "--by", "account")[name] for name in ("lab", "own"))
    assert (lab["jobs"], lab["estimated_cost_usd"], lab["failed_node_hours"], lab["gpu_hours"]) == (1, None, 0, 0)
    assert 1 <= lab["cpu_hours"] * HOUR < int(site.account(1, "ElapsedRaw", "-X")[0]) + 1
    assert (lab["node_hours"], own["node_hours"]) == pytest.approx((lab["cpu_hours"] / 2, own["cpu_hours"] / 2))
    assert own["failed_node_hours"] == own["node_hours"]
    joules, source = site.account(2, "ConsumedEnergyRaw,EnergySource", "-X")[0].split("|")
    assert (int(own["energy_kwh"] * 3.6e6), own["energy_source"]) == (int(joules), source)
    assert column(site, "jobs", "--by", "user", "-A", "lab") == {ME: 1}


def test_all_clusters_with_nothing_counted_twice(cloud, azure):
    without_lingering(azure)
    cloud.keep_warm(0)
    cloud.configure(
        'accounts = ["home"]\n'
        + cloud.workspace_table('accounts = ["grant"]')
        + cloud.workspace_table(workspace="ws2", name="far")
    )
    azure.write_history([sweep("HD", 3)], "ws2")
    azure.seed(2, compute="hbv2", age=600)
    here = cloud.submit("-M", "local", "--wrap", "true").partition(";")[0]
    array = cloud.submit("-p", "f16s", "-c", "4", "--array=0-5", "--wrap", "sleep 1; [ $SLURM_ARRAY_TASK_ID != 1 ]")
    cloud.finish(here)
    cloud.finish(array, 60)
    assert len(cloud.out("sacct", "-anX", "-S", "now-1days").splitlines()) == 6 + 2  # the ledger has the others' too
    azure.await_status(cloud.azure_name(array))
    trials = [job for job in azure.jobs() if job["parent"]]
    held = sum(trial["ended"] - trial["started"] for trial in trials) / HOUR
    assert len(trials) == 2

    assert column(cloud, "jobs", "--by", "cluster") == {"local": 1, "ws": 6 + 2, "far": 3}
    assert column(cloud, "jobs", "--by", "account") == {"home": 1, "grant": 6, None: 2 + 3}
    assert column(cloud, "jobs", "--by", "cluster", "-M", "far,local") == {"local": 1, "far": 3}
    ours = rows(cloud, "--by", "partition", "-M", "ws", "-u", ME)["f16s"]
    assert (ours["node_hours"], ours["estimated_cost_usd"]) == pytest.approx((held, held * F16S), rel=1e-4)
    assert 0 < ours["failed_cost_usd"] < ours["estimated_cost_usd"] / 2
    (as_sweep,) = rows(cloud, "--sweeps", "--long").values()
    assert [as_sweep[name] for name in ("n_child_runs", "estimated_cost_usd", "energy_kwh")] == pytest.approx(
        [2, ours["estimated_cost_usd"], ours["energy_kwh"]]
    )
    joules = sum(map(int, cloud.account(array, "ConsumedEnergyRaw", "-X")))
    assert joules <= ours["energy_kwh"] * 3.6e6 < joules + 6
    assert 0 < sum(map(float, cloud.account(array, "CostRaw", "-X"))) <= ours["estimated_cost_usd"]


def test_each_run_of_a_requeued_job_counts(site):
    site.configure("requeue_delay = 0")
    site.finish(site.submit("--wrap", '[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 30; }'))
    row = rows(site, "--by", "user")[ME]
    assert (row["jobs"], 0 < row["cancelled_node_hours"] < row["node_hours"]) == (2, True)
