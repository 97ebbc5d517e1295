"""Each class's threshold and spacing."""

from dataclasses import replace

import numpy as np

from pipeline.tasks.find.answer import CELL, LEAST_SPACING, USUAL_THRESHOLD, Finder, as_scores
from pipeline.tasks.find.grid import centres, object_counts, sides
from pipeline.tasks.find.matching import match

_LOWEST, _HIGHEST = 0.1, 0.8
_SOFTNESS = 0.03  # another photo of an object would score about this much otherwise
_USUAL_WEIGHT = 40  # objects: with fewer, a threshold stays near the usual one
_SPACING_SHARE = 0.55  # of the shorter side of a class's typical box
_MOST_SPACING = 5  # cells


def choose_thresholds(finder: Finder, outputs: np.ndarray, photos: list[np.ndarray]) -> list[float]:
    """From the model's outputs on held-out photos, and their boxes."""
    labels = range(len(finder.labels))
    found = replace(finder, thresholds=(int(as_scores(np.array(_LOWEST))),) * len(labels)).points(
        as_scores(outputs)
    )
    right = np.concatenate(
        [match(said.rows(finder.grid), boxes).right for said, boxes in zip(found, photos, strict=True)]
    )
    classes = np.concatenate([said.classes for said in found])
    confidences = np.concatenate([said.confidences for said in found])
    objects = object_counts(photos, len(labels))
    return [best_threshold(confidences[classes == n], right[classes == n], objects[n]) for n in labels]


def best_threshold(confidences: np.ndarray, right: np.ndarray, objects: int) -> float:
    """The one with the best F1, from one class's points on photos that have so many `objects` of it."""
    tried = np.arange(_LOWEST, _HIGHEST, 0.01)
    passing = 1 / (1 + np.exp((tried[:, None] - confidences) / _SOFTNESS))
    f1 = 2 * (passing @ right) / np.maximum(passing.sum(axis=1) + objects, 1)
    doubt = np.square(tried - USUAL_THRESHOLD) * _USUAL_WEIGHT / max(objects, 1)
    return round(float(tried[np.argmax(f1 - doubt)]), 2)


def choose_spacings(photos: list[np.ndarray], grid: tuple[int, int], classes: int) -> tuple[int, ...]:
    """From the boxes of each photo: a part of an object's size, unless objects often overlap more."""
    spacings = []
    for label in range(classes):
        own = [boxes[boxes[:, 4] == label] for boxes in photos]
        shorter = np.concatenate([(sides(boxes) * grid[::-1]).min(axis=1) for boxes in own])
        apart = np.concatenate([to_nearest(centres(boxes) * grid[::-1]) for boxes in own])
        cells = (
            min(_SPACING_SHARE * np.median(shorter), np.quantile(apart, 0.05, method="lower"))
            if len(apart)
            else 0
        )
        spacings.append(max(LEAST_SPACING, round(min(cells, _MOST_SPACING) * CELL)))
    return tuple(spacings)


def to_nearest(places: np.ndarray) -> np.ndarray:
    """From each to the nearest other. It is infinite for a lone one."""
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    np.fill_diagonal(distances, np.inf)
    return distances.min(axis=1, initial=np.inf)
