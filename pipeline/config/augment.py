"""The config's `augment` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from pipeline.config.base import MAX_SIDE, Call, Section

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class Resolution(Section):
    mode: Literal["progressive", "periodic", "fixed"] = Field(
        "progressive",
        description="Grow to the deployed size, cycle through sizes, or stay at the deployed size.",
    )
    sizes: list[tuple[Side, Side]] | None = Field(
        None,
        min_length=1,
        description="Each `[height, width]`. By default 5/8 and 3/4 of the deployed size, then all of it.",
    )
    full_size_from: float = Field(
        0.6,
        ge=0,
        le=1,
        description="Progressive: the share of the epochs that come before the deployed size.",
    )
    period: PositiveInt = Field(1, description="Periodic: epochs at each size.")


class Augment(Section):
    transforms: list[Call] | None = Field(
        None,
        description="albumentations transforms, `Reframe`, or `file.py:function`, in order. "
        "By default a reframe, a flip, and brightness and contrast; `[]` is none.",
    )
    start_strength: float = Field(
        0.5,
        ge=0,
        le=1,
        description="The first epoch's strength, which multiplies each transform's probability.",
    )
    resolution: Resolution = Resolution()
    mixup: float = Field(0, ge=0, description="MixUp's alpha; 0 is off.")
    cutmix: float = Field(0, ge=0, description="CutMix's alpha; 0 is off.")
    noise: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Made-up noise for a classifier of sound or motion to reject, as a share of its windows. "
        "Unset: 0.25 for brief sounds, else 0.05.",
    )

    @model_validator(mode="after")
    def _sizes_are_used(self) -> Self:
        if self.resolution.mode == "fixed" and self.resolution.sizes:
            raise ValueError(
                "resolution.sizes has no effect when resolution.mode is fixed; remove one of them"
            )
        return self
