"""Every config key, with its default and its meaning."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, field_validator, model_validator

from pipeline.config.augment import Augment
from pipeline.config.base import MAX_SIDE, MIN_SIDE, Section, UserPath
from pipeline.config.target import Target
from pipeline.config.training import Quantize, Train
from pipeline.models.zoo.names import MODEL_NAMES
from stm32_export.errors import did_you_mean

NAMED_MODEL_KEYS = ("name", "width")
FILE_MODEL_KEYS = ("file", "input_range", "head", "freeze")


class Data(Section):
    path: UserPath | None = Field(None, description="The labelled photos. Unset: the embedded sample.")
    val_fraction: float | None = Field(
        None, gt=0, lt=1, description="Share held out for validation, if the data has no such split."
    )
    test_fraction: float | None = Field(
        None, gt=0, lt=1, description="Share held out for the test, if the data has no such split."
    )
    skip_unreadable: bool = Field(False, description="List unreadable files and go on without them.")

    @model_validator(mode="after")
    def _leaves_training_data(self) -> Self:
        if (self.val_fraction or 0) + (self.test_fraction or 0) >= 1:
            raise ValueError("val_fraction and test_fraction leave nothing to train on. Lower them")
        return self


class Input(Section):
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


class Model(Section):
    name: str = Field("auto", description="A built-in model, or `auto` to choose one for the board.")
    width: float | None = Field(
        None, gt=0, le=16, description="Multiplies a built-in model's channels. Unset: the model's own."
    )
    dropout: float = Field(0, ge=0, lt=1, description="Dropout before the last layer; it replaces a file's.")
    file: UserPath | None = Field(None, description="Your own `.keras` or `.h5` model, instead of a name.")
    input_range: tuple[float, float] = Field(
        (0, 255), description="The values that the file's input expects for black and for white."
    )
    head: Literal["auto", "new"] = Field(
        "auto", description="`auto` keeps the file's last layer if it has one output a class."
    )
    freeze: NonNegativeInt | str | None = Field(
        None, description="The file's layers that do not train: the first so many, or up to a named one."
    )

    @field_validator("name")
    @classmethod
    def _known_name(cls, name: str) -> str:
        names = ("auto", *MODEL_NAMES)
        if name.endswith((".keras", ".h5")):
            raise ValueError(f"'{name}' is a file, so give it as model.file")
        if name not in names:
            raise ValueError(f"there is no model '{name}'. {did_you_mean(name, names)}")
        return name

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        for key in NAMED_MODEL_KEYS if self.file else FILE_MODEL_KEYS:
            if getattr(self, key) != Model.model_fields[key].default:
                kind = "a built-in model" if self.file else "a model that is given as model.file"
                raise ValueError(f"model.{key} is only for {kind}. Remove it")
        if self.input_range[0] >= self.input_range[1]:
            raise ValueError("model.input_range is [black, white], and white is the larger")
        return self


class Config(Section):
    seed: int = Field(0, ge=0, lt=2**31, description="Decides the splits and all randomness in training.")
    data: Data = Data()
    input: Input = Input()
    model: Model = Model()
    augment: Augment = Augment()
    train: Train = Train()
    quantize: Quantize = Quantize()
    target: Target = Target()
