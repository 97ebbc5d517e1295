"""The thresholds of a stream's detector and tracker. No test sample has a say in them."""

import numpy as np

from pipeline.runs.job import Job
from pipeline.tasks.classify.events import chosen_percent, steadiest
from pipeline.tasks.classify.examples import are_lasting
from pipeline.tasks.classify.held_out import Fold, folds_in, held_out_streams
from pipeline.tasks.classify.listening import listener_of
from pipeline.tasks.classify.results import ExportedClassifier, Listening, TrainedOnStreams
from pipeline.tasks.classify.states import tuned_evidence
from pipeline.tasks.classify.sureness import choose_threshold, default_threshold
from pipeline.training.defaults import FEWEST_TO_CHOOSE_BY
from stm32_export.errors import Error


def calibrated(job: Job, tflite: bytes, exported: ExportedClassifier) -> ExportedClassifier:
    trained, classes = job.results(TrainedOnStreams), len(job.plan.classes)
    folds, is_set = folds_in(trained), exported.threshold_source == "setting"
    if is_set and exported.stream.false_alarms_an_hour is not None:
        raise Error("answers.threshold and stream.false_alarms_an_hour both set the detector. Remove one.")
    if folds and not is_set:
        exported = _with_threshold_of(folds, job, exported)
    front_end, detector, tracker = listener_of(job.plan, exported.stream, exported)
    lasting, rate = are_lasting(job), exported.stream.false_alarms_an_hour
    # A model of an earlier release keeps the threshold that its firmware was tried with.
    measures = not is_set and (trained.measures_alarms or rate is not None)
    streams = held_out_streams(job, folds, tflite, front_end) if measures or lasting else []

    listening = Listening(percent=detector.percent, source="setting" if is_set else "release")
    if measures:
        assert job.plan.signal
        if job.plan.signal.brief and exported.stream.smoothing_ms is None:
            detector = steadiest(streams, front_end, detector, classes)
        listening = chosen_percent(streams, front_end, detector, classes, rate)
        print(f"The detector's threshold is {listening.percent}%. {listening.reason}")
    evidence = tuned_evidence(streams, front_end, tracker) if lasting else None
    labels_of = job.config.data.classes or {}
    return exported.model_copy(update={"listening": listening, "evidence": evidence, "labels_of": labels_of})


def _with_threshold_of(folds: list[Fold], job: Job, exported: ExportedClassifier) -> ExportedClassifier:
    """The model that ships has learnt the validation split, and is too sure of it."""
    classes = len(job.plan.classes)
    confidence = np.concatenate([(fold.outputs[:, :classes].max(axis=1) + 128.0) / 256 for fold in folds])
    if len(confidence) < FEWEST_TO_CHOOSE_BY:
        threshold, source = default_threshold(classes, job.plan.negatives), "default"
    else:
        right = np.concatenate([fold.right(classes) for fold in folds])
        threshold, source = choose_threshold(confidence, right), "folds"
    return exported.model_copy(update={"threshold": threshold, "threshold_source": source})
