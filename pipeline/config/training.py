"""The config's `train` and `quantize` sections."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pipeline.config.base import Call, Section

OptimizerName = Literal["muon", "sgd", "rmsprop", "adagrad", "adadelta", "adam", "adamw", "adamax", "nadam"]
Metric = Literal["val_accuracy", "val_loss", "val_accuracy_live", "val_loss_live", "accuracy", "loss"]

_OPTIMIZERS_WITH = {
    "momentum": ("sgd", "rmsprop", "muon"),
    "nesterov": ("sgd",),
    "amsgrad": ("adam", "adamw"),
}


class Optimizer(Section):
    name: OptimizerName | None = Field(
        None,
        description="By default `muon` for an untrained model with BatchNorm, and `adamw` for any other.",
    )
    learning_rate: NonNegativeFloat | None = Field(
        None,
        description="The peak rate. By default the optimizer's own, and less for a trained model.",
    )
    momentum: float | None = Field(None, ge=0, lt=1, description="For `sgd`, `rmsprop` and `muon`.")
    nesterov: bool | None = Field(None, description="Nesterov momentum, for `sgd`.")
    amsgrad: bool | None = Field(None, description="The AMSGrad variant, for `adam` and `adamw`.")
    weight_decay: NonNegativeFloat | None = Field(None, description="Decoupled weight decay, on kernels.")
    clip_norm: PositiveFloat | None = Field(None, description="Limit on the norm of all gradients together.")
    clip_value: PositiveFloat | None = Field(None, description="Limit on each element of a gradient.")

    @model_validator(mode="after")
    def _options_apply(self) -> Self:
        for option, names in _OPTIMIZERS_WITH.items():
            if getattr(self, option) not in (None, False) and self.name not in names:
                raise ValueError(f"{option} needs the optimizer's name to be {' or '.join(names)}")
        if self.clip_norm and self.clip_value:
            raise ValueError("give clip_norm or clip_value, not both")
        return self


class Schedule(Section):
    name: Literal["constant", "linear", "cosine", "step", "inverse_time"] = Field(
        "linear", description="How the learning rate falls after the warm-up."
    )
    warmup: float = Field(0.05, ge=0, lt=1, description="The share of the steps over which the rate rises.")
    final: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The last rate over the peak. By default 0, and 0.01 for `step` and `inverse_time`.",
    )
    drops: PositiveInt = Field(
        2, description="`step`: how many equal, evenly spaced drops reach the last rate."
    )

    @model_validator(mode="after")
    def _final_is_reachable(self) -> Self:
        if self.final == 0 and self.name in ("step", "inverse_time"):
            raise ValueError(f"the {self.name} schedule never reaches 0; give a final above 0")
        return self


class Average(Section):
    method: Literal["ema", "swa", "none"] = Field(
        "ema", description="A moving average, an equal average of the last steps, or the live weights."
    )
    decay: float | None = Field(
        None, ge=0, lt=1, description="`ema`: the decay a step. By default the average spans 3% of the run."
    )
    start: float = Field(0.75, ge=0, lt=1, description="`swa`: the share of the run before averaging starts.")
    copy_back: bool = Field(False, description="Copy the average into the live weights at each checkpoint.")

    @model_validator(mode="after")
    def _decay_is_used(self) -> Self:
        if self.decay is not None and self.method != "ema":
            raise ValueError(f"decay has no effect when the method is {self.method}; remove it")
        return self


class Checkpoint(Section):
    monitor: Metric = Field(
        "val_accuracy", description="The column of the history that picks the best weights."
    )
    mode: Literal["max", "min"] | None = Field(
        None, description="Which way is better. By default `min` for a loss and `max` for an accuracy."
    )
    keep: Literal["best", "last"] | None = Field(
        None,
        description="By default `best`, and `last` with under 100 validation samples, where best is luck.",
    )
    every_steps: PositiveInt | None = Field(
        None, description="Score and save every so many steps. By default at the end of every epoch."
    )

    @property
    def direction(self) -> str:
        return self.mode or ("min" if "loss" in self.monitor else "max")


class EarlyStopping(Section):
    patience: PositiveInt | None = Field(
        None, description="Stop after so many epochs at the deployed size without a better monitored score."
    )
    min_delta: NonNegativeFloat = Field(0, description="The least change that counts as better.")


class Train(Section):
    epochs: NonNegativeInt | None = Field(
        None,
        description="By default it follows the number of samples. 0 only quantizes and exports.",
    )
    batch_size: PositiveInt | None = Field(
        None, description="Samples a step, over all devices. By default 32 to 128, more for more data."
    )
    folds: Literal[0] | Annotated[int, Field(ge=2)] | None = Field(
        None,
        description="Cross-validation by person or machine, for a classifier of sound or motion; 0 is off. "
        "By default up to 5, with few groups and a short training.",
    )
    optimizer: Optimizer = Optimizer()
    schedule: Schedule = Schedule()
    label_smoothing: float = Field(
        0.1, ge=0, lt=1, description="The share of a label spread over all classes."
    )
    class_weights: Literal["balanced"] | dict[str | int, NonNegativeFloat] | None = Field(
        None, description="`balanced`, or a weight for each class that should not count 1."
    )
    average: Average = Average()
    checkpoint: Checkpoint = Checkpoint()
    early_stopping: EarlyStopping = EarlyStopping()
    callbacks: list[Call] = Field(
        default_factory=list, description="Keras callbacks by name, and your own as `file.py:name`."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="`auto` is bfloat16 on a CPU that has it, for a model with no depthwise layer."
    )
    display: Literal["auto", "bar", "line", "silent"] = Field(
        "auto", description="`auto` is a bar on a terminal, and a line an epoch elsewhere."
    )


class Quantize(Section):
    weight_bits: Literal["auto", 8, 4] = Field(
        "auto",
        description="4 halves most weights' flash. `auto` is 8, or 4 if `model.name: auto` then fits a "
        "better model on the board.",
    )
    epochs: NonNegativeInt | None = Field(
        None,
        description="Epochs of QAT. By default its length follows what rounding cost; 0 is PTQ alone.",
    )
    learning_rate: NonNegativeFloat = Field(
        5e-5,
        description="Adam's peak rate in QAT; scaled by each kernel's size, and raised at four bits.",
    )
    calibration_images: PositiveInt = Field(
        512, description="Training samples that set the activations' ranges."
    )
    per_channel_dense: bool = Field(
        False, description="A scale for each output of a dense layer. Runtimes older than 2024 misread it."
    )
