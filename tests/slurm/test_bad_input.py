"""Bad input gets Slurm's message and exit status. Only a terminal is also told where and why."""

import pytest

FAILED = "sbatch: error: Batch job submission failed: "
USAGE = 'Try "sbatch --help" for more information\n'
SCRIPT = "#!/bin/bash\n#SBATCH -J saved\necho $SLURM_JOB_NAME\n"

BAD_DIRECTIVES = {
    "--time=soon": (255, "sbatch: error: Invalid --time specification\n"),
    "--mem=1.5G": (255, "sbatch: error: Invalid --mem specification\n"),
    "--mem = 8G": (255, "sbatch: error: Invalid --mem specification\n"),
    "--mail-type=START": (255, "sbatch: error: Invalid --mail-type specification\n"),
    "--ntasks=many": (1, 'sbatch: error: Invalid numeric value "many" for --ntasks.\n'),
    "--ntasks=$N": (1, 'sbatch: error: Invalid numeric value "$N" for --ntasks.\n'),
    "--no-such-option": (255, f"sbatch: unrecognized option '--no-such-option'\n{USAGE}"),
    "-J two words": (255, "sbatch: error: Invalid directive found in batch script: words\n"),
    "--array=9-1": (1, f"{FAILED}Invalid job array specification\n"),
    "--dependency=afterok:x": (1, f"{FAILED}Job dependency problem\n"),
    "--constraint=skylake": (1, f"{FAILED}Invalid feature specification\n"),
    "--partition=gpu": (
        1,
        f"sbatch: error: invalid partition specified: gpu\n{FAILED}Invalid partition name specified\n",
    ),
    "--mem=1T": (
        1,
        "sbatch: error: Memory specification can not be satisfied\n"
        f"{FAILED}Requested node configuration is not available\n",
    ),
}


@pytest.mark.parametrize("directive", BAD_DIRECTIVES)
def test_a_bad_directive_gets_the_words_of_slurm_and_at_a_terminal_its_place(site, directive):
    script = site.script("job.sh", "#SBATCH -t 5", "", f"#SBATCH {directive}", "#SBATCH -o out", "true")
    status, message = BAD_DIRECTIVES[directive]
    assert site.refusal("sbatch", script) == (status, message)
    assert site.out("squeue", "-h", "-t", "all") == ""
    screen = site.at_terminal("sbatch", script)
    assert screen.startswith(message)
    assert "job.sh:4" in screen.removeprefix(message)


def test_a_bad_variable_is_named_at_a_terminal(site):
    site.env["SBATCH_TIMELIMIT"] = "soon"
    assert "SBATCH_TIMELIMIT" in site.at_terminal("sbatch", "--wrap", "true")


def test_a_missing_script_gets_its_cause_at_a_terminal(site):
    assert site.refusal("sbatch", "absent.sh") == (1, "sbatch: error: Unable to open file absent.sh\n")
    assert "No such file" in site.at_terminal("sbatch", "absent.sh")


def test_a_byte_order_mark_works(site):
    (site.work / "job.sh").write_text(SCRIPT, encoding="utf-8-sig")
    assert site.play("job.sh") == "saved\n"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (SCRIPT.encode("utf-16-le"), "UTF-16"),
        (SCRIPT.encode("utf-16-be"), "UTF-16"),
        (SCRIPT.encode() + b"\0", "NULL character"),
        (b"\n" + SCRIPT.encode(), "must start with #!"),
    ],
    ids=["utf-16-le", "utf-16-be", "nul", "blank first line"],
)
def test_a_script_saved_in_another_form_is_refused_with_the_cause(site, saved, cause):
    (site.work / "job.sh").write_bytes(saved)
    status, message = site.refusal("sbatch", "job.sh")
    assert status == 1
    assert cause in message


PASTED = {
    "\N{EN DASH}time=5": "en dash",
    "\N{EN DASH}-time=5": "en dash",
    "-\N{EN DASH}time=5": "en dash",
    "\N{EM DASH}time=5": "em dash",
    "--job\N{EN DASH}name=x": "en dash",
    "--array=1\N{EN DASH}3": "en dash",
    "--time=1\N{EN DASH}0": "en dash",
    "--time\N{NO-BREAK SPACE}5": "non-breaking space",
    "--partition=\N{LEFT DOUBLE QUOTATION MARK}local\N{RIGHT DOUBLE QUOTATION MARK}": "curly quote",
}


@pytest.mark.parametrize("word", PASTED)
def test_a_pasted_character_is_named_in_a_directive_and_on_the_command_line(site, word):
    for arguments in ([site.script("job.sh", f"#SBATCH {word}")], [word, site.script("plain.sh")]):
        assert PASTED[word] in site.refusal("sbatch", *arguments, errors="replace")[1]


@pytest.mark.parametrize(
    "command",
    [
        "sbatch --wrap true \N{EN DASH}t 5",
        "srun \N{EN DASH}n 2 true",
        "salloc \N{EN DASH}n 2 true",
        "squeue \N{EN DASH}-me",
        "squeue -\N{EN DASH}me",
        "sacct \N{EN DASH}j 1",
        "scancel \N{EN DASH}-me",
        "sinfo \N{EN DASH}N",
    ],
    ids=ascii,
)
def test_every_command_names_an_en_dash(site, command):
    assert "en dash" in site.run(*command.split(), check=False, errors="replace").stderr


def test_a_pasted_line_that_only_looks_blank_does_not_end_the_directives(site):
    script = site.script("job.sh", "\N{NO-BREAK SPACE}", "#SBATCH -J seen")
    assert site.queue(site.submit("--hold", script), "%j") == "seen"


def test_an_option_that_cannot_be_honoured_is_refused_by_name(site):
    status, message = site.refusal("sbatch", site.script("job.sh", "#SBATCH --container=image"))
    assert status == 1
    assert message.startswith("sbatch: error: --container is not supported")


@pytest.mark.parametrize(
    "command",
    [
        *(["scancel", flag, ""] for flag in ("-p", "-u", "-w", "-t", "-A", "-q", "-R")),
        ["scancel", "-p", ","],
        *(["bkill", flag, "", "0"] for flag in ("-q", "-m", "-g", "-J")),
        *(["qselect", flag, ""] for flag in ("-q", "-u")),
    ],
    ids=" ".join,
)
def test_an_empty_filter_chooses_no_job(site, command):
    job = site.submit("--hold", "--wrap", "true")
    cause = f"illegal {command[1]} value" if command[0] == "qselect" else "is empty"
    assert cause in site.refusal(*command)[1]
    assert site.queue(job) == "PENDING"


@pytest.mark.parametrize("source", ["huge", "/dev/zero"])
@pytest.mark.parametrize(
    "command",
    [
        "sbatch --export-file {} --wrap true",
        "srun --multi-prog {}",
        "scontrol show hostnames {}",
        "stint usage --prices {}",
    ],
)
def test_a_huge_file_is_refused_with_the_limit(site, command, source):
    with (site.work / "huge").open("wb") as huge:
        huge.truncate(1 << 40)
    assert "is larger than the limit of" in site.refusal(*command.format(site.work / source).split())[1]
