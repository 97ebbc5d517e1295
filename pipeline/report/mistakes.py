"""Where the model goes wrong: its surest mistakes, and the classes that it mixes up."""

import base64
import io
from collections import Counter
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pipeline.data.store import Split

_PICTURES = 12
_PICTURE_SIDE = 256
_MATRIX_CLASSES = 24  # more do not fit across a page


@dataclass(frozen=True)
class Mistake:
    file: str
    label: str
    answer: str
    confidence: float
    picture: str  # a data URL


def worst_mistakes(test: Split, scores: np.ndarray, classes: list[str]) -> list[Mistake]:
    """The surest wrong answers. Each class has its turn first, so that one cannot fill the page."""
    answers, confidence = scores.argmax(axis=1), scores.max(axis=1)
    wrong = sorted(np.flatnonzero(answers != test.labels), key=lambda index: -confidence[index])
    seen: Counter[int] = Counter()
    turns = {}
    for index in wrong:
        turns[index] = seen[test.labels[index]]
        seen[test.labels[index]] += 1
    shown = set(sorted(wrong, key=turns.__getitem__)[:_PICTURES])
    return [
        Mistake(
            test.names[index],
            classes[test.labels[index]],
            classes[answers[index]],
            float(confidence[index]),
            _data_url(test.images[index]),
        )
        for index in wrong
        if index in shown
    ]


def matrix_classes(confusion: list[list[int]]) -> list[int]:
    """The classes that the matrix shows: all, or of very many, those in the most mistakes."""
    counts = np.array(confusion)
    involved = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    return sorted(np.argsort(-involved, kind="stable")[:_MATRIX_CLASSES].tolist())


def _data_url(pixels: np.ndarray) -> str:
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    image.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    png = io.BytesIO()
    image.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
