"""Has the teacher embed every view. It is the slow part, so it shows progress and can be resumed."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np

from pipeline.progress import tracked
from pipeline.teacher.views import Views

_BATCH = 16


def embeddings_of(
    views: Views, embed: Callable[[np.ndarray], np.ndarray], width: int, kept: Path
) -> np.ndarray:
    """A row of length 1 for each view. Those in the file `kept` are not computed again."""
    batch_bytes = _BATCH * width * 4
    with kept.open("ab") as file:
        done = file.tell() // batch_bytes  # a kill may have cut the last batch short
        file.truncate(done * batch_bytes)
        if done:
            print(f"teach: going on from view {done * _BATCH:,} of {len(views):,}", flush=True)
        for batch in tracked(range(done, math.ceil(len(views) / _BATCH)), "teach"):
            end = min((batch + 1) * _BATCH, len(views))
            file.write(embed(views[batch * _BATCH : end]).astype(np.float32).tobytes())
            file.flush()
    return unit_length(np.fromfile(kept, np.float32).reshape(-1, width))


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
