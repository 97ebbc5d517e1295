"""An example made by code: nuts and washers on a belt, with a table of their boxes."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from pipeline.results.spreadsheet import write_csv

_SIZE = (240, 180)  # across and down
_PHOTOS = {"train": 40, "test": 20}
_MOST_PARTS = 8
_FINER = 3  # it is drawn so many times as large, to smooth the edges


def image(data: Path) -> None:
    rng, rows = np.random.default_rng(0), []
    for split, count in _PHOTOS.items():
        (data / split).mkdir(parents=True)
        for number in range(count):
            name, (photo, boxes) = f"{split}/belt_{number:02}.jpg", _belt(rng)
            photo.save(data / name, quality=90)
            rows += [(name, *box) for box in boxes]
    write_csv(data / "boxes.csv", ("file", "class", "xmin", "ymin", "xmax", "ymax"), rows)


def _belt(rng: np.random.Generator) -> tuple[Image.Image, list[tuple[str, int, int, int, int]]]:
    ribs = 8 * np.sin(np.arange(_SIZE[0]) / 3 + rng.uniform(0, 7))[:, None]
    belt = rng.uniform((30, 60, 50), (60, 90, 80)) + ribs + rng.normal(0, 4, (*_SIZE[::-1], 3))
    photo = Image.fromarray(belt.clip(0, 255).astype(np.uint8)).resize((_SIZE[0] * _FINER, _SIZE[1] * _FINER))
    pen, boxes, placed = ImageDraw.Draw(photo), [], list[tuple[np.ndarray, int]]()
    for _ in range(rng.integers(2, _MOST_PARTS + 1)):
        radius = int(rng.integers(11, 17))
        centre = rng.integers(radius, np.subtract(_SIZE, radius))
        if any(np.linalg.norm(centre - other) < radius + its_radius for other, its_radius in placed):
            continue
        name, shine, (x, y) = "nut" if rng.random() < 0.5 else "washer", rng.uniform(0.7, 1), centre.tolist()
        middle = x * _FINER, y * _FINER
        if name == "nut":
            brass = tuple(int(level * shine) for level in (235, 205, 130))
            pen.regular_polygon((middle, radius * _FINER), 6, rng.uniform(0, 60), brass)
        else:
            pen.circle(middle, radius * _FINER, (int(225 * shine),) * 3)
        pen.circle(middle, 0.45 * radius * _FINER, (25, 40, 35))
        placed.append((centre, radius))
        boxes.append((name, x - radius, y - radius, x + radius, y + radius))
    return photo.reduce(_FINER).filter(ImageFilter.GaussianBlur(rng.uniform(0, 0.8))), boxes
