"""What the model trains on: augmented photos, pieced together, and their targets."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from pipeline.config.base import Call
from pipeline.config.schema import Config
from pipeline.inputs.image.geometry import Scene
from pipeline.inputs.image.moving import Mover, try_moving
from pipeline.inputs.preview import PREVIEWED, write_preview
from pipeline.tasks.find.drawing import with_targets
from pipeline.tasks.find.grid import targets
from pipeline.tasks.find.mosaic import Mosaic, object_side
from pipeline.tasks.find.sizing import whole_cells
from pipeline.training.augmenting import Context
from pipeline.training.batches import Batch, Batches
from pipeline.training.resolution import Epoch, scheduled_epochs
from stm32_export.frontends.camera.resizing import Size

_BATCH_SIZE = 8
_LEAST_VIEW = 2  # objects' sides: what the smaller sizes must still show
_LEAST_AN_EPOCH = (
    800  # pictures. Fewer photos are each used several times, or scoring would take most of the time
)

# Most such cameras look down on things that lie any way round. For the others, upright stays the likeliest.
DEFAULT_TRANSFORMS = [
    Call.model_validate(entry)
    for entry in (
        "HorizontalFlip",
        {"VerticalFlip": {"p": 0.35}},
        {"Transpose": {"p": 0.35}},
        {"Rotate": {"limit": 45, "rotate_method": "ellipse", "p": 0.5}},
        {"RandomScale": {"scale_limit": 0.15, "p": 0.8}},
        {"RandomBrightnessContrast": {"brightness_limit": 0.12, "contrast_limit": 0.2, "p": 0.8}},
    )
]


@dataclass(frozen=True)
class Scenes:
    """The training photos with their boxes, at the deployed size."""

    images: np.ndarray
    boxes: Sequence[np.ndarray]
    size: Size

    def __len__(self) -> int:
        return len(self.boxes)

    @cached_property
    def object_side(self) -> float:
        return object_side(self.boxes, self.size)

    def __getitem__(self, row: int) -> Scene:
        pixels = cv2.resize(self.images[row], self.size[::-1], interpolation=cv2.INTER_AREA)
        return Scene(np.atleast_3d(pixels), self.boxes[row])


@dataclass
class SceneBatches(Batches):
    """Its `targets` are the rows of `scenes` that an epoch shows."""

    rescales = False  # a smaller size shows less of a photo, at the same scale

    scenes: Scenes = field(kw_only=True)
    classes: int = field(kw_only=True)

    def examples(self, rows: np.ndarray, context: Context) -> Batch:
        if not hasattr(self._thread, "mover"):
            self._thread.mover = Mover(self.transforms)
        scenes = self._thread.mover([self.scenes[row] for row in self.targets[rows]], context)
        strength = context.strength * bool(self.transforms)
        mosaic = Mosaic(whole_cells(context.size), self.classes, self.scenes.object_side, strength)
        made = [mosaic.of(scenes, first, context.rng) for first in range(len(scenes))]
        return np.stack([picture for picture, _ in made]), np.stack([wanted for _, wanted in made])

    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        return self.examples(rows, context)[0]


class _Drawn(SceneBatches):
    def examples(self, rows: np.ndarray, context: Context) -> Batch:
        pictures, wanted = super().examples(rows, context)
        return np.stack(list(map(with_targets, pictures, wanted))), wanted


def try_and_preview(batches: SceneBatches, file: Path) -> None:
    """The points are drawn from the targets themselves."""
    scenes = [
        batches.scenes[row]
        for row in range(0, len(batches.scenes), math.ceil(len(batches.scenes) / PREVIEWED))
    ]
    try_moving(batches.transforms, scenes)
    plain = [
        with_targets(pixels, targets(boxes, batches.scenes.size, batches.classes)) for pixels, boxes in scenes
    ]
    drawn = _Drawn(**{key.name: getattr(batches, key.name) for key in fields(batches) if key.init})
    write_preview(drawn, np.stack(plain), file)


def epoch_rows(scenes: Scenes) -> np.ndarray:
    """Photos with objects are repeated until they are as many as the empty ones."""
    filled = np.flatnonzero([len(boxes) for boxes in scenes.boxes])
    rows = np.concatenate([np.arange(len(scenes)), np.resize(filled, max(0, len(scenes) - 2 * len(filled)))])
    return np.tile(rows, math.ceil(_LEAST_AN_EPOCH / len(rows)))


def schedule(config: Config, scenes: Scenes, pretrained: bool) -> tuple[list[Epoch], int]:
    """By default 11 epochs for a dozen photos and 18 for a hundred, and twice that from fresh weights."""
    train, augment = config.train, config.augment
    pictures = 5400 * len(scenes) ** 0.22 * (1 if pretrained else 2)
    count = max(5, round(pictures / len(epoch_rows(scenes)))) if train.epochs is None else train.epochs
    least = np.minimum(scenes.size, 0 if augment.resolution.sizes else _LEAST_VIEW * scenes.object_side)
    epochs = [
        Epoch(*whole_cells(np.maximum(epoch.size, least).tolist()), epoch.strength)
        for epoch in scheduled_epochs(count, scenes.size, augment.resolution, augment.start_strength)
    ]
    return epochs, train.batch_size or _BATCH_SIZE
