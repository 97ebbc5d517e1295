"""The `train` stage for sound and motion."""

from collections import Counter

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.tasks.anomaly.float_graph import FloatGraph
from pipeline.tasks.anomaly.normal import Pool
from pipeline.tasks.anomaly.results import HeldOut
from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.fitting import (
    MOST_FOLDS,
    fit_states,
    in_parts,
    lone_groups,
    rare_windows,
    with_rare_spread,
)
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
    folds = in_parts(whole, groups, lone)
    rare = rare_windows(rows, folds)
    fitted = fit_states(rows, with_rare_spread(folds, rare), features)
    false_alarms = job.config.anomaly.false_alarms
    threshold = threshold_of(fitted.held_out, false_alarms) * margin_for(count)
    states, scores = fitted.states.over(threshold), fitted.held_out / threshold
    flagged, differences = np.mean(scores > 1), fitted.differences
    # These are the first to be doubted, so are shown as the others see them.
    for apart, without in ((rare, folds), (np.isin(groups, lone) & (len(lone) < count / 2), whole)):
        if apart.any():
            differences[apart] = fit_states(rows, without, features).differences[apart]
            scores[apart] = (np.abs(differences[apart]) @ states.blended.T).max(axis=1)
    return states, HeldOut(
        false_alarms=false_alarms,
        count=len(rows),
        independent=(len(rows) + count) // 2,
        groups=count,
        flagged=flagged,
        lone=lone if count > 1 else [],
        rare=[name for name, windows in Counter(groups[rare].tolist()).items() if windows >= _FEWEST_WINDOWS],
        suspects=list(pool.suspects(scores, differences)),
    )


def float_model(job: Job, states: States) -> keras.Model:
    inputs = keras.Input(job.plan.shape, name="image")
    score = distance(FloatGraph(), inputs, job.plan.shape[1], Features.planned(job.plan), states)
    return keras.Model(inputs, score, name="states")
