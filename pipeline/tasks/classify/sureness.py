"""How confident an answer has to be to count as sure, and what that buys."""

import math

import numpy as np

from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.inference import tflite_scores
from pipeline.tasks.classify.answer import ClassAnswer
from pipeline.tasks.classify.results import Coverage, ExportedClassifier, ThresholdSource
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY
from stm32_export.tflite import PROBABILITIES, as_input

_ENOUGH_TO_CHOOSE_BY = 400
_WANTED_ACCURACY = 0.95
# A threshold that passed every validation sample would pass anything, and one that passed few is no use.
_UNSURE_SHARES = (0.05, 0.2)
_WAY_FROM_CHANCE, _WAY_WITH_NEGATIVES = 0.4, 0.3  # with negatives, the threshold is not the only guard


def threshold_of(job: Job, tflite: bytes) -> tuple[float, ThresholdSource]:
    classes, val = len(job.plan.classes), job.results(Stored).split("val")
    if job.config.answers.threshold is not None:
        return job.config.answers.threshold, "setting"
    if len(val.labels) < FEWEST_TO_CHOOSE_BY:
        return default_threshold(classes, job.plan.negatives), "default"
    rows = np.sort(np.random.default_rng(0).permutation(len(val.labels))[:_ENOUGH_TO_CHOOSE_BY])
    scores = tflite_scores(tflite, val.images[rows])[:, :classes]
    return choose_threshold(scores.max(axis=1), scores.argmax(axis=1) == val.labels[rows]), "validation"


def default_threshold(classes: int, negatives: bool) -> float:
    """For a run with too little validation data to choose by."""
    return 1 / classes + (_WAY_WITH_NEGATIVES if negatives else _WAY_FROM_CHANCE) * (1 - 1 / classes)


def choose_threshold(confidence: np.ndarray, right: np.ndarray) -> float:
    """The least at which the sure answers are right often enough, within `_UNSURE_SHARES`."""
    least, most = np.quantile(confidence, _UNSURE_SHARES, method="lower")
    levels = np.unique(confidence[(confidence >= least) & (confidence <= most)])
    return float(next((low for low in levels if right[confidence >= low].mean() >= _WANTED_ACCURACY), most))


def least_score(threshold: float) -> int:
    """The least int8 score that reaches a confidence. The highest score stands for 255/256."""
    return min(127, math.ceil(threshold / PROBABILITIES.scale) + PROBABILITIES.zero_point)


def answer_of(plan: Plan, exported: ExportedClassifier) -> ClassAnswer:
    """How scores become an answer, in the C and in Python alike."""
    return ClassAnswer(
        tuple(plan.classes), least_score(exported.threshold), plan.negatives, exported.blank_limit
    )


def are_sure(answer: ClassAnswer, scores: np.ndarray, samples: np.ndarray | None = None) -> np.ndarray:
    """As the C decides, from rows of probabilities and the uint8 samples that gave them."""
    integers = np.rint(scores / PROBABILITIES.scale).astype(np.int32) + PROBABILITIES.zero_point
    return answer.decide(integers, None if samples is None else as_input(samples)).sure


def coverage(threshold: float, sure: np.ndarray, right: np.ndarray) -> Coverage:
    accuracy = float(right[sure].mean()) if sure.any() else None
    return Coverage(threshold=threshold, answered=float(sure.mean()), accuracy=accuracy)


def coverage_curve(confidence: np.ndarray, eligible: np.ndarray, right: np.ndarray) -> list[Coverage]:
    """At every fiftieth. `eligible` marks the answers that a threshold of 0 would leave sure."""
    return [coverage(step / 50, eligible & (confidence >= step / 50), right) for step in range(50)]
