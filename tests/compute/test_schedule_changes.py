"""`stint schedule`, changing instances that exist."""

import pytest
from azure_harness import Emulator
from azure_site import CloudSite
from managing import VM, cron_entry, daily, details, held, refusal, rows, writes

LONDON = ("--zone", "Europe/London")
GMT = "GMT Standard Time"


def schedule(cloud: CloudSite, *words: object) -> str:
    return str(cloud.out("stint", "schedule", *words))


def test_a_repeat_changes_nothing_and_a_change_replaces(cloud: CloudSite, azure: Emulator) -> None:
    schedule(cloud, "idle", VM, "30m")
    schedule(cloud, "add", VM, "--start", "weekdays 8am", *LONDON)
    schedule(cloud, "add", VM, "--stop", "0 20 * * 1-5", *LONDON)
    sent = writes(azure)
    assert "no change" in schedule(cloud, "add", VM, "--stop", "0 20 * * MON-FRI", "--zone", "gmt standard time")
    assert writes(azure) == sent
    schedule(cloud, "add", VM, "--stop", "weekdays 21:00")
    assert held(azure) == [
        ("Start", "Enabled", "Week Mo,Tu,We,Th,Fr [8][0]", GMT),
        ("Stop", "Enabled", "Week Mo,Tu,We,Th,Fr [21][0]", GMT),
    ]
    assert [(row["action"], row["trigger"], row["when"]) for row in rows(cloud, "schedule", "list")] == [
        ("Start", "Recurrence", "weekdays 08:00"),
        ("Stop", "Recurrence", "weekdays 21:00"),
        ("Stop", "Idle", "30m"),
    ]


def test_a_schedule_for_other_days_stays(cloud: CloudSite, azure: Emulator) -> None:
    cloud.set_variables(TZ="America/New_York")
    schedule(cloud, "add", VM, "--stop", "0 20 * * 1-5")
    schedule(cloud, "add", VM, "--stop", "*/20 14 * * sat,7")
    assert "stays, and fires on some of the same days" in schedule(cloud, "add", VM, "--stop", "0 22 * * 5")
    assert [times for _, _, times, _ in held(azure)] == ["0 20 * * 1-5", "0 22 * * 5", "0,20,40 14 * * 0,6"]
    schedule(cloud, "add", VM, "--stop", "0 23 * * 5", "--keep")
    assert "Azure allows 4" in refusal(cloud, "schedule", "add", VM, "--stop", "0 19 * * 5", "--keep")
    assert "at most 4 schedules" in refusal(cloud, "schedule", "add", VM, "--start", "08:00")
    schedule(cloud, "add", VM, "--stop", "0 18 * * 1", "--replace")
    assert held(azure) == [("Stop", "Enabled", "0 18 * * 1", "Eastern Standard Time")]


def test_a_bare_time_chooses_a_schedule(cloud: CloudSite, azure: Emulator) -> None:
    schedule(cloud, "add", VM, "--start", "8am", "--stop", "8pm", *LONDON)
    schedule(cloud, "remove", VM, "8am")
    assert [action for action, *_ in held(azure)] == ["Stop"]


def test_enable_disable_and_remove_take_what_is_chosen(cloud: CloudSite, azure: Emulator) -> None:
    schedule(cloud, "add", VM, "--start", "0 8 * * *", "--stop", "0 20 * * 1-5", "--stop", "0 14 * * 0,6", *LONDON)
    assert "nothing stops it" in schedule(cloud, "disable", VM, "--stop")
    assert [status for _, status, _, _ in held(azure)] == ["Enabled", "Disabled", "Disabled"]
    assert {row["action"] for row in rows(cloud, "schedule", "next", VM)} == {"Start"}
    schedule(cloud, "enable", VM, "weekdays 20:00")
    [disabled] = [row for row in rows(cloud, "schedule", "list", VM) if row["status"] == "Disabled"]
    assert (disabled["when"], disabled["next"]) == ("0 14 * * 0,6", None)
    schedule(cloud, "remove", VM, "--id", disabled["id"][:8])
    assert "no such schedule" in refusal(cloud, "schedule", "remove", VM, "--id", "none")
    schedule(cloud, "remove", VM, "--start")
    assert held(azure) == [("Stop", "Enabled", "0 20 * * 1-5", GMT)]
    schedule(cloud, "remove", VM)
    assert held(azure) == []


@pytest.mark.parametrize("when", ["0 20 * * *", "weekdays 20:00", "every 3 days 20:00", "every 2 weeks mon,fri 9pm"])
def test_skip_drops_only_the_next_stop(cloud: CloudSite, when: str) -> None:
    schedule(
        cloud, "add", VM, "--start", "07:00", "--stop", when, "--stop", "0 2 1 1 *", "--from", "2099-02-01", *LONDON
    )
    before = rows(cloud, "schedule", "next", VM, "--count", 60)
    schedule(cloud, "skip", VM)
    skipped = next(row for row in before if row["action"] == "Stop")
    assert rows(cloud, "schedule", "next", VM, "--count", 59) == [row for row in before if row is not skipped]
    schedule(cloud, "skip", VM)
    for _ in range(2):
        schedule(cloud, "skip", "--undo", VM)
    assert rows(cloud, "schedule", "next", VM, "--count", 60) == before


def test_a_skip_outlasts_a_repeated_add(cloud: CloudSite, azure: Emulator) -> None:
    assert "no stop to skip" in refusal(cloud, "schedule", "skip", VM)
    assert "no skipped stop" in refusal(cloud, "schedule", "skip", "--undo", VM)
    stop = daily(2)
    azure.set_compute(VM, schedules=[stop])
    [_, second] = rows(cloud, "schedule", "next", VM, "--count", 2)
    schedule(cloud, "skip", VM)
    assert "no change" in schedule(cloud, "add", VM, "--stop", stop["cron"]["expression"])
    assert rows(cloud, "schedule", "next", VM, "--count", 1) == [second]


def test_idle_shutdown_is_set_and_switched_off(cloud: CloudSite, azure: Emulator) -> None:
    assert "not SSH, tmux" in schedule(cloud, "idle", VM, "1h30m")
    assert details(azure)["idleTimeBeforeShutdown"] == "PT1H30M"
    schedule(cloud, "idle", VM, "off")
    assert "idleTimeBeforeShutdown" not in details(azure)


@pytest.mark.parametrize("words", [["add", VM, "--stop", "20:00", *LONDON], ["idle", VM, "1h"], ["skip", VM]])
def test_a_change_that_azure_ignores_fails_loudly(cloud: CloudSite, azure: Emulator, words: list[str]) -> None:
    azure.set_compute(VM, schedules=[daily(2)])
    azure.trouble(VM, ignore=True)
    status, message = cloud.refusal("stint", "schedule", *words, "--timeout", 0)
    assert (status, "accepted the change but ignored it" in message) == (1, True), message


def test_a_schedule_that_cannot_be_read_is_shown_and_sent_back(cloud: CloudSite, azure: Emulator) -> None:
    foreign = cron_entry("0 3 * * *", "Start")
    foreign["cron"]["timeZone"] = "Olympus Mons Standard Time"
    azure.set_compute(VM, schedules=[foreign])
    assert "Olympus Mons" in schedule(cloud, "list", VM)
    schedule(cloud, "add", VM, "--stop", "0 20 * * *", *LONDON)
    assert held(azure)[0] == ("Start", "Enabled", "0 3 * * *", "Olympus Mons Standard Time")


def test_a_schedule_that_azure_failed_to_set_up_does_not_count(cloud: CloudSite, azure: Emulator) -> None:
    azure.set_compute(VM, schedules=[cron_entry("0 20 * * *") | {"provisioningStatus": "Failed"}])
    assert [(row["status"], row["next"]) for row in rows(cloud, "schedule", "list")] == [("Failed", None)]
    assert "failed to set up" in cloud.out("stint", "schedule", "audit", check=False)
    schedule(cloud, "add", VM, "--stop", "0 20 * * *")
    assert [row["status"] for row in rows(cloud, "schedule", "list")] == ["Enabled"]


def test_all_and_dry_run(cloud: CloudSite, azure: Emulator) -> None:
    for name in "a-vm", "b-vm":
        azure.set_compute(name, size="Standard_F2s_v2", kind="ComputeInstance")
    words = ("add", "--all", "--stop", "0 20 * * *", *LONDON)
    assert schedule(cloud, *words, "--dry-run").count("+ stop 0 20 * * *") == 3
    assert "--all" in refusal(cloud, "schedule", "remove")
    assert "no compute 'typo'" in refusal(cloud, "schedule", "idle", VM, "typo", "1h")
    assert writes(azure) == []
    azure.trouble("a-vm", refuse="It is locked.")
    assert "a-vm: Azure answered 400: It is locked." in refusal(cloud, "schedule", *words)
    assert [len(held(azure, name)) for name in ("a-vm", "b-vm", VM)] == [0, 1, 1]
    assert "a-vm: no change" in schedule(cloud, "disable", "--all")


@pytest.mark.parametrize(
    ("words", "field"),
    [
        (["add", VM, "--stop", "60 20 * * *"], "the minute '60'"),
        (["add", VM, "--stop", "0 24 * * *"], "the hour '24'"),
        (["add", VM, "--start", "0 8 0 * *"], "--start '0 8 0 * *': the day of month '0'"),
        (["add", VM, "--stop", "0 20 * 13 *"], "the month '13'"),
        (["add", VM, "--stop", "0 20 * * 8"], "the day of week '8'"),
        (["add", VM, "--stop", "0 0 20 * * *"], "five fields"),
        (["add", VM, "--stop", "0 20 30 2 *"], "never fires: there is no day of month 30"),
        (["add", VM, "--stop", "0 20 13 * 5"], "both a day of month and a day of week"),
        (["add", VM, "--stop", "weekdays 25:00"], "the hour of '25:00'"),
        (["add", VM, "--stop", "weekdays 8"], "'8' is neither a day nor a time"),
        (["add", VM, "--stop", "0 20 * * 1\N{EN DASH}5"], "en dash"),
        (["add", VM, "--stop", "20:00", "--zone", "london"], "--zone: there is no time zone 'london'; did you mean"),
        (["add", VM, "--stop", "20:00", "--zone", "Antarctica/Troll"], "only Windows time zones"),
        (["add", VM, "--stop", "20:00", "--from", "2030-02-30"], "--from"),
        (["idle", VM, "14m"], "the idle time '14m' is outside"),
        (["idle", VM, "73h"], "the idle time '73h' is outside"),
        (["idle", VM, "soon"], "the idle time 'soon'"),
        (["audit", "--fix", "--idle", "1m"], "--idle"),
    ],
)
def test_a_mistake_is_named_before_anything_is_sent(
    cloud: CloudSite, azure: Emulator, words: list[str], field: str
) -> None:
    assert field in refusal(cloud, "schedule", *words)
    assert azure.requests() == []
