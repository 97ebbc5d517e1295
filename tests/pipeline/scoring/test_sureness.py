import numpy as np
import pytest

from pipeline.tasks.classify.answer import ClassAnswer
from pipeline.tasks.classify.sureness import (
    are_sure,
    choose_threshold,
    coverage_curve,
    default_threshold,
    least_score,
)

CONFIDENCE = np.arange(101) / 100


# With the 14 least confident wrong, 4 wrong among the 91 from 0.1 up is the first share under 5%.
@pytest.mark.parametrize(("wrong", "threshold"), [(0, 0.05), (14, 0.1), (60, 0.2)])
def test_the_threshold_aims_at_95_percent_right_but_leaves_5_to_20_percent_unsure(wrong, threshold):
    assert choose_threshold(CONFIDENCE, np.arange(101) >= wrong) == threshold


def test_the_default_threshold_is_lower_with_negatives():
    found = [default_threshold(classes, negatives) for classes in (2, 6) for negatives in (False, True)]
    assert found == pytest.approx([0.7, 0.65, 0.5, 5 / 12])


def test_a_threshold_becomes_the_least_score_that_reaches_it():
    assert [least_score(share) for share in (0, 0.5, 0.501, 1)] == [-128, 0, 1, 127]


def test_none_of_these_makes_even_a_confident_answer_unsure():
    scores = np.array([[128, 32, 96], [128, 97, 31], [63, 62, 1]]) / 256
    assert are_sure(ClassAnswer(("a", "b"), least_score(0.25), True), scores).tolist() == [False, True, False]


def test_the_curve_counts_only_answers_that_could_be_sure():
    curve = coverage_curve(np.array([0.3, 0.7, 0.9]), np.array([True, True, False]), np.array([0, 1, 1]))
    points = [(point.answered, point.accuracy) for point in (curve[0], curve[25], curve[40])]
    assert points == [(2 / 3, 0.5), (1 / 3, 1), (0, None)]
