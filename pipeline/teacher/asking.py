"""Has the teacher embed every view. It is the slow part, so it shows progress and can be resumed."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track

from pipeline.teacher.views import Views

_BATCH = 16
_LINES = 5  # of progress, where there is no terminal for a bar


def embeddings_of(
    views: Views, embed: Callable[[np.ndarray], np.ndarray], width: int, kept: Path
) -> np.ndarray:
    """A row of length 1 for each view. Those in the file `kept` are not computed again."""
    console, batch_bytes = Console(), _BATCH * width * 4
    with kept.open("ab") as file:
        done = file.tell() // batch_bytes  # a kill may have cut the last batch short
        file.truncate(done * batch_bytes)
        if done:
            print(f"teach: going on from view {done * _BATCH:,} of {len(views):,}", flush=True)
        batches = math.ceil(len(views) / _BATCH)
        todo, no_bar = range(done, batches), not console.is_terminal
        for batch in track(todo, "teach", batches, done, console=console, transient=True, disable=no_bar):
            end = min((batch + 1) * _BATCH, len(views))
            file.write(embed(views[batch * _BATCH : end]).astype(np.float32).tobytes())
            file.flush()
            if no_bar and (batch + 1) * _LINES // batches > batch * _LINES // batches:
                print(f"teach: view {end:,}/{len(views):,}", flush=True)
    return unit_length(np.fromfile(kept, np.float32).reshape(-1, width))


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)
