import shutil

import numpy as np
import pytest

from pipeline.backend.frameworks import keras
from pipeline.models.importing.order_check import better_order, check_order
from stm32_export.errors import Error
from tests.pipeline.models.importing.loading import load

CLASSES = ["lime green paint", "navy", "rust"]
LABELS = np.arange(30) % 3
IMAGES = np.broadcast_to(np.uint8([[0, 200, 0], [0, 0, 200], [200, 0, 0]])[LABELS, None, None], (30, 2, 2, 3))


def save_by_channel(file, *after):
    """Its outputs are the red, the green and the blue of an image."""
    dense = keras.layers.Dense(3)
    model = keras.Sequential([keras.Input((2, 2, 3)), keras.layers.GlobalAveragePooling2D(), dense, *after])
    dense.set_weights([np.eye(3), np.full(3, 0.1)])
    model.save(file)
    return file


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return save_by_channel(tmp_path_factory.mktemp("model") / "model.h5", keras.layers.Softmax())


@pytest.fixture
def file(original, tmp_path):
    return shutil.copy(original, tmp_path)


def answers(imported):
    return imported.model(IMAGES[:3].astype(np.float32)).numpy().argmax(axis=1).tolist()


@pytest.mark.parametrize(
    "text", ["rust\nlime green paint\nnavy", "\ufeff0 Rust\r\n1 Lime green p...\r\n2 Navy\r\n\r\n"]
)
def test_the_labels_beside_the_file_give_the_order(text, file, tmp_path):
    (tmp_path / "labels.txt").write_bytes(text.encode())
    imported = load(file, CLASSES)
    assert answers(imported) == [0, 1, 2]
    assert "in the order of labels.txt." in " ".join(imported.notes)


def test_the_key_wins_and_serves_a_head_that_ends_in_another_layer(tmp_path):
    file = save_by_channel(tmp_path / "model.h5", keras.layers.BatchNormalization())
    (tmp_path / "labels.txt").write_text("\n".join(CLASSES))
    assert answers(load(file, CLASSES, labels=["rust", "lime green paint", "navy"])) == [0, 1, 2]


def test_labels_of_other_classes_are_refused_in_the_key_and_named_in_the_file(file, tmp_path):
    with pytest.raises(Error, match=r"model\.labels lacks navy"):
        load(file, CLASSES, labels=["rust", "lime green paint", "blue"])
    (tmp_path / "labels.txt").write_text("0 Class 1\n1 Class 2\n2 Class 3\n")
    imported = load(file, CLASSES)
    assert answers(imported) == [1, 2, 0]
    assert "labels.txt beside it lacks lime green paint, navy, rust" in " ".join(imported.notes)


@pytest.mark.parametrize("labels", [None, ["navy", "rust", "lime green paint"]])
def test_a_permuted_confusion_matrix_gives_the_labels_that_mend_it(labels, file, capsys):
    with pytest.raises(
        Error, match=r'0 of 30 .* 30 with model\.labels=\["rust", "lime green paint", "navy"\]'
    ):
        check_order(load(file, CLASSES, labels=labels), CLASSES, IMAGES, LABELS, refuse=True)
    mended = load(file, CLASSES, labels=["rust", "lime green paint", "navy"])
    check_order(mended, CLASSES, IMAGES, LABELS, refuse=True)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("confusion", "order"),
    [
        ([[50, 0, 0], [0, 1, 9], [0, 9, 1]], [0, 2, 1]),
        ([[45, 55], [55, 45]], None),
        ([[20, 20], [0, 0]], None),
        ([[0, 2], [2, 0]], None),
    ],
    ids=["one pair swapped", "guessing", "always one answer", "too few"],
)
def test_only_a_plain_permutation_counts(confusion, order):
    assert better_order(np.array(confusion)) == order
