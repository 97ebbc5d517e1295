"""The config's list of transforms, applied to a batch."""

import random
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from pipeline.config.base import Call
from pipeline.config.user_code import check_arguments, load_code
from pipeline.inputs.image.library import TRANSFORMS, albumentations, cv2
from pipeline.training.augmenting import Context, blame, forced, trial
from stm32_export.errors import Error, did_you_mean

GRAY_HINT = " If it needs colour, set input.color to rgb: the images are gray."


def default_transforms(size: tuple[int, int], images: int) -> list[Call]:
    """For photos. The more there are, the less they need; a thumbnail has no detail to zoom into."""
    thumbnail = min(size) <= 48
    zoom = 0.55 if not thumbnail else 0.75 if images < 5_000 else 1
    entries: list[Any] = [
        {"Reframe": {"zoom": [zoom, 1], "shift": 0.06 if thumbnail else 0}},
        "HorizontalFlip",
    ]
    if images < 20_000:
        entries.append(
            {"RandomBrightnessContrast": {"brightness_limit": 0.12, "contrast_limit": 0.2, "p": 0.8}}
        )
    return [Call.model_validate(entry) for entry in entries]


class Transforms:
    """Holds random state while it works, so each thread needs its own."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._steps: list[Callable[[Sequence[np.ndarray], Context], np.ndarray]] = []
        for is_library, group in groupby(calls, lambda call: call.code is None):
            run = list(group)
            self._steps += [_LibraryTransforms(run)] if is_library else map(UserFunction, run)

    def __call__(self, images: np.ndarray, context: Context) -> np.ndarray:
        """A uint8 batch of any size, augmented and at `context.size`."""
        for step in self._steps:
            images = step(list(images), context)
        return at_size(list(images), context.size)


def at_size(images: Sequence[np.ndarray], size: tuple[int, int]) -> np.ndarray:
    batch = np.empty((len(images), *size, images[0].shape[2]), np.uint8)
    for image, out in zip(images, batch, strict=True):
        # Bilinear is several times faster than averaging areas, and skips no pixel up to a ratio of 2.
        method = cv2.INTER_AREA if image.shape[0] > 2 * size[0] else cv2.INTER_LINEAR
        out[...] = np.atleast_3d(cv2.resize(image, size[::-1], interpolation=method))
    return batch


def check_transforms(calls: Sequence[Call] | None) -> None:
    """Refuses unknown names and arguments before any image is decoded."""
    Transforms(calls or [])


def try_transforms(calls: Sequence[Call], images: np.ndarray, size: tuple[int, int]) -> None:
    """Forces every transform, so that a rare one cannot fail deep into a run.

    Each runs alone, nested ones too, and then all in a row, since a crop may leave too little for the next.
    """
    context = trial(size)
    for call in forced(calls):
        if call.code is None:
            try_transforms(nested(call), images, size)
        Transforms([call])(images, context)
    Transforms(forced(calls))(images, context)


class _LibraryTransforms:
    """Called one by one: a `Compose` owns its random state, and knows nothing of strength."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self._transforms = [(call.name, build(call)) for call in calls]

    def __call__(self, images: Sequence[np.ndarray], context: Context) -> np.ndarray:
        coin = random.Random(int(context.rng.integers(2**63)))
        channels = images[0].shape[2]
        for name, transform in self._transforms:
            transform.set_random_state(context.rng, coin)
            with blame(name, GRAY_HINT if channels == 1 else ""):
                images = [
                    np.atleast_3d(transform(image=image)["image"])
                    if coin.random() < context.strength
                    else image
                    for image in images
                ]
            check_images(name, images, channels)
        return at_size(images, context.size)


class UserFunction:
    def __init__(self, call: Call) -> None:
        assert call.code
        self._name, self._arguments, self._function = str(call.code), call.arguments, load_code(call.code)
        check_arguments(self._function, self._name, self._arguments, given=2)

    def __call__(self, images: Sequence[np.ndarray], context: Context) -> np.ndarray:
        channels = images[0].shape[2]
        with blame(self._name):
            result = self._function(at_size(images, context.size), context, **self._arguments)
        if not isinstance(result, np.ndarray) or result.ndim != 4 or len(result) != len(images):
            raise Error(f"{self._name} must return an array of as many images as it was given.")
        check_images(self._name, list(result), channels)
        return result


def nested(call: Call) -> list[Call]:
    """The transforms inside a `OneOf` or the like."""
    with blame(call.name):
        return [Call.model_validate(entry) for entry in call.arguments.get("transforms", [])]


def build(call: Call, table: Mapping[str, type] = TRANSFORMS) -> Any:
    if call.name not in table:
        raise Error(
            f"augment.transforms: there is no transform '{call.name}'. {did_you_mean(call.name, table)}"
        )
    kind, arguments = table[call.name], dict(call.arguments)
    check_arguments(kind.__init__, f"augment.transforms: {call.name}", arguments, given=1)  # type: ignore[misc]
    if issubclass(kind, albumentations.BaseCompose):
        arguments["transforms"] = [build(inner, table) for inner in nested(call)]
    with blame(call.name):
        if not 0 <= arguments.get("p", 1) <= 1:
            raise ValueError("p is a probability, from 0 to 1")
        return kind(**arguments)


def check_images(name: str, images: Sequence[np.ndarray], channels: int) -> None:
    for image in images:
        if image.dtype != np.uint8 or image.shape[2] != channels or not image.size:
            raise Error(
                f"augment.transforms: {name} gave a {image.dtype} image of shape {image.shape}, "
                f"but training needs uint8 with {channels} channel(s). "
                "Leave out scaling and colour conversion: the model does its own."
            )
