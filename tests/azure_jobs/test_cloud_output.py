"""Output, and outputs/, from a job that has no copy of its folder. tests/cloud_files has those that do."""

import os

import pytest
from renting import await_lines, lines, until


@pytest.fixture
def laptop(laptop):
    laptop.configure_workspace('datamover = "none"')
    return laptop


def test_output_errors_and_outputs_grow_while_the_job_runs(laptop):
    def say(word):
        return f"echo out {word}; echo err {word} >&2; echo file {word} >> outputs/deep/log"

    script = ("mkdir outputs/deep", say(1), until(laptop.work / "next"), say(2), until(laptop.work / "go"), say(3))
    job = laptop.submit("-e", "errors/%x-%j", "-J", "grow", laptop.script("job.sh", *script))
    files = {f"slurm-{job}.out": "out", f"errors/grow-{job}": "err", "outputs/deep/log": "file"}
    for count, gate in enumerate(["next", "go"], 1):
        for name, word in files.items():
            assert await_lines(laptop, name, count) == [f"{word} {n + 1}" for n in range(count)]
        assert laptop.queue(job) == "RUNNING"
        laptop.open_gate(gate)
    laptop.finish(job)
    for name, word in files.items():
        assert lines(laptop, name) == [f"{word} {n}" for n in (1, 2, 3)]


def test_output_off_the_share_comes_back_from_a_job_on_it(cloud, unshared):
    job = cloud.submit("-o", unshared / "out", "-e", "err", "--wrap", "echo out; echo err >&2; readlink /proc/$$/fd/1")
    cloud.finish(job)
    said, written_to = (unshared / "out").read_text().split()
    assert (said, cloud.read("err")) == ("out", "err\n")
    assert written_to != str(unshared / "out")


def test_output_is_truncated_or_appended_to(laptop):
    for name in "new", "added":
        (laptop.work / name).write_text("an older and longer text\n")
    laptop.finish(laptop.submit("-o", "new", "--wrap", "echo hi"))
    laptop.finish(laptop.submit("-o", "added", "--open-mode=append", "--wrap", "echo hi"))
    assert (laptop.read("new"), laptop.read("added")) == ("hi\n", "an older and longer text\nhi\n")


def test_tasks_that_share_a_node_keep_their_output_apart(laptop):
    script = "echo $SLURM_ARRAY_TASK_ID | tee outputs/$SLURM_ARRAY_TASK_ID"
    job = laptop.submit("-p", "f16s", "-c", 8, "-a", "1-4", "--wrap", script)
    laptop.finish(job)
    for index in "1234":
        assert lines(laptop, f"slurm-{job}_{index}.out") == lines(laptop, f"outputs/{index}") == [index]


def test_large_and_binary_output_is_whole_when_the_job_leaves_the_queue(laptop):
    noise = os.urandom(20_000_000)
    (laptop.work / "noise").write_bytes(noise)
    laptop.finish(laptop.submit("--datamover=simple", "-o", "out", "--wrap", "tee outputs/copy < noise"), 90)
    assert [(laptop.work / name).read_bytes() == noise for name in ("out", "outputs/copy")] == [True, True]


def test_a_rewritten_file_comes_back_in_its_last_form(laptop):
    first = "for f in shorter same longer; do echo first > outputs/$f; done"
    second = "echo 2 > outputs/shorter; echo again > outputs/same; echo the second > outputs/longer; : > outputs/empty"
    job = laptop.submit("--wrap", f"{first}; {until(laptop.work / 'go')}; {second}; exit 1")
    for name in "shorter", "same", "longer":
        await_lines(laptop, f"outputs/{name}", 1)
    laptop.open_gate()
    laptop.finish(job)
    returned = {path.name: path.read_text() for path in (laptop.work / "outputs").iterdir()}
    assert returned == {"shorter": "2\n", "same": "again\n", "longer": "the second\n", "empty": ""}


def test_a_new_controller_carries_on_with_the_output(laptop):
    job = laptop.submit("-o", "out", "--open-mode=append", "--wrap", f"echo 1; {until(laptop.work / 'go')}; echo 2")
    await_lines(laptop, "out", 1)
    laptop.run("stint", "controller", "stop")
    laptop.open_gate()
    laptop.finish(job)
    assert lines(laptop, "out") == ["1", "2"]


def test_output_starts_again_after_a_preemption(laptop, azure):
    first_time = f"echo a long first line; {until('never')}"
    job = laptop.submit("-o", "out", "--wrap", f'[ -n "$SLURM_RESTART_COUNT" ] || {{ {first_time}; }}; echo second')
    await_lines(laptop, "out", 1)
    azure.preempt(laptop.azure_name(job))
    assert laptop.await_end(job) == ["COMPLETED|0:0"]
    assert lines(laptop, "out") == ["second"]


def test_sattach_follows_from_before_the_start_to_the_end(laptop, azure):
    azure.set_compute("f2s", paused=True)
    job = laptop.submit("--wrap", f"echo one; {until(laptop.work / 'go')}; echo two")
    with (laptop.work / "seen").open("w") as seen:
        follower = laptop.start("sattach", "-f", job, stdout=seen)
    try:
        azure.set_compute("f2s", paused=False)
        assert await_lines(laptop, "seen", 1) == ["one"]
        laptop.open_gate()
        assert (follower.communicate(timeout=60)[1], follower.returncode) == ("", 0)
    finally:
        follower.kill()
    assert lines(laptop, "seen") == ["one", "two"]


def test_a_download_follows_no_link_in_the_local_outputs(laptop, unshared):
    outside, outputs = unshared / "outside", laptop.work / "outputs"
    for folder in outside, outputs:
        folder.mkdir()
    (outside / "precious").write_text("mine")
    for name, target in {"folder": outside, "file": outside / "precious", "dangling": outside / "absent"}.items():
        (outputs / name).symlink_to(target)
    os.mkfifo(outputs / "pipe")
    script = "cd outputs; mkdir folder; echo theirs | tee folder/precious folder/new file dangling pipe plain"
    job = laptop.submit("--wrap", script)
    assert laptop.await_end(job) == ["COMPLETED|0:0"]
    assert {path.name: path.read_text() for path in outside.iterdir()} == {"precious": "mine"}
    assert laptop.read("outputs/plain") == "theirs\n"
    assert [laptop.read(f"outputs/{name}") for name in ("folder/new", "file", "dangling", "pipe")] == ["theirs\n"] * 4
    assert "kept as outputs/file.before-job-1" in laptop.read(f"slurm-{job}.out")


def test_odd_names_and_links_stay_inside_outputs(laptop, unshared):
    names = ["..\\..\\up", "...", "-rf", "two\nlines", "%2e%2e%2fup", " ", "é\N{RIGHT-TO-LEFT OVERRIDE}", "x" * 255]
    script = laptop.script("job.sh", "cd outputs", 'for name; do echo odd > "./$name"; done', f"ln -s {unshared} link")
    assert laptop.await_end(laptop.submit("-o", "out", script, *names)) == ["COMPLETED|0:0"]
    everything = {str(path.relative_to(laptop.work)) for path in unshared.rglob("*") if path != laptop.work}
    assert everything == {"job.sh", "out", "outputs", *(f"outputs/{name}" for name in names)}


@pytest.mark.parametrize("place", ["job.sh/out", "."])
def test_a_job_whose_output_cannot_be_opened_here_rents_nothing(laptop, azure, place):
    job = laptop.submit("-o", place, laptop.script("job.sh", "echo lost"))
    assert laptop.await_end(job) == ["FAILED|1:0"]
    assert ("cannot open" in laptop.out("scontrol", "show", "job", job), azure.jobs()) == (True, [])


def test_a_job_that_clears_its_folder_keeps_its_output(laptop):
    job = laptop.submit(
        "-o", "out", "--wrap", "echo before; rm -rf logs outputs; mkdir logs outputs; echo after | tee outputs/a"
    )
    assert laptop.await_end(job) == ["COMPLETED|0:0"]
    assert (lines(laptop, "out"), lines(laptop, "outputs/a")) == (["before", "after"], ["after"])


def test_returned_files_follow_the_submitters_umask(laptop):
    laptop.finish(laptop.submit("-o", "out", "--wrap", "echo private | tee outputs/result", umask=0o077))
    assert [(laptop.work / name).stat().st_mode & 0o777 for name in ("out", "outputs/result")] == [0o600, 0o600]


def test_tasks_can_append_to_one_file(laptop):
    options = ("-p", "f16s", "-c", 8, "-a", "1-4", "-o", "out", "--open-mode=append")
    laptop.finish(laptop.submit(*options, "--wrap", "echo $SLURM_ARRAY_TASK_ID"))
    assert sorted(lines(laptop, "out")) == ["1", "2", "3", "4"]


def test_a_script_that_reopens_its_output_loses_nothing_after_that(laptop):
    script = f"echo first; {until(laptop.work / 'go')}; echo the second and longer line > /dev/stdout"
    job = laptop.submit("-o", "out", "--wrap", script)
    await_lines(laptop, "out", 1)
    laptop.open_gate()
    laptop.finish(job)
    assert lines(laptop, "out")[-1] == "the second and longer line"


def test_a_cancelled_job_returns_what_it_had_written(laptop):
    script = "trap 'echo last | tee outputs/checkpoint; exit' TERM", "echo first", until("never")
    job = laptop.submit("-o", "out", "-e", "err", laptop.script("job.sh", *script))
    await_lines(laptop, "out", 1)
    laptop.run("scancel", job)
    laptop.finish(job)
    assert (lines(laptop, "out"), lines(laptop, "outputs/checkpoint")) == (["first", "last"], ["last"])
    assert "CANCELLED AT" in laptop.read("err")
