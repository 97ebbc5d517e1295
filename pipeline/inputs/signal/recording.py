"""A file of sound or motion once it is read."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pipeline.data.findings import Cause


class Stretch(NamedTuple):
    """Evenly spaced samples of one label, group and split. No window reaches beyond one."""

    samples: np.ndarray  # (count, channels): int16 for sound, float32 for motion
    start: float = 0  # seconds into the file
    label: str | None = None  # None: the file's own
    group: str = ""  # the person, machine or take; all stretches of one stay in one split
    split: str | None = None  # None: the file's own


@dataclass(frozen=True)
class Recording:
    stretches: list[Stretch]
    findings: dict[Cause, str] = field(default_factory=dict)  # what is doubtful in it, and a detail
    reading: dict[str, str] = field(default_factory=dict)  # how it was read, by topic, with the keys
