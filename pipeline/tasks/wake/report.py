"""A wake word's share of the report."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.inputs.kind import Exhibit, Kind
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.sound.files import wav_bytes
from pipeline.report import advice, curves
from pipeline.report.facts import Advice, Facts, Page
from pipeline.report.media import Media, embedded
from pipeline.report.page import percent
from pipeline.runs.job import Job
from pipeline.scoring.alarms import hours_to_show
from pipeline.tasks.wake.listening import percent_for
from pipeline.tasks.wake.negatives import NegativeStream
from pipeline.tasks.wake.results import ExportedWake, StoredWords, Woken
from pipeline.tasks.wake.storing import duration

_PLAYED_MISSES = 8
_DECADES = range(-2, 3)  # of false alarms an hour, across the chart
_ENOUGH_TAKES, _MANY_MISSED = 50, 0.05


class Played(NamedTuple):
    file: str
    label: str
    percent: int
    media: Media


def page(job: Job, kind: Kind, facts: Facts[Woken]) -> Page:
    assert job.plan.signal
    scored, exported, stored = facts.evaluate, job.results(ExportedWake), job.results(StoredWords)
    expected = exported.held_out.expected(scored.percent)
    about, rate = _headline_rate(scored, exported)
    too_many = exported.rate and max(expected, scored.false_alarms_interval[0]) > exported.rate
    window_s = job.plan.signal.window / job.plan.signal.rate_hz
    return Page(
        Path(__file__).parent / "templates",
        headline=f"{percent(1 - facts.shipped.accuracy)} missed at {about}{_rate(rate)} false alarm"
        f"{'s' * (_rate(rate) != '1')} an hour",
        flaw=f"is over the {exported.rate:g} that you asked for" if too_many else None,
        purpose=f"listens for {', '.join(f'“{word}”' for word in job.plan.classes)}",
        advice=advice.around(facts, _advice(scored, exported, stored)),
        values={
            "exported": exported,
            "expected": expected,
            "hours": duration,
            "rate": _rate,
            "hours_to_show": hours_to_show,
            "tradeoff": _tradeoff(scored),
            "moments": list(_moments(job, kind, scored)),
            "misses": list(_misses(job, kind, scored)),
            "instructions_a_second": (facts.emulate or facts.firmware).instructions / window_s,
            "busy": (facts.emulate or facts.firmware).estimated_ms / 1000 / window_s,
        },
    )


def _headline_rate(scored: Woken, exported: ExportedWake) -> tuple[str, float]:
    """False alarms an hour, after the words that say how well they are known."""
    counted, asked = scored.false_alarms_an_hour, exported.rate or 0
    expected, hours = exported.held_out.expected(scored.percent), scored.negatives.alarms.hours
    if hours >= hours_to_show(max(counted, asked or 1)):
        return "", counted
    if counted or expected:
        estimate = max(counted, expected)
        return ("an estimated ", estimate) if estimate >= asked else ("a target of ", asked)
    return "under ", scored.false_alarms_interval[1]


def _rate(an_hour: float) -> str:
    return f"{an_hour:,.0f}" if an_hour >= 10 else f"{an_hour:.2g}" if an_hour >= 0.001 else "0"


def _tradeoff(scored: Woken) -> curves.Chart:
    """The share missed against the false alarms an hour, on a logarithmic axis."""
    alarms, low, high = scored.negatives.alarms, _DECADES[0], _DECADES[-1]

    def point(threshold: int, rate: float) -> tuple[float, float]:
        decades = math.log10(min(max(rate, 10**low), 10**high))
        return (decades - low) / (high - low), scored.missed_by_percent[threshold]

    shown = [p for p in sorted(alarms.counts) if 10**low <= scored.negatives.expected(p) <= 10**high]
    series = {
        "fitted": [point(p, scored.negatives.expected(p)) for p in shown],
        "counted": [point(p, alarms.count(p) / alarms.hours) for p in shown if alarms.count(p)],
        "chosen": [point(scored.percent, scored.negatives.expected(scored.percent))],
    }
    return curves.share_chart(series, across=[f"{10.0**decade:g}" for decade in _DECADES], anchor=0)


def _moments(job: Job, kind: Kind, scored: Woken) -> Iterator[Played]:
    assert job.plan.signal
    signal, stream = job.plan.signal, NegativeStream(job.results(StoredWords).folder, scored.negatives.split)
    for moment in scored.negatives.moments:
        samples = np.array(stream.samples[moment.sample : moment.sample + signal.window])
        picture = kind.drawing(job.plan)(frames_of(signal).compute(samples)[None])
        media = embedded(Exhibit(picture, wav_bytes(samples, signal.rate_hz)))
        place = stream.place(moment.sample, signal.rate_hz)
        yield Played(place, job.plan.classes[moment.label], moment.percent, media)


def _misses(job: Job, kind: Kind, scored: Woken) -> Iterator[Played]:
    test, peaks = job.results(StoredWords).split("test"), np.load(scored.scores_file)
    for row in sorted(scored.missed, key=peaks.__getitem__)[:_PLAYED_MISSES]:
        media = embedded(kind.exhibit(job, "test", row))
        yield Played(test.names[row], job.plan.classes[test.labels[row]], int(100 * peaks[row]), media)


def _advice(scored: Woken, exported: ExportedWake, stored: StoredWords) -> Iterator[Advice]:
    alarms, missed = exported.held_out.alarms, 1 - scored.shipped_score.accuracy
    if scored.negatives.alarms.count(scored.percent) or exported.held_out.expected(scored.percent) > (
        exported.rate or 100
    ):
        yield Advice(
            "Listen to the false alarms",
            "If one is the word itself, take its file out of the negatives. If not, add more such sound.",
        )
    takes = min(stored.counts["train"][word] + stored.counts["val"][word] for word in stored.counts["train"])
    if takes < _ENOUGH_TAKES or missed > _MANY_MISSED:
        yield Advice(
            "Record more voices",
            f"It learnt from {takes:,} takes of a word, and missed {percent(missed)}. A new speaker "
            "teaches more than another take by the same one. A longer word is easier to tell apart.",
        )
    if exported.rate and alarms.hours < hours_to_show(exported.rate):
        yield Advice(
            "Add hours of negatives",
            f"To show {exported.rate:g} an hour by counting takes {duration(hours_to_show(exported.rate))} "
            f"that are held out, and there are {duration(alarms.hours)}. Record the places where the device "
            "will live.",
        )
    if exported.rate and missed > _MANY_MISSED and (looser := min(100, 5 * exported.rate)) > exported.rate:
        then = scored.missed_by_percent[percent_for(exported.held_out, looser)]
        if then < missed:
            yield Advice(
                "Allow more false alarms",
                f"At {looser:g} an hour it would have missed {percent(then)}. Nothing is trained again.",
                f"wake.false_alarms_an_hour={looser:g}",
            )
    if scored.is_small:
        yield Advice(
            "Test on more takes",
            f"{scored.images:,} takes leave a wide range. Put takes by other people in a folder named test.",
        )
