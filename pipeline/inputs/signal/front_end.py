"""From the plan of a signal to its front end in C, and to the model's input."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.config.input import Stream
from pipeline.runs.signal_format import SignalFormat
from stm32_export.frontends.log_mel.bands import Bands
from stm32_export.frontends.log_mel.spectrogram import Spectrogram
from stm32_export.frontends.profile.profile import Profile
from stm32_export.frontends.signal.frames import Frames
from stm32_export.frontends.signal.signal import Signal
from stm32_export.frontends.window.axes import SensorAxis
from stm32_export.frontends.window.window import Scaled

_MELS, _MEL_KNEE_HZ = 40, 700
_FRAME_SECONDS, _STEP_SECONDS = 0.032, 0.02
_SMOOTHED_HOPS = 3


@cache
def frames_of(signal: SignalFormat) -> Frames:
    axes = tuple(SensorAxis(one.name, one.unit, one.centre, one.span) for one in signal.channels)
    if signal.features == "samples":
        return Scaled(axes)
    if signal.features == "profile":
        return Profile.within_ram(signal.window, axes)
    if signal.features == "spectrum":
        size = min(512, max(32, 2 ** int(math.log2(max(1, signal.window / 4)))))
        count = min(size * 3 // 8, 64 if len(axes) <= 3 else 32)
        return Spectrogram(Bands(size, count, knee=1 / 16), size // 2, axes)
    size = max(128, 2 ** round(math.log2(_FRAME_SECONDS * signal.rate_hz)))
    step = min(size, round(_STEP_SECONDS * signal.rate_hz))
    return Spectrogram(Bands(size, _MELS, _MEL_KNEE_HZ / signal.rate_hz), step)


def front_end_of(signal: SignalFormat, stream: Stream) -> Signal:
    frames = frames_of(signal)
    count, step_ms = frames.count(signal.window), 1000 * frames.step / signal.rate_hz
    if stream.hop_ms and stream.hop_ms > 1000 * signal.window / signal.rate_hz + 1:
        apart = math.ceil(signal.window / frames.step)  # so that no two windows share a sample
        return Signal(signal.rate_hz, signal.window, frames, max(apart, round(stream.hop_ms / step_ms)))
    wanted = stream.hop_ms / step_ms if stream.hop_ms else count / (4 if signal.channels else 10)
    return Signal(signal.rate_hz, signal.window, frames, min(count, max(1, round(wanted))))


def smoothed_hops(front_end: Signal, stream: Stream) -> int:
    """How many answers a detector averages. Windows with a rest between them each stand alone."""
    usual = 1 if front_end.skips else _SMOOTHED_HOPS
    hops = usual if stream.smoothing_ms is None else stream.smoothing_ms / front_end.hop_ms
    return min(255, max(1, round(hops)))


def streamed_inputs(
    samples: np.ndarray, front_end: Signal, shape: tuple[int, ...], exact: bool = True
) -> np.ndarray:
    """The model's input at each hop of a stream of these samples, as a view that takes little memory."""
    frames = front_end.frames
    windows = sliding_window_view(frames.compute(samples, exact), frames.count(front_end.window), axis=0)
    return as_model_input(windows[:: front_end.hop_frames].swapaxes(1, 2), shape)


def as_model_input(levels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(windows, frames, levels) in the layout of a model of this input `shape`. The bytes are the same."""
    return levels[:, None] if shape[0] == 1 else levels[..., None]
