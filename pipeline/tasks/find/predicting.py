"""The objects in one of the user's photos, as the chip finds them in an RGB888 frame of it."""

import json
from pathlib import Path

import numpy as np
from pydantic import JsonValue

from pipeline.data.listing import Listing, content_digest
from pipeline.inputs.image.files import load_photo
from pipeline.results.data import Stored
from pipeline.scoring.inference import tflite_scores
from pipeline.tasks.find.answer import as_scores
from pipeline.tasks.find.drawing import drawn
from pipeline.tasks.find.results import ExportedFinder
from pipeline.tasks.find.truth import boxes_of
from pipeline.tasks.find.view import in_view
from pipeline.tasks.task import Prediction, Shipped
from stm32_export.frontends.camera.resizing import Layout, cropped, lay_out, resize

_OBJECTS_FILE = "objects.json"  # in the data stage's folder: each annotated photo's truth, by its content
_DRAWN_SIDES = (640, 1600)


def write_objects(listing: Listing, out: Path) -> None:
    truths = {entry.digest: entry.truth for entry in listing.entries}
    (out / _OBJECTS_FILE).write_text(json.dumps({"classes": listing.classes, "truths": truths}))


def predict(file: Path | str, shipped: Shipped[ExportedFinder]) -> Prediction:
    plan, exported, labels = shipped.plan, shipped.exported, shipped.labels
    photo = load_photo(file, None, plan.color)
    size = photo.shape[0], photo.shape[1]
    outputs = tflite_scores(
        shipped.tflite, resize(cropped(photo, exported.crop), plan.size, exported.resize)[None]
    )
    layout = lay_out(size, plan.size, exported.resize, exported.crop)
    points = exported.finder(plan).points(as_scores(outputs))[0].in_frame(layout)

    found = list(
        zip(points.classes.tolist(), points.places.tolist(), points.confidences.tolist(), strict=True)
    )
    objects: list[JsonValue] = [
        {"label": labels[label], "x": x, "y": y, "confidence": confidence}
        for label, (x, y), confidence in found
    ]
    counts = {name: sum(labels[label] == name for label, *_ in found) for name in labels}
    lines = [(str(file), ", ".join(f"{name}: {count}" for name, count in counts.items()), "")]
    lines += [
        ("", f"{labels[label]} at {x}, {y}", f"{confidence:.0%}") for label, (x, y), confidence in found
    ]

    def picture() -> np.ndarray:
        rows = np.column_stack([(points.places + 0.5) / size[::-1], points.classes])
        boxes = _annotated(file, shipped)
        if boxes is not None:  # those outside input.crop were not missed
            boxes = in_view(boxes, size, Layout(layout.source, layout.source), size)
        return drawn(
            load_photo(file, None, "rgb"), int(np.clip(max(size), *_DRAWN_SIDES)), rows, labels, boxes
        )

    return Prediction({"file": str(file), "objects": objects, "counts": dict(counts)}, lines, picture=picture)


def _annotated(file: Path | str, shipped: Shipped[ExportedFinder]) -> np.ndarray | None:
    """The photo's boxes, if it is one of the run's data."""
    stored = shipped.exported.folder.parent / Stored.stage / _OBJECTS_FILE
    known = json.loads(stored.read_bytes()) if stored.exists() else {}
    if known.get("classes") != shipped.plan.classes:
        return None
    with Path(file).open("rb") as stream:
        truth = known["truths"].get(content_digest(stream))
    return None if truth is None else boxes_of(truth, shipped.plan.classes)
