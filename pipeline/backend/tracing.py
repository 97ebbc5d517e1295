"""Whether TensorFlow rewrites a traced graph before its first run."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.backend.frameworks import tf

_BFLOAT16, _AS_TRACED = "auto_mixed_precision_onednn_bfloat16", "disable_meta_optimizer"
_CALLS_THAT_PAY = 200  # the rewriting takes seconds, and saves about a quarter of each call


@contextmanager
def graphs_for(calls: int, bfloat16: bool = False) -> Iterator[None]:
    """For functions that will be called about so often in all. Give each the same figure every time.

    With `bfloat16` they compute in it where that is safe. Their variables stay float32.
    """
    before = tf.config.optimizer.get_experimental_options()
    options = {_BFLOAT16: bfloat16, _AS_TRACED: calls < _CALLS_THAT_PAY and not bfloat16}
    tf.config.optimizer.set_experimental_options(options)
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({name: before.get(name) for name in options})
