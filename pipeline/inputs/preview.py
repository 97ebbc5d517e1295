"""A picture of what the model will see."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

PREVIEWED = 10  # samples in a row

_CELL, _GAP, _CAPTION = 96, 4, 22


def write_preview(
    batches: "Batches", plain: np.ndarray, file: Path, draw: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> None:
    """A row of `plain` images, then a row of a real batch for the start of each size, and for the end.

    `draw` makes a picture of a sample that is not one.
    """
    rows = [("Not augmented, as in validation", plain)]
    starts = {epoch.size: number for number, epoch in reversed(list(enumerate(batches.epochs)))}
    for number in sorted({*starts.values(), len(batches.epochs) - 1} - {-1}):
        epoch = batches.epochs[number]
        caption = f"Epoch {number + 1}: {epoch.height} x {epoch.width}, strength {epoch.strength:.2f}"
        rows.append((caption, batches.batch(number * batches.steps_per_epoch)[0]))

    drawn = draw(plain[0]).shape[:2]
    height, width = (max(1, round(side * _CELL / max(drawn))) for side in drawn)
    pitch = _CAPTION + height + _GAP
    sheet = Image.new("RGB", (max(PREVIEWED * (width + _GAP) + _GAP, 300), len(rows) * pitch), "white")
    for row, (caption, images) in enumerate(rows):
        ImageDraw.Draw(sheet).text((_GAP, row * pitch + _GAP), caption, fill="black", font_size=13)
        for column, pixels in enumerate(map(draw, images[:PREVIEWED])):
            image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
            corner = (_GAP + column * (width + _GAP), row * pitch + _CAPTION)
            sheet.paste(image.resize((width, height), Image.Resampling.NEAREST), corner)
    sheet.save(file)
