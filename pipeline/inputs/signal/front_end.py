"""From the plan of a signal to its front end in C, and to the model's input."""

import math
from functools import cache

import numpy as np

from pipeline.config.input import Stream
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from stm32_export.errors import Error
from stm32_export.frontends.log_mel.bands import Bands
from stm32_export.frontends.log_mel.spectrogram import Spectrogram
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.frames import Frames
from stm32_export.frontends.signal.signal import Signal
from stm32_export.frontends.window.axes import Axis
from stm32_export.frontends.window.window import Scaled

DETECTOR_PERCENT = 70

_MELS, _MEL_KNEE_HZ = 40, 700
_FRAME_SECONDS, _STEP_SECONDS = 0.032, 0.02
_SMOOTHED_HOPS = 3


@cache
def frames_of(signal: SignalFormat) -> Frames:
    axes = tuple(Axis(one.name, one.unit, one.centre, one.span) for one in signal.channels)
    if signal.features == "samples":
        return Scaled(axes)
    if signal.features == "spectrum":
        size = min(512, max(32, 2 ** int(math.log2(max(1, signal.window / 4)))))
        count = min(size * 3 // 8, 64 if len(axes) <= 3 else 32)
        return Spectrogram(Bands(size, count, knee=1 / 16), size // 2, axes)
    size = max(128, 2 ** round(math.log2(_FRAME_SECONDS * signal.rate_hz)))
    step = min(size, round(_STEP_SECONDS * signal.rate_hz))
    return Spectrogram(Bands(size, _MELS, _MEL_KNEE_HZ / signal.rate_hz), step)


def front_end_of(
    signal: SignalFormat, classes: list[str], stream: Stream, percent: int = DETECTOR_PERCENT
) -> Signal:
    frames = frames_of(signal)
    count, step_ms = frames.count(signal.window), 1000 * frames.step / signal.rate_hz
    if stream.hop_ms and stream.hop_ms > (window_ms := 1000 * signal.window / signal.rate_hz) + 1:
        raise Error(f"stream.hop_ms is longer than the window of {window_ms:.4g} ms, and would skip samples.")
    wanted = stream.hop_ms / step_ms if stream.hop_ms else count / (4 if signal.channels else 10)
    hop = min(count, max(1, round(wanted)))
    smoothing_ms = _SMOOTHED_HOPS * hop * step_ms if stream.smoothing_ms is None else stream.smoothing_ms
    detector = Detector(
        smoothing=min(255, max(1, round(smoothing_ms / (hop * step_ms)))),
        percent=percent,
        pause=round(0.6 * count / hop),  # a word stays in the window so long, and its tail is like others
        idle=tuple(classes.index(name) for name in signal.idle),
    )
    return Signal(signal.rate_hz, signal.window, frames, hop, detector, len(classes))


def as_model_input(levels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(windows, frames, levels) in the layout of a model of this input `shape`. The bytes are the same."""
    return levels[:, None] if shape[0] == 1 else levels[..., None]


def exported_front_end(plan: Plan, exported: ExportedTflite) -> Signal:
    """A stream tries far more often than a test does, so its detector has a threshold of its own."""
    assert plan.signal
    percent = round(100 * exported.threshold) if exported.threshold_source == "setting" else DETECTOR_PERCENT
    return front_end_of(plan.signal, plan.classes, exported.stream, min(max(percent, 1), 99))
