"""The emulator as a wrapper around a command, and the isolation of its nodes."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from azure_harness import Emulator, azure_program, emulator_command
from harness import ROOT, alive, wait_for
from submitting import FOREVER, SHARE, log_of, output, require, submit


def process_tree(pid):
    parents = subprocess.check_output(["ps", "-eo", "pid=,ppid="], text=True).split()
    found = [pid]
    for one in found:
        found += [int(child) for child, parent in zip(parents[::2], parents[1::2], strict=True) if int(parent) == one]
    return found


def test_the_command_gets_a_clean_environment_and_gives_its_status(tmp_path):
    stint = tmp_path / "stint"
    stint.write_text('#!/bin/sh\necho "$* $STINT_HOME" > stopped\n')
    stint.chmod(0o755)
    foreign = dict.fromkeys(("https_proxy", "MSI_ENDPOINT", "AZURE_USERNAME", "IDENTITY_HEADER", "IMDS_ENDPOINT"), "x")
    env = foreign | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "MINE": "kept"}
    command = emulator_command("--openapi", "absent", "--", "sh", "-c", 'env; touch "$STINT_HOME/used"; exit 7')
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    seen = dict(line.split("=", 1) for line in done.stdout.splitlines())
    assert (done.returncode, done.stderr.count("not validated")) == (7, 1)
    assert seen.keys() - {"LC_CTYPE", "SHLVL", "_"} == {
        *("PATH", "MINE", "PWD", "SUBSCRIPTION", "CI_RESOURCE_GROUP", "CI_WORKSPACE", "AZURE_TENANT_ID"),
        *("AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET", "AZURE_AUTHORITY_HOST", "ARM_CLOUD_METADATA_URL"),
        *("AZUREML_CURRENT_CLOUD", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AZURE_EMULATOR_URL"),
        *("STINT_HOME", "STINT_AZURE_MOUNTS"),
    }
    assert (tmp_path / "stopped").read_text() == f"controller stop {seen['STINT_HOME']}\n"
    assert not Path(seen["SSL_CERT_FILE"]).parent.exists()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_process_behind(tmp_path, number):
    command = emulator_command("--", "sh", "-c", f'echo "$AZURE_EMULATOR_URL"; exec {FOREVER}')
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            azure = Emulator(process.stdout.readline().strip())
            submit(azure, "a", f"echo $$; {FOREVER}")
            job = int(wait_for(lambda: log_of(azure, "a")))
            started = process_tree(process.pid)
        finally:
            process.send_signal(number)
    assert job in started
    assert process.returncode == 128 + number
    assert not list(filter(alive, started))


def test_isolated_nodes_see_the_share_only_where_it_is_mounted(tmp_path):
    require(["unshare", "-mu" if os.geteuid() == 0 else "-rmu", "true"])
    work, temporary, extra = tmp_path / "work", tmp_path / "tmp", tmp_path / "sockets"
    for folder in work, work / "state", temporary, extra:
        folder.mkdir()
        (folder / "file").write_text("text\n")
    env = {"STINT_HOME": str(work / "state"), "TMPDIR": str(temporary)}
    with Emulator.start(work, "--isolate", "--hide", extra, env=env) as azure:
        private = Path(azure.environment()["SSL_CERT_FILE"]).parent
        hidden = f"{work} {temporary} {extra} {ROOT} {private} ${{{{outputs.w}}}}/state"
        steps = [f"find {hidden} -mindepth 1", f"touch {work}/lost", "cat ${{outputs.w}}/file", "uname -n"]
        command = " && ".join([*steps, "getent hosts $(uname -n)", "touch ${{outputs.w}}/made$RANK"])
        submit(azure, "a", command, nodes=2, distribution={"distributionType": "PyTorch"}, outputs={"w": output(SHARE)})
        job = azure.await_status("a", "Completed")
    logs = [job["logs"][f"std_log_process_{rank}.txt"].split() for rank in (0, 1)]
    names = [log[1] for log in logs]
    assert logs == [["text", name, address, name] for name, address in zip(names, job["addresses"][0], strict=True)]
    assert len({*names, os.uname().nodename}) == 3
    assert sorted(path.name for path in work.iterdir()) == ["file", "made0", "made1", "state"]


def test_azurites_collector_has_nothing_to_stall_on(tmp_path):
    ask = "from azure_emulator.storage.azurite import *; print(PROGRAM); print(LEASH)"
    said = subprocess.check_output([azure_program("python"), "-c", ask], cwd=ROOT / "tests", text=True)
    azurite, _, leash = said.partition("\n")
    script = (Path(__file__).parent / "programs/count_collected_blobs.cjs").read_text()

    def collected(*options):
        command = [azure_program("node"), *options, "-e", script, azurite]
        # Azurite leaves when its input closes.
        with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as node:
            return int(node.stdout.read())

    assert (collected(), collected("--import", leash)) == (1, 0)
