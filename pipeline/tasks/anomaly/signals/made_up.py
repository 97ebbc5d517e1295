"""Windows for the self-test. Any that were made up blindly would all have the highest score."""

import numpy as np

from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly.signals.features import Features, profile_of
from pipeline.tasks.anomaly.signals.states import States
from stm32_export.frontends.log_mel.bands import LEVEL_DB

_ROUNDS = 6
_FIRST_GAIN = 0.01  # of full scale


def windows_near(states: States, plan: Plan, count: int) -> np.ndarray:
    """Noise and tones with about the bands of the states, which the firmware holds anyway."""
    assert plan.signal
    signal, features, profile = plan.signal, Features.planned(plan), profile_of(plan)
    rng, bands = np.random.default_rng(0), features.bands
    wanted = states.centres[np.arange(count) % len(states.centres)].reshape(count, features.channels, -1)
    bins = np.arange(signal.window // 2 + 1) * profile.size / signal.window
    peaks = profile.bands.edges[1:-1]
    of_band = np.abs(bins - peaks[:, None]).argmin(axis=0)
    spectra = np.exp(2j * np.pi * rng.random((count, features.channels, len(bins))))
    spectra[1::2] *= np.isin(np.arange(len(bins)), np.abs(bins - peaks[:, None]).argmin(axis=1))  # tones
    spectra[..., 0] = 0
    offsets = (wanted[:, None, :, features.names.index("offset")] - 127.5) / 128
    gains = np.full(wanted[..., :bands].shape, _FIRST_GAIN * np.sqrt(signal.window))
    for _ in range(_ROUNDS):
        waves = np.fft.irfft(spectra * gains[..., of_band], signal.window).swapaxes(1, 2).clip(-1, 1)
        if signal.channels:
            centres, spans = np.array([(one.centre, one.span) for one in signal.channels]).T
            windows = (centres + spans * (waves + offsets)).astype(np.float32)
        else:
            windows = (waves * 32767).astype(np.int16)
        found = features.of(profile.compute(windows, exact=False)).reshape(wanted.shape)
        gains *= 10 ** ((wanted - found)[..., :bands] * LEVEL_DB / 20)
    return windows
