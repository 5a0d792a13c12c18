"""Calls a measured function in four ipyparallel engines:  use_engines.py LAUNCHER SHELL-LINE"""

import json
import logging
import sys

import ipyparallel


def work(spend):
    import os
    import time

    from perun import monitor, perun

    @perun(app_name="engines", run_id="call")
    def measured():
        monitor("step")(time.sleep)(0.05)
        os.system(spend)
        return os.getpid()

    return measured()


with ipyparallel.Cluster(engines=sys.argv[1], n=4, log_level=logging.ERROR) as client:
    print(json.dumps([client[:].apply_sync(work, sys.argv[2]) for _ in range(2)]))
