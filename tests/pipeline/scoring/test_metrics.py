import numpy as np
import pytest

from pipeline.scoring.metrics import accuracy, chance_of_luck
from pipeline.tasks.classify.scoring import by_class


# Worked from the quadratic (p - share)^2 = 1.96^2 p (1 - p) / images.
@pytest.mark.parametrize(("right", "images", "interval"), [(81, 263, [0.2553, 0.3662]), (0, 20, [0, 0.1611])])
def test_the_interval_is_wilsons(right, images, interval):
    scored = accuracy(np.arange(images) < right, np.ones(images))
    assert dict(scored) == {"accuracy": right / images, "interval": pytest.approx(interval, abs=1e-4)}


def test_rows_are_true_classes_and_an_empty_one_has_no_score():
    confusion, per_class = by_class(np.array([0, 1, 1]), np.array([0, 0, 1]), ["a", "b", "c"])
    assert confusion == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]
    rows = [(row.label, row.images, row.recall, row.precision) for row in per_class]
    assert rows == [("a", 2, 0.5, 1), ("b", 1, 1, 0.5), ("c", 0, None, None)]


# By hand: 2 * (1 + 10) / 2^10, and 2 / 2^6.
@pytest.mark.parametrize(("won", "lost", "chance"), [(9, 1, 22 / 1024), (0, 6, 1 / 32), (4, 4, 1), (0, 0, 1)])
def test_the_chance_of_luck_is_the_two_sided_binomial(won, lost, chance):
    assert chance_of_luck(won, lost) == pytest.approx(chance)
