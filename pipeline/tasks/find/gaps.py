"""Likely gaps in the annotations: confident points that no box of their class holds."""

import numpy as np

from pipeline.data.entry import SPLITS
from pipeline.results.data import Stored
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.runs.job import Job
from pipeline.scoring.inference import onnx_scores, output_grid
from pipeline.tasks.find.answer import as_scores
from pipeline.tasks.find.results import ExportedFinder, Gap
from pipeline.tasks.find.view import boxes_in, photo_sizes
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import resize

_CONFIDENT = 0.5
_AT_ONCE = 256  # photos


def likely_gaps(job: Job, camera: Camera) -> list[Gap]:
    """In every split, the surest first. Augmentation keeps the model from learning gaps by heart."""
    exported, classes = job.results(ExportedFinder), job.plan.classes
    finder, grid = exported.finder(job.plan), output_grid(exported.model_file.read_bytes())
    model, gaps = job.results(ExportedOnnx).model_file.read_bytes(), []  # it runs many times as fast
    for name in SPLITS:
        split, points = job.results(Stored).split(name), []
        for start in range(0, len(split.names), _AT_ONCE):
            inputs = np.stack(
                [resize(image, job.plan.size, "stretch") for image in split.images[start : start + _AT_ONCE]]
            )
            points += finder.points(as_scores(onnx_scores(model, inputs, grid)))
        photos = zip(points, boxes_in(split, camera, classes), photo_sizes(split), strict=True)
        for row, (said, boxes, photo) in enumerate(photos):
            places = said.in_frame(camera.lay_out(photo)).places.tolist()
            for point, (x, y), confidence in zip(
                said.rows(finder.grid), places, said.confidences, strict=True
            ):
                around = boxes[((boxes[:, :2] <= point[:2]) & (point[:2] <= boxes[:, 2:4])).all(axis=1), 4]
                if confidence >= _CONFIDENT and point[2] not in around:
                    gap = Gap(
                        split=name,
                        row=row,
                        file=split.names[row],
                        label=classes[int(point[2])],
                        x=x,
                        y=y,
                        confidence=round(confidence, 4),
                        annotated_as=classes[int(around[0])] if len(around) else "",
                    )
                    gaps.append(gap)
    return sorted(gaps, key=lambda gap: -gap.confidence)
