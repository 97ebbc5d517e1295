"""A model's answers to recordings that it never trained on, and the thresholds that are chosen by them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pipeline.inputs.signal.front_end import streamed_inputs
from pipeline.inputs.signal.kind import store_of
from pipeline.results.arrays import Arrays
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.scoring.inference import quick_outputs
from pipeline.tasks.classify.examples import Examples, are_lasting
from pipeline.tasks.classify.joining import Heard, Truth, joined
from pipeline.tasks.classify.results import TrainedOnStreams
from stm32_export.errors import Error
from stm32_export.frontends.signal.signal import Signal

MOST_WINDOWS = 1500  # the length of all held-out streams together
_MOST_FOR_A_RATE = 7200  # where the user asks for one, and there are no folds


@dataclass(frozen=True)
class Fold(Arrays):
    """What the model of one fold made of the people whom it never met. Its outputs are rounded to int8."""

    outputs: np.ndarray  # of their windows
    labels: np.ndarray
    people: np.ndarray
    stream: np.ndarray  # the outputs for their joined recordings, one every `hop` samples
    hop: int
    starts: np.ndarray  # these four are that stream's truth
    ends: np.ndarray
    held: np.ndarray
    length: int

    @staticmethod
    def file_name(number: int) -> str:
        return f"fold-{number + 1}.npz"

    def right(self, classes: int) -> np.ndarray:
        return self.outputs[:, :classes].argmax(axis=1) == self.labels

    def heard(self, hop: int) -> Heard:
        """At another hop, from the nearest answers."""
        rows = np.rint(np.arange(0, (len(self.stream) - 1) * self.hop + 1, hop) / self.hop).astype(int)
        return Heard(self.stream[rows], Truth(self.starts, self.ends, self.held, self.length))


def folds_in(trained: TrainedOnStreams) -> list[Fold]:
    files = [trained.folder / Fold.file_name(number) for number in range(trained.folds)]
    if lost := [file for file in files if not file.exists()]:
        raise Error(f"{lost[0]} is gone. Put it back, or delete {trained.folder} to train again.")
    return list(map(Fold.load, files))


def held_out_streams(job: Job, folds: Sequence[Fold], tflite: bytes, front_end: Signal) -> list[Heard]:
    """Those of the folds, or else the validation split's."""
    if folds:
        return [fold.heard(front_end.hop) for fold in folds]
    examples = with_negatives(job, Examples.of(job, "val"), scores=False)
    most = MOST_WINDOWS if job.config.stream.false_alarms_an_hour is None else _MOST_FOR_A_RATE
    samples, truth = joined(store_of(job), examples, are_lasting(job), most)
    inputs = streamed_inputs(samples, front_end, job.plan.shape, exact=False)
    return [Heard(quick_outputs(tflite, inputs), truth)]


def with_negatives(job: Job, examples: Examples, scores: bool, fold: int = 0, folds: int = 1) -> Examples:
    """And half of the held-out negatives: the one that `scores`, or a fold's share of the other."""
    if not job.results(Stored).unknown:
        return examples
    window = store_of(job).signal.window
    half = part_of(Examples.of(job, "unknown"), int(scores), 2, window)
    return examples + part_of(half, fold, folds, window)


def part_of(negatives: Examples, part: int, parts: int, window: int) -> Examples:
    names, groups = np.unique(negatives.groups, return_inverse=True)
    if len(names) >= parts:
        return negatives[groups % parts == part]
    # Too few to deal out, so each part gets its share of every recording.
    first, length = negatives.windows["first"], negatives.windows["end"] - negatives.windows["first"]
    windows = negatives.windows.copy()
    windows["first"], windows["end"] = (first + length * edge // parts for edge in (part, part + 1))
    long_enough = length >= parts * window
    return (
        replace(negatives, windows=windows)[long_enough] + negatives[~long_enough & (groups % parts == part)]
    )
