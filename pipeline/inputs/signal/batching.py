"""Training batches, cut afresh from the stored recordings and augmented on their way to the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from pipeline.config.base import Call
from pipeline.config.user_code import check_arguments, load_code
from pipeline.inputs.signal.front_end import as_model_input, frames_of
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.transforms import (
    LEVELS,
    PLACE,
    PLACES,
    SAMPLES,
    TRANSFORMS,
    Sources,
    Transform,
    taken_at,
)
from pipeline.inputs.signal.windows import cut
from pipeline.training.augmenting import Context, blame
from pipeline.training.batches import Batches
from stm32_export.errors import Error, did_you_mean

_ROOMY = 1.5  # windows: in a stretch so long, a window that is moved stays inside
_PCM = 32768

Substitute = Callable[[np.ndarray, np.ndarray, np.random.Generator], None]


@dataclass
class WindowBatches(Batches):
    rescales = False

    shape: tuple[int, int, int] = field(kw_only=True)  # of the deployed input
    store: Store = field(kw_only=True)
    windows: np.ndarray = field(kw_only=True)  # one for each target
    # Changes the samples of some rows in place, before any transform of them.
    substitute: Substitute | None = field(default=None, kw_only=True)

    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        signal, frames, shape = self.store.signal, frames_of(self.store.signal), self.shape
        if not hasattr(self._thread, "steps"):
            self._thread.steps = build_steps(self.transforms)
        sources = Sources(signal, context.rng, lambda count, length: self._noise(count, length, context.rng))

        def through(point: int, batch: np.ndarray) -> np.ndarray:
            for step in self._thread.steps:
                if step.point == point:
                    batch = step(batch, sources, context)
            return batch

        count = context.size[1] if shape[0] == 1 else context.size[0]
        length = signal.window + (count - frames.count(signal.window)) * frames.step
        places = np.ones(len(rows), PLACES)
        # A shorter window, early in a progressive schedule, may be any part of the whole one.
        spare = signal.window - length
        places["start"] = self.windows["start"][rows] + context.rng.integers(
            min(0, spare), max(0, spare) + 1, len(rows)
        )
        samples = self._cut(self.windows[rows], through(PLACE, places), length)
        if self.substitute:
            self.substitute(samples, rows, context.rng)
        samples = through(SAMPLES, samples)
        if not signal.channels:
            samples = np.clip(samples * _PCM, -_PCM, _PCM - 1)
        levels = through(LEVELS, frames.compute(samples, exact=False).astype(np.float32))
        return as_model_input(np.rint(levels).clip(0, 255).astype(np.uint8), shape)

    def _cut(self, windows: np.ndarray, places: np.ndarray, length: int) -> np.ndarray:
        """Float32, and for sound in -1..1."""
        spans = np.ceil(places["speed"] * length).astype(int)
        starts = places["start"].astype(int) - (spans - length) // 2
        roomy = windows["end"] - windows["first"] >= np.maximum(_ROOMY * self.store.signal.window, spans)
        windows["start"] = np.where(roomy, starts.clip(windows["first"], windows["end"] - spans), starts)
        if (places["speed"] == 1).all():
            samples = cut(self.store.samples, windows, length).astype(np.float32)
        else:
            wide = cut(self.store.samples, windows, spans.max() + 2).astype(np.float32)
            samples = taken_at(wide, places["speed"][:, None] * np.arange(length))
        if not self.store.signal.channels:
            samples /= _PCM
        return samples

    def _noise(self, count: int, length: int, rng: np.random.Generator) -> np.ndarray:
        samples, recordings = self._background
        windows = recordings[rng.integers(len(recordings), size=count)]
        windows["start"] += rng.integers((windows["end"] - windows["first"] - length).clip(0) + 1)
        return cut(samples, windows, length).astype(np.float32) / _PCM

    @cached_property
    def _background(self) -> tuple[np.ndarray, np.ndarray]:
        recordings = self.store.windows("background")
        if len(recordings):
            return self.store.samples, recordings
        # White, pink and brown noise.
        length, rng = 8 * self.store.signal.window, np.random.default_rng(0)
        slopes = np.arange(1, length // 2 + 2) ** -np.array([[0], [0.5], [1]])
        noises = np.fft.irfft(
            np.fft.rfft(rng.normal(size=(3, length))) * slopes.clip(max=slopes[:, [length // 256]])
        )
        recordings = np.zeros(3, recordings.dtype)
        recordings["start"] = recordings["first"] = length * np.arange(3)
        recordings["end"] = recordings["first"] + length
        return (1000 * noises / noises.std(axis=1, keepdims=True)).reshape(-1, 1), recordings


def build_steps(calls: Sequence[Call]) -> "list[_Named | _UserFunction]":
    """Refuses unknown names and arguments."""
    return [_UserFunction(call) if call.code else _Named(call) for call in calls]


class _Named:
    def __init__(self, call: Call) -> None:
        if call.name not in TRANSFORMS:
            raise Error(
                f"augment.transforms: there is no transform '{call.name}' for sound or motion. "
                f"{did_you_mean(call.name, TRANSFORMS)}"
            )
        kind = TRANSFORMS[call.name]
        check_arguments(kind, f"augment.transforms: {call.name}", call.arguments)
        with blame(call.name):
            self._transform: Transform = kind(**call.arguments)
        self._name, self.point = call.name, kind.point

    def __call__(self, batch: np.ndarray, sources: Sources, context: Context) -> np.ndarray:
        if sources.signal.features not in self._transform.features:
            raise Error(f"augment.transforms: {self._name} is not for {sources.signal.features}. Remove it.")
        chosen = sources.rng.random(len(batch)) < self._transform.p * context.strength
        with blame(self._name):
            if chosen.all():
                return self._transform(batch, sources)
            if chosen.any():
                batch[chosen] = self._transform(batch[chosen], sources)
        return batch


class _UserFunction:
    point = SAMPLES

    def __init__(self, call: Call) -> None:
        assert call.code
        self._name, self._arguments = str(call.code), call.arguments
        self._function: Callable[..., object] = load_code(call.code)
        check_arguments(self._function, self._name, self._arguments, given=2)

    def __call__(self, batch: np.ndarray, sources: Sources, context: Context) -> np.ndarray:
        with blame(self._name):
            result = self._function(batch, context, **self._arguments)
        if not isinstance(result, np.ndarray) or result.shape != batch.shape or not np.isfinite(result).all():
            raise Error(
                f"{self._name} must return finite samples of the shape that it was given, {batch.shape}."
            )
        return result.astype(np.float32)
