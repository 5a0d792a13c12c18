"""Jobs and the power of compute instances know of each other."""

import time

from azure_harness import Emulator
from azure_site import CloudSite
from harness import GATE, wait_for
from managing import VM, daily, details, refusal, writes


def warnings(cloud: CloudSite, *words: object) -> str:
    return str(cloud.run("sbatch", *words, "--wrap", "true").stderr)


def move_onto_instance(cloud: CloudSite) -> None:
    cloud.become(sign_in="instance")
    cloud.env["CI_NAME"] = VM


def test_a_job_starts_its_instance(cloud: CloudSite, azure: Emulator) -> None:
    cloud.run("sinfo")
    cloud.run("stint", "compute", "stop", VM)
    azure.configure(operation_delay=0.2)
    assert f"{VM} is stopped, and is started" in cloud.at_terminal("sbatch", "-p", VM, "--wrap", "echo ran")
    assert cloud.await_end(1) == ["COMPLETED|0:0"]
    assert cloud.play("-p", VM, "--wrap", "echo again") == "again\n"
    assert writes(azure).count("POST start") == 1


def test_a_job_that_waits_here_starts_it_only_when_it_is_sent(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, paused=True)
    cloud.run("sbatch", "--test-only", "-p", VM, "--wrap", "true")
    job = cloud.submit("-H", "-p", VM, "--wrap", "true")
    assert writes(azure) == []
    cloud.run("scontrol", "release", job)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]


def test_a_job_for_an_instance_that_is_stopping_waits_and_starts_it_again(cloud: CloudSite, azure: Emulator) -> None:
    azure.trouble(VM, hang=True)
    cloud.run("stint", "compute", "stop", VM, "--no-wait")
    submission = cloud.start("sbatch", "-p", VM, "--wrap", "true")
    wait_for(lambda: f"{VM} is stopping" in cloud.out("squeue", "-o", "%200R"))
    azure.trouble(VM)
    assert submission.communicate(timeout=60) == ("Submitted batch job 1\n", "")
    assert cloud.await_end(1) == ["COMPLETED|0:0"]


def test_a_start_that_is_refused_fails_the_submission(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, paused=True)
    azure.trouble(VM, refuse="The quota of cores is used up.")
    _, message = cloud.refusal("sbatch", "-p", VM, "--wrap", "true")
    assert f"{VM} is stopped, and cannot be started: Azure answered 400: The quota" in message
    assert azure.jobs() == []


def test_a_start_that_fails_later_is_the_reason_for_the_wait(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, paused=True)
    azure.trouble(VM, fail="There is no capacity.")
    job = cloud.submit("-p", VM, "--wrap", "true")
    cloud.run("stint", "controller", "stop")  # the next listing must ask Azure
    wait_for(lambda: f"{VM} failed to start" in cloud.queue(job, "%200R"))
    azure.trouble(VM)
    cloud.run("stint", "compute", "start", VM)
    assert cloud.await_end(job) == ["COMPLETED|0:0"]


def test_stop_refuses_while_jobs_run_and_can_wait_for_them(cloud: CloudSite, azure: Emulator) -> None:
    job = cloud.submit("-p", VM, "-J", "training", "--wrap", GATE)
    cloud.await_file("started")
    for words in ["stop"], ["restart"], ["delete", "--yes"], ["stop", "--when-idle", "--timeout", "0"]:
        assert "1 unfinished job(s): 'training'" in refusal(cloud, "compute", *words, VM)
    stopping = cloud.start("stint", "compute", "stop", VM, "--when-idle")
    assert "training" in stopping.stderr.readline()
    assert details(azure)["state"] == "JobRunning"
    cloud.open_gate()
    assert stopping.communicate(timeout=60)[0] == f"{VM} is Stopped.\n"
    assert cloud.await_end(job) == ["COMPLETED|0:0"]


def test_a_forced_stop_ends_the_job_and_the_instance_stays_off(cloud: CloudSite, azure: Emulator) -> None:
    job = cloud.submit("-p", VM, "--wrap", GATE)
    cloud.await_state(job, "RUNNING")
    cloud.run("stint", "compute", "stop", VM, "--force")
    assert cloud.await_end(job)[0].startswith("NODE_FAIL")
    assert details(azure)["state"] == "Stopped"


def test_the_jobs_of_others_count_and_so_does_doubt(cloud: CloudSite, azure: Emulator) -> None:
    azure.fault(services=["history"], path="/runs", error=1, status=403)
    assert "not known whether" in refusal(cloud, "compute", "stop", VM)
    azure.clear_faults()
    azure.seed(1, "Running", compute=VM)
    assert "Running" in refusal(cloud, "compute", "stop", VM)
    assert writes(azure) == []


def test_a_time_limit_that_crosses_a_stop_gets_a_warning(cloud: CloudSite, azure: Emulator) -> None:
    cloud.configure_workspace(f'aliases = {{ desk = "{VM}" }}')
    assert warnings(cloud, "-H", "-p", VM, "-t", "3:00:00") == ""
    azure.set_compute(VM, schedules=[daily(2)])
    for partition in VM, "desk":
        warned = warnings(cloud, "-H", "-p", partition, "-t", "3:00:00")
        assert warned.startswith(f"stint: warning: {VM} is due to stop on ")
        assert f"within this job's time limit of 3h; 'stint schedule skip {VM}'" in warned
    assert "due to stop" in warnings(cloud, "--test-only", "-p", VM, "-t", "60", "--begin", "now+90minutes")
    assert warnings(cloud, "-H", "-p", VM, "-t", "60") == ""
    assert warnings(cloud, "-H", "-p", "f2s", "-t", "3:00:00") == ""
    cloud.run("stint", "schedule", "skip", VM)
    assert warnings(cloud, "-H", "-p", VM, "-t", "3:00:00") == ""


def test_work_that_waits_on_an_instance_that_is_due_to_stop_gets_a_warning(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, schedules=[daily(2)])
    first = cloud.submit("-H", "--wrap", "true")
    assert warnings(cloud, "-d", f"afterok:{first}") == ""
    move_onto_instance(cloud)
    for words in ["-d", f"afterok:{first}"], ["--begin", "now+3hours"], ["-M", "local", "-H"]:
        assert "and this job waits on it" in warnings(cloud, *words)
    assert warnings(cloud, "--begin", "now+1hour") == ""
    assert warnings(cloud, "-t", "3:00:00") == ""
    assert "within this job's time limit" in warnings(cloud, "-M", "local", "-t", "3:00:00")
    assert warnings(cloud, "-M", "local", "-t", "10") == ""


def test_azures_idle_timer_does_not_see_local_jobs_but_stop_does(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, idle_shutdown="PT30M")
    move_onto_instance(cloud)
    done = cloud.run("sbatch", "-M", "local", "-t", "3:00:00", "--wrap", GATE)
    assert f"{VM} stops after 30m idle, and Azure's timer does not see" in done.stderr
    assert "1 of this machine's controller" in refusal(cloud, "compute", "stop", VM)
    cloud.submit("-M", "local", "-d", "afterany:1", "--wrap", f"stint compute stop -M ws {VM}")
    cloud.open_gate()
    wait_for(lambda: details(azure)["state"] == "Stopped")


def test_a_local_job_on_an_instance_does_not_depend_on_azure(cloud: CloudSite, azure: Emulator) -> None:
    move_onto_instance(cloud)
    cloud.env["STINT_CLUSTER"] = "local"
    azure.fault(services=["arm"], latency=600)
    began = time.monotonic()
    for _ in range(10):
        assert cloud.play("--wrap", "echo ran") == "ran\n"
    assert time.monotonic() - began < 30  # were each to wait for Azure, that would be 3 s or more apiece
