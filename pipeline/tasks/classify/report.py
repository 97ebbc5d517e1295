"""A classifier's share of the report."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.inputs.kind import Kind
from pipeline.report.curves import share_chart
from pipeline.report.facts import Facts, Page
from pipeline.report.page import percent
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.classify.advice import advise
from pipeline.tasks.classify.mistakes import Dispute, matrix_classes, worst_mistakes
from pipeline.tasks.classify.results import Classified


def page(job: Job, kind: Kind, facts: Facts[Classified]) -> Page:
    classes, test = job.plan.classes, job.results(Stored).split("test")
    scores = np.load(facts.evaluate.scores_file)[:, : len(classes)]
    suspects = [
        Dispute.showing(
            kind.exhibit(job, one.split, one.row), one.file, one.label, one.suggested, one.confidence
        )
        for one in facts.taught.suspects
    ]
    return page_with(
        facts, worst_mistakes(test, scores, classes, partial(kind.exhibit, job, "test")), suspects
    )


def page_with(facts: Facts[Classified], mistakes: Sequence[Dispute], suspects: Sequence[Dispute]) -> Page:
    scored = facts.evaluate
    right_by_answered = {
        name: [(point.answered, point.accuracy) for point in points if point.accuracy is not None]
        for name, points in (("curve", scored.coverage), ("chosen", [scored.sure]))
    }
    return Page(
        Path(__file__).parent / "templates",
        headline=f"{percent(facts.shipped.accuracy)} accurate",
        flaw=None if scored.beats_guessing else "may be no better than guessing",
        purpose=f"names one of {len(scored.classes)} classes",
        advice=advise(facts),
        values={
            "tradeoff": share_chart(right_by_answered),
            "shown_classes": matrix_classes(scored.confusion),
            "mistakes": mistakes,
            "suspects": suspects,
        },
    )
