"""Every job on this machine gets its share of the machine's energy."""

import os
import sys
import time

import pytest
from hardware import Sysfs
from harness import GATE, alive, kill, wait_for
from jobs import amount, joules, joules_by_step, joules_so_far, seff, source
from runs import only, processes, python_file

KILOWATT_HOUR = 3.6e6


def gated(name):
    return GATE.replace("started", f"started-{name}").replace("-e go", f"-e go-{name}")


def start(site, name, *options, before=""):
    job = site.submit(*options, "--wrap", f"{before}\n{gated(name)}")
    site.await_file(f"started-{name}")
    return job


def end(site, name, job):
    site.open_gate(f"go-{name}")
    site.finish(job)
    return joules(site, job)


def run_to_the_end(site, *arguments, **options):
    job = site.submit(*arguments, **options)
    site.finish(job)
    return job


def the_meter(sysfs):
    return only(wait_for(lambda: processes(sysfs, "stint-meter")))


def test_a_job_that_holds_the_node_gets_all_that_it_used_meanwhile(site, sysfs, package):
    dram = sysfs.zone("intel-rapl:0:0", "dram")
    package.add(500)
    job = run_to_the_end(site, "--exclusive", site.script("job", package.adding(12_000), dram.adding(345)))
    package.add(500)
    assert site.account(job, "JobID,ConsumedEnergy,ConsumedEnergyRaw,EnergySource") == [
        f"{job}|12.35K|12345|measured",
        f"{job}.batch|12.35K|12345|measured",
    ]
    report = seff(site, job)
    assert amount(report["Energy Consumed"], "Wh") == pytest.approx(12345 / 3600, rel=0.005)
    assert amount(report["CO2 Emitted"], "g") == pytest.approx(12345 / KILOWATT_HOUR * 230, rel=0.005)
    assert ("measured" in report["Energy Consumed"], "230" in report["CO2 Emitted"]) == (True, True)


def test_the_first_job_waits_for_a_meter_that_is_slow_to_start(site, package):
    name = package.path.with_name("name")
    name.unlink()
    os.mkfifo(name)
    job = site.submit("--wrap", f"touch ran; {package.adding(100)}")
    with name.open("w") as answer:  # once the meter asks
        run_to_the_end(site, "--wrap", "true", env={"STINT_SYSFS_ROOT": str(site.work)})  # which has another meter
        assert not (site.work / "ran").exists()
        answer.write("package-0\n")
    site.finish(job)
    assert joules(site, job) > 0


def test_jobs_one_after_another_do_not_pay_for_each_other(site, package):
    script = site.script("job", f"for _ in $(seq $SLURM_ARRAY_TASK_ID); do {package.adding(100)}; done")
    job = run_to_the_end(site, "--exclusive", "--array=1-5", script)
    assert site.account(job, "ConsumedEnergyRaw", "-X") == ["100", "200", "300", "400", "500"]


def test_jobs_one_after_another_each_have_their_own_meter(site, sysfs, package, tmp_path):
    other = Sysfs(tmp_path / "other")
    other.set_cpus(2)
    counters = [(sysfs, package), (other, other.zone("intel-rapl:0", "package-0"))] * 4
    blocker = start(site, "a", "--exclusive")
    jobs = [
        site.submit("--exclusive", "--wrap", counter.adding(10 + turn), env={"STINT_SYSFS_ROOT": str(tree.root)})
        for turn, (tree, counter) in enumerate(counters)
    ]
    end(site, "a", blocker)
    site.finish(jobs[-1])
    assert [joules(site, job) for job in jobs] == list(range(10, 18))


def test_a_short_job_has_decimals_and_one_that_never_ran_is_blank(site, package):
    short = run_to_the_end(site, "--exclusive", "--wrap", package.adding(0.75))
    held = site.submit("--hold", "--wrap", "true")
    site.run("scancel", held)
    fields = "ConsumedEnergy,ConsumedEnergyRaw,EnergySource"
    assert site.account(f"{short},{held}", fields, "-X") == ["0.750|0|measured", "||"]


def test_sstat_shows_the_energy_so_far(site, package):
    job = site.submit("--exclusive", site.script("job", package.adding(100), f"srun -c 2 sh -c '{GATE}'"))
    site.await_file("started")
    for total in (50, 100):
        package.add(50)
        wait_for(lambda total=total: joules_so_far(site, job) == total)
    assert joules_so_far(site, f"{job}.batch") == 200


def test_a_step_has_its_cpus_part_of_what_the_job_used_meanwhile(site, package):
    spend = site.script("spend", package.adding(100))
    script = site.script(
        "job", f"sh {spend}", f"srun -n 1 -c 2 sh {spend}", f"srun -n 1 -c 1 sh {spend}", f"sh {spend}"
    )
    job = run_to_the_end(site, "-n", 2, script)
    assert joules_by_step(site, job) == {"": 400, "batch": 400, "0": 100, "1": 50}


@pytest.mark.parametrize("command", ["srun -n 1 -c 2", "salloc -n 1 -c 2 srun"])
def test_an_interactive_job_is_metered(site, package, command):
    site.run(*command.split(), "sh", "-c", package.adding(100))
    site.finish(1)
    assert joules_by_step(site, 1).items() >= {"": 100, "0": 100}.items()


def test_jobs_that_share_a_node_have_one_meter_and_never_exceed_it(site, sysfs, package):
    site.configure(cpus=4)
    jobs = {name: start(site, name, "-c", cpus) for name, cpus in {"a": 1, "b": 1, "c": 2}.items()}
    the_meter(sysfs)
    package.add(90_000)
    shares = [end(site, name, job) for name, job in jobs.items()]
    assert min(shares) > 0
    assert 90_000 - len(shares) <= sum(shares) <= 90_000  # each is rounded down


def test_a_job_does_not_pay_for_cpus_that_it_does_not_hold(site, sysfs, package):
    sysfs.set_cpus(8)
    job = run_to_the_end(site, "-c", 1, "--wrap", package.adding(10_000))
    assert 10_000 * 0.15 / (0.15 * 8 + 7) - 1 <= joules(site, job) <= 10_000 * 1.15 / (0.15 * 8 + 1)


def test_a_busy_job_pays_more_than_a_sleeping_one(site, package):
    busy = start(site, "busy", before="until [ -e go-busy ]; do :; done &")
    sleeping = site.submit("--wrap", "touch asleep; exec sleep 120")
    site.await_file("asleep")
    for _ in range(2):  # until both have been measured for a second
        package.await_read()
    package.add(10_000)
    package.await_read()
    site.run("scancel", sleeping)
    site.finish(sleeping)
    assert end(site, "busy", busy) > 1.5 * joules(site, sleeping) > 0


def test_the_meter_ends_when_there_is_nothing_to_meter(site, sysfs, package):
    job = start(site, "a")
    meter = the_meter(sysfs)
    end(site, "a", job)
    site.run("stint", "controller", "stop")
    wait_for(lambda: not alive(meter), 90)


def test_the_meter_outlives_the_controller(site, sysfs, package):
    first = start(site, "a")
    meter = the_meter(sysfs)
    kill(site.controller_pid())
    second = start(site, "b")
    assert the_meter(sysfs) == meter
    package.add(1000)
    kill(site.controller_pid())
    assert 998 <= end(site, "a", first) + end(site, "b", second) <= 1000


def test_a_killed_meter_is_replaced_and_the_job_keeps_what_it_had(site, sysfs, package):
    job = start(site, "a", "--exclusive")
    package.add(100)
    wait_for(lambda: joules_so_far(site, f"{job}.batch") == 100)
    kill(the_meter(sysfs))
    the_meter(sysfs)
    package.await_read()
    package.add(20)
    assert (end(site, "a", job), site.account(job, "State", "-X")) == (120, ["COMPLETED"])


@pytest.mark.parametrize("ending", ["exit 3", "kill -KILL $$", "scancel $SLURM_JOB_ID; sleep 60"])
def test_a_job_has_its_energy_however_it_ends(site, package, ending):
    assert joules(site, run_to_the_end(site, "--exclusive", site.script("job", package.adding(100), ending))) == 100


def test_each_run_of_a_requeued_job_has_its_own_energy(site, package):
    site.configure("requeue_delay = 0")
    again = '[ -n "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 60; }'
    job = run_to_the_end(site, "--exclusive", site.script("job", package.adding(100), again, package.adding(7)))
    assert site.account(job, "State,ConsumedEnergyRaw", "-X", "--duplicates") == ["REQUEUED|100", "COMPLETED|107"]


def test_the_energy_of_a_gpu_goes_to_the_job_that_holds_it(site, package, nvidia):
    site.configure("gpus = 2", cpus=3)
    nvidia.add(1000)
    nvidia.add(100_000)
    began = time.monotonic()
    jobs = {name: start(site, name, f"--gpus={gpus}") for name, gpus in {"a": 1, "b": 1}.items()}
    jobs["c"] = start(site, "c")
    all_running = time.monotonic()
    wait_for(lambda: joules_so_far(site, f"{jobs['a']}.batch") > 1200)
    least = time.monotonic() - all_running
    small, large, none = (end(site, name, job) for name, job in jobs.items())
    most = time.monotonic() - began
    assert (least * 0.9 <= small / 1000 <= most, least * 0.9 <= large / 100_000 <= most, none) == (True, True, 0)
    assert source(site, jobs["a"]) == "measured"


def test_an_estimate_beside_a_gpu_is_mixed(site, nvidia):
    site.configure("gpus = 1")
    nvidia.add(100)
    assert source(site, run_to_the_end(site, "--gpus=1", "--wrap", "sleep 0.2")) == "mixed"


def test_without_sensors_the_settings_of_the_cluster_give_an_estimate(site):
    site.configure("cpu_tdp = 7770\nmemory_watts_per_gb = 0\npue = 1.5\nemissions_factor = 400")
    began = time.monotonic()
    job = run_to_the_end(site, "--exclusive", "--wrap", "sleep 0.3")
    assert 0.3 * 0.12 <= joules(site, job) / 7770 <= (time.monotonic() - began) * 1.02
    site.configure("pue = 3")
    report = seff(site, job)
    assert source(site, job) == "estimated"
    assert ("estimate" in report["Energy Consumed"], "7770" in str(report)) == (True, True)
    assert amount(report["CO2 Emitted"], "g") == pytest.approx(joules(site, job) / KILOWATT_HOUR * 600, rel=0.01)


def test_a_job_passes_the_inputs_on_and_its_own_win(site):
    site.configure('cpu_tdp = 10\nmemory_watts_per_gb = 0.5\nvm_size = "Standard_F16s_v2"')
    show = "echo $STINT_CPU_TDP $STINT_MEMORY_WATTS_PER_GB $STINT_VM_SIZE; sleep 0.2"
    assert site.play("--wrap", show) == "10 0.5 Standard_F16s_v2\n"
    assert site.play("--exclusive", "--wrap", show, env={"STINT_CPU_TDP": "1e6"}).startswith("1e6 0.5")
    assert joules(site, 2) >= 1e6 * 0.12 * 0.2


@pytest.mark.parametrize("setting", ["pue = 0.5", 'cpu_tdp = "much"', "emissions_factor = -1", "metering = 3"])
def test_a_bad_setting_is_refused_by_name(site, setting):
    site.configure(setting)
    assert setting.split()[0] in site.refusal("sbatch", "--wrap", "true")[1]


def test_metering_can_be_turned_off(site, sysfs, package):
    site.configure("metering = false")
    job = start(site, "a", "--exclusive", before=package.adding(100))
    assert processes(sysfs, "stint-meter") == []
    site.open_gate("go-a")
    site.finish(job)
    assert site.account(job, "ConsumedEnergy,ConsumedEnergyRaw,EnergySource") == ["||", "||"]
    assert {"Energy Consumed", "CO2 Emitted"}.isdisjoint(seff(site, job))


def test_the_report_of_a_job_has_its_regions_with_no_monitor(site, steady):
    script = python_file(site, "import perun, time\nperun.monitor('assemble the matrix')(time.sleep)(0.1)")
    job = run_to_the_end(site, "-o", "out", "--wrap", f"srun {sys.executable} {script}")
    site.run("stint", "report", job)
    assert (site.read("out"), "assemble the matrix" in only(site.work.glob("*.html")).read_text()) == ("", True)
