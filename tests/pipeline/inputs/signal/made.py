"""Recordings made for the tests."""

import numpy as np
import soundfile

RATE = 8000


def whistle(kind, rng, seconds=0.4, rate=RATE):
    """Rising, falling or level, at a random pitch and loudness."""
    along = np.linspace(0, 1, round(seconds * rate))
    hertz = rng.uniform(700, 1200) * {"up": 2**along, "down": 2 ** (1 - along), "flat": 1.4 + 0 * along}[kind]
    return rng.uniform(0.1, 0.4) * np.sin(2 * np.pi * np.cumsum(hertz) / rate) * np.sin(np.pi * along)


def hiss(rng, seconds, level=0.002, rate=RATE):
    return rng.normal(0, level, round(seconds * rate))


def write_sound(file, samples, rate=RATE):
    file.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(file, samples, rate)


def write_whistles(folder, each=12):
    rng = np.random.default_rng(0)
    for number in range(each):
        write_sound(folder / "silence" / f"who{number % 6}_{number}.wav", hiss(rng, 0.5))
        for kind in ("up", "down"):
            samples = np.pad(whistle(kind, rng), 400) + hiss(rng, 0.5)
            write_sound(folder / kind / f"who{number % 6}_{number}.wav", samples)
    return folder


def swing(hertz, rng, seconds, rate=50):
    """An accelerometer's x, y and z, in g."""
    phases = 2 * np.pi * hertz * np.arange(round(seconds * rate))[:, None] / rate + rng.uniform(0, 6, 3)
    return np.sin(phases) * [0.5, 0.3, 0.2] + [0, 0, 1] + rng.normal(0, 0.01, phases.shape)


def write_log(file, values, rate=50, labels=None):
    """With no `rate` it has no time column."""
    file.parent.mkdir(parents=True, exist_ok=True)
    columns = {"time_s": np.arange(len(values)) / rate} if rate else {}
    columns |= dict(zip(("acc_x[g]", "acc_y[g]", "acc_z[g]"), values.T.round(4), strict=True))
    columns |= {} if labels is None else {"label": labels}
    rows = [columns, *zip(*columns.values(), strict=True)]
    file.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
