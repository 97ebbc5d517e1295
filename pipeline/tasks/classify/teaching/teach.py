"""From the photos of a run to the teacher's lessons, labels and doubts."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from pipeline.catalog.weights import DINOV2
from pipeline.models.weights.fetching import fetch
from pipeline.results.spreadsheet import write_csv
from pipeline.results.teach import Suspect, Taught
from pipeline.runs.job import Job
from pipeline.tasks.classify.teaching.judging import among_neighbours, head, judge
from pipeline.tasks.classify.teaching.lessons import LABEL_SHARE, Lessons
from pipeline.tasks.classify.teaching.photos import Photos, decoded_again, photos_of
from pipeline.teacher import dinov2
from pipeline.teacher.asking import embeddings_of, unit_length
from pipeline.teacher.views import Views, random_views, seeds_of, whole_views
from pipeline.training.ridge import softmax
from stm32_export.files import file_digest

_PATCHES = 121  # in the teacher's input, so 154 x 154 pixels for a square
_VIEWS, _MOST_VIEWS_A_PHOTO = 2400, 32
_SUSPECTS_SHOWN = 24
_ANSWERS = "teacher"  # a file in the run's cache


def teach(job: Job) -> Taught:
    photos, outputs, weights = photos_of(job, with_unlabelled=True), job.plan.outputs, fetch(DINOV2)
    labels, classes = photos.labels, len(job.plan.classes)
    views = _views(photos, classes, job.config.seed)
    embeddings = _ask(job, photos, views, weights)

    labelled = np.flatnonzero(labels >= 0)  # they come first
    families = [photos.groups[n] if labels[n] < classes else n for n in labelled]
    judgement = judge(embeddings[labelled], labels[labelled], classes, families)
    names = [*job.plan.classes, "(negative)"]
    suspects = [
        Suspect(
            *photos.places[n], photos.names[n], names[labels[n]], names[other], judgement.scores[n, other]
        )
        for n, other in (judgement.suspects() if judgement.is_useful else ())
    ]
    write_csv(job.out / Taught.suspects_file, ("file", "label", "suggested"), (s[2:5] for s in suspects))

    logits = _logits(embeddings, photos, outputs)
    answers = softmax(logits)
    unlabelled = np.flatnonzero((labels < 0) & judgement.is_useful)
    if len(unlabelled):
        sureness = judgement.confidences(logits[unlabelled])
        rows = [
            (photos.names[n], names[answers[n].argmax()], round(share, 4))
            for share, n in sorted(zip(sureness.tolist(), unlabelled, strict=True))
        ]
        write_csv(job.out / Taught.labels_file, ("file", "label", "confidence"), rows)

    taught = np.flatnonzero(np.isin(views["photos"][:, 0], photos.learnt))
    if judgement.is_useful:
        targets = _targets(views, answers, labels)[taught].astype(np.float32)
        differences = unit_length(embeddings[taught] - embeddings[taught].mean(axis=0))
        Lessons(views[taught], targets, logits[taught].astype(np.float32), differences).save(
            job.out / Taught.lessons_file
        )
    return Taught(
        teacher=job.plan.teacher,
        weights_sha256=file_digest(weights),
        teaches=judgement.is_useful,
        accuracy=judgement.accuracy,
        skill=judgement.skill,
        judged=len(judgement.judged),
        views=len(taught) * judgement.is_useful,
        labelled=len(unlabelled),
        suspect_count=len(suspects),
        suspects=tuple(suspects[:_SUSPECTS_SHOWN]),
    )


def _views(photos: Photos, classes: int, seed: int) -> np.ndarray:
    """Every photo whole, and then windows. Negatives get at most half of those, however many they are."""
    negative = photos.labels[photos.learnt] == classes
    own, negatives = photos.learnt[~negative], photos.learnt[negative]
    seeds = seeds_of(photos.contents, seed)
    shown = np.union1d(own, negatives[np.argsort(seeds[negatives], kind="stable")[: len(own)]])
    extra = max(0, min(_VIEWS, _MOST_VIEWS_A_PHOTO * len(shown)) - len(shown))
    windows = random_views(shown, seeds[shown], extra)
    return np.concatenate([whole_views(np.arange(len(photos.labels))), windows])


def _ask(job: Job, photos: Photos, views: np.ndarray, weights: Path) -> np.ndarray:
    """The teacher sees what the student will, but in colour and at a resolution of its own."""
    height, width = job.plan.size
    rows = min(_PATCHES, max(1, round((_PATCHES * height / width) ** 0.5)))
    size = rows * dinov2.PATCH, round(_PATCHES / rows) * dinov2.PATCH
    with TemporaryFile(dir=job.out) as scratch:
        images = photos.images
        if job.plan.color == "gray" or height < size[0] or width < size[1]:
            scale = 1.5 if len(views) > len(images) else 1  # so that a window on a photo stays sharp
            images = decoded_again(job, photos, (round(size[0] * scale), round(size[1] * scale)), scratch)
        teacher, load = f"{file_digest(weights)} {dinov2.REVISION}", partial(dinov2.embedder, weights, size)
        return embeddings_of(
            Views(views, images, size), teacher, load, dinov2.WIDTH, job.run.cache / _ANSWERS
        )


def _logits(embeddings: np.ndarray, photos: Photos, outputs: int) -> np.ndarray:
    """The teacher's answer for each view, from the labels of the photos that the model trains on."""
    known, unlabelled = photos.learnt[photos.labels[photos.learnt] >= 0], np.flatnonzero(photos.labels < 0)
    logits = head(embeddings[known], photos.labels[known], outputs)(embeddings)
    if len(unlabelled):
        near = np.zeros_like(embeddings)
        near[photos.learnt] = among_neighbours(embeddings[photos.learnt], outputs)
        logits[unlabelled] = head(near[known], photos.labels[known], outputs)(near[unlabelled])
    return logits


def _targets(views: np.ndarray, answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A view's own answer, mixed with what is known of the whole photos in it.

    A turned view may be of another class than its photo, as an arrow is, so there the teacher speaks alone.
    """
    known = np.where(labels[:, None] < 0, answers[: len(labels)], np.eye(answers.shape[1])[labels])
    of_photos = (known[views["photos"]] * views["shares"][..., None]).sum(axis=1)
    label_shares = LABEL_SHARE * (views["turn"][:, None] == 0)
    return label_shares * of_photos + (1 - label_shares) * answers
