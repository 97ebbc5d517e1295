"""`compare`, on runs whose outcomes are made by hand."""

from types import SimpleNamespace

import numpy as np

from pipeline.commands.compare import _data_differences, _difference
from pipeline.data.store import Origin
from pipeline.scoring.outcomes import Outcomes


def scored(name, classes, labels, scores, groups):
    labels, scores = np.array(labels), np.array(scores, float)
    samples = np.array([f"digest@{row}" for row in range(len(labels))])
    right = np.array(classes)[scores.argmax(axis=1)] == labels
    outcomes = Outcomes(samples, right, np.array(groups), labels, scores)
    return SimpleNamespace(name=name, classes=classes, outcomes=outcomes)


def test_thirty_windows_of_two_recordings_may_be_luck_and_thirty_recordings_are_not():
    def verdict(groups, only_seed=False):
        runs = (scored("r", ["a", "b"], ["a"] * 30, [scores] * 30, groups) for scores in ([0, 1], [1, 0]))
        return _difference(*runs, only_seed)

    assert "which may be luck (p = 0.5, counting their 2 recordings" in verdict(["x", "y"] * 15)
    assert "+100.0 points, more than luck" in verdict(range(30))
    assert "luck, since only the seed differs" in verdict(range(30), only_seed=True)


def test_a_dropped_class_is_no_gain():
    """The first run takes every `sit` for `stand`, which the second cannot say."""
    labels = ["sit"] * 10 + ["walk"] * 10
    first_scores = [[0.3, 0.6, 0.1]] * 10 + [[0, 0, 1]] * 10 + [[0, 1, 0]] * 5
    first = scored("all", ["sit", "stand", "walk"], labels + ["stand"] * 5, first_scores, range(25))
    other = scored("fewer", ["sit", "walk"], labels, [[1, 0]] * 10 + [[0, 1]] * 10, range(20))
    said = _difference(first, other, False)
    assert "20 test samples that they share, among the classes that both have" in said
    assert "0 more right and 0 more wrong, so +0.0 points" in said


def test_it_names_the_classes_people_and_files_that_only_one_run_has():
    def run(name, *files):
        origins = [Origin(file, file.split("/")[0], file.split("/")[1], digest=file) for file in files]
        return SimpleNamespace(name=name, classes=sorted({one.label for one in origins}), origins=origins)

    first, other = run("a", "sit/ann", "stand/ann"), run("b", "sit/ann", "sit/bob")
    assert list(_data_differences(first, other)) == [
        "The data differs: only a has the class stand; 1 file (stand/ann).",
        "The data differs: only b has the group bob; 1 file (sit/bob).",
    ]
    assert list(_data_differences(first, first)) == []
