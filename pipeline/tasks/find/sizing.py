"""The input that suits the objects, the models that `auto` weighs, and when the grid is too coarse."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pipeline.catalog.weights import IMAGENET
from pipeline.config.base import MAX_SIDE
from pipeline.config.schema import Config
from pipeline.runs.plan import Plan
from pipeline.tasks.find.answer import CELL, LEAST_SPACING
from pipeline.tasks.find.grid import SIDE_MULTIPLE, STRIDE, centres, sides
from pipeline.tasks.find.thresholds import to_nearest
from stm32_export.boards import DEFAULT_BOARD
from stm32_export.errors import Error
from stm32_export.fit import Room
from stm32_export.frontends.camera.resizing import Size

_MODEL, _WIDTH = "mobilenet_v2", 0.35
_BLOCKS = range(7, 14)  # those with a stride of 16
_DEPTHS = ((12, 8), (10, 8), (10, 4), (7, 8), (7, 4))  # blocks and the weights' bits, the most accurate first
_ARENA_SHARE = 1.06  # of the input's bytes, at the least

# The mean of an input's sides, in pixels.
_LEAST_SIDE, _USUAL_SIDE, _MOST_SIDE = 48, 144, 320
# In the input's pixels: what the small objects should measure, and what the large ones should not exceed.
_WANTED_SIDE, _WANTED_GAP, _LARGEST_SIDE = 10, 12, 80
_TOO_SMALL, _TOO_CLOSE = 4, STRIDE * LEAST_SPACING / CELL
_FEW = 0.1  # of the objects


def candidates(config: Config, described: Plan, photos: list[np.ndarray]) -> list[Plan]:
    """`described` has the photos' own size, and `photos` the boxes of each."""
    keys, target = config.model, config.target
    _check(config)
    sizes = [config.input.size] if config.input.size else _sizes(described.size, photos)
    plan = replace(described, model=_MODEL, width=keys.width or _WIDTH, blocks=keys.blocks or _DEPTHS[0][0])
    if keys.name != "auto":
        size = next((size for size in sizes if math.prod(size) <= _USUAL_SIDE**2), sizes[-1])
        return [replace(plan, size=size, pretrained=keys.weights == "imagenet")]

    room = Room(target.named_board() or DEFAULT_BOARD, target.reserve)
    sizes = [
        s for s in sizes[:-1] if room.holds(0, round(math.prod(s) * plan.shape[2] * _ARENA_SHARE))
    ] + sizes[-1:]
    chooses_bits = config.quantize.weight_bits == "auto" and target.board
    depths = dict.fromkeys((blocks, bits if chooses_bits else plan.weight_bits) for blocks, bits in _DEPTHS)
    fresh = [
        replace(plan, size=size, blocks=blocks, weight_bits=bits) for size in sizes for blocks, bits in depths
    ]
    pretrained = [replace(plan, pretrained=True) for plan in fresh]
    if keys.weights == "imagenet":
        return pretrained
    if keys.weights == "none" or (_MODEL, plan.width) not in IMAGENET:
        return fresh
    return [*pretrained, *fresh, pretrained[-1]]  # the last is taken when none suits


def doubts(photos: list[np.ndarray], size: Size, classes: list[str]) -> Iterator[str]:
    """From the training photos' boxes, in shares of an input of `size`."""
    boxes, grid = np.concatenate(photos), f"{size[0]}x{size[1]}"
    for label, name in enumerate(classes):
        lengths = _lengths(boxes[boxes[:, 4] == label], size)
        if not len(lengths):
            raise Error(f"No training photo has a '{name}' in view. Add photos of it, or widen input.crop.")
        if (typical := np.median(lengths)) < _TOO_SMALL:
            yield (
                f"A typical '{name}' is only {typical:.1f} pixels wide in the model's input of {grid}, "
                f"too small to find well. {_remedy(size, _WANTED_SIDE / typical)}"
            )
    gaps = _gaps(photos, size)
    if (close := np.mean(gaps < _TOO_CLOSE)) > _FEW:
        yield (
            f"{close:.0%} of the objects lie within {_TOO_CLOSE:g} pixels of another in the model's input of "
            f"{grid}, and will be counted as one. {_remedy(size, _WANTED_GAP / _low(gaps))}"
        )


def _remedy(size: Size, factor: float) -> str:
    larger = [min(MAX_SIDE, SIDE_MULTIPLE * math.ceil(side * factor / SIDE_MULTIPLE)) for side in size]
    return (
        "Move the camera closer, set input.crop to the part of the frame that matters, or set "
        f"input.size={larger} on a board with more RAM."
    )


def _check(config: Config) -> None:
    keys, size = config.model, config.input.size
    if keys.name not in ("auto", _MODEL):
        raise Error(f"To find objects, model.name is auto or {_MODEL}, not {keys.name}.")
    if keys.blocks and keys.blocks not in _BLOCKS:
        raise Error(f"To find objects, model.blocks is from {_BLOCKS[0]} to {_BLOCKS[-1]}.")
    if size and size != whole_cells(size):
        raise Error(
            f"To find objects, the sides of input.size are multiples of {SIDE_MULTIPLE}, "
            f"such as {list(whole_cells(size))}."
        )


def whole_cells(size: tuple[float, float]) -> Size:
    """The nearest size that the model takes."""
    height, width = (SIDE_MULTIPLE * max(1, int(side / SIDE_MULTIPLE + 0.5)) for side in size)
    return height, width


def _sizes(native: Size, photos: list[np.ndarray]) -> list[Size]:
    """In about the photos' proportions, from the one that suits the objects down."""
    own_side, boxes = math.sqrt(math.prod(native)), np.concatenate(photos)
    by_class = [np.median(_lengths(boxes[boxes[:, 4] == label], native)) for label in set(boxes[:, 4])] or [1]
    needed = max(_WANTED_SIDE / min(by_class), _WANTED_GAP / _low(_gaps(photos, native))) * own_side
    side = max(needed, min(_USUAL_SIDE, _LARGEST_SIDE / max(by_class) * own_side))
    longest = min(max(side, _LEAST_SIDE), own_side, _MOST_SIDE) * max(native) / own_side
    steps = range(min(MAX_SIDE, max(whole_cells((longest, 1)))), 0, -SIDE_MULTIPLE)
    sizes = [whole_cells((native[0] * step / max(native), native[1] * step / max(native))) for step in steps]
    return sizes[:1] + [size for size in sizes[1:] if math.prod(size) >= _LEAST_SIDE**2]


def _lengths(boxes: np.ndarray, size: Size) -> np.ndarray:
    """The side of a square as large as each box, in pixels."""
    return np.sqrt((sides(boxes) * size[::-1]).prod(axis=1))


def _gaps(photos: list[np.ndarray], size: Size) -> np.ndarray:
    return np.concatenate([to_nearest(centres(boxes) * size[::-1]) for boxes in photos])


def _low(gaps: np.ndarray) -> float:
    """All but a few are wider."""
    return max(float(np.quantile(gaps, _FEW, method="lower")), 0.1) if len(gaps) else math.inf
