"""What goes on while the machine that submitted it is off, and jobs that submit jobs."""

from engines.places import configure
from harness import kill, wait_for
from laptops import COMPLETED, Batch, play, write


def hold_nodes(site, on=True):
    """So that nothing has begun when the laptop goes off."""
    site.engine.hold_nodes(on)


def switch_off_until_idle(site):
    kill(site.controller_pid())
    hold_nodes(site, False)
    wait_for(site.engine.is_idle, 120)
    hold_nodes(site)  # so what is reported from now on has run without the laptop


def prepare(site):
    configure(site, "keep_warm = 2")
    hold_nodes(site)


def test_a_chain_and_an_arrays_sum_run_with_their_predecessors_files(laptop):
    prepare(laptop)
    write(laptop.work, {"factor": "10\n"})
    parts = laptop.submit(
        "--array=1-3", "--wrap", "echo $(($(cat factor) * SLURM_ARRAY_TASK_ID)) >part.$SLURM_ARRAY_TASK_ID"
    )
    total = laptop.submit("-d", f"afterok:{parts}", "--wrap", "awk '{ s += $1 } END { print s }' part.* >total")
    last = laptop.submit("-d", f"afterok:{total}", "--wrap", "echo $(($(cat total) + 1)) >last")
    never = laptop.submit("-d", f"afternotok:{total}", "--kill-on-invalid-dep=yes", "--wrap", "touch never")
    switch_off_until_idle(laptop)
    assert [laptop.await_end(job) for job in (parts, total, last)] == [[COMPLETED] * 3, [COMPLETED], [COMPLETED]]
    assert (laptop.read("total"), laptop.read("last")) == ("60\n", "61\n")
    assert laptop.await_end(never)[0].startswith("CANCELLED")
    assert not (laptop.work / "never").exists()


def test_on_batch_a_chain_runs_with_no_setting(make_laptop):
    site = make_laptop(Batch)
    hold_nodes(site)
    first = site.submit("--wrap", "echo made >first")
    second = site.submit("-d", f"afterok:{first}", "--wrap", "cp first second")
    switch_off_until_idle(site)
    assert (site.await_end(second), site.read("second")) == ([COMPLETED], "made\n")


def test_sbatch_says_when_this_machine_must_be_on(ml_laptop):
    prepare(ml_laptop)
    first = ml_laptop.submit("--wrap", "true")
    must_be_on = {
        options: "must be on" in ml_laptop.at_terminal("sbatch", *options.split(), "--wrap", "true")
        for options in (f"-d afterok:{first}", f"-d afterok:{first} -p f2s", "--begin=now+1hour")
    }
    assert list(must_be_on.values()) == [False, True, True]


def test_a_script_resubmits_itself(laptop):
    prepare(laptop)
    script = laptop.script("step.sh", "echo step >>steps", "[ $(wc -l <steps) = 3 ] || sbatch -J again step.sh")
    laptop.submit(script)
    switch_off_until_idle(laptop)
    wait_for(lambda: laptop.out("sacct", "-nPX", "-o", "State").split() == ["COMPLETED"] * 3, 60)
    assert laptop.read("steps") == "step\n" * 3


def test_what_no_worker_can_run_waits_and_is_not_lost(ml_laptop):
    prepare(ml_laptop)
    ml_laptop.submit("--wrap", "echo given >input; sbatch -p f2s -J other --wrap 'cp input output'")
    switch_off_until_idle(ml_laptop)
    assert len(ml_laptop.azure.jobs()) == 1
    wait_for(lambda: ml_laptop.out("sacct", "-nPX", "-o", "JobName,State").split()[1:] == ["other|COMPLETED"], 60)
    assert ml_laptop.read("output") == "given\n"


def test_a_driver_on_a_node_gets_the_files_of_the_jobs_that_it_submits(laptop):
    script = "echo 6 >in; sbatch -Q --wait --wrap 'echo $(($(cat in) * 7)) >out' >/dev/null; cat out"
    assert play(laptop, script) == "42\n"
    assert (laptop.read("in"), laptop.read("out")) == ("6\n", "42\n")


def test_qsub_and_bsub_work_in_a_job(ml_laptop):
    play(ml_laptop, "echo 'touch $PBS_O_WORKDIR/by-qsub' | qsub && bsub touch by-bsub")
    ml_laptop.await_file("by-qsub")
    ml_laptop.await_file("by-bsub")


def test_a_job_reaches_only_its_own_cluster(ml_laptop):
    local = ml_laptop.submit("-M", "local", "--hold", "--wrap", "true").partition(";")[0]
    tries = ("sbatch -M local --wrap true", f"scontrol release {local}", "sbatch -D /etc -o /etc/x --wrap true")
    script = "; ".join(f"{command} >/dev/null 2>&1 || echo refused" for command in tries)
    assert play(
        ml_laptop, f"{script}; scancel {local} 2>/dev/null; squeue -h -M all -o %i | grep -cx {local}; true"
    ).split() == ["refused"] * 3 + ["0"]
    assert ml_laptop.out("squeue", "-h", "-M", "local", "-o", "%i %r").splitlines()[-1] == f"{local} JobHeldUser"
