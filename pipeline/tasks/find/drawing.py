"""Points on a photo."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pipeline.tasks.find.grid import PLACE_OUTPUTS, PLACE_SPAN
from pipeline.tasks.find.matching import match

_FOUND, _FALSE, _MISSED = "#19d264", "#ff3030", "#ffb000"
_CLASS_COLOURS = ("#00e5ff", "#ff4fd8", "#ffee00", "#ffffff", "#8c7bff", "#ff8a3d")


def drawn(
    pixels: np.ndarray,
    side: int,
    points: np.ndarray,
    labels: Sequence[str] = (),
    boxes: np.ndarray | None = None,
) -> np.ndarray:
    """The picture with a longer side of `side`, and `points` on it: rows of x and y in shares, and the class.

    With the true `boxes`, a right point is a green dot, a false one a red cross, and a missed object an amber
    box. Without them, each class has a colour.
    """
    image = Image.fromarray(pixels.repeat(3 // pixels.shape[2], axis=2))
    size = np.rint(np.multiply(image.size, side / max(image.size))).astype(int).clip(1)
    image = image.resize((size[0], size[1]), Image.Resampling.BICUBIC)
    pen, radius = ImageDraw.Draw(image), max(3, round(side**0.5 / 4))

    def write(x: float, y: float, label: float, colour: str) -> None:
        if labels:
            pen.text(
                (x, y),
                labels[int(label)],
                colour,
                font_size=max(10, side // 45),
                anchor="mt",
                stroke_width=1,
                stroke_fill="black",
            )

    right = np.ones(len(points), bool)
    if boxes is not None:
        right, found = match(points, boxes)
        for box in boxes[~found]:
            left, top, far, bottom = box[:4] * np.tile(size, 2)
            pen.rectangle((left, top, far, bottom), outline=_MISSED, width=max(1, radius // 2))
            write((left + far) / 2, top + radius, box[4], _MISSED)
    for (x, y), label, is_right in zip(points[:, :2] * size, points[:, 2], right, strict=True):
        colour = (
            _CLASS_COLOURS[int(label) % len(_CLASS_COLOURS)]
            if boxes is None
            else _FOUND
            if is_right
            else _FALSE
        )
        if is_right:
            pen.circle((x, y), radius, colour, "black")
        else:
            arm = 1.5 * radius
            for slope in (arm, -arm):
                pen.line((x - arm, y - slope, x + arm, y + slope), colour, width=max(2, radius // 2))
        write(x, y + radius + 1, label, colour)
    return np.asarray(image)


def with_targets(pixels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A training picture with the points that its targets stand for."""
    rows, columns, classes = np.nonzero(wanted[..., : -PLACE_OUTPUTS - 1] == 1)
    away = (wanted[rows, columns, -PLACE_OUTPUTS - 1 : -1] - 0.5) * PLACE_SPAN
    places = (np.column_stack([columns, rows]) + 0.5 + away) / wanted.shape[1::-1]
    return drawn(pixels, max(pixels.shape[:2]), np.column_stack([places, classes]))
