"""From a subscription that has nothing to results at home, with only the roles that the manual names."""

import pytest
from laptops import play, subscription_id, write

ENVIRONMENT = "name: lab\ndependencies:\n  - python=3.12\n  - numpy\n"
PROJECT = {"environment.yml": ENVIRONMENT, "data/numbers": "1\n2\n3\n", "sum.sh": "paste -sd+ data/numbers >result"}


@pytest.mark.parametrize(
    ("options", "role"), [((), "Contributor"), (("--no-storage-keys",), "Owner")], ids=["keys", "no-keys"]
)
def test_from_nothing_to_results(newcomer, azure, options, role):
    write(newcomer.work, PROJECT)
    azure.grant("stranger", role, subscription_id(azure))
    azure.configure(role_delay=1, operation_delay=0.05)
    newcomer.run("stint", "cluster", "create", "lab", "--location", "East US", *options, input="y\n")
    newcomer.run("stint", "cluster", "use", "lab")
    assert newcomer.out("sinfo", "-h", "-o", "%P %D %c") == "cpu* 4 4"
    name = newcomer.out("stint", "environment", "create", "environment.yml")
    assert play(newcomer, "sh sum.sh; echo done", "--environment", "environment.yml") == "done\n"
    assert newcomer.read("result") == "1+2+3\n"
    [job] = azure.jobs("lab")
    request = azure.job(job["name"], "lab")["request"]
    assert request["environmentId"] == f"azureml:{name}"
    assert request.get("identity") == ({"identityType": "UserIdentity"} if options else None)
    assert azure.builds("lab") == ["Succeeded"]
    assert "FAIL" not in newcomer.out("stint", "doctor", "--submit")


def test_a_job_fails_at_its_mounts_if_its_identity_has_no_role(ml_laptop, azure):
    azure.configure(storage_keys=False)
    ml_laptop.configure_workspace('job_identity = "managed"\nkeep_warm = 0')
    job = ml_laptop.submit("-p", "f2s", "--wrap", "true")
    assert ml_laptop.await_end(job)[0].startswith("FAILED")
    assert "Authentication failed" in ml_laptop.read(f"slurm-{job}.out")
    azure.grant("f2s", "Storage Blob Data Contributor", subscription_id(azure))
    assert play(ml_laptop, "echo mounted", "-p", "f2s") == "mounted\n"


def test_shared_memory_is_half_of_the_nodes(ml_laptop):
    assert play(ml_laptop, "df --output=size -BG /dev/shm | tail -n 1").strip() == "16G"


def test_a_stalled_storage_request_is_sent_again(ml_laptop, azure):
    azure.fault(services=["storage"], method="PUT", path="/stint/files/", stall=1, times=1)
    write(ml_laptop.work, {"input": "whole\n"})
    assert play(ml_laptop, "cat input") == "whole\n"
    assert len(azure.requests(fault="stall")) == 1
