"""Azure cannot be reached for a while, or stops accepting a token."""

import pytest
from access_steps import await_text, forget_freshness, give_nodes, start_gated, submit_waiting
from harness import wait_for

OLD = "may be old"


def test_listings_answer_and_say_that_they_are_old(cloud, azure):
    job = submit_waiting(cloud)
    listings = {("squeue", "-ho", "%i"): job, ("sacct", "-nPXo", "JobID"): job, ("sinfo", "-hp", "f2s", "-o%R"): "f2s"}
    for command in listings:
        assert cloud.run(*command).stderr == ""
    azure.outage()
    for command in listings:  # each may have heard from Azure a moment before
        wait_for(lambda command=command: OLD in cloud.run(*command).stderr)
    for _ in ("the same controller", "a new one"):
        for command, expected in listings.items():
            done = cloud.run(*command)
            assert (done.stdout.strip(), OLD in done.stderr) == (expected, True), done
        forget_freshness(cloud)
    azure.outage(False)
    wait_for(lambda: cloud.run("squeue").stderr == "")


@pytest.mark.parametrize("command", [["squeue"], ["sinfo"], ["sbatch", "--wrap", "touch ran"]], ids=lambda c: c[0])
def test_a_workspace_never_reached_is_an_error_and_not_an_empty_list(cloud, azure, command):
    azure.outage()
    assert "cannot reach" in cloud.refusal(*command)[1]
    assert cloud.out("sacct", "-nM", "local") == ""


@pytest.mark.parametrize("restarted", [False, True], ids=["warm", "after a restart"])
def test_a_job_waits_here_and_runs_afterwards(cloud, azure, restarted):
    cloud.run("sinfo")
    if restarted:
        forget_freshness(cloud)
    azure.outage()
    done = cloud.run("sbatch", "--parsable", "--wrap", "echo once >>runs")
    job = done.stdout.strip()
    assert "waits on this machine" in done.stderr
    assert "cannot reach" in done.stderr
    assert (cloud.queue(job), azure.jobs()) == ("PENDING", [])
    azure.outage(False)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert cloud.read("runs") == "once\n"


def test_scancel_takes_effect_afterwards(cloud, azure):
    cloud.keep_warm(0)
    running, waiting = start_gated(cloud), submit_waiting(cloud, command="touch ran")
    names = [cloud.azure_name(job) for job in (running, waiting)]
    azure.outage()
    unsent = cloud.submit("--wrap", "touch ran")
    cloud.run("scancel", running, waiting, unsent)
    forget_freshness(cloud)
    assert [azure.job(name)["status"] for name in names] == ["Running", "Queued"]
    azure.outage(False)
    for job in (running, waiting, unsent):
        assert cloud.await_end(job)[0].startswith("CANCELLED")
    assert azure.await_status(names[1])["status"] == "Canceled"
    azure.await_status(names[0])
    give_nodes(cloud)
    assert (len(azure.jobs()), (cloud.work / "ran").exists()) == (2, False)


def test_a_job_that_ends_during_an_outage_keeps_its_result(cloud, azure):
    job = start_gated(cloud, then="echo last words; touch ended; exit 3")
    azure.outage()
    cloud.open_gate()
    cloud.await_file("ended")
    mark = len(azure.requests())
    wait_for(lambda: azure.requests(mark, service="storage", method="PUT"))
    azure.outage(False)
    assert cloud.await_end(job) == ["FAILED|3:0"]
    assert cloud.read(f"slurm-{job}.out") == "last words\n"


def test_local_jobs_do_not_wait_for_azure(cloud, azure):
    submit_waiting(cloud)
    azure.latency(60)
    cloud.env["STINT_CLUSTER"] = "local"
    done = cloud.run("sbatch", "--wait", "--wrap", "true", timeout=30)
    assert done.stderr == ""


def test_tokens_and_storage_links_expire_in_the_middle_of_a_job(cloud, azure, unshared):
    steps = f"cd {cloud.work}; echo first; until [ -e go ]; do sleep 0.05; done; echo second; exit 4"
    job = cloud.submit("--wrap", steps, cwd=unshared)
    output = unshared / f"slurm-{job}.out"
    await_text(cloud, output, "first\n")
    azure.expire_tokens(sas=True)
    cloud.open_gate()
    assert cloud.await_end(job) == ["FAILED|4:0"]
    assert cloud.read(output) == "first\nsecond\n"
    azure.expire_tokens(sas=True)
    assert cloud.run("sbatch", "--wait", "--wrap", "true").stderr == ""
    assert azure.requests(status=401)


def test_a_listing_does_not_wait_for_ever_for_an_answer(cloud, azure):
    job = submit_waiting(cloud)
    azure.fault(services=["history"], latency=200)
    forget_freshness(cloud)
    done = cloud.run("squeue", "-ho", "%i")
    assert (done.stdout.strip(), OLD in done.stderr) == (job, True)
