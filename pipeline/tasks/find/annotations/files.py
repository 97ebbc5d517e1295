"""Finds the files of annotations among the data's, by their content, and reads them."""

import json
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from xml.etree import ElementTree

from pipeline.data.entry import SPLITS, split_named
from pipeline.data.label_files import TABLE_SUFFIXES, read_text
from pipeline.data.sources import Source
from pipeline.tasks.find.annotations import yolo
from pipeline.tasks.find.annotations.annotation import Annotation, Pair
from pipeline.tasks.find.annotations.json_files import read_json
from pipeline.tasks.find.annotations.photos import PhotoIndex
from pipeline.tasks.find.annotations.table import read_table
from pipeline.tasks.find.annotations.xml_files import read_xml
from stm32_export.errors import Error

_SUFFIXES = (".xml", ".json", ".labels", *TABLE_SUFFIXES)

# Words that only a file of annotations has. One that has them and cannot be read is refused, not passed over.
_SIGNS = ("<annotation", '"bbox"', '"boundingBoxes"', '"shapes"', '"coordinates"', '"original_width"')


@dataclass
class AnnotationFiles:
    source: Source
    photos: PhotoIndex
    given: str | None = None  # the only one to read

    def __iter__(self) -> Iterator[tuple[str, list[Annotation]]]:
        """Each file that has annotations, with them."""
        names = [self.given] if self.given else self.source.names
        for name in names:
            if name.lower().endswith(_SUFFIXES) and not yolo.is_list_of_names(name):
                with self.blaming(name):
                    found = self._read(name)
                if found:
                    yield name, found
        yield from self._yolo(names)

    def listed_splits(self) -> dict[str, str]:
        """By photo, from lists such as Pascal VOC's ImageSets/Main/val.txt and Darknet's test.txt."""
        splits = {} if self.given else self._splits_of_yaml()
        for name in [] if self.given else self.source.names:
            stem, suffix = posixpath.splitext(posixpath.basename(name))
            if (
                suffix == ".txt"
                and (split := split_named(stem.removeprefix("autosplit_")))
                and not re.search("Segmentation|Layout", name)
            ):
                with self.blaming(name):
                    lines = filter(None, map(str.strip, self._text(name).splitlines()))
                    for photo in filter(None, (self.photos.find(line, name) for line in lines)):
                        splits[photo] = max(split, splits.get(photo, split), key=SPLITS.index)
        return splits

    def _splits_of_yaml(self) -> dict[str, str]:
        """YOLO's data.yaml names the folders of each split. One that it names twice is the first's."""
        splits: dict[str, str] = {}
        for name in filter(yolo.is_list_of_names, self.source.names):
            with self.blaming(name):
                names = yolo.read_names(name, self._text(name))
            for split, path in names.folders if names else ():
                for folder, photos in self.photos.by_folder.items():
                    if folder and (f"/{folder}".endswith(f"/{path}") or path.endswith(f"/{folder}")):
                        splits = dict.fromkeys(photos, split) | splits
        return splits

    @contextmanager
    def blaming(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, ElementTree.ParseError) as error:
            cause = f"an entry has no {error}" if isinstance(error, KeyError) else error
            raise Error(
                f"Cannot read the annotations in {self.source.path / name}: {cause}. "
                "Mend the file, or export it again."
            ) from error

    def _read(self, name: str) -> list[Annotation]:
        def size_of(written: str) -> Pair | None:
            photo = self.photos.find(written, name)
            shape = self.photos.shape(photo) if photo else None
            return shape.size if shape else None

        if name.lower().endswith(TABLE_SUFFIXES):
            return read_table(self._text(name, strict=False), size_of) and read_table(
                self._text(name), size_of
            )
        is_xml = name.lower().endswith(".xml")
        try:
            content = (ElementTree.fromstring if is_xml else json.loads)(self._bytes(name))
        except (ValueError, ElementTree.ParseError):
            if any(sign in self._text(name, strict=False) for sign in _SIGNS):
                raise
            return []
        return read_xml(content) if is_xml else read_json(content)

    def _yolo(self, names: list[str]) -> Iterator[tuple[str, list[Annotation]]]:
        texts = [name for name in names if name.lower().endswith(".txt") and not yolo.is_list_of_names(name)]
        filled = {name for name in texts if yolo.has_objects(self._text(name, strict=False))}
        if not any(map(self._has_a_photo, filled)):
            return
        lists: list[yolo.Names] = []
        for name in filter(yolo.is_list_of_names, names):
            with self.blaming(name):
                lists += filter(None, [yolo.read_names(name, self._text(name))])
        for name in texts:
            if name in filled or self._has_a_photo(name):
                with self.blaming(name):
                    annotation = yolo.read_yolo(name, self._text(name), _nearest(lists, name))
                yield name, [annotation]

    def _has_a_photo(self, name: str) -> bool:
        with suppress(ValueError):  # it has several, and is refused when it is matched
            return bool(self.photos.beside(name))
        return True

    def _bytes(self, name: str) -> bytes:
        """A file that cannot be read may be anything. If it held annotations, their photos are named."""
        with suppress(OSError):
            return self.source.read(name)
        return b""

    def _text(self, name: str, strict: bool = True) -> str:
        """It is not `strict` while the file may be anything."""
        return read_text(self.source, name) if strict else self._bytes(name).decode("utf-8-sig", "replace")


def _nearest(lists: list[yolo.Names], file: str) -> yolo.Names | None:
    def nearness(names: yolo.Names) -> int:
        return len(posixpath.commonprefix([names.file.split("/")[:-1], file.split("/")[:-1]]))

    nearest = max(lists, key=nearness, default=None)
    for other in lists:
        if nearest and nearness(other) == nearness(nearest) and other.labels != nearest.labels:
            raise ValueError(f"{nearest.file} and {other.file} name its classes differently")
    return nearest
