"""What is said in a training window. A script is a frame of the bank for each of its frames.

So a change of pace, a splice and half a word are all arithmetic on indices.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from pipeline.tasks.wake.bank import SILENCE, Bank
from pipeline.tasks.wake.shaping import LAST_FRAMES
from pipeline.tasks.wake.words import KNOTS

_PACE = 0.25  # the logarithm of a word's stretch, either way
_SPEECH_PACE = (-0.45, 0.15)  # a wake word is said more slowly than a sentence
_KEPT = (0.3, 0.6)  # of a word, in a near miss that lacks the rest
_SPLICED, _IN_A_SENTENCE, _ALONE, _MOSAIC = 0.3, 0.25, 0.35, 0.3  # shares of the rows
_MOSAIC_FRAMES = 12  # in a piece, on average


class _Miss(IntEnum):
    NONE = 0
    REVERSED = 1
    ROTATED = 2
    HEAD = 3
    TAIL = 4
    HOLLOW = 5


_MISSES = (_Miss.REVERSED, _Miss.ROTATED, _Miss.HEAD, _Miss.HEAD, _Miss.TAIL, _Miss.TAIL, _Miss.HOLLOW)


@dataclass(frozen=True)
class Scriptwriter:
    """Writes scripts of `length` frames."""

    bank: Bank
    length: int
    rng: np.random.Generator

    def words(self, labels: np.ndarray, near_miss: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two scripts a row, of different takes that are in step, so that their voices can be blended.

        A near miss has the voice, the microphone and the sounds of a word, but not all of it in order.
        """
        count, takes = len(labels), self._takes(labels)
        phase = self._in_rhythm(
            self._phases(takes), np.where(self._some(0.5, count)[:, 0], takes, self._takes(labels))
        )
        miss = np.where(near_miss, self.rng.choice(_MISSES, count), _Miss.NONE)[:, None]
        inside, kept = (phase > 0) & (phase < 1), self._uniform(*_KEPT, count)
        said = np.where(miss == _Miss.REVERSED, 1 - phase, phase)
        said = np.where((miss == _Miss.ROTATED) & inside, (phase + self._uniform(0.3, 0.7, count)) % 1, said)
        spliced = self._some(_SPLICED, count) & (said > self._uniform(0.2, 0.8, count))
        first = np.where(spliced, self._frames(self._takes(labels), said), self._frames(takes, said))
        second = self._frames(self._takes(labels), said)

        lacking = ((miss == _Miss.HEAD) & (phase > kept)) | ((miss == _Miss.TAIL) & (phase < 1 - kept))
        lacking |= (miss == _Miss.HOLLOW) & (np.abs(phase - 0.5) < 0.53 - kept / 2)
        talk = self._some(_IN_A_SENTENCE, count) & (phase < -self._uniform(0, 0.3, count))
        talk |= self._some(_IN_A_SENTENCE, count) & (phase > 1 + self._uniform(0, 0.2, count))
        talk |= lacking & inside & self._some(0.7, count)
        instead = np.where(talk, self.speech(count), SILENCE)
        return np.where(talk | lacking, instead, first), np.where(talk | lacking, instead, second)

    def speech(self, count: int, mosaic: bool = False) -> np.ndarray:
        """Of the negatives. A mosaic joins short pieces, into words that nobody said."""
        frames, rng = self.bank.speech, self.rng
        paced = (np.arange(self.length) * np.exp(self._uniform(*_SPEECH_PACE, count))).astype(int)
        jumps = rng.random((count, self.length)) < self._some(_MOSAIC * mosaic, count) / _MOSAIC_FRAMES
        jumps[:, 0] = True
        leaps = np.cumsum(jumps * rng.integers(len(frames), size=jumps.shape), axis=1)
        return frames.start + (paced + leaps) % len(frames)

    def set_apart(self, scripts: np.ndarray) -> np.ndarray:
        """Some keep only a word's length, so that silence around a sound does not make it the word."""
        count, time = len(scripts), np.arange(self.length)
        end = self._ends(count)
        outside = (time > end) | (time < end - self._uniform(15, self.length - LAST_FRAMES / 2, count))
        return np.where(self._some(_ALONE, count) & outside, SILENCE, scripts)

    def _takes(self, labels: np.ndarray) -> np.ndarray:
        known = self.bank.labels
        return self.rng.integers(np.searchsorted(known, labels), np.searchsorted(known, labels + 1))

    def _phases(self, takes: np.ndarray) -> np.ndarray:
        """For each frame, how far through the word it is: under 0 before it, and over 1 after it."""
        count, knots = len(takes), self.bank.knots[takes]
        lengths = (knots[:, -1:] - knots[:, :1]) * np.exp(self._uniform(-_PACE, _PACE, count))
        phase = 1 + (np.arange(self.length) - self._ends(count)) / lengths.clip(2, self.length - LAST_FRAMES)
        angle = np.pi * phase.clip(0, 1)
        uneven = self._uniform(-0.08, 0.08, count) * np.sin(angle)
        return phase + uneven + self._uniform(-0.05, 0.05, count) * np.sin(2 * angle)

    def _in_rhythm(self, phase: np.ndarray, takes: np.ndarray) -> np.ndarray:
        """From shares of a word's time to shares of its knots, as these takes have them."""
        within = phase.clip(0, 1)
        return phase - within + _at(self.bank.rhythms[takes], within)

    def _frames(self, takes: np.ndarray, phase: np.ndarray) -> np.ndarray:
        """Beyond the word a take has its own surroundings, and then silence."""
        knots, bounds, within = self.bank.knots[takes], self.bank.bounds[takes], phase.clip(0, 1)
        frames = np.rint(_at(knots, within) + (phase - within) * (knots[:, -1:] - knots[:, :1])).astype(int)
        return np.where((frames >= bounds[:, :1]) & (frames < bounds[:, 1:]), frames, SILENCE)

    def _ends(self, count: int) -> np.ndarray:
        return self.length - self._uniform(3, LAST_FRAMES - 1, count)

    def _uniform(self, low: float, high: float, count: int) -> np.ndarray:
        return self.rng.uniform(low, high, (count, 1))

    def _some(self, share: float, count: int) -> np.ndarray:
        return self.rng.random((count, 1)) < share


def _at(knots: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each row's values between its knots."""
    places = shares * (KNOTS - 1)
    below = np.minimum(places.astype(int), KNOTS - 2)
    low, high = (np.take_along_axis(knots, index, axis=1) for index in (below, below + 1))
    return low + (places - below) * (high - low)
