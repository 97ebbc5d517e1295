"""Every annotated photo of a dataset with its objects, and a note on whatever was left out or in doubt."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pipeline.data.entry import SPLITS, Entry, counted, few
from pipeline.data.labelling import Files
from pipeline.data.left_out import left_out
from pipeline.data.sources import Folder
from pipeline.inputs.image.geometry import Shape
from pipeline.tasks.find.annotations import placing
from pipeline.tasks.find.annotations.annotation import Annotation, Mark, Pair
from pipeline.tasks.find.annotations.files import AnnotationFiles
from pipeline.tasks.find.annotations.photos import PhotoIndex, split_of, splits_in_name
from pipeline.tasks.find.annotations.yolo import is_list_of_names
from stm32_export.errors import Error

_SAME_PLACE = 0.01  # of the photo's side: two formats round one box differently


class Photo(NamedTuple):
    name: str
    split: str | None
    size: Pair
    marks: list[Mark]  # in shares of the upright photo's sides, and within it


class _Match(NamedTuple):
    file: str
    annotation: Annotation
    photo: str
    shape: Shape | None


_Notes = dict[str, list[str]]  # a sentence with {} for the count of photos, and the photos that it names


def read_photos(files: Files, index: PhotoIndex) -> tuple[list[Photo], list[str]]:
    reader = AnnotationFiles(files.source, index, files.given)
    notes: _Notes = defaultdict(list)
    read = dict(reader)
    matches = list(_matched(reader, read, notes))
    _refuse_other_sizes(matches, files.where)
    # A half turn or a square photo cannot tell how the tool showed it, but the tool showed all alike.
    told = {placing.ignores_rotation(match.annotation, match.shape) for match in matches if match.shape}
    listed = reader.listed_splits()
    folders = defaultdict(set)
    for match in matches:
        folders[match.file].add(_split_by_folder(match))
    photos: dict[str, tuple[str, Photo]] = {}
    for match in matches:
        if match.annotation.unusable:
            notes[f"Left out {{}} that {match.annotation.unusable}"].append(match.photo)
            continue
        split = (
            match.annotation.split or listed.get(match.photo) or _split_by_names(match, folders[match.file])
        )
        size = match.shape.size if match.shape else (1, 1)
        photo = Photo(match.photo, split, size, _marks(match, told - {None} == {True}, notes))
        file, first = photos.setdefault(match.photo, (match.file, photo))
        if not _agree(first.marks, photo.marks):
            both = f"{file} and {match.file} give" if file != match.file else f"{file} twice gives"
            raise Error(f"In {files.where}, {both} different objects for {photo.name}. Keep the right one.")
        photos[match.photo] = file, first._replace(split=first.split or split)

    found = [photo for _, photo in photos.values()]
    if len({photo.split for photo in found}) == 1:  # a lone test_labels.csv is simply all the data
        found = [photo._replace(split=None) for photo in found]
    found = _without_leaked_copies(found, notes)
    return found, [*_sentences(notes), *_unused(files, matches, list(read))]


def _matched(reader: AnnotationFiles, read: dict[str, list[Annotation]], notes: _Notes) -> Iterator[_Match]:
    missing, index = [], reader.photos
    for file, annotations in read.items():
        for annotation in annotations:
            with reader.blaming(file):
                photo = (index.of_sidecar if annotation.is_sidecar else index.find)(annotation.photo, file)
            if photo:
                yield _Match(file, annotation, photo, index.shape(photo))
            else:
                missing.append(f"{annotation.photo} (in {file})")
    if len(missing) > sum(map(len, read.values())) / 2:
        raise Error(
            f"Most annotated photos are not in {reader.source.path}: {few(missing)}. "
            "Give a folder that holds both the photos and their annotations."
        )
    if missing:
        notes["Left out the annotations of {} that the data lacks"] = missing


def _without_leaked_copies(photos: list[Photo], notes: _Notes) -> list[Photo]:
    """Roboflow names each augmented copy after its photo, and an export may have them in several splits."""

    def original(photo: Photo) -> str:
        name, is_copy, _ = posixpath.basename(photo.name).partition(".rf.")
        return name if is_copy else photo.name

    def rank(photo: Photo) -> int:
        return SPLITS.index(photo.split or "train")

    last = {original(photo): rank(photo) for photo in sorted(photos, key=rank)}
    leaked = [photo.name for photo in photos if rank(photo) < last[original(photo)]]
    if len(leaked) > sum(not rank(photo) for photo in photos) / 2:
        raise Error(
            f"By their names, most training photos were made from validation or test photos: {few(leaked)}. "
            "Export the data with each photo in one split, or rename them if they are different photos."
        )
    if leaked:
        notes["Left out {} made from one that a validation or test split has too"] = leaked
    return [photo for photo in photos if rank(photo) == last[original(photo)]]


def _refuse_other_sizes(matches: list[_Match], where: str) -> None:
    wrong = [
        f"{photo} is {_size(shape.size)}, but {file} has "
        + (_size(annotation.size) if annotation.size else "objects beyond that")
        for file, annotation, photo, shape in matches
        if shape and not any(placing.suits(annotation, size) for size in (shape.size, shape.stored_size))
    ]
    if wrong:
        raise Error(
            f"In {where}, annotations are of photos of another size: {few(wrong)}. "
            "Use the photos that were annotated, or annotate these again."
        )


def _marks(match: _Match, usually_as_stored: bool, notes: _Notes) -> list[Mark]:
    file, annotation, photo, shape = match
    if not shape:
        return []
    told = placing.ignores_rotation(annotation, shape)
    as_stored = shape.orientation > 1 and (usually_as_stored if told is None else told)
    shares = placing.in_shares(annotation, shape, as_stored)
    inside = list(filter(None, map(placing.inside, shares)))
    marks = sorted(set(inside))
    if annotation.size not in (None, shape.size, shape.stored_size):
        notes["Scaled the annotations of {} of another size than they state"].append(
            f"{photo} ({_size(shape.size)}, but {_size(annotation.size)} in {file})"
        )
    for sentence, applies in (
        ("Turned the objects upright in {} annotated without the rotation that EXIF gives", as_stored),
        ("Left out objects that lie wholly outside {}", len(inside) < len(shares)),
        ("Counted an object once that is marked twice, in {}", len(marks) < len(inside)),
        ("Took {} for empty, as the annotations list no object. Remove any that are unfinished", not shares),
        (f"For {{}}, {annotation.remark}", annotation.remark),
    ):
        if applies:
            notes[sentence].append(photo)
    return marks


def _split_by_folder(match: _Match) -> str | None:
    outside = posixpath.isabs(match.photo) or match.photo.startswith("../")
    return None if outside else split_of(posixpath.dirname(match.photo))


def _split_by_names(match: _Match, folders: set[str | None]) -> str | None:
    """`folders` are the splits in which its file's photos lie. A train.csv of several leaves them so."""
    named = [] if match.annotation.is_sidecar else splits_in_name(match.file)
    by_file = named[-1] if named and "train" not in named[:-1] else None  # train_val.csv holds both
    if by_file == "train" and len(folders) > 1:
        return _split_by_folder(match) or by_file
    return by_file or _split_by_folder(match) or split_of(posixpath.dirname(match.file))


def _agree(first: list[Mark], second: list[Mark]) -> bool:
    def same(one: Mark, other: Mark) -> bool:
        apart = max(abs(ours - theirs) for ours, theirs in zip(one[1:], other[1:], strict=True))
        return one.label == other.label and apart <= _SAME_PLACE

    if first == second or len(first) != len(second):
        return first == second
    return all(any(same(one, other) for other in second) for one in first)


def _unused(files: Files, matches: list[_Match], read: list[str]) -> Iterator[str]:
    used, source = {match.photo for match in matches}, files.source
    names = source.neighbours(used) if files.given and isinstance(source, Folder) else source.names
    if bare := [name for name in names if files.kind.owns(name) and name not in used]:
        yield (
            f"Left out {counted(bare, 'photo')} with no annotation: {few(bare)}. To learn from one that "
            "shows no object, give it an empty annotation, or move it to data.negatives."
        )
    if not files.given:
        entries = [Entry(name, "", None) for name in [*used, *bare]]
        lists = [name for name in source.names if name.endswith(".txt") or is_list_of_names(name)]
        yield from left_out(source, entries, files.kind, read + lists)


def _sentences(notes: _Notes) -> Iterator[str]:
    for sentence, photos in notes.items():
        names = list(dict.fromkeys(photos))
        yield f"{sentence.format(counted(names, 'photo'))}: {few(names)}."


def _size(size: Pair) -> str:
    return f"{size[0]:g}x{size[1]:g}"
