from driving import drive, final_account
from harness import alive, wait_for


def test_one_job_returns_its_result(site):
    seen = drive(site, "use_submitit.py", "single")
    job = seen["job"]
    assert seen["result"] == {"primes": 1229, "job": job}
    assert seen["state"] == "COMPLETED"
    assert final_account(site, job, "JobName,Timelimit,ReqMem", "-X") == ["primes|00:10:00|1G"]
    assert site.account(job, "JobID,State") == [f"{job}{step}|COMPLETED" for step in ("", ".batch", ".0")]


def test_array_returns_a_result_for_each_task(site):
    seen = drive(site, "use_submitit.py", "array")
    array = seen["jobs"][0].partition("_")[0]
    tasks = [f"{array}_{index}" for index in range(3)]
    assert seen["jobs"] == tasks
    assert [result["job"] for result in seen["results"]] == tasks
    assert [result["primes"] for result in seen["results"]] == [4, 25, 168]
    assert sorted(final_account(site, array, "JobID,State", "-X")) == [f"{task}|COMPLETED" for task in tasks]


def test_exception_fails_the_job_and_reaches_the_caller(site):
    seen = drive(site, "use_submitit.py", "failure")
    assert "ValueError: math domain error" in seen["error"]
    assert seen["state"] == "FAILED"
    assert final_account(site, seen["job"], "State,ExitCode", "-X") == ["FAILED|1:0"]


def test_cancel_ends_a_task_that_ignores_sigterm(site):
    seen = drive(site, "use_submitit.py", "cancel")
    assert seen["state"].startswith("CANCELLED")
    wait_for(lambda: not alive(seen["pid"]), 60)
    assert final_account(site, seen["job"], "State", "-X") == [f"CANCELLED by {site.out('id', '-u')}"]


def test_usr2_checkpoints_and_requeues(site):
    seen = drive(site, "use_submitit.py", "requeue")
    assert seen["result"] == {"total": 338350, "resumed_at": 50, "restarts": "1"}
    assert final_account(site, seen["job"], "State,ExitCode", "-X") == ["COMPLETED|0:0"]
    assert site.account(seen["job"], "State", "-X", "--duplicates") == ["REQUEUED", "COMPLETED"]
