"""What is fetched, what is kept, and what is said when something cannot be read."""

import time

import pytest
from harness import wait_for
from histories import DAY, F16S, HOUR, JANUARY, column, report, rows, run, runs_fetched, sweep


def children(cloud, *options, **how):
    return column(cloud, "n_child_runs", "--sweeps", *options, **how)


def experiment_id(azure, name):
    listed = azure.history("POST", "/experiments:query", {"viewType": "All"}).json()["value"]
    return next(one["experimentId"] for one in listed if one["name"] == name)


def test_a_repeat_fetches_only_what_is_new_or_unfinished(cloud, azure):
    azure.write_history(
        [
            run("open", JANUARY - DAY, None, sweep=True),
            run("open_0", JANUARY - DAY, None, parent="open"),
            sweep("done", 230),
        ]
    )
    assert children(cloud) == {"open": 1, "done": 230}
    assert runs_fetched(azure) == 233

    azure.write_history([{"name": name, "status": "Completed", "ended": JANUARY} for name in ("open", "open_0")])
    azure.write_history([run("open_1", JANUARY + 30 * DAY, parent="open"), sweep("new", 3, experiment="fresh")])
    mark = len(azure.requests())
    assert column(cloud, "node_hours", "--sweeps", "--long")["open"] == 25
    assert runs_fetched(azure, mark) == 2 + 1 + 4

    mark = len(azure.requests())
    assert children(cloud) == {"open": 2, "done": 230, "new": 3}
    assert runs_fetched(azure, mark) == 0

    mark = len(azure.requests())
    cloud.become(sign_in=None)
    assert children(cloud, "--offline") == {"open": 2, "done": 230, "new": 3}
    assert azure.requests(mark) == []


def test_a_run_that_is_listed_late_is_not_missed(cloud, azure):
    now = time.time()
    azure.write_history([sweep("HD", started=now - HOUR), run("HD_1", now - 60, 0, parent="HD")])
    assert children(cloud) == {"HD": 1}
    azure.write_history([run("HD_0", now - 300, 0, parent="HD"), run("HD_2", now - HOUR / 2, 0, parent="HD")])
    assert children(cloud) == {"HD": 2}
    assert children(cloud, "--refresh") == {"HD": 3}


def test_an_interrupted_sync_goes_on_where_it_was(cloud, azure):
    azure.configure(run_page=50)
    # Pages end among runs of one second.
    azure.write_history([sweep("HD"), *(run(f"HD_{n}", JANUARY + n // 7, parent="HD") for n in range(1000))])
    azure.fault(path="runs:query", latency=0.2)
    with cloud.start("stint", "usage", "--sweeps") as interrupted:
        wait_for(lambda: runs_fetched(azure) >= 300)
        interrupted.kill()
    azure.clear_faults()
    partial = report(cloud, "--sweeps", "--offline", check=False)
    assert partial.returncode == 3
    assert "the experiment other-work: the last sync did not get to the end" in partial.stderr
    assert children(cloud) == {"HD": 1000}
    assert runs_fetched(azure) <= 1001 + 2 * 50 + 8


def test_experiments_are_read_side_by_side(cloud, azure):
    azure.write_history([sweep(f"HD_{number}", experiment=f"e{number}") for number in range(8)])
    azure.fault(path="runs:query", latency=60)
    with cloud.start("stint", "usage", "--sweeps") as waiting:
        wait_for(lambda: sum("runs:query" in entry["path"] for entry in azure.requests()) == 8)
        waiting.kill()


def test_throttling_errors_and_lost_replies_change_nothing(cloud, azure):
    azure.configure(run_page=20, token_lifetime=1)
    azure.write_history([sweep(f"HD_{number}", 45, experiment=f"e{number}") for number in range(25)])
    azure.fault(services=["history"], throttle=0.05, error=0.1, drop=0.1, seed=1)
    assert children(cloud) == {f"HD_{number}": 45 for number in range(25)}
    assert {entry["fault"] for entry in azure.requests()} == {None, "throttle", "error", "drop"}


@pytest.mark.parametrize("status", [403, 500])
def test_an_experiment_that_cannot_be_read_is_named(cloud, azure, status):
    azure.write_history([sweep("good", 2, experiment="open"), sweep("bad", 3, experiment="closed")])
    azure.fault(path=experiment_id(azure, "closed"), error=1, status=status)
    done = report(cloud, "--sweeps", check=False)
    assert done.returncode == 3
    complaint = f"ould not read from ws the experiment closed: Azure answered {status}"
    assert (complaint in done.stderr, complaint in done.stdout, "good" in done.stdout) == (True, True, True)
    page = report(cloud, "--sweeps", "--offline", "--format", "html", check=False).stdout
    assert ("incomplete" in page, "the experiment closed" in page) == (True, True)
    azure.clear_faults()
    assert children(cloud) == {"good": 2, "bad": 3}


def test_without_azure_what_is_stored_is_reported_as_old(cloud, azure):
    azure.write_history([sweep("HD", 2)])
    cloud.become("stranger")
    assert "Azure answered 403" in cloud.refusal("stint", "usage", "--sweeps")[1]
    assert "nothing of ws is stored" in cloud.refusal("stint", "usage", "--sweeps", "--offline")[1]
    everything = report(cloud, check=False)
    assert (everything.returncode, "from ws anything: Azure answered 403" in everything.stderr) == (3, True)
    cloud.become("reader")
    whole = report(cloud, "--sweeps", "--format", "csv").stdout
    cloud.become("stranger")
    old = report(cloud, "--sweeps", "--format", "csv", check=False)
    assert (old.returncode, old.stdout, "from ws anything after 20" in old.stderr) == (3, whole, True)


def test_prices_that_cannot_be_read_are_unknown_until_they_can(cloud, azure):
    azure.write_history([sweep("HD"), run("HD_0", parent="HD")])
    azure.fault(path="vmSizes", error=1, status=403)
    assert children(cloud) == {"HD": 1}
    done = report(cloud, "--sweeps", "--long", check=False)
    assert (done.returncode, "could not read from ws the list prices" in done.stderr) == (3, True)
    assert column(cloud, "estimated_cost_usd", "--sweeps", "--long", check=False) == {"HD": None}
    azure.clear_faults()
    assert column(cloud, "estimated_cost_usd", "--sweeps", "--long") == {"HD": F16S}
    azure.fault(path="vmSizes", error=1, status=403)
    assert column(cloud, "estimated_cost_usd", "--sweeps", "--long") == {"HD": F16S}


def test_what_is_deleted_in_azure_was_still_paid_for(cloud, azure):
    began = time.time() - HOUR
    for name in ("run", "experiment"):
        azure.write_history([run(name, began, None, sweep=True, experiment=f"of-{name}")])
        azure.write_history(
            [run(f"{name}_0", began, None, parent=name), run(f"{name}_1", began + 60, 0.5, parent=name)]
        )
    before = column(cloud, "estimated_cost_usd", "--sweeps", "--long")
    azure.write_history(delete=["run", "run_0", "of-experiment"])
    cloud.run("stint", "compute", "delete", "--yes", "f16s")
    after = rows(cloud, "--sweeps", "--long")
    assert {name: (row["estimated_cost_usd"], row["state"]) for name, row in after.items()} == {
        name: (cost, "Deleted") for name, cost in before.items()
    }
    assert before["run"] >= 1.5 * F16S


def test_two_at_once_take_turns(cloud, azure):
    azure.write_history([sweep("HD", 450)])
    azure.latency(0.05)
    both = [cloud.start("stint", "usage", "--sweeps", "--format", "csv") for _ in range(2)]
    first, second = (process.communicate() for process in both)
    assert (first == second, first[0].endswith(",450\n"), runs_fetched(azure)) == (True, True, 451)


def test_progress_is_only_for_a_terminal(cloud, azure):
    azure.write_history([sweep("HD", 4), sweep("more", experiment="more")])
    assert "ws: read 2 of 2 experiments, 6 runs" in cloud.at_terminal("stint", "usage", "--sweeps")
    assert report(cloud, "--sweeps", "--refresh").stderr == ""


def test_the_store_has_no_secret_and_says_when_it_is_damaged(cloud, azure):
    azure.write_history([sweep("HD", 4)])
    report(cloud, "--sweeps")
    (store,) = cloud.home.glob("usage/*.db")
    assert [secret for secret in azure.secrets() if secret.encode() in store.read_bytes()] == []
    store.write_bytes(b"junk" * 1000)
    assert "is damaged" in (message := cloud.refusal("stint", "usage", "--sweeps")[1])
    assert "remove it" in message
    store.unlink()
    assert children(cloud) == {"HD": 4}
