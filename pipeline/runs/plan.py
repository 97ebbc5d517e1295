"""The plan of a run."""

from dataclasses import dataclass

from pipeline.runs.signal_format import SignalFormat


@dataclass(frozen=True)
class Plan:
    """What is decided once the classes are known, before any sample is decoded.

    A new field needs a default that is true of the runs before it: fingerprints leave defaults out.
    """

    classes: list[str]
    size: tuple[int, int]  # height, width
    color: str  # rgb or gray
    model: str | None  # a built-in model's name, never `auto`; None for `model.file`
    width: float  # 0 for a model that has none
    fixed_size: bool  # the model runs at one size only
    pretrained: bool  # it starts from trained weights, which for a built-in model are ImageNet's
    kind: str = "image"
    task: str = "classify"
    negatives: bool = False  # one more output, after the classes, stands for none of them
    weight_bits: int = 8
    signal: SignalFormat | None = None
    channels: int | None = None  # unset: by `color`
    blocks: int | None = None  # a MobileNet ends after so many
    teacher: str | None = None
    camera: str | None = None  # the size and format of one whose frames the model learns from
    lacks: tuple[str, ...] = ()  # weights files that `auto` would have used, and could not get

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.size, self.channels or (1 if self.color == "gray" else 3))

    @property
    def title(self) -> str:
        """A built-in model, in words."""
        cut = f", {self.blocks} blocks" if self.blocks else ""
        width = f", width {self.width:g}" if self.width else ""
        return f"{self.model}{width}{cut}{', ImageNet weights' * self.pretrained}"

    @property
    def input_title(self) -> str:
        return self.signal.title if self.signal else f"{self.size[0]}x{self.size[1]} {self.color}"

    @property
    def outputs(self) -> int:
        return len(self.classes) + self.negatives
