"""Decides which requests are delayed, refused or left without a reply."""

import enum
import random
import re
from dataclasses import dataclass

SERVICES = ("login", "identity", "arm", "history", "storage", "batch")
MOUNT = "mount"  # what a node sends when it closes a file; only for rules that name it


class Fault(enum.StrEnum):
    OUTAGE = "outage"
    THROTTLE = "throttle"
    ERROR = "error"
    DROP = "drop"
    STALL = "stall"


@dataclass
class Rule:
    services: tuple[str, ...] = SERVICES
    method: str | None = None
    path: str = ""  # a regular expression, searched for in the path
    latency: float = 0
    throttle: float = 0  # this and the next three are probabilities
    error: float = 0
    drop: float = 0
    stall: float = 0
    outage: bool = False
    times: int | None = None  # how many more faults it may cause
    retry_after: int = 1
    status: int | None = None  # of an error; otherwise drawn
    seed: int = 0

    def __post_init__(self) -> None:
        if unknown := set(self.services) - {*SERVICES, MOUNT}:
            raise ValueError(f"no service {', '.join(sorted(unknown))}; there are {', '.join(SERVICES)}, {MOUNT}")
        if min(self.throttle, self.error, self.drop, self.latency) < 0 or self.throttle + self.error + self.drop > 1:
            raise ValueError("probabilities must not be negative, nor add up to more than 1")
        self._pattern = re.compile(self.path)
        self._random = random.Random(self.seed)

    def covers(self, service: str, method: str, path: str) -> bool:
        return service in self.services and self.method in (None, method) and bool(self._pattern.search(path))

    def draw(self) -> Fault | None:
        if self.times == 0:
            return None
        chance = self._random.random()
        odds = {
            Fault.OUTAGE: float(self.outage),
            Fault.THROTTLE: self.throttle,
            Fault.ERROR: self.error,
            Fault.DROP: self.drop,
            Fault.STALL: self.stall,
        }
        for fault, probability in odds.items():
            if chance < probability:
                if self.times is not None:
                    self.times -= 1
                return fault
            chance -= probability
        return None

    def error_status(self) -> int:
        return self.status or self._random.choice((500, 503, 504))


@dataclass
class Verdict:
    latency: float = 0
    fault: Fault | None = None
    status: int = 0
    retry_after: int = 0

    @property
    def takes_effect(self) -> bool:
        """A gateway that timed out may well have passed the request on, so here it always has."""
        return self.fault in (None, Fault.DROP) or self.status == 504


class Faults:
    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}

    def judge(self, service: str, method: str, path: str) -> Verdict:
        verdict = Verdict()
        for rule in self.rules.values():
            if not rule.covers(service, method, path):
                continue
            verdict.latency += rule.latency
            verdict.fault = verdict.fault or rule.draw()
            if verdict.fault is Fault.THROTTLE and not verdict.status:
                verdict.status, verdict.retry_after = 429, rule.retry_after
            elif verdict.fault is Fault.ERROR and not verdict.status:
                verdict.status = rule.error_status()
        return verdict
