"""The plan of a run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    """What is decided once the classes are known, before any sample is decoded.

    A new field needs a default that is true of the runs before it: fingerprints leave defaults out.
    """

    classes: list[str]
    size: tuple[int, int]  # height, width
    color: str  # rgb or gray
    model: str | None  # a built-in model's name, never `auto`; None for `model.file`
    width: float
    fixed_size: bool  # the model runs at one size only
    pretrained: bool  # it starts from trained weights
    kind: str = "image"
    negatives: bool = False  # one more output, after the classes, stands for none of them
    weight_bits: int = 8

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.size, 1 if self.color == "gray" else 3)

    @property
    def outputs(self) -> int:
        return len(self.classes) + self.negatives
