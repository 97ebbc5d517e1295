"""The test's takes and negatives, through the exported C's stream and detector."""

from collections.abc import Iterator

import numpy as np

from pipeline.inputs.signal.kind import store_of
from pipeline.inputs.signal.windows import cut
from pipeline.results.evaluate import FileScore
from pipeline.results.export_c import ExportedC
from pipeline.results.export_onnx import ExportedOnnx
from pipeline.runs.job import Job
from pipeline.scoring.alarms import HIGHEST_PERCENT
from pipeline.scoring.inference import onnx_scores, output_grid, tflite_scores
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.scoring import write_answers, write_outcomes
from pipeline.tasks.wake.listening import AFTER_FRAMES, listened, listener_of, smoothed
from pipeline.tasks.wake.results import ExportedWake, Listened, StoredWords, Woken, WordScore
from pipeline.tasks.wake.storing import duration
from stm32_export.firmware.listening import listen
from stm32_export.frontends.signal.signal import Signal


def score(job: Job) -> Woken:
    stored, exported, classes = job.results(StoredWords), job.results(ExportedWake), job.plan.classes
    test, c_dir, percent = stored.split("test"), job.results(ExportedC).folder, exported.percent
    front_end, detector = listener_of(job.plan, exported.stream, percent)
    takes = list(_takes_in_silence(job, front_end))
    heard = listen(c_dir, np.concatenate(takes))
    # A take has the hops whose windows start in its part of the stream.
    ends = np.cumsum([len(take) // front_end.hop for take in takes])
    hops = [slice(end - len(take) // front_end.hop, end) for take, end in zip(takes, ends, strict=True)]
    shares = smoothed(heard.outputs[:, : len(classes)], detector)
    leading = np.where(shares == shares.max(axis=1, keepdims=True), shares, 0)
    peaks = np.array([leading[own, label].max() for own, label in zip(hops, test.labels, strict=True)])
    right = np.array([label in heard.events[own] for own, label in zip(hops, test.labels, strict=True)])

    np.save(job.out / Woken.scores_file, peaks)
    write_outcomes(job, test, right)
    write_answers(
        job, test, ("label", "confidence", "right"), np.take(classes, test.labels), peaks.round(4), right
    )

    negatives = (
        listened(job, c_dir, "test", front_end, detector) if stored.hours["test"] else exported.held_out
    )
    caught = FileScore(**dict(accuracy(right, np.ones_like(right), test.groups)), bytes=exported.bytes)
    recordings = len({origin.file for origin in test.origins})
    return Woken(
        measure="words caught",
        shipped=exported.shipped,
        images=len(right),
        recordings=recordings if recordings < len(right) else None,
        groups=len(set(test.groups)),
        remarks=[
            ("Missed", f"{np.mean(~right):.1%}, at a threshold of {percent}%"),
            ("False alarms", alarms_in_words(negatives, percent)),
            ("ONNX", f"decides as the .tflite does on {_onnx_agreement(job, test.images):.1%} of the takes"),
        ],
        ptq=caught if exported.shipped == "ptq" else None,
        qat=caught if exported.shipped == "qat" else None,
        percent=percent,
        missed=np.flatnonzero(~right).tolist(),
        extra=int((heard.events >= 0).sum() - right.sum()),
        per_word=[
            WordScore(label=name, takes=int(own.sum()), missed=int((own & ~right).sum()))
            for name, own in zip(classes, test.labels == np.arange(len(classes))[:, None], strict=True)
        ],
        missed_by_percent={p: float(np.mean(100 * peaks < p)) for p in range(1, HIGHEST_PERCENT + 1)},
        negatives=negatives,
        false_alarms_an_hour=negatives.alarms.count(percent) / negatives.alarms.hours,
        false_alarms_interval=negatives.alarms.interval(percent),
    )


def alarms_in_words(negatives: Listened, percent: int) -> str:
    alarms, (low, high) = negatives.alarms, negatives.alarms.interval(percent)
    sound = "test negatives" if negatives.split == "test" else "held-out negatives"
    least = "at least " * (percent < min(alarms.counts))
    counted = f"{least}{alarms.count(percent):,} in {duration(alarms.hours)} of {sound}"
    return f"{counted}: {low:.3g} to {high:.3g} an hour"


def _takes_in_silence(job: Job, front_end: Signal) -> Iterator[np.ndarray]:
    """Each with a window of silence before it and time to fire after it, in a whole number of hops."""
    store = store_of(job)
    for take in store.windows("test")[:, None]:
        take["start"] = take["first"] - front_end.window
        length = int(take["end"][0] - take["start"][0]) + AFTER_FRAMES * front_end.frames.step
        yield cut(store.samples, take, length + -length % front_end.hop)[0]


def _onnx_agreement(job: Job, windows: np.ndarray) -> float:
    exported = job.results(ExportedWake)
    tflite, onnx = exported.model_file.read_bytes(), job.results(ExportedOnnx).model_file.read_bytes()
    ours, theirs = (
        100 * scores[:, :-1] >= exported.percent
        for scores in (tflite_scores(tflite, windows), onnx_scores(onnx, windows, output_grid(tflite)))
    )
    return float((ours == theirs).all(axis=1).mean())
