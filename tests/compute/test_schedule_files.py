"""Schedules in ARM templates and parameter files."""

import copy
import json
import re
from collections.abc import Callable

import pytest
from azure_harness import Emulator
from azure_site import CloudSite
from harness import Site, wait_for
from managing import SAMPLES, VM, daily, details, held, refusal, rows, writes

PARAMETERS = (SAMPLES / "parameters.json").read_text()
TEMPLATE = (SAMPLES / "template.json").read_text()
GMT = "GMT Standard Time"
STOP = ("Stop", "Enabled", "30 19 * * *", GMT)
START = ("Start", "Enabled", "Week Mo,Th [7][45]", GMT)


def foreseen(site: Site, text: str | bytes, *words: object) -> list[str]:
    (site.work / "saved.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    coming = rows(site, "schedule", "next", "--file", "saved.json", "--from", "2030-03-30", "--count", 3, *words)
    return [f"{row['action']} {row['utc']}" for row in coming]


def block(text: str) -> object:
    return json.loads(text)["parameters"]["schedules"]


WAYS_TO_SAVE: dict[str, Callable[[str], str | bytes]] = {
    "as it is": lambda text: text,
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.encode("utf-16"),
    "upper case": str.upper,
    "lower case": str.lower,
    "comments": lambda text: "/* ours,\n  */" + text.replace('"Stop",', '"Stop", // "bed" time /* \\') + "// end",
    "trailing commas": lambda text: re.sub(r'("Enabled"|\[7|"Thursday")', r"\1,", text).replace('",,', '",'),
    "numbers as text": lambda text: text.replace("[7]", '["07"]').replace("[45]", "45").replace(": 1,", ': "1",'),
    "iana zone": lambda text: text.replace(GMT, "Europe/London"),
    "start with an offset": lambda text: text.replace("09:00:00", "09:00:00.1234567Z"),
    "without braces": lambda text: f'"schedules": {json.dumps(block(text))},',
    "the list alone": lambda text: json.dumps(block(text)["value"]["computeStartStop"]),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_a_file_is_read_however_it_was_saved(site: Site, way: str) -> None:
    wanted = ["Stop 2030-03-30T19:30:00Z", "Stop 2030-03-31T18:30:00Z", "Start 2030-04-01T06:45:00Z"]
    assert foreseen(site, WAYS_TO_SAVE[way](PARAMETERS)) == wanted


def test_a_template_takes_its_parameter_file(site: Site) -> None:
    assert foreseen(site, TEMPLATE)[0] == "Stop 2030-03-30T19:30:00Z"
    (site.work / "values.json").write_text('{"parameters": {"Zone": {"value": "Asia/Tokyo"}, "hour": {"value": 21}}}')
    assert foreseen(site, TEMPLATE, "--parameters", "values.json")[0] == "Stop 2030-03-30T12:30:00Z"


def test_the_instance_picks_among_several(site: Site) -> None:
    template = json.loads(TEMPLATE)
    other = copy.deepcopy(template["resources"][0]) | {"name": "ws/other"}
    other["properties"]["properties"]["schedules"] = block(PARAMETERS)["value"]
    template["resources"].append(other)
    assert foreseen(site, json.dumps(template), "other")[2].startswith("Start")
    assert foreseen(site, json.dumps(template), VM)[2].startswith("Stop")
    assert "login-vm, other" in refusal(site, "schedule", "next", "--file", "saved.json")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "is empty"),
        ("{}", "no computeStartStop"),
        (PARAMETERS[:300], "not JSON: parse error at line"),
        ("[" * 5000 + "]" * 5000, "nested"),
        (PARAMETERS.replace('"Stop"', "\N{LEFT DOUBLE QUOTATION MARK}Stop"), "curly quote"),
        (PARAMETERS.replace('"Stop"', '"Sleep"'), "schedule 1: action is"),
        (PARAMETERS.replace('"Stop",', '"Stop", "Action": "Start",'), "twice"),
        (PARAMETERS.replace("30 19", "30 29"), "schedule 1: cron: expression: the hour '29'"),
        (PARAMETERS.replace("* * *", "31 4 *"), "never fires"),
        (PARAMETERS.replace("[45]", "[60]"), "schedule 2: recurrence: minutes is [60]"),
        (PARAMETERS.replace('"Week"', '"Day"'), "weekDays needs the frequency Week"),
        (PARAMETERS.replace('"timeZone"', '"zone"'), "the key 'zone'"),
        (PARAMETERS.replace(GMT, ""), "timeZone: there is no time zone ''"),
        (PARAMETERS.replace("GMT ", "GMT\N{NO-BREAK SPACE}"), "non-breaking space"),
        (PARAMETERS.replace(GMT, "Mars"), "timeZone: there is no time zone 'Mars'"),
        (TEMPLATE.replace(', "defaultValue": 19', ""), "the parameter 'hour' has no value"),
        (TEMPLATE.replace("parameters('zone')", "variables('evening')"), "without end"),
        (TEMPLATE.replace("parameters('zone')", "utcNow()"), "only a deployment can work out utcnow()"),
        (TEMPLATE.replace("PT45M", "PT5M"), "idle time"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_a_bad_file_is_refused_before_anything_is_sent(
    cloud: CloudSite, azure: Emulator, text: str, reason: str
) -> None:
    (cloud.work / "bad.json").write_text(text)
    message = refusal(cloud, "schedule", "import", VM, "bad.json")
    assert ("bad.json: " in message, reason in message) == (True, True), message
    assert azure.requests() == []


def test_import_replaces_unless_told_to_keep(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, schedules=[daily(1, "Start")])
    cloud.run("stint", "schedule", "import", SAMPLES / "template.json", VM, "--keep")
    assert (len(held(azure)), details(azure)["idleTimeBeforeShutdown"]) == (2, "PT45M")
    for _ in range(2):
        cloud.run("stint", "schedule", "import", VM, "-", input=PARAMETERS)
    assert (held(azure), details(azure)["idleTimeBeforeShutdown"]) == ([START, STOP], "PT45M")
    assert writes(azure).count("POST updateSchedules") == 2
    cloud.run("stint", "schedule", "import", "--all", SAMPLES / "template.json")
    assert held(azure) == [STOP]


@pytest.mark.parametrize("form", [[], ["--parameter-file"], ["--template"]])
def test_what_is_exported_can_be_imported(cloud: CloudSite, azure: Emulator, form: list[str]) -> None:
    azure.set_compute("twin", size="Standard_F2s_v2", kind="ComputeInstance")
    cloud.run("stint", "schedule", "import", VM, SAMPLES / "parameters.json")
    cloud.run("stint", "schedule", "import", "twin", "-", input=cloud.out("stint", "schedule", "export", VM, *form))
    assert held(azure, "twin") == [START, STOP]
    assert cloud.out("stint", "schedule", "export", "twin") == cloud.out("stint", "schedule", "export", VM)


def test_the_exported_template_deploys(cloud: CloudSite, azure: Emulator) -> None:
    cloud.run("stint", "schedule", "import", VM, SAMPLES / "template.json")
    template = json.loads(cloud.out("stint", "schedule", "export", VM, "--template"))
    values = {name: parameter["defaultValue"] for name, parameter in template["parameters"].items()}
    [resource] = template["resources"]
    assert resource.pop("name") == "[concat(parameters('workspaceName'), '/', parameters('computeName'))]"
    assert (values["workspaceName"], values["computeName"]) == ("ws", VM)
    # As Resource Manager would: fill the parameters in, and put the resource.
    url = f"{azure.origins['arm']}{azure.workspace_id()}/computes/copy?api-version={resource.pop('apiVersion')}"
    body = re.sub(r"\"\[parameters\('(\w+)'\)\]\"", lambda found: json.dumps(values[found[1]]), json.dumps(resource))
    assert azure.fetch("PUT", url, json.loads(body), azure.bearer()).status == 201
    wait_for(lambda: details(azure, "copy")["state"] == "Running")
    assert (held(azure, "copy"), details(azure, "copy")["idleTimeBeforeShutdown"]) == ([STOP], "PT45M")
