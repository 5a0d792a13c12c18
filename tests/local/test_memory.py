"""Who is ended when memory runs short, and how that shows."""

import sys

import pytest
from harness import GATE, wait_for, with_mount

OOM = "OUT_OF_MEMORY|0:125"


def holding(mebibytes, name="held", forks=0):
    """A command that has that much in use until the file `go` is there."""
    program = (
        f"import os, time; held = b'x' * ({mebibytes} << 20); [os.fork() for _ in range({forks})]\n"
        f"open('{name}', 'w')\nwhile not os.path.exists('go'): time.sleep(0.05)"
    )
    return f'{sys.executable} -c "{program}"'


def await_samples(site, job):
    """Until the job has run long enough to be looked at several times."""
    wait_for(lambda: int(site.account(job, "ElapsedRaw", "-X")[0]) >= 2)


def test_an_overrun_is_let_be_while_there_is_room_and_is_stated(site):
    job = site.submit("--mem=100M", "--wrap", holding(300))
    await_samples(site, job)
    site.open_gate()
    site.finish(job)
    assert site.account(job, "State", "-X") == ["COMPLETED"]
    assert "more memory than it asked for" in site.out("seff", job)
    page = site.read(site.out("stint", "report", job))
    assert ("Memory overrun" in page, "Unused memory" in page) == (True, False)


def test_the_job_furthest_over_its_request_is_ended_when_the_node_is_full(site):
    site.configure(cpus=3, memory="700M")
    honest = site.submit("--mem=400M", "--wrap", holding(330, "honest"))
    slightly = site.submit("--mem=50M", "--wrap", holding(100, "slightly"))
    for name in "honest", "slightly":
        site.await_file(name)
    greedy = site.submit("--mem=50M", "--wrap", holding(300))
    site.finish(greedy)
    assert site.account(greedy) == [OOM] * 2
    assert "exceeded memory limit" in site.read(f"slurm-{greedy}.out")
    assert "when the node ran short" in site.out("scontrol", "show", "job", greedy)
    await_samples(site, slightly)
    assert [site.queue(job) for job in (honest, slightly)] == ["RUNNING"] * 2


@pytest.fixture
def kernel(site, tmp_path):
    """Starts the site's controller where /proc/meminfo and /proc/vmstat are these files."""
    files = {name: tmp_path / name for name in ("meminfo", "vmstat")}
    files["meminfo"].write_text("MemTotal: 1000000 kB\nMemAvailable: 900000 kB\nSwapFree: 0 kB\n")
    files["vmstat"].write_text("oom_kill 4\n")
    mounts = [word for name, file in files.items() for word in with_mount("--bind", file, f"/proc/{name}")]
    site.run(*mounts, "sinfo")
    return files


def test_a_shortage_on_the_machine_ends_only_a_job_that_is_over(site, kernel):
    within = site.submit("--mem=500M", "--wrap", holding(100, "within"))
    over = site.submit("--mem=20M", "--wrap", holding(100, "over"))
    await_samples(site, over)
    assert site.queue(over) == "RUNNING"
    kernel["meminfo"].write_text("MemTotal: 1000000 kB\nMemAvailable: 9000 kB\nSwapFree: 0 kB\n")
    site.finish(over)
    assert (site.account(over)[0], site.queue(within)) == (OOM, "RUNNING")


def test_a_kill_by_the_kernel_shows_and_another_kill_does_not(site, kernel):
    bystander = site.submit("--wrap", GATE)
    site.await_file("started")
    status, said = site.refusal("srun", "sh", "-c", f"echo oom_kill 5 > {kernel['vmstat']}; kill -9 $$")
    assert (status, "Detected 1 oom_kill event in StepId=2.0" in said, "task 0: Out Of Memory" in said) == (
        1,
        True,
        True,
    )
    assert site.refusal("srun", "sh", "-c", "kill -9 $$")[0] == 137
    site.open_gate()
    for job in 1, 2, 3:
        site.finish(job)
    assert [site.account(job, "State", "-X")[0] for job in (bystander, 2, 3)] == [
        "COMPLETED",
        "OUT_OF_MEMORY",
        "FAILED",
    ]


def test_so_does_the_loss_of_a_large_process_that_the_script_overlooks(site, kernel):
    script = f"{holding(200)} & echo $! > pid; wait; until [ -e seen ]; do sleep 0.05; done"
    job = site.submit("-o", "out", "--wrap", script)
    await_samples(site, job)
    site.run("sh", "-c", f"echo oom_kill 5 > {kernel['vmstat']}; kill -9 {site.read('pid')}")
    wait_for(lambda: "oom_kill event" in site.read("out"))
    site.open_gate("seen")
    site.finish(job)
    assert site.account(job)[0] == OOM


def test_enforcement_in_each_dialects_words(site):
    site.configure("enforce_memory = true")
    assert site.run("sbatch", "--wait", "--mem=50M", "--wrap", f"srun {holding(200)}", check=False).returncode != 0
    assert (site.account(1), site.queue(1, "%t %r")) == ([OOM] * 3, "OOM OutOfMemory")
    site.run("qsub", "-W", "block=true", "-l", "mem=50mb", "-e", "pbs", input=holding(200), check=False)
    assert ("=>> PBS: job killed: mem " in site.read("pbs"), "Exit_status = -27" in site.out("qstat", "-xf", 2)) == (
        True,
        True,
    )
    site.run("bsub", "-K", "-R", "rusage[mem=50MB]", "-o", "lsf", input=holding(200), check=False)
    assert ["TERM_MEMLIMIT" in said for said in (site.read("lsf"), site.out("bjobs", "-l", 3))] == [True, True]


def test_shared_pages_count_once_and_mapped_files_not_at_all(site):
    site.configure("enforce_memory = true")
    (site.work / "data").write_bytes(bytes(200 << 20))
    mapping = "import mmap; data = mmap.mmap(os.open('data', os.O_RDWR), 0); data.find(b'x'); held ="
    job = site.submit("--mem=300M", "--wrap", holding(200, forks=2).replace("held =", mapping))
    await_samples(site, job)
    site.open_gate()
    site.finish(job)
    assert site.account(job, "State", "-X") == ["COMPLETED"]
