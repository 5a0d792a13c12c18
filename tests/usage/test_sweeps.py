"""`stint usage --sweeps`: its rows, and where they go."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from azure_harness import TESTS, emulator_command, loopback_only
from harness import require
from histories import COLUMNS, DAY, F16S, HBV2, HOUR, JANUARY, at, column, csv_rows, report, rows, run, sweep


def test_every_row_of_the_sdks_loop_is_the_same(tmp_path):
    require(subprocess.run(loopback_only(["true"])).returncode == 0, "network namespaces")
    require("STINT_AZURE_V1_PREFIX" in os.environ, "the judges that ./dev test installs")
    here = Path(__file__).parent
    judge = Path(os.environ["STINT_AZURE_V1_PREFIX"], "bin/python")
    program = ["env", f"PYTHONPATH={TESTS}:{here}", sys.executable, here / "programs/compare_with_loop.py", judge]
    env = os.environ | {"HOME": str(tmp_path), "AZURE_CORE_COLLECT_TELEMETRY": "false"}
    command = loopback_only(emulator_command("--", *program))
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "internal error" not in done.stderr


def test_dates_and_durations_are_as_pandas_writes_them(cloud, azure):
    known = []
    for start, seconds in (
        ("2024-01-01T00:00:00", 60),
        ("2024-01-02T03:04:05", 0),
        ("2024-01-03T03:04:05.120", 0.000001),
        ("2024-01-04T03:04:05.000007", 86400.5),
    ):
        end = pd.Timestamp(start) + pd.Timedelta(microseconds=round(seconds * 1e6))
        name = f"HD_{len(known)}"
        azure.write_history([sweep(name, started=None, record={"startTimeUtc": start, "endTimeUtc": end.isoformat()})])
        known.append((pd.Timestamp(start), "other-work", name, float(seconds), 0))
        expected = pd.DataFrame(known, columns=COLUMNS).to_csv(index=False)
        assert report(cloud, "--sweeps", "--format", "csv", zone="Asia/Tokyo").stdout == expected


def test_an_empty_workspace_has_only_the_header(cloud):
    assert report(cloud, "--sweeps", "--format", "csv").stdout == ",".join(COLUMNS) + "\n"
    assert report(cloud, "--sweeps", "--format", "json").stdout == "[]\n"
    assert report(cloud, "--sweeps").stdout.split() == [*COLUMNS, "name"]


def test_the_long_report_prices_the_trials_and_not_the_sweep(cloud, azure):
    azure.write_history(
        [
            run("HD", hours=100, sweep=True, compute="hbv2", principal="alice"),
            run("HD_0", hours=2, parent="HD", nodes=3),
            run("HD_1", JANUARY + 10 * HOUR, parent="HD", status="Failed"),
            run("HD_2", JANUARY + 20 * HOUR, hours=0.5, parent="HD", status="Canceled"),
            {"name": "HD_3", "parent": "HD", "status": "Queued"},
            run("HD_preparation", JANUARY + 30 * HOUR, hours=0.25, parent="HD"),
            run("logged", parent="HD_0", record={"runType": None, "compute": None, "computeRequest": None}),
        ]
    )
    hours = 6 + 1 + 0.5 + 0.25
    watts = 2 * 240 * 0.75 + 456 * 0.284
    idle = 6 * 2 / 60
    assert rows(cloud, "--sweeps", "--long")["HD"] == pytest.approx(
        {
            "start_date": "2024-01-10",
            "experiment": "other-work",
            "run_id": "HD",
            "duration": 360_000,
            "n_child_runs": 5,
            "state": "Completed",
            "user": cloud.env["AZURE_CLIENT_ID"],
            "compute": "hbv2",
            "trials_completed": 1,
            "trials_failed": 1,
            "trials_cancelled": 1,
            "trials_unfinished": 1,
            "node_hours": hours,
            "cpu_hours": 120 * hours,
            "gpu_hours": 0,
            "estimated_cost_usd": hours * HBV2,
            "failed_cost_usd": HBV2,
            "cancelled_cost_usd": HBV2 / 2,
            "idle_cost_usd": idle * HBV2,
            "failed_node_hours": 1,
            "cancelled_node_hours": 0.5,
            "idle_node_hours": idle,
            "unpriced_node_hours": 0,
            "energy_kwh": watts * hours / 1000,
            "co2_kg": watts * hours / 1000 * 1.14 * 0.396,
            "energy_source": "estimated",
            "lower_bounds": None,
            "name": None,
        }
    )


def test_gpus_and_spot_nodes(cloud, azure):
    azure.set_compute("a100", size="Standard_NC24ads_A100_v4")
    azure.set_compute("f16s", priority="LowPriority")
    azure.write_history([sweep("gpu", compute="a100"), run("gpu_0", hours=2, parent="gpu", nodes=2)])
    azure.write_history([sweep("spot"), run("spot_0", parent="spot")])
    found = rows(cloud, "--sweeps", "--long")
    watts = 0.75 * (300 + 2 * 240 * 24 / 96) + 220 * 0.284
    assert [found["gpu"][name] for name in ("gpu_hours", "energy_kwh")] == pytest.approx([4, 4 * watts / 1000])
    listed = json.loads(cloud.out("stint", "compute", "show", "f16s", "--format", "json"))
    assert 0 < found["spot"]["estimated_cost_usd"] < F16S
    assert found["spot"]["estimated_cost_usd"] in listed.values()


def test_a_sweep_in_a_pipeline_or_in_another_is_charged_once(cloud, azure):
    step = {"runType": "azureml.StepRun", "compute": None, "computeRequest": None}
    azure.write_history(
        [
            run("pipeline", hours=9, record={"runType": "azureml.PipelineRun"}),
            run("step", hours=9, parent="pipeline", record=step),
            run("outer", hours=9, parent="step", sweep=True),
            run("outer_0", hours=5, parent="outer", record={"runType": "azureml.PipelineRun"}),
            run("train", hours=2, parent="outer_0", record=step),
            run("outer_1", hours=5, parent="outer", sweep=True),
            run("outer_1_0", hours=3, parent="outer_1"),
            run("notebook", hours=50, record=dict.fromkeys(("runType", "target", "compute", "computeRequest"))),
        ]
    )
    assert column(cloud, "node_hours", "--sweeps", "--long") == {"outer": 2, "outer_1": 3}
    assert column(cloud, "node_hours", "--by", "experiment") == {"other-work": 5}


def test_a_running_sweep_has_no_duration_but_a_cost_so_far(cloud, azure):
    began = time.time() - 2 * HOUR
    azure.write_history([run("HD", began, None, sweep=True), run("HD_0", began, None, parent="HD")])
    azure.write_history([run("stuck", hours=None, sweep=True), run("stuck_0", hours=None, parent="stuck")])
    found = rows(cloud, "--sweeps", "--long")
    assert (found["HD"]["duration"], found["HD"]["state"], found["HD"]["trials_unfinished"]) == (None, "Running", 1)
    assert 2 <= found["HD"]["node_hours"] <= (time.time() - began) / HOUR
    assert found["stuck"]["node_hours"] == 21 * 24
    assert rows(cloud, "--sweeps", "--long", "--offline") == found


def test_filters_pick_whole_sweeps(cloud, azure):
    azure.write_history(
        [
            sweep("early", started=at("2024-01-31T23:00"), experiment="Vision", principal="alice"),
            run("early_0", at("2024-01-31T23:00"), 4, parent="early", status="Failed"),
            sweep("late", started=at("2024-02-01T00:00"), compute="hbv2", status="Canceled"),
        ]
    )
    for options, expected in (
        (["--until", "2024-02"], {"early": 4}),
        (["--since", "2024-02"], {"late": 0}),
        (["-e", "vision,none"], {"early": 4}),
        (["--user", cloud.env["AZURE_CLIENT_ID"]], {"early": 4}),
        (["--compute", "HBV2"], {"late": 0}),
        (["--state", "completed"], {"early": 4}),
    ):
        assert column(cloud, "node_hours", "--sweeps", "-l", *options) == expected, options
    assert column(cloud, "node_hours", "--sweeps", "--by", "month") == {"2024-01": 1, "2024-02": 3}


def test_names_stay_text(cloud, azure):
    names = ['=HYPERLINK("x")', "+1", "@a", 'a,"b"\nc', "\x1b[2Jü"]
    azure.write_history([sweep(name, started=JANUARY + DAY * day, experiment=name) for day, name in enumerate(names)])
    cells = csv_rows(report(cloud, "--sweeps", "--format", "csv").stdout)[1:]
    assert [row[1] for row in cells] == [row[2] for row in cells] == [f"'{name}" for name in names[:3]] + names[3:]
    assert list(rows(cloud, "--sweeps")) == names
    table = report(cloud, "--sweeps").stdout.splitlines()
    last_column = {line.rindex("  ") for line in table}
    assert (len(table), len(last_column), "\x1b" in table[-1]) == (6, 1, False)


def test_the_output_file_is_whole_or_untouched(cloud, azure):
    azure.write_history([sweep("HD", 2)])
    target = cloud.work / "out.csv"
    target.write_text("before")
    assert cloud.refusal("stint", "usage", "--sweeps", "--offline", "-o", target)[0] == 1
    assert target.read_text() == "before"
    with target.open() as reader:
        assert report(cloud, "--sweeps", "-o", target).stdout == ""
        assert reader.read() == "before"
    assert target.read_text() == report(cloud, "--sweeps", "--format", "csv").stdout
    assert os.listdir(cloud.work) == ["out.csv"]
    mark = len(azure.requests())
    assert "No such file" in cloud.refusal("stint", "usage", "--sweeps", "-o", "absent/out.csv")[1]
    assert azure.requests(mark) == []


def test_which_workspace_is_meant(cloud, azure):
    azure.write_history([sweep("first")])
    azure.write_history([sweep("second")], "ws2")
    known = azure.description["workspaces"]["ws2"]
    (cloud.work / ".azureml").mkdir()
    (cloud.work / ".azureml/config.json").write_text(
        json.dumps({"subscription_id": known["SUBSCRIPTION"], "resource_group": "rg2", "workspace_name": "ws2"})
    )
    assert list(rows(cloud, "--sweeps")) == ["first"]
    assert list(rows(cloud, "--sweeps", "--config", ".")) == ["second"]
    del cloud.env["SUBSCRIPTION"]  # as on a compute instance
    (cloud.work / "below").mkdir()
    assert list(rows(cloud, "--sweeps", cwd=cloud.work / "below")) == ["second"]
    cloud.configure_workspace(name="lab")
    assert list(rows(cloud, "--sweeps", "-M", "lab")) == ["first"]
    assert list(rows(cloud, "--sweeps", "-M", "all")) == ["first", "second"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--sweeps", "the cluster local is not one"),
        ("--sweeps -M local", "-M names none"),
        ("-M nowhere", "No cluster 'nowhere'"),
        ("--by colour", "not 'colour'"),
        ("--by day,month", "only one of day, week and month"),
        ("--by=", "--by needs a value"),
        ("--since 2024-02-30", "not '2024-02-30'"),
        ("--since 2024", "not '2024'"),
        ("--since 2024-02-01 --until 2024-02-01", "must be later"),
        ("--state lost", "not 'lost'"),
        ("--format xml", "table, json, csv or html"),
        ("--sweeps -A lab", "a sweep has no account"),
        ("--offline --refresh", "mutually exclusive"),
        ("--prices absent.csv", "No such file"),
        ("--config absent.json", "No such file"),
        ("sweeps", "unexpected argument"),
    ],
)
def test_refusals(site, options, message):
    assert message in site.refusal("stint", "usage", *options.split())[1]
