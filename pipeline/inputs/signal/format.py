"""What the plan says of sound or motion. Every command reads the plan, so this imports next to nothing."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Channel:
    """A column of the logs, and the range of it that the model sees."""

    name: str
    unit: str
    centre: float
    span: float


@dataclass(frozen=True)
class SignalFormat:
    rate_hz: float
    window: int  # samples
    features: Literal["log_mel", "samples", "spectrum"]
    channels: tuple[Channel, ...] = ()  # of motion
    brief: bool = False  # a recording is one word or gesture, about as long as the window
    idle: tuple[str, ...] = ()  # the classes that mean that nothing is happening
