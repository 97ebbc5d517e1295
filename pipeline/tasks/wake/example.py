"""A made-up word and made-up talk, sung by made-up voices. They need no download."""

from pathlib import Path

import numpy as np
import soundfile

_RATE_HZ = 16_000
_TAKES, _TALKS, _SYLLABLES_A_TALK = 60, 12, 60
_VOWELS = {"a": (750, 1200), "e": (480, 2000), "i": (280, 2400), "o": (480, 850), "u": (300, 750)}  # formants
_HISSES = {"s": 6000, "sh": 3000, "f": 1500}  # where each is loudest, in Hz
_WORD = ("sh", "i", "o", "s", "a")


def sound(data: Path) -> None:
    """Takes of "shiosa" in `data`, and beside it talk of the same sounds in other orders."""
    rng, word, talk = np.random.default_rng(0), data / "shiosa", data.parent / "talk"
    word.mkdir(parents=True)
    talk.mkdir()
    for number in range(_TAKES):
        soundfile.write(word / f"{number}.wav", _said(["", "", *_WORD, "", ""], rng), _RATE_HZ)
    for number in range(_TALKS):
        sounds = rng.choice([*_VOWELS, *_VOWELS, *_HISSES, ""], 2 * _SYLLABLES_A_TALK).tolist()
        for place in range(len(sounds) - 2):
            if tuple(sounds[place : place + 3]) in (_WORD[:3], _WORD[2:]):
                sounds[place + 1] = "u"
        soundfile.write(talk / f"{number}.wav", _said(sounds, rng), _RATE_HZ)


def _said(sounds: list[str], rng: np.random.Generator) -> np.ndarray:
    """By one voice: a buzz or a hiss through the resonances of a mouth. An empty sound is a pause."""
    pitch, mouth, pace = rng.uniform(95, 240), rng.uniform(0.9, 1.15), rng.uniform(0.11, 0.16)
    parts = []
    for name in sounds:
        count = round(pace * rng.uniform(0.85, 1.15) * _RATE_HZ)
        hertz, source = np.fft.rfftfreq(count, 1 / _RATE_HZ), rng.normal(size=count)
        peaks = [(_HISSES.get(name, 0), 900)]
        if name in _VOWELS:
            source = np.arange(count) * pitch * rng.uniform(0.95, 1.05) / _RATE_HZ % 1 - 0.5
            peaks = [(formant, 90) for formant in _VOWELS[name]]
        gains = sum(hertz / (1 + ((hertz - mouth * centre) / width) ** 2) for centre, width in peaks)
        part = np.fft.irfft(np.fft.rfft(source) * gains, count) * np.hanning(count) ** 0.3
        parts.append(part / part.std() * (1 if name in _VOWELS else 0.3 * bool(name)))
    speech = rng.uniform(0.02, 0.12) * np.concatenate(parts)
    return speech + rng.normal(0, rng.uniform(0.0003, 0.002), len(speech))
