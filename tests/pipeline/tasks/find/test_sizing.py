import numpy as np
import pytest

from pipeline.config.schema import Config
from pipeline.runs.plan import Plan
from pipeline.tasks.find.sizing import candidates, doubts
from pipeline.tasks.find.view import in_photo, in_view
from pipeline.tasks.table import with_defaults_of
from stm32_export.errors import Error
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.sensor import Sensor

DESCRIBED = Plan(["bug"], (480, 640), "rgb", None, 1, False, False)


def row_of(side, apart, count=3):
    """Square objects of so many pixels, in a photo of 640 by 480."""
    return [np.array([(x / 640, 0, (x + side) / 640, side / 480, 0) for x in np.arange(count) * apart])]


def first_size(photos, board="NUCLEO-H743ZI2"):
    return candidates(Config.model_validate({"target": {"board": board}}), DESCRIBED, photos)[0].size


def test_the_input_grows_for_small_or_close_objects_and_shrinks_for_large_ones():
    assert first_size(row_of(80, 200)) == (128, 160)
    assert first_size(row_of(25, 200)) == first_size(row_of(80, 30)) == (192, 256)
    assert first_size(row_of(400, 0, count=1)) == (96, 128)
    assert first_size(row_of(25, 200), "NUCLEO-F401RE") == (128, 176)  # 66 KiB of its 72


def test_objects_too_small_or_too_close_are_warned_of_with_a_size_that_would_do():
    assert not list(doubts(row_of(80, 200), (128, 160), ["bug"]))
    (small,) = doubts(row_of(12, 200), (128, 160), ["bug"])
    assert "'bug' is only 3.1 pixels" in small and "input.crop" in small and "input.size=[416, 528]" in small
    (close,) = doubts(row_of(40, 20), (128, 160), ["bug"])
    assert "100% of the objects lie within 6 pixels" in close and "input.size=[320, 384]" in close


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"input": {"size": [100, 120]}}, r"multiples of 16, such as \[96, 128\]"),
        ({"model": {"name": "resnet8"}}, "auto or mobilenet_v2"),
        ({"model": {"name": "mobilenet_v2", "blocks": 17}}, "from 7 to 13"),
    ],
)
def test_a_model_that_cannot_give_a_grid_is_refused(keys, cause):
    with pytest.raises(Error, match=cause):
        candidates(Config.model_validate(keys), DESCRIBED, row_of(80, 200))


def test_an_unset_resize_sees_the_whole_frame_and_a_set_one_is_kept():
    cropping = Config.model_validate({"input": {"resize": "crop"}})
    assert with_defaults_of("find", "image", Config()).input.resize == "stretch"
    assert with_defaults_of("find", "image", cropping).input.resize == "crop"
    assert with_defaults_of("classify", "image", Config()).input.resize == "crop"


def test_boxes_follow_a_crop_and_padding_and_those_out_of_view_are_dropped():
    # The right half of a photo of 200 by 100 is a square, which is padded to 64 by 32.
    camera, photo = Camera((32, 64, 3), "pad", Sensor((50, 200), "rgb888"), (0.5, 0, 1, 1)), (100, 200)
    boxes = np.array([[0.75, 0.5, 1, 0.75, 0], [0.4, 0, 0.55, 1, 0], [0.45, 0.25, 0.75, 0.5, 1]])
    seen = in_view(boxes, photo, camera.lay_out(photo), (32, 64))
    np.testing.assert_allclose(seen, [[0.5, 0.5, 0.75, 0.75, 0], [0.25, 0.25, 0.5, 0.5, 1]])
    assert in_photo(seen[:1, :2], camera.lay_out(photo), (32, 64)).tolist() == [[150, 50]]
    # This camera's part is twice as wide as it is high, so it shows the middle rows and needs no padding.
    sensed = in_view(boxes, photo, camera.lay_out(photo, sensed=True), (32, 64))
    np.testing.assert_allclose(sensed, [[0.5, 0.5, 1, 1, 0], [0, 0, 0.5, 0.5, 1]])
