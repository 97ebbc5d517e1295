"""The exported files themselves, scored on the test split."""

from collections.abc import Iterator, Sequence

import numpy as np

from pipeline.data.store import Split
from pipeline.inputs.kind import Kind
from pipeline.results.data import Stored
from pipeline.results.evaluate import Accuracy
from pipeline.results.spreadsheet import write_csv
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_scores
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.find.answer import Points, as_scores
from pipeline.tasks.find.gaps import likely_gaps
from pipeline.tasks.find.grid import centres
from pipeline.tasks.find.matching import f1_of, match, tallies
from pipeline.tasks.find.results import ExportedFinder, Found, ObjectScore
from pipeline.tasks.find.view import boxes_in, in_photo, photo_sizes
from pipeline.tasks.scoring import scores_of, shared_figures, write_outcomes
from stm32_export.frontends.camera.camera import Camera

_RESAMPLES = 2000
_GAPS_KEPT = 12


def score(job: Job, kind: Kind, camera: Camera) -> Found:
    stored, exported, classes = job.results(Stored), job.results(ExportedFinder), job.plan.classes
    test, finder = stored.split("test"), exported.finder(job.plan)
    boxes = boxes_in(test, camera, classes, sensed=True)
    scores = scores_of(job, kind.as_sensed(job, "test"))
    points = {name: finder.points(as_scores(outputs)) for name, outputs in scores.items()}
    counted = {name: tallies(finder, found, boxes) for name, found in points.items()}
    measured = {name: f1(some, test.groups) for name, some in counted.items()}
    shipped = counted[exported.shipped]
    same_counts = (counted["onnx"][..., 1] == shipped[..., 1]).all(axis=1)

    np.save(job.out / Found.scores_file, scores[exported.shipped])
    write_outcomes(job, test, f1_of(shipped.sum(axis=1)) == 1)
    answers = _answers(job, test, camera, points[exported.shipped], boxes)
    write_csv(job.out / Found.answers_file, ("file", "label", "x", "y", "confidence", "outcome"), answers)
    gaps, columns = likely_gaps(job, camera), ("file", "label", "x", "y", "confidence", "annotated_as")
    write_csv(job.out / Found.gaps_file, columns, ([getattr(gap, key) for key in columns] for gap in gaps))

    overall = _object_score("All", shipped.sum(axis=1))
    per_class = [_object_score(name, shipped[:, label]) for label, name in enumerate(classes)]
    remarks = [
        (one.label, _in_words(one)) for one in [*per_class, overall][: len(classes) + (len(classes) > 1)]
    ]
    on_negatives = 0
    if stored.unknown:
        outputs = tflite_scores(exported.model_file.read_bytes(), kind.as_sensed(job, "unknown"))
        on_negatives = int(finder.outcomes(as_scores(outputs)).sum())
        remarks.append(("Held-out negatives", f"{on_negatives:,} false points on {stored.unknown:,} photos"))
    return Found(
        **shared_figures(job, test, measured, same_counts),
        remarks=remarks,
        overall=overall,
        per_class=per_class,
        gap_count=len(gaps),
        gaps=gaps[:_GAPS_KEPT],
        negatives=stored.unknown,
        points_on_negatives=on_negatives,
    )


def f1(counted: np.ndarray, groups: Sequence[str]) -> Accuracy:
    """Of all classes together. The objects of a photo or a group fail together, so it resamples those.

    That shows no doubt when none fails, so it is never narrower than Wilson's for as many separate objects.
    """
    names, members = np.unique(groups, return_inverse=True)
    photos = np.zeros((len(names), 3), int)
    np.add.at(photos, members, counted.sum(axis=1))
    draws = np.random.default_rng(0).multinomial(len(photos), [1 / len(photos)] * len(photos), _RESAMPLES)
    low, high = np.quantile(f1_of(draws @ photos), (0.025, 0.975))
    share, objects = float(f1_of(photos.sum(axis=0))), max(1, photos[:, 2].sum())
    least, most = accuracy(np.arange(objects) < round(share * objects), np.ones(objects, bool)).interval
    return Accuracy(accuracy=share, interval=(min(low, least, share), max(high, most, share)))


def _object_score(label: str, photos: np.ndarray) -> ObjectScore:
    right, points, objects = photos.sum(axis=0).tolist()
    return ObjectScore(
        label=label,
        objects=objects,
        points=points,
        precision=right / points if points else None,
        recall=right / objects if objects else None,
        f1=2 * right / (points + objects) if points + objects else None,
        count_error=float(np.abs(photos[:, 1] - photos[:, 2]).mean()),
    )


def _in_words(one: ObjectScore) -> str:
    right = round((one.recall or 0) * one.objects)
    false = one.points - right
    return f"found {right:,} of {one.objects:,}, and {false:,} false; a count is off by {one.count_error:.1f}"


def _answers(
    job: Job, test: Split, camera: Camera, points: list[Points], boxes: list[np.ndarray]
) -> Iterator[tuple[str, str, int, int, float | str, str]]:
    classes, finder = job.plan.classes, job.results(ExportedFinder).finder(job.plan)
    for name, photo, said, truth in zip(test.names, photo_sizes(test), points, boxes, strict=True):
        layout, (right, found) = camera.lay_out(photo, sensed=True), match(said.rows(finder.grid), truth)
        places = said.in_frame(layout).places.tolist()
        for (x, y), label, confidence, is_right in zip(
            places, said.classes, said.confidences.tolist(), right, strict=True
        ):
            yield name, classes[label], x, y, round(confidence, 4), "found" if is_right else "false"
        missed = truth[~found]
        for (x, y), label in zip(
            in_photo(centres(missed), layout, job.plan.size).tolist(), missed[:, 4], strict=True
        ):
            yield name, classes[int(label)], x, y, "", "missed"
