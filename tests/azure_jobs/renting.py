"""What the tests of jobs on Azure have in common."""

import os
import shlex

from harness import wait_for

CANCELLED = f"CANCELLED by {os.getuid()}"
NO_DELAY = "requeue_delay = 0"

# Prints the rank of the node that it runs on. A step has the first node's variables, so it asks its ancestors.
WHICH_NODE = """#!/bin/sh
pid=$$
until grep -zh ^NODE_RANK= /proc/$pid/environ; do
    pid=$(sed -n 's/^PPid:\\s*//p' /proc/$pid/status)
    [ "$pid" -gt 1 ] || exit
done | tr -dc 0-9
"""
NODE = "$($WHICH_NODE)"


def until(path):
    """For job scripts: run until the file is there. Nodes that are not isolated see any absolute path."""
    return f"for i in $(seq 2400); do [ -e {shlex.quote(str(path))} ] && break; sleep 0.05; done"


def lines(site, name):
    path = site.work / name
    return path.read_text().splitlines() if path.exists() else []


def await_lines(site, name, count):
    wait_for(lambda: len(lines(site, name)) >= count, 60)
    return lines(site, name)


def await_idle(cloud):
    """Has the workers leave, waits until nothing is left that could still run, and returns the jobs."""

    def is_idle():
        cloud.run("stint", "workers", "stop")
        return all(job["ended"] for job in cloud.azure.jobs())

    wait_for(is_idle, 60)
    return cloud.azure.jobs()


def request_of(cloud, job):
    return cloud.azure.job(cloud.azure_name(job))["request"]


def trials(azure, **wanted):
    return [job for job in azure.jobs(**wanted) if job["parent"]]


def stored(azure, folder):
    """The names of the blobs under stint/FOLDER."""
    return sorted(name for name in azure.blobs() if f"/stint/{folder}/" in name)
