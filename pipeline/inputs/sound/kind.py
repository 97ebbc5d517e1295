"""Sound as a kind of input."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median, median_low
from typing import Any

import numpy as np

from pipeline.config.input import MOTION_KEYS, Input
from pipeline.data.entry import Entry, Unreadable
from pipeline.data.listing import Listing, decoded_on_every_core, looked_at
from pipeline.inputs.kind import Exhibit, Variation
from pipeline.inputs.signal.front_end import as_model_input, frames_of
from pipeline.inputs.signal.kind import Signals, store_of
from pipeline.inputs.signal.peeking import idle_classes, peeked
from pipeline.inputs.signal.recording import Recording
from pipeline.inputs.sound.files import peek, read_sound, to_pcm, wav_bytes
from pipeline.runs.job import Job
from pipeline.runs.signal_format import SignalFormat
from stm32_export.errors import Error

_RATES_HZ = (4000, 16_000)  # the least that the bands need, and the most that we choose
_GAINS_DB = (-24, -12, 12)
_OFFSET = 0.1  # of full scale
_MOST_REPLAYED = 1200  # test windows


class Sound(Signals):
    def format_of(self, keys: Input, listing: Listing) -> SignalFormat:
        if key := next((key for key in MOTION_KEYS if getattr(keys, key)), None):
            raise Error(f"input.{key} is only for motion. Remove it.")
        if keys.rate_hz and keys.rate_hz < _RATES_HZ[0]:
            raise Error(f"Sound needs an input.rate_hz of {_RATES_HZ[0]} or more: it counts hertz.")
        rates, idle = [], idle_classes(keys.idle, listing.classes)
        seconds: dict[str, list[float]] = defaultdict(list)
        for entry, (own_hz, length) in looked_at(peeked(listing), peek):
            rates.append(own_hz)
            seconds[entry.label].append(length)

        rate_hz = round(keys.rate_hz or np.clip(median_low(rates), *_RATES_HZ))
        lengths = [some for label, some in seconds.items() if label not in idle] or list(seconds.values())
        # Long enough for nearly all of the longest class, and not so long that the shortest is lost in it.
        fitting = min(max(np.percentile(some, 90) for some in lengths), 3 * min(map(median, lengths)))
        window_s = keys.window_ms / 1000 if keys.window_ms else min(1, max(2, math.ceil(10 * fitting)) / 10)
        brief = median(map(median, lengths)) <= 2 * window_s
        return SignalFormat(
            rate_hz, round(window_s * rate_hz), "log_mel", brief=brief, idle=idle, keep_quiet=keys.keep_quiet
        )

    def read_all(
        self, listing: Listing, signal: SignalFormat
    ) -> Iterator[tuple[list[Entry], Recording | Unreadable]]:
        recordings = decoded_on_every_core(listing, partial(read_sound, rate_hz=signal.rate_hz))
        return (([entry], recording) for entry, recording in recordings)

    def read_one(self, file: Path, signal: SignalFormat) -> Recording:
        with file.open("rb") as stream:
            return read_sound(file.name, stream, signal.rate_hz)

    def default_transforms(self, signal: SignalFormat) -> list[Any]:
        return [
            {"Shift": {"limit": 0.15 if signal.brief else 0.25}},
            {"Background": {"p": 0.6}},
            {"Gain": {"db": [-22, 10]}},
            "TimeWarp",
            "PitchWarp",
            "Equalize",
            "TimeMask",
            "FrequencyMask",
        ]

    def exhibit(self, job: Job, split: str, index: int) -> Exhibit:
        store = store_of(job)
        (samples,) = store.cut(store.windows(split)[[index]])
        return replace(super().exhibit(job, split, index), wav=wav_bytes(samples, store.signal.rate_hz))

    def variations(self, job: Job) -> Iterator[Variation]:
        """The board's microphone will have another gain, and an offset."""
        store = store_of(job)
        windows = store.windows("test")
        rows = np.s_[:: -(-len(windows) // _MOST_REPLAYED)]
        changes = {f"With a gain of {db:+} dB": (10 ** (db / 20), 0.0) for db in _GAINS_DB}
        changes[f"With an offset of {_OFFSET:.0%}"] = (1, _OFFSET)
        for title, (gain, offset) in changes.items():
            parts = (store.cut(some) for some in np.array_split(windows[rows], len(windows[rows]) // 64 + 1))
            levels = [
                frames_of(store.signal).compute(to_pcm(part * (gain / 32768) + offset)) for part in parts
            ]
            yield Variation(title, rows, as_model_input(np.concatenate(levels), job.plan.shape))


KIND = Sound()
