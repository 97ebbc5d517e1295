"""Made-up signals of no class. A model that has met only its classes is sure of whatever it is shown."""

from dataclasses import dataclass, field

import numpy as np
from scipy import fft

from pipeline.inputs.signal.store import Store

_MOST, _MOST_VALUES = 2500, 40_000_000  # windows, and the values in all of them
_PCM = 32768
_MANGLED, _BACKGROUND = 0.5, 0.06  # shares of a set of sounds
# Ways to make no word of a word: the range of its pitch, that of its pace, and whether it runs backwards.
_MANGLINGS: tuple[tuple[tuple[float, float], tuple[float, float], bool], ...] = (
    ((1.55, 3), (0.4, 1.8), False),  # higher than a child
    ((0.4, 0.65), (0.4, 1.3), False),  # a growl
    ((0.7, 2), (0.05, 0.3), False),  # one vowel, as a cry or a bark
    ((0.7, 2), (0.05, 0.3), False),
    ((0.7, 2), (0.5, 1.5), True),
)


@dataclass
class Noises:
    """Float32 windows, and for sound in -1..1. Each is a function of the seed and its number."""

    store: Store
    seed: int
    words: np.ndarray | None = None  # stored windows of brief sounds, to be made unrecognizable
    may_rest: bool = False  # a motion sensor that lies still is in none of the classes
    _made: dict[int, np.ndarray] = field(default_factory=dict)

    def __len__(self) -> int:
        return min(_MOST, _MOST_VALUES // (self.store.signal.window * self.store.samples.shape[1]) + 1)

    def __getitem__(self, number: int) -> np.ndarray:
        if number not in self._made:
            rng = np.random.default_rng([self.seed, number])
            made = self._motion(rng) if self.store.signal.channels else self._sound(rng)[:, None]
            self._made[number] = made.astype(np.float32)
        return self._made[number]

    def _sound(self, rng: np.random.Generator) -> np.ndarray:
        signal, choice = self.store.signal, rng.random()
        if choice < _BACKGROUND and len(background := self.store.windows("background")):
            window = background[[rng.integers(len(background))]]
            window["start"] += rng.integers((window["end"] - window["first"] - signal.window).clip(0) + 1)
            sound = self.store.cut(window)[0, :, 0] / _PCM
        elif choice > 1 - _MANGLED and self.words is not None and len(self.words):
            (word,) = self.store.cut(self.words[[rng.integers(len(self.words))]])
            sound = _mangled(word[:, 0] / _PCM, signal.rate_hz, rng)
        else:
            sound = _synthetic(signal.window, signal.rate_hz, rng)
        sound = sound - sound.mean()
        return sound * _spread(0.05, 1, rng) / max(np.abs(sound).max(), 1e-6)

    def _motion(self, rng: np.random.Generator) -> np.ndarray:
        signal = self.store.signal
        centres, spans = np.transpose([(channel.centre, channel.span) for channel in signal.channels])
        slope = rng.uniform(0, 1.2)
        shaking = np.stack([coloured(signal.window, slope, rng) for _ in spans], axis=1)
        if rng.random() < 0.3:
            shaking *= _bursts(signal.window, rng)[:, None]
        size = _spread(0.002 if self.may_rest else 0.05, 0.7, rng)
        return centres + spans * (size * shaking + rng.uniform(-0.4, 0.4, len(spans)) * rng.random())


def coloured(length: int, slope: float, rng: np.random.Generator) -> np.ndarray:
    """Noise with a deviation of 1. A slope of 0 is white, of 0.5 pink, and of 1 brown."""
    weights = np.arange(length // 2 + 1.0).clip(max(1, length / 256)) ** -slope
    noise = fft.irfft(fft.rfft(rng.standard_normal(length)) * weights, length)
    return (noise - noise.mean()) / noise.std()


def _synthetic(length: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """A buzz or a hiss through changing resonances: a cry, a bark, an engine, a knock or rain."""
    seconds = np.arange(length) / rate_hz
    octaves = _wandering(length, rng.integers(2, 10), rng) * rng.uniform(0, 0.6)
    octaves += np.sin(2 * np.pi * rng.uniform(4, 40) * seconds) * 0.1 * rng.random() ** 3
    turns = np.cumsum(_spread(120, 1200, rng) * 2**octaves) / rate_hz
    breath = _spread(0.01, 3, rng) * np.exp(_wandering(length, 5, rng) * rng.uniform(0, 3))
    source = (turns % 1 - 0.5) * (rng.random() < 0.75) + 0.1 * breath * rng.standard_normal(length)

    spectrum = fft.rfft(source.astype(np.float32))
    first, second = (fft.irfft(spectrum * _resonances(len(spectrum), rate_hz, rng), length) for _ in range(2))
    change = (0.5 + 1.5 * _wandering(length, rng.integers(2, 8), rng)).clip(0, 1) * rng.random()
    sound = first / first.std() * (1 - change) + second / second.std() * change
    if rng.random() < 0.8:
        sound *= _bursts(length, rng)
    return sound + _spread(1e-4, 0.05, rng) * np.abs(sound).max() * coloured(length, rng.random(), rng)


def _resonances(bins: int, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """A gain for each bin of a spectrum."""
    octaves = np.linspace(np.log2(50), np.log2(rate_hz / 2), 128)
    decibels = rng.uniform(-6, 3) * (octaves - 10) - 18 * (rng.uniform(6, 9.5) - octaves).clip(0)
    for _ in range(rng.integers(1, 6)):
        centre, width = rng.uniform(8.3, 12.3), _spread(0.08, 0.7, rng)
        decibels += rng.uniform(6, 25) * np.exp(-0.5 * ((octaves - centre) / width) ** 2)
    gains = np.interp(np.linspace(0, rate_hz / 2, bins), 2**octaves, 10 ** (decibels / 20))
    return gains.astype(np.float32)


def _bursts(length: int, rng: np.random.Generator) -> np.ndarray:
    """A loudness from 0 to about 1: one burst or several, each of which rises, holds and dies away."""
    along, loudness = np.linspace(0, 1, 256), np.zeros(256)
    count = rng.choice([1, 1, 1, 2, 2, 3, 6])
    for _ in range(count):
        hold = _spread(0.03, 0.9, rng) / count
        rise = _spread(0.004, 0.15, rng)
        fall = _spread(0.01, 0.15, rng)
        start = rng.uniform(-hold / 2, 0.9 - hold / 2)
        shape = ((along - start) / rise).clip(0, 1) * np.exp(-(along - start - hold).clip(0) / fall)
        loudness += rng.uniform(0.3, 1) * shape
    return np.interp(np.linspace(0, 1, length), along, loudness)


def _mangled(word: np.ndarray, rate_hz: float, rng: np.random.Generator) -> np.ndarray:
    """It keeps the grain of a real recording, and so comes nearer to a word than a synthetic sound does."""
    pitches, paces, backwards = _MANGLINGS[rng.integers(len(_MANGLINGS))]
    pitch, pace = _spread(*pitches, rng), _spread(*paces, rng)
    power = (word - word.mean()) ** 2 + 1e-12
    middle = np.average(np.arange(len(word)), weights=power)
    # Two trains of overlapping grains, each played at the pitch from where the pace has got to.
    grain, along = round(rng.uniform(0.04, 0.15) * rate_hz), np.arange(len(word)) - len(word) // 2
    sound = np.zeros(len(word))
    for phase in (0, grain // 2):
        within = (along + phase) % grain - grain / 2
        places = middle + pace * (along - within) + pitch * within
        sound += np.cos(np.pi * within / grain) ** 2 * np.interp(places, np.arange(len(word)), word)
    if pace < 0.3 and rng.random() < 0.7:
        sound = (sound - sound.mean()) * _bursts(len(sound), rng)
    return sound[::-1] if backwards else sound


def _wandering(length: int, knots: int | np.integer, rng: np.random.Generator) -> np.ndarray:
    """A line through so many random points from -1 to 1."""
    return np.interp(np.linspace(0, knots - 1, length), np.arange(knots), rng.uniform(-1, 1, knots))


def _spread(least: float, most: float, rng: np.random.Generator) -> float:
    """Evenly on a scale of ratios."""
    return least * (most / least) ** rng.random()
