"""The states that the C would hold through a long recording: their spans, minutes and score."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from pydantic import JsonValue

from pipeline.data.class_names import folded
from pipeline.data.renaming import Renaming
from pipeline.inputs.signal.recording import Stretch
from pipeline.tasks.classify.results import ExportedClassifier
from pipeline.tasks.classify.tracker import UNKNOWN
from pipeline.tasks.task import Prediction, Shipped
from stm32_export.frontends.signal.signal import Signal


class Period(NamedTuple):
    label: int
    start_s: float
    end_s: float


def spans_of(states: Sequence[int], before: int, stretch: Stretch, front_end: Signal) -> list[Period]:
    """From the state after each hop. Until the first window ends, the state is the one from `before`."""
    length = len(stretch.samples)
    edges = [0, *(min(length, front_end.window + hop * front_end.hop) for hop in range(len(states))), length]
    seconds, spans, first = [stretch.start + edge / front_end.rate_hz for edge in edges], [], 0
    for state, run in groupby([before, *states]):
        end = first + len(list(run))
        if state != UNKNOWN and seconds[end] > seconds[first]:
            spans.append(Period(state, seconds[first], seconds[end]))
        first = end
    return spans


def with_states(
    prediction: Prediction, spans: list[Period], labelled: list[Stretch], shipped: Shipped[ExportedClassifier]
) -> Prediction:
    """`labelled` are the stretches of the same file, cut where its own labels change."""
    names = shipped.labels
    minutes = {
        name: sum(span.end_s - span.start_s for span in spans if span.label == index) / 60
        for index, name in enumerate(names)
    }
    states: list[JsonValue] = [
        {"label": names[label], "start_s": round(start, 3), "end_s": round(end, 3)}
        for label, start, end in spans
    ]
    row = prediction.row | {"states": states}
    row["minutes"] = {name: round(total, 3) for name, total in minutes.items()}
    lines = [*prediction.lines]
    lines += [(f"  {start:.2f} to {end:.2f} s", names[label], "state") for label, start, end in spans]
    lines += [("  in all", name, f"{total:.1f} min") for name, total in minutes.items() if total]

    truth, others = _truth(labelled, shipped)
    doubts = [*prediction.doubts]
    if others:
        doubts.append(f"its rows of {', '.join(sorted(others))} are of no class, and are not scored")
    if total := sum(span.end_s - span.start_s for span in truth):
        right = sum(
            max(0, min(held.end_s, true.end_s) - max(held.start_s, true.start_s))
            for true in truth
            for held in spans
            if held.label == true.label
        )
        row["score"] = {"right": round(right / total, 4), "minutes": round(total / 60, 3)}
        lines.append(("  by its labels", f"right {right / total:.1%} of the time", f"{total / 60:.1f} min"))
    return prediction._replace(row=row, lines=lines, doubts=doubts)


def _truth(labelled: list[Stretch], shipped: Shipped[ExportedClassifier]) -> tuple[list[Period], set[str]]:
    """And the labels that are of no class. A log may use the data's labels, or the classes' names."""
    assert shipped.plan.signal
    renaming, rate_hz = Renaming(shipped.exported.labels_of), shipped.plan.signal.rate_hz
    indices = {
        folded(name): index
        for names in (shipped.labels, shipped.plan.classes)
        for index, name in enumerate(names)
    }
    spans, others = [], set()
    for stretch in labelled:
        if not stretch.label:
            continue
        index = indices.get(folded(renaming.class_of(stretch.label) or stretch.label))
        if index is None:
            others.add(stretch.label)
        else:
            spans.append(Period(index, stretch.start, stretch.start + len(stretch.samples) / rate_hz))
    return spans, others
