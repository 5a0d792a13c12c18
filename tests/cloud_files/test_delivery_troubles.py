"""Full disks, outages and lost storage delay results, and never damage or drop them."""

import shutil
import sqlite3

import pytest
from harness import wait_for
from laptops import COMPLETED, await_text, contents, on_small_disk, play, texts, until, write
from local.disks import full


def await_obstacle(site, job):
    wait_for(lambda: site.queue(job, "%T %r") == "COMPLETING CannotDeliverFiles", 60)
    return site.queue(job, "%R")


def test_a_full_disk_keeps_the_job_completing_until_there_is_room(laptop):
    with on_small_disk(laptop, 24) as disk:
        write(disk, {"model.bin": b"\1" * 3_000_000, "table": "head\n"})
        work = "head -c 5000000 /dev/zero > model.bin; seq 30000; seq 30000 >> table"
        job = laptop.submit("-o", "log", "--wrap", f"echo began; {until('go')}; {work}")
        follower = laptop.submit("-d", f"afterok:{job}", "-o", "size", "--wrap", "wc -c < model.bin")
        await_text(laptop, "log", "began")
        with full(disk):
            laptop.open_gate()
            assert "No space left on device" in await_obstacle(laptop, job)
            assert (disk / "model.bin").read_bytes() == b"\1" * 3_000_000
            assert (laptop.read("log"), laptop.read("table")) == ("began\n", "head\n")
            laptop.run("stint", "controller", "stop")
            assert laptop.queue(follower, "%T %r") == "PENDING Dependency"
        assert [laptop.await_end(one) for one in (job, follower)] == [[COMPLETED]] * 2
        numbers = "".join(f"{number}\n" for number in range(1, 30001))
        assert (laptop.read("log"), laptop.read("table")) == (f"began\n{numbers}", f"head\n{numbers}")
        assert laptop.read("size") == "5000000\n"
        assert sorted(contents(disk)) == ["go", "log", "model.bin", "size", "table"]


def test_output_waits_for_its_place_to_be_mended(ml_laptop):
    job = ml_laptop.submit("-o", "../logs/out", "--wrap", f"{until('go')}; echo kept; touch result")
    ml_laptop.await_file("../logs/out")
    shutil.rmtree(ml_laptop.work / "../logs")
    write(ml_laptop.work, {"../logs": "in the way", "go": ""})
    assert "logs/out" in await_obstacle(ml_laptop, job)
    ml_laptop.await_file("result")
    (ml_laptop.work / "../logs").unlink()
    assert ml_laptop.await_end(job) == [COMPLETED]
    assert ml_laptop.read("../logs/out") == "kept\n"


def test_scancel_gives_up_on_a_delivery_and_fetch_makes_up_for_it(ml_laptop):
    elsewhere = ml_laptop.work.parent / "elsewhere"
    with on_small_disk(ml_laptop, 1):
        job = ml_laptop.submit("--wrap", "head -c 5000000 /dev/zero > model.bin")
        await_obstacle(ml_laptop, job)
        ml_laptop.run("scancel", job)
        assert ml_laptop.await_end(job)[0].startswith("CANCELLED")
        assert f"'stint fetch {job}'" in ml_laptop.account(job, "SystemComment", "-X")[0]
        ml_laptop.run("stint", "fetch", job, elsewhere)
    assert (elsewhere / "model.bin").read_bytes() == bytes(5_000_000)


def test_output_that_is_emptied_or_removed_here_gets_no_hole(ml_laptop):
    job = ml_laptop.submit("-o", "out", "--wrap", f"echo one; {until('next')}; echo two; {until('go')}; echo three")
    await_text(ml_laptop, "out", "one")
    write(ml_laptop.work, {"out": "", "next": ""})
    await_text(ml_laptop, "out", "two")
    assert ml_laptop.read("out") == "two\n"
    (ml_laptop.work / "out").unlink()
    ml_laptop.open_gate()
    assert (ml_laptop.await_end(job), ml_laptop.read("out")) == ([COMPLETED], "three\n")


@pytest.mark.parametrize("trouble", [{"outage": True}, {"error": 1, "status": 403}], ids=["outage", "refusal"])
def test_trouble_with_storage_ends_no_job(laptop, azure, trouble, tmp_path):
    # The node sees this folder, so it can be told and heard while storage is down.
    script = f"echo began; {until(f'{tmp_path}/go')}; srun echo result > result; echo ended; touch {tmp_path}/ended"
    job = laptop.submit("--wrap", script)
    await_text(laptop, f"slurm-{job}.out", "began")
    azure.fault(services=["storage"], **trouble)
    (tmp_path / "go").touch()
    wait_for((tmp_path / "ended").exists)
    mark = len(azure.requests())
    wait_for(lambda: len(azure.requests(mark, service="storage", method="PUT")) > 6, 60)
    azure.clear_faults()
    assert laptop.await_end(job, 120) == [COMPLETED]
    assert (laptop.read("result"), laptop.read(f"slurm-{job}.out")) == ("result\n", "began\nended\n")


def test_a_job_that_could_outlast_its_link_is_refused(laptop, azure):
    azure.configure(storage_keys=False)
    assert "ask for at most 6 days" in laptop.refusal("sbatch", "-t", "7-0", "--wrap", "true")[1]
    write(laptop.work, {"in": "by delegation\n"})
    assert play(laptop, "tee out < in", "-t", "6-0") == laptop.read("out") == "by delegation\n"


def test_a_job_fails_rather_than_run_with_damaged_files(ml_laptop, azure):
    write(ml_laptop.work, {"data": "the right bytes"})
    job = ml_laptop.submit("--hold", "--wrap", "cat data")
    for name in azure.blobs():
        path = name.partition("/")[2]
        if "/stint/files/" in name and azure.blob("GET", path).body == b"the right bytes":
            azure.blob("PUT", path, b"the wrong bytes")
    ml_laptop.run("scontrol", "release", job)
    assert ml_laptop.await_end(job)[0].startswith("FAILED")
    assert "is damaged in storage" in ml_laptop.read(f"slurm-{job}.out")


def test_files_go_up_again_after_someone_empties_the_storage(ml_laptop, azure):
    write(ml_laptop.work, {"data": "x"})
    play(ml_laptop, "true")
    ml_laptop.run("stint", "controller", "stop")
    for name in azure.blobs():
        if "/stint/" in name:
            azure.blob("DELETE", name.partition("/")[2])
    assert play(ml_laptop, "cat data") == "x"


def test_fetch_gets_results_again(laptop):
    write(laptop.work, {"table": "head\n", "untouched": "x"})
    script = "mkdir -p parts; echo $SLURM_ARRAY_TASK_ID | tee -a table > parts/$SLURM_ARRAY_TASK_ID"
    job = laptop.submit("-a", "1-2", "--exclusive", "-o", "/dev/null", "--wrap", script)
    assert laptop.await_end(job) == [COMPLETED] * 2
    before = contents(laptop.work)
    shutil.rmtree(laptop.work / "parts")
    laptop.run("stint", "controller", "stop")
    for _ in range(2):
        assert laptop.run("stint", "fetch", job).stderr == ""
        assert contents(laptop.work) == before
        laptop.run("stint", "fetch", job, "../all")
        assert sorted(contents(laptop.work / "../all")) == ["parts", "parts/1", "parts/2", "table"]
        assert sorted(laptop.read("../all/table").split()) == ["1", "2", "head"]
    laptop.run("stint", "fetch", f"{job}_2", "../one")
    assert texts(laptop.work / "../one/parts", "*") == {"2": "2\n"}


def test_fetch_says_why_it_cannot(ml_laptop):
    ml_laptop.run("sbatch", "--wait", "-M", "local", "--wrap", "true")
    play(ml_laptop, "true")
    reasons = {"1": "did not work in a copy", "2": "no results are stored", "9": "no such job"}
    for job, reason in reasons.items():
        assert reason in ml_laptop.refusal("stint", "fetch", job)[1]


def test_storage_is_pruned_once_nothing_has_used_it_for_a_week(ml_laptop, azure):
    def objects():
        return {name for name in azure.blobs() if "/stint/files/" in name and not name.endswith("/mark")}

    write(ml_laptop.work, {"data": "x"})
    play(ml_laptop, "echo result > result", "--exclusive")
    wait_for(lambda: not [name for name in azure.blobs() if "/mail/" in name])
    ml_laptop.run("stint", "controller", "stop")
    # An object's name says when it was made.
    prefix = next(iter(objects())).partition("/")[2].rsplit("/", 2)[0]
    azure.blob("PUT", f"{prefix}/home/1-abandoned", b"from 1970")
    with sqlite3.connect(ml_laptop.home / "files.db") as index:
        index.execute("UPDATE results SET used = used - 8 * 86400e6")
    index.close()
    ml_laptop.run("sinfo")
    wait_for(lambda: not any(name.endswith("abandoned") for name in objects()))
    assert "no results are stored" in ml_laptop.refusal("stint", "fetch", 1)[1]
    assert play(ml_laptop, "cat data result") == "xresult\n"


def test_a_node_that_is_lost_as_its_job_ends_loses_no_output(ml_laptop, azure):
    job = ml_laptop.submit("-o", "log", "--wrap", f"echo began; {until('go')}; echo ended")
    await_text(ml_laptop, "log", "began")
    azure.outage(services=["storage"], method="PUT", path=r"\.state$")
    write(ml_laptop.work, {"go": ""})
    wait_for(lambda: azure.requests(fault="outage"), 60)
    ml_laptop.engine.preempt(job)
    azure.clear_faults()
    assert ml_laptop.await_end(job) == [COMPLETED]
    assert ml_laptop.read("log") == "began\nended\n"
