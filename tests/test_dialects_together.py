"""Whichever scheduler's command submits a job, the others' can list it, wait for it, depend on it and cancel it."""

import json
import re

import pytest
from harness import GATE, wait_for


class Slurm:
    command = ("sbatch",)
    running, cancel = "RUNNING", ("scancel",)

    def submit(self, site, line, after=None, array=False):
        options = [*([f"--dependency=afterok:{after}"] if after else []), *(["--array=1-2"] if array else [])]
        return self.number(site.out(*self.command, "-J", "shared", *options, "--wrap", line))

    def number(self, reply):
        return re.search(r"\d+", reply)[0]

    def see(self, site, job):
        return site.out("squeue", "-h", "-j", job, "-o", "%j %T").split()

    def waiter(self, job):
        return ["srun", f"--dependency=afterok:{job}", "true"]


class Amlhpc(Slurm):
    command = ("amlhpc", "sbatch", "-p", "local", "-c", "1")
    running, cancel = "Running", ("amlhpc", "scancel")

    def see(self, site, job):
        return site.out("amlhpc", "qstat", job).splitlines()[1].split()[1::2]

    def waiter(self, job):
        return ["amlhpc", "sacct", "--watch", job]


class Pbs(Slurm):
    running, cancel = "R", ("qdel",)

    def submit(self, site, line, after=None, array=False):
        options = [*(["-W", f"depend=afterok:{after}"] if after else []), *(["-J", "1-2"] if array else [])]
        return self.number(site.out("qsub", "-N", "shared", "-V", "-d", ".", *options, input=f"#!/bin/bash\n{line}\n"))

    def see(self, site, job):
        [status] = json.loads(site.out("qstat", "-f", "-F", "json", job))["Jobs"].values()
        return [status["Job_Name"], status["job_state"]]

    def waiter(self, job):
        return ["qsub", "-V", "-W", f"block=true,depend=afterok:{job}", "--", "true"]


class Lsf(Slurm):
    running, cancel = "RUN", ("bkill",)

    def submit(self, site, line, after=None, array=False):
        options = ["-w", f"done({after})"] if after else []
        return self.number(site.out("bsub", "-J", "shared[1-2]" if array else "shared", *options, line))

    def see(self, site, job):
        return site.out("bjobs", "-noheader", "-o", "job_name stat", job).split()

    def waiter(self, job):
        return ["bwait", "-w", f"done({job})"]


DIALECTS = {dialect.__name__: dialect() for dialect in (Slurm, Pbs, Lsf, Amlhpc)}


@pytest.fixture(params=DIALECTS)
def owner(request):
    return DIALECTS[request.param]


@pytest.mark.parametrize("array", [False, True], ids=["job", "array"])
def test_all_can_wait_for_it_and_depend_on_it(site, owner, array):
    first = owner.submit(site, f"{GATE}; echo first >>order", array=array)
    site.await_file("started")
    later = [other.submit(site, f"echo {name} >>order", after=first) for name, other in DIALECTS.items()]
    waiters = [site.start(*other.waiter(first)) for other in DIALECTS.values()]
    wait_for(lambda: len(site.out("squeue", "-h", "-t", "PENDING").splitlines()) >= len(later) + 2)
    assert {site.queue(job, "%r") for job in later} == {"Dependency"}
    assert [waiter.poll() for waiter in waiters] == [None] * len(waiters)
    site.open_gate()
    for waiter in waiters:
        said = waiter.communicate(timeout=60)
        assert waiter.returncode == 0, (waiter.args, said)
    site.finish(",".join(later))
    order = site.read("order").split()
    assert (order[: 1 + array], sorted(order[1 + array :])) == (["first"] * (1 + array), sorted(DIALECTS))


def test_all_see_it_and_any_can_cancel_it(site, owner):
    for other in DIALECTS.values():
        job = owner.submit(site, "exec sleep 600")
        site.await_state(job, "RUNNING")
        assert other.see(site, job) == ["shared", other.running]
        site.run(*other.cancel, job)
        site.await_state(job, "CANCELLED")


@pytest.mark.parametrize("other", DIALECTS)
def test_any_can_cancel_a_whole_array(site, owner, other):
    job = owner.submit(site, "exec sleep 600", array=True)
    site.run(*DIALECTS[other].cancel, f"{job}[]" if other == "Pbs" else job)
    site.finish(job)
    assert {state.split()[0] for state in site.account(job, "State", "-X")} == {"CANCELLED"}


def test_every_listing_can_show_every_kind_of_job(site):
    first = site.submit("--hold", "--wrap", "true")
    for dialect in DIALECTS.values():
        dialect.submit(site, "true", after=first, array=True)
    site.run("bsub", "-w", f"done({first}) && !(exit({first}, >2) || numdone(2, >=1))", "true")
    site.run("qsub", "-W", "depend=on:1", "--", "true")
    for listing in ("squeue -o %A", "sacct -o JobID", "qstat", "bjobs -w", "amlhpc squeue"):
        rows = site.out(*listing.split()).splitlines()
        assert {found[1] for row in rows if (found := re.match(r" *(\d+)", row))} == set("1234567"), listing
    for listing in ("scontrol show job", "qstat -f", "bjobs -l"):
        assert site.out(*listing.split()).count("shared") >= len(DIALECTS), listing


def test_azures_name_for_a_job_works_in_every_dialect(cloud, azure):
    azure.set_compute("f16s", paused=True)
    for other in DIALECTS.values():
        name = cloud.out("amlhpc", "sbatch", "-p", "f16s", "-J", "shared", "-w", "true")
        assert other.see(cloud, name)[0] == "shared"
        cloud.run(*other.cancel, name)
        azure.await_status(name, "Canceled")
