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
    confusion, per_class = by_class(
        np.array([0, 1, 1]), np.array([0, 0, 1]), ["a", "b", "c"], np.array([True, False, True])
    )
    assert confusion == [[1, 1, 0], [0, 1, 0], [0, 0, 0]]
    rows = [(row.label, row.images, row.recall, row.precision, row.sure) for row in per_class]
    assert rows == [("a", 2, 0.5, 1, 0.5), ("b", 1, 1, 0.5, 1), ("c", 0, None, None, None)]


# By hand: 2 * (1 + 10) / 2^10, and 2 / 2^6.
@pytest.mark.parametrize(("won", "lost", "chance"), [(9, 1, 22 / 1024), (0, 6, 1 / 32), (4, 4, 1), (0, 0, 1)])
def test_the_chance_of_luck_is_the_two_sided_binomial(won, lost, chance):
    gains = np.array([1] * won + [-1] * lost + [0])
    assert chance_of_luck(gains, range(len(gains))) == pytest.approx(chance)


def test_a_group_gains_or_loses_as_a_whole():
    # Of the 8 ways to sign 3, 2 and 1, four give a sum as far from 0 as 3 + 2 - 1.
    assert chance_of_luck(np.array([1, 1, 1, 1, 1, -1]), list("aaabbc")) == 0.5


@pytest.mark.parametrize("right", [20, 17, 0])
def test_more_windows_of_the_same_recordings_tell_no_more(right):
    outcomes = np.arange(20) < right
    windows = accuracy(outcomes.repeat(50), np.ones(1000), np.arange(20).repeat(50))
    assert windows.interval == pytest.approx(accuracy(outcomes, np.ones(20)).interval)


@pytest.mark.parametrize(("alike", "widest"), [(2, 0.45), (20, 0.2), (2000, 0.1)])
def test_the_interval_holds_the_truth_19_times_in_20_however_people_differ(alike, widest):
    rng, people = np.random.default_rng(0), np.arange(12).repeat(60)
    rates = rng.beta(0.85 * alike, 0.15 * alike, (400, 12))
    found = np.array(
        [accuracy(rng.random(720) < one[people], np.ones(720), people).interval for one in rates]
    )
    assert np.mean((found[:, 0] <= 0.85) & (found[:, 1] >= 0.85)) > 0.92
    assert np.median(found[:, 1] - found[:, 0]) < widest
