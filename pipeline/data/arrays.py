"""A NumPy .npz file as a source of images, read a row at a time so that it need not fit in memory."""

import io
import math
import re
import zipfile
from collections import Counter
from pathlib import Path
from typing import IO

import numpy as np

from pipeline.data.entry import Entry, few, split_named
from pipeline.data.limits import MAX_PIXELS
from pipeline.data.sources import Source, archive_errors, check_file_count, check_unpacked_size
from stm32_export.errors import Error

_IMAGES = re.compile(r"(?:(.+)_)?(?:x|images?|data)(?:_(.+))?", re.IGNORECASE)
_LABELS = re.compile(r"(?:(.+)_)?(?:y|labels?|targets?)(?:_(.+))?", re.IGNORECASE)
_CLASS_NAMES = ("classes", "class_names", "label_names", "target_names")
_HOW = "Save it as numpy.savez(file, x=images, y=labels), or with x_train, y_train, x_test and y_test."


class Npz(Source):
    """Image number 7 of `x_train` is named `x_train/7`, and reads as a PNM file."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._images: dict[str, _Images] = {}
        self._class_names: list[str] = []
        with archive_errors(path):
            self._archive = zipfile.ZipFile(path)
            check_unpacked_size(sum(member.file_size for member in self._archive.infolist()), path)
            self._keys = [
                name.removesuffix(".npy") for name in self._archive.namelist() if name.endswith(".npy")
            ]
            images, labels = self._by_split(_IMAGES), self._by_split(_LABELS)
            if not images or images.keys() != labels.keys():
                found = ", ".join(self._keys) or "nothing"
                raise Error(f"{path} holds {found}, not images paired with labels. {_HOW}")
            for split, key in images.items():
                self._add(split, key, labels[split])
        if unread := [
            key for key in self._keys if key not in (*images.values(), *labels.values(), *_CLASS_NAMES)
        ]:
            self.notes.append(
                f"Left out arrays of {path.name}: {few(unread)}. We read one array of images and one of "
                "labels for each split, named like x_train, x_val or x_test and y_train, y_val or y_test."
            )
        self._note_class_names()

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    def read(self, name: str) -> bytes:
        key, _, index = name.rpartition("/")
        with archive_errors(self.path):
            pixels = self._images[key].image(int(index))
        height, width, channels = pixels.shape
        return f"P{5 if channels == 1 else 6} {width} {height} 255\n".encode() + pixels.tobytes()

    def close(self) -> None:
        self._archive.close()

    def _by_split(self, pattern: re.Pattern[str]) -> dict[str | None, str]:
        words = {key: match[1] or match[2] for key in self._keys if (match := pattern.fullmatch(key))}
        return {
            word and split_named(word): key for key, word in words.items() if not word or split_named(word)
        }

    def _add(self, split: str | None, key: str, label_key: str) -> None:
        images = self._images[key] = _Images(self._archive.open(f"{key}.npy"), f"'{key}' in {self.path}")
        check_file_count(len(self.entries) + images.count, self.path)
        labels = self._labels(label_key)
        if len(labels) != images.count:
            raise Error(
                f"{self.path} has {images.count} images in '{key}' but {len(labels)} labels in "
                f"'{label_key}'. Save one label for each image."
            )
        self.entries += [Entry(f"{key}/{index}", label, split) for index, label in enumerate(labels)]

    def _note_class_names(self) -> None:
        labels = {entry.label for entry in self.entries}
        if unused := [name for name in self._class_names if name not in labels]:
            self.notes.append(f"Left out classes that no image has: {few(unused)}.")
        if merged := [name for name, count in Counter(self._class_names).items() if count > 1]:
            self.notes.append(f"Took label numbers that share a name for one class: {few(merged)}.")

    def _labels(self, key: str) -> list[str]:
        labels = self._load(key)
        if labels.ndim == 2 and labels.shape[1] == 1:
            labels = labels[:, 0]
        elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
            labels = labels.argmax(axis=1)
        if labels.ndim == 1 and labels.dtype.kind in "SU":
            return _strings(labels)
        if labels.ndim != 1 or labels.dtype.kind not in "biuf" or (labels % 1 != 0).any():
            raise Error(f"'{key}' in {self.path} must hold one name or one whole number for each image.")
        numbers = labels.astype(int).tolist()
        if names_key := next((key for key in _CLASS_NAMES if key in self._keys), None):
            names = self._class_names = _strings(self._load(names_key).ravel())
            if not all(0 <= number < len(names) for number in numbers):
                raise Error(
                    f"'{key}' in {self.path} runs from {min(numbers)} to {max(numbers)}, but '{names_key}' "
                    f"has {len(names)} names. Number the classes from 0, and name each."
                )
            return [names[number] for number in numbers]
        return list(map(str, numbers))

    def _load(self, key: str) -> np.ndarray:
        with self._archive.open(f"{key}.npy") as file:
            _header(file, f"'{key}' in {self.path}")
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)


class _Images:
    def __init__(self, file: IO[bytes], where: str) -> None:
        shape, column_major, self._dtype = _header(file, where)
        self._channels_first = len(shape) == 4 and shape[3] not in (1, 3)
        channels = shape[1 if self._channels_first else 3] if len(shape) == 4 else 1
        if (
            len(shape) not in (3, 4)
            or channels not in (1, 3)
            or self._dtype.kind not in "biuf"
            or 0 in shape[1:]
        ):
            raise Error(
                f"{where} is {self._dtype} of shape {shape}. "
                "Save numbers as images × height × width, or with a last axis of 1 or 3 channels."
            )
        self.count, self._shape = shape[0], shape[1:]
        if math.prod(self._shape) > MAX_PIXELS * channels:
            raise Error(f"{where} has images of more than {MAX_PIXELS // 10**6} megapixels. Scale them down.")
        if column_major:  # an image is then spread over the whole array
            file = io.BytesIO(np.frombuffer(file.read(), self._dtype).reshape(shape, order="F").tobytes())
        self._file, self._start = file, file.tell()
        self._scale = 1 if self._dtype == np.uint8 else self._find_scale(where)

    def image(self, index: int) -> np.ndarray:
        row = self._row(index)
        if row.dtype != np.uint8:
            row = np.rint(row.astype(np.float32) * self._scale).astype(np.uint8)
        return np.moveaxis(row, 0, -1) if self._channels_first else np.atleast_3d(row)

    def _row(self, index: int) -> np.ndarray:
        size = math.prod(self._shape) * self._dtype.itemsize
        self._file.seek(self._start + index * size)
        return np.frombuffer(self._file.read(size), self._dtype).reshape(self._shape)

    def _find_scale(self, where: str) -> int:
        extremes = np.array([(row.min(), row.max()) for row in map(self._row, range(self.count))] or [(0, 0)])
        low, high = float(extremes.min()), float(extremes.max())
        if not 0 <= low <= high <= 255:
            raise Error(
                f"{where} runs from {low:g} to {high:g}. Save pixels in 0..255 or 0..1, not normalized."
            )
        return 255 if high <= 1.001 else 1  # interpolation can overshoot 1 a little


def _header(file: IO[bytes], where: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    formats = np.lib.format
    read = (
        formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
    )
    shape, column_major, dtype = read(file)
    if dtype.hasobject:
        raise Error(
            f"{where} holds Python objects, and loading those could run code. "
            "Save images as one uint8 array, and names with .astype(str)."
        )
    return shape, column_major, dtype


def _strings(array: np.ndarray) -> list[str]:
    return [item.decode() if isinstance(item, bytes) else str(item) for item in array.tolist()]
