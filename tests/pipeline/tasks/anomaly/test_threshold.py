"""The threshold, the folds and AUROC."""

import numpy as np
import pytest

from pipeline.tasks.anomaly.scoring import auroc
from pipeline.tasks.anomaly.threshold import folds_of, rare_groups, threshold_of


@pytest.mark.parametrize(("share", "above"), [(0.01, 9), (0.05, 49), (0.5, 499)])
def test_no_more_than_the_share_lies_above(share, above):
    scores = np.arange(1.0, 1001)
    assert np.sum(scores > threshold_of(scores, share)) == above


def test_few_scores_give_fewer_false_alarms_than_their_highest_would():
    draws = np.random.default_rng(0).exponential(size=(500, 20))
    rates = [np.exp(-threshold_of(scores, 0.01)) for scores in draws]
    assert np.mean(rates) < 0.04 < np.exp(-draws.max(axis=1)).mean()


def test_a_group_stays_in_one_fold_beside_its_neighbours():
    assert folds_of(list("aabcdda"), 2).tolist() == [0, 0, 0, 1, 1, 1, 0]
    assert folds_of(list("ba"), 5).tolist() == [1, 0]


def test_auroc_counts_a_tie_as_half():
    assert auroc(np.array([1, 2]), np.array([2, 3])) == 3.5 / 4


def test_several_photos_far_above_the_rest_may_be_a_state_and_one_is_not():
    groups = np.array(list("abcdefghij"))
    assert rare_groups(np.array([1] * 7 + [5] * 3), groups) == list("hij")
    assert rare_groups(np.array([1] * 9 + [5]), groups) == []
