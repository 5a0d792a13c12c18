from driving import drive, final_account


def test_two_workers_share_a_sum(site):
    seen = drive(site, "use_dask.py", "slurm")
    assert sum(result["sum"] for result in seen["results"]) == 333_833_500
    assert sorted(result["job"] for result in seen["results"]) == sorted(seen["submitted"])
    assert len(set(seen["submitted"])) == 2
    for job in seen["submitted"]:
        assert final_account(site, job, "JobName,AllocCPUS,ReqMem,Timelimit", "-X") == ["dask-worker|1|954M|00:30:00"]
        # Closing both tells a worker to leave and cancels its job; either may win.
        assert site.account(job, "State", "-X")[0].split()[0] in {"CANCELLED", "COMPLETED"}
        assert "Registered to" in (site.work / f"logs/dask-worker-{job}.err").read_text()
