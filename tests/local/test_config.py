"""A mistake in config.toml is named with its file and line, and harms no job."""

import pytest
from harness import GATE

MISTAKES = {
    "cpu = 2": "unknown setting 'cpu'",
    "cpus = 0": "cpus must be a whole number from 1",
    'cpus = "two"': "cpus must be a whole number",
    'memory = "lots"': "memory must be a size",
    "gpus = -1": "gpus must be",
    'features = "ssd"': "features must be a list",
    "accounts = [1]": "accounts must be a list",
    'aliases = "local"': "aliases must be a table",
    'aliases = { gpu = "cloud" }': "the alias 'gpu' must name a partition",
    "prolog = 3": "prolog must be the path of a file",
    "memory = \N{LEFT DOUBLE QUOTATION MARK}4G\N{RIGHT DOUBLE QUOTATION MARK}": "curly quote",
    "memory = 4G": "",
    "[clusters.locl]": "unknown cluster 'locl'",
    "[cluster.local]": "unknown setting 'cluster'",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_is_named(site, line):
    site.configure(line, cpus=None, memory=None)
    status, message = site.refusal("sbatch", "--wrap", "true")
    assert status == 1
    assert message.startswith(f"sbatch: error: {site.home}/config.toml:2: ")
    assert MISTAKES[line] in message


def test_a_config_saved_on_windows_works_or_is_named(site):
    text = "[clusters.local]\ncpus = 7\n"
    (site.home / "config.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert site.out("sinfo", "-h", "-o", "%c") == "7"
    (site.home / "config.toml").write_text(text.replace("7", "8"), encoding="utf-16")
    assert site.out("sinfo", "-h", "-o", "%c") == "8"
    (site.home / "config.toml").write_text(text, encoding="utf-16-le")
    assert "UTF-16" in site.refusal("sbatch", "--wrap", "true")[1]


def test_an_edit_takes_effect_at_once(site):
    first, second = (site.submit("-c2", "--wrap", GATE) for _ in range(2))
    assert (site.queue(first), site.queue(second)) == ("RUNNING", "PENDING")
    site.configure(cpus=4, memory="8G")
    assert site.queue(second) == "RUNNING"


def test_jobs_outlast_a_mistake(site):
    running = site.submit("--wrap", GATE)
    pending = site.submit("-d", f"afterok:{running}", "--wrap", "true")
    site.configure("cpu = 2")
    site.run("stint", "controller", "stop")
    assert site.queue(running) == "RUNNING"
    site.open_gate()
    site.await_state(running, "COMPLETED")
    site.configure()
    site.await_state(pending, "COMPLETED")
