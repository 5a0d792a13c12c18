"""No option of any command is dropped in silence. --help lists every row of a command's table, under its effect."""

import gzip
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, STINT, Site, require, wait_for

HEADINGS = {"Of no effect:": "none", "Refused:": "refused"}
ROW = re.compile(
    r"  (?:-(?P<letter>\w), |    )?(?P<name>--?[\w-]+)(?P<value>[=\[ ]\S(?:(?!  ).)*)? *(?:  (?P<help>.*))?"
)
# They describe the command, and a cluster is chosen in one way by all.
ABOUT_ITSELF = {"--help", "--usage", "--version", "--clusters", "-clusters"}


def scheduler_commands():
    """By the headings of stint's own help, so that a new command is walked too."""
    sections = subprocess.run([STINT, "--help"], capture_output=True, text=True).stdout.split("\n\n")
    ours = [lines for section in sections if (lines := section.splitlines())[0].startswith(("Slurm", "PBS", "LSF"))]
    return [line.split()[0] for lines in ours for line in lines[1:]]


COMMANDS = scheduler_commands()


def table_of(site, command):
    effect = "honoured"
    for line in site.out(command, "--help").partition("\n\n")[2].splitlines():
        effect = HEADINGS.get(line, effect)
        if line.startswith("  "):
            row = ROW.fullmatch(line.rstrip())
            assert row, line
            yield row.groupdict() | {"effect": effect}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Jobs in every state, which stay as they are. One node of two is drained."""
    site = Site(tmp_path_factory.mktemp("scene"))
    site.configure("nodes = 2\nkill_wait = 1\nrequeue_delay = 0", cpus=4)
    site.env["STINT_PBS"] = "pro"
    site.script("job.sh", "[ $SLURM_RESTART_COUNT ] || { scontrol requeue 1; sleep 99; }", "srun sleep 1")
    site.run("sbatch", "-W", "--mem=2G", "-t", 9, "-A", "lab", "job.sh")
    site.run("sbatch", "-W", "--wrap", "false", check=False)
    site.submit("-J", "a name that is too long for its column", "--mem=1G", "-t", 99, "--wrap", "srun sleep 3600")
    site.submit("-H", "-a", "1-3", "--mem=1G", "--wrap", "true")
    site.submit("-b", "now+9days", "--nice=5", "--wrap", "true")
    site.submit("-b", "now+9days", "--wrap", "true")
    site.submit("--wrap", "sleep 3600")
    site.run("scontrol", "suspend", 7)
    site.run("scontrol", "update", "NodeName=127.0.0.2", "State=DRAIN", "Reason=test")
    wait_for(lambda: site.out("sstat", "-nPo", "MaxRSS", "-j", "3.0"))
    yield site
    site.close()


# What each listing is tried with. An option has an effect if it changes what one of these prints.
CONTEXTS = {
    "squeue": ["", "-o '%i %m'"],
    "sinfo": ["", "-N"],
    "sacct": ["-o JobID,ReqMem,StdOut%99", "-P", "", "-j 1", "-S now-1 -o JobID,Start", "-u nobody"],
    "sstat": ["-j 3", "-j 3 -o JobID,MaxRSS"],
    "scontrol": ["show job 5", "show node far"],
    "sacctmgr": ["show user"],
    "sprio": ["", "-o %i"],
    "sshare": [""],
    "sreport": ["cluster utilization start=2001-01-01 end=2001-01-02"],
    "qstat": ["", "-f 5", "-f -F dsv 5", "-a", "-n", "STINT_PBS=torque"],
    "qselect": [""],
    "pbsnodes": ["", "-S", "-F dsv", "far"],
    "tracejob": ["1"],
    "qmgr": ["-c 'list sched'", "-c 'set x; list sched'"],
    "bjobs": ["", "-o 'id run_time' 1"],
    "bhist": [""],
    "bacct": [""],
    "bqueues": ["", "-o qname"],
    "bhosts": ["", "-o hname"],
    "lshosts": ["", "-o hname:3"],
    "lsload": ["", "-o hname:3"],
    "bparams": [""],
    "lsid": [""],
}
# By an option's name, or else by its placeholder. Any other gets a word that matches nothing.
VALUES = {
    "--sort": "-i", "--states": "S", "--state": "F", "--jobs": "5", "--format": "dsv", "--time": "hours",
    "--tres": "mem", "--user": "nobody", "--users": "nobody", "--units": "K", "--endtime": "2001-01-01",
    "--starttime": "now", "--holds": "u", "--rerunnable": "n", "--priority": ".lt.0", "--resources": "ncpus.gt.9",
    "--command": "list queue", "--begin": ".gt.200101010000", "N[-MAX]": "9", "LIMIT": "9", "FROM,TO": "2001/1/1",
    "FORMAT": "%i", "FIELDS": "Cluster", ("qselect", "--time"): "s.gt.200101010000", ("sinfo", "--format"): "%P",
    ("sinfo", "--sort"): "t", ("sinfo", "--states"): "drain", ("sstat", "--format"): "JobID",
    ("sstat", "--jobs"): "3.batch", **{(command, "--format"): "%i" for command in ("squeue", "sprio")},
    **{(command, "--format"): "Cluster" for command in ("sacct", "sshare")},
    **{(command, "-o"): "stat" for command in ("bjobs", "bqueues", "bhosts", "lsload")}, ("lshosts", "-o"): "ncpus",
}  # fmt: skip
# This scene cannot show them: they act, never return, or need other users, long names or a node that is down.
TRIED_ELSEWHERE = {
    "squeue": "--iterate --me",
    "sinfo": "--iterate --responding",
    "sacct": "--allclusters",
    "pbsnodes": "--offline --online --clear --comment --note --long",
    "bqueues": "-w",
}


def said(site, command, context, *words):
    variables = dict(word.split("=") for word in context.split() if word.startswith("STINT_"))
    context = [word for word in shlex.split(context) if not word.startswith("STINT_")]
    done = site.run(command, *context, *words, env=variables, check=False)
    return done.returncode, done.stdout, done.stderr


def with_value(command, row):
    placeholder = (row["value"] or "").strip(" =")
    if not placeholder or (re.fullmatch(r"\[.*\]", placeholder) and row["name"] != "--jobs"):
        return [row["name"]]
    value = next((VALUES[key] for key in ((command, row["name"]), row["name"], placeholder) if key in VALUES), "none")
    return [f"{row['name']}={value}"] if row["name"].startswith("--") else [row["name"], value]


def without_numbers(result):
    return re.sub(r" *[\d.:]+ *", "0", repr(result))


def changes_a_listing(site, command, words):
    for context in CONTEXTS[command]:
        while True:  # until no clock has moved between the three, or the option has changed more than numbers
            before, given, after = (said(site, command, context, *more) for more in ([], words, []))
            if before == after or without_numbers(before) == without_numbers(after) != without_numbers(given):
                break
        complaints = given[2].replace(before[2], "")
        if given != before and not re.search("unrecognized|[Ii]llegal|invalid option|not supported", complaints):
            return True
    return False


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_says_what_it_does_and_a_refused_one_is_refused_by_name(scene, command):
    for row in table_of(scene, command):
        assert row["help"], f"{command} {row['name']} has no effect, no refusal and no stated reason"
        if row["effect"] == "refused":
            complaint = scene.refusal(command, *with_value(command, row))[1]
            assert row["name"] in complaint
            assert "not supported" in complaint.lower()


@pytest.mark.parametrize("command", CONTEXTS)
def test_each_option_of_a_listing_changes_it(scene, command):
    exempt = ABOUT_ITSELF | set(TRIED_ELSEWHERE.get(command, "").split())
    honoured = [row for row in table_of(scene, command) if row["effect"] == "honoured" and row["name"] not in exempt]
    assert [row["name"] for row in honoured if not changes_a_listing(scene, command, with_value(command, row))] == []


def test_the_walk_sees_an_option_that_changes_nothing(scene):
    assert not changes_a_listing(scene, "squeue", ["--federation"])


@pytest.mark.parametrize("command", [command for command in COMMANDS if command not in CONTEXTS])
def test_each_option_of_any_other_command_is_read_by_its_code(scene, command):
    """Their effects are too unlike to try alike. A name that stands only in a table is read by nothing."""
    sources = [path for folder in ("cli", "dialects") for path in (ROOT / "src" / folder).rglob("*.cpp")]
    rows = re.compile(r'^ *(?:Option)?\{+"[\w|-]+",.*(?:\}|Honoured|Recorded|Sbatch|Srun|all)\}?,$', re.MULTILINE)
    with_setter = re.compile(r"(Honoured|Recorded), (?!nullptr)")
    code = rows.sub(
        lambda row: row[0] * bool(with_setter.search(row[0])), "".join(path.read_text() for path in sources)
    )
    words = set(re.findall(r"[\w-]+", " ".join(re.findall(r'"((?:[^"\\\n]|\\.)*)"', code))))
    names = [
        row["name"].removeprefix("-").removeprefix("-")
        for row in table_of(scene, command)
        if row["effect"] == "honoured"
    ]
    assert [name for name in names if name not in words and name.removesuffix("n") not in words] == []


@pytest.mark.system
@pytest.mark.parametrize("command", [command for command in COMMANDS if command.startswith("s") and command != "seff"])
def test_every_option_in_slurms_manual_is_known(scene, command):
    page = Path(f"/usr/share/man/man1/{command}.1.gz")
    require(Path("/usr/bin", command).exists(), "Debian's slurm-client")
    if not page.exists():
        pytest.skip("this system's packages come without manual pages")
    entries = re.findall(r"^\.TP\n(.*)", gzip.decompress(page.read_bytes()).decode().replace("\\-", "-"), re.MULTILINE)
    names = {name for entry in entries for name in re.findall(r"\\fB(--[\w-]+)", entry)}
    unknown = [
        name for name in names if "unrecognized option" in scene.run(command, name, "--help", check=False).stderr
    ]
    assert (unknown, len(names) > 3) == ([], True)
