"""What a job finds in its working directory, and what is uploaded for it."""

import os

import pytest
from renting import await_idle, request_of, stored

LIST = "find . -type f ! -path './.stint*' ! -path './logs/*' ! -path './user_logs/*' | LC_ALL=C sort | cut -c3-"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def uploads(azure, folder, since=0):
    """The blobs under stint/FOLDER that were written, with a repeat for each time."""
    puts = azure.requests(since, service="storage", method="PUT")
    return [
        put["path"] for put in puts if f"/stint/{folder}/" in put["path"] and "comp=block&" not in f"{put['query']}&"
    ]


@pytest.mark.parametrize("options", [(), ("--datamover=datastore",)])
def test_a_folder_on_a_share_is_mounted(cloud, azure, options):
    write(cloud.work, {"data": "shared\n"})
    assert cloud.play(*options, "--wrap", "pwd; cat data; touch made") == f"{cloud.work}\nshared\n"
    assert (cloud.work / "made").exists()
    assert any("workspaceworkingdirectory" in output["uri"] for output in request_of(cloud, 1)["outputs"].values())
    assert stored(azure, "files") == []


def test_none_leaves_even_a_share_behind(cloud):
    write(cloud.work, {"data": "x"})
    said, warning = cloud.play("--datamover=none", "--wrap", f"{LIST}; touch made; echo done").splitlines()
    assert (said, "do not come back" in warning, warning.endswith(": made")) == ("done", True, True)
    assert not (cloud.work / "made").exists()
    assert "workspaceworkingdirectory" not in str(request_of(cloud, 1))


def test_a_mover_that_does_not_fit_the_folder_is_refused(laptop, azure):
    for mover, why in {"datastore": "is not on a datastore", "nfs": "is not on NFS", "rsync": "datamover"}.items():
        assert why in laptop.refusal("sbatch", f"--datamover={mover}", "--wrap", "true")[1]
    assert azure.jobs() == []


def test_simple_takes_a_copy_at_submission(laptop):
    write(laptop.work, {"data": "before\n", "bin/tool": "#!/bin/sh\necho tool\n", ".git/HEAD": "x", "empty": ""})
    (laptop.work / "bin/tool").chmod(0o755)
    (laptop.work / "hollow").mkdir()
    (laptop.work / "programs").symlink_to("bin")
    script = f"cat data; programs/tool; ls -d hollow; {LIST}; echo changed > data"
    job = laptop.submit("--datamover=simple", "--hold", "--wrap", script)
    write(laptop.work, {"data": "after\n"})
    laptop.run("scontrol", "release", job)
    assert laptop.await_end(job) == ["COMPLETED|0:0"]
    *said, warning = laptop.read(f"slurm-{job}.out").splitlines()
    assert (said, warning.endswith(": data")) == (["before", "tool", "hollow", "bin/tool", "data", "empty"], True)
    assert laptop.read("data") == "after\n"


def test_the_nodes_programs_go_up_once(laptop, make_cloud, azure, tmp_path):
    laptop.play("--wrap", "true")
    first = uploads(azure, "agents")
    colleague = make_cloud(tmp_path / "colleague")
    colleague.become("bob")
    colleague.play("--wrap", "true")
    assert uploads(azure, "agents") == first != []


def test_progress_shows_at_a_terminal_only(laptop):
    write(laptop.work, {"a": os.urandom(2_000_000), "b": "b"})
    command = ("sbatch", "--hold", "--datamover=simple", "--wrap", "true")
    assert "uploading 2 files: 2.0 of 2.0 MB" in laptop.at_terminal(*command)
    assert "uploading" not in laptop.run(*command).stderr


AWKWARD = "a 'b' \"c\" ${{inputs.agent}} $(touch made) `touch made`; é"


@pytest.mark.parametrize("mover", ["datastore", "simple"])
def test_awkward_names_stay_text(cloud, azure, mover):
    cloud.work /= AWKWARD
    write(cloud.work, {AWKWARD: "content\n"})
    show = 'printf "%s\\n" "$1" "$SLURM_JOB_NAME" "$NOTE"; cat "$1"; mkdir -p outputs; echo back > "outputs/$1"'
    script = cloud.script("job $(x).sh", show, "cat <<'END'", AWKWARD, "END", "[ ! -e made ]")
    options = (f"--datamover={mover}", "-J", AWKWARD, "-o", f"{AWKWARD}.out")
    job = cloud.submit(*options, script, AWKWARD, env={"NOTE": AWKWARD})
    assert cloud.await_end(job) == ["COMPLETED|0:0"]
    assert cloud.read(f"{AWKWARD}.out").splitlines() == [AWKWARD] * 3 + ["content", AWKWARD]
    assert cloud.read(f"outputs/{AWKWARD}") == "back\n"
    assert "touch" not in request_of(cloud, job)["command"]
    assert await_idle(cloud)[0]["status"] == "Completed"


def test_simple_copies_the_folder_that_chdir_names_and_reads_input_from_it(laptop):
    write(laptop.work, {"sub/data": "inner\n", "outer": "x"})
    job = laptop.submit("--datamover=simple", "-D", "sub", "-i", "data", "-o", "out", "--wrap", f"cat; {LIST}")
    assert laptop.await_end(job) == ["COMPLETED|0:0"]
    assert laptop.read("sub/out") == "inner\ndata\n"


def test_simple_neither_returns_old_outputs_nor_minds_a_folder_of_logs(laptop):
    write(laptop.work, {"outputs/old": "then", "outputs/grows": "1\n", "logs/mine": "log\n"})
    job = laptop.submit(
        "--datamover=simple", "-H", "-o", "logs/out", "--wrap", "cat logs/mine; echo 2 >> outputs/grows"
    )
    write(laptop.work, {"outputs/old": "now"})
    laptop.run("scontrol", "release", job)
    laptop.finish(job)
    assert [laptop.read(name) for name in ("logs/out", "outputs/old", "outputs/grows")] == ["log\n", "now", "1\n2\n"]
