"""What a detector misses and makes up in a stream whose truth is known, and the threshold that follows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.scoring.alarms import HIGHEST_PERCENT, Alarms
from pipeline.tasks.classify.joining import Heard
from pipeline.tasks.classify.results import ClassEvents, EventScore, Listening, Tradeoff
from pipeline.tasks.classify.sureness import default_threshold
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal

DEFAULT_RATE = 10  # false alarms an hour

_MOST_LOST = 0.1  # the share of the events that the default rate may cost
_LOST_TO_SMOOTHING = 0.05  # likewise, at one threshold. A lower one wins them back
_FEWEST_EVENTS = 20  # that show what a longer average costs
_SHOWN_PERCENTS = (50, 60, 70, 80, 90)


class EventCounts(NamedTuple):
    """Each has a count for every class."""

    events: np.ndarray
    missed: np.ndarray
    false_alarms: np.ndarray


def tally(streams: Sequence[Heard], front_end: Signal, detector: Detector, classes: int) -> EventCounts:
    """A firing is right if the windows that it averages overlap a piece of its class."""
    counts = EventCounts(*np.zeros((3, classes), int))
    for outputs, truth in streams:
        found = np.zeros(len(truth.labels), bool)
        for hop, _, label, _ in detector.firings(outputs[:, :classes]):
            first = (hop - detector.smoothing + 1) * front_end.hop
            end = hop * front_end.hop + front_end.window
            near = np.s_[truth.ends.searchsorted(first, "right") : truth.starts.searchsorted(end)]
            found[near] |= (own := truth.labels[near] == label)
            counts.false_alarms[label] += not own.any()
        is_event = (truth.labels < classes) & np.isin(truth.labels, detector.idle, invert=True)
        counts.events[:] += np.bincount(truth.labels[is_event], minlength=classes)
        counts.missed[:] += np.bincount(truth.labels[is_event & ~found], minlength=classes)
    return counts


def steadiest(streams: Sequence[Heard], front_end: Signal, detector: Detector, classes: int) -> Detector:
    """With the longest average, up to its pause, that the held-out events bear.

    A word scores high for as long as the window holds it, and a sound that is only like it for a moment.
    """

    def missed(one: Detector) -> float:
        tallies = [tally(streams, front_end, replace(one, percent=p), classes) for p in _SHOWN_PERCENTS]
        return float(np.mean([counts.missed.sum() / counts.events.sum() for counts in tallies]))

    if tally(streams, front_end, detector, classes).events.sum() < _FEWEST_EVENTS:
        return detector
    most = missed(detector) + _LOST_TO_SMOOTHING
    lengths = np.unique(np.linspace(detector.smoothing, min(detector.pause, 255), 4).round().astype(int))
    longer = (replace(detector, smoothing=int(hops)) for hops in lengths[::-1] if hops > detector.smoothing)
    return next((one for one in longer if missed(one) <= most), detector)


def chosen_percent(
    streams: Sequence[Heard], front_end: Signal, detector: Detector, classes: int, rate: float | None
) -> Listening:
    """The lowest threshold that keeps to the rate of false alarms, with a margin where that misses no more.

    A rate that the user did not ask for may not silence the detector, so it gives way to the misses.
    """
    lowest = max(50, math.ceil(100 * default_threshold(classes, negatives=False)))
    percents = range(HIGHEST_PERCENT, lowest - 1, -1)
    tallies = {p: tally(streams, front_end, replace(detector, percent=p), classes) for p in percents}
    counts = np.maximum.accumulate([one.false_alarms.sum() for one in tallies.values()]).tolist()
    alarms = Alarms(hours=_hours(streams, front_end), counts=dict(zip(percents, counts, strict=True)))

    def highest_missing(most: float) -> int:
        return next(percent for percent, one in tallies.items() if one.missed.sum() <= most)

    percent, fewest = alarms.percent_for(rate or DEFAULT_RATE, lowest), tallies[lowest].missed.sum()
    limit = highest_missing(fewest + _MOST_LOST * tallies[lowest].events.sum())
    gives_way = rate is None and percent > limit
    percent = limit if gives_way else (percent + highest_missing(tallies[percent].missed.sum())) // 2
    return Listening(
        percent=percent,
        smoothing=detector.smoothing,
        source="misses" if gives_way else "false_alarms",
        rate=rate or DEFAULT_RATE,
        minutes=60 * alarms.hours,
        false_alarms=alarms.count(percent),
    )


def scored_events(heard: Heard, front_end: Signal, detector: Detector, labels: Sequence[str]) -> EventScore:
    hours = _hours([heard], front_end)
    tallies = {
        percent: tally([heard], front_end, replace(detector, percent=percent), len(labels))
        for percent in sorted({*_SHOWN_PERCENTS, detector.percent})
    }
    chosen = tallies[detector.percent]
    false_alarms = int(chosen.false_alarms.sum())
    return EventScore(
        percent=detector.percent,
        minutes=60 * hours,
        count=chosen.events.sum(),
        missed=chosen.missed.sum(),
        false_alarms_an_hour=false_alarms / hours,
        interval=Alarms(hours=hours, counts={detector.percent: false_alarms}).interval(detector.percent),
        per_class=[
            ClassEvents(
                label=label, idle=index in detector.idle, events=events, missed=missed, false_alarms=false
            )
            for index, (label, events, missed, false) in enumerate(zip(labels, *chosen, strict=True))
        ],
        tradeoff=[
            Tradeoff(
                percent=percent,
                missed=one.missed.sum() / max(1, one.events.sum()),
                false_alarms_an_hour=one.false_alarms.sum() / hours,
            )
            for percent, one in tallies.items()
        ],
    )


def _hours(streams: Sequence[Heard], front_end: Signal) -> float:
    return sum(one.truth.length for one in streams) / front_end.rate_hz / 3600
