"""A run's results as a callback gets them. The names are perun's, and series are lists."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]


class Word(str, enum.Enum):
    def __str__(self) -> str:
        return str(self.value)


class NodeType(enum.Enum):
    APP = 1
    MULTI_RUN = 2
    RUN = 3
    NODE = 4
    DEVICE_GROUP = 5
    SENSOR = 6


class MetricType(Word):
    RUNTIME = "runtime"
    N_RUNS = "n_runs"
    ENERGY = "energy"
    CPU_ENERGY = "cpu_energy"
    DRAM_ENERGY = "dram_energy"
    GPU_ENERGY = "gpu_energy"
    OTHER_ENERGY = "other_energy"
    POWER = "power"
    CPU_POWER = "cpu_power"
    DRAM_POWER = "dram_power"
    GPU_POWER = "gpu_power"
    OTHER_POWER = "other_power"
    CPU_UTIL = "cpu_util"
    GPU_UTIL = "gpu_util"
    OTHER_UTIL = "other_util"
    DRAM_MEM = "dram_mem"
    GPU_MEM = "gpu_mem"
    OTHER_MEM = "other_memory"
    CPU_CLOCK = "cpu_clock"
    GPU_CLOCK = "gpu_clock"
    DISK_READ = "disk_read"
    DISK_WRITE = "disk_write"
    NET_READ = "net_read"
    NET_WRITE = "net_write"
    CO2 = "co2"
    MONEY = "money"


class AggregateType(Word):
    SUM = "sum"
    MEAN = "mean"
    MAX = "max"
    MIN = "min"


class DeviceType(Word):
    CPU = "cpu"
    RAM = "ram"
    GPU = "gpu"
    DISK = "disk"
    NET = "net"
    SOCKET = "socket"
    SYSIO = "sysio"
    OTHER = "other"


class Unit(Word):
    SCALAR = ""
    SECOND = "s"
    JOULE = "J"
    WATT = "W"
    BYTE = "B"
    PERCENT = "%"
    GRAM = "g"
    HZ = "Hz"

    @property
    def symbol(self) -> str:
        return str(self)


class Magnitude(float, enum.Enum):
    MICRO = 1e-6
    MILLI = 1e-3
    ONE = 1.0
    KILO = 1e3
    MEGA = 1e6
    GIGA = 1e9

    @property
    def symbol(self) -> str:
        return dict(zip(Magnitude, ["µ", "m", "", "k", "M", "G"]))[self]


@dataclass
class MetricMetaData:
    unit: Unit
    mag: Magnitude
    dtype: str
    min: float
    max: float
    fill: float

    @classmethod
    def from_json(cls, data: Json) -> MetricMetaData:
        return cls(Unit(data["unit"]), Magnitude(data["mag"]), data["dtype"], data["min"], data["max"], data["fill"])


@dataclass
class Metric:
    type: MetricType
    value: float
    metric_md: MetricMetaData
    agg: AggregateType


@dataclass
class Stats:
    type: MetricType
    metric_md: MetricMetaData
    sum: float
    mean: float
    std: float
    max: float
    min: float

    @property
    def value(self) -> float:
        return self.mean

    @classmethod
    def from_json(cls, data: Json) -> Stats:
        figures = (data[key] for key in ("sum", "mean", "std", "max", "min"))
        return cls(MetricType(data["type"]), MetricMetaData.from_json(data["metric_md"]), *figures)


def metric_from_json(data: Json) -> Metric | Stats:
    if "value" not in data:
        return Stats.from_json(data)
    description = MetricMetaData.from_json(data["metric_md"])
    return Metric(MetricType(data["type"]), data["value"], description, AggregateType(data["agg"]))


@dataclass
class RawData:
    timesteps: list[float]
    values: list[float]
    t_md: MetricMetaData
    v_md: MetricMetaData
    alt_values: list[float] | None
    alt_v_md: MetricMetaData | None

    @classmethod
    def from_json(cls, data: Json) -> RawData:
        times, values = MetricMetaData.from_json(data["t_md"]), MetricMetaData.from_json(data["v_md"])
        counter = data["alt_v_md"] and MetricMetaData.from_json(data["alt_v_md"])
        return cls(data["timesteps"], data["values"], times, values, data["alt_values"], counter)


@dataclass
class Region:
    id: str
    raw_data: dict[int, list[float]]
    runs_per_rank: Stats
    metrics: dict[MetricType, Stats]

    @classmethod
    def from_json(cls, data: Json) -> Region:
        calls = {int(rank): times for rank, times in data["raw_data"].items()}
        metrics = {stats.type: stats for stats in map(Stats.from_json, data["metrics"])}
        return cls(data["id"], calls, Stats.from_json(data["runs_per_rank"]), metrics)


@dataclass
class DataNode:
    id: str
    type: NodeType
    metadata: dict[str, Any]
    nodes: dict[str, DataNode]
    metrics: dict[MetricType, Metric | Stats]
    deviceType: DeviceType | None
    regions: dict[str, Region] | None
    raw_data: RawData | None

    @classmethod
    def from_json(cls, data: Json) -> DataNode:
        return cls(
            data["id"],
            NodeType(data["type"]),
            data["metadata"],
            {name: cls.from_json(child) for name, child in data["nodes"][0].items()},
            {metric.type: metric for metric in map(metric_from_json, data["metrics"].values())},
            data["deviceType"] and DeviceType(data["deviceType"]),
            data["regions"] and {name: Region.from_json(region) for name, region in data["regions"].items()},
            RawData.from_json(data["raw_data"]) if "raw_data" in data else None,
        )
