"""Anomaly detection's share of the report."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline.inputs.kind import Exhibit
from pipeline.report import advice
from pipeline.report.facts import Advice, Facts, Page
from pipeline.report.media import Media, embedded
from pipeline.report.page import percent
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.anomaly.normal import are_normal, in_words
from pipeline.tasks.anomaly.results import Detected

_SHOWN = 6  # of each sort
_BINS, _HIGHEST_BINNED = 30, 3
_TOO_MANY = 3  # times the false alarms that were asked for


class Case(NamedTuple):
    file: str
    label: str
    score: float
    why: str
    media: Media


def page(
    job: Job,
    facts: Facts[Detected],
    evidence: Callable[[Job, list[int]], np.ndarray],
    explained: Callable[[Job, str, int, np.ndarray], tuple[Exhibit, str]],
) -> Page:
    detected, test = facts.evaluate, job.results(Stored).split("test")
    scores, normal = np.load(detected.scores_file)[:, 0], are_normal(test, job.plan.classes)

    def case(split: str, row: int, file: str, label: str, score: float, shown: np.ndarray) -> Case:
        exhibit, why = explained(job, split, row, shown)
        return Case(file, label, score, why, embedded(exhibit))

    def cases(wanted: np.ndarray, order: np.ndarray) -> list[Case]:
        """Each label has its turn, and each file one place."""
        of_label: dict[str, dict[str, int]] = {}
        for row in sorted(np.flatnonzero(wanted).tolist(), key=order.__getitem__):
            of_label.setdefault(test.origins[row].label, {}).setdefault(test.origins[row].file, row)
        turns = sorted((turn, row) for files in of_label.values() for turn, row in enumerate(files.values()))
        rows = [row for _, row in turns[:_SHOWN]]
        return [
            case("test", row, test.names[row], test.origins[row].label, scores[row], shown)
            for row, shown in zip(rows, evidence(job, rows) if rows else (), strict=True)
        ]

    faults, passed = detected.all_faults, percent(1 - detected.normal.flagged)
    return Page(
        Path(__file__).parent / "templates",
        headline=f"It catches {percent(faults.flagged)} of the faults"
        if faults
        else f"{passed} of normal passes",
        flaw=_flaw(detected),
        purpose="says how unusual that is, with 1 as the threshold",
        advice=advice.around(facts, _advice(facts)),
        values={
            "doubts": list(in_words(detected.held_out, facts.samples)),
            "histogram": {"normal": _binned(scores[normal]), "faults": _binned(scores[~normal])},
            "highest_binned": _HIGHEST_BINNED,
            "caught": cases(~normal & (scores > 1), -scores),
            "missed": cases(~normal & (scores <= 1), scores),
            "false_alarms": cases(normal & (scores > 1), -scores),
            "suspects": [
                case(one.split, one.row, one.file, "", one.score, np.array(one.evidence))
                for one in detected.held_out.suspects
            ],
        },
    )


def _binned(scores: np.ndarray) -> list[float]:
    """Heights, of which the greatest is 1. A score on an edge, such as 1, belongs to the bin below."""
    counts = np.histogram((scores - 1e-6).clip(0, _HIGHEST_BINNED), _BINS, (0, _HIGHEST_BINNED))[0]
    return (counts / max(1, counts.max())).tolist()


def _flags_too_many(detected: Detected) -> bool:
    """By more than one sample, which may be luck."""
    normal = detected.normal
    return normal.flagged > _TOO_MANY * detected.held_out.false_alarms + 1 / normal.count


def _flaw(detected: Detected) -> str | None:
    if detected.all_faults and detected.shipped_score.interval[0] <= 0.5:
        return "may be no better than guessing"
    return "comes with more false alarms than were asked for" if _flags_too_many(detected) else None


def _advice(facts: Facts[Detected]) -> Iterator[Advice]:
    detected, held_out = facts.evaluate, facts.evaluate.held_out
    if _flags_too_many(detected):
        on_chip = " Or let each unit learn its own machine, with model_learn." * bool(detected.learnt)
        yield Advice(
            "Show it more of what is normal",
            f"It flags {percent(detected.normal.flagged)} of the normal test {facts.samples}, so they "
            f"differ from the training data. Add {facts.files} of other occasions and units.{on_chip}",
        )
    if held_out.suspects and (worst := held_out.suspects[0]).score > 1:
        yield Advice(
            "Check the least normal training data",
            f"{worst.file} scores {worst.score:.2f}. A fault among the normal {facts.files} is learnt "
            "as normal, and raises the threshold. Take out any that is not healthy.",
        )
    if held_out.too_few:
        yield Advice(f"Add normal {facts.files}", " ".join(in_words(held_out, facts.samples)))
    if not detected.all_faults:
        yield Advice(
            "Try it on a fault",
            f"Nothing here says what it catches. Cause a harmless fault, and put its {facts.files} in "
            "test/FAULT/, and move the normal ones to train/good/. Faults only score the model.",
        )
    elif detected.all_faults.flagged < 0.8 and held_out.false_alarms < 0.05:
        yield Advice(
            "Trade false alarms for faults",
            f"It misses {percent(1 - detected.all_faults.flagged)} of the faults. A lower threshold would "
            "catch more.",
            "anomaly.false_alarms=0.05",
        )
