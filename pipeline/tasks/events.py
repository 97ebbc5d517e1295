"""What `predict` says of a file when a task names its class, and the events in it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from pipeline.tasks.task import Prediction


class Event(NamedTuple):
    """A class that the detector found in a long recording."""

    label: str
    start_s: float
    end_s: float
    confidence: float


def likeliest_class(file: str, labels: Sequence[str], scores: np.ndarray, sure: bool) -> Prediction:
    """From a probability for each output."""
    best = int(scores[: len(labels)].argmax())
    row: dict[str, JsonValue] = {"file": file, "label": labels[best], "sure": sure}
    row["scores"] = dict(zip(labels, scores.tolist(), strict=False))
    return Prediction(row, [(file, labels[best], f"{scores[best]:.0%}{'' if sure else ', not sure'}")])


def with_events(prediction: Prediction, events: Sequence[Event]) -> Prediction:
    found: list[Sequence[str]] = [
        (f"  {start:.2f} to {end:.2f} s", label, f"{share:.0%}") for label, start, end, share in events
    ]
    rows: list[JsonValue] = [event._asdict() for event in events]
    row = prediction.row | {"events": rows}
    return prediction._replace(row=row, lines=[*prediction.lines, *(found or [["  no events"]])])
