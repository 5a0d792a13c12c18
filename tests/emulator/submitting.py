"""Job bodies for the tests of the emulator."""

import os
import subprocess

import pytest
from azure_harness import CURATED_ENVIRONMENT

BLOBS = "azureml://datastores/workspaceblobstore/paths"
SHARE = "azureml://datastores/workspaceworkingdirectory/paths/Users/azureuser/work"
FOREVER = "sleep 600"
UNCACHED = {"DATASET_MOUNT_ATTRIBUTE_CACHE_TTL": "0", "DATASET_FUSE_CACHE_TIMEOUT": "0"}


def until(path):
    """For commands: wait for a file."""
    return f"until [ -e {path} ]; do sleep 0.01; done"


def output(uri, mode="ReadWriteMount"):
    return {"jobOutputType": "uri_folder", "uri": uri, "mode": mode}


def data_input(uri, mode, kind="uri_folder"):
    return {"jobInputType": kind, "uri": uri, "mode": mode}


def command_job(azure, command="true", compute="f16s", nodes=1, **members):
    job = {
        "jobType": "Command",
        "command": command,
        "environmentId": CURATED_ENVIRONMENT,
        "computeId": f"{azure.workspace_id()}/computes/{compute}",
        "resources": {"instanceCount": nodes},
        "environmentVariables": UNCACHED,
    }
    return {"properties": job | members}


def sweep_job(azure, command, values, compute="f16s", sampling="Grid", **limits):
    job = {
        "jobType": "Sweep",
        "computeId": f"{azure.workspace_id()}/computes/{compute}",
        "objective": {"goal": "minimize", "primaryMetric": "none"},
        "samplingAlgorithm": {"samplingAlgorithmType": sampling},
        "searchSpace": {"i": ["choice", [list(values)]]},
        "limits": {"jobLimitsType": "Sweep", **limits},
        "trial": {"command": command, "environmentId": CURATED_ENVIRONMENT, "environmentVariables": UNCACHED},
    }
    return {"properties": job}


def put(azure, name, body):
    reply = azure.arm("PUT", f"/jobs/{name}", body)
    assert reply.status == 201, reply.body
    return reply.json()


def submit(azure, name, *arguments, **members):
    return put(azure, name, command_job(azure, *arguments, **members))


def play(azure, name, *arguments, **members):
    """Runs a job that must succeed, and returns its log."""
    submit(azure, name, *arguments, **members)
    return azure.await_status(name, "Completed")["logs"]["std_log.txt"]


def log_of(azure, name):
    return azure.job(name)["logs"].get("std_log.txt", "")


def require(command):
    """Skips a test that this machine cannot run, except in CI."""
    try:
        problem = subprocess.run(command, capture_output=True, text=True, check=True) and None
    except (OSError, subprocess.CalledProcessError) as error:
        problem = f"{command[0]} does not work here: {getattr(error, 'stderr', error)}"
    if problem:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(problem)
