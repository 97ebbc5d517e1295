"""How well a tracker follows the truth of a stream, and the tracker that does so best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pipeline.tasks.classify.joining import Heard
from pipeline.tasks.classify.results import StateScore
from pipeline.tasks.classify.tracker import UNKNOWN, Tracker
from stm32_export.frontends.signal.signal import Signal

_EVIDENCES = (32, 64, 96, 128, 160, 192, 256, 320, 384, 512, 768, 1024, 1536, 2048, 3072, 4096)
_CHANGE_COST = 0.25  # windows: each change of state counts as being wrong for so long


def tuned_evidence(streams: Sequence[Heard], front_end: Signal, tracker: Tracker) -> int:
    """Too little flickers, and too much lags. Of those that do equally well, the middle one."""
    change_cost = _CHANGE_COST * front_end.window / front_end.rate_hz / 3600

    def merit(evidence: int) -> float:
        score = followed(streams, front_end, replace(tracker, evidence=evidence))
        return score.right - change_cost * max(0, score.changes_an_hour - score.true_changes_an_hour)

    merits = np.array(list(map(merit, _EVIDENCES)))
    best = np.flatnonzero(merits >= merits.max() - 0.001)
    return _EVIDENCES[best[len(best) // 2]]


def followed(streams: Sequence[Heard], front_end: Signal, tracker: Tracker) -> StateScore:
    """An answer holds from the end of its window until the next, so lag counts as being wrong."""
    right = total = changes = true_changes = 0
    lags: list[float] = []
    for outputs, truth in streams:
        states = np.append(UNKNOWN, tracker.states(outputs))
        since = np.append(0, front_end.window + front_end.hop * np.arange(len(outputs)))
        until = np.append(since[1:], max(truth.length, since[-1]))
        changes += int(np.count_nonzero(np.diff(states[np.argmax(states != UNKNOWN) :])))
        true_changes += int(np.count_nonzero(np.diff(truth.labels)))
        for start, end, label in zip(truth.starts, truth.ends, truth.labels, strict=True):
            wanted = label if label < tracker.classes else UNKNOWN
            held = (states == wanted) & (since < end) & (until > start)
            right += np.sum(until[held].clip(max=end) - since[held].clip(start))
            total += end - start
            if held.any() and start:
                lags.append(max(0, since[held][0] - start) / front_end.rate_hz)
    hours = total / front_end.rate_hz / 3600
    return StateScore(
        minutes=60 * hours,
        right=right / total,
        lag_s=float(np.median(lags)) if lags else None,
        changes_an_hour=changes / hours,
        true_changes_an_hour=true_changes / hours,
    )
