"""Augmentations of sound and motion. Each changes a whole batch, at one of three points on the way.

A transform of the PLACE moves the windows in their recordings, one of the SAMPLES changes float32
(windows, samples, channels), and one of the LEVELS changes the front end's (windows, frames, levels).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from pydantic import AfterValidator, Field
from scipy.spatial.transform import Rotation

from pipeline.config.base import Section
from pipeline.runs.signal_format import SignalFormat, triads
from stm32_export.frontends.log_mel.bands import LEVEL_DB

PLACE, SAMPLES, LEVELS = range(3)

Share = Annotated[float, Field(ge=0, le=0.5)]
Range = Annotated[tuple[float, float], AfterValidator(lambda ends: tuple(sorted(ends)))]

PLACES = np.dtype([("start", "f8"), ("speed", "f8")])


@dataclass(frozen=True)
class Sources:
    """What a transform may draw on."""

    signal: SignalFormat
    rng: np.random.Generator
    background: Callable[[int, int], np.ndarray]  # so many windows of so many samples


class Transform(Section):
    point: ClassVar[int]
    features: ClassVar[tuple[str, ...]] = ("log_mel", "samples", "spectrum")  # where it makes sense

    p: float = Field(1, ge=0, le=1)

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        """It may change `batch` in place."""
        raise NotImplementedError


class Shift(Transform):
    """Earlier or later, by up to a share of the window."""

    point = PLACE
    limit: Share = 0.1

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        batch["start"] += np.rint(_within(self.limit, batch, sources) * sources.signal.window)
        return batch


class Speed(Transform):
    """Faster or slower, as a tape would be."""

    point = PLACE
    limit: Share = 0.1

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        batch["speed"] *= 1 + _within(self.limit, batch, sources)
        return batch


class Gain(Transform):
    """About each window's mean, so that gravity stays as it is."""

    point = SAMPLES
    db: Range = (-6, 6)

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        gains = _amplitudes(sources.rng.uniform(*self.db, len(batch)))
        offsets = batch.mean(axis=1, keepdims=True) * (1 - gains)
        batch *= gains
        batch += offsets
        return batch


class Background(Transform):
    """Mixes in data.background, or else coloured noise, so many decibels under the window's own sound."""

    point = SAMPLES
    features = ("log_mel",)
    snr_db: Range = (5, 30)

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        noise = sources.background(*batch.shape[:2])
        own, added = (some[:, ::7].std(axis=1, keepdims=True) for some in (batch, noise))
        noise *= own / added.clip(1e-5) / _amplitudes(sources.rng.uniform(*self.snr_db, len(batch)))
        batch += noise
        return batch


class Noise(Transform):
    """White, with a deviation of up to a share of full scale."""

    point = SAMPLES
    limit: Share = 0.005

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        spans = [channel.span for channel in sources.signal.channels] or [1]
        deviations = sources.rng.uniform(0, self.limit, (len(batch), 1, 1)) * spans
        return batch + sources.rng.standard_normal(batch.shape, np.float32) * deviations.astype(np.float32)


class Rotate(Transform):
    """As if the sensor were mounted otherwise: every x, y and z turns about one random axis."""

    point = SAMPLES
    features = ("samples", "spectrum")
    degrees: float = Field(15, ge=0, le=180)

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        if not (found := triads([channel.name for channel in sources.signal.channels])):
            raise ValueError("it needs three columns whose names differ only by x, y and z")
        axes = sources.rng.normal(size=(len(batch), 3))
        angles = _within(self.degrees, batch, sources) / np.linalg.norm(axes, axis=1)
        matrices = Rotation.from_rotvec(axes * angles[:, None], degrees=True).as_matrix().astype(np.float32)
        for triad in found:
            batch[..., triad] = batch[..., triad] @ matrices
        return batch


class Splice(Transform):
    """Up to a share of the window, from its start, comes from another: it teaches to follow a change."""

    point = SAMPLES
    limit: float = Field(0.8, ge=0, lt=1)

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        edges = sources.rng.uniform(0, self.limit, (len(batch), 1, 1)) * batch.shape[1]
        return np.where(np.arange(batch.shape[1])[:, None] < edges, np.roll(batch, 1, axis=0), batch)


class TimeWarp(Transform):
    """Faster or slower at the same pitch, and unevenly so."""

    point = LEVELS
    limit: Share = 0.15

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        stretch, bend = (_within(self.limit, batch, sources)[:, None] for _ in range(2))
        along = np.linspace(-1, 1, batch.shape[1])
        moved = along * (1 + stretch) + bend * (1 - along**2) / 2
        return taken_at(batch, (moved + 1) / 2 * (batch.shape[1] - 1))


class PitchWarp(Transform):
    """Higher or lower at the same pace: the bands' numbers change by up to a share of themselves."""

    point = LEVELS
    features = ("log_mel", "spectrum")
    limit: Share = 0.08

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        bands = _by_band(batch, sources)
        places = np.arange(bands.shape[1]) * (1 + _within(self.limit, batch, sources)[:, None])
        return np.moveaxis(taken_at(bands, places), 1, -1).reshape(batch.shape)


class Equalize(Transform):
    """Another microphone, or another room: a smooth random curve over the bands."""

    point = LEVELS
    features = ("log_mel", "spectrum")
    db: float = Field(6, ge=0, le=40)

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        bands = _by_band(batch, sources)
        knots = sources.rng.uniform(-self.db, self.db, (len(batch), 5, 1, 1)).astype(np.float32) / LEVEL_DB
        bands += taken_at(knots, np.tile(np.linspace(0, 4, bands.shape[1]), (len(batch), 1))) * (bands > 0)
        return batch


class TimeMask(Transform):
    """Up to a share of the frames become the window's mean."""

    point = LEVELS
    limit: Share = 0.15

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        masked = _runs(len(batch), batch.shape[1], self.limit, sources.rng)
        return np.where(masked[..., None], batch.mean(axis=1, keepdims=True), batch)


class FrequencyMask(Transform):
    """Up to a share of the bands become the window's mean."""

    point = LEVELS
    features = ("log_mel", "spectrum")
    limit: Share = 0.15

    def __call__(self, batch: np.ndarray, sources: Sources) -> np.ndarray:
        bands = _by_band(batch, sources)
        masked = _runs(len(batch), bands.shape[1], self.limit, sources.rng)
        np.copyto(bands, bands.mean(axis=(1, 2), keepdims=True), where=masked[..., None, None])
        return batch


TRANSFORMS = {kind.__name__: kind for kind in Transform.__subclasses__()}


def _within(limit: float, batch: np.ndarray, sources: Sources) -> np.ndarray:
    return sources.rng.uniform(-limit, limit, len(batch))


def _amplitudes(decibels: np.ndarray) -> np.ndarray:
    return (10 ** (decibels / 20)).astype(np.float32)[:, None, None]


def _by_band(batch: np.ndarray, sources: Sources) -> np.ndarray:
    """A view, as (windows, bands, frames, channels)."""
    return np.moveaxis(batch.reshape(*batch.shape[:2], len(sources.signal.channels) or 1, -1), -1, 1)


def taken_at(batch: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Along the second axis, between its elements, with a row of `places` for each window."""
    places = places.clip(0, batch.shape[1] - 1)
    below, rows = places.astype(int), np.arange(len(batch))[:, None]
    shares = (places - below).astype(np.float32).reshape(*places.shape, *[1] * (batch.ndim - 2))
    return batch[rows, below] * (1 - shares) + batch[rows, np.ceil(places).astype(int)] * shares


def _runs(count: int, length: int, limit: float, rng: np.random.Generator) -> np.ndarray:
    widths = rng.integers(round(limit * length) + 1, size=(count, 1))
    offsets = np.arange(length) - rng.integers(length - widths + 1)
    return (offsets >= 0) & (offsets < widths)
