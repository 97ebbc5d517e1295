"""A classifier's exported files themselves, scored on the test split."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.data.entry import few
from pipeline.inputs.kind import Kind
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_scores
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.classify.groups import by_group
from pipeline.tasks.classify.results import Classified, ClassScore, ExportedClassifier, MoreScore, Unknowns
from pipeline.tasks.classify.sureness import answer_of, are_sure, coverage, coverage_curve
from pipeline.tasks.scoring import scores_of, shared_figures, write_answers, write_outcomes

_CLASSES_SHOWN, _GROUPS_SHOWN = 12, 6


def score(job: Job, kind: Kind, unknowns: dict[str, np.ndarray]) -> Classified:
    """`unknowns` are sets of samples of no class, by title."""
    test = job.results(Stored).split("test")
    classes = job.plan.classes
    exported = job.results(ExportedClassifier)
    samples = kind.as_sensed(job, "test")
    scores = scores_of(job, samples)
    chosen = {name: rows[:, : len(classes)].argmax(axis=1) for name, rows in scores.items()}
    measured = {name: accuracy(some, test.labels, test.groups) for name, some in chosen.items()}

    shipped, answer = scores[exported.shipped], answer_of(job.plan, exported)
    said, confidence = chosen[exported.shipped], shipped[:, : len(classes)].max(axis=1)
    right, sure = said == test.labels, are_sure(answer, shipped, samples)
    eligible = are_sure(replace(answer, threshold=-128), shipped, samples)
    run = partial(tflite_scores, exported.model_file.read_bytes())
    confusion, per_class = by_class(said, test.labels, classes, sure)
    more_scores = []
    for title, rows, varied in kind.variations(job):
        found = accuracy(run(varied)[:, : len(classes)].argmax(axis=1), test.labels[rows], test.groups[rows])
        more_scores.append(MoreScore(title=title, count=len(varied), **dict(found)))
    np.save(job.out / Classified.scores_file, shipped)
    write_outcomes(job, test, right, shipped[:, : len(classes)])
    answers = (*np.take(classes, (test.labels, said)), confidence.astype(float).round(4), sure, right)
    write_answers(job, test, ("label", "answer", "confidence", "sure", "right"), *answers)
    return Classified(
        **shared_figures(job, test, measured, chosen["onnx"] == said),
        classes=classes,
        confusion=confusion,
        per_class=per_class,
        sure=coverage(exported.threshold, sure, right),
        coverage=coverage_curve(confidence, eligible, right),
        unknowns=[
            Unknowns(title=title, count=len(some), sure=int(are_sure(answer, run(some), some).sum()))
            for title, some in unknowns.items()
        ],
        more_scores=more_scores,
        by_group=by_group(job.results(Stored), len(classes), right),
    )


def remarks(evaluated: Classified) -> Iterator[tuple[str, str]]:
    sure = evaluated.sure
    right = "" if sure.accuracy is None else f", and right on {sure.accuracy:.1%} of those"
    yield from ((more.title, f"{more.accuracy:.1%} of {more.count:,}") for more in evaluated.more_scores)
    if evaluated.by_group and (groups := evaluated.by_group.test):
        yield (
            "By group, worst first",
            few((f"{one.group} {one.accuracy:.1%}" for one in groups), _GROUPS_SHOWN),
        )
    yield f"Sure from {sure.threshold:.0%}", f"of {sure.answered:.1%} of the test split{right}"
    shares = sorted((one.sure, one.label) for one in evaluated.per_class if one.sure is not None)
    yield "Sure, by class", few((f"{label} {share:.0%}" for share, label in shares), _CLASSES_SHOWN)
    yield from ((some.title, f"sure of {some.sure:,} of {some.count:,}") for some in evaluated.unknowns)
    if evaluated.by_group and (folds := evaluated.by_group.folds):
        yield (
            "Cross-validated",
            f"{folds[0].accuracy:.1%} to {folds[-1].accuracy:.1%}, for {len(folds)} groups",
        )
    if events := evaluated.events:
        yield (
            f"Events from {events.percent}%",
            f"{events.missed:,} of {events.count:,} missed, "
            f"and {events.false_alarms_an_hour:.3g} false alarms an hour, in {events.minutes:.3g} minutes",
        )
        if events.never_fired:
            yield "Never fired", few(events.never_fired)
    if states := evaluated.states:
        lag = "" if states.lag_s is None else f", {states.lag_s:.1f} s late"
        yield (
            "State",
            f"right {states.right:.1%} of the time{lag}; {states.changes_an_hour:,.0f} changes an hour, "
            f"where the test has {states.true_changes_an_hour:,.0f}",
        )


def by_class(
    predicted: np.ndarray, labels: np.ndarray, classes: list[str], sure: np.ndarray
) -> tuple[list[list[int]], list[ClassScore]]:
    """The confusion matrix, a row for each true class, and what each class's row and column say."""
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (labels, predicted), 1)
    totals = (confusion.diagonal().tolist(), confusion.sum(axis=1).tolist(), confusion.sum(axis=0).tolist())
    sure_counts = np.bincount(labels[sure], minlength=len(classes))
    per_class = [
        ClassScore(
            label=label,
            images=images,
            recall=right / images if images else None,
            precision=right / answers if answers else None,
            sure=int(sures) / images if images else None,
        )
        for label, sures, right, images, answers in zip(classes, sure_counts, *totals, strict=True)
    ]
    return confusion.tolist(), per_class
