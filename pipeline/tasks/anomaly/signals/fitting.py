"""Finds the states, and how far from them a recording that was not seen may lie."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist

from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.states import States, most_states
from stm32_export.frontends.log_mel.bands import LEVEL_DB

MOST_FOLDS = 12

_MOST_CLUSTERED = 2000
_DEVIATIONS = 3  # a view's limit lies so many above its mean
_LEAST_LIMIT = 1.5  # times the features' floors

_PARTS = 5  # of a recording that is held out by time
_MOST_COMPARED = 50, 2000  # windows of one recording, and of the others
# No other recording is like one that lies this many times farther from them than from itself, and this many
# decibels. Among few recordings half of that will do, since each is then likely to be a state of its own.
_LONE_RATIO, _LONE_DB, _FEW_RECORDINGS = 4, 2, 5


@dataclass(frozen=True)
class Fitted:
    states: States
    held_out: np.ndarray  # each window's score, by states and limits that its fold had no part in
    differences: np.ndarray  # and its features less those of the nearest of them


def lone_groups(rows: np.ndarray, groups: np.ndarray) -> list[str]:
    """Held out whole, the only recording of a state would raise the threshold over every fault."""
    names, counts = np.unique(groups, return_counts=True)
    if len(names) == 1:
        return names.tolist()
    strictness, lone = 1 if len(names) >= _FEW_RECORDINGS else 0.5, []
    for name in names[counts >= _PARTS].tolist():
        if is_unlike(rows[groups == name], rows[groups != name], strictness):
            lone.append(name)
    return lone


def is_unlike(own: np.ndarray, others: np.ndarray, strictness: float = 1) -> bool:
    """Whether a recording's typical window lies much farther from the others than from its own."""
    own, others = map(_some, (own, others), _MOST_COMPARED)
    within = np.median(_apart_db(*np.array_split(own, 2)))
    return bool(np.median(_apart_db(own, others)) > strictness * max(_LONE_DB, _LONE_RATIO * within))


def in_parts(folds: np.ndarray, groups: np.ndarray, lone: list[str]) -> np.ndarray:
    """The same folds, with each lone recording spread over several of them by time."""
    folds = folds.copy()
    for name in lone:
        count = np.count_nonzero(groups == name)
        folds[groups == name] = (folds[groups == name] + np.arange(count) * _PARTS // count) % MOST_FOLDS
    return folds


def rare_windows(rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Those of a state that no other fold has, such as the one minute in which the machine was off."""
    apart = np.zeros(len(rows))
    for fold in np.unique(folds):
        apart[folds == fold] = _apart_db(rows[folds == fold], _some(rows[folds != fold], _MOST_COMPARED[1]))
    return apart > max(_LONE_DB, _LONE_RATIO * np.median(apart))


def with_rare_spread(folds: np.ndarray, rare: np.ndarray) -> np.ndarray:
    """They are dealt to all folds, in pairs since neighbours overlap. So a mere bump is still held out."""
    return np.where(rare, (np.cumsum(rare) - 1) // 2 % MOST_FOLDS, folds)


def fit_states(rows: np.ndarray, folds: np.ndarray, features: Features) -> Fitted:
    """The weights come from how each fold differs from the others' states, since new recordings will too."""
    spread = np.hypot(rows.std(axis=0), features.floors)
    centres = {fold: _centres(rows[folds != fold], spread, features) for fold in np.unique(folds)}
    differences, held_out = np.zeros(rows.shape), np.zeros(len(rows))
    for fold, others in centres.items():
        own = rows[folds == fold]
        differences[folds == fold] = own - others[vq(own / spread, others / spread)[0]]
    for fold, others in centres.items():
        states = _weighed(others, differences[folds != fold], features)
        held_out[folds == fold] = states.scores(rows[folds == fold])
    states = _weighed(_centres(rows, spread, features), differences, features)
    return Fitted(states, held_out, differences)


def _centres(rows: np.ndarray, spread: np.ndarray, features: Features) -> np.ndarray:
    """By Ward's clustering, as on the chip. Unlike k-means, it owes nothing to a seed."""
    rows = _some(rows, _MOST_CLUSTERED)
    count = min(most_states(features), len(rows) // 2)
    members = fcluster(linkage(rows / spread, "ward"), count, "maxclust") if count else np.zeros(len(rows))
    return np.rint([rows[members == state].mean(axis=0) for state in np.unique(members)])


def _weighed(centres: np.ndarray, differences: np.ndarray, features: Features) -> States:
    sizes = np.abs(differences)
    weights = features.views / np.hypot(sizes.mean(axis=0), features.floors / 2)
    distances = sizes @ weights.T
    limits = distances.mean(axis=0) + _DEVIATIONS * distances.std(axis=0)
    weights /= np.maximum(limits, _LEAST_LIMIT * weights @ features.floors)[:, None]
    return States(centres, weights, weights @ sizes.mean(axis=0))


def _some(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: -(-len(rows) // most)]


def _apart_db(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The mean difference of each row's features from those of the nearest other."""
    return LEVEL_DB * cdist(rows, others, "cityblock").min(axis=1) / rows.shape[1]
