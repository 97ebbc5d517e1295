"""The config's `input` and `stream` sections."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from pipeline.config.base import MAX_SIDE, MIN_SIDE, Section

MAX_RATE_HZ = 48_000
MOTION_KEYS = ("features", "columns", "time_column", "time_unit", "group_column", "decimal_mark", "axes")


class Input(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # a class may be named 0

    kind: Literal["image", "sound", "motion"] | None = Field(
        None, description="The kind of data. Unset: told from the files."
    )
    size: tuple[int, int] | None = Field(
        None, description="Height and width on the chip. Unset: chosen for the model and the photos."
    )
    color: Literal["rgb", "gray"] | None = Field(None, description="The input's colour. Unset: the photos'.")
    resize: Literal["crop", "pad", "stretch"] = Field(
        "crop",
        description="How a photo of another shape is brought to the size. "
        "Unset, it is `stretch` for the tasks `find` and `anomaly`.",
    )
    crop: tuple[float, float, float, float] = Field(
        (0, 0, 1, 1),
        description="The part of a photo or frame that is used: left, top, right and bottom, from 0 to 1.",
    )
    rate_hz: float | None = Field(
        None,
        ge=0.1,
        le=MAX_RATE_HZ,
        description="Samples a second on the chip. Unset: the files', up to 16 kHz for sound.",
    )
    window_ms: float | None = Field(
        None,
        gt=0,
        description="What the model hears or feels at once. Unset: it follows the recordings' length.",
    )
    features: Literal["samples", "spectrum"] | None = Field(
        None, description="What the model takes of motion. Unset: `spectrum` for vibration, else `samples`."
    )
    columns: list[str] | None = Field(
        None, min_length=1, description="The columns of the logs to use, in the chip's order. Unset: all."
    )
    time_column: str | None = Field(
        None,
        description="The logs' column of time, by heading or number, or `none`. Unset: told from them.",
    )
    time_unit: Literal["d", "h", "min", "s", "ms", "us", "ns", "ticks"] | None = Field(
        None, description="The unit of the logs' time. Unset: told from them."
    )
    label_column: str | None = Field(
        None,
        description="The column with each row's class, or `none` for the folders'. Unset: by heading.",
    )
    group_column: str | None = Field(
        None,
        description="The logs' column with the person or machine, or `none`. Unset: told by its heading.",
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="The logs' decimal mark. Unset: told from them."
    )
    axes: int | None = Field(
        None,
        ge=1,
        le=32,
        description="For logs with a whole signal on each line: how many axes take turns in it.",
    )
    idle: list[str] | None = Field(
        None,
        description="Classes that mean nothing is happening: they are no event, and may be quiet. "
        "Unset: those with a name such as `silence`, `noise`, `unknown` or `idle`.",
    )
    keep_quiet: bool = Field(
        False, description="Keep the windows of sound that are far quieter than the rest of their recording."
    )

    @field_validator("size", mode="before")
    @classmethod
    def _two_sides(cls, size: Any) -> Any:
        sides = [size, size] if isinstance(size, int) else size
        two = isinstance(sides, list | tuple) and len(sides) == 2
        if sides is None or (two and all(side in range(MIN_SIDE, MAX_SIDE + 1) for side in sides)):
            return sides
        raise ValueError(f"write [height, width], each from {MIN_SIDE} to {MAX_SIDE}, not {size!r:.80}")

    @field_validator("crop", mode="before")
    @classmethod
    def _four_edges(cls, crop: Any) -> Any:
        four = (
            isinstance(crop, list | tuple) and len(crop) == 4 and all(type(e) in (int, float) for e in crop)
        )
        if four and 0 <= crop[0] < crop[2] <= 1 and 0 <= crop[1] < crop[3] <= 1:
            return crop
        raise ValueError(
            "write [left, top, right, bottom] as shares of the photo's sides, such as [0.2, 0.1, 0.8, 0.9], "
            f"not {crop!r:.80}"
        )


class Stream(Section):
    hop_ms: float | None = Field(
        None,
        gt=0,
        le=3_600_000,
        description="From one answer to the next; longer than the window, it lets the sensor rest. "
        "Unset: a tenth of the window, or a quarter for motion.",
    )
    smoothing_ms: float | None = Field(
        None,
        ge=0,
        description="The detector averages the answers of so long. Unset: three hops, or more for words.",
    )
    false_alarms_an_hour: float | None = Field(
        None,
        gt=0,
        description="Sets the threshold of a classifier's detector, on held-out recordings. "
        "Unset: 10, unless that would miss a tenth more of the events.",
    )
