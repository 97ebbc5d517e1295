"""From the scores of windows to a recording's class, and to its events and states."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeline.config.input import Stream
from pipeline.data.store import Split
from pipeline.inputs.signal.front_end import as_model_input, front_end_of, smoothed_hops, streamed_inputs
from pipeline.inputs.signal.recording import Stretch
from pipeline.inputs.signal.windows import cut, windows_of
from pipeline.runs.plan import Plan
from pipeline.scoring.inference import tflite_outputs, tflite_scores
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.classify.answer import ClassAnswer
from pipeline.tasks.classify.results import ExportedClassifier, MoreScore
from pipeline.tasks.classify.spans import Period, spans_of
from pipeline.tasks.classify.sureness import answer_of, are_sure
from pipeline.tasks.classify.tracker import DEFAULT_EVIDENCE, UNKNOWN, Tracker, Tracking
from pipeline.tasks.events import Event
from pipeline.tasks.task import Shipped
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal

_UNMEASURED_PERCENT = 70  # before training, and for a model of a release that measured no false alarms


class Listener(NamedTuple):
    """The twins of what model_signal.h holds."""

    front_end: Signal
    detector: Detector
    tracker: Tracker


class Recognized(NamedTuple):
    """A recording of one window has no events and no spans."""

    scores: np.ndarray  # the mean over the windows that hold something: a pause says nothing of a dog
    sure: bool
    events: list[Event] | None
    spans: list[Period] | None


def listener_of(plan: Plan, stream: Stream, exported: ExportedClassifier | None) -> Listener:
    """A stream tries far more often than a test does, so its detector has a threshold of its own."""
    assert plan.signal
    front_end, percent = front_end_of(plan.signal, stream), _UNMEASURED_PERCENT
    smoothing = smoothed_hops(front_end, stream)
    if exported and exported.threshold_source == "setting":
        percent = min(max(round(100 * exported.threshold), 1), 99)
    elif exported and exported.listening:
        percent, smoothing = exported.listening.percent, exported.listening.smoothing or smoothing
    detector = Detector(
        smoothing=smoothing,
        percent=percent,
        # A word stays in the window so long, and its tail is like others.
        pause=0
        if front_end.skips
        else round(0.6 * front_end.frames.count(front_end.window) / front_end.hop_frames),
        idle=tuple(plan.classes.index(name) for name in plan.signal.idle),
    )
    answer = ClassAnswer(tuple(plan.classes), none_output=plan.negatives)
    if exported:
        answer = replace(answer_of(plan, exported), evidence=exported.evidence or DEFAULT_EVIDENCE)
    return Listener(replace(front_end, answer=replace(answer, detector=detector)), detector, answer.tracker)


def listen(stretches: list[Stretch], shipped: Shipped[ExportedClassifier]) -> Recognized:
    """The events and spans are those that the C gives for a stream of it. Its tracker outlasts a gap."""
    plan, exported = shipped.plan, shipped.exported
    front_end, detector, tracker = listener_of(plan, exported.stream, exported)
    assert plan.signal
    heard, tracking, state = [], Tracking(tracker), UNKNOWN
    events: list[Event] = []
    spans: list[Period] = []
    for stretch in stretches:
        windows = windows_of(stretch.samples, 0, len(stretch.samples), plan.signal)
        levels = front_end.frames.compute(cut(stretch.samples, windows[windows["heard"]], front_end.window))
        heard.append(tflite_scores(shipped.tflite, as_model_input(levels, plan.shape)))
        states: list[int] = []
        if len(windows) > 1:
            outputs = tflite_outputs(shipped.tflite, streamed_inputs(stretch.samples, front_end, plan.shape))
            events += _events(outputs, stretch, front_end, detector, shipped.labels)
            states = list(map(tracking.next, outputs.tolist()))
        else:
            events += _gesture(heard[-1][0], stretch, front_end, detector, shipped.labels)
        spans += spans_of(states, state, stretch, front_end)
        state = states[-1] if states else state
    scores = np.concatenate(heard).mean(axis=0)
    sure = bool(are_sure(answer_of(plan, exported), scores[None])[0])
    if len(heard) == len(windows) == 1:
        return Recognized(scores, sure, None, None)
    return Recognized(scores, sure, events, spans if exported.evidence else None)


def recording_accuracy(scores: np.ndarray, test: Split, windows: np.ndarray) -> MoreScore | None:
    """Of whole recordings, as `listen` classifies them. None if each is one window."""
    _, firsts, numbers = np.unique(windows["recording"], return_index=True, return_inverse=True)
    if len(firsts) == len(windows):
        return None
    sums = np.zeros((len(firsts), scores.shape[1]))
    np.add.at(sums, numbers, scores * windows["heard"][:, None])
    found = accuracy(sums.argmax(axis=1), test.labels[firsts], np.array(test.groups)[firsts].tolist())
    return MoreScore(title="Whole recordings", count=len(firsts), **dict(found))


def _events(
    outputs: np.ndarray, stretch: Stretch, front_end: Signal, detector: Detector, labels: list[str]
) -> Iterator[Event]:
    def seconds(samples: float) -> float:
        return round(stretch.start + samples / front_end.rate_hz, 3)

    for hop, last_hop, label, percent in detector.firings(outputs[:, : len(labels)]):
        # The average lags. What is left is the time that the windows of the event cover.
        start = max(0, hop - detector.smoothing // 2) * front_end.hop
        end = max(start, (last_hop - detector.smoothing + 1) * front_end.hop) + front_end.window
        yield Event(labels[label], seconds(start), seconds(min(end, len(stretch.samples))), percent / 100)


def _gesture(
    scores: np.ndarray, stretch: Stretch, front_end: Signal, detector: Detector, labels: list[str]
) -> Iterator[Event]:
    """One window among several stretches of a log."""
    best = int(scores[: len(labels)].argmax())
    if best not in detector.idle and 100 * scores[best] >= detector.percent:
        end = stretch.start + len(stretch.samples) / front_end.rate_hz
        yield Event(labels[best], round(stretch.start, 3), round(end, 3), round(float(scores[best]), 2))
