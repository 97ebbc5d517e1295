"""Every config key, with its default and its meaning."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from pipeline.config.augment import Augment
from pipeline.config.base import Section, UserPath
from pipeline.config.training import Quantize, Train


class Data(Section):
    path: UserPath | None = Field(None, description="The labelled photos. Unset: the embedded sample.")
    val_fraction: float | None = Field(
        None, gt=0, lt=1, description="Share held out for validation, if the data has no such split."
    )
    test_fraction: float | None = Field(
        None, gt=0, lt=1, description="Share held out for the test, if the data has no such split."
    )
    skip_unreadable: bool = Field(False, description="List unreadable files and go on without them.")


class Input(Section):
    size: tuple[PositiveInt, PositiveInt] | None = Field(
        None, description="Height and width on the chip. Unset: chosen for the model and the photos."
    )
    color: Literal["rgb", "gray"] | None = Field(None, description="Unset: as the photos are.")
    resize: Literal["crop", "pad", "stretch"] = Field(
        "crop", description="How a photo of another shape is brought to the size."
    )


class Model(Section):
    name: str = Field("auto", description="A built-in model, or `auto` to choose one for the board.")
    width: float | None = Field(None, gt=0, description="Multiplies a built-in model's channels.")
    dropout: float = Field(0, ge=0, lt=1, description="Dropout before a built-in model's last layer.")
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


class Reserve(Section):
    flash_kib: float | None = Field(None, ge=0, description="Flash kept for your application.")
    ram_kib: float | None = Field(None, ge=0, description="RAM kept for your application.")


class Target(Section):
    board: str | dict[str, Any] | None = Field(None, description="A board's name, or your own board.")
    reserve: Reserve = Reserve()
    compiler: Literal["zig", "gcc"] = Field("zig", description="What builds the firmware.")


class Config(Section):
    seed: int = Field(0, ge=0, lt=2**31, description="Decides the splits and all randomness in training.")
    data: Data = Data()
    input: Input = Input()
    model: Model = Model()
    augment: Augment = Augment()
    train: Train = Train()
    quantize: Quantize = Quantize()
    target: Target = Target()
