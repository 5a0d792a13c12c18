"""stint cluster: it changes config.toml as a careful hand would, and asks Azure nothing."""

import csv
import json
import os

import pytest

ADDRESS = ("--subscription", "s", "--resource-group", "g", "--workspace", "w")
VARIABLES = {"SUBSCRIPTION": "vs", "CI_RESOURCE_GROUP": "vg", "CI_WORKSPACE": "vw"}
COMMENTED = """\
# My clusters

[clusters.local]  # the laptop
cpus = 2  # leave some for the browser

# The last word.
"""


def cluster(site, *arguments, **options):
    return site.out("stint", "cluster", *arguments, **options)


def listed(site, **options):
    return {row.pop("name"): row for row in json.loads(cluster(site, "list", "--format", "json", **options))}


def address(site, name):
    return tuple(listed(site)[name][key] for key in ("subscription", "resource_group", "workspace"))


def current(site):
    return [name for name, row in listed(site).items() if row["current"]]


def test_add_use_and_remove(site):
    cluster(site, "add", "lab", *ADDRESS)
    assert (address(site, "lab"), current(site)) == (("s", "g", "w"), ["local"])
    cluster(site, "use", "lab")
    assert current(site) == ["lab"]
    cluster(site, "remove", "lab")
    assert (list(listed(site)), current(site)) == (["local"], ["local"])


def test_with_no_config_yet(site):
    (site.home / "config.toml").unlink()
    cluster(site, "add", "lab", *ADDRESS, "--cloud", "AzureChinaCloud", "--login", "cli")
    assert (site.home / "config.toml").read_text() == (
        '[clusters.lab]\nsubscription = "s"\nresource_group = "g"\nworkspace = "w"\n'
        'cloud = "AzureChinaCloud"\nlogin = "cli"\n'
    )


def test_options_override_variables(site):
    cluster(site, "add", "lab", "--workspace", "w", env=VARIABLES)
    assert address(site, "lab") == ("vs", "vg", "w")


@pytest.mark.parametrize("line_end", ["\n", "\r\n"], ids=["LF", "CRLF"])
def test_comments_and_line_ends_are_kept(site, line_end):
    config = site.home / "config.toml"
    config.write_text(COMMENTED, newline=line_end)
    for arguments in (("add", "lab", *ADDRESS), ("add", "other", *ADDRESS), ("use", "lab"), ("remove", "lab")):
        cluster(site, *arguments)
        text = config.read_bytes().decode()
        assert COMMENTED.replace("\n", line_end) in text, arguments
        assert text.count("\n") == text.count(line_end)
    assert list(listed(site)) == ["local", "other"]


def test_the_comment_on_the_default_is_kept(site):
    config = site.home / "config.toml"
    config.write_text('# My clusters\ndefault = "local"  # while travelling\n')
    cluster(site, "add", "lab", *ADDRESS)
    cluster(site, "use", "lab")
    assert config.read_text().startswith('# My clusters\ndefault = "lab"  # while travelling\n')


def test_remove_takes_a_clusters_own_tables_and_no_others(site):
    for name in ("lab", "lab2"):
        cluster(site, "add", name, *ADDRESS)
    config = site.home / "config.toml"
    config.write_text(config.read_text() + '[clusters.lab.aliases]\nshort = "f2s"\n')
    cluster(site, "remove", "lab")
    assert (list(listed(site)), "short" in config.read_text()) == (["lab2", "local"], False)


def test_a_config_that_is_a_link_stays_one(site):
    config, real = site.home / "config.toml", site.work / "dotfiles.toml"
    config.rename(real)
    config.symlink_to(os.path.relpath(real, site.home))
    cluster(site, "add", "lab", *ADDRESS)
    assert (config.is_symlink(), "[clusters.lab]" in real.read_text()) == (True, True)


def test_additions_at_the_same_time_are_all_kept(site):
    adders = [site.start("stint", "cluster", "add", f"lab{number}", *ADDRESS) for number in range(8)]
    assert [(adder.communicate()[1], adder.returncode) for adder in adders] == [("", 0)] * 8
    assert len(listed(site)) == 9


def test_awkward_values_come_back_whole(site):
    group = 'a "b", #c \\ é'
    cluster(site, "add", "lab", "-s", "s", "-g", group, "-w", "w")
    assert address(site, "lab") == ("s", group, "w")
    rows = list(csv.reader(cluster(site, "list", "--format", "csv").splitlines()))
    assert rows[0] == ["name", "current", "engine", "subscription", "resource_group", "workspace"]
    assert [(row[0], row[2], row[4]) for row in rows[1:]] == [("lab", "azureml", group), ("local", "local", "")]
    assert [line.split()[0] for line in cluster(site, "list").splitlines()] == ["name", "lab", "local"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        *((("add", name, *ADDRESS), "cannot name a cluster") for name in ("", "all", "a b", "a.b", "a,b", "é", "a]")),
        (("add", "local", *ADDRESS), "already"),
        (("add", "lab", "--workspace", "w"), "--subscription"),
        (("add", "lab", *ADDRESS, "--login", "password"), "--login takes secret"),
        (("add",), "usage"),
        (("use", "lab"), "there is no cluster 'lab'"),
        (("remove", "lab"), "there is no cluster 'lab'"),
        (("remove", "local"), "always exists"),
        (("list", "--format", "xml"), "json"),
        (("rename", "a", "b"), "usage"),
    ],
)
def test_a_refusal_changes_nothing(site, arguments, words):
    before = (site.home / "config.toml").read_text()
    assert words in site.refusal("stint", "cluster", *arguments)[1]
    assert (site.home / "config.toml").read_text() == before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[clusters.local]\ncpus = \n", "config.toml:2"),
        ('clusters = { lab = { subscription = "s", resource_group = "g", workspace = "w" } }\n', "by hand"),
    ],
    ids=["broken", "inline"],
)
def test_a_config_that_cannot_be_edited_is_left_alone(site, text, words):
    (site.home / "config.toml").write_text(text)
    assert words in site.refusal("stint", "cluster", "remove", "lab")[1]
    assert (site.home / "config.toml").read_text() == text
