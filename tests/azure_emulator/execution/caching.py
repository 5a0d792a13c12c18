"""How long a job's mounts may hide what others have changed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self


def _number(text: str | None, default: float) -> float:
    return int(text) if text and text.isascii() and text.isdecimal() and len(text) < 16 else default


@dataclass(frozen=True)
class Caching:
    """In seconds. The kernel asks the mount, so the two add up."""

    mount: float
    kernel: float

    @classmethod
    def of_job(cls, variables: Mapping[str, str], kernel_default: float) -> Self:
        return cls(
            _number(variables.get("DATASET_MOUNT_ATTRIBUTE_CACHE_TTL"), math.inf) / 1000,
            _number(variables.get("DATASET_FUSE_CACHE_TIMEOUT"), kernel_default),
        )
