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
class LogKeys:
    """The keys of `input` that say how logs are read. What is empty is told from each log."""

    time_column: str = ""
    time_unit: str = ""
    label_column: str = ""
    group_column: str = ""
    decimal_mark: str = ""
    axes: int = 0


@dataclass(frozen=True)
class SignalFormat:
    rate_hz: float
    window: int  # samples
    features: Literal["log_mel", "samples", "spectrum", "profile"]
    channels: tuple[Channel, ...] = ()  # of motion
    brief: bool = False  # a recording of sound is one word or the like, about as long as the window
    idle: tuple[str, ...] = ()  # the classes that mean that nothing is happening
    keep_quiet: bool = False
    log_keys: LogKeys = LogKeys()

    @property
    def columns(self) -> str:
        """A sentence that names them, if the logs do."""
        names = ", ".join(
            f"{one.name} [{one.unit}]" if one.unit else one.name for one in self.channels if one.name
        )
        return names and f"The columns that it uses are {names}."

    @property
    def title(self) -> str:
        rate = f"{self.rate_hz / 1000:g} kHz" if self.rate_hz >= 1000 else f"{self.rate_hz:g} Hz"
        count = len(self.channels)
        what = f"{count} {'axes' if count > 1 else 'axis'}" if count else "sound"
        return f"{1000 * self.window / self.rate_hz:,.0f} ms of {what} at {rate}"


def triads(names: list[str]) -> list[list[int]]:
    """The channels that are the x, y and z of one sensor. With no names, each three in a row may be."""
    names = [name.lower() for name in names]
    if not any(name.strip("0123456789") for name in names):
        return [[x, x + 1, x + 2] for x in range(0, len(names), 3)] if len(names) % 3 == 0 else []
    spellings = (
        [name[:at] + letter + name[at + 1 :] for letter in "xyz"]
        for name in names
        for at in range(len(name))
        if name[at] == "x"
    )
    return [list(map(names.index, three)) for three in spellings if set(three) <= set(names)]
