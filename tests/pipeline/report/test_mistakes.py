import io
from urllib.request import urlopen

import numpy as np
from PIL import Image

from pipeline.data.store import Split
from pipeline.inputs.kind import Exhibit
from pipeline.tasks.classify.mistakes import matrix_classes, worst_mistakes


def mistakes(labels, scores):
    images = np.arange(len(labels), dtype=np.uint8).repeat(6).reshape(-1, 2, 3, 1)
    test = Split(images, np.array(labels), [f"{number}.png" for number in range(len(labels))])
    return worst_mistakes(test, scores, ["cat", "dog"], lambda row: Exhibit(images[row], b"RIFF%d" % row))


def test_wrong_answers_come_surest_first_each_with_its_own_picture():
    scores = np.array([[0.4, 0.6], [0.99, 0.01], [0.9, 0.1]])
    found = mistakes([0, 0, 1], scores)
    described = [(mistake.file, mistake.label, mistake.answer, mistake.confidence) for mistake in found]
    assert described == [("2.png", "dog", "cat", 0.9), ("0.png", "cat", "dog", 0.6)]
    assert np.array_equal(Image.open(io.BytesIO(urlopen(found[0].picture).read())), np.full((2, 3), 2))
    assert urlopen(found[0].sound).read() == b"RIFF2"


def test_one_class_cannot_crowd_out_the_others():
    scores = np.array([[0.01, 0.99]] * 30 + [[0.6, 0.4]])
    found = mistakes([0] * 30 + [1], scores)
    assert [mistake.label for mistake in found] == ["cat"] * 11 + ["dog"]


def test_of_many_classes_the_matrix_keeps_those_that_are_mixed_up():
    confusion = np.eye(100, dtype=int)
    confusion[70, 90] = 5
    shown = matrix_classes(confusion.tolist())
    assert len(shown) == 24
    assert shown[-2:] == [70, 90]
