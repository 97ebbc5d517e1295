"""A NumPy .npz file as a source of images."""

import re
import zipfile
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.data.entry import Entry, few, split_named
from pipeline.data.sources import Archive, archive_errors, check_file_count, check_unpacked_size
from stm32_export.errors import Error

_IMAGES = re.compile(r"(?:(.+)_)?(?:x|images?|data)(?:_(.+))?", re.IGNORECASE)
_LABELS = re.compile(r"(?:(.+)_)?(?:y|labels?|targets?)(?:_(.+))?", re.IGNORECASE)
_CLASS_NAMES = ("classes", "class_names", "label_names", "target_names")
_HOW = "Save it as numpy.savez(file, x=images, y=labels), or with x_train, y_train, x_test and y_test."


class Npz(Archive):
    """Image number 7 of `x_train` is named `x_train/7`, and reads as a PNM file, like any other photo."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with archive_errors(path), zipfile.ZipFile(path) as archive, np.load(path) as self._arrays:
            check_unpacked_size(sum(member.file_size for member in archive.infolist()), path)
            keys = self._arrays.files
            images, labels = _by_split(keys, _IMAGES), _by_split(keys, _LABELS)
            if not images or images.keys() != labels.keys():
                raise Error(
                    f"{path} holds {', '.join(keys) or 'nothing'}, not images paired with labels. {_HOW}"
                )
            names = next((_strings(self._load(key).ravel()) for key in _CLASS_NAMES if key in keys), [])
            for split, key in images.items():
                self._add_images(key, self._labels(labels[split], names), split)
        used = {entry.label for entry in self.entries}
        if unread := sorted(set(keys) - {*images.values(), *labels.values(), *_CLASS_NAMES}):
            self.notes.append(
                f"Left out arrays of {path.name}: {few(unread)}. We read one array of images and one of "
                "labels for each split, named like x_train, x_val or x_test and y_train, y_val or y_test."
            )
        if unused := [name for name in names if name not in used]:
            self.notes.append(f"Left out classes that no image has: {few(unused)}.")
        if merged := [name for name, count in Counter(names).items() if count > 1]:
            self.notes.append(f"Took label numbers that share a name for one class: {few(merged)}.")

    def _load(self, key: str) -> np.ndarray:
        try:
            return np.asarray(self._arrays[key])
        except (ValueError, MemoryError) as error:
            raise Error(
                f"Cannot load '{key}' in {self.path}: {error}. Python objects could run code, so save "
                "images as one uint8 array, and names with .astype(str). Save very large data as files."
            ) from error

    def _add_images(self, key: str, labels: list[str], split: str | None) -> None:
        saved, where = self._load(key), f"'{key}' in {self.path}"
        images = saved[..., None] if saved.ndim == 3 else saved
        if images.ndim == 4 and images.shape[3] not in (1, 3):
            images = np.moveaxis(images, 1, -1)
        if images.shape[3:] not in ((1,), (3,)) or images.dtype.kind not in "biuf" or 0 in images.shape[1:]:
            raise Error(
                f"{where} is {saved.dtype} of shape {saved.shape}. "
                "Save numbers as images × height × width, or with a last axis of 1 or 3 channels."
            )
        if len(labels) != len(images):
            raise Error(f"{self.path} has {len(images)} images in '{key}' but {len(labels)} labels for them.")
        low, high = float(images.min(initial=0)), float(images.max(initial=0))
        if not 0 <= low <= high <= 255:
            raise Error(
                f"{where} runs from {low:g} to {high:g}. Save pixels in 0..255 or 0..1, not normalized."
            )
        # Interpolation can overshoot 1 a little.
        scale = 255 if images.dtype != np.uint8 and high <= 1.001 else 1
        check_file_count(len(self.entries) + len(images), self.path)
        for index, label in enumerate(labels):
            self.entries.append(Entry(f"{key}/{index}", label, split))
            self._members[f"{key}/{index}"] = partial(_as_pnm, images[index], scale)

    def _labels(self, key: str, names: list[str]) -> list[str]:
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
        if names and not all(0 <= number < len(names) for number in numbers):
            raise Error(
                f"'{key}' in {self.path} runs from {min(numbers)} to {max(numbers)}, but {len(names)} "
                "classes are named. Number the classes from 0, and name each."
            )
        return [names[number] if names else str(number) for number in numbers]


def _by_split(keys: list[str], pattern: re.Pattern[str]) -> dict[str | None, str]:
    words = {key: match[1] or match[2] for key in keys if (match := pattern.fullmatch(key))}
    return {word and split_named(word): key for key, word in words.items() if not word or split_named(word)}


def _as_pnm(image: np.ndarray, scale: int) -> bytes:
    height, width, channels = image.shape
    pixels = image if image.dtype == np.uint8 else np.rint(image.astype(np.float32) * scale).astype(np.uint8)
    return f"P{5 if channels == 1 else 6} {width} {height} 255\n".encode() + pixels.tobytes()


def _strings(array: np.ndarray) -> list[str]:
    return [item.decode() if isinstance(item, bytes) else str(item) for item in array.tolist()]
