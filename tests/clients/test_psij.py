from driving import drive, final_account


def test_job_runs_and_is_listed(site):
    seen = drive(site, "use_psij.py", "slurm", "wait", "single", 1, "factor 5040; cat $PSIJ_NODEFILE")
    assert (seen["state"], seen["code"]) == ("COMPLETED", 0)
    assert seen["job"] in seen["listed"]
    [node] = final_account(site, seen["job"], "NodeList", "-X")
    assert (site.work / "stdout").read_text() == f"5040: 2 2 2 2 3 3 5 7\n{node}\n"
    assert site.account(seen["job"], "State,Timelimit", "-X") == ["COMPLETED|00:10:00"]


def test_srun_launcher_starts_every_process(site):
    seen = drive(site, "use_psij.py", "slurm", "wait", "srun", 2, "factor $((14 + SLURM_PROCID))")
    assert (seen["state"], seen["code"]) == ("COMPLETED", 0)
    assert sorted((site.work / "stdout").read_text().splitlines()) == ["14: 2 7", "15: 3 5"]
    assert final_account(site, seen["job"], "JobID,State,NTasks")[-1] == f"{seen['job']}.0|COMPLETED|2"


def test_exit_code_of_a_step_comes_back(site):
    seen = drive(site, "use_psij.py", "slurm", "wait", "srun", 1, "exit 3")
    assert (seen["state"], seen["code"]) == ("FAILED", 3)
    # PSI/J's script writes the code to a file and itself succeeds.
    assert final_account(site, seen["job"]) == ["COMPLETED|0:0", "COMPLETED|0:0", "FAILED|3:0"]


def test_cancel_ends_a_running_job(site):
    seen = drive(site, "use_psij.py", "slurm", "cancel", "single", 1, "sleep 200")
    assert seen["state"] == "CANCELED"
    assert final_account(site, seen["job"], "State", "-X") == [f"CANCELLED by {site.out('id', '-u')}"]
