"""The photos that a model may learn from, numbered through: training, validation, unlabelled."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import IO

import numpy as np

from pipeline.data.entry import printable
from pipeline.inputs.image.decoding import Framing, decode_all
from pipeline.results.data import Stored
from pipeline.results.teach import Taught
from pipeline.runs.job import Job
from pipeline.tasks.learnt import validation_is_spare


@dataclass(frozen=True)
class Photos:
    images: list[np.ndarray]  # as they are stored, so of two sizes
    labels: np.ndarray  # -1 for an unlabelled one
    names: list[str]
    groups: list[str]
    contents: list[str]  # the digest of each file; its name, where an earlier release stored none
    places: list[tuple[str, int]]  # the split, and the row in it
    learnt: np.ndarray  # the numbers of those that the model trains on


def photos_of(job: Job, with_unlabelled: bool) -> Photos:
    stored = job.results(Stored)
    splits = {
        name: stored.split(name)
        for name in ("train", "val", *["unlabelled"] * bool(with_unlabelled and stored.unlabelled))
    }
    places = [(name, row) for name, split in splits.items() for row in range(len(split.labels))]
    spare = validation_is_spare(job)
    return Photos(
        [image for split in splits.values() for image in np.asarray(split.images)],
        np.concatenate([split.labels for split in splits.values()]),
        [name for split in splits.values() for name in split.names],
        [group for split in splits.values() for group in split.groups],
        [origin.digest or origin.file for split in splits.values() for origin in split.origins],
        places,
        np.flatnonzero([spare or split != "val" for split, _ in places]),
    )


def learnt_photos(job: Job) -> Photos:
    """Once the teacher has spoken."""
    return photos_of(job, with_unlabelled=job.results(Taught).teaches)


def decoded_again(job: Job, photos: Photos, size: tuple[int, int], scratch: IO[bytes]) -> list[np.ndarray]:
    """From the user's files, in colour and at `size`. The pixels lie in the file `scratch`."""
    dataset = job.dataset
    framing = Framing(size, size, "rgb", job.config.input.resize, crop=job.config.input.crop)
    wanted: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, (label, name) in enumerate(zip(photos.labels, photos.names, strict=True)):
        source = "unlabelled" if label < 0 else "negatives" if label == len(job.plan.classes) else "labelled"
        wanted[source][name].append(number)

    rows, count = np.full(len(photos.names), -1), 0
    for source, numbers in wanted.items():
        listing = getattr(dataset, source)
        entries = [entry for entry in listing.entries if printable(entry.name) in numbers]
        for outcome in decode_all(replace(listing, entries=entries), framing):
            if not outcome.problem:
                scratch.write(outcome.pixels)
                rows[numbers[printable(outcome.entry.name)]], count = count, count + 1
    scratch.flush()
    images = np.asarray(np.memmap(scratch, np.uint8, "r", shape=(count, *size, 3)))
    assert rows.min() >= 0, "the data stage could read every one of them"
    return [images[row] for row in rows]
