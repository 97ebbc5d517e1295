"""How much longer an epoch takes with ten times the images, which are noise.

python -m benchmarks.scaling
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.runs import history, tinykiln

_IMAGES, _SIDE = 4_000, 16
_RECIPE = ["model.name=resnet8", "train.epochs=3", "train.batch_size=128", "augment.resolution.mode=fixed"]
_RECIPE += ["augment.transforms=[Reframe,HorizontalFlip]", "data.val_fraction=0.05"]


def epoch_seconds(count: int) -> float:
    """The mean without the first epoch, which traces the step."""
    images = np.random.default_rng(0).integers(0, 256, (count, _SIDE, _SIDE, 3), np.uint8)
    with TemporaryDirectory() as scratch:
        data, run = Path(scratch, "noise.npz"), Path(scratch, "run")
        np.savez(data, x=images, y=np.arange(count) % 10)
        tinykiln("train", run, f"--data={data}", *(f"--set={setting}" for setting in _RECIPE))
        return float(np.mean([epoch["seconds"] for epoch in history(run)[1:]]))


if __name__ == "__main__":
    few, many = epoch_seconds(_IMAGES), epoch_seconds(10 * _IMAGES)
    print(f"{_IMAGES:,} images: {few:.2f} s an epoch. Ten times as many: {many:.2f} s ({many / few:.1f}x).")
