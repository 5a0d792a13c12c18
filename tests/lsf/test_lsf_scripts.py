"""The oddities and the values that people's scripts really have."""

import pytest
from lsf_jobs import details, field, finish, play, printed, refusal, statuses, submit

BODY = "echo ran\n"

# Each gives a job named "mesh" with two slots.
ACCEPTED = {
    "a comment after the options": "#!/bin/sh\n#BSUB -J mesh # its name\n#BSUB -n 2 #-n 1\n",
    "switched-off lines": "#!/bin/sh\n#BSUB -J mesh -n 2\n##BSUB -n 9\n###BSUB -J no\n# #BSUB -n 9\n# BSUB -n 9\n",
    "a banner among the directives": "#!/bin/sh\n#BSUB -J mesh\n\n" + "#" * 200 + "\n# it's a banner\n\n#BSUB -n 2\n",
    "several options on a line": "#!/bin/sh\n#BSUB -J mesh -n 2 -W 10\n",
    "quoted values": "#!/bin/sh\n#BSUB -J \"mesh\"\n#BSUB -n '2'\n",
    "trailing blanks and a tab": "#!/bin/sh\n#BSUB\t-J mesh  \n#BSUB -n\t2\t\n",
    "no #!": "#BSUB -J mesh\n#BSUB -n 2\n",
    "indented directives": "#!/bin/sh\n  #BSUB -J mesh\n\t#BSUB -n 2\n",
    "directives after a command": "#!/bin/sh\nset -e\n#BSUB -J mesh\ntrue\n#BSUB -n 2\n",
    "the same option twice": "#!/bin/sh\n#BSUB -J first -n 1\n#BSUB -J mesh\n#BSUB -n 2\n",
    "a continued line": "#!/bin/sh\n#BSUB -J mesh \\\n#BSUB -n 2\n",
    "a byte order mark": "\ufeff#!/bin/sh\n#BSUB -J mesh -n 2\n",
    "a byte order mark before a directive": "\ufeff#BSUB -J mesh -n 2\n",
    "other schedulers' lines": "#!/bin/sh\n#SBATCH -J slurm -n 1\n#PBS -N pbs\n#BSUB -J mesh -n 2\n",
}

REFUSED = {
    "an en dash": ("#BSUB \u2013n 2\n", "an en dash (U+2013)"),
    "an en dash before a dash": ("#BSUB \u2013-n 2\n", "an en dash (U+2013)"),
    "curly quotes": ("#BSUB -R \u201cspan[hosts=1]\u201d\n", "a curly quote (U+201C)"),
    "a non-breaking space": ("#BSUB\u00a0-n 2\n", "a non-breaking space (U+00A0)"),
    "blanks around =": ("#BSUB -M = 8G\n", ":1: 8G: Not an option"),
    "an open quote": ('#BSUB -J "mesh\n', ':1: -J "mesh: Unmatched quote'),
}


@pytest.mark.parametrize("header", ACCEPTED.values(), ids=ACCEPTED)
def test_an_oddity_gives_the_plain_scripts_job(site, header):
    (site.work / "job.sh").write_text(header + BODY)
    assert play(site, input=header + BODY) == play(site, "job.sh") == "ran\n"
    assert site.out("bjobs", "-a", "-noheader", "-o", "name slots").splitlines() == ["mesh 2"] * 2


@pytest.mark.parametrize(("header", "cause"), REFUSED.values(), ids=REFUSED)
def test_an_oddity_that_cannot_work_is_named(site, header, cause):
    (site.work / "job.sh").write_bytes((header + BODY).encode())
    for message in (refusal(site, "bsub", input=header + BODY), refusal(site, "bsub", "job.sh")):
        assert cause in message
        assert message.endswith(". Job not submitted.")


def test_a_huge_script_is_named(site):
    (site.work / "huge.sh").write_text("#BSUB -n 2\n" + "#" * (16 << 20))
    assert "the limit of 16 MiB" in refusal(site, "bsub", "huge.sh")


def test_a_line_that_only_looks_like_a_directive_is_pointed_out(site):
    said = site.at_terminal("bsub", site.script("job.sh", "#BSUB -H", "# BSUB -n 2", "#bsub -x", "true"))
    assert [line.partition(" (")[0] for line in said.splitlines()] == [
        "bsub: ignored: # BSUB -n 2",
        "bsub: ignored: #bsub -x",
    ]


def test_the_last_output_file_wins_and_requirements_merge(site):
    script = "#BSUB -o meant-for-e -R rusage[mem=300]\n#BSUB -o out -R affinity[core(2)]\n" + BODY
    finish(site, submit(site, input=script))
    assert [path.name for path in site.work.iterdir()] == ["out"]
    assert site.account(1, "AllocCPUS,ReqMem", "-X") == ["2|300M"]


def test_a_variable_in_a_directive_is_text(site):
    finish(site, submit(site, input="#BSUB -J $USER -o $HOME.out\n" + BODY))
    assert (field(site, 1, "name"), printed(site, "$HOME.out")) == ("$USER", "ran\n")


def test_a_long_option_with_one_dash_is_a_letter_and_its_value(site):
    assert field(site, submit(site, "-H", input="#BSUB -error=x\n" + BODY), "error_file") == "rror=x"


def test_run_limits_are_minutes_or_hours_and_minutes(site):
    for text, limit in {"4320": "3-00:00:00", "10": "00:10:00", "70:05": "2-22:05:00", "1:30": "01:30:00"}.items():
        assert details(site, submit(site, "-H", input=f"#BSUB -W {text}\n{BODY}"))["TimeLimit"] == limit


@pytest.mark.parametrize(
    ("setting", "option", "memory"),
    [
        ("", "-R rusage[mem=5]", "5M"),
        ("", "-R rusage[mem=10000]", "10000M"),
        ("", "-R rusage[mem=2G]", "2G"),
        ("", "-M 1024000", "1000M"),
        ("LSF_UNIT_FOR_LIMITS=GB", "-R rusage[mem=5]", "5G"),
        ("LSF_UNIT_FOR_LIMITS=GB", "-R rusage[mem=500MB]", "500M"),
        ('\ufeffLSF_UNIT_FOR_LIMITS="mb" # as at home\r', "-M 4000", "4000M"),
        ("RESOURCE_RESERVE_PER_TASK=Y", "-n 2 -R rusage[mem=1G]", "2G"),
        ("", "-n 2 -R rusage[mem=1G]", "1G"),
        ("", "-n 2 -R rusage[mem=1G/task]", "2G"),
    ],
)
def test_memory_follows_the_sites_settings(site, setting, option, memory):
    (site.work / "lsf.conf").write_text(setting + "\n")
    job = submit(site, "-H", input=f"#BSUB {option}\n{BODY}", env={"LSF_ENVDIR": str(site.work)})
    assert f"mem={memory}," in site.account(job, "ReqTRES%60")[0]


def test_a_variable_beats_the_file_and_a_bad_setting_is_named(site):
    (site.work / "lsf.conf").write_text("LSF_UNIT_FOR_LIMITS=furlong\n")
    site.env["LSF_ENVDIR"] = str(site.work)
    assert refusal(site, "bsub", "true").startswith("LSF_UNIT_FOR_LIMITS=furlong: Bad setting")
    site.env["LSF_UNIT_FOR_LIMITS"] = "G"
    assert field(site, submit(site, "-H", "-M", 3, "true"), "memlimit") == "3072 M"


def test_requirements_come_bare_or_in_quotes(site):
    site.configure(memory="16G")
    assert play(site, input="#BSUB -n 2 -R span[hosts=1]\necho $LSB_MCPU_HOSTS").split()[1:] == ["2"]
    job = submit(site, input=f"#BSUB -R 'span[hosts=1] select[mem>9000] rusage[mem=9000]'\n{BODY}")
    finish(site, job)
    assert site.account(job, "State,ReqMem", "-X") == ["COMPLETED|9000M"]


def test_an_arrays_name_may_begin_with_a_digit(site):
    job = submit(site, "-H", input=f'#BSUB -J "3.run[1-100]"\n{BODY}')
    assert (len(statuses(site, job)), field(site, f"{job}[100]", "name")) == (100, "3.run[100]")
    assert field(site, submit(site, "-w", "ended('3.run')", "true"), "stat") == "PEND"


def test_gpus_are_shared_out(site):
    site.configure('gpus = ["0", "1", "2", "3"]')
    for options, seen in {
        ("-gpu", "-"): "0",
        ("-gpu", "num=2:mode=exclusive_process:gmodel=V100"): "0,1",
        ("-n", "2", "-gpu", "num=2/task"): "0,1,2,3",
        ("-R", "select[ngpus>0] rusage[ngpus_excl_p=3]"): "0,1,2",
    }.items():
        assert play(site, *options, "echo $CUDA_VISIBLE_DEVICES") == seen + "\n"
