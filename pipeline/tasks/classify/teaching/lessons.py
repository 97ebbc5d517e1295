"""What the teacher hands on to training."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.recfunctions import require_fields

from pipeline.results.arrays import Arrays
from pipeline.results.teach import Taught
from pipeline.teacher.views import VIEW

LABEL_SHARE = 0.5  # of a labelled photo's target. The rest is the teacher's answer


@dataclass(frozen=True)
class Lessons(Arrays):
    views: np.ndarray  # of `views.VIEW`
    targets: np.ndarray  # each view's share of every output
    logits: np.ndarray  # the teacher's alone, a linear function of the embedding
    embeddings: np.ndarray  # how each view differs from the mean one, for the teacher; of length 1


def lessons_of(taught: Taught) -> Lessons | None:
    if not taught.teaches:
        return None
    lessons = Lessons.load(taught.lessons_file)
    return replace(lessons, views=require_fields(lessons.views, VIEW))  # one that a run lacks is 0
