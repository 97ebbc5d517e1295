"""What a classifier of sound or motion adds to its scores: its folds, and its C on a stream of the test."""

import numpy as np

from pipeline.inputs.signal.front_end import as_model_input, frames_of
from pipeline.inputs.signal.kind import store_of
from pipeline.inputs.sound.files import to_pcm
from pipeline.results.data import Stored
from pipeline.results.export_c import ExportedC
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_outputs
from pipeline.tasks.classify.events import scored_events
from pipeline.tasks.classify.examples import Examples, are_lasting
from pipeline.tasks.classify.groups import group_scores
from pipeline.tasks.classify.held_out import folds_in, with_negatives
from pipeline.tasks.classify.joining import Heard, joined
from pipeline.tasks.classify.listening import listener_of, recording_accuracy
from pipeline.tasks.classify.noises import Noises
from pipeline.tasks.classify.results import Classified, ExportedClassifier, TrainedOnStreams, Unknowns
from pipeline.tasks.classify.states import followed
from pipeline.tasks.classify.sureness import answer_of
from stm32_export.firmware.listening import listen

_MOST_WINDOWS = 4000  # the length of the test's stream
_NOISES = 100


def with_stream_scores(job: Job, scored: Classified) -> Classified:
    exported, classes, lasting = job.results(ExportedClassifier), job.plan.classes, are_lasting(job)
    front_end, detector, tracker = listener_of(job.plan, exported.stream, exported)
    examples = with_negatives(job, Examples.of(job, "test"), scores=True)
    samples, truth = joined(store_of(job), examples, lasting, _MOST_WINDOWS)
    heard = Heard(listen(job.results(ExportedC).folder, samples).outputs, truth)

    by_group = scored.by_group
    if by_group and (folds := folds_in(job.results(TrainedOnStreams))):
        right = np.concatenate([fold.right(len(classes)) for fold in folds])
        people = np.concatenate([fold.people for fold in folds]).tolist()
        by_group = by_group.model_copy(update={"folds": group_scores(right, people)})
    test, windows = job.results(Stored).split("test"), store_of(job).windows("test")
    whole = recording_accuracy(np.load(job.out / Classified.scores_file)[:, : len(classes)], test, windows)
    return scored.model_copy(
        update={
            "recordings": whole and whole.count,
            "more_scores": [whole, *scored.more_scores] if whole else scored.more_scores,
            "by_group": by_group,
            "events": scored_events(heard, front_end, detector, classes),
            "states": followed([heard], front_end, tracker) if lasting else None,
            "unknowns": [*scored.unknowns, _noise(job, exported, detector.idle)],
        }
    )


def _noise(job: Job, exported: ExportedClassifier, idle: tuple[int, ...]) -> Unknowns:
    """Of the sorts that training shows, but from another seed. An idle class is a right answer to it."""
    store = store_of(job)
    noises = Noises(store, job.config.seed + 1)
    windows = np.stack([noises[number] for number in range(min(_NOISES, len(noises)))])
    levels = frames_of(store.signal).compute(windows if store.signal.channels else to_pcm(windows))
    outputs = tflite_outputs(exported.model_file.read_bytes(), as_model_input(levels, job.plan.shape))
    indices, _, sure = answer_of(job.plan, exported).decide(outputs)
    return Unknowns(
        title="Made-up noise", count=len(windows), sure=int(np.sum(sure & ~np.isin(indices, idle)))
    )
