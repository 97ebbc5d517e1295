"""Made-up data for trying the task: a pump's vibration, a fan's sound, and photos of washers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image, ImageDraw, ImageFilter

RATE_HZ, SPEEDS_HZ = 400, (24, 33, 48)

_SOUND_HZ, _SIDE = 16_000, 96


def motion(data: Path) -> None:
    """A pump at three speeds."""
    rng = np.random.default_rng(0)
    counts = {"train/good": 12, "test/good": 6, "test/unbalance": 3, "test/knock": 3}
    for number, name, file in _files(data, counts, ".csv"):
        samples = pump(SPEEDS_HZ[number % len(SPEEDS_HZ)], 30, rng, name)
        rows = np.column_stack([np.arange(len(samples)) / RATE_HZ, samples])
        np.savetxt(file, rows, "%.4f", ",", header="time_s,x [g],y [g],z [g]", comments="")


def sound(data: Path) -> None:
    """A fan at two speeds: the hum of its blades, and the rush of air."""
    rng, time = np.random.default_rng(0), np.arange(8 * _SOUND_HZ) / _SOUND_HZ
    counts = {"train/good": 12, "test/good": 4, "test/squeal": 2, "test/rattle": 2}
    for number, name, file in _files(data, counts, ".wav"):
        blades_hz = (140, 210)[number % 2] * rng.uniform(0.99, 1.01)
        clip = sum(np.sin(2 * np.pi * n * blades_hz * time) / n for n in range(1, 6))
        clip += np.convolve(rng.normal(size=len(time)), 0.8 ** np.arange(30), "same") * blades_hz / 600
        if name == "squeal":
            clip += 0.15 * np.sin(2 * np.pi * rng.uniform(3000, 5000) * time)
        if name == "rattle":
            clip += rng.normal(0, 4, len(time)) * (time * 7 % 1 < 0.02)
        soundfile.write(file, clip * rng.uniform(0.038, 0.042), _SOUND_HZ)


def image(data: Path) -> None:
    rng = np.random.default_rng(0)
    counts = {"train/good": 100, "test/good": 30, "test/crack": 15, "test/chip": 15}
    for _, name, file in _files(data, counts, ".png"):
        _washer(rng, name).save(file)


def pump(speed_hz: float, seconds: float, rng: np.random.Generator, fault: str = "good") -> np.ndarray:
    """An accelerometer's x, y and z in g. The shaft hums at its speed, and the vanes at three times that."""
    time = np.arange(round(seconds * RATE_HZ))[:, None] / RATE_HZ
    turns = 2 * np.pi * speed_hz * rng.uniform(0.995, 1.005) * time
    shaft = np.sin(turns + np.array([0, np.pi / 2, 1])) * [0.05, 0.04, 0.01] * (speed_hz / 33) ** 2
    vanes = np.sin(3 * turns) * [0.02, 0.02, 0.03]
    noise = rng.normal(0, 0.01, shaft.shape)
    if fault == "unbalance":
        shaft *= 2.5
    if fault == "whine":
        vanes[:, 2:] += 0.02 * np.sin(2 * np.pi * 170 * time)
    if fault == "knock":
        noise[:: RATE_HZ // 3] += rng.uniform(0.2, 0.3)
    return (shaft + vanes + noise) * rng.uniform(0.95, 1.05) + [0, 0, 1]


def _washer(rng: np.random.Generator, fault: str) -> Image.Image:
    """It lies a little off the centre, as on a real line."""
    photo = Image.new("L", (400, 400), int(rng.integers(45, 55)))
    draw, centre = ImageDraw.Draw(photo), 200 + rng.uniform(-8, 8, 2)
    draw.circle(centre.tolist(), 150, int(rng.integers(180, 195)))
    draw.circle(centre.tolist(), 60, 50)
    angle = rng.uniform(0, 2 * np.pi)
    inner, outer = (centre + radius * np.array([np.cos(angle), np.sin(angle)]) for radius in (60, 150))
    if fault == "crack":
        draw.line([*inner, *outer], 70, width=8)
    if fault == "chip":
        draw.circle(outer.tolist(), 35, 50)
    small = np.asarray(photo.filter(ImageFilter.GaussianBlur(2)).resize((_SIDE, _SIDE), Image.Resampling.BOX))
    return Image.fromarray(rng.normal(small, 2).clip(0, 255).astype(np.uint8))


def _files(data: Path, counts: dict[str, int], suffix: str) -> Iterator[tuple[int, str, Path]]:
    """Each with its number and its folder's name."""
    for folder, count in counts.items():
        (data / folder).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            yield number, Path(folder).name, data / folder / f"{number:03}{suffix}"
