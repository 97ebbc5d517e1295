"""How a script sounds: the voice, the microphone, the room, the noise and the distance.

All of it is done to the bands' levels and powers, at a small part of the cost of doing it to samples.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.inputs.signal.front_end import frames_of
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.wake.bank import Bank
from pipeline.tasks.wake.scripts import Scriptwriter
from pipeline.tasks.wake.words import levels_of
from stm32_export.frontends.log_mel.bands import LEVEL_DB, LEVELS_AN_OCTAVE

VOICES = 512

_ROOMS = 64
_DB = np.float32(1 / LEVEL_DB)
_PEAKS = (115, 235)  # levels: from a quiet voice across a room to a shout
_TRACT_BANDS = 3  # how far another voice moves the formants
_MICROPHONE_DB, _ACCENT_DB, _CONTRAST = 7, 4, 0.2
_NOISE_DB, _TALK_DB = (10, 55), (10, 30)  # their loudest band, under the word's
_REVERBERATION_S = (0.15, 1)  # the time to fall by 60 dB
_ECHO_DB = (-12, 5)  # against the direct sound
_IN_A_ROOM, _IN_NOISE, _IN_TALK, _MUFFLED = 0.4, 0.75, 0.15, 0.15  # shares of the rows
_BANDS_HIDDEN, _FRAMES_HIDDEN = 0.45, 0.2  # likewise


@dataclass(frozen=True)
class Acoustics:
    bank: Bank
    signal: SignalFormat

    def voiced(self, levels: np.ndarray, voices: np.ndarray) -> np.ndarray:
        return levels @ self._voices[voices]

    def at_a_distance(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The model's uint8 input."""
        return (levels + _uniform(rng, *_PEAKS, len(levels))).clip(0, 255).astype(np.uint8)[:, None]

    def heard(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The same, after all that may happen to a voice on its way."""
        count, length, bands = levels.shape

        def some(share: float) -> np.ndarray:
            return np.flatnonzero(rng.random(count) < share)

        powers = _powers(self._coloured(levels, rng))
        talk = self.bank.levels(Scriptwriter(self.bank, length, rng).speech(len(rows := some(_IN_TALK))))
        powers[rows] += _powers(talk - _DB * _uniform(rng, *_TALK_DB, len(rows)))
        rows = some(_IN_A_ROOM)
        powers[rows] = self._rooms[rng.integers(_ROOMS, size=len(rows))] @ powers[rows]
        rows = some(_IN_NOISE)
        powers[rows] += self._noise(len(rows), length, rng)
        inputs = self.at_a_distance(LEVELS_AN_OCTAVE * np.log2(powers), rng)
        for row in some(_BANDS_HIDDEN):
            lowest = rng.integers(bands - 2)
            inputs[row, ..., lowest : lowest + rng.integers(2, 7)] = inputs[row].mean()
        for row in some(_FRAMES_HIDDEN):
            first = rng.integers(length - 6)
            inputs[row, 0, first : first + rng.integers(2, 7)] = inputs[row, 0].mean(axis=0)
        return inputs

    def _coloured(self, levels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A microphone changes each band for good, and an accent from one sound to the next."""
        count, length, bands = levels.shape
        slope = _uniform(rng, -1, 1, count) * np.linspace(-1, 1, bands, dtype=np.float32)
        microphone = _MICROPHONE_DB * (_uniform(rng, -1, 1, count, 6) @ _between(6, bands) + slope)
        above = (np.arange(bands, dtype=np.float32) - _uniform(rng, 0.72 * bands, bands, count)).clip(0)
        microphone -= above * _uniform(rng, 2, 10, count) * (_uniform(rng, 0, 1, count) < _MUFFLED)
        accent = rng.standard_normal((count, 12, 8), np.float32) * _uniform(rng, 0, 1.4 * _ACCENT_DB, count)
        decibels = _between(12, length).T @ (accent @ _between(8, bands) + microphone)
        return levels * (1 + _uniform(rng, -_CONTRAST, _CONTRAST, count)) + _DB * decibels

    def _noise(self, count: int, length: int, rng: np.random.Generator) -> np.ndarray:
        """Powers: hiss of any colour that swells and fades, or for half of the rows data.background."""
        bands, time = self._hiss.shape[1], np.arange(length)
        colour = _uniform(rng, -8, 8, count, 6) @ _between(6, bands)
        colour += _uniform(rng, -35, 12, count) * np.linspace(0, 1, bands, dtype=np.float32)
        swell = _between(12, length).T @ rng.standard_normal((count, 12, 1), np.float32)
        noise = self._hiss[rng.integers(len(self._hiss) - length, size=(count, 1)) + time]
        noise *= _powers(_DB * (colour - colour.max(axis=2, keepdims=True)))
        noise *= _powers(_DB * swell * _uniform(rng, 0, 2.4, count) ** 2)
        if own := self.bank.noise:
            rows = np.flatnonzero(rng.random(count) < 0.5)
            levels = self.bank.levels(
                own.start + (rng.integers(len(own), size=(len(rows), 1)) + time) % len(own)
            )
            noise[rows] = _powers(levels)
        return noise * _powers(-_DB * _uniform(rng, *_NOISE_DB, count))

    @cached_property
    def _voices(self) -> np.ndarray:
        """Each moves the spectrum's outline, which the mouth gives, and apart from it the pitch's ripple."""
        bands, rng = frames_of(self.signal).levels, np.random.default_rng(0)
        places, same = np.arange(bands), np.eye(bands)
        cosines = np.cos(np.pi / bands * np.outer(places + 0.5, np.arange(14)))
        outline = cosines @ np.linalg.pinv(cosines)

        def moved(shift: float, bend: float = 0) -> np.ndarray:
            freedom = np.minimum((places + 1) / 12, 1) * np.minimum((bands + 3 - places) / 10, 1)
            sources = places + shift * freedom + bend * np.sin(2 * np.pi * places / (bands - 1))
            return (1 - np.abs(places[:, None] - sources.clip(0, bands - 1))).clip(0)

        voices = [same] * (VOICES // 16)
        for shift in rng.uniform(-_TRACT_BANDS, _TRACT_BANDS, VOICES - len(voices)):
            ripple = (same - outline) @ moved(rng.normal(shift, 1.5)) * rng.uniform(0.4, 1.4)
            voices.append(outline @ moved(shift, rng.normal(0, 0.5)) + ripple)
        return np.array(voices, np.float32)

    @cached_property
    def _rooms(self) -> np.ndarray:
        """Each spreads a frame's power over the later ones."""
        frames, rng = frames_of(self.signal), np.random.default_rng(0)
        time = np.arange(frames.count(self.signal.window)) * frames.step / self.signal.rate_hz
        delays = time[:, None] - time
        decibels = -60 * delays / rng.uniform(*_REVERBERATION_S, (_ROOMS, 1, 1))
        echoes = np.where((delays > 0) & (decibels > -100), 10 ** (decibels.clip(max=0) / 10), 0)
        strength = 10 ** (rng.uniform(*_ECHO_DB, (_ROOMS, 1, 1)) / 10)
        echoes *= strength / echoes[:, :, :1].sum(axis=1, keepdims=True)
        return ((echoes + np.eye(len(time))) / (1 + strength / 2)).astype(np.float32)

    @cached_property
    def _hiss(self) -> np.ndarray:
        """How the bands of steady noise flicker, as powers about 1."""
        samples = np.random.default_rng(0).normal(0, 1000, (2000 * frames_of(self.signal).step, 1))
        powers = _powers(levels_of(samples, self.signal).astype(np.float32))
        return powers / powers.mean(axis=0)


def _powers(levels: np.ndarray) -> np.ndarray:
    return np.exp2(levels / LEVELS_AN_OCTAVE)


def _uniform(rng: np.random.Generator, low: float, high: float, count: int, each: int = 1) -> np.ndarray:
    return rng.uniform(low, high, (count, 1, each)).astype(np.float32)


def _between(knots: int, length: int) -> np.ndarray:
    """The matrix that joins values at evenly spread knots by straight lines."""
    places = np.linspace(0, knots - 1, length, dtype=np.float32)
    return (1 - np.abs(places - np.arange(knots, dtype=np.float32)[:, None])).clip(0)
