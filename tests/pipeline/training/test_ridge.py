import numpy as np
import pytest

from pipeline.training.ridge import classifier, regress, softmax


@pytest.mark.parametrize("features", [3, 40])
def test_held_out_answers_are_those_of_a_fit_without_that_row(features, monkeypatch):
    monkeypatch.setattr("pipeline.training.ridge._PENALTIES", np.array([0.05]))
    rng = np.random.default_rng(0)
    x, y, weights = rng.normal(2, 1, (12, features)), rng.normal(size=(12, 2)), rng.uniform(1, 3, 12)
    weights /= weights.mean()
    penalty = 5 * np.average(np.square(x - np.average(x, 0, weights)), 0, weights).mean()
    design, ridge = np.c_[x, np.ones(12)], np.diag([penalty] * features + [0])
    held_out = regress(x, y, weights).held_out
    for row in range(12):
        others = design.T * weights * (np.arange(12) != row)
        assert held_out[row] == pytest.approx(
            design[row] @ np.linalg.solve(others @ design + ridge, others @ y)
        )


def test_a_classifier_is_sure_where_the_features_tell_and_unsure_where_they_do_not():
    rng, labels = np.random.default_rng(0), np.arange(60) % 3
    noise, targets = rng.normal(size=(120, 30)), np.eye(3)[labels]
    telling = noise + 4 * np.eye(30)[np.tile(labels, 2)]
    assert softmax(classifier(telling[:60], targets)(telling[60:]))[np.arange(60), labels].mean() > 0.85
    assert softmax(classifier(noise[:60], targets)(noise[60:])).max(axis=1).mean() < 0.5


def test_features_that_never_vary_give_the_mean():
    assert regress(np.ones((4, 3)), np.arange(4.0)[:, None])(np.zeros((1, 3))) == pytest.approx(1.5)
