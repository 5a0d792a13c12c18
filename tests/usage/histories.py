"""What the tests of `stint usage` have in common."""

import csv
import io
import json
from datetime import UTC, datetime

COLUMNS = ["start_date", "experiment", "run_id", "duration", "n_child_runs"]
HOUR = 3600
DAY = 24 * HOUR
JANUARY = datetime(2024, 1, 10, tzinfo=UTC).timestamp()
# The emulator's list prices.
F2S, F16S, HBV2 = 0.085, 0.677, 3.6


def at(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def run(name, started=JANUARY, hours=1, **more):
    """For `Emulator.write_history`. With no hours it has not ended."""
    ending = {"status": "Running"} if hours is None else {"ended": started + hours * HOUR}
    return {"name": name, "started": started, **ending, **more}


def sweep(name, trials=0, started=JANUARY, **more):
    return {"name": name, "sweep": True, "started": started, "trials": trials, **more}


def report(site, *options, zone="UTC", **how):
    return site.run("stint", "usage", *options, env={"TZ": zone}, **how)


def rows(site, *options, **how):
    """Each row of the JSON, by its sweep or else by its first column."""
    listed = json.loads(report(site, "--format", "json", *options, **how).stdout)
    return {row.get("run_id") or next(iter(row.values())): row for row in listed}


def column(site, name, *options, **how):
    return {key: row[name] for key, row in rows(site, *options, **how).items()}


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def runs_fetched(azure, since=0):
    return sum(entry.get("items", 0) for entry in azure.requests(since) if "/runs" in entry["path"])


def without_lingering(azure):
    """So that no node is ever idle."""
    for compute in ("f2s", "f16s", "hbv2"):
        azure.set_compute(compute, node_idle_time="PT0S")
