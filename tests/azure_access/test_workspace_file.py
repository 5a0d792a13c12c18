"""Azure ML's config.json, as `stint cluster add` reads it."""

import json

import pytest

SCOPE = "/subscriptions/s/resourceGroups/g/providers/Microsoft.MachineLearningServices/workspaces/w"


def describing(workspace):
    return json.dumps({"subscription_id": "s", "resource_group": "g", "workspace_name": workspace}, indent=4)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def added(site, *arguments, **options):
    site.run("stint", "cluster", "add", "lab", *arguments, **options)
    row = json.loads(site.out("stint", "cluster", "list", "--format", "json"))[0]
    site.run("stint", "cluster", "remove", "lab")
    return row["subscription"], row["resource_group"], row["workspace"]


def test_the_order_of_the_search(site):
    places = ["a/b/.azureml/config.json", ".azureml/config.json", "a/aml_config/config.json", "a/b/config.json"]
    places.append("config.json")
    for number, place in enumerate(places):
        write(site.work / place, describing(f"w{number}"))
    for number, place in enumerate(places):
        assert added(site, cwd=site.work / "a/b")[2] == f"w{number}"
        (site.work / place).unlink()


def test_a_named_file_comes_before_the_variables_and_they_before_the_search(site):
    write(site.work / "config.json", describing("found"))
    write(site.work / "other.json", describing("named"))
    variables = {"SUBSCRIPTION": "s", "CI_RESOURCE_GROUP": "g", "CI_WORKSPACE": "variable"}
    assert added(site, env=variables)[2] == "variable"
    assert added(site, "--config", "other.json", env=variables)[2] == "named"
    assert added(site, "--workspace", "option") == ("s", "g", "option")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps({"Id": None, "Scope": SCOPE}),
        describing("w").encode("utf-8-sig"),
        describing("w").encode("utf-16"),
        describing("w").replace("\n", "\r\n"),
    ],
    ids=["Scope", "BOM", "UTF-16", "CRLF"],
)
def test_forms_that_are_read(site, content):
    write(site.work / "config.json", content)
    assert added(site) == ("s", "g", "w")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        pytest.param(describing("w").encode("utf-16-le"), "UTF-16", id="UTF-16"),
        pytest.param(describing("w")[:-2], "JSON", id="cut short"),
        pytest.param("", "JSON", id="empty"),
        pytest.param("[" * 200_000, "JSON", id="deep"),
        pytest.param(describing("w").replace('"w"', "\u201cw\u201d"), "plain text", id="curly quotes"),
        pytest.param(describing(None), "workspace_name", id="null"),
        pytest.param('{"Scope": "/subscriptions/s"}', "workspace_name", id="short Scope"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(site, content, words):
    write(site.work / "config.json", content)
    message = site.refusal("stint", "cluster", "add", "lab")[1]
    assert str(site.work / "config.json") in message
    assert words in message


def test_a_named_file_that_is_missing(site):
    write(site.work / "config.json", describing("found"))
    assert "absent.json" in site.refusal("stint", "cluster", "add", "lab", "--config", "absent.json")[1]
