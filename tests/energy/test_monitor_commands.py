"""perun's command line, under either name."""

import configparser
import json
import os
import socket
import sys

import pytest
from hardware import DRAM_RANGE
from harness import ROOT, STINT
from runs import (
    MONITOR,
    listed_sensors,
    monitor,
    only,
    python_file,
    stored_app,
    stored_run,
    table_rows,
    with_package,
)

RECORDED = ROOT.parent / "shared/perun/cli"
needs_recordings = pytest.mark.skipif(not RECORDED.is_dir(), reason="../shared/perun is absent")


def settings(text):
    parser = configparser.ConfigParser(allow_no_value=True, interpolation=None)
    parser.read_string(text)
    return {(section, key): value for section in parser.sections() for key, value in parser.items(section)}


@needs_recordings
def test_sensors_prints_the_table_of_perun(site, sysfs, package):
    sysfs.zone("intel-rapl:0:0", "dram", span=DRAM_RANGE)
    sysfs.zone("intel-rapl:0:1", "core")
    for cpu in range(os.cpu_count()):
        sysfs.write(f"devices/system/cpu/cpu{cpu}/cpufreq", {"scaling_cur_freq": 2_000_000})
    recorded = (RECORDED / "sensors.txt").read_text()
    of_further_cpus = {f"CPU_{kind}_{cpu}" for kind in ("FREQ", "USAGE") for cpu in range(2, os.cpu_count())}
    for flags in ([], ["--all"]):
        lines = site.run(STINT, "sensors", *flags).stdout.splitlines(keepends=True)
        assert "".join(line for line in lines if of_further_cpus.isdisjoint(line.split())) == recorded


@needs_recordings
def test_showconf_prints_the_defaults_of_perun(site):
    (site.work / ".perun.ini").write_text("[post-processing]\npue = 2\n")
    recorded = (RECORDED / "showconf.ini").read_text()
    shown = site.run(STINT, "showconf", "--default").stdout
    assert settings(recorded).items() <= settings(shown).items()
    remaining = iter(shown.splitlines())
    assert [line for line in recorded.strip().splitlines() if line not in remaining] == []


@needs_recordings
def test_metadata_has_the_facts_of_perun(site, package):
    recorded = only(json.loads((RECORDED / "metadata.json").read_text()).values())
    text = site.out(STINT, "metadata")
    facts = json.loads(text)[socket.gethostname()]
    assert recorded.keys() - {"python", "mpi_version"} <= facts.keys()
    assert recorded["backends"].keys() <= facts["backends"].keys()
    assert (facts["hostname"], facts["core_count"]) == (socket.gethostname(), os.cpu_count())
    assert text.splitlines()[2].startswith(" " * 8 + '"')


def test_sensors_by_rank_and_after_filters(site, package):
    by_rank = site.out(STINT, "sensors", "--by_rank")
    assert by_rank.startswith("RANK 0:\n")
    assert table_rows(by_rank) == table_rows(site.out(STINT, "sensors"))
    filters = {"PERUN_INCLUDE_SENSORS": "cpu_0 RAM"}
    assert listed_sensors(site, "--active", env=filters) == {"cpu_0_package-0": "powercap_rapl", "RAM_USAGE": "psutil"}
    assert "NET_READ_BYTES" in listed_sensors(site, "--all", env=filters)


def test_what_showconf_prints_can_be_read_back(site):
    variables = {"PERUN_PUE": "1.25", "PERUN_PRICE_UNIT": "%", "PERUN_RUN_ID": "a b", "PERUN_INCLUDE_SENSORS": r"a\d b"}
    shown = site.run(STINT, "showconf", env=variables).stdout
    assert shown != site.run(STINT, "showconf").stdout
    (site.work / ".perun.ini").write_text(shown)
    again = site.run(STINT, "showconf")
    assert (again.stdout, again.stderr) == (shown, "")


@pytest.mark.parametrize("name", [("perun",), (sys.executable, "-m", "perun")], ids=["perun", "python -m perun"])
def test_it_answers_to_the_name_of_perun(site, name):
    perun = with_package(*name)
    assert site.out(*perun, "--version").startswith("perun 0.9")
    assert all(word in site.out(*perun) for word in ("monitor", "showconf", "sensors", "metadata", "export"))
    assert site.refusal(*perun, "sbatch")[0] == 2
    (site.work / "other.ini").write_text("[output]\nrun_id = mine\n")
    done = site.run(*perun, "-c", "other.ini", "-l", "WARN", "monitor", "-b", "sh", "-c", "exit 3", check=False)
    assert (done.returncode, stored_run(site, "sh").id) == (3, "mine")
    site.run(*perun, "export", "-i", "mine", "perun_results/sh.hdf5", "csv")
    assert (site.work / "perun_results/sh_mine.csv").read_text().startswith(",run id,hostname,")


def test_long_options_may_be_dashed_shortened_or_joined_to_their_values(site):
    site.run(*MONITOR, "--sampling-period=0.5", "--app", "named", "--run_i=first", "--data-o", "a/b", "--bin", "true")
    run = stored_run(site, "named", "a/b")
    assert (run.id, float(run.attributes["monitor.sampling_period"])) == ("first", 0.5)


def test_everything_after_the_command_belongs_to_it(site):
    words = ["-n", "x", "--help", "--", "-b", "", "--rounds=3"]
    assert site.out(*MONITOR, "-b", "printf", "[%s]", *words) == "".join(f"[{word}]" for word in words)
    script = python_file(site, "import sys; print(sys.argv)")
    assert site.out(*MONITOR, script, *words) == str([script, *words])


def test_a_name_does_not_replace_the_command(site):
    assert site.out(*MONITOR, "-n", "false", "-b", "echo", "ran") == "ran"
    assert stored_app(site).id == "false"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("monitor", "script"),
        ("monitor -b", "program"),
        ("monitor --rounds", "--rounds"),
        ("monitor --no_such_option -b touch ran", "--no_such_option"),
        ("monitor --p 2 -b touch ran", "ambiguous"),
        ("monitor --rounds 0 -b touch ran", "rounds"),
        ("monitor --rounds 1.5 -b touch ran", "1.5"),
        ("monitor --warmup_rounds=-1 -b touch ran", "warmup"),
        ("monitor --pue 0.5 -b touch ran", "pue"),
        ("monitor --pue nan -b touch ran", "pue"),
        ("monitor --sampling_period 0 -b touch ran", "sampling"),
        ("monitor --sampling_period 1,5 -b touch ran", "1,5"),
        ("monitor --include_sensors ( -b touch ran", "("),
        ("monitor -f xml -b touch ran", "xml"),
        ("monitor -f pickle -b touch ran", "pickle"),
        ("sensors --all --active", "--active"),
        ("showconf extra", "extra"),
        ("export only.hdf5", "format"),
    ],
)
def test_a_usage_error_has_status_2_and_runs_nothing(site, arguments, cause):
    status, message = site.refusal(STINT, *arguments.split())
    assert (status, cause in message.lower()) == (2, True), message
    assert list(site.work.iterdir()) == []


def test_help_lists_every_flag_of_perun(site):
    flags = (
        "app_name run_id format data_out sampling_period queue_timeout include_sensors include_backends exclude_sensors"
        " exclude_backends power_overhead pue price_factor price_unit emission_factor rounds warmup_rounds"
        " bench_metrics region_metrics binary live_callback_files cpu_tdp memory_watts_per_gb vm_size"
    )
    text = site.out(*MONITOR, "--help")
    assert [flag for flag in flags.split() if f"--{flag}" not in text] == []


@pytest.mark.parametrize(
    ("form", "name"),
    [("text", "true_x.txt"), ("csv", "true_x.csv"), ("json", "true.json"), ("bench", "true_x.json"), ("hdf5", None)],
)
def test_a_second_format_lies_beside_the_hdf5_file(site, form, name):
    site.run(*MONITOR, "-i", "x", "-f", form, "-b", "true")
    assert {path.name for path in site.work.glob("perun_results/[!.]*")} == {"true.hdf5", name} - {None}


def test_logs_never_mix_with_the_output_of_the_command(site):
    done = site.run(*with_package("perun", "-l", "DEBUG", "monitor", "-b", "echo", "mine"), env={"PERUN_PUE": "low"})
    assert (done.stdout, "low" in done.stderr) == ("mine\n", True)
    done = site.run(*with_package("perun", "--log_file", "log", "monitor", "-b", "true"), env={"PERUN_PUE": "low"})
    assert (done.stdout, done.stderr, "low" in site.read("log")) == ("", "", True)


def test_a_run_records_its_settings_and_its_host(site):
    run = monitor(site, "--pue", 1.5, "-b", "true")
    assert (run.attributes["app_name"], run.attributes["n_runs"], run.status) == ("true", "1", "0")
    assert (float(run.attributes["post-processing.pue"]), run.attributes["output.format"]) == (1.5, "text")
    assert run.id == run.attributes["execution_dt"]
    assert (run.round.id, run.round.attributes["hostname"]) == ("0", socket.gethostname())
    assert (run.host.id, run.host.ranks) == (socket.gethostname(), [0])
