"""What does not go up, what does not come home, and how a job says so."""

import codecs
import os

import pytest
from laptops import COMPLETED, contents, play, uploaded_bytes, write

LIST = "find . ! -type d ! -name 'job-*.out' | LC_ALL=C sort | cut -c3-"
KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nmade-up\n"
STAYING = {
    ".git/HEAD": "made-up",
    "py312/pyvenv.cfg": "made-up",
    "envs/ml/conda-meta/history": "made-up",
    "src/__pycache__/a.pyc": "made-up",
    ".env": "made-up",
    "conf/.env.production": "made-up",
    "conf/credentials.json": "made-up",
    "server.pem": "made-up",
    ".ssh/config": "made-up",
    "deploy": KEY,
}
GOING = {".env.example": "", "credentials.py": "", "id_rsa.pub": "", "src/keys.py": f"HEAD = '''{KEY[:36]}'''"}


def stored_bytes(azure):
    names = [name.partition("/")[2] for name in azure.blobs() if "/stint/files/" in name]
    return b"".join(azure.blob("GET", name).body for name in names)


@pytest.mark.parametrize("mover", ["sync", "simple"])
def test_tooling_and_secrets_stay_behind(ml_laptop, azure, mover):
    write(ml_laptop.work, STAYING | GOING)
    assert set(GOING) == {
        name for name in play(ml_laptop, LIST, f"--datamover={mover}").split() if "stint" not in name
    } - {
        "user_logs/std_log.txt",
        "logs/slurm-1.out",
    }
    assert b"made-up" not in stored_bytes(azure)


def test_what_stayed_shows_at_a_terminal_and_when_the_job_fails(ml_laptop):
    write(ml_laptop.work, {".env": "x", ".gitignore": "data/\n", "data/set": "x", "big": os.urandom(2_000_000)})
    shown = ml_laptop.at_terminal("sbatch", "--wrap", "cat data/set")
    lines = ["not sent (may hold secrets): .env", "not sent (listed in .gitignore): data/"]
    assert [line for line in [*lines, "uploading 2 files: 2.0 of 2.0 MB"] if line not in shown] == []
    assert ml_laptop.await_end(1) == ["FAILED|1:0"]
    assert [line for line in lines if line not in ml_laptop.read("slurm-1.out")] == []
    assert ml_laptop.run("sbatch", "--wait", "--wrap", "true").stderr + ml_laptop.read("slurm-2.out") == ""


RULES = "# notes\n*.tmp\n!keep.tmp\nbig/\n/top\n"


@pytest.mark.parametrize(
    "rules",
    [
        {".stintignore": RULES, ".amlignore": "kept\n", ".gitignore": "kept\n", "sub/.gitignore": "*\n"},
        {".amlignore": RULES, ".gitignore": "kept\n"},
        {".stintignore": codecs.BOM_UTF8 + RULES.removeprefix("# notes\n").replace("\n", "\r\n").encode()},
        {".gitignore": RULES},
    ],
    ids=["stintignore", "amlignore", "saved-on-windows", "gitignore"],
)
def test_ignored_files_stay_behind(ml_laptop, azure, rules):
    kept, ignored = ["keep.tmp", "kept", "sub/top"], ["a.tmp", "sub/b.tmp", "big/c", "sub/big/d", "top"]
    write(ml_laptop.work, rules | dict.fromkeys(kept, "k") | dict.fromkeys(ignored, "made-up"))
    assert play(ml_laptop, LIST).split() == sorted([*rules, *kept])
    assert b"made-up" not in stored_bytes(azure)


def test_rules_that_cannot_be_read_refuse_the_job(ml_laptop, azure):
    write(ml_laptop.work, {".stintignore": "data/\n".encode("utf-16-le")})
    assert ".stintignore: line 1 has a NUL character" in ml_laptop.refusal("sbatch", "--wrap", "true")[1]
    assert azure.jobs() == []


def test_stintignore_can_send_a_secret_and_keep_results_back(ml_laptop):
    write(ml_laptop.work, {".stintignore": "!model.key\nold/\n", "model.key": "deck\n"})
    assert play(ml_laptop, "cat model.key; mkdir old; touch old/result") == "deck\n"
    assert (ml_laptop.work / "old/result").exists()
    assert play(ml_laptop, LIST).split() == [".stintignore", "model.key"]


def test_a_file_that_git_ignores_stays_behind_even_beside_results(ml_laptop, azure):
    write(ml_laptop.work, {".gitignore": "runs/\n*.cfg\n", "runs/local": "made-up", "db.cfg": "made-up"})
    play(ml_laptop, "mkdir runs; touch runs/cloud; echo job > db.cfg")
    assert ml_laptop.read("db.cfg.before-job-1") == "made-up"
    assert play(ml_laptop, LIST).split() == [".gitignore", "db.cfg", "runs/cloud"]
    assert b"made-up" not in stored_bytes(azure)


def test_a_home_folder_is_not_sent_and_the_job_runs(laptop, azure):
    laptop.work = laptop.user_home
    write(laptop.work, {"diary": "private"})
    script = "ls; echo made > result; echo evil > .bashrc"
    assert "is a home or system folder" in laptop.at_terminal("sbatch", "-o", "out", "--wrap", script)
    assert laptop.await_end(1) == [COMPLETED]
    assert sorted(contents(laptop.work)) == ["diary", "out", "result"]
    assert laptop.read("out") == "stint: warning: .bashrc does not come back, since no job may write there\n"
    assert uploaded_bytes(azure) == 0


def test_a_folder_over_the_limit_is_not_sent_and_the_job_runs(ml_laptop, azure):
    write(ml_laptop.work, {"huge": ""})
    os.truncate(ml_laptop.work / "huge", 11 << 30)
    assert "over the limit of 10 GiB" in ml_laptop.at_terminal("sbatch", "--wrap", "touch made; ls huge")
    assert ml_laptop.await_end(1) == ["FAILED|2:0"]
    assert "over the limit of 10 GiB" in ml_laptop.read("slurm-1.out")
    assert ((ml_laptop.work / "made").exists(), uploaded_bytes(azure)) == (True, 0)
    assert "over the limit" in ml_laptop.refusal("sbatch", "--datamover=simple", "--wrap", "true")[1]


def test_links_that_lead_outside_are_followed_or_named(ml_laptop):
    outside = ml_laptop.work.parent / "outside"
    write(outside, {"params": "followed\n", "set/a": "a", ".ssh/config": "made-up"})
    for name, target in {"params": "params", "data": "set", "ssh": ".ssh/config"}.items():
        (ml_laptop.work / name).symlink_to(outside / target)
    script = "cat params; cat ssh data/a 2>/dev/null; echo job > params; rm data; mkdir data; echo b > data/b"
    shown = ml_laptop.at_terminal("sbatch", "-o", "out", "--wrap", script)
    assert f"data -> {outside}/set, ssh -> {outside}/.ssh/config" in shown
    assert ml_laptop.await_end(1) == [COMPLETED]
    assert ml_laptop.read("out").splitlines()[0] == "followed"
    assert (ml_laptop.read("params"), ml_laptop.read("data/b")) == ("job\n", "b\n")
    assert {name: body for name, (_, body) in contents(outside).items() if body} == {
        "params": b"followed\n",
        "set/a": b"a",
        ".ssh/config": b"made-up",
    }


def test_a_job_cannot_reach_version_control_or_leave_a_way_out(ml_laptop):
    write(ml_laptop.work, {".git/HEAD": "mine"})
    script = (
        "mkdir -p .git/hooks .venv __pycache__; echo evil | tee .git/HEAD .git/hooks/x .venv/a __pycache__/a >/dev/null"
        "; ln -s ../stolen job-2.out; ln -s /etc/passwd users; ln -s .git/HEAD head; ln -s job-1.out log"
    )
    said = play(ml_laptop, script)
    assert sorted(contents(ml_laptop.work)) == [".git", ".git/HEAD", "job-1.out", "log"]
    assert ml_laptop.read(".git/HEAD") == "mine"
    named = (".git, .venv", "job-2.out -> ../stolen", "users -> /etc/passwd", "head -> .git/HEAD")
    assert [name for name in named if name not in said] == []


ORDINARY = {
    "DATA_HOME": "/data",
    "SEED_KEY": "run7",
    "EOS_TOKEN": "<|endoftext|>",
    "SESSION": "3",
    "GIT_SHA": "9dbf56a0c1e24f7b8d3a5c6e7f8091a2b3c4d5e6",
    "PYTHONPATH": "src",
}


def test_ordinary_variables_travel_and_a_withheld_one_is_named(laptop):
    laptop.env |= ORDINARY | {"DB_PW": "made-up", "HF_TOKEN": "made-up"}
    script = f"printenv {' '.join(ORDINARY)} | cut -d: -f1 > seen; echo $DB_PW >> seen; echo $HOME >/dev/null"
    shown = laptop.at_terminal("sbatch", "--wrap", script)
    assert laptop.await_end(1) == [COMPLETED]
    assert laptop.read("seen").splitlines() == [*ORDINARY.values(), ""]
    for said in shown, laptop.read("slurm-1.out"):
        assert "the script mentions DB_PW, which stayed behind" in said
        assert "--export=ALL,DB_PW\n" in said
