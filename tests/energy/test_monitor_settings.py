"""Where settings come from, and files as people save them."""

from pathlib import Path

import pytest
from harness import STINT
from runs import MONITOR, monitor, python_file, stored_app, stored_run, text_report, with_package

PLAIN = "[post-processing]\npue = 1.5\nprice_unit = £\n\n[output]\napp_name = two words\n"
SAVED = {
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "notepad": PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
    "no last newline": PLAIN.rstrip().encode(),
    "colons": PLAIN.replace(" = ", ": ").encode(),
    "tight": PLAIN.replace(" = ", "=").encode(),
    "tabs and trailing blanks": PLAIN.replace(" = ", "\t=\t").replace("\n", "  \n").encode(),
    "indented": "".join(f"    {line}\n" for line in PLAIN.splitlines()).encode(),
    "capitals": PLAIN.replace("pue", "PUE").replace("app_name", "App_Name").encode(),
    "comments": f"# mine\n; pue = 9\n{PLAIN}  # pue = 8\n".encode(),
    "bare keys": f"{PLAIN}run_id\n[debug]\nlog_file\n".encode(),
    "perun 1.0": f"{PLAIN}[benchmarking]\ngroup_by = device\nmetric_stats = avg,max\n".encode(),
}


def shown(site, *command, **options):
    done = site.run(*(command or (STINT,)), "showconf", **options)
    return dict(line.split(" = ", 1) for line in done.stdout.splitlines() if " = " in line), done.stderr


def test_later_sources_win_key_by_key(site):
    keys = ["power_overhead", "pue", "emissions_factor", "price_factor"]
    (Path(site.env["HOME"]) / ".config").mkdir()
    for path, value, count in ((Path(site.env["HOME"]) / ".config/perun.ini", 2, 0), (site.work / ".perun.ini", 3, 1)):
        path.write_text("[post-processing]\n" + "".join(f"{key} = {value}\n" for key in keys[count:]))
    variables = {"PERUN_EMISSIONS_FACTOR": "4", "PERUN_PRICE_FACTOR": "4"}
    stored = monitor(site, "--price_factor", 5, "-b", "true", env=variables).attributes
    assert [float(stored[f"post-processing.{key}"]) for key in keys] == [2, 3, 4, 5]
    assert stored["post-processing.price_unit"] == "€"


def test_a_named_file_replaces_the_one_in_the_folder_and_may_be_missing(site):
    (site.work / ".perun.ini").write_text("[post-processing]\npue = 2\n")
    (site.work / "other.ini").write_text("[post-processing]\npue = 3\n")
    assert float(shown(site, *with_package("perun", "--configuration", "other.ini"))[0]["pue"]) == 3
    assert float(shown(site, *with_package("perun", "-c", "absent.ini"))[0]["pue"]) == 1


def test_a_flag_of_zero_overrides_the_file(site, package):
    (site.work / ".perun.ini").write_text("[post-processing]\npower_overhead = 50\n[benchmarking]\nwarmup_rounds = 2\n")
    zeros = ["--power_overhead", 0, "--warmup_rounds", 0, "--emission_factor", 0, "--price_factor", 0]
    assert site.out(*MONITOR, *zeros, "-b", "sh", "-c", f"echo ran; {package.adding(10)}") == "ran"
    assert [stored_run(site).round[metric] for metric in ("ENERGY", "CO2", "MONEY")] == [10, 0, 0]


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_a_file_means_the_same_however_it_was_saved(site, saved):
    (site.work / ".perun.ini").write_bytes(saved)
    values, warnings = shown(site)
    assert (values["pue"], values["price_unit"], values["app_name"], warnings) == ("1.5", "£", "two words", "")


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"[post-processing]\npue = 1,5\n", "1,5"),
        (b"[post-processing]\npue = 0.5\n", "pue"),
        (b"[post-processing]\npeu = 1.5\n", "peu"),
        (b"[monitor]\npue = 1.5\n", "pue"),
    ],
    ids=["decimal comma", "out of range", "misspelt", "wrong section"],
)
def test_what_cannot_be_used_is_named_and_the_command_still_runs(site, saved, cause):
    (site.work / ".perun.ini").write_bytes(saved)
    done = site.run(*MONITOR, "-b", "echo", "ran")
    assert (done.stdout, float(stored_run(site).attributes["post-processing.pue"])) == ("ran\n", 1)
    assert cause in done.stderr
    assert ".perun.ini" in done.stderr


@pytest.mark.parametrize(
    ("saved", "cause"), [(PLAIN.encode("utf-16-le"), "UTF-16"), (b"\npue = 1.5\n", ":2:")], ids=["utf-16", "no section"]
)
def test_a_file_that_cannot_be_read_at_all_is_refused_with_the_cause(site, saved, cause):
    (site.work / ".perun.ini").write_bytes(saved)
    status, message = site.refusal(*MONITOR, "-b", "echo", "ran")
    assert (status, ".perun.ini" in message, cause in message) == (2, True, True)


def test_a_bad_variable_leaves_the_value_from_the_file(site):
    (site.work / ".perun.ini").write_text("[monitor]\nsampling_period = 0.25\n")
    values, warnings = shown(site, env={"PERUN_SAMPLING_PERIOD": "fast"})
    assert (values["sampling_period"], "PERUN_SAMPLING_PERIOD" in warnings) == ("0.25", True)


def test_a_value_may_go_on_over_indented_lines(site, package):
    (site.work / ".perun.ini").write_text("[monitor]\ninclude_sensors =\n    cpu_0\n    RAM_USAGE\n")
    assert monitor(site, "-b", "true").sensors.keys() == {"cpu_0_package-0", "RAM_USAGE"}


@pytest.mark.parametrize("given", ["file", "flag"])
def test_a_percent_sign_can_be_the_currency(site, package, given):
    (site.work / ".perun.ini").write_text("[post-processing]\nprice_unit = %%\n" * (given == "file"))
    site.run(*MONITOR, *["--price_unit", "%"] * (given == "flag"), "-b", "sh", "-c", package.adding(10))
    assert " % in electricity" in text_report(site)


@pytest.mark.parametrize(
    ("flags", "sensors"),
    [
        (["--include_sensors", "cpu_0 RAM_"], {"cpu_0_package-0", "RAM_USAGE"}),
        (["--include_sensors", "cpu_0,RAM_"], {"cpu_0_package-0", "RAM_USAGE"}),
        (["--include_sensors", "NET_.{4,5}_BYTES, package"], {"NET_READ_BYTES", "NET_WRITE_BYTES"}),
        (["--include_backends", "powercap"], {"cpu_0_package-0"}),
        (["--exclude_backends", "psutil"], {"cpu_0_package-0"}),
        (["--exclude_sensors", "CPU_ DISK NET"], {"cpu_0_package-0", "RAM_USAGE"}),
        (["--include_sensors", "cpu_0|RAM", "--exclude_sensors", "[A-Z]"], {"cpu_0_package-0"}),
    ],
)
def test_filters_are_expressions_that_match_at_the_start(site, package, flags, sensors):
    assert monitor(site, *flags, "-b", "true").sensors.keys() == sensors


@pytest.mark.parametrize("word", ["", "none"])
def test_a_flag_can_clear_a_filter(site, word):
    assert (
        "RAM_USAGE"
        in monitor(site, "--exclude_sensors", word, "-b", "true", env={"PERUN_EXCLUDE_SENSORS": "R"}).sensors
    )


def test_a_filter_that_matches_nothing_draws_a_warning_and_keeps_the_time(site):
    done = site.run(*MONITOR, "--include_sensors", "nothing", "-b", "sleep", 0.1)
    assert "sensor" in done.stderr
    assert stored_run(site).round["RUNTIME"] >= 0.1


def test_the_word_slurm_takes_names_from_the_job(site):
    site.play("-J", "fluid", "--wrap", "perun monitor -n SLURM -i SLURM -b true")
    assert stored_run(site, "fluid").id == "1"


def test_a_taken_run_id_gets_a_number(site):
    for _ in range(3):
        site.run(*MONITOR, "-i", "trial", "-b", "true")
    app = stored_app(site)
    assert list(app.children) == ["trial", "trial_1", "trial_2"]
    assert {run.attributes["output.run_id"] for run in app.children.values()} == {"trial"}
    assert app["RUNTIME"]["sum"] == pytest.approx(sum(each["RUNTIME"] for each in app.rounds), rel=1e-5)


@pytest.mark.parametrize("absolute", [False, True], ids=["relative", "absolute"])
def test_a_program_in_a_folder_is_named_without_it(site, absolute):
    (site.work / "app").mkdir()
    program = site.work / site.script("app/sim", "true")
    program.chmod(0o755)
    site.run(*MONITOR, "-b", program if absolute else "app/sim")
    assert (stored_app(site, "sim").id, list(program.parent.iterdir())) == ("sim", [program])


def test_slashes_in_names_become_underscores(site):
    script = python_file(site, "import perun\nperun.monitor('io/read')(print)()")
    site.run(*MONITOR, "-n", "a/b", "-i", "x/y", script)
    run = stored_run(site, "a_b")
    assert (run.id, list(run.round.regions)) == ("x_y", ["io_read"])
    assert (site.work / "perun_results/a_b_x_y.txt").exists()


@pytest.mark.parametrize("name", ["two words.v2", "größe 作业", "..", "100%s {}"])
def test_any_name_stays_inside_the_folder(site, name):
    site.run(*MONITOR, "-n", name, "-i", name, "-b", "true")
    assert [path.name for path in site.work.iterdir()] == ["perun_results"]
    assert stored_run(site).round["RUNTIME"] > 0
