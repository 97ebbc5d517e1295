import io
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from pipeline.data.listing import open_source
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import noise

IMAGES = np.stack([noise(number) for number in range(4)])
NUMBERS = np.array([1, 0, 0, 1])
CLASSES = np.array(["dog", "cat"])


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    keys=st.sampled_from([("x", "y"), ("X_train", "y_train"), ("train_images", "train_labels")]),
    dtype=st.sampled_from(
        [np.asarray, lambda a: a / 255, lambda a: a.astype(">i4"), lambda a: a.astype("f2")]
    ),
    layout=st.sampled_from([np.asarray, np.asfortranarray, lambda a: a.transpose(0, 3, 1, 2)]),
    labels=st.sampled_from([NUMBERS, NUMBERS[:, None], np.eye(2)[NUMBERS], CLASSES[NUMBERS].astype("S")]),
    save=st.sampled_from([np.savez, np.savez_compressed]),
)
def test_arrays_in_any_usual_form_give_the_same_images(keys, dtype, layout, labels, save, tmp_path_factory):
    file = tmp_path_factory.mktemp("npz") / "data.npz"
    save(file, **{keys[0]: layout(dtype(IMAGES)), keys[1]: labels}, class_names=CLASSES)
    entries = scan(file).entries
    assert [entry.label for entry in entries] == ["cat", "dog", "dog", "cat"]
    with closing(open_source(file)) as source:
        assert np.array_equal([Image.open(io.BytesIO(source.read(entry.name))) for entry in entries], IMAGES)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"arr_0": IMAGES, "arr_1": NUMBERS}, "holds arr_0, arr_1"),
        ({"x": IMAGES, "y": NUMBERS[:3]}, "4 images in 'x' but 3 labels"),
        ({"x": IMAGES.reshape(4, -1), "y": NUMBERS}, r"shape \(4, 144\)"),
        ({"x": IMAGES / 127.5 - 1, "y": NUMBERS}, "not normalized"),
        ({"x": IMAGES, "y": NUMBERS / 2}, "whole number"),
        ({"x": IMAGES, "y": NUMBERS + 1, "classes": CLASSES}, "from 1 to 2"),
        ({"x": IMAGES, "y": NUMBERS.astype(object)}, "could run code"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(arrays, cause, tmp_path):
    np.savez(tmp_path / "data.npz", **arrays)
    with pytest.raises(Error, match=cause):
        scan(tmp_path / "data.npz")


@pytest.mark.parametrize(
    ("arrays", "note"),
    [
        ({"x_unseen": IMAGES, "y_unseen": NUMBERS}, "Left out arrays of data.npz: x_unseen, y_unseen."),
        ({"classes": ["dog", "cat", "fox"]}, "Left out classes that no image has: fox."),
        ({"y": np.arange(4), "classes": ["dog", "cat", "fox", "cat"]}, "for one class: cat."),
    ],
)
def test_arrays_that_are_unused_or_merged_are_named(arrays, note, tmp_path):
    np.savez(tmp_path / "data.npz", **{"x": IMAGES, "y": NUMBERS} | arrays)
    (found,) = scan(tmp_path / "data.npz").notes
    assert note in found
