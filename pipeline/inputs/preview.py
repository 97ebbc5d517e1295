"""A picture of what the model will see."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageDraw, ImageFont

if TYPE_CHECKING:
    from pipeline.training.batches import Batches

PREVIEWED = 10  # samples in a row

_CELL, _GAP, _CAPTION, _NAME = 96, 4, 22, 16


def write_preview(
    batches: "Batches",
    plain: np.ndarray,
    file: Path,
    draw: Callable[[np.ndarray], np.ndarray] = np.asarray,
    names: Sequence[str] = (),
    plain_labels: Sequence[int] = (),
) -> None:
    """A row of `plain` images, then a row of a real batch for the start of each size, and for the end.

    `draw` makes a picture of a sample that is not one. `names` are those of the outputs, to write under each.
    """
    rows = [("Not augmented, as in validation", plain, plain_labels)]
    starts = {epoch.size: number for number, epoch in reversed(list(enumerate(batches.epochs)))}
    for number in sorted({*starts.values(), len(batches.epochs) - 1} - {-1}):
        epoch = batches.epochs[number]
        caption = f"Epoch {number + 1}: {epoch.height} x {epoch.width}, strength {epoch.strength:.2f}"
        samples, targets = batches.batch(number * batches.steps_per_epoch)
        has_labels = names and targets.ndim == 2
        rows.append(
            (caption, samples, targets[:, : len(names)].argmax(axis=1).tolist() if has_labels else ())
        )
    write_sheet(rows, file, draw, names)


def write_sheet(
    rows: Sequence[tuple[str, np.ndarray, Sequence[int]]],
    file: Path,
    draw: Callable[[np.ndarray], np.ndarray] = np.asarray,
    names: Sequence[str] = (),
) -> None:
    """A row is a caption, samples, and their places in `names`, if they have any."""
    drawn = draw(rows[0][1][0]).shape[:2]
    height, width = (max(1, round(side * _CELL / max(drawn))) for side in drawn)
    pitch, font = _CAPTION + height + _NAME * bool(names) + _GAP, ImageFont.load_default(11)
    sheet = Image.new("RGB", (PREVIEWED * (_CELL + _GAP) + _GAP, len(rows) * pitch), "white")
    pen = ImageDraw.Draw(sheet)
    for row, (caption, images, labels) in enumerate(rows):
        top = row * pitch + _CAPTION
        pen.text((_GAP, row * pitch + _GAP), caption, fill="black", font_size=13)
        for column, pixels in enumerate(map(draw, images[:PREVIEWED])):
            image = Image.fromarray(pixels if pixels.shape[2] == 3 else pixels[..., 0])
            left = _GAP + column * (_CELL + _GAP)
            sheet.paste(image.resize((width, height), Image.Resampling.NEAREST), (left, top))
            if labels:
                # The number tells the class where the font lacks its letters.
                name = f"{labels[column]} {names[labels[column]]}" if labels[column] >= 0 else "unlabelled"
                while font.getlength(name) > _CELL:
                    name = f"{name[:-3]}.."
                pen.text((left, top + height + 1), name, fill="black", font=font)
    sheet.save(file)
