"""The oddities and values that real scripts have."""

import pytest

ACCEPTED = {
    "switched off": ["#!/bin/sh", "##PBS -N no", "# PBS -N no", "# #PBS -N no", "#PBS -N yes"],
    "banner": ["#!/bin/sh", "", "#" * 70, "# it's a banner", ":", "   ", *["#"] * 500, "#PBS -N yes"],
    "several options": ["#!/bin/sh", "#PBS -m n -N yes -j oe"],
    "quoted": ["#!/bin/sh", '#PBS -N "yes"', "#PBS -A 'a b'"],
    "blanks and tabs": ["#!/bin/sh", "#PBS\t-N\tyes  \t"],
    "no #!": ["#PBS -N yes"],
    "indented": ["#!/bin/sh", "  \t#PBS -N yes"],
    "after a command": ["#!/bin/sh", "#PBS -N yes", "set -e", "#PBS -N no"],
    "twice": ["#!/bin/sh", "#PBS -N no", "#PBS -N yes"],
    "beside #SBATCH": ["#!/bin/sh", "#SBATCH -J no", "#PBS -N yes", "#SBATCH --job-name=no", "#BSUB -J no"],
    "continued": ["#!/bin/sh", "#PBS -j oe \\", "  -N yes"],
    "byte order mark": ["\ufeff#!/bin/sh", "#PBS -N yes"],
    "mark before a directive": ["\ufeff#PBS -N yes"],
    "a variable's name in a comment": ["#PBS_O_WORKDIR is where we are", "#PBS -N yes"],
    "not ASCII": ["# Größe", "#PBS -N yes"],
}


@pytest.mark.parametrize("flavour", ["pbs", "torque"])
def test_oddities_that_are_read(request, flavour):
    user = request.getfixturevalue(flavour)
    names = {oddity: user.held(*lines)["Job_Name"] for oddity, lines in ACCEPTED.items()}
    assert names == dict.fromkeys(ACCEPTED, "yes")


def test_a_comment_after_options_is_dropped_in_pbs_pro_too(pbs):
    assert pbs.held("#PBS -l walltime=10 # it's short")["Resource_List"]["walltime"] == "00:00:10"


def test_torque_drops_a_comment_and_what_is_in_it(torque):
    job = torque.held("#PBS -l nodes=1#excl,walltime=10 # it's not -N no", "#PBS -A lab stray")
    assert (job["Job_Name"], job["Resource_List"]["walltime"]) == ("job.sh", "00:00:10")
    assert job["Resource_List"]["place"] == "scatter:excl"
    assert "ignored: stray (job.sh:2: it belongs to no option)" in torque.at_terminal("qsub", "-h", "job.sh")


def test_a_late_directive_is_pointed_out_only_at_a_terminal(pbs):
    assert pbs.submit_file("set -e\n#PBS -N late\n", "-h").stderr == ""
    assert (
        pbs.at_terminal("qsub", "-h", "job.sh") == "qsub: ignored: #PBS -N late (job.sh:2: it comes after a command)\n"
    )


def test_the_last_option_wins_but_the_first_resource_and_above_all_the_command_line(pbs):
    lines = ["#PBS -o first -l walltime=10,ncpus=2", "#PBS -o second -l walltime=20", "#PBS -l mem=1gb"]
    job = pbs.held(*lines)
    assert job["Output_Path"].endswith("/second")
    assert [job["Resource_List"][name] for name in ("walltime", "ncpus", "mem")] == ["00:00:10", 2, "1gb"]
    job = pbs.job(pbs.out("qsub", "-h", "-o", "third", "-l", "walltime=30", "-l", "walltime=40", "job.sh"))
    assert job["Output_Path"].endswith("/third")
    assert [job["Resource_List"][name] for name in ("walltime", "ncpus")] == ["00:00:40", 2]


def test_a_variable_in_a_directive_is_text_in_pbs_pro(pbs):
    job = pbs.submit_file("#PBS -A $USER -j oe -o out.$PBS_JOBID\necho $PBS_ACCOUNT\n").stdout.strip()
    pbs.ended(job)
    assert pbs.read("out.$PBS_JOBID") == "$USER\n"
    assert "Torque does" in pbs.at_terminal("qsub", "-h", "job.sh")


def test_torque_fills_in_variables_in_file_names(torque):
    lines = "#PBS -N j -o $HOME/${PBS_JOBNAME}_$PBS_JOBID -e $PBS_O_WORKDIR/$CASE.$UNSET\necho out; echo err >&2\n"
    torque.ended(torque.submit_file(lines, "-v", "CASE=a").stdout.strip())
    assert (torque.user_home / "j_1.local").read_text() == "out\n"
    assert torque.read("a.$UNSET") == "err\n"


@pytest.mark.parametrize("flavour", ["pbs", "torque"])
@pytest.mark.parametrize("dash", ["\u2013", "\u2013-"])
def test_an_en_dash_is_named(request, flavour, dash):
    done = request.getfixturevalue(flavour).submit_file(f"#PBS {dash}N name\n")
    assert done.returncode == 1
    assert done.stderr.splitlines() == [
        f"qsub: directive error: {dash}N name",
        "qsub: that has an en dash (U+2013); type it again in plain text",
    ]


def test_other_slips_are_refused_with_their_line(pbs):
    slips = {
        "-l mem = 8gb": (1, "directive error: -l mem = 8gb"),
        "-N 'open": (1, "directive error: -N 'open"),
        "-Z": (1, "directive error: -Z"),
        "-N": (1, "directive error: -N"),
        "-l mem=1.5gb": (166, "Illegal attribute or resource value Resource_List.mem"),
    }
    for line, (status, message) in slips.items():
        done = pbs.submit_file(f"#!/bin/sh\n#PBS {line}\n")
        assert (done.returncode, done.stderr) == (status, f"qsub: {message}\n")
        assert "qsub: job.sh:2: " in pbs.at_terminal("qsub", "job.sh")


def test_one_dash_on_a_long_word_is_a_letter_and_its_value(pbs):
    assert pbs.held("#PBS -error=x")["Error_Path"].endswith("/rror=x")


def test_files_that_are_not_plain_text_are_named_as_such(pbs):
    text = "#!/bin/sh\n#PBS -N x\ntrue\n"
    for saved, cause in {
        text.encode("utf-16-le"): "UTF-16",
        text.encode() + b"\0": "NUL character",
        b"#" * (17 << 20): "limit of 16 MiB",
        b"#PBS -V\n" * 200_000: "limit of 1 MiB",
    }.items():
        done = pbs.submit_file(saved)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_the_prefix_can_be_changed_or_turned_off(pbs):
    pbs.submit_file("#PBS -N usual\n#$ -N other\n", "-h")
    name = lambda *words, **options: pbs.job(pbs.out("qsub", "-h", *words, "job.sh", **options))["Job_Name"]  # noqa: E731
    assert (name("-C", "#$"), name(env={"PBS_DPREFIX": "#$"}), name("-C", "")) == ("other", "other", "job.sh")


def test_durations_count_from_seconds(pbs):
    written = {
        "23:0:0": "23:00:00",
        "100:00:00": "100:00:00",
        "00:29": "00:00:29",
        "30": "00:00:30",
        "1:30": "00:01:30",
    }
    assert {text: pbs.held(f"#PBS -l walltime={text}")["Resource_List"]["walltime"] for text in written} == written
    assert pbs.queue(2, "%l") == "4-04:00:00"


def test_chunks_become_what_every_dialect_sees(pbs):
    pbs.configure("gpus = 4", cpus=16, memory="64G")
    # chunks, CPUs and memory in PBS's words; then nodes, CPUs, memory and GPUs in Slurm's
    asked = {
        "select=ncpus=12:mem=40g": (1, 12, "40gb", "1|12|40G"),
        "select=4": (4, 4, None, "1|4|8G"),
        "place=shared,select=1:ncpus=1": (1, 1, None, "1|1|2G"),
        "select=2:ncpus=4:mem=2GB+1:ncpus=2:mem=1gb": (3, 10, "5gb", "1|10|5G"),
        "select=1:ncpus=2:mem=1073741824": (1, 2, "1gb", "1|2|1G"),
        "nodes=1:ppn=8,mem=4gb": (1, 8, "4gb", "1|8|4G"),
        "nodes=1:ppn=4,pmem=1gb": (1, 4, "4gb", "1|4|4G"),
        "procs=6": (6, 6, None, "1|6|12G"),
        "ncpus=8,mem=4gb": (1, 8, "4gb", "1|8|4G"),
    }
    for number, (text, wanted) in enumerate(asked.items(), 1):
        listed = pbs.held(f"#PBS -l {text}")["Resource_List"]
        [seen] = pbs.account(number, "NNodes,ReqCPUS,ReqMem")
        assert (listed["nodect"], listed["ncpus"], listed.get("mem"), seen) == wanted, text
    for text in ("select=2:ngpus=1", "nodes=1:ppn=2:gpus=2:exclusive_process", "ngpus=2"):
        said = pbs.output("-l", text, script='echo $CUDA_VISIBLE_DEVICES; wc -l < "$PBS_GPUFILE"')
        assert said == ["0,1", "2"], text


def test_joined_values(pbs):
    job = pbs.held("#PBS -me -lselect=1 -k doe")
    assert (job["Mail_Points"], job["Resource_List"]["select"], job["Keep_Files"]) == ("e", "1", "doe")
    assert job["Output_Path"].partition(":")[2] == str(pbs.work / "job.sh.o1")


def test_a_sites_own_resources_need_defining_or_the_catch_all(pbs):
    script = "#PBS -q normal -l select=1:model=bro,jobfs=10GB,storage=gdata/a1+scratch/a1,software=x+1,wd\npwd\n"
    assert pbs.refusal("qsub", input=script) == (170, "qsub: Unknown queue\n")
    assert pbs.refusal("qsub", "-q", "local", input=script) == (187, "qsub: Unknown resource: jobfs, model, storage\n")
    pbs.configure('features = ["jobfs", "model", "storage"]')
    assert pbs.output("-q", "local", script=script) == [str(pbs.work)]
    pbs.configure('aliases = { "*" = "local" }')
    assert pbs.output(script=script) == [str(pbs.work)]
    assert pbs.job(2)["Resource_List"]["storage"] == "gdata/a1+scratch/a1"
