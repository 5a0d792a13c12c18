"""Compares stint's GPU energy with the card's own counter. It needs an NVIDIA GPU, PyTorch, and `stint` on PATH.

eval "$(stint env)"; python3 bench/gpu_accuracy.py
"""

import ctypes
import importlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import stint
from stint.results import MetricType

BURSTS = (0.5, 1, 2, 10)
SIDE = 8192


def open_counter() -> Callable[[], float]:
    nvml, device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(device)):
        sys.exit("NVML has no GPU")

    def joules() -> float:
        millijoules = ctypes.c_ulonglong()
        if nvml.nvmlDeviceGetTotalEnergyConsumption(device, ctypes.byref(millijoules)):
            sys.exit("the GPU has no energy counter")
        return millijoules.value / 1000

    return joules


def make_load() -> Callable[[float], None]:
    torch = importlib.import_module("torch")
    matrix = torch.randn(SIDE, SIDE, device="cuda", dtype=torch.bfloat16)

    def load(seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            torch.mm(matrix, matrix)
            torch.cuda.synchronize()

    load(0.1)
    return load


def compare(what: str, ours: float, counted: float) -> None:
    print(f"{what:<20}{ours:9.1f} J; the counter {counted:9.1f} J; {ours / counted - 1:+.1%}")


def gpu_joules(node: Any) -> float:
    return float(node.metrics[MetricType.GPU_ENERGY].mean)


def main() -> None:
    counter, load = open_counter(), make_load()
    counted: list[float] = []
    runs: list[Any] = []
    stint.register_callback(runs.append)

    @stint.perun(data_out="results", app_name="burst")
    def burst(seconds: float) -> None:
        before = counter()
        load(seconds)
        counted.append(counter() - before)

    for seconds in BURSTS:
        for _ in range(3):
            time.sleep(1.5)
            burst(seconds)
            compare(f"a run of {seconds} s", gpu_joules(runs[-1]), counted[-1])

    # With the CPUs' estimate set to nothing, a job's figure is its GPU's.
    job = ["sbatch", "--parsable", "--wait", "--gres=gpu:1", "--wrap", f"{sys.executable} {__file__} load"]
    quiet = os.environ | {"STINT_CPU_TDP": "0.001", "STINT_MEMORY_WATTS_PER_GB": "0"}
    number = subprocess.check_output(job, env=quiet, text=True).strip()
    ours = subprocess.check_output(["sacct", "-nPX", "-j", number, "-o", "ConsumedEnergyRaw"])
    with open(f"slurm-{number}.out") as output:
        compare("a job of 20 s", float(ours), float(output.read().split()[-1]))


def be_the_job() -> None:
    counter = open_counter()
    before = counter()
    make_load()(20)
    print(counter() - before, flush=True)
    os._exit(0)  # PyTorch takes a while to leave, which the counter would miss


if __name__ == "__main__":
    if sys.argv[1:] == ["load"]:
        be_the_job()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
