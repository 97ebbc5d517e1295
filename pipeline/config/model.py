"""The config's `model` section."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from pipeline.catalog.models import MODEL_NAMES, MODELS
from pipeline.catalog.weights import IMAGENET
from pipeline.config.base import Section, UserPath
from stm32_export.errors import did_you_mean

NAMED_MODEL_KEYS = ("name", "width", "blocks", "weights")
FILE_MODEL_KEYS = ("file", "input_range", "head", "labels", "freeze")


class Model(Section):
    name: str = Field("auto", description="A built-in model, or `auto` to choose one for the board.")
    width: float | None = Field(
        None, gt=0, le=16, description="Multiplies a built-in model's channels. Unset: the model's own."
    )
    blocks: PositiveInt | None = Field(
        None, description="Cut `mobilenet_v1` or `mobilenet_v2` short, after so many blocks. Unset: whole."
    )
    weights: Literal["auto", "imagenet", "none"] = Field(
        "auto", description="What a built-in model starts from. `auto` is `none` for a model that you name."
    )
    dropout: float = Field(0, ge=0, lt=1, description="Dropout before the last layer; it replaces a file's.")
    file: UserPath | None = Field(None, description="Your own `.keras` or `.h5` model, instead of a name.")
    input_range: tuple[float, float] = Field(
        (0, 255), description="The values that the file's input expects for black and for white."
    )
    head: Literal["auto", "new"] = Field(
        "auto", description="`auto` keeps the file's last layer if it has one output a class."
    )
    labels: list[Annotated[str, Field(coerce_numbers_to_str=True)]] | None = Field(
        None,
        description="The classes in the order of the file's outputs. "
        "Unset: as in a `labels.txt` beside it, or sorted.",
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

    @model_validator(mode="after")
    def _can_be_built(self) -> Self:
        row = MODELS.get(self.name)
        if self.blocks and not (row and self.blocks <= row.blocks):
            most = " and ".join(f"{row.blocks} for {name}" for name, row in MODELS.items() if row.blocks)
            raise ValueError(f"model.blocks needs a MobileNet as model.name, and is at most {most}")
        width = self.width or (row and row.width)
        if self.weights == "imagenet" and not any(
            self.name in ("auto", its_name) and width in (None, its_width) for its_name, its_width in IMAGENET
        ):
            known = ", ".join(f"{name} at width {width:g}" for name, width in IMAGENET)
            raise ValueError(f"there are ImageNet weights only for {known}")
        return self
