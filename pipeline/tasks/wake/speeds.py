"""The held-out negatives at other speeds, where they are too short to show a rate.

One moment would decide the threshold, by chance. Played faster or slower, a recording is another voice at
another pace, in which other moments come near the word.
"""

import math
from pathlib import Path

import numpy as np

from pipeline.backend.cores import on_every_core
from pipeline.inputs.sound.files import to_pcm
from stm32_export.firmware.listening import listen

_ENOUGH_HOURS = 4
_AS_RECORDED = 40
_LENGTHS = (40, 38, 42, 36, 44, 39, 41, 37, 43, 35, 46, 34)  # of each version, the most needed first
_BLOCK = _AS_RECORDED * 2**14  # samples
_STREAMS = 2  # each builds the C


def at_several_speeds(c_dir: Path, samples: np.ndarray, hours: float) -> tuple[np.ndarray, float] | None:
    """The C's outputs for every version, and their hours. None if the samples are enough as they are."""
    from scipy.signal import resample_poly  # slow to import

    lengths = _LENGTHS[: math.ceil(_ENOUGH_HOURS / hours)]
    if len(lengths) == 1:
        return None

    def heard(some: tuple[int, ...]) -> np.ndarray:
        blocks = [
            to_pcm(resample_poly(samples[start : start + _BLOCK] / np.float32(32768), length, _AS_RECORDED))
            for length in some
            for start in range(0, len(samples), _BLOCK)
        ]
        return listen(c_dir, np.concatenate(blocks)).outputs

    outputs = on_every_core(heard, [lengths[first::_STREAMS] for first in range(_STREAMS)])
    return np.concatenate(outputs), hours * sum(lengths) / _AS_RECORDED
