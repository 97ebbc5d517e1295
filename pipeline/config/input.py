"""The config's `input` section."""

from typing import Any, Literal

from pydantic import Field, field_validator

from pipeline.config.base import MAX_SIDE, MIN_SIDE, Section


class Input(Section):
    kind: Literal["image", "sound", "motion"] | None = Field(None, description="Unset: told from the files.")
    size: tuple[int, int] | None = Field(
        None, description="Height and width on the chip. Unset: chosen for the model and the photos."
    )
    color: Literal["rgb", "gray"] | None = Field(None, description="Unset: as the photos are.")
    resize: Literal["crop", "pad", "stretch"] = Field(
        "crop", description="How a photo of another shape is brought to the size."
    )

    @field_validator("size", mode="before")
    @classmethod
    def _two_sides(cls, size: Any) -> Any:
        sides = [size, size] if isinstance(size, int) else size
        two = isinstance(sides, list | tuple) and len(sides) == 2
        if sides is None or (two and all(side in range(MIN_SIDE, MAX_SIDE + 1) for side in sides)):
            return sides
        raise ValueError(f"write [height, width], each from {MIN_SIDE} to {MAX_SIDE}, not {size!r:.80}")
