"""From the scores of windows to a recording's class, and to its events."""

from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pipeline.inputs.kind import Event, Prediction, Scorer
from pipeline.inputs.signal.front_end import as_model_input, exported_front_end
from pipeline.inputs.signal.recording import Recording, Stretch, Unreadable
from pipeline.inputs.signal.windows import SHORTEST, cut, windows_of
from pipeline.results.evaluate import WHOLE_RECORDINGS, MoreScore
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.plan import Plan
from pipeline.scoring.metrics import accuracy
from pipeline.scoring.sureness import are_sure
from stm32_export.frontends.signal.signal import Signal
from stm32_export.tflite import PROBABILITIES


def listen(recording: Recording, plan: Plan, exported: ExportedTflite, score: Scorer) -> Prediction:
    """Its scores are the mean over the windows that hold something: a pause says nothing of a dog.

    With more than one window it has events too: those that the C gives for a stream of it.
    """
    signal, front_end = plan.signal, exported_front_end(plan, exported)
    assert signal
    stretches = [one for one in recording.stretches if len(one.samples) >= SHORTEST * signal.window]
    if not stretches:
        raise Unreadable(f"it is far shorter than the window of {signal.window / signal.rate_hz:.3g} s")
    heard = []
    events: list[Event] = []
    for stretch in stretches:
        windows = windows_of(stretch.samples, 0, len(stretch.samples), signal)
        levels = front_end.frames.compute(cut(stretch.samples, windows[windows["heard"]], signal.window))
        heard.append(score(as_model_input(levels, plan.shape)))
        if len(windows) > 1:
            events += _events(stretch, front_end, plan, score)
        else:
            events += _only_event(stretch, heard[-1][0, : len(plan.classes)], front_end)
    scores = np.concatenate(heard).mean(axis=0)
    sure = bool(are_sure(exported.answers(plan), scores[None])[0])
    return Prediction(scores, sure, events if len(heard) > 1 or len(windows) > 1 else None)


def recording_accuracy(scores: np.ndarray, labels: np.ndarray, windows: np.ndarray) -> list[MoreScore]:
    """Of whole recordings, as `listen` classifies them. Empty if each is one window."""
    _, firsts, numbers = np.unique(windows["recording"], return_index=True, return_inverse=True)
    if len(firsts) == len(windows):
        return []
    sums = np.zeros((len(firsts), scores.shape[1]))
    np.add.at(sums, numbers, scores * windows["heard"][:, None])
    found = accuracy(sums.argmax(axis=1), labels[firsts])
    return [MoreScore(title=WHOLE_RECORDINGS, count=len(firsts), **dict(found))]


def _events(stretch: Stretch, front_end: Signal, plan: Plan, score: Scorer) -> Iterator[Event]:
    frames, detector = front_end.frames, front_end.detector
    hops = sliding_window_view(frames.compute(stretch.samples), frames.count(front_end.window), axis=0)
    scores = score(as_model_input(hops[:: front_end.hop_frames].swapaxes(1, 2), plan.shape))
    integers = np.rint(scores[:, : len(plan.classes)] / PROBABILITIES.scale) + PROBABILITIES.zero_point

    def seconds(samples: float) -> float:
        return round(stretch.start + samples / front_end.rate_hz, 3)

    for hop, last_hop, label, percent in detector.firings(integers):
        # The average lags. What is left is the time that the windows of the event cover.
        start = max(0, hop - detector.smoothing // 2) * front_end.hop
        end = max(start, (last_hop - detector.smoothing + 1) * front_end.hop) + front_end.window
        yield Event(label, seconds(start), seconds(min(end, len(stretch.samples))), percent / 100)


def _only_event(stretch: Stretch, scores: np.ndarray, front_end: Signal) -> Iterator[Event]:
    """Of one gesture among several in a log."""
    best, detector = int(scores.argmax()), front_end.detector
    if best not in detector.idle and 100 * scores[best] >= detector.percent:
        end = stretch.start + len(stretch.samples) / front_end.rate_hz
        yield Event(best, round(stretch.start, 3), round(end, 3), round(float(scores[best]), 2))
