import numpy as np
import pytest

from pipeline.config.base import Call
from pipeline.inputs.image.transforms import (
    Context,
    Transforms,
    check_transforms,
    default_transforms,
    try_transforms,
)
from stm32_export.errors import Error

COLOUR = np.random.default_rng(0).integers(0, 256, (200, 8, 12, 3), np.uint8)
GRAY = COLOUR[:4, ..., :1].copy()


def calls(*entries):
    return [Call.model_validate(entry) for entry in entries]


def context(strength=1.0, size=(8, 12)):
    return Context(step=7, epoch=2, size=size, strength=strength, rng=np.random.default_rng(0))


@pytest.mark.parametrize(
    "entry",
    [
        {"ChannelDropout": {"p": 1e-9}},
        {"OneOf": {"transforms": ["HorizontalFlip", {"ChannelDropout": {"p": 1e-9}}]}},
    ],
)
def test_a_rare_colour_transform_fails_on_gray_images_before_training(entry):
    try_transforms(calls(entry), COLOUR[:4], (8, 12))
    with pytest.raises(Error, match="gray"):
        try_transforms(calls(entry), GRAY, (8, 12))


@pytest.mark.parametrize(("size", "count"), [((8, 12), 100), ((8, 12), 50_000), ((96, 96), 100)])
@pytest.mark.parametrize("images", [GRAY, COLOUR[:4]], ids=["gray", "rgb"])
def test_the_defaults_suit_gray_and_colour(images, size, count):
    result = Transforms(default_transforms(size, count))(images, context(size=size))
    assert result.shape == (4, *size, images.shape[3])


@pytest.mark.parametrize(("strength", "share"), [(0, 0), (0.5, 0.4), (1, 0.8)])
def test_strength_multiplies_a_transforms_probability(strength, share):
    result = Transforms(calls({"HorizontalFlip": {"p": 0.8}}))(COLOUR, context(strength))
    assert (result == COLOUR[:, :, ::-1]).all(axis=(1, 2, 3)).mean() == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("HorizontalFlop", "Did you mean 'HorizontalFlip'"),
        ({"Rotate": {"limits": 5}}, "Did you mean 'limit'"),
        ({"OneOf": {"transforms": ["Blurr"]}}, "Did you mean 'Blur'"),
        ({"Blur": {"blur_limit": "a lot"}}, "blur_limit"),
        ({"Reframe": {"p": 2}}, "probability"),
        ({"Reframe": {"zoom": [2, 3]}}, "zoom"),
        ("RandomCrop", "height"),
    ],
)
def test_a_mistake_is_named(entry, message):
    with pytest.raises(Error, match=message):
        check_transforms(calls(entry))


def test_a_transform_that_scales_the_pixels_is_refused():
    with pytest.raises(Error, match="Normalize gave a float32"):
        try_transforms(calls("Normalize"), COLOUR[:4], (8, 12))


def test_a_users_function_is_told_the_step_epoch_size_and_its_arguments(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text(
        "def stamp(images, context, mark):\n"
        "    images[:, 0, :5, 0] = context.step, context.epoch, *context.size, mark\n"
        "    return images\n"
        "def forgetful(images, context):\n"
        "    pass\n"
    )
    result = Transforms(calls("VerticalFlip", {f"{file}:stamp": {"mark": 99}}))(COLOUR, context(size=(6, 10)))
    assert result.shape == (200, 6, 10, 3)
    assert (result[:, 0, :5, 0] == [7, 2, 6, 10, 99]).all()
    with pytest.raises(Error, match="must return"):
        try_transforms(calls(f"{file}:forgetful"), COLOUR, (8, 12))
    with pytest.raises(Error, match="Did you mean 'stamp'"):
        check_transforms(calls(f"{file}:stomp"))


def test_a_rare_crop_that_is_too_large_after_the_one_before_fails_before_training():
    chain = calls({"Reframe": {"zoom": [0.5, 0.6]}}, {"RandomCrop": {"height": 7, "width": 7, "p": 1e-9}})
    with pytest.raises(Error, match="RandomCrop"):
        try_transforms(chain, COLOUR[:4], (8, 12))


def test_a_fault_in_a_users_function_names_its_line(tmp_path):
    (tmp_path / "mine.py").write_text("def broken(images, context):\n    return imags\n")
    with pytest.raises(Error, match=r"NameError.*in line 2\)\.$"):
        try_transforms(calls(f"{tmp_path}/mine.py:broken"), GRAY, (8, 12))
