"""The stated limits lie above real use, and input past them is refused before any work is done."""

import resource

import pytest

MEBIBYTE = 1 << 20


def frugal():
    """A command that did the work before it refused would be killed by these."""
    resource.setrlimit(resource.RLIMIT_AS, (512 * MEBIBYTE,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def refusal(site, *command):
    site.run("squeue")  # so that the controller is spared the limits
    status, message = site.refusal(*command, preexec_fn=frugal)
    assert status == 1
    return message


def write_script(site, size):
    (site.work / "job.sh").write_text("#!/bin/sh\nwc -c <$0; exit\n".ljust(size, "#"))
    return "job.sh"


def test_the_largest_script_runs(site):
    assert site.play(write_script(site, 16 * MEBIBYTE)) == f"{16 * MEBIBYTE}\n"


@pytest.mark.release_build
def test_a_larger_script_is_refused(site):
    for script in (write_script(site, 16 * MEBIBYTE + 1), "/dev/zero"):
        assert refusal(site, "sbatch", script) == "sbatch: error: Batch script is larger than the limit of 16 MiB\n"


def test_the_largest_array_is_one_record(site):
    job = site.submit("--hold", "--array=0-4000000", "--wrap", "true")
    site.run("scancel", f"{job}_0")
    assert site.out("squeue", "-h", "-o", "%i") == f"{job}_[1-4000000]"
    assert (site.home / "ledger.db").stat().st_size < MEBIBYTE


@pytest.mark.parametrize("indices", ["4000001", "0-4000001", "1-99999999999", "0-3000000," * 999 + "1"], ids=len)
@pytest.mark.release_build
def test_a_larger_array_is_refused(site, indices):
    command = ("sbatch", f"--array={indices}", "--wrap", "true")
    assert refusal(site, *command) == "sbatch: error: Batch job submission failed: Invalid job array specification\n"
    assert "4000000" in site.at_terminal(*command)


def test_the_largest_host_list_is_expanded(site):
    names = site.out("scontrol", "show", "hostnames", "rack[1-1024]n[0001-1024]").split()
    assert (len(names), names[0], names[-1]) == (1 << 20, "rack1n0001", "rack1024n1024")


@pytest.mark.parametrize(
    "hosts", ["n[0-1048576]", "n[0-18446744073709551615]", "a[1-9999]b[1-9999]c[1-9999]", "a[1-1048576],b"]
)
@pytest.mark.release_build
def test_a_larger_host_list_is_refused(site, hosts):
    assert "limit of 1048576 hosts" in refusal(site, "scontrol", "show", "hostnames", hosts)


@pytest.mark.release_build
def test_a_huge_node_list_does_not_harm_the_controller(site):
    pid = site.controller_pid()
    assert "Invalid node name" in refusal(site, "sbatch", "-x", "a[1-99999]b[1-99999]", "--wrap", "true")
    assert site.controller_pid() == pid


@pytest.mark.release_build
def test_job_names_have_a_limit(site):
    job = site.submit("--hold", "-J", "n" * 1024, "--wrap", "true")
    assert site.queue(job, "%j") == "n" * 1024
    assert "limit of 1024 bytes" in refusal(site, "sbatch", "-J", "n" * 1025, "--wrap", "true")


def test_a_job_can_depend_on_thousands(site):
    array = site.submit("--hold", "--array=1-5000", "--wrap", "true")
    tasks = ":".join(f"{array}_{index}" for index in range(1, 5001))
    job = site.submit("-d", f"afterany:{tasks}", "--wrap", "true")
    assert site.queue(job, "%r") == "Dependency"
    site.run("scancel", array)
    site.await_state(job, "COMPLETED")
