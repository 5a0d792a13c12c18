"""Runs under the emulator, with only loopback: the SDK's loop and an interrupted sync must give the same rows."""

import json
import os
import subprocess
import sys
from datetime import datetime
from pathlib import Path

import pandas as pd
from azure_harness import Emulator
from harness import STINT, wait_for
from histories import COLUMNS, JANUARY, sweep

SPELLINGS = [
    *(f"2023-05-30T08:04:15{'.8738406'[: digits + 1] if digits else ''}+00:00" for digits in range(8)),
    "2022-05-13T22:02:32.9114739Z",
    "2024-04-08T02:14:49.894Z",
    "2021-02-07T06:39:33.034036Z",
    "2021-03-10T21:21:07",
    "2021-03-10T21:21:07.9999999+00:00",
]
NO_VALUE = "0001-01-01T00:00:00+00:00"
# What the loop cannot give, and the number of its children.
BEYOND_THE_LOOP = {"running": 3, "waiting": 0, "no_value": 0, "nested": 4, "archived": 2, "in_archive": 2}


def history() -> list[dict[str, object]]:
    runs = [sweep(f"HD_{count}", count, experiment="paging") for count in (0, 1, 49, 50, 51, 100, 260)]
    runs += [sweep(f"HD_many_{number}", 1, experiment="many", started=JANUARY + number * 0.37) for number in range(60)]
    runs += [{"name": f"script_{number}", "experiment": f"scripts-{number}"} for number in range(55)]
    for number, start in enumerate(SPELLINGS):
        end = "2025" + SPELLINGS[number - 1][4:]
        runs.append(
            sweep(f"HD_spelt_{number}", 2, experiment="Spelt", record={"startTimeUtc": start, "endTimeUtc": end})
        )
    return [
        *runs,
        {"name": "HD_1_preparation", "parent": "HD_1", "record": {"runType": "preparation"}},
        {"name": "grandchild", "parent": "HD_1_0"},
        sweep("by_source", 2, record={"runType": None}),
        sweep("failed", 2, status="Failed"),
        sweep("archived", 2),
        sweep("running", 3, status="Running"),
        {"name": "waiting", "sweep": True, "status": "Queued"},
        sweep("no_value", 0, status="Canceled", record={"startTimeUtc": NO_VALUE, "endTimeUtc": NO_VALUE}),
        {"name": "pipeline", "record": {"runType": "azureml.PipelineRun"}},
        sweep("nested", 4, parent="pipeline"),
        sweep("in_archive", 2, experiment="old"),
    ]


azure = Emulator.current()
azure.configure(run_page=50)
azure.write_history(history(), archive=["old", "archived", "HD_49_7"])

sdk = os.environ | {"PYTHONPATH": azure.sdk_environment("secret")["PYTHONPATH"]}
lines = subprocess.check_output(
    [sys.argv[1], Path(__file__).with_name("sweep_loop.py"), azure.origins["history"]], env=sdk, text=True
)
frame = pd.DataFrame([(datetime.fromisoformat(row[0]), *row[1:]) for row in map(json.loads, lines.splitlines())])
theirs = frame.to_csv(index=False, header=COLUMNS).splitlines()
assert len(theirs) == 1 + 7 + 60 + len(SPELLINGS) + 2, theirs

command = [STINT, "usage", "--sweeps", "--format", "csv"]
azure.fault(path="runs:query", latency=0.2)
mark = len(azure.requests())
with subprocess.Popen(command, stdout=subprocess.PIPE) as interrupted:
    wait_for(lambda: len(azure.requests(mark, items=50)) >= 4)
    interrupted.kill()
azure.clear_faults()
assert subprocess.run([*command, "--offline"], capture_output=True).returncode == 3

ours = subprocess.check_output(command, text=True).splitlines()
assert ours[0] == theirs[0]
assert set(theirs) <= set(ours), set(theirs) - set(ours)
assert len(ours) == len(set(ours))
assert {line.split(",")[2]: int(line.split(",")[4]) for line in set(ours) - set(theirs)} == BEYOND_THE_LOOP
