"""Stand-ins for sensors: a folder in place of /sys, and libraries in place of the GPU drivers'."""

import contextlib
import ctypes
import os
import select
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

from harness import require

PROGRAMS = Path(__file__).resolve().parent / "programs"
TOOLS = Path(sys.executable).parent
CC = TOOLS / "x86_64-conda-linux-gnu-gcc"
FORTRAN = TOOLS / "x86_64-conda-linux-gnu-gfortran"
STRICT = ("-Wall", "-Wextra", "-Werror")

PACKAGE_RANGE = 262_143_328_850
DRAM_RANGE = 65_712_999_613
MICRO = 1_000_000
IN_ACCESS = 1


def build(compiler, *arguments, cwd):
    require(shutil.which(compiler), Path(compiler).name)
    done = subprocess.run([compiler, *map(str, arguments)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


class Reading:
    """A file that holds a number.

    Readers keep such files open, so it is rewritten in place, and at one width, so that it is never seen half done.
    """

    def __init__(self, path, value, modulus=1 << 62):
        self.path = path
        self.modulus = modulus
        path.touch()
        self.set(value)

    def get(self):
        return int(self.path.read_text())

    def set(self, value):
        with self.path.open("r+b", buffering=0) as file:
            file.write(b"%014d\n" % value)

    def add(self, joules):
        self.set((self.get() + round(joules * MICRO)) % self.modulus)

    def adding(self, joules):
        """`add` as a line of shell, which may run in several processes at once."""
        value = f"$(((1$(cat) - {10**14} + {round(joules * MICRO)}) % {self.modulus}))"
        path = shlex.quote(str(self.path))
        return f"""flock {path} sh -c 'printf "%014d\\n" {value}' <{path} 1<>{path}"""

    def fail(self):
        """Reads give no number until the next `set`."""
        with self.path.open("r+b", buffering=0) as file:
            file.write(b"\n" * 15)

    def await_read(self, reads=2):
        """Returns once another process has read the present value. The first read may have begun before it was set."""
        libc = ctypes.CDLL(None)
        with open(libc.inotify_init1(os.O_CLOEXEC), "rb", buffering=0) as events:
            assert libc.inotify_add_watch(events.fileno(), bytes(self.path), IN_ACCESS) >= 0
            for _ in range(reads):
                assert select.select([events], [], [], 30)[0], f"nothing reads {self.path}"
                events.read(4096)

    @contextlib.contextmanager
    def drawing(self, watts):
        """Counts up in real time."""
        first, began, done = self.get(), time.monotonic(), threading.Event()

        def count():
            while not done.wait(0.002):
                self.set((first + round(watts * MICRO * (time.monotonic() - began))) % self.modulus)

        counter = threading.Thread(target=count)
        counter.start()
        try:
            yield
        finally:
            done.set()
            counter.join()


class Sysfs:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)

    def write(self, folder, files):
        for name, text in files.items():
            path = self.root / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        return self.root / folder

    def list_in_class(self, kind, folder):
        link = self.root / "class" / kind / folder.name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(os.path.relpath(folder, link.parent))

    def set_cpus(self, count):
        folder = self.root / "devices/system/cpu"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "online").write_text(f"0-{count - 1}\n")

    def zone(self, entry, name, start=5 * MICRO, span=PACKAGE_RANGE):
        """As in Linux, a subzone lies inside its parent, and the class lists them all, and their kind, by links."""
        parts = entry.split(":")
        kind = self.write(f"devices/virtual/powercap/{parts[0]}", {"enabled": 1})
        if not (self.root / "class/powercap" / kind.name).exists():
            self.list_in_class("powercap", kind)
        nested = kind.joinpath(*(":".join(parts[: depth + 1]) for depth in range(1, len(parts))))
        folder = self.write(nested, {"name": name} | ({"max_energy_range_uj": span} if span else {}))
        self.list_in_class("powercap", folder)
        return Reading(folder / "energy_uj", start, span or 1 << 62)

    def hwmon(self, chip, **channels):
        """Each channel, such as power1_input, is a label or None, and a value in millionths. Gives their readings."""
        number = len(list(self.root.glob("class/hwmon/*")))
        folder = self.write(f"devices/platform/{chip}.{number}/hwmon/hwmon{number}", {"name": chip})
        self.list_in_class("hwmon", folder)
        labels = {f"{name.partition('_')[0]}_label": label for name, (label, _) in channels.items() if label}
        self.write(folder, labels)
        return [Reading(folder / name, value) for name, (_, value) in channels.items()]

    def cpu_gauge(self, watts):
        """As on an Ampere server."""
        return self.hwmon("apm_xgene", power1_input=("CPU power", round(watts * MICRO)))[0]

    def perf_events(self, **watts):
        """Names the kernel's CPU clock, which counts nanoseconds, as the RAPL events, with scales to give `watts`."""
        files = {"type": 1, "cpumask": min(os.sched_getaffinity(0)), "format/event": "config:0-7"}
        for domain, amount in watts.items():
            event = f"events/energy-{domain}"
            files |= {event: "event=0x00", f"{event}.scale": f"{amount / 1e9:e}", f"{event}.unit": "Joules"}
        self.write("bus/event_source/devices/power", files)


def may_count_for_a_whole_cpu():
    """Whether the kernel opens the event that `Sysfs.perf_events` names."""
    call = {"x86_64": 298, "aarch64": 241}[os.uname().machine]
    attributes = (ctypes.c_uint32 * 32)(1, 128)
    descriptor = ctypes.CDLL(None).syscall(call, attributes, -1, min(os.sched_getaffinity(0)), -1, ctypes.c_ulong(0))
    if descriptor >= 0:
        os.close(descriptor)
    return descriptor >= 0


def build_nvml(folder):
    headers = Path(sys.prefix) / "targets/x86_64-linux/include"
    library = ("-shared", "-fPIC", "-o", "libnvidia-ml.so.1", "-Wl,-soname,libnvidia-ml.so.1")
    build(CC, *STRICT, *library, "-isystem", headers, PROGRAMS / "nvml_stand_in.c", "-ldl", cwd=folder)
    return folder / "libnvidia-ml.so.1"


def build_amd_smi(folder, version):
    library = ("-shared", "-fPIC", "-o", "libamd_smi.so", f"-DLIBRARY_VERSION={version}")
    build(CC, *STRICT, *library, PROGRAMS / "amd_smi_stand_in.c", "-ldl", cwd=folder)
    return folder / "libamd_smi.so"


class Gpus:
    """A copy of a stand-in library, which finds its cards in the file `gpus` beside it. No file means no driver."""

    def __init__(self, folder, library):
        self.folder = folder
        self.count = 0
        folder.mkdir()
        shutil.copy(library, folder)

    def describe(self, *words):
        with (self.folder / "gpus").open("a") as cards:
            print(*words, file=cards)
        self.count += 1


class NvidiaGpus(Gpus):
    def add(self, watts, counter_watts=None, lacks=(), slices=()):
        """Gives its UUID. It may lack any of: instant, average, energy, utilization, memory, clock."""
        uuid = f"GPU-{self.count:02x}c1d2e3-4a5b-6c7d-8e9f-0a1b2c3d4e5f"
        self.describe(uuid, watts, counter_watts or watts, ",".join(lacks) or "-", ",".join(slices) or "-")
        return uuid

    def replay(self, trace):
        """One card, whose readings follow the file from the moment, kept in `origin`, when NVML is first started."""
        self.add(0)
        (self.folder / "trace.csv").symlink_to(trace)

    def counter_reads(self):
        return (self.folder / "counter-reads").stat().st_size


class AmdGpus(Gpus):
    NOT_AVAILABLE = 0xFFFF

    def add(self, current=NOT_AVAILABLE, average=NOT_AVAILABLE):
        uuid = f"{self.count:02x}ff74a1-0000-1000-80c1-2f3e4d5c6b7a"
        self.describe(uuid, current, average)
        return uuid
