"""With no flags, a job leaves the folder as it would on a cluster with a shared disk."""

import os

from engines.places import configure
from harness import wait_for
from laptops import COMPLETED, await_text, contents, on_small_disk, play, texts, until, uploaded_bytes, write


def test_the_folder_is_at_its_own_path_and_the_results_come_home(laptop):
    train = "import os\nos.mkdir('checkpoints')\nopen('checkpoints/1.pt', 'wb').write(bytes(9))\nprint('1,0.5')\n"
    write(laptop.work, {"train.py": train, "bin/tool": "#!/bin/sh\necho tool\n"})
    (laptop.work / "bin/tool").chmod(0o750)
    (laptop.work / "hollow").mkdir()
    (laptop.work / "programs").symlink_to("bin")
    os.utime(laptop.work / "train.py", (0, 1_000_000_000))
    script = "pwd -P; echo $SLURM_SUBMIT_DIR; programs/tool; ls -d hollow; stat -c %Y train.py"
    said = play(laptop, f"{script}; python train.py > results.csv")
    assert said.split() == [str(laptop.work), str(laptop.work), "tool", "hollow", "1000000000"]
    assert (laptop.read("results.csv"), (laptop.work / "checkpoints/1.pt").read_bytes()) == ("1,0.5\n", bytes(9))
    assert len(list(laptop.work.iterdir())) == 7


def test_a_path_that_the_node_cannot_make_gives_way_to_another(ml_laptop):
    with on_small_disk(ml_laptop, 8, "/sys/dev") as disk:  # nodes can make nothing there
        write(disk, {"project/in": "data\n"})
        job = ml_laptop.submit("-D", "project", "-o", "out", "--wrap", "cp in result; pwd")
        assert ml_laptop.await_end(job) == [COMPLETED]
        note, place = ml_laptop.read("project/out").splitlines()
        assert note.endswith(f"cannot have the folder at /sys/dev/project, so the job works in {place}")
        assert ml_laptop.read("project/result") == "data\n"


def test_tasks_add_to_one_table(laptop):
    rows = [f"row {number}" for number in range(100)]
    write(laptop.work, {"outputs/all.csv": "\n".join(rows) + "\n"})
    script = "echo task $((SLURM_ARRAY_TASK_ID / 2)) >> outputs/all.csv"
    job = laptop.submit("-a", "0-11", "-c", 2, "--exclusive", "--wrap", script)
    assert laptop.await_end(job) == [COMPLETED] * 12
    table = laptop.read("outputs/all.csv").splitlines()
    assert (table[:100], sorted(table[100:])) == (rows, [f"task {number // 2}" for number in range(12)])
    assert [path.name for path in (laptop.work / "outputs").iterdir()] == ["all.csv"]


def test_two_jobs_that_write_one_file_leave_both_versions(laptop):
    script = f"touch began-$SLURM_JOB_ID; {until('go')}; seq -f $SLURM_JOB_ID-%g $((SLURM_JOB_ID * 50)) > best"
    jobs = [laptop.submit("--wrap", script) for _ in range(2)]
    for job in jobs:
        laptop.await_file(f"began-{job}")
    laptop.open_gate()
    assert [laptop.await_end(job) for job in jobs] == [[COMPLETED]] * 2
    written = {job: "".join(f"{job}-{row}\n" for row in range(1, int(job) * 50 + 1)) for job in jobs}
    later = laptop.read("best")[0]
    (earlier,) = set(jobs) - {later}
    assert texts(laptop.work, "best*") == {"best": written[later], f"best.job-{earlier}": written[earlier]}
    assert f"kept as best.job-{earlier}" in laptop.read(f"slurm-{later}.out")


def test_an_edit_at_home_is_kept_beside_the_jobs_version(ml_laptop):
    write(ml_laptop.work, {"notes": "old\n", "table": "1\n", "mine": "mine\n"})
    script = f"touch began; {until('go')}; echo job > notes; echo job >> table; echo job > late; rm mine"
    job = ml_laptop.submit("--wrap", script)
    ml_laptop.await_file("began")
    write(ml_laptop.work, {"notes": "edited\n", "table": "edited\n", "late": "made here\n", "go": ""})
    assert ml_laptop.await_end(job) == [COMPLETED]
    assert texts(ml_laptop.work, "[nltm]*") == {
        "notes": "job\n",
        "notes.before-job-1": "edited\n",
        "late": "job\n",
        "late.before-job-1": "made here\n",
        "table": "edited\njob\n",
        "mine": "mine\n",
    }


def test_a_job_deletes_only_what_jobs_made_and_nobody_changed(ml_laptop):
    write(ml_laptop.work, {"own": "own", "rewritten": "own"})
    play(ml_laptop, "mkdir scratch; echo a > scratch/a; echo b > edited; echo job > rewritten")
    write(ml_laptop.work, {"edited": "by hand"})
    play(ml_laptop, "rm -r own rewritten scratch edited job-1.out")
    assert sorted(contents(ml_laptop.work)) == ["edited", "job-2.out", "own", "rewritten"]


def test_a_job_that_waited_sees_the_folder_as_it_is_then(laptop):
    write(laptop.work, {"model": "yesterday's\n", "eval.sh": "echo old", ".gitignore": "weights/\n*.out\n"})
    first = laptop.submit("--wrap", f"{until('go')}; echo new > model; mkdir weights; echo w > weights/1; echo loss")
    second = laptop.submit("-d", f"afterok:{first}", "-o", "out", "--wrap", "sh eval.sh")
    write(laptop.work, {"eval.sh": "cat model weights/* slurm-1.out", "go": ""})
    assert laptop.await_end(second) == [COMPLETED]
    assert laptop.read("out").split() == ["new", "w", "loss"]


def test_results_and_unchanged_files_do_not_go_up_again(ml_laptop, azure):
    data = os.urandom(9_000_000)
    write(ml_laptop.work, {"data": data, "twin": data})
    play(ml_laptop, "head -c 9000000 /dev/urandom > model")
    assert 9_000_000 < uploaded_bytes(azure) < 9_100_000
    mark = len(azure.requests())
    assert play(ml_laptop, "cmp data twin && wc -c < model") == "9000000\n"
    assert uploaded_bytes(azure, mark) < 100_000


def test_a_large_file_comes_home_during_the_run_and_only_whole(laptop):
    write(laptop.work, {"model.bin": b"\0old"})
    writing = f"{{ head -c 5000000 /dev/zero; touch halfway; {until('more')}; head -c 5000000 /dev/zero; }} > model.bin"
    job = laptop.submit("--wrap", f"{writing}; {until('go')}")
    laptop.await_file("halfway")
    assert (laptop.work / "model.bin").read_bytes() == b"\0old"
    laptop.open_gate("more")
    wait_for(lambda: (laptop.work / "model.bin").read_bytes() == bytes(10_000_000))
    assert laptop.queue(job) == "RUNNING"
    laptop.open_gate()
    assert laptop.await_end(job) == [COMPLETED]


def test_a_log_grows_in_place(ml_laptop):
    job = ml_laptop.submit("--wrap", f"exec > train.log; echo one; {until('go')}; echo two")
    await_text(ml_laptop, "train.log", "one")
    with (ml_laptop.work / "train.log").open() as followed:
        ml_laptop.open_gate()
        assert ml_laptop.await_end(job) == [COMPLETED]
        assert followed.read() == "one\ntwo\n"


def test_a_preempted_job_starts_again_from_its_checkpoints(laptop):
    write(laptop.work, {"history": "given\n"})
    first = f"mkdir -p deep/down; echo 7 > deep/down/step; echo first >> history; echo saved; {until('never')}"
    job = laptop.submit("--wrap", f"[ -e deep/down/step ] || {{ {first}; }}; cat deep/down/step >> history")
    await_text(laptop, "history", "first")
    laptop.engine.preempt(job)
    assert laptop.await_end(job) == [COMPLETED]
    assert texts(laptop.work, "history*") == {"history": "given\nfirst\n7\n"}
    assert laptop.account(job, "State", "-X", "--duplicates") == ["REQUEUED", "COMPLETED"]


def test_a_requeued_job_starts_again_from_its_checkpoints(ml_laptop):
    script = f"cat step || {{ echo 7 > step; scontrol requeue $SLURM_JOB_ID; {until('never')}; }}"
    assert play(ml_laptop, script) == "7\n"


def test_a_job_that_runs_out_of_time_brings_its_last_checkpoint_home(ml_laptop):
    script = ml_laptop.script("job.sh", "trap 'echo last > checkpoint; exit' TERM", "touch began", until("never"))
    job = ml_laptop.submit(script)
    ml_laptop.await_file("began")
    ml_laptop.run("scontrol", "update", f"JobId={job}", "TimeLimit=0:01")
    wait_for(lambda: ml_laptop.account(job, "State", "-X") == ["TIMEOUT"], 90)
    assert ml_laptop.read("checkpoint") == "last\n"


def test_a_sharded_checkpoint_comes_home_whole(laptop):
    shard = "head -c 6000000 /dev/urandom > ckpt/$SLURM_PROCID; sha256sum ckpt/$SLURM_PROCID >> sums; cat plan"
    script = (
        "mkdir ckpt; echo planned > plan; : > sums; "
        f"srun -o steps.log sh -c '{shard}'; sha256sum --quiet -c sums && srun sh -c 'ls ckpt | wc -l'"
    )
    assert play(laptop, script, "-N", 2, "-n", 4).split() == ["4"] * 4
    assert laptop.read("steps.log") == "planned\n" * 4
    assert len(laptop.out("sha256sum", "-c", "sums").splitlines()) == 4
    assert sorted(path.name for path in laptop.work.iterdir()) == ["ckpt", "job-1.out", "plan", "steps.log", "sums"]


def test_what_another_node_writes_comes_home_during_its_step(ml_laptop):
    task = f"echo $SLURM_NODEID > part-$SLURM_NODEID; {until('go')}"
    job = ml_laptop.submit("-N", 2, "--wrap", f"srun sh -c '{task}'")
    await_text(ml_laptop, "part-1", "1")
    ml_laptop.open_gate()
    assert ml_laptop.await_end(job) == [COMPLETED]


def test_a_job_can_read_and_add_to_its_own_output(ml_laptop):
    script = "echo one; echo two >> job-1.out; srun -o job-1.out --open-mode=append echo three; wc -l < job-1.out"
    assert play(ml_laptop, script) == "one\ntwo\nthree\n3\n"
    assert list(contents(ml_laptop.work)) == ["job-1.out"]


def test_pbs_and_lsf_jobs_have_their_folder_too(ml_laptop):
    write(ml_laptop.work, {"in": "data\n"})
    ml_laptop.run("qsub", "-W", "block=true", input="cd $PBS_O_WORKDIR && cp in from-pbs")
    ml_laptop.run("bsub", "-K", "cp in from-lsf")
    assert texts(ml_laptop.work, "from-*") == {"from-pbs": "data\n", "from-lsf": "data\n"}


def test_pbs_removes_and_lsf_overwrites_output_here(ml_laptop):
    write(ml_laptop.work, {"out": "old\n", "err": "old\n"})
    ml_laptop.run("qsub", "-W", "block=true", "-R", "oe", input="echo unwanted")
    ml_laptop.run("bsub", "-K", "-oo", "out", "-e", "err", "echo new >&2")
    assert sorted(contents(ml_laptop.work)) == ["err", "out"]
    assert ("old" in ml_laptop.read("out").split(), ml_laptop.read("err")) == (False, "old\nnew\n")


def test_the_setting_brings_back_the_old_default(laptop):
    write(laptop.work, {"data": "x"})
    configure(laptop, 'datamover = "none"')
    said = play(laptop, "[ -e data ] || echo absent; echo a > outputs/a; echo b > model.bin")
    assert said.splitlines()[0] == "absent"
    assert "do not come back" in said
    assert said.endswith(": model.bin\n")
    assert sorted(contents(laptop.work)) == ["data", "job-1.out", "outputs", "outputs/a"]
    assert play(laptop, "cat data", "--datamover=sync") == "x"


def test_simple_follows_the_table_too(laptop):
    write(laptop.work, {"outputs/all.csv": "head\n", "outputs/best": "old\n"})
    script = "echo $SLURM_ARRAY_TASK_ID | tee -a outputs/all.csv > outputs/best"
    job = laptop.submit("--datamover=simple", "-a", "1-2", "--exclusive", "--wrap", script)
    assert laptop.await_end(job) == [COMPLETED] * 2
    assert sorted(laptop.read("outputs/all.csv").split()) == ["1", "2", "head"]
    assert sorted(texts(laptop.work, "outputs/best*").values()) == ["1\n", "2\n"]
