"""The `train` stage for sound and motion."""

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.anomaly.float_graph import FloatGraph
from pipeline.tasks.anomaly.normal import Pool
from pipeline.tasks.anomaly.results import HeldOut
from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.fitting import MOST_FOLDS, fit_states, in_parts, lone_groups
from pipeline.tasks.anomaly.signals.network import distance
from pipeline.tasks.anomaly.signals.states import States
from pipeline.tasks.anomaly.threshold import folds_of, margin_for, threshold_of
from stm32_export.errors import Error

_MOST_WINDOWS = 20_000
_FEWEST_WINDOWS = 5


def learn_states(job: Job) -> tuple[States, HeldOut]:
    pool, features = Pool.of(job.results(Stored)).at_most(_MOST_WINDOWS), Features.planned(job.plan)
    if len(pool.places) < _FEWEST_WINDOWS:
        raise Error(
            f"The normal data gives {len(pool.places)} windows to learn from, and it takes "
            f"{_FEWEST_WINDOWS} at the very least. Record for longer, or shorten input.window_ms."
        )
    rows, groups = features.of(pool.inputs()), np.array(pool.groups)
    whole, lone, count = folds_of(pool.groups, MOST_FOLDS), lone_groups(rows, groups), len(set(pool.groups))
    fitted = fit_states(rows, in_parts(whole, groups, lone), features)
    false_alarms = job.config.anomaly.false_alarms
    threshold = threshold_of(fitted.held_out, false_alarms) * margin_for(count)
    states, scores = fitted.states.over(threshold), fitted.held_out / threshold
    flagged, differences = np.mean(scores > 1), fitted.differences
    if 0 < len(lone) < count / 2:  # they are the first to be doubted, so are shown as the others see them
        apart = np.isin(groups, lone)
        differences[apart] = fit_states(rows, whole, features).differences[apart]
        scores[apart] = (np.abs(differences[apart]) @ states.blended.T).max(axis=1)
    return states, HeldOut(
        false_alarms=false_alarms,
        count=len(rows),
        independent=(len(rows) + count) // 2,
        groups=count,
        flagged=flagged,
        lone=lone if count > 1 else [],
        suspects=list(pool.suspects(scores, differences)),
    )


def float_model(job: Job, states: States) -> keras.Model:
    inputs = keras.Input(job.plan.shape, name="image")
    score = distance(FloatGraph(), inputs, job.plan.shape[1], Features.planned(job.plan), states)
    return keras.Model(inputs, score, name="states")
