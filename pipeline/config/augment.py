"""The config's `augment` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from pipeline.config.base import MAX_SIDE, CodeRef, Section

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class Call(Section):
    """A library's class or the user's code, with arguments: `Name`, or `Name: {argument: value}`."""

    name: str
    code: CodeRef | None = None
    arguments: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _unfold(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {value: None}
        if isinstance(value, dict) and value.keys() == cls.model_fields.keys():
            return value
        if not isinstance(value, dict) or len(value) != 1:
            raise ValueError("write each entry as `Name` or `Name: {argument: value}`")
        ((name, arguments),) = value.items()
        if not isinstance(name, str) or not isinstance(arguments, dict | None):
            raise ValueError(f"write the entry as `{name}: {{argument: value}}`")
        code = name if ":" in name or name.endswith(".py") else None
        return {"name": name.rpartition(":")[2], "code": code, "arguments": arguments or {}}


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

    @model_validator(mode="after")
    def _sizes_are_used(self) -> Self:
        if self.resolution.mode == "fixed" and self.resolution.sizes:
            raise ValueError(
                "resolution.sizes has no effect when resolution.mode is fixed; remove one of them"
            )
        return self
