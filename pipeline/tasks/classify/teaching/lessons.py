"""What the teacher hands on to training."""

from dataclasses import dataclass

import numpy as np

from pipeline.results.arrays import Arrays
from pipeline.results.teach import Taught

LABEL_SHARE = 0.5  # of a labelled photo's target. The rest is the teacher's answer


@dataclass(frozen=True)
class Lessons(Arrays):
    views: np.ndarray  # of `views.VIEW`
    targets: np.ndarray  # each view's share of every output
    logits: np.ndarray  # the teacher's alone, a linear function of the embedding
    embeddings: np.ndarray  # how each view differs from the mean one, for the teacher; of length 1


def lessons_of(taught: Taught) -> Lessons | None:
    return Lessons.load(taught.lessons_file) if taught.teaches else None
