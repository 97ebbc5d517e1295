"""The exported files themselves, scored on the test split. Nothing here changes the model."""

from collections.abc import Iterable, Iterator

import numpy as np

from pipeline.data.store import Split
from pipeline.results.evaluate import Accuracy
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_scores
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.anomaly.normal import are_normal
from pipeline.tasks.anomaly.results import Detected, ExportedDetector, QuantizedDetector, Tally
from pipeline.tasks.anomaly.verdict import THRESHOLD, Verdicts
from pipeline.tasks.scoring import scores_of, shared_figures, write_answers, write_outcomes

_DRAWS = 200

Sets = Iterable[tuple[str, np.ndarray]]  # the model's inputs, by title


def auroc(normal: np.ndarray, faulty: np.ndarray) -> float:
    """How often a fault scores above a normal sample. A tie counts as half."""
    ranked = np.sort(normal)
    below = np.searchsorted(ranked, faulty, "left") + np.searchsorted(ranked, faulty, "right")
    return float(below.mean() / 2 / len(normal))


def score(
    job: Job, test: Split, samples: np.ndarray, verdicts: Verdicts, broken: Sets, harmless: Sets
) -> Detected:
    normal = are_normal(test, job.plan.classes)
    outputs, tflite = scores_of(job, samples), job.results(ExportedDetector).model_file.read_bytes()
    scores = {name: verdicts.scores(rows, samples) for name, rows in outputs.items()}
    measured = {name: _separation(some, normal, test.groups) for name, some in scores.items()}
    shipped, labels = scores["ptq"], np.array([origin.label for origin in test.origins])
    unusual = shipped > THRESHOLD

    def of_faults(title: str, rows: np.ndarray) -> Tally:
        separation = auroc(shipped[normal], shipped[rows])
        return Tally(title=title, count=rows.sum(), flagged=unusual[rows].mean(), auroc=separation)

    def tried(sets: Sets) -> Iterator[Tally]:
        for title, inputs in sets:
            flagged = verdicts.scores(tflite_scores(tflite, inputs), inputs) > THRESHOLD
            yield Tally(title=title, count=len(inputs), flagged=flagged.mean())

    np.save(job.out / Detected.scores_file, np.column_stack([shipped / THRESHOLD, outputs["ptq"][:, 1:]]))
    write_outcomes(job, test, unusual != normal)
    answers = (labels, shipped / THRESHOLD, unusual, unusual != normal)
    write_answers(job, test, ("label", "score", "unusual", "right"), *answers)
    recordings = len({origin.file for origin in test.origins})
    return Detected(
        **shared_figures(job, test, measured, (scores["onnx"] > THRESHOLD) == unusual),
        measure="share of normal samples passed" if normal.all() else "AUROC",
        recordings=recordings if recordings < len(normal) else None,
        held_out=job.results(QuantizedDetector).held_out,
        normal=Tally(title="Normal", count=normal.sum(), flagged=unusual[normal].mean()),
        all_faults=None if normal.all() else of_faults("All faults", ~normal),
        faults=[of_faults(name, labels == name) for name in np.unique(labels[~normal]).tolist()],
        broken=list(tried(broken)),
        harmless=list(tried(harmless)),
    )


def remarks(detected: Detected) -> Iterator[tuple[str, str]]:
    """For the command's last lines."""
    yield "Normal", f"{detected.normal.flagged:.1%} of {detected.normal.count:,} flagged"
    faults = [*detected.faults, detected.all_faults] if len(detected.faults) > 1 else detected.faults
    for fault in filter(None, faults):
        yield fault.title, f"{fault.flagged:.1%} of {fault.count:,} caught, AUROC {fault.auroc:.3f}"
    for tally in (*detected.harmless, *detected.broken):
        yield tally.title, f"{tally.flagged:.0%} of {tally.count:,} flagged"
    if stream := detected.stream:
        minutes = f"{stream.false_alarms} in {60 * stream.normal_hours:.1f} min"
        yield "False alarms an hour", f"{stream.false_alarms_an_hour:.1f} ({minutes})"
    if learnt := detected.learnt:
        caught = (
            f", {learnt.caught:.1%} of faults caught, AUROC {learnt.auroc:.3f}" if detected.faults else ""
        )
        yield "Learnt on the chip", f"{learnt.flagged:.1%} of normal flagged{caught}"


def _separation(scores: np.ndarray, normal: np.ndarray, groups: list[str]) -> Accuracy:
    if normal.all():
        return accuracy(scores <= THRESHOLD, normal, groups)
    found = auroc(scores[normal], scores[~normal])
    # Whole recordings are drawn, since the windows of one are alike. Where every draw would be perfect,
    # Wilson's interval for as many trials as there are pairs of a normal and a faulty group still is not.
    rng, names = np.random.default_rng(0), np.array(groups)
    sides = [
        [scores[side & (names == name)] for name in np.unique(names[side])] for side in (normal, ~normal)
    ]
    draws = [
        auroc(*(np.concatenate([side[n] for n in rng.integers(len(side), size=len(side))]) for side in sides))
        for _ in range(_DRAWS)
    ]
    low, high = np.quantile(draws, [0.025, 0.975])
    perfect = np.ones(len(sides[0]) * len(sides[1]))
    low = min(low, found * accuracy(perfect, perfect).interval[0])
    return Accuracy(accuracy=found, interval=(low, max(high, found)))
