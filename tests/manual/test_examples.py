"""Runs the manual's examples. Each test first makes the files and machines that its page takes for granted."""

import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from azure_harness import Emulator, loopback_only
from azure_site import OPEN_MPI
from batch_harness import Batch
from energy.hardware import CC, STRICT, build
from engines.real_slurm import RealSlurm
from harness import AZURE, ROOT, STINT, wait_for
from pages import GUIDES, PAGES, examples, split_console
from usage.histories import column, run, sweep

tested_pages = set()


def of_page(name):
    """Gives the test its page, and counts the page as tested."""
    tested_pages.add(name)
    return pytest.mark.parametrize("page", [name])


def type_in(site, text, *, within=(), **placeholders):
    """What the lines print, on both streams. Any that fails stops the test."""
    for word, value in placeholders.items():
        text = re.sub(rf"(?<![\w-]){word}\b", str(value), text)
    return site.run(*within, "bash", "-ec", f"exec 2>&1\n{text}").stdout


def follow(site, page, **how):
    return type_in(site, "".join(examples(page, "sh")), **how)


def replay(site, page):
    """What a page's console prints here, and what the page says that it prints."""
    (text,) = examples(page, "console")
    commands, shown = split_console(text)
    return type_in(site, "\n".join(commands)).splitlines(), shown


def programs(site, *names, line="true"):
    for name in names:
        (site.work / site.script(name, line)).chmod(0o755)


def forget_the_workspace(cloud):
    """Returns the three names that chose it."""
    return [cloud.env.pop(name) for name in AZURE[:3]]


def test_every_page_with_an_example_is_tested():
    assert {page for page in PAGES if examples(page)} == tested_pages | set(GUIDES)


@of_page("README.md")
def test_the_demo(site, page):
    def words(lines):
        return [re.sub(r"\d\d:\d\d:\d\d", "TIME", line).split() for line in lines]

    printed = words(site.run("bash", "-c", '"$0" 2>&1', ROOT / "examples/demo.sh").stdout.splitlines())
    (shown,) = examples(page, "console")
    remaining = iter(printed)
    assert [line for line in words(shown.splitlines()) if line != ["..."] and line not in remaining] == []


@of_page("README.md")
def test_the_tour(cloud, azure, page):
    keys = ("subscription_id", "resource_group", "workspace_name")
    (cloud.work / "config.json").write_text(json.dumps(dict(zip(keys, forget_the_workspace(cloud), strict=True))))
    (cloud.work / "build").symlink_to(STINT.parent.parent)
    (cloud.work / "train.py").write_text("print('trained')\n")
    programs(cloud, "job.sh")
    azure.write_history([sweep("search", trials=2)])
    _building_and_testing, tour = examples(page, "sh")
    assert "Energy" in type_in(cloud, tour)
    assert "search" in cloud.read("all.csv")


@of_page("docs/slurm.md")
def test_slurm(site, page):
    programs(site, "job.sh")
    printed, shown = replay(site, page)
    here = socket.gethostname().partition(".")[0]
    assert [
        re.sub(r"at \S+", "at 2030-01-31T14:00:00", line).replace(f" {here} ", " desk ") for line in printed
    ] == shown


@of_page("docs/pbs.md")
def test_pbs(site, page):
    site.configure(cpus=8, memory="8G")
    programs(site, "job.sh", "scan.sh")
    printed, shown = replay(site, page)
    assert printed[: len(shown)] == shown
    site.finish(2)
    assert site.account(2, "State", "-X") == ["COMPLETED"] * 100


@of_page("docs/lsf.md")
def test_lsf(site, page):
    site.configure(cpus=8, memory="32G")
    programs(site, "scan", "mesh.lsf")
    printed, shown = replay(site, page)
    assert printed == shown
    assert site.account(2, "State", "-X") == ["COMPLETED"] * 100
    assert len(list((site.work / "logs").iterdir())) == 100


@of_page("docs/configuration.md")
def test_configuration(site, page):
    (site.home / "config.toml").write_text(*examples(page, "toml"))
    (site.home / "modules.sh").write_text(*examples(page, "sh"))
    site.env["STINT_CLUSTER"] = "local"
    assert "module load gcc" in site.play("-p", "theirs", "--wrap", "module load gcc")
    assert "simulations" in site.out("stint", "cluster", "list")


@of_page("docs/other-sites.md")
def test_other_sites(site, page):
    site.configure(cpus=8, memory="8G")
    printed, shown = replay(site, page)
    assert printed == shown


@of_page("docs/notifications.md")
def test_notifications(site, page):
    (site.home / "config.toml").write_text(*examples(page, "toml"))
    site.submit("--mail-type=END", "--wrap", "true")
    kept = site.user_home / "finished-jobs.jsonl"
    wait_for(lambda: kept.exists() and kept.read_text().endswith("\n"))
    keys = re.findall(r"`([a-z_]+)`", " ".join(re.findall(r"^\| (`.*?) \|", (ROOT / page).read_text(), re.M)))
    assert sorted(json.loads(kept.read_text())) == sorted(keys)


@of_page("docs/install.md")
def test_the_unit(site, page):
    site.env["HOME"] = str(site.work)
    stand_ins = "systemctl() { test -s ~/.config/systemd/user/$3.service; }; loginctl() { :; }\n"
    type_in(site, stand_ins + "".join(examples(page, "sh")))
    assert "[Service]" in site.read(".config/systemd/user/stint.service")


@of_page("docs/monitor.md")
def test_monitor(site, page):
    site.env |= OPEN_MPI | {"PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe"}
    (site.work / "train.py").write_text("import sys; print(sys.argv)\n")
    programs(site, "solver")
    assert "'--epochs', '3'" in follow(site, page, within=loopback_only())
    assert {path.suffix for path in site.work.glob("perun_results/solver*")} >= {".hdf5", ".csv", ".html"}


@of_page("docs/monitor.md")
def test_regions(site, page):
    (site.work / "app.py").write_text(*examples(page, "python"))
    (site.work / "app.c").write_text(*examples(page, "c"))
    build(CC, *STRICT, "-I", ROOT / "include", "app.c", "-o", "compiled", cwd=site.work)
    type_in(site, f'eval "$(stint env)"; {sys.executable} app.py; stint monitor -b ./compiled')
    for folder, regions in (("results", {"load", "step"}), ("perun_results", {"solve"})):
        (report,) = (site.work / folder).glob("*.txt")
        assert regions <= set(report.read_text().split())


@of_page("docs/reports.md")
def test_reports(site, page):
    for _ in range(7):
        site.submit("--wait", "--wrap", "true")
    site.submit("--wait", "--array=1-2", "--wrap", "true")
    (site.work / "train.py").touch()
    site.run("stint", "monitor", "train.py")
    made = follow(site, page).split()
    assert (len(made), Path(made[0]).name) == (3, "stint-7.html")
    assert all("</html>" in site.read(name) for name in made)


@of_page("docs/azure-setup.md")
def test_azure_setup(cloud, azure, page):
    subscription, group, workspace = forget_the_workspace(cloud)
    del cloud.env["STINT_AZURE_MOUNTS"]  # that share is the forgotten workspace's
    follow(cloud, page, within=("sh", "-c", 'echo y | "$@"', "sh"), ID=subscription, RG=group, NAME=workspace)
    assert azure.jobs("lab") != []


@of_page("docs/software.md")
def test_software(cloud, azure, page):
    programs(cloud, "job.sh")
    (cloud.work / "environment.yml").write_text("dependencies:\n  - python\n")
    (cloud.work / "tools/conda-meta").mkdir(parents=True)
    cloud.env.pop("VIRTUAL_ENV", None)
    cloud.env["CONDA_PREFIX"] = str(cloud.work / "tools")
    assert "From environment.yml" in follow(cloud, page)
    assert [cloud.await_end(job) for job in (1, 2)] == [["COMPLETED|0:0"]] * 2


@of_page("docs/azure.md")
def test_azure(cloud, page):
    (text,) = examples(page, "sh")
    for value in forget_the_workspace(cloud):
        text = text.replace("...", value, 1)
    programs(cloud, "job.sh")
    type_in(cloud, text)
    assert cloud.await_end(1) == ["COMPLETED|0:0"]


@of_page("docs/workers.md")
def test_workers(cloud, azure, page):
    programs(cloud, "job.sh")
    assert " f16s " in follow(cloud, page)
    (worker,) = azure.jobs()
    assert azure.await_status(worker["name"])["status"] == "Completed"


@of_page("docs/files.md")
def test_files(cloud, azure, page):
    del cloud.env["STINT_AZURE_MOUNTS"]
    azure.blob("PUT", "images/cat", b"cat\n")
    programs(cloud, "train.sh", line="cat data/cat > result-$SLURM_JOB_ID || echo none > result-$SLURM_JOB_ID")
    follow(cloud, page)
    assert [cloud.read(name) for name in ("result-1", "result-2", "../again/result-1")] == ["none\n", "cat\n", "none\n"]


@of_page("docs/amlhpc.md")
def test_amlhpc(cloud, page):
    follow(cloud, page)
    assert cloud.await_end(1) == ["COMPLETED|0:0"]


@of_page("docs/batch.md")
def test_batch(cloud, azure, page):
    batch = Batch(azure)
    batch.configure(core_quota=16)
    azure.configure(start_delay=3600)
    batch.add_pool("windows", 0, windows=True)
    programs(cloud, "frame.sh")
    subscription, group, _ = forget_the_workspace(cloud)
    follow(cloud, page, ID=subscription, RG=group, NAME=batch.name)
    wait_for(lambda: sorted(job["tasks"] for job in batch.jobs()) == [8, 10_000], 120)


@of_page("docs/compute.md")
def test_compute(cloud, azure, page):
    Batch(azure)
    cloud.run("stint", "compute", "delete", "f16s", "--yes")
    follow(cloud, page)
    listed = json.loads(cloud.out("stint", "compute", "list", "--format", "json"))
    assert {"f16s", "desk", "farm"} <= {row["name"] for row in listed}


@of_page("docs/schedules.md")
def test_schedules(cloud, page):
    assert "Europe/London" in follow(cloud, page)
    printed, shown = replay(cloud, page)
    assert printed == shown


@of_page("docs/usage.md")
def test_usage(cloud, azure, page):
    azure.write_history([sweep("search", trials=2), run("alone", compute="f16s")])
    follow(cloud, page)
    assert "search" in cloud.read("sweeps.csv")
    assert "</html>" in cloud.read("usage.html")
    (cloud.work / "prices.csv").write_text(*examples(page, "csv"))
    costs = column(cloud, "estimated_cost_usd", "--by", "partition", "--prices", "prices.csv")
    hours = column(cloud, "node_hours", "--by", "partition")
    assert costs["f16s"] == pytest.approx(0.52 * hours["f16s"])


@pytest.mark.system
@of_page("docs/slurm-cluster.md")
def test_slurm_cluster(site, page):
    programs(site, "mpi.pbs")
    with RealSlurm.start() as slurm:
        site.env |= {"SLURM_CONF": slurm.env["SLURM_CONF"]}
        site.env["PATH"] = site.env["PATH"].replace(":", f":{slurm.commands}:", 1)
        job = follow(site, page).split()[-1].partition(".")[0]
        wait_for(lambda: site.account(job, "State,Cluster", "-X", "-M", "campus") == ["COMPLETED|campus"], 60)


@of_page("docs/azure-emulator.md")
def test_the_emulator(site, page, monkeypatch):
    site.env["STINT_DEV_CACHE"] = os.environ["STINT_DEV_CACHE"]  # or it would install the emulator anew
    assert "f16s" in type_in(site, "".join(examples(page, "sh")).replace("./dev", str(ROOT / "dev")))
    for name in ("PATH", "STINT_HOME"):
        monkeypatch.setenv(name, site.env[name])
    exec(*examples(page, "python"), {"Emulator": Emulator, "subprocess": subprocess, "folder": site.work})


@of_page("docs/azure-emulator-batch.md")
def test_batch_in_the_emulator(cloud, azure, page):
    exec(*examples(page, "python"), {"Batch": Batch, "azure": azure, "cloud": cloud, "wait_for": wait_for})
