"""The prolog and epilog that amlhpc keeps in a workspace."""

import pytest
from as_amlhpc import output_of, put_hooks
from harness import GATE

BOTH = {
    "prolog": "GREETING=hello\nshout() { echo $1!; }\n[ -e absent ] && echo never",
    "epilog": "shout $GREETING; exit 9",
}


def test_they_go_around_any_job_and_the_clusters_own(cloud, azure):
    put_hooks(azure, **BOTH)
    (cloud.home / "prolog").write_text('echo "own prolog after $GREETING"\n')
    (cloud.home / "epilog").write_text("echo own epilog; exit 8\n")
    cloud.configure_workspace('prolog = "prolog"\nepilog = "epilog"')
    assert cloud.play("--wrap", "shout job; exit 3") == "own prolog after hello\njob!\nown epilog\nhello!\n"
    assert cloud.account(1, "State,ExitCode", "-X") == ["FAILED|3:0"]


def test_no_prolog_goes_without_them_and_so_does_this_machine(cloud, azure):
    put_hooks(azure, **BOTH)
    line = "echo ${GREETING-none}"
    assert output_of(cloud, "-p", "f2s", "--no-prolog", "-w", line) == "none\n"
    assert cloud.play("--no-prolog", "--wrap", line) == "none\n"
    cloud.env["STINT_CLUSTER"] = "local"
    assert cloud.play("--wrap", line) == "none\n"


def test_the_epilog_runs_after_a_cancellation(cloud, azure):
    put_hooks(azure, **BOTH)
    job = cloud.submit("-o", "out", "--wrap", GATE)
    cloud.await_file("started")
    cloud.run("scancel", job)
    cloud.await_end(job)
    assert cloud.read("out").endswith("hello!\n")


@pytest.mark.parametrize(
    ("variables", "place"),
    [
        ({"AMLHPC_CONFIG_PREFIX": "/teams/a b/"}, {"prefix": "teams/a%20b/"}),
        (
            {"AMLHPC_CONFIG_PREFIX": "", "AMLHPC_CONFIG_DATASTORE": "workspaceartifactstore"},
            {"prefix": "", "datastore": "workspaceartifactstore"},
        ),
    ],
    ids=["prefix", "datastore"],
)
def test_variables_move_them(cloud, azure, variables, place):
    put_hooks(azure, prolog="echo usual")
    put_hooks(azure, **place, prolog="\N{ZERO WIDTH NO-BREAK SPACE}A=moved\r\necho $A.\r\n")
    assert cloud.play("--export=NONE", "--wrap", "true", env=variables) == "moved.\n"


def test_they_are_read_once_for_many_jobs_and_each_keeps_what_it_was_given(cloud, azure):
    put_hooks(azure, prolog="echo first")
    first = cloud.submit("--hold", "--wrap", "true")
    put_hooks(azure, prolog="echo second")
    cloud.run("sbatch", "--test-only", "--wrap", "true")  # which always reads them
    mark = len(azure.requests())
    second = cloud.submit("--hold", "--wrap", "true")
    assert azure.requests(mark) == []
    cloud.run("scontrol", "release", f"{first},{second}")
    for job, said in ((first, "first\n"), (second, "second\n")):
        assert (cloud.await_end(job), cloud.read(f"slurm-{job}.out")) == (["COMPLETED|0:0"], said)


@pytest.mark.parametrize(
    ("datastore", "prolog", "cause"),
    [
        ("absent", b"", "in absent cannot be read"),
        ("workspacefilestore", b"", "is not a datastore of blobs"),
        ("workspaceblobstore", "true\n".encode("utf-16-le"), "amlhpc/prolog.sh: line 1 has a NUL character"),
        ("workspaceblobstore", b"#" * 40_000, "amlhpc/prolog.sh is larger than the limit of 32 KiB"),
    ],
    ids=["absent", "share", "utf-16", "large"],
)
def test_what_cannot_be_read_stops_the_submission(cloud, azure, datastore, prolog, cause):
    put_hooks(azure, prolog=prolog)
    cloud.env["AMLHPC_CONFIG_DATASTORE"] = datastore
    message = cloud.refusal("sbatch", "--hold", "--wrap", "true")[1]
    assert (cause in message, "--no-prolog" in message) == (True, True), message
    assert cloud.submit("--hold", "--no-prolog", "--wrap", "true") == "1"


def test_in_an_outage_a_job_gets_the_last_reading_and_a_warning(cloud, azure):
    put_hooks(azure, prolog="echo remembered")
    cloud.submit("--hold", "--wrap", "true")
    cloud.run("stint", "controller", "stop")
    azure.outage()
    done = cloud.run("sbatch", "--parsable", "-o", "out", "--wrap", "true")
    assert "gets them as they were last read" in done.stderr
    unknown = cloud.run("sbatch", "--hold", "--wrap", "true", env={"AMLHPC_CONFIG_PREFIX": "other"})
    assert "goes without any" in unknown.stderr
    azure.outage(False)
    assert (cloud.await_end(done.stdout.strip()), cloud.read("out")) == (["COMPLETED|0:0"], "remembered\n")
