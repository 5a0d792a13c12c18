from driving import drive, final_account


def test_apps_run_in_an_srun_step(site):
    seen = drive(site, "use_parsl.py", "slurm")
    [job] = seen["jobs"]
    assert seen["result"] == {"sum": 385, "job": job, "step": "0"}
    assert seen["states"] == ["RUNNING"]
    # Parsl asks for the whole node, and cancels its block when it is done.
    cancelled = f"CANCELLED by {site.out('id', '-u')}"
    assert final_account(site, job, "State,AllocCPUS,Timelimit", "-X") == [f"{cancelled}|2|00:10:00"]
    assert site.account(job, "JobID") == [job, f"{job}.batch", f"{job}.0"]
