"""Small datasets for trying a classifier. They need no download."""

import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image

_CLOTHES, _PHOTOS = ("Bag", "Sneaker", "Trouser"), 150
_SOUND_HZ, _CLIPS = 16_000, 40
_MOTION_HZ, _LOGS, _LOG_SECONDS = 50, 10, 12


def image(data: Path) -> None:
    """Part of the embedded sample."""
    embedded = files("tinykiln_datasets")
    with (embedded / "fashion_mnist.npz").open("rb") as file, np.load(file) as sample:
        images, names = sample["x_train"], sample["classes"][sample["y_train"]]
    for name in _CLOTHES:
        folder = _made(data / name.lower())
        for number, pixels in enumerate(images[names == name][:_PHOTOS]):
            Image.fromarray(pixels).save(folder / f"{number}.png")
    shutil.copyfile(str(embedded / "LICENSE.fashion_mnist.txt"), data / "LICENSE.txt")


def sound(data: Path) -> None:
    """Clips of one second. A whistle's pitch, length, place and loudness vary."""
    rng = np.random.default_rng(0)
    for name, octaves in (("falling", -1), ("rising", 1), ("silence", 0)):
        for number in range(_CLIPS):
            clip = rng.normal(0, rng.uniform(0.001, 0.01), _SOUND_HZ)
            along = np.linspace(0, 1, round(rng.uniform(0.35, 0.6) * _SOUND_HZ))
            pitch = rng.uniform(900, 1800) * 2 ** (octaves * (along - 0.5))
            whistle = np.sin(np.pi * along) * np.sin(2 * np.pi * pitch.cumsum() / _SOUND_HZ)
            start = rng.integers(len(clip) - len(whistle))
            clip[start : start + len(whistle)] += abs(octaves) * rng.uniform(0.05, 0.5) * whistle
            soundfile.write(_made(data / name) / f"{number}.wav", clip, _SOUND_HZ)


def motion(data: Path) -> None:
    """An accelerometer's logs, with gravity along z."""
    rng, seconds = np.random.default_rng(0), np.arange(_LOG_SECONDS * _MOTION_HZ) / _MOTION_HZ
    # The turns a second, and how far x and y swing.
    for name, (hertz, x, y) in {"circle": (1, 400, 400), "shake": (4, 1200, 100), "still": (1, 0, 0)}.items():
        for number in range(_LOGS):
            angle = 2 * np.pi * (hertz * rng.uniform(0.8, 1.25) * seconds + rng.random())
            swing = rng.uniform(0.7, 1.3) * np.stack(
                [x * np.cos(angle), y * np.sin(angle), 0 * angle], axis=1
            )
            values = swing + rng.normal((0, 0, 1000), 40) + rng.normal(0, 15, swing.shape)
            rows, header = np.column_stack([1000 * seconds, values]), "time_ms,x [mg],y [mg],z [mg]"
            np.savetxt(_made(data / name) / f"{number}.csv", rows, "%.0f", ",", header=header, comments="")


def _made(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder
