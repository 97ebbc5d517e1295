"""The models and input sizes that `auto` weighs for photos, the most accurate first."""

from dataclasses import dataclass, replace
from typing import NamedTuple

Size = tuple[int, int]

_DEFAULT_SIDE, _PRETRAINED_SIDE = 96, 128
_RESNET_SIDE = 32  # they keep the whole resolution for their first stage
_THUMBNAIL_SIDE = 48  # up to here, what was learnt from photos is of little use
_FEW_PHOTOS, _MANY_PHOTOS = 500, 2000
_FOUR_BIT_RUNGS = 2.5  # four-bit weights cost about as much accuracy as so many steps down

# Our own family's longest side and width.
_OWN = [(128, 1.5), (128, 1.25), (128, 1.0), (96, 1.0), (80, 1.0), (64, 1.0), (64, 0.75), (48, 0.75)]
_OWN += [(48, 0.5), (32, 0.5), (32, 0.375), (32, 0.25), (24, 0.25)]

# Longest side, model, width and blocks, in the order of a linear head's accuracy on their frozen features.
# MobileNet v2's last two layers hold half of its weights, and added nothing to that accuracy.
_PRETRAINED = [
    (160, "mobilenet_v2", 0.5, 17),
    (160, "mobilenet_v2", 0.35, 17),
    (128, "mobilenet_v2", 0.5, 17),
    (128, "mobilenet_v2", 0.35, 17),
    (112, "mobilenet_v2", 0.35, 17),
    (112, "mobilenet_v2", 0.5, 14),
    (96, "mobilenet_v2", 0.35, 17),
    (128, "mobilenet_v2", 0.35, 14),
    (112, "mobilenet_v2", 0.35, 14),
    (96, "mobilenet_v2", 0.35, 14),
    (96, "mobilenet_v1", 0.25, 12),
    (96, "mobilenet_v1", 0.25, 11),
    (64, "mobilenet_v2", 0.35, 14),
    (64, "mobilenet_v1", 0.25, 11),
    (64, "mobilenet_v1", 0.25, 8),
]


@dataclass(frozen=True)
class Choice:
    """These fields of a plan."""

    model: str
    width: float
    size: Size
    blocks: int | None = None
    pretrained: bool = False
    weight_bits: int = 8


class Work(NamedTuple):
    weights: int  # in its kernels
    macs_a_pixel: int


# So that what cannot fit is passed over without being built. For gray input, and without the head.
WORK: dict[tuple[str, float, int | None], Work] = {
    ("mobilenet_v2", 0.5, 17): Work(387_248, 1_563),
    ("mobilenet_v2", 0.5, 14): Work(159_248, 1_340),
    ("mobilenet_v2", 0.35, 17): Work(200_768, 907),
    ("mobilenet_v2", 0.35, 14): Work(86_864, 796),
    ("mobilenet_v2", 0.35, 12): Work(58_832, 691),
    ("mobilenet_v2", 0.35, 10): Work(38_144, 610),
    ("mobilenet_v2", 0.35, 7): Work(14_672, 519),
    ("mobilenet_v1", 0.25, 12): Work(139_616, 710),
    ("mobilenet_v1", 0.25, 11): Work(105_696, 677),
    ("mobilenet_v1", 0.25, 8): Work(53_088, 471),
    ("kiln16", 1.5, None): Work(256_536, 2_837),
    ("kiln16", 1.25, None): Work(176_472, 2_058),
    ("kiln16", 1.0, None): Work(109_008, 1_244),
    ("kiln8", 1.0, None): Work(86_240, 3_217),
    ("kiln8", 0.75, None): Work(47_168, 1_823),
    ("kiln8", 0.5, None): Work(26_504, 917),
    ("kiln4", 0.5, None): Work(18_648, 2_961),
    ("kiln4", 0.375, None): Work(12_368, 1_893),
    ("kiln4", 0.25, None): Work(5_004, 778),
}


def is_thumbnail(size: Size) -> bool:
    return max(size) <= _THUMBNAIL_SIDE


def default_size(name: str | None, native: Size, pretrained: bool = False) -> Size:
    """For a model that the user chose."""
    side = _PRETRAINED_SIDE if pretrained else _DEFAULT_SIDE
    return _size_within(_RESNET_SIDE if (name or "").startswith("resnet") else side, native)


def candidates(
    size: Size | None, native: Size, photos: int, width: float | None = None, weights: str = "auto"
) -> list[Choice]:
    """`size`, `width` and `weights` are the user's. `photos` counts all that a model can learn from."""
    pretrained = [
        Choice(name, its_width, size or _size_within(side, native), blocks, pretrained=True)
        for side, name, its_width, blocks in _PRETRAINED
        if width in (None, its_width)
    ]
    if weights == "imagenet":
        return list(dict.fromkeys(pretrained))
    # The widest are left out for thumbnails or few photos, to train quickly.
    largest = (64, 1.0) if photos < _FEW_PHOTOS else (128, 1.0) if max(size or native) <= 40 else _OWN[0]
    rungs = [(size or _size_within(side, native), width or w) for side, w in _OWN[_OWN.index(largest) :]]
    own = [Choice(_member_for(its_size), its_width, its_size) for its_size, its_width in rungs]
    # With many photos, our own family at its best size does as well as a small pretrained model.
    least_side = _THUMBNAIL_SIDE + 1 if photos < _MANY_PHOTOS else 96
    pretrained = [choice for choice in pretrained if max(choice.size) >= least_side]
    return list(dict.fromkeys(own if weights == "none" or width else pretrained + own))


def with_four_bits(choices: list[Choice]) -> list[Choice]:
    """Each choice a second time, with four-bit weights and further down."""
    ranks: dict[Choice, float] = {choice: rank for rank, choice in enumerate(choices)}
    ranks |= {replace(choice, weight_bits=4): rank + _FOUR_BIT_RUNGS for choice, rank in ranks.items()}
    return sorted(ranks, key=ranks.__getitem__)


def _member_for(size: Size) -> str:
    """The one whose last feature map is 5 to 10 pixels wide."""
    side = (size[0] * size[1]) ** 0.5
    return "kiln4" if side <= 40 else "kiln8" if side <= 80 else "kiln16"


def _size_within(side: int, native: Size) -> Size:
    """Small images as they are, and a square from anything larger."""
    if max(native) <= side:
        return native
    side = min(side, *native)
    return side, side
