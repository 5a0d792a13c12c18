"""The files that an LSF job is given go with it."""

import os
import signal
from pathlib import Path

from harness import GATE, wait_for


def test_a_job_whose_agent_is_killed_leaves_no_host_file(site):
    site.run("bsub", "-o", "/dev/null", f"echo $PPID $LSB_DJOB_HOSTFILE >agent; {GATE}")
    agent, host_file = site.await_line("agent")
    assert Path(host_file).exists()
    os.kill(int(agent), signal.SIGKILL)
    site.open_gate()
    wait_for(lambda: not Path(host_file).exists() and not list((site.home / "runs").iterdir()), 20)
