"""The parts of the recipe that follow the number of training images."""

import math

FEWEST_TO_CHOOSE_BY = 100  # validation samples: among fewer, the best of several models is the luckiest


def default_epochs(images: int, pretrained: bool) -> int:
    """200 for a hundred images, 32 for 2,500 and 10 from 8,000 on; a third of that to fine-tune."""
    epochs = max(10, round(min(200, 2000 / math.sqrt(images), 80_000 / images)))
    return math.ceil(epochs / 3) if pretrained else epochs


def taught_epochs(views: int, photos: int, pretrained: bool) -> int:
    """A second look at a view teaches less than a new view, so views of few photos are soon used up."""
    from_scratch = 16 if 2 * photos < views else 32
    return min(default_epochs(views, pretrained), 12 if pretrained else from_scratch)


def default_batch_size(images: int, pretrained: bool = False) -> int:
    return 32 if images < (5_000 if pretrained else 1_000) else 64 if images < 5_000 else 128


def statistics_images(images: int) -> int:
    """How many images BatchNorm's statistics are measured on, each time that the average is scored."""
    return min(1024, max(256, images // 20))
