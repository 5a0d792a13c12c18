"""Scripts written for another cluster run here unchanged."""

import pytest

CATCH_ALL = 'aliases = { "*" = "local" }'
MODULE = 'module() { export LOADED="$LOADED[$2]"; }\n'
FROM_ELSEWHERE = [
    "#SBATCH --partition=gpu-a100 --account=proj123 --qos=long",
    "#SBATCH --constraint=skylake&ib --exclude=node[01-04]",
    "#SBATCH --mail-type=END,FAIL --mail-user=me@example.org",
    "#SBATCH --time=1:00:00 --hint=nomultithread",
]


def shown(site, job):
    return set(site.out("scontrol", "show", "job", job).split())


def add_hooks(site, **hooks):
    for name, text in hooks.items():
        (site.home / name).write_text(text)
    site.configure("\n".join(f'{name} = "{name}"' for name in hooks))


def test_an_alias_stands_for_its_partition_and_no_other(site):
    site.configure('aliases = { gpu = "local" }')
    assert site.play("-p", "gpu", "--wrap", "echo $SLURM_JOB_PARTITION; srun -p gpu echo step") == "local\nstep\n"
    assert "invalid partition specified: cpu" in site.refusal("sbatch", "-p", "gpu,cpu", "--wrap", "true")[1]


def test_a_job_is_found_by_the_alias_that_it_was_submitted_to(site):
    site.configure('aliases = { gpu = "local" }')
    job = site.submit("--hold", "-p", "gpu", "--wrap", "true")
    assert site.out("squeue", "-h", "-p", "gpu", "-o", "%i") == job
    site.run("scancel", "-p", "gpu")
    assert site.queue(job) == "CANCELLED"


@pytest.mark.parametrize("command", [["sbatch", "--wrap"], ["srun"], ["salloc"]], ids=lambda words: words[0])
def test_an_unknown_partition_gets_advice_that_works(site, command):
    command = [command[0], "-p", "gpu", *command[1:], "true"]
    assert "aliases" not in site.refusal(*command)[1]
    assert f"{CATCH_ALL} under [clusters.local] in {site.home}/config.toml" in site.at_terminal(*command)
    site.configure(CATCH_ALL)
    site.run(*command)


def test_under_the_catch_all_the_words_of_another_site_are_recorded(site):
    site.configure(CATCH_ALL)
    done = site.run("sbatch", "--wait", site.script("job.sh", *FROM_ELSEWHERE, "true"))
    assert (done.stdout, done.stderr) == ("Submitted batch job 1\n", "")
    assert site.account(1, "State,Account,QOS,Constraints", "-X") == ["COMPLETED|proj123|long|skylake&ib"]
    assert {"MailUser=me@example.org", "MailType=END,FAIL", "ExcNodeList=node[01-04]"} <= shown(site, 1)


def test_accounts_and_qos_need_no_set_up(site):
    assert site.play("-A", "proj", "-q", "long", "--wrap", "echo $SLURM_JOB_ACCOUNT $SLURM_JOB_QOS") == "proj long\n"


def test_the_first_configured_account_is_the_default(site):
    site.configure('accounts = ["physics", "chemistry"]')
    assert site.queue(site.submit("--hold", "--wrap", "true"), "%a") == "physics"


@pytest.mark.parametrize(
    ("constraint", "accepted"),
    [("ssd", True), ("ssd&avx2", True), ("ib|ssd", True), ("(ib|avx2)&ssd", True), ("ib", False), ("ssd&ib", False)],
)
def test_constraints_are_checked_against_the_features(site, constraint, accepted):
    site.configure('features = ["avx2", "ssd"]')
    done = site.run("sbatch", "-C", constraint, "--wrap", "true", check=False)
    refusal = "sbatch: error: Batch job submission failed: Invalid feature specification\n"
    assert (done.returncode, done.stderr) == ((0, "") if accepted else (1, refusal))
    assert site.out("sinfo", "-h", "-o", "%f") == "avx2,ssd"


def test_a_dry_run_lists_what_becomes_of_each_option(site):
    site.configure(CATCH_ALL)
    script = site.script("job.sh", *FROM_ELSEWHERE, "set -e", "#SBATCH --mem=1G")
    done = site.run("sbatch", "--test-only", "-v", "-c", 2, script)
    *lines, verdict = done.stderr.splitlines()
    assert sorted(" ".join(line.split()[1:3]) for line in lines) == [
        "honoured: --cpus-per-task=2",
        "honoured: --mail-type=END,FAIL",
        "honoured: --mail-user=me@example.org",
        "honoured: --partition=gpu-a100",
        "honoured: --time=1:00:00",
        "ignored: #SBATCH",
        "ignored: --hint=nomultithread",
        "recorded: --account=proj123",
        "recorded: --constraint=skylake&ib",
        "recorded: --exclude=node[01-04]",
        "recorded: --qos=long",
    ]
    assert "sbatch: honoured: --partition=gpu-a100 (job.sh:2: an alias of local)" in lines
    assert "using 2 processors" in verdict
    assert (done.stdout, site.out("sacct", "-n")) == ("", "")


@pytest.mark.parametrize("shell", ["/bin/bash", "/bin/bash -l", "/bin/sh", "/usr/bin/env bash"])
def test_a_prolog_supplies_module(site, shell):
    add_hooks(site, prolog=MODULE + "SCRATCH=/scratch\n")
    (site.work / "job.sh").write_text(f'#!{shell}\nset -e\nmodule load gcc\necho "$LOADED $SCRATCH $1"\n')
    assert site.play("job.sh", "argument", env={"HOME": str(site.work)}).endswith("[gcc] /scratch argument\n")


def test_a_prolog_supplies_module_to_wrap_srun_and_a_job_with_no_environment(site):
    add_hooks(site, prolog=MODULE)
    line = "module load gcc; echo $LOADED"
    assert site.play("--export=NONE", "--wrap", line) == "[gcc]\n"
    assert site.play("--wrap", f"srun bash -c '{line}'") == "[gcc]\n"
    assert site.out("srun", "bash", "-c", line) == "[gcc]"


def test_a_prolog_saved_on_windows_works(site):
    add_hooks(site, prolog="\N{ZERO WIDTH NO-BREAK SPACE}A=1\r\nB=2\r\n")
    assert site.play("--wrap", "echo $A$B.") == "12.\n"


def test_a_failing_prolog_fails_the_job_before_its_script(site):
    add_hooks(site, prolog="(exit 4)\n")
    assert site.play("--wrap", "echo script") == "stint: error: the prolog failed with status 4\n"
    assert site.account(1, "State,ExitCode", "-X") == ["FAILED|4:0"]


@pytest.mark.parametrize("hook", ["prolog", "epilog"])
def test_a_missing_hook_is_named_at_submission(site, hook):
    site.configure(f'{hook} = "absent.sh"')
    assert f"{site.home}/absent.sh: No such file" in site.refusal("sbatch", "--wrap", "true")[1]


@pytest.mark.parametrize(("code", "state"), [(0, "COMPLETED"), (3, "FAILED")])
def test_the_epilog_runs_after_the_script_and_leaves_its_exit_code(site, code, state):
    add_hooks(site, epilog='echo "epilog of $SLURM_JOB_ID: $SLURM_JOB_EXIT_CODE2"; exit 9\n')
    assert site.play("--wrap", f"echo script; exit {code}") == f"script\nepilog of 1: {code}:0\n"
    assert site.account(1, "State,ExitCode", "-X") == [f"{state}|{code}:0"]


def test_the_epilog_runs_after_a_cancellation(site):
    add_hooks(site, epilog="echo $SLURM_JOB_ID >>epilogs\n")
    job = site.submit("--wrap", "touch started; sleep 100")
    site.await_file("started")
    site.run("scancel", job)
    site.await_state(job, "CANCELLED")
    assert site.read("epilogs") == f"{job}\n"
