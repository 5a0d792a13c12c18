"""A ledger from before there was an Azure engine."""

import sqlite3
from contextlib import closing

FORMAT_1 = ("jobs", "submissions", "steps", "earlier_runs", "accounts")


def test_it_opens_with_its_jobs_whole(cloud):
    local = {"STINT_CLUSTER": "local"}
    done = cloud.submit("-J", "done", "--array=1-2", "--wrap", "srun true; exit 3", env=local)
    held = cloud.submit("-J", "held", "--hold", "--wrap", "echo $KEPT", env=local | {"KEPT": "kept"})
    cloud.finish(done)
    history = ("sacct", "-M", "local", "-Po", "JobID,JobName,State,ExitCode,Submit,Start,End,WorkDir")
    before = cloud.out(*history)
    cloud.run("stint", "controller", "stop")
    with closing(sqlite3.connect(cloud.home / "ledger.db")) as ledger:
        tables = {name for (name,) in ledger.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
        assert tables > set(FORMAT_1)
        ledger.executescript("".join(f"DROP TABLE {name};" for name in tables - set(FORMAT_1)))
        ledger.execute("PRAGMA user_version = 1")

    assert cloud.out(*history) == before
    follower = cloud.submit("-d", f"afterok:{held}", "--wrap", "true")
    assert int(follower) > int(held)
    cloud.run("scontrol", "release", held)
    assert cloud.await_end(follower) == ["COMPLETED|0:0"]
    assert cloud.read(f"slurm-{held}.out") == "kept\n"
