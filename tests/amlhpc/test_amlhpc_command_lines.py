"""How amlhpc's commands read their words and scripts. None of this needs Azure."""

import os

import pytest
from as_amlhpc import account, await_end, output_of, submit
from harness import STINT, Terminal, wait_for

HERE = ("-p", "local")


def test_directives_count_and_the_command_line_overrides_them(site):
    site.configure('aliases = { a = "local", b = "local" }')
    script = site.script("job.sh", "#SBATCH --partition=a --time=90", "#SBATCH -J named -c 1 --hold")
    assert site.queue(submit(site, script), "%j %l %C") == "named 1:30:00 1"
    assert site.out("squeue", "-hp", "b", "-o", "%i") == ""
    overridden = submit(site, "-p", "b", script)
    assert site.out("squeue", "-hp", "b", "-o", "%i") == overridden


def test_a_job_has_its_node_to_itself_unless_it_counts_its_cpus(site):
    assert output_of(site, *HERE, "-w", "echo $SLURM_CPUS_ON_NODE $SLURM_JOB_NODES") == "2 1\n"
    assert output_of(site, *HERE, "-c", 1, "-w", "echo $SLURM_CPUS_ON_NODE") == "1\n"


def test_a_script_runs_under_its_own_interpreter_or_else_bash(site):
    (site.work / "awk").write_text('#!/usr/bin/awk -f\nBEGIN { print "awk" }\n')
    (site.work / "bare").write_text("#SBATCH -J bare\n[[ -n $BASH ]] && echo $SLURM_JOB_NAME\n")
    assert [output_of(site, *HERE, script) for script in ("awk", "bare")] == ["awk\n", "bare\n"]


def test_a_script_may_be_piped_or_anywhere_and_take_arguments(site, tmp_path):
    script = tmp_path / "elsewhere.sh"
    script.write_text('#!/bin/sh\nprintf "[%s]" "$@"\n')
    assert output_of(site, *HERE, script, "a b", "-v") == "[a b][-v]"
    assert output_of(site, *HERE, "--", script, "-v") == "[-v]"
    assert output_of(site, *HERE, input="echo piped\n") == "piped\n"
    assert output_of(site, *HERE, script, "x", command="srun") == "[x]"


def test_its_own_options_are_read_as_python_reads_them(site):
    script = site.script("job.sh", "echo $# $SLURM_JOB_PARTITION")
    for words in ([script, "-p", "local"], ["-p=local", script], ["--part", "local", "--node", "1", script]):
        assert output_of(site, *words) == "0 local\n"


@pytest.mark.parametrize(
    ("array", "tasks"), [("1-3,7-9", [1, 2, 3, 7, 8, 9]), ("1-3,7", [1, 2, 3, 7]), ("0-8:4%1", [0, 4, 8])]
)
def test_every_index_of_an_array_runs(site, array, tasks):
    line = "echo $SLURM_ARRAY_TASK_ID of $SLURM_ARRAY_TASK_COUNT on $SLURM_JOB_NUM_NODES"
    said = output_of(site, *HERE, "-v", "-a", array, "-w", line)
    assert said.splitlines() == [f"{task} of {len(tasks)} on 1" for task in tasks]


def test_verbose_leaves_the_name_alone_on_standard_output(site):
    done = site.run("amlhpc", "sbatch", *HERE, "-v", site.script("job.sh", "#SBATCH -t 5"))
    assert done.stdout == "1\n"
    assert "sbatch: honoured: --time=5 (job.sh:2)" in done.stderr.splitlines()


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        (["sbatch", "-w", "true"], 255, "Missing: provide a partition"),
        (["sbatch", *HERE, "-w", "true", "job.sh"], 255, "Conflict: "),
        (["sbatch", *HERE, "absent.sh"], 255, "absent.sh: No such file"),
        (["sbatch", *HERE, "-a", "__import__('os').system('touch ran')", "job.sh"], 255, "Invalid job array"),
        (["sbatch", *HERE, "--datamover", "simpel", "job.sh"], 255, "it takes sync, simple, none, datastore or nfs"),
        (["sbatch", *HERE, "--nonsense", "job.sh"], 2, "unrecognized option '--nonsense'"),
        (["srun", "-w", "true"], 255, "Missing: the workspace has no compute instance"),
        (["squeue", "--format=%i"], 2, "unrecognized option '--format=%i'"),
        (["sinfo", "local"], 2, "unrecognized argument 'local'"),
        (["sacct"], 2, "JOBID... is required"),
        (["sacct", "--interval", "soon", "1"], 2, "--interval takes"),
        (["scancel", "absent", "9"], 1, "scancel: job 'absent' not found\nscancel: job '9' not found\n"),
        (["sstat", "absent"], 1, "sstat: job 'absent' not found\n"),
        (["sattach", "absent"], 1, "sattach: job 'absent' not found\n"),
        (["sbach"], 255, "unknown command 'sbach'"),
        ([], 255, "Usage: amlhpc COMMAND"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_an_error_goes_to_standard_error_and_submits_nothing(site, words, status, complaint):
    site.script("job.sh")
    refusal = site.refusal("amlhpc", *words)
    assert (refusal[0], complaint in refusal[1]) == (status, True), refusal
    assert (site.out("sacct", "-n"), (site.work / "ran").exists()) == ("", False)


def test_help_needs_no_workspace_and_no_controller(site):
    names = [line.split()[0] for line in site.out("stint", "amlhpc", "--help").partition("commands:\n")[2].splitlines()]
    assert {"sbatch", "sinfo", "bkill", "use"} < set(names)
    for name in names:
        assert site.out("amlhpc", name, "--help", env={"AMLHPC_CLUSTER": "absent"}).startswith(f"Usage: amlhpc {name}")
    assert not (site.home / "ledger.db").exists()


@pytest.mark.parametrize(
    ("command", "equivalent"),
    [
        ("dask-up -p f16s", "SLURMCluster"),
        ("dask-down", "stint scancel"),
    ],
)
def test_the_other_commands_name_their_equivalent(site, command, equivalent):
    status, message = site.refusal("amlhpc", *command.split())
    assert (status, equivalent in message) == (255, True)


def test_env_gives_the_bare_names_amlhpcs_behaviour_outside_jobs_only(make_site, tmp_path):
    site = make_site(tmp_path / "it's $(touch ran)")
    line = """eval "$("$0" env --amlhpc)"; sinfo | head -n 1; sbatch -p local --wait -o out -w 'srun echo step'
        stint sbatch --hold --wrap true; eval "$("$0" env)"; sbatch --hold --wrap true"""
    assert site.out("bash", "-c", line, STINT).splitlines() == [
        "PARTITION\tAVAIL\tVM_SIZE\t\t\tNODES\tSTATE",
        "1",
        "Submitted batch job 2",
        "Submitted batch job 3",
    ]
    assert (site.read("out"), (site.work / "ran").exists()) == ("step\n", False)


def test_link_changes_a_folder_from_one_behaviour_to_the_other(site):
    size = STINT.stat().st_size
    for options, header in ((["--amlhpc"], "JOBID\t"), (["--amlhpc"], "JOBID\t"), ([], "JOBID PARTITION")):
        site.run(STINT, "link", *options, site.bin, env={"PATH": str(site.bin)})
        assert site.out("squeue").startswith(header)
    assert STINT.stat().st_size == size


def test_a_name_cannot_add_a_column_or_a_line(site):
    job = site.submit("--hold", "-J", "a\tb\nc" + "\N{LATIN SMALL LETTER E WITH ACUTE}" * 20, "--wrap", "true")
    assert account(site, job)[:4] == [job, "a?b?c" + "\N{LATIN SMALL LETTER E WITH ACUTE}" * 10, "local", "NotStarted"]
    assert len(site.out("amlhpc", "squeue").splitlines()[1].split()) == 5


def test_sstat_is_of_the_job_alone(site):
    busy = submit(site, *HERE, "-c", 1, "-w", "until [ -e go ]; do :; done")
    idle = submit(site, *HERE, "-c", 1, "-w", "exec sleep 600")

    def peak(job):
        line = site.run("amlhpc", "sstat", job, check=False).stdout.partition("CpuUtilizationPercentage: latest avg=")[
            2
        ]
        return line and [float(line.partition("peak max=")[2].partition("%")[0])]

    wait_for(lambda: peak(idle) and peak(busy) and peak(busy)[0] > max(5, 3 * peak(idle)[0]), 60)
    site.open_gate()
    await_end(site, busy)
    lines = site.out("amlhpc", "sstat", "--history", busy).splitlines()
    assert lines[1] == "  CpuUtilizationPercentage (avg/max per minute):"
    assert [field.partition("=")[0] for field in lines[2].split()[2:]] == ["avg", "max"]
    held = site.submit("--hold", "--wrap", "true")
    assert site.refusal("amlhpc", "sstat", held) == (1, f"sstat: job '{held}' has no start time yet (not running)\n")


def test_plain_sbatch_wraps_a_w_that_has_no_script(site):
    line = ["sbatch", "--wait", *HERE, "-o", "out", "-w", "[[ -n $BASH ]] && echo wrapped"]
    assert (site.out(*line), site.read("out")) == ("Submitted batch job 1", "wrapped\n")
    with Terminal() as terminal:
        assert site.out(*line, stdin=terminal.device) == "Submitted batch job 2"
    assert "--environment or --error" in site.refusal(*line, "-e", "ubuntu")[1]


def test_plain_sbatch_keeps_w_for_nodes_when_there_is_a_script(site):
    node = os.uname().nodename.partition(".")[0]
    script = site.script("job.sh", "echo script")
    assert site.play("-w", node, script) == site.play("-w", node, input=site.read(script)) == "script\n"
    assert "Invalid node name" in site.refusal("sbatch", "-w", "hostname -f", script)[1]
    assert "Batch script is empty" in site.refusal("sbatch", "--nodelist", node)[1]
