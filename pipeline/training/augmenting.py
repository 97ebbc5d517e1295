"""What the transforms of every kind of input share."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from pipeline.config.base import Call
from stm32_export.errors import Error


@dataclass(frozen=True)
class Context:
    """What a user's augmentation function is told."""

    step: int  # from 0
    epoch: int  # from 0, as in Keras callbacks
    size: tuple[int, int]  # height and width of this step's images
    strength: float
    rng: np.random.Generator


@contextmanager
def blame(name: str, hint: str = "") -> Iterator[None]:
    """Names the transform in whatever it raises."""
    try:
        yield
    except Exception as error:
        cause = error.__cause__ or error
        reason = f"{type(error).__name__}: {error}"
        frames = traceback.extract_tb(error.__traceback__)
        for frame in [frame for frame in frames if name.startswith(f"{Path(frame.filename).name}:")][-1:]:
            reason += f", in line {frame.lineno}"
        if isinstance(cause, ValidationError):
            reason = "; ".join(" ".join([*map(str, e["loc"][:1]), e["msg"]]) for e in cause.errors())
        raise Error(f"augment.transforms: {name} failed ({reason.strip()}).{hint}") from error


def forced(calls: Sequence[Call]) -> list[Call]:
    """With a probability of 1, so that a rare one can be tried."""
    return [c if c.code else c.model_copy(update={"arguments": c.arguments | {"p": 1}}) for c in calls]


def trial(size: tuple[int, int]) -> Context:
    """In which to try them."""
    return Context(step=0, epoch=0, size=size, strength=1, rng=np.random.default_rng(0))
