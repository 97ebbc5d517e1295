"""What is compared of a window, and the views that it is compared in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.inputs.signal.front_end import frames_of
from pipeline.runs.plan import Plan
from stm32_export.frontends.profile.profile import MEASURES, Profile

# Of these measures, how far a window's highest frame stands above its mean is a feature too.
RISING = MEASURES[:3]

# For each feature after a channel's bands: its group, and the least change that means something, in levels.
_AFTER_BANDS = {
    "loudness": ("loudness", 1.5),
    "crest": ("impacts", 1),
    "flatness": ("flatness", 3),
    "offset": ("offset", 1.5),
    "loudness rise": ("impacts", 1),
    "crest rise": ("impacts", 1),
    "flatness rise": ("flatness", 3),
}
_BAND = ("bands", 1.5)


def profile_of(plan: Plan) -> Profile:
    assert plan.signal
    profile = frames_of(plan.signal)
    assert isinstance(profile, Profile)
    return profile


@dataclass(frozen=True)
class Features:
    """For each channel in turn: the mean over the frames of its bands and its measures, then the rises."""

    channels: int
    bands: int

    @classmethod
    def planned(cls, plan: Plan) -> "Features":
        profile = profile_of(plan)
        return cls(profile.channels, profile.bands.count)

    @property
    def names(self) -> list[str]:
        """Of one channel's."""
        return ["band"] * self.bands + list(_AFTER_BANDS)

    @property
    def count(self) -> int:
        return self.channels * len(self.names)

    @cached_property
    def floors(self) -> np.ndarray:
        return np.tile([_AFTER_BANDS.get(name, _BAND)[1] for name in self.names], self.channels)

    def of(self, inputs: np.ndarray) -> np.ndarray:
        """A row of levels for each of the model's inputs."""
        frames = inputs.reshape(len(inputs), -1, self.channels, self.bands + len(MEASURES))
        count = frames.shape[1]
        sums = frames.sum(axis=1, dtype=np.int64) - 128 * count
        means = 128 + np.sign(sums) * ((np.abs(sums) + count // 2) // count)  # as TFLite's pooling rounds
        rises = (frames.max(axis=1) - means)[..., self.bands : self.bands + len(RISING)]
        return np.concatenate([means, rises], axis=2).reshape(len(inputs), self.count)

    @cached_property
    def views(self) -> np.ndarray:
        """Rows of weights that add up to 1. The first is of the whole.

        A mean over every feature would dilute one new tone, one loud axis or a few knocks. The largest
        single difference would miss a machine that has changed a little everywhere.
        """
        groups = np.tile([_AFTER_BANDS.get(name, _BAND)[0] for name in self.names], self.channels)
        channel, place = np.divmod(np.arange(self.count), len(self.names))
        parts = [groups == name for name in ("bands", "loudness", "impacts", "offset")]
        rows = [sum(part / part.sum() for part in parts), *parts]
        rows += [(groups == "flatness") & (channel == one) for one in range(self.channels)]
        rows += [np.isin(place, (band, band + 1)) for band in range(self.bands - 1)]
        if self.channels > 1:
            rows += [row * (channel == one) for one in range(self.channels) for row in rows[:3]]
        views = np.array(rows, float)
        return views / views.sum(axis=1, keepdims=True)
