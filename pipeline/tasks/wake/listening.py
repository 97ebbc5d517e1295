"""A wake word's stream and detector: in the C on this computer, and for `predict`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline.config.input import Stream
from pipeline.inputs.signal.front_end import frames_of, streamed_inputs
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.alarms import HIGHEST_PERCENT, count_alarms, hours_to_show
from pipeline.scoring.inference import tflite_outputs
from pipeline.tasks.events import Event, likeliest_class, with_events
from pipeline.tasks.task import Prediction, Shipped
from pipeline.tasks.wake.answer import WakeAnswer
from pipeline.tasks.wake.negatives import NegativeStream
from pipeline.tasks.wake.results import ExportedWake, Listened, Moment, StoredWords
from pipeline.tasks.wake.shaping import HOP, LAST_FRAMES, POOLED
from pipeline.tasks.wake.speeds import at_several_speeds
from pipeline.tasks.wake.storing import duration
from stm32_export.errors import Error
from stm32_export.firmware.listening import listen
from stm32_export.frontends.export import write_c
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal

AFTER_FRAMES = 2 * LAST_FRAMES  # a word has fired by so long after its end

_SMOOTHED_HOPS = 2
_LOWEST_PERCENT = 25  # easy negatives, such as a fan's hum, would let anything else fire
# Few negatives lack the rare words that sound alike, which score far above all that they do hold.
_LOWEST_UNTRIED = 75
_MOMENTS = 12


def listener_of(plan: Plan, stream: Stream, percent: int) -> tuple[Signal, Detector]:
    assert plan.signal
    signal, frames = plan.signal, frames_of(plan.signal)
    stride_ms = 1000 * HOP * frames.step / signal.rate_hz
    strides = max(1, round((stream.hop_ms or 0) / stride_ms))
    if strides > POOLED:
        raise Error(
            f"A wake word would slip between hops of over {POOLED * stride_ms:g} ms. Lower stream.hop_ms."
        )
    smoothing_ms = _SMOOTHED_HOPS * stride_ms if stream.smoothing_ms is None else stream.smoothing_ms
    if smoothing_ms > 2 * POOLED * stride_ms:
        raise Error(
            f"A word scores high only briefly. Lower stream.smoothing_ms to {2 * POOLED * stride_ms:g}."
        )
    smoothing = max(1, round(smoothing_ms / (strides * stride_ms)))
    detector = Detector(smoothing, percent, pause=-(-AFTER_FRAMES // (strides * HOP)))
    answer = WakeAnswer(tuple(plan.classes), detector)
    return Signal(signal.rate_hz, signal.window, frames, strides * HOP, slides=True, answer=answer), detector


def calibrated(job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedWake:
    front_end, detector = listener_of(job.plan, exported.stream, HIGHEST_PERCENT)
    with TemporaryDirectory() as folder:
        write_c(tflite, front_end, Path(folder))
        held_out = listened(job, Path(folder), "val", front_end, detector)
    alarms = held_out.alarms
    rate = job.config.wake.false_alarms_an_hour
    threshold = job.config.answers.threshold
    if threshold is not None:
        percent = min(max(round(100 * threshold), 1), HIGHEST_PERCENT)
        return ExportedWake(**dict(exported), percent=percent, rate=None, held_out=held_out)
    percent = percent_for(held_out, rate)
    print(f"The threshold is {percent}%, for {rate:g} false alarm{'s' * (rate != 1)} an hour.")
    if held_out.expected(percent) > rate:
        print(f"Warning: no threshold reaches that. Expect {held_out.expected(percent):.2g} an hour.")
    elif alarms.hours < hours_to_show(rate):
        print(
            f"It rests on {duration(alarms.hours)} of held-out negatives, which by counting show only under "
            f"{alarms.interval(percent)[1]:.3g} an hour."
            + " The rest is estimated, from the same sound at other speeds."
            * bool(held_out.expected(percent))
        )
    return ExportedWake(**dict(exported), percent=percent, rate=rate, held_out=held_out)


def percent_for(held_out: Listened, rate: float) -> int:
    """The lowest threshold that is expected to keep to the rate, or else the highest of all."""
    alarms = held_out.alarms
    lowest = round(np.interp(alarms.hours, (0, hours_to_show(rate)), (_LOWEST_UNTRIED, _LOWEST_PERCENT)))
    percents = range(max(lowest, min((held_out.varied or alarms).counts)), HIGHEST_PERCENT + 1)
    return next((percent for percent in percents if held_out.expected(percent) <= rate), HIGHEST_PERCENT)


def listened(job: Job, c_dir: Path, split: str, front_end: Signal, detector: Detector) -> Listened:
    """Streams a split's negatives through the C."""
    stored = job.results(StoredWords)
    samples, hours, words = (
        NegativeStream(stored.folder, split).samples,
        stored.hours[split],
        len(job.plan.classes),
    )
    scores = listen(c_dir, samples).outputs[:, :words]
    shares, moments = smoothed(scores, detector), list[Moment]()
    strongest = shares.max(axis=1)
    while len(moments) < _MOMENTS and strongest.max() > 0:
        hop = int(strongest.argmax())
        label, percent = int(shares[hop].argmax()), int(100 * strongest[hop])
        moments.append(Moment(sample=hop * front_end.hop, label=label, percent=percent))
        strongest[max(0, hop - detector.pause) : hop + detector.pause + 1] = 0
    more = at_several_speeds(c_dir, samples, hours) if split == "val" else None
    varied = count_alarms(more[0][:, :words], detector, more[1]) if more else None
    return Listened(split=split, alarms=count_alarms(scores, detector, hours), moments=moments, varied=varied)


def smoothed(scores: np.ndarray, detector: Detector) -> np.ndarray:
    """The shares that the detector compares with its threshold, from int8 scores."""
    totals = np.cumsum(np.pad(scores.astype(int) + 128, ((detector.smoothing, 0), (0, 0))), axis=0)
    return (totals[detector.smoothing :] - totals[: -detector.smoothing]) / (256 * detector.smoothing)


def prediction(file: str, samples: np.ndarray, shipped: Shipped[ExportedWake]) -> Prediction:
    """As if the device had been listening to silence before the recording, and went on after it."""
    front_end, detector = listener_of(shipped.plan, shipped.exported.stream, shipped.exported.percent)
    padded = np.pad(samples, ((front_end.window, AFTER_FRAMES * front_end.frames.step), (0, 0)), "edge")
    outputs = tflite_outputs(shipped.tflite, streamed_inputs(padded, front_end, shipped.plan.shape))
    scores = outputs[:, : len(shipped.labels)]
    peaks = smoothed(scores, detector).max(axis=0)

    def seconds(sample: int) -> float:
        return round(min(max(sample, 0), len(samples)) / front_end.rate_hz, 3)

    events = []
    for hop, _, label, percent in detector.firings(scores):
        end = hop * front_end.hop
        events.append(
            Event(shipped.labels[label], seconds(end - front_end.window), seconds(end), percent / 100)
        )
    return with_events(likeliest_class(file, shipped.labels, peaks, bool(events)), events)
