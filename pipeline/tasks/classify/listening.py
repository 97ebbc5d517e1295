"""From the scores of windows to a recording's class, and to its events."""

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
from pipeline.tasks.classify.sureness import answer_of, are_sure
from pipeline.tasks.task import Shipped
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal

DETECTOR_PERCENT = 70


class Event(NamedTuple):
    """A class that the detector found in a long recording."""

    label: str
    start_s: float
    end_s: float
    confidence: float


def listening_front_end(
    plan: Plan, stream: Stream, exported: ExportedClassifier | None
) -> tuple[Signal, Detector]:
    """A stream tries far more often than a test does, so its detector has a threshold of its own."""
    assert plan.signal
    front_end = front_end_of(plan.signal, stream)
    set_by_user = exported and exported.threshold_source == "setting"
    detector = Detector(
        smoothing=smoothed_hops(front_end, stream),
        percent=min(max(round(100 * exported.threshold), 1), 99)
        if exported and set_by_user
        else DETECTOR_PERCENT,
        # A word stays in the window so long, and its tail is like others.
        pause=round(0.6 * front_end.frames.count(front_end.window) / front_end.hop_frames),
        idle=tuple(plan.classes.index(name) for name in plan.signal.idle),
    )
    answer = answer_of(plan, exported) if exported else ClassAnswer(tuple(plan.classes))
    return replace(front_end, answer=replace(answer, detector=detector)), detector


def listen(
    stretches: list[Stretch], shipped: Shipped[ExportedClassifier]
) -> tuple[np.ndarray, bool, list[Event] | None]:
    """A recording's scores, whether they are sure, and its events.

    The scores are the mean over the windows that hold something: a pause says nothing of a dog. With more
    than one window there are events too: those that the C gives for a stream of it.
    """
    plan, exported = shipped.plan, shipped.exported
    front_end, detector = listening_front_end(plan, exported.stream, exported)
    assert plan.signal
    heard = []
    events: list[Event] = []
    for stretch in stretches:
        windows = windows_of(stretch.samples, 0, len(stretch.samples), plan.signal)
        levels = front_end.frames.compute(cut(stretch.samples, windows[windows["heard"]], front_end.window))
        heard.append(tflite_scores(shipped.tflite, as_model_input(levels, plan.shape)))
        if len(windows) > 1:
            events += _events(stretch, front_end, detector, shipped)
            continue
        # One gesture among several in a log.
        scores = heard[-1][0, : len(plan.classes)]
        if (best := int(scores.argmax())) not in detector.idle and 100 * scores[best] >= detector.percent:
            end = stretch.start + len(stretch.samples) / front_end.rate_hz
            events.append(
                Event(
                    shipped.labels[best],
                    round(stretch.start, 3),
                    round(end, 3),
                    round(float(scores[best]), 2),
                )
            )
    scores = np.concatenate(heard).mean(axis=0)
    sure = bool(are_sure(answer_of(plan, exported), scores[None])[0])
    return scores, sure, events if len(heard) > 1 or len(windows) > 1 else None


def recording_accuracy(scores: np.ndarray, test: Split, windows: np.ndarray) -> MoreScore | None:
    """Of whole recordings, as `listen` classifies them. None if each is one window."""
    _, firsts, numbers = np.unique(windows["recording"], return_index=True, return_inverse=True)
    if len(firsts) == len(windows):
        return None
    sums = np.zeros((len(firsts), scores.shape[1]))
    np.add.at(sums, numbers, scores * windows["heard"][:, None])
    found = accuracy(sums.argmax(axis=1), test.labels[firsts], np.array(test.groups)[firsts].tolist())
    return MoreScore(title="Whole recordings", count=len(firsts), **dict(found))


def _events(stretch: Stretch, front_end: Signal, detector: Detector, shipped: Shipped) -> Iterator[Event]:
    outputs = tflite_outputs(shipped.tflite, streamed_inputs(stretch.samples, front_end, shipped.plan.shape))

    def seconds(samples: float) -> float:
        return round(stretch.start + samples / front_end.rate_hz, 3)

    for hop, last_hop, label, percent in detector.firings(outputs[:, : len(shipped.labels)]):
        # The average lags. What is left is the time that the windows of the event cover.
        start = max(0, hop - detector.smoothing // 2) * front_end.hop
        end = max(start, (last_hop - detector.smoothing + 1) * front_end.hop) + front_end.window
        yield Event(
            shipped.labels[label], seconds(start), seconds(min(end, len(stretch.samples))), percent / 100
        )
