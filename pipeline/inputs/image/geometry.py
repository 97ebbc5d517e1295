"""The geometry of photos. albumentations is slow to import, so it is imported where it is needed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipeline.config.base import Call
from pipeline.data.entry import Unreadable
from pipeline.inputs.geometry import Geometry, Mover, Scene, Shape
from pipeline.inputs.image.files import load_photo, shape_of


class PhotoGeometry(Geometry):
    def measure(self, content: bytes) -> Shape | None:
        try:
            return Shape(*shape_of(content))
        except Unreadable:
            return None

    def read(self, file: Path | str, color: str) -> np.ndarray:
        return load_photo(file, None, color)

    def mover(self, calls: Sequence[Call]) -> Mover:
        from pipeline.inputs.image import moving

        return moving.Mover(calls)

    def try_moving(self, calls: Sequence[Call], scenes: Sequence[Scene]) -> None:
        from pipeline.inputs.image.moving import try_moving

        try_moving(calls, scenes)
