"""Photos whose objects have a place: augmenting pixels and boxes alike."""

import random
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pipeline.config.base import Call
from pipeline.inputs.image.geometry import Scene
from pipeline.inputs.image.library import TRANSFORMS, Reframe, albumentations, cv2
from pipeline.inputs.image.transforms import GRAY_HINT, UserFunction, build, check_images, nested
from pipeline.training.augmenting import Context, blame, forced, trial
from stm32_export.errors import Error

_PROBE_SEEDS = 8


class _Reframe(albumentations.DualTransform):
    """As `Reframe`, but scaled back up, and black beyond the edge: mirrored objects would have no boxes."""

    def __init__(self, zoom: tuple[float, float] = (1, 1), shift: float = 0, p: float = 1) -> None:
        super().__init__(p=p)
        self._checked = Reframe(zoom, shift)

    def get_params(self) -> dict[str, Any]:
        zoom, shift = self.py_random.uniform(*self._checked.zoom), self._checked.shift
        return {
            "zoom": zoom,
            "corner": np.array([self.py_random.uniform(-shift, 1 - zoom + shift) for _ in "xy"]),
        }

    def apply(self, img: np.ndarray, *args: Any, **params: Any) -> np.ndarray:
        size, zoom = img.shape[1::-1], params["zoom"]
        to_source = np.column_stack([np.eye(2) * zoom, params["corner"] * size + (zoom - 1) / 2])
        return cv2.warpAffine(img, to_source, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def apply_to_bboxes(self, bboxes: np.ndarray, *args: Any, **params: Any) -> np.ndarray:
        return np.column_stack(
            [(bboxes[:, :4] - np.tile(params["corner"], 2)) / params["zoom"], bboxes[:, 4:]]
        )


class Mover:
    """Holds random state while it works, so each thread needs its own.

    A scene keeps whatever size the transforms give it, for its objects' scale must not change unasked.
    """

    def __init__(self, calls: Sequence[Call]) -> None:
        table = TRANSFORMS | {"Reframe": _Reframe}
        self._steps = [(call.name, UserFunction(call) if call.code else build(call, table)) for call in calls]

    def __call__(self, scenes: Sequence[Scene], context: Context) -> list[Scene]:
        coin, moved = random.Random(int(context.rng.integers(2**63))), list(scenes)
        channels = scenes[0].pixels.shape[2]
        for name, step in self._steps:
            if isinstance(step, UserFunction):
                moved = [_recoloured(name, step, scene, context) for scene in moved]
                continue
            step.set_random_state(context.rng, coin)
            with blame(name, GRAY_HINT if channels == 1 else ""):
                moved = [
                    _moved(step, scene) if coin.random() < context.strength else scene for scene in moved
                ]
            check_images(name, [scene.pixels for scene in moved], channels)
        return moved


def try_moving(calls: Sequence[Call], scenes: Sequence[Scene]) -> None:
    """Forces every transform: each alone, nested ones too, and then all in a row."""
    context = trial(scenes[0].pixels.shape[:2])
    for call in forced(calls):
        if call.code:
            _refuse_if_it_moves(call, scenes[0], context)
        else:
            try_moving(nested(call), scenes)
        Mover([call])(scenes, context)
    Mover(forced(calls))(scenes, context)


def _moved(transform: Any, scene: Scene) -> Scene:
    result = transform(image=scene.pixels, bboxes=scene.boxes.astype(np.float32))
    return Scene(np.atleast_3d(result["image"]), np.reshape(result["bboxes"], (-1, 5)))


def _recoloured(name: str, function: UserFunction, scene: Scene, context: Context) -> Scene:
    (pixels,) = function([scene.pixels], replace(context, size=scene.pixels.shape[:2]))
    if pixels.shape != scene.pixels.shape:
        raise _moves(name)
    return scene._replace(pixels=pixels)


def _refuse_if_it_moves(call: Call, scene: Scene, context: Context) -> None:
    """With the same random numbers, a mark on the photo must change the result most where the mark is."""
    height, width = context.size
    mark = np.s_[height // 8 : height // 4 + 1, width // 4 : width * 3 // 8 + 1]
    marked, mover = scene.pixels.copy(), Mover([call])
    marked[mark] ^= 128
    for seed in range(_PROBE_SEEDS):
        plain, changed = (
            mover([scene._replace(pixels=pixels.copy())], replace(context, rng=np.random.default_rng(seed)))[
                0
            ].pixels
            for pixels in (scene.pixels, marked)
        )
        change = np.abs(changed.astype(int) - plain).max(axis=-1)
        if change.max() >= 64 and change[mark].mean() < change.max() / 8:
            raise _moves(str(call.code))


def _moves(name: str) -> Error:
    return Error(
        f"augment.transforms: {name} moves the pixels, but the objects' boxes would stay. "
        "Your own function may change colours; to flip, crop or turn, name a transform of albumentations."
    )
