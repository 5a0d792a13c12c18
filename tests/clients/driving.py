"""Runs the programs that use each client, as a user would: in a process of their own."""

import json
import sys
from pathlib import Path

from harness import wait_for

PROGRAMS = Path(__file__).resolve().parent / "programs"
TOOLS = Path(sys.executable).parent
LIVE = {"PENDING", "RUNNING", "COMPLETING", "REQUEUED"}


def drive(site, program, *arguments):
    """Returns the JSON on the last line that the program prints."""
    output = site.out(sys.executable, PROGRAMS / program, *arguments, timeout=240)
    return json.loads(output.splitlines()[-1])


def final_account(site, job, fields="State,ExitCode", *flags):
    """A client has its answer a moment before its job ends, so this waits for the end."""

    def ended():
        states = site.account(job, "State")
        return states and LIVE.isdisjoint(states)

    wait_for(ended, 60)
    return site.account(job, fields, *flags)
