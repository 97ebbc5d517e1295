"""Names for the values of a line, and their place among a model's channels."""

from collections.abc import Sequence

import numpy as np

from pipeline.data.entry import Unreadable
from pipeline.inputs.motion.columns import Column, column_headed
from pipeline.inputs.motion.logs import Log
from pipeline.inputs.motion.matching import matched
from pipeline.runs.signal_format import SignalFormat
from stm32_export.errors import Error


def usual_names(width: int) -> list[str]:
    """Each three may be one sensor's axes, as in a log with no header."""
    if width % 3:
        return [f"ch{index + 1}" for index in range(width)]
    return [f"{axis}{sensor + 1 if width > 3 else ''}" for sensor in range(width // 3) for axis in "xyz"]


def parse_names(option: str | None) -> list[str] | None:
    if option is None:
        return None
    names = [name.strip() for name in option.split(",")]
    keys = {column_headed(name).key for name in names}
    if "" in keys or len(keys) < len(names):
        raise Error(f"--names {option!r} must give each value a name of its own, as in ax[mg],ay[mg],az[mg].")
    return names


def are_clocks(values: np.ndarray) -> np.ndarray:
    """Which columns rise with every row, as a board's own time or count of samples does."""
    return np.logical_and.reduce(np.diff(values, axis=0) > 0)


def model_channels(first: np.ndarray, names: Sequence[str] | None, signal: SignalFormat) -> np.ndarray:
    """A matrix that takes a line's values to the model's channels and units. `first` has a row a line."""
    width, wanted = first.shape[1], [Column(one.name, one.unit) for one in signal.channels]
    if names and len(names) != width:
        raise Error(f"--names has {len(names)} names, and the board sends {width} values a line.")
    values = np.eye(width)
    if not names:
        sensed = ~are_clocks(first)  # which are no channels of a log either
        values = values[:, sensed] if sensed.sum() == len(wanted) else values
        if values.shape[1] != len(wanted):
            known = ", ".join(column.name for column in wanted if column.name)
            raise Error(
                f"The board sends {width} values a line, and the model takes {len(wanted)} channels"
                f"{known and f' ({known})'}. Send those, or if they are among its values, give --names."
            )
        usual = usual_names(width)
        names = usual if {column.key for column in wanted} == set(usual) else [""] * len(wanted)
    try:
        return matched(Log(tuple(map(column_headed, names)), values), wanted).values
    except Unreadable as error:
        raise Error(f"The stream's channels are not the model's: {error}.") from None
