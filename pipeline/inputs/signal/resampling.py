"""A change of rate that does not alias."""

import numpy as np
import soxr


def resampled(samples: np.ndarray, rate_hz: float, wanted_hz: float) -> np.ndarray:
    """Float samples of shape (count, channels)."""
    if rate_hz == wanted_hz or not len(samples):
        return samples
    # The filter takes what lies beyond the ends for zero, and would ring on gravity or a microphone's offset.
    ends = samples[0], samples[-1]
    inner = soxr.resample(samples - np.linspace(*ends, len(samples), dtype=samples.dtype), rate_hz, wanted_hz)
    shares = np.arange(len(inner), dtype=samples.dtype) * (rate_hz / wanted_hz / max(1, len(samples) - 1))
    return inner + ends[0] + shares[:, None] * (ends[1] - ends[0])
