"""Under the emulator: on_rented_nodes.py azureml|batch SBATCH-ARGUMENTS. It waits for the job."""

import os
import subprocess
import sys

from azure_harness import Emulator
from batch_harness import Batch

engine, *arguments = sys.argv[1:]
del os.environ["STINT_AZURE_MOUNTS"]
if engine == "batch":
    batch = Batch(Emulator.current())
    batch.add_pool("wide", 3, size="Standard_F16s_v2", inter_node=True)
    batch.attach("farm")
done = subprocess.run(["sbatch", "--wait", "-p", "wide" if engine == "batch" else "f16s", *arguments])
subprocess.run(["stint", "controller", "stop"], check=True)
sys.exit(done.returncode)
