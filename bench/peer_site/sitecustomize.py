"""Loaded by amlhpc, so that the emulator's cloud costs it no more than the public one would.

Microsoft's SDK has the public cloud built in. Any other it looks up again at each use, as for every job that it lists.
"""

import importlib
import os
import runpy
from pathlib import Path

runpy.run_path(str(Path(__file__).resolve().parents[2] / "tests/azure_emulator/sdk_site/sitecustomize.py"))
clouds = importlib.import_module("azure.ai.ml._azure_environments")
name = os.environ["AZUREML_CURRENT_CLOUD"]
clouds._environments[name] = clouds._get_cloud(name)
