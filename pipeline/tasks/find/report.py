"""The share of the report that is about finding objects."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.inputs.kind import Exhibit, Kind
from pipeline.report import advice
from pipeline.report.facts import Advice, Facts, Page
from pipeline.report.media import embedded
from pipeline.report.page import percent
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.find import sizing
from pipeline.tasks.find.answer import as_scores
from pipeline.tasks.find.drawing import drawn
from pipeline.tasks.find.grid import object_counts
from pipeline.tasks.find.matching import tallies
from pipeline.tasks.find.results import ExportedFinder, Found, Gap
from pipeline.tasks.find.view import boxes_in, in_view, photo_sizes
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import resize

_SIDE = 256
_WORST, _BEST = 6, 2  # test photos that are shown
_FEW_OBJECTS = 50  # of a class, to train on
_MANY_GAPS = 0.03  # of the annotated objects
_WEAK, _USELESS = 0.9, 0.3  # F1


class Shown(NamedTuple):
    picture: str
    file: str
    found: int
    missed: int
    false: int


def page(job: Job, kind: Kind, camera: Camera, facts: Facts[Found]) -> Page:
    scored, classes = facts.evaluate, job.plan.classes
    trained = boxes_in(job.results(Stored).split("train"), camera, classes)
    objects = object_counts(trained, len(classes))
    coarse = [
        Advice("Show the objects larger", doubt) for doubt in sizing.doubts(trained, job.plan.size, classes)
    ]
    return Page(
        Path(__file__).parent / "templates",
        headline=f"{percent(facts.shipped.accuracy)} F1",
        flaw="misses or invents most objects" if facts.shipped.accuracy < _USELESS else None,
        purpose=f"finds and counts {len(classes)} {'class' if len(classes) == 1 else 'classes'} of object",
        advice=advice.around(
            facts, [*coarse, *_on_the_data(scored, dict(zip(classes, objects, strict=True)))]
        ),
        values={
            "rows": list(zip(scored.per_class, objects, job.results(ExportedFinder).thresholds, strict=True)),
            "photos": list(_test_photos(job, kind, camera, scored)),
            "gaps": [(gap, _gap_picture(job, camera, gap)) for gap in scored.gaps],
        },
    )


def _on_the_data(scored: Found, trained: dict[str, int]) -> Iterator[Advice]:
    if scored.gap_count > _MANY_GAPS * (sum(trained.values()) + scored.overall.objects):
        yield Advice(
            "Check the annotations",
            f"The model is confident of {scored.gap_count:,} objects that are not annotated so. An object "
            "with no box teaches it to miss such objects, and counts against it in the test. "
            "evaluate/gaps.csv lists them.",
        )
    weak = [one for one in scored.per_class if one.f1 is not None and one.f1 < _WEAK]
    for one in sorted(weak, key=lambda one: one.f1 or 0)[:2]:
        if trained[one.label] < _FEW_OBJECTS or not scored.gap_count:
            yield Advice(
                f"Add photos of “{one.label}”",
                f"Its F1 is {percent(one.f1, 0)}, from {trained[one.label]:,} annotated for training.",
            )
    if scored.overall.objects < 2 * _FEW_OBJECTS:
        yield Advice(
            "Test on more photos",
            f"The test photos hold only {scored.overall.objects:,} objects, so the score is rough. "
            "Annotate more, taken on another day, and put them in a folder named test.",
        )


def _test_photos(job: Job, kind: Kind, camera: Camera, scored: Found) -> Iterator[Shown]:
    """Those with the most mistakes, and then a few with the fewest."""
    test, finder = job.results(Stored).split("test"), job.results(ExportedFinder).finder(job.plan)
    boxes, images = boxes_in(test, camera, job.plan.classes, sensed=True), kind.as_sensed(job, "test")
    points = finder.points(as_scores(np.load(scored.scores_file)))
    right, said, objects = tallies(finder, points, boxes).sum(axis=1).T
    order = np.lexsort((right, 2 * right - said - objects)).tolist()
    for row in dict.fromkeys(order[:_WORST] + order[-_BEST:]):
        numbers = [str(number) for number in range(len(finder.labels))] * (len(finder.labels) > 1)
        picture = drawn(images[row], _SIDE, points[row].rows(finder.grid), numbers, boxes[row])
        missed, false = objects[row] - right[row], said[row] - right[row]
        yield Shown(embedded(Exhibit(picture)).picture, test.names[row], right[row], missed, false)


def _gap_picture(job: Job, camera: Camera, gap: Gap) -> str:
    """The point, among the boxes that its photo has."""
    split, size = job.results(Stored).split(gap.split), job.plan.size
    photo = photo_sizes(split)[gap.row]
    pixel = np.array(
        [[gap.x / photo[1], gap.y / photo[0], (gap.x + 1) / photo[1], (gap.y + 1) / photo[0], -1]]
    )
    point = in_view(pixel, photo, camera.lay_out(photo), size)[:, [0, 1, 4]]
    boxes = boxes_in(split, camera, job.plan.classes)[gap.row]
    return embedded(
        Exhibit(drawn(resize(split.images[gap.row], size, "stretch"), _SIDE, point, (), boxes))
    ).picture
