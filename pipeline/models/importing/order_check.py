"""Notices from a model's answers that its outputs stand for other classes than we take them for."""

import json
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from pipeline.models.importing.loading import Imported
from stm32_export.errors import Error

_SAMPLES = 500
_BATCH = 32
# Of the samples whose classes would move: how many must be right afterwards, and at least how many more.
_RIGHT_SHARE = 0.7
_GAIN = 8


def check_order(
    imported: Imported, classes: Sequence[str], samples: np.ndarray, labels: np.ndarray, refuse: bool
) -> None:
    """Warns, or with `refuse` stops. `samples` are training data at the deployed size, never test data."""
    if not imported.pretrained or imported.head or not imported.order:
        return
    known = np.flatnonzero(labels < len(classes))
    picked = known[:: max(1, len(known) // _SAMPLES)]
    batches = np.array_split(picked, -(-len(picked) // _BATCH))
    logits = np.concatenate([imported.model(samples[rows].astype(np.float32)) for rows in batches])
    confusion = np.zeros((len(classes), len(classes)), int)  # by answer, then by label
    np.add.at(confusion, (logits[:, : len(classes)].argmax(axis=1), labels[picked]), 1)
    if (meant := better_order(confusion)) is None:
        return

    names = dict(zip(imported.order, (classes[index] for index in meant), strict=False))
    in_file = [names.get(output, "none") for output in range(len(imported.order))]
    message = (
        f"The model's outputs seem to be in another order: as it came it gets {np.trace(confusion)} of "
        f"{len(picked)} training samples right, and {confusion[range(len(classes)), meant].sum()} with "
        f"model.labels={json.dumps(in_file, ensure_ascii=False)}. Set that."
    )
    if refuse:
        raise Error(message)
    print(f"Warning: {message}")


def better_order(confusion: np.ndarray) -> list[int] | None:
    """The label that each answer really stands for, if that is plainly not its own."""
    answers, meant = linear_sum_assignment(confusion + np.eye(len(confusion)) / 2, maximize=True)
    moved = answers != meant
    before, after = confusion[moved, moved].sum(), confusion[moved, meant[moved]].sum()
    plain = after >= _RIGHT_SHARE * confusion[:, moved].sum() and after - before >= _GAIN
    return meant.tolist() if plain else None
