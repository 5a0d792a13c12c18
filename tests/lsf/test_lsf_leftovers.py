"""What an LSF job keeps in the state folder goes with it."""

import os
import signal

from harness import GATE, wait_for


def test_a_job_whose_agent_is_killed_leaves_no_host_file(site):
    site.run("bsub", "-o", "/dev/null", f"echo $PPID >agent; {GATE}")
    [agent] = map(int, site.await_line("agent"))
    runs = site.home / "runs"
    assert len(list(runs.glob("*.hosts"))) == 1
    os.kill(agent, signal.SIGKILL)
    site.open_gate()
    wait_for(lambda: not list(runs.iterdir()), 20)
