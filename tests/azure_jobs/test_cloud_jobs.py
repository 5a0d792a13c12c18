"""One job on one node: what it runs, in what software, for how long and at what price."""

import re

import pytest
from azure_harness import CURATED_ENVIRONMENT
from harness import GATE, wait_for
from renting import await_idle, lines, request_of, stored


def seconds(duration):
    return int(re.fullmatch(r"PT(\d+)S", duration)[1])


def test_wrap_runs_once_with_no_settings(cloud, azure):
    said = cloud.run("sbatch", "--wrap", 'echo "$SLURM_JOB_ID $SLURM_JOB_PARTITION $AZUREML_RUN_ID"')
    assert (said.stdout, said.stderr) == ("Submitted batch job 1\n", "")
    [sent] = azure.jobs()
    assert cloud.await_end(1) == ["COMPLETED|0:0"]
    assert cloud.read("slurm-1.out") == f"1 f2s {sent['name']}\n"
    assert cloud.azure_name(1) == sent["name"]
    assert cloud.account(sent["name"], "JobID", "-X") == ["1"]
    [ended] = await_idle(cloud)
    assert (ended["status"], ended["starts"]) == ("Completed", 1)
    assert request_of(cloud, 1)["environmentId"] == CURATED_ENVIRONMENT


def test_a_script_has_its_directives_arguments_and_interpreter(cloud, azure):
    (cloud.work / "job.awk").write_text(
        "#!/usr/bin/awk -f\n#SBATCH -p f16s -J sums -c 3\n"
        'BEGIN { print ARGV[1] "|" ARGV[2] "|" ENVIRON["SLURM_CPUS_PER_TASK"] }\n'
    )
    assert cloud.play("job.awk", "a b", "c") == "a b|c|3\n"
    assert [(job["compute"], job["display_name"]) for job in azure.jobs()] == [("f16s", "sums")]


def test_exit_codes_are_true(cloud, azure):
    cloud.keep_warm(0)
    endings = {"exit 0": "COMPLETED|0:0", "exit 3": "FAILED|3:0", "exit 255": "FAILED|255:0"}
    endings |= {"exit 137": "FAILED|137:0", "no-such-program": "FAILED|127:0"}
    jobs = {line: cloud.submit("-p", "f16s", "--wrap", line) for line in [*endings, "kill -SEGV $$"]}
    assert {line: cloud.await_end(jobs[line])[0] for line in endings} == endings
    assert cloud.await_end(jobs["kill -SEGV $$"])[0].endswith("|0:11")
    assert [job["status"] for job in await_idle(cloud)] == ["Completed"] + ["Failed"] * 5


def test_environment_by_version_by_latest_and_by_setting(cloud, azure):
    cloud.keep_warm(0)
    for version in 1, 2:
        image = {"properties": {"image": f"example.invalid/solver:{version}"}}
        assert azure.arm("PUT", f"/environments/solver/versions/{version}", image).status < 300

    def chosen(*options):
        job = cloud.submit("-p", "f16s", *options, "--wrap", "true")
        assert cloud.await_end(job) == ["COMPLETED|0:0"]
        return request_of(cloud, job)["environmentId"]

    assert chosen("--environment", "solver:1") == "azureml:solver:1"
    assert chosen("--environment", "solver").endswith("/environments/solver/versions/2")
    assert "/registries/azureml/environments/sklearn-1.0/" in chosen("--environment", "sklearn-1.0")
    cloud.configure_workspace('environment = "solver:1"')
    assert chosen() == "azureml:solver:1"
    assert chosen("--environment", "solver:2") == "azureml:solver:2"


def test_bad_software_is_refused(cloud, azure):
    assert "absent" in cloud.refusal("sbatch", "--environment", "absent:1", "--wrap", "true")[1]
    both = cloud.refusal("sbatch", "--environment", "sklearn-1.5", "--container", "ubuntu", "--wrap", "true")[1]
    assert "mutually exclusive" in both
    assert (azure.jobs(), cloud.out("squeue", "-h")) == ([], "")


def test_containers_submitted_at_once_do_not_swap(cloud, azure):
    cloud.keep_warm(0)
    images = ["example.invalid/a:1", "example.invalid/b:1", "example.invalid/a:2", "example.invalid/a:1"]
    options = ("--parsable", "-p", "f16s", "--wrap", "true")
    started = [cloud.start("sbatch", "--container", image, *options) for image in images]
    jobs = [process.communicate(timeout=60)[0].strip() for process in started]
    for job, image in zip(jobs, images, strict=True):
        assert cloud.await_end(job) == ["COMPLETED|0:0"]
        version = request_of(cloud, job)["environmentId"].partition("/environments/")[2]
        assert azure.arm("GET", f"/environments/{version}").json()["properties"]["image"] == image


@pytest.mark.parametrize(
    ("setting", "options", "shown", "limit"),
    [
        ("", (), "1-00:00:00", 86400),
        ('default_time = "2:00:00"', (), "2:00:00", 7200),
        ('default_time = "2:00:00"', ("-t", "5"), "5:00", 300),
        ('default_time = "UNLIMITED"', (), "UNLIMITED", None),
    ],
)
def test_azure_has_a_timeout_a_little_beyond_the_time_limit(cloud, azure, setting, options, shown, limit):
    cloud.keep_warm(0)
    azure.set_compute("f2s", paused=True)
    cloud.configure_workspace(setting)
    job = cloud.submit(*options, "--wrap", "true")
    assert cloud.queue(job, "%l") == shown
    timeout = request_of(cloud, job).get("limits", {}).get("timeout")
    assert timeout is None if limit is None else limit < seconds(timeout) < limit + 3600


def test_a_running_limit_cannot_be_raised_past_azures_timeout(cloud):
    job = cloud.submit("-t", "5", "--wrap", GATE)
    cloud.await_state(job, "RUNNING")
    cloud.run("scontrol", "update", f"JobId={job}", "TimeLimit=15")
    cloud.refusal("scontrol", "update", f"JobId={job}", "TimeLimit=16")
    assert cloud.queue(job, "%l") == "15:00"


@pytest.mark.parametrize(
    ("options", "quote"),
    [
        ("-p f16s -t 2:00:00", r"1 x Standard_F16s_v2 at \$0\.677 an hour each; at most \$1\.35"),
        ("-p hbv2 -N 4 -t 30", r"4 x Standard_HB120rs_v2 at \$3\.60 an hour each; at most \$7\.20"),
        ("-p hbv2 -a 1-1000 -t 60", r"9 x Standard_HB120rs_v2 at \$3\.60 an hour each; at most \$32\.40"),
        ("", r"1 x Standard_F2s_v2 at \$0\.085 an hour each; at most \$2\.04"),
        ("-t UNLIMITED", r"no maximum"),
    ],
)
def test_test_only_gives_the_size_and_price_and_sends_nothing(cloud, azure, options, quote):
    said = cloud.run("sbatch", "--test-only", *options.split(), "--wrap", "true").stderr
    assert re.search(quote, said, re.IGNORECASE), said
    assert (azure.jobs(), azure.blobs()) == ([], {})


def test_max_cost_refuses_what_could_cost_more(cloud, azure):
    cloud.configure_workspace("max_cost = 10")
    azure.set_compute("hbv2", paused=True)
    dear = {"-t 3:00:00": "$10.80", "-N 3 -t 60": "$10.80", "-a 1-3 --exclusive -t 60": "$10.80"}
    for options, why in (dear | {"": "$86.40", "-t UNLIMITED": "no time limit", "-H -t 3:00:00": "$10.80"}).items():
        said = cloud.refusal("sbatch", "-p", "hbv2", *options.split(), "--wrap", "true")[1]
        assert why in said.partition("ceiling is $10.00")[2]
    assert azure.jobs() == []
    cloud.submit("-p", "hbv2", "-a", "1-120", "-t", "2:00:00", "--wrap", "true")


def test_an_update_cannot_take_a_job_over_max_cost(cloud):
    cloud.configure_workspace("max_cost = 10")
    job = cloud.submit("-H", "-p", "f16s", "-t", "10:00:00", "--wrap", "true")
    for change in "TimeLimit=1-0", "Partition=hbv2":
        cloud.refusal("scontrol", "update", f"JobId={job}", change)
    assert cloud.queue(job, "%P %l") == "f16s 10:00:00"


def test_max_cost_counts_a_node_for_each_task_that_follows_another(cloud):
    """With aftercorr the tasks become ready one by one, and each is sent alone."""
    cloud.configure_workspace("max_cost = 10")
    first = cloud.submit("-H", "-a", "1-16", "-t", 5, "--wrap", "true")
    options = ("-p", "hbv2", "-a", "1-16", "-t", 60, "-d", f"aftercorr:{first}")
    assert "$57.60" in cloud.refusal("sbatch", *options, "--wrap", "true")[1]


def test_what_a_node_cannot_hold_is_refused_before_it_is_sent(cloud, azure):
    for options in "-c 17", "--mem 33G", "--gpus 1", "-N 9", "-w somewhere", "-x somewhere":
        cloud.refusal("sbatch", "-p", "f16s", *options.split(), "--wrap", "true")
    assert azure.jobs() == []


def test_a_job_can_look_at_itself(cloud):
    said = cloud.play(
        "-J", "mirror", "--wrap", "squeue -h -j $SLURM_JOB_ID -o '%j %T'; scontrol show job $SLURM_JOB_ID"
    )
    assert said.startswith("mirror RUNNING\nJobId=1 JobName=mirror\n")


def test_sstat_measures_on_the_node(cloud):
    hold_memory = "text=$(head -c 30000000 /dev/zero | tr '\\0' x)"
    job = cloud.submit(cloud.script("job.sh", hold_memory, "sstat -nP -j $SLURM_JOB_ID.batch -o JobID > inside", GATE))
    cloud.await_state(job, "RUNNING")

    def kibibytes():
        said = cloud.run("sstat", "-nP", "--noconvert", "-j", f"{job}.batch", "-o", "MaxRSS", check=False).stdout
        number, unit = re.match(r"(\d*)(K?)", said).groups()
        return int(number or 0) // (1 if unit else 1024)

    wait_for(lambda: kibibytes() > 25_000, 90)
    cloud.await_file("started")
    assert lines(cloud, "inside") == [f"{job}.batch"]


def test_prolog_and_epilog_run_on_the_node(cloud):
    (cloud.home / "before.sh").write_text('module() { echo "loaded $2 in $AZUREML_ARM_WORKSPACE_NAME"; }\n')
    (cloud.home / "after.sh").write_text(f'echo "$SLURM_JOB_EXIT_CODE2 $AZUREML_RUN_ID" >> {cloud.work}/after\n')
    cloud.configure_workspace('prolog = "before.sh"\nepilog = "after.sh"')
    assert cloud.play("--wrap", "module load gcc; exit 4") == "loaded gcc in ws\n"
    assert cloud.await_end(1) == ["FAILED|4:0"]
    assert lines(cloud, "after") == [f"4:0 {cloud.azure_name(1)}"]


def test_a_failed_prolog_keeps_the_job_from_running(cloud):
    (cloud.home / "before.sh").write_text("false\n")
    cloud.configure_workspace('prolog = "before.sh"')
    [ending] = cloud.await_end(cloud.submit("--wrap", "touch ran"))
    assert ending.startswith("FAILED")
    assert not (cloud.work / "ran").exists()


def test_a_sent_job_needs_nothing_more_of_this_machine(cloud, azure):
    cloud.keep_warm(1)
    azure.set_compute("f2s", paused=True)
    job = cloud.submit("--wrap", "echo ran >> runs; exit 5")
    cloud.run("stint", "controller", "stop")
    azure.set_compute("f2s", paused=False)
    azure.await_status(azure.jobs()[0]["name"])
    assert cloud.await_end(job) == ["FAILED|5:0"]
    assert lines(cloud, "runs") == ["ran"]


def test_the_mailbox_is_empty_once_jobs_have_ended(laptop, azure):
    azure.set_compute("f2s", paused=True)
    waiting = laptop.submit("--wrap", "true")
    running = laptop.submit("-p", "f16s", "--wrap", "while :; do echo more; sleep 0.05; done")
    others = [laptop.submit("-p", "f16s", *options.split(), "--wrap", "echo hi") for options in ("", "-a 1-20", "-N 2")]
    laptop.await_state(running, "RUNNING")
    assert stored(azure, "mail")
    laptop.run("scancel", waiting, running)
    for job in waiting, running, *others:
        laptop.finish(job)
    await_idle(laptop)
    wait_for(lambda: not stored(azure, "mail"))


def test_a_job_on_a_compute_instance(cloud):
    assert cloud.play("-p", "login-vm", "--wrap", "echo $SLURM_JOB_PARTITION") == "login-vm\n"


def test_a_job_has_the_gpu_that_it_asks_for(cloud, azure):
    azure.set_compute("a100", size="Standard_NC24ads_A100_v4", max_nodes=2)
    assert cloud.play("-p", "a100", "--gpus", 1, "--wrap", "echo $CUDA_VISIBLE_DEVICES") == "0\n"
