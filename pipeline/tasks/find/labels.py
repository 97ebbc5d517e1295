"""The data of `find`: photos, each with the boxes of its objects."""

import posixpath
from collections import Counter

from pipeline.data.class_names import unify_spellings
from pipeline.data.entry import Entry, split_named
from pipeline.data.labelling import Files, Labelled, refusal
from pipeline.tasks.find.annotations.files import AnnotationFiles
from pipeline.tasks.find.annotations.photos import PhotoIndex
from pipeline.tasks.find.annotations.reading import Photo, read_photos
from stm32_export.errors import Error, did_you_mean

_RARE = 1 / 3  # of the photos. A class in fewer could miss the training split by chance


def is_meant(files: Files) -> bool:
    """A few annotated photos among folders of others leave those folders a classifier's."""
    if files.given:
        return bool(_annotated(files))
    photos = list(filter(files.kind.owns, files.source.names))
    folders = {posixpath.basename(posixpath.dirname(name)) for name in photos}
    in_classes = sum(not split_named(name) for name in folders) >= 2
    try:
        annotated = _annotated(files)
    except Error as error:
        raise Error(f"{error}{' To classify by the folders, set task=classify.' * in_classes}") from error
    return annotated > (len(photos) / 2 if in_classes else 0)


def label(files: Files) -> Labelled:
    from pipeline.tasks.find.truth import point_sides_of, truth_of  # NumPy is slow to import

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
    shares, point_sides = (
        {name: count / len(trained) for name, count in shown.items()},
        point_sides_of(trained),
    )
    entries = [
        Entry(photo.name, _stratum(photo, shares), photo.split, truth=truth_of(photo, point_sides))
        for photo in photos
    ]
    return Labelled(entries, notes, classes)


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
