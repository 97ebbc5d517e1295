"""Logs made for the tests, and a quick way to read a folder of them."""

import numpy as np

from pipeline.config.input import Input
from pipeline.data.entry import Unreadable
from pipeline.data.findings import Cause
from pipeline.inputs.motion.choosing import motion_format
from pipeline.inputs.motion.reading import read_recordings
from pipeline.tasks.listing import scan
from stm32_export.errors import Error

XYZ = ("x[mg]", "y[mg]", "z[mg]")


def swinging(rows=120, seed=0):
    """An accelerometer's axes, in whole mg."""
    rng = np.random.default_rng(seed)
    phases = np.arange(rows)[:, None] * [0.21, 0.17, 0.13] + rng.uniform(0, 6, 3)
    return (300 * np.sin(phases) + [0, 0, 950] + rng.normal(0, 4, phases.shape)).round().astype(int)


def text_of(columns, delimiter=","):
    """A single value fills its column."""
    rows = max(len(values) for values in columns.values() if np.ndim(values))
    cells = zip(*(np.broadcast_to(values, rows) for values in columns.values()), strict=True)
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [columns, *cells])


def axes(values, names=XYZ):
    return dict(zip(names, values.T, strict=True))


def plain(values):
    return {"time_ms": 10 * np.arange(len(values)), **axes(values)}


def save(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text if isinstance(text, str) else text_of(text), encoding="utf-8")


def write_classes(folder, log, name="{}.csv"):
    """`log(values, number)` gives each of six logs, as text or columns. From 3 on they are of `tap`."""
    for number in range(6):
        save(
            folder / ("tap" if number > 2 else "lift") / name.format(number),
            log(swinging(seed=number), number),
        )
    return folder


def read(folder, **keys):
    """The listing, the format and the recordings. It raises the first cause that the data stage would."""
    listing = scan(folder, label_column=keys.get("label_column", ""))
    signal = motion_format(Input(**keys), listing)
    recordings = list(read_recordings(listing, signal))
    for entries, recording in recordings:
        if isinstance(recording, Unreadable):
            raise Error(f"{entries[0].name}: {recording}")
    return listing, signal, [recording for _, recording in recordings]


def samples_of(recording):
    return np.concatenate([part.samples for part in recording.stretches])


def assert_clean(folder, rate=100, **keys):
    """Each of the logs of `write_classes` gives its very values, in one stretch."""
    listing, signal, recordings = read(folder, **keys)
    assert (listing.classes, signal.rate_hz, len(recordings)) == (["lift", "tap"], rate, 6)
    for number, recording in enumerate(recordings):
        assert len(recording.stretches) == 1 and Cause.gaps not in recording.findings
        np.testing.assert_allclose(samples_of(recording), swinging(seed=number), atol=0.01)
    return recordings[0].reading
