"""The data of `find`: photos, each with the boxes of its objects."""

import json
import posixpath
from collections import Counter, defaultdict
from statistics import median

import numpy as np

from pipeline.data.class_names import unify_spellings
from pipeline.data.entry import Entry, split_named
from pipeline.data.labelling import Files, Labelled, refusal
from pipeline.tasks.find.annotations.annotation import Mark
from pipeline.tasks.find.annotations.files import AnnotationFiles
from pipeline.tasks.find.annotations.photos import PhotoIndex
from pipeline.tasks.find.annotations.reading import Photo, read_photos
from stm32_export.errors import Error, did_you_mean

_DECIMALS = 4  # of a share: under a pixel of the largest frame
_POINT_SIDE = 1 / 8  # of the photo's longer side, at most
_RARE = 1 / 3  # of the photos. A class in fewer could miss the training split by chance


def is_meant(files: Files) -> bool:
    """A few annotated photos among folders of others leave those folders a classifier's."""
    annotated = _annotated(files)
    if not annotated or files.given:
        return bool(annotated)
    photos = list(filter(files.kind.owns, files.source.names))
    folders = {posixpath.basename(posixpath.dirname(name)) for name in photos}
    return annotated > len(photos) / 2 or sum(not split_named(name) for name in folders) < 2


def label(files: Files) -> Labelled:
    if not _annotated(files):
        raise refusal(
            files,
            f"To find objects we need photos with boxes or points, and {files.where} has none that we can "
            "read. Export them as Pascal VOC, YOLO, COCO, Edge Impulse, Label Studio, LabelMe, CVAT, "
            "CreateML or CSV.",
        )
    photos, notes = read_photos(files, PhotoIndex(files))
    photos = _in_classes(photos, files, notes)
    trained = [photo for photo in photos if photo.split in (None, "train")]
    shown = Counter(name for photo in trained for name in {mark.label for mark in photo.marks})
    classes = sorted(shown)
    for photo in photos:
        if unknown := sorted({mark.label for mark in photo.marks} - set(classes)):
            raise Error(
                f"The class '{unknown[0]}' of {photo.name} is in no training photo of {files.where}. "
                f"Add some, or rename it. {did_you_mean(unknown[0], classes)}"
            )
    shares, point_sides = {name: count / len(trained) for name, count in shown.items()}, _point_sides(trained)
    entries = [
        Entry(photo.name, _stratum(photo, shares), photo.split, truth=_truth(photo, point_sides))
        for photo in photos
    ]
    return Labelled(entries, notes, classes)


def boxes_of(truth: str, classes: list[str]) -> np.ndarray:
    """An entry's objects, in shares of the upright photo's sides."""
    rows = [(*corners, classes.index(name)) for name, *corners in json.loads(truth or "[]")]
    return np.array(rows, float).reshape(-1, 5)


def _annotated(files: Files) -> int:
    """How many annotations there are, or 0 if none marks an object."""
    if files.source.entries or "geometry" not in files.kind.capabilities:
        return 0
    found = [one for _, some in AnnotationFiles(files.source, PhotoIndex(files), files.given) for one in some]
    return len(found) if any(annotation.marks for annotation in found) else 0


def _in_classes(photos: list[Photo], files: Files, notes: list[str]) -> list[Photo]:
    """As `data.classes` has them, and in one spelling. The objects that it drops are background."""
    written = [Entry(photo.name, mark.label, photo.split) for photo in photos for mark in photo.marks]
    changes = files.renaming.checked(entry.label for entry in written)
    files.reading["Classes"] = f"from the annotations{changes and '; '}{changes} (data.classes)"
    kept = [entry for entry in written if files.renaming.class_of(entry.label)]
    if not kept:
        raise Error(f"No photo of {files.where} has an object that we can use. {' '.join(notes)}")
    named = [entry._replace(label=files.renaming.class_of(entry.label)) for entry in kept]
    unified = unify_spellings(named, files.where, files.kind, notes)
    clean = {old.label: new.label for old, new in zip(kept, unified, strict=True)}
    return [
        photo._replace(
            marks=[mark._replace(label=clean[mark.label]) for mark in photo.marks if mark.label in clean]
        )
        for photo in photos
    ]


def _stratum(photo: Photo, shares: dict[str, float]) -> str:
    """By its rarest class, if that is rare. `shares` are of the training photos that show each class."""
    rarest = min(sorted(mark.label for mark in photo.marks), key=shares.__getitem__, default=None)
    return "(empty)" if rarest is None else f"(with {rarest if shares[rarest] < _RARE else 'objects'})"


def _point_sides(trained: list[Photo]) -> dict[str, float]:
    """By class, the side of the square that a point stands for, as a share of the photo's longer side.

    It is that of the class's boxes, or else the usual distance from a point to the next.
    """
    boxed, apart = defaultdict(list), defaultdict(list)
    for photo in trained:
        marks = [mark.scaled(*np.divide(photo.size, max(photo.size))) for mark in photo.marks]
        middles = np.array([mark.centre for mark in marks])
        for mark in marks:
            if not _is_point(mark):
                boxed[mark.label].append(min(mark.right - mark.left, mark.bottom - mark.top))
            else:
                distances = np.linalg.norm(middles - mark.centre, axis=1)
                apart[mark.label].append(distances[distances > 0].min(initial=_POINT_SIDE))
    return {name: median(sides) for name, sides in (apart | boxed).items()}


def _is_point(mark: Mark) -> bool:
    return min(mark.right - mark.left, mark.bottom - mark.top) < 10**-_DECIMALS


def _truth(photo: Photo, point_sides: dict[str, float]) -> str:
    rows = []
    for mark in photo.marks:
        if _is_point(mark):  # or a level line. Near the edge the box shrinks, so that its centre stays
            least = point_sides[mark.label] * max(photo.size) / np.array(photo.size)
            room = 2 * np.minimum(mark.centre, 1 - np.array(mark.centre)).clip(least / 8)
            sides = np.maximum(np.minimum(least, room), (mark.right - mark.left, mark.bottom - mark.top))
            mark = Mark.from_centre(mark.label, *mark.centre, *sides)
        rows.append((mark.label, *(round(value, _DECIMALS) for value in mark[1:])))
    return json.dumps(sorted(rows))
