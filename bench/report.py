"""Results, their targets, and the table that shows both."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

HEADINGS = ("", "stint", "peer", "", "ratio", "target", "")
ALIGNMENTS = "<><>>><"


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.2f} ms"


def megabytes(value: float) -> str:
    return f"{value / 1e6:.1f} MB"


def count(value: float) -> str:
    return f"{value:g}"


def dollars(value: float) -> str:
    return f"${value:.2f}"


def rate(value: float) -> str:
    return f"{value:.2f}/s"


@dataclass(frozen=True)
class Ratio:
    """At most this many times the peer's figure."""

    limit: float


@dataclass(frozen=True)
class Ceiling:
    """At most this figure, whatever the peer's."""

    limit: float


@dataclass(frozen=True)
class Row:
    name: str
    unit: Callable[[float], str]
    ours: float
    peer: str = ""
    theirs: float = math.nan
    target: Ratio | Ceiling | None = None

    def is_missed(self) -> bool:
        match self.target:
            case Ratio(limit):
                return not self.ours / self.theirs <= limit
            case Ceiling(limit):
                return not self.ours <= limit
            case None:
                return False

    def cells(self) -> tuple[str, ...]:
        ratio = self.ours / self.theirs
        comparison = (
            (self.peer, self.unit(self.theirs), f"{ratio:.{3 if ratio >= 0.001 else 5}f}x")
            if self.peer
            else ("", "", "")
        )
        figures = (self.name, self.unit(self.ours), *comparison)
        if self.target is None:
            return (*figures, "", "")
        limit = f"{self.target.limit:g}x" if isinstance(self.target, Ratio) else self.unit(self.target.limit)
        return (*figures, limit, "MISSED" if self.is_missed() else "met")


def table(rows: Iterable[Row]) -> str:
    lines = [HEADINGS, *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    layout = "  ".join(f"{{:{alignment}{width}}}" for alignment, width in zip(ALIGNMENTS, widths, strict=True))
    return "\n".join(layout.format(*line).rstrip() for line in lines)
