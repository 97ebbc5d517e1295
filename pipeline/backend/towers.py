"""Towers: parts of one batch whose gradients are computed at once, a core each."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from pipeline.backend.frameworks import tf

_Nest = TypeVar("_Nest")


def as_tower(function: Callable[..., _Nest]) -> Callable[..., _Nest]:
    """Traced and optimised once, however often it is called. Calls that write no variable run at once."""
    return tf.function(function, autograph=False, experimental_attributes={"_noinline": True})


def rows_of_part(count: tf.Tensor, part: tf.Tensor, parts: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Which of a batch's `count` rows a part takes, and each row's share of the batch's mean."""
    # Every part needs an image for its BatchNorm: fill up with repeats that count for nothing.
    rows = tf.range(part, tf.maximum(count, parts), parts)
    return rows % count, tf.cast(rows < count, tf.float32) / tf.cast(count, tf.float32)


def summed(results: Sequence[_Nest]) -> _Nest:
    """The towers' tensors, added in their order. `tf.add_n` starts with whichever buffer is free."""
    return tf.nest.map_structure(lambda *tensors: tf.reduce_sum(tf.stack(tensors), axis=0), *results)
