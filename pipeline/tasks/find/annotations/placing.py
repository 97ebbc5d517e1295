"""From a file's coordinates to shares of the upright photo's sides."""

from collections.abc import Callable

from pipeline.inputs.image.geometry import Shape
from pipeline.tasks.find.annotations.annotation import Annotation, Mark, Pair

_SAME_PROPORTIONS = 0.02

# For each EXIF orientation, where a point of the stored pixels lies in the upright photo.
_UPRIGHT: dict[int, Callable[[float, float], Pair]] = {
    2: lambda x, y: (1 - x, y),
    3: lambda x, y: (1 - x, 1 - y),
    4: lambda x, y: (x, 1 - y),
    5: lambda x, y: (y, x),
    6: lambda x, y: (1 - y, x),
    7: lambda x, y: (1 - y, 1 - x),
    8: lambda x, y: (y, 1 - x),
}


def ignores_rotation(annotation: Annotation, shape: Shape) -> bool | None:
    """Whether the tool showed the photo as it is stored, and not upright. None if this one cannot tell."""
    if shape.stored_size == shape.size:
        return None
    as_stored, as_upright = suits(annotation, shape.stored_size), suits(annotation, shape.size)
    return None if as_stored == as_upright else as_stored


def suits(annotation: Annotation, size: Pair) -> bool:
    """Whether it can be of a photo of that size, or of a scaled copy."""
    if annotation.size:
        return abs(annotation.size[0] * size[1] / (annotation.size[1] * size[0]) - 1) <= _SAME_PROPORTIONS
    return annotation.in_shares or all(m.left <= size[0] and m.top <= size[1] for m in annotation.marks)


def in_shares(annotation: Annotation, shape: Shape, as_stored: bool) -> list[Mark]:
    """They may still hang over the edge."""
    marks = annotation.marks
    if not annotation.in_shares:
        width, height = annotation.size or (shape.stored_size if as_stored else shape.size)
        marks = [mark.scaled(1 / width, 1 / height) for mark in marks]
    if as_stored and (upright := _UPRIGHT.get(shape.orientation)):
        marks = [Mark.around(mark.label, (upright(*corner) for corner in mark.corners)) for mark in marks]
    return marks


def inside(mark: Mark) -> Mark | None:
    """The part that is in the photo."""
    for low, high in ((mark.left, mark.right), (mark.top, mark.bottom)):
        if low > 1 or high < 0 or (low < high and (low == 1 or high == 0)):
            return None
    return Mark(mark.label, *(min(max(value, 0.0), 1.0) for value in mark[1:]))
