"""Which of the submitter's variables reach a shared workspace."""

from pathlib import Path

from renting import stored

OF_THIS_MACHINE = {
    "HOME": "/home/laptop-user",
    "LD_LIBRARY_PATH": "/opt/laptop/lib",
    "PYTHONPATH": "/opt/laptop/python",
    "CONDA_PREFIX": "/opt/laptop/conda",
    "VIRTUAL_ENV": "/opt/laptop/venv",
    "SSH_AUTH_SOCK": "/run/laptop/agent",
    "DISPLAY": "laptop:0",
    "XDG_RUNTIME_DIR": "/run/laptop",
}
SECRETS = {
    "HF_TOKEN": "made-up-1",
    "WANDB_API_KEY": "made-up-2",
    "PGPASSWORD": "made-up-3",
    "AWS_SECRET_ACCESS_KEY": "made-up-4",
    "db_passwd": "made-up-5",
    "DATABASE_URL": "postgres://user:made-up-6@db.invalid/x",
    "STORE": "AccountName=a;AccountKey=made-up-7",
    "LINK": "https://a.invalid/c?sv=1&sig=made-up-8",
    "INNOCENT": "ghp_made-up-9-and-some-more-letters",
}
ORDINARY = {
    "OMP_NUM_THREADS": "4",
    "DATA_PATH": "/data/set",
    "TOKENIZERS_PARALLELISM": "false",
    "MONKEY": "two\nlines, 'quoted' $HOME",
    "EMPTY": "",
}
EVERYTHING = OF_THIS_MACHINE | SECRETS | ORDINARY


def seen(cloud, *options):
    said = cloud.play(*options, "--wrap", "/usr/bin/env -0", env=EVERYTHING)
    variables = dict(entry.split("=", 1) for entry in said.split("\0") if entry)
    variables["PYTHONPATH"], _, own_package = variables["PYTHONPATH"].rpartition(":")
    assert Path(own_package).match("state/*/python")
    return variables


def arrived(variables):
    return {name: value for name, value in EVERYTHING.items() if variables.get(name) == value}


def test_only_ordinary_variables_arrive(cloud):
    variables = seen(cloud)
    assert arrived(variables) == ORDINARY
    assert str(cloud.bin) not in variables["PATH"]
    assert not {"AZURE_CLIENT_SECRET", "AZURE_EMULATOR_URL", "SSL_CERT_FILE", "TMPDIR"} & {
        name for name, value in variables.items() if cloud.env.get(name) == value
    }


def test_a_named_variable_is_sent(cloud):
    variables = seen(cloud, "--export=ALL,HF_TOKEN,PYTHONPATH,MY_PASSWORD=given")
    assert arrived(variables).keys() == {*ORDINARY, "HF_TOKEN", "PYTHONPATH"}
    assert variables["MY_PASSWORD"] == "given"
    assert arrived(seen(cloud, "--export=HF_TOKEN")).keys() == {"HF_TOKEN"}
    assert arrived(seen(cloud, "--export=NONE")) == {}


def test_what_stays_behind_is_nowhere_in_the_workspace(cloud, azure):
    azure.set_compute("f2s", paused=True)
    job = cloud.submit("--wrap", "true", env=EVERYTHING)
    blobs = [azure.blob("GET", name.partition("/")[2]).body for name in stored(azure, "mail")]
    sent = b"".join(blobs).decode(errors="replace") + str(azure.job(cloud.azure_name(job))["request"])
    assert ORDINARY["DATA_PATH"] in sent
    hidden = [*OF_THIS_MACHINE.values(), *SECRETS.values(), cloud.env["AZURE_CLIENT_SECRET"], str(cloud.home)]
    assert [value for value in hidden if value in sent] == []


def test_test_only_names_what_stays_behind(cloud):
    said = cloud.run("sbatch", "--test-only", "-v", "--wrap", "true", env=EVERYTHING).stderr
    assert EVERYTHING.keys() & set(said.split()) == {*OF_THIS_MACHINE, *SECRETS}
    assert "made-up" not in said
