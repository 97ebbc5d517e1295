from dataclasses import replace

import pytest

from pipeline.backend.frameworks import keras
from pipeline.cache import Cache
from pipeline.catalog.weights import DINOV2, IMAGENET
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.planning import planner
from pipeline.tasks.learnt import LearntTask
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.commands import write_photos
from tests.pipeline.making import make_plan


@pytest.fixture
def listing(tmp_path):
    return Dataset(scan(write_photos(tmp_path / "photos", size=(70, 90))))


@pytest.fixture
def fetched(monkeypatch):
    """Every weights file can be had. These are the ones that were asked for."""
    asked = []
    monkeypatch.setattr(planner, "fetch", asked.append)
    return asked


def saved(tmp_path, *layers):
    model = keras.Sequential(
        [keras.Input((10, 14, 1)), keras.layers.Conv2D(2, 5), *layers, keras.layers.Dense(2)]
    )
    model.save(tmp_path / "mine.keras")
    return {"file": tmp_path / "mine.keras"}


def test_a_file_gives_its_own_size_and_colour_and_refuses_others(tmp_path, listing):
    model = saved(tmp_path, keras.layers.Flatten())
    plan = make_plan(Config(model=model), listing)
    assert (plan.shape, plan.fixed_size, plan.model) == ((10, 14, 1), True, None)
    with pytest.raises(Error, match=r"runs only at \[10, 14\]"):
        make_plan(Config(model=model, input={"size": [14, 10]}), listing)
    with pytest.raises(Error, match="takes gray images"):
        make_plan(Config(model=model, input={"color": "rgb"}), listing)


def test_a_file_with_global_pooling_takes_any_size_that_its_kernels_fit(tmp_path, listing):
    model = saved(tmp_path, keras.layers.GlobalAveragePooling2D())
    assert make_plan(Config(model=model, input={"size": [20, 8]}), listing).size == (20, 8)
    with pytest.raises(Error, match=r"Set a larger input\.size"):
        make_plan(Config(model=model, input={"size": 4}), listing)


def test_only_a_named_board_refuses_a_model(listing):
    keys = {"model": {"name": "resnet8"}, "input": {"size": 128}}
    assert make_plan(Config(**keys), listing).size == (128, 128)
    with pytest.raises(Error, match="does not fit the NUCLEO-F401RE"):
        make_plan(Config(**keys, target={"board": "NUCLEO-F401RE"}), listing)


def test_auto_chooses_a_smaller_input_when_the_application_leaves_little_ram(listing):
    # The 96 KiB board has 10 KiB left, and a 64x64 RGB input alone is 12 KiB.
    plan = make_plan(Config(target={"board": "NUCLEO-F401RE", "reserve": {"ram_kib": 86}}), listing)
    assert plan.size[0] * plan.size[1] * 3 < 10 * 1024


def test_a_time_limit_that_nothing_meets_gives_the_smallest_model_and_says_so(listing, capsys):
    plan = make_plan(Config(target={"max_ms": 0.01}), listing)
    assert (plan.size, plan.width) == ((24, 24), 0.25)
    assert "No model is within target.max_ms=0.01" in capsys.readouterr().out


def test_more_photos_have_no_candidate_built_again_but_another_board_does(tmp_path, monkeypatch, capsys):
    def plan(count, board="NUCLEO-F401RE"):
        photos = Dataset(scan(write_photos(tmp_path / str(count), count=count, size=(16, 16))))
        return make_plan(Config(target={"board": board}), photos, Cache(tmp_path / "cache"))

    first = plan(4)
    assert f"{first.title}, on 16x16 rgb: suits" in capsys.readouterr().out
    monkeypatch.setattr(LearntTask, "untrained_tflite", lambda *given: 1 / 0)
    assert plan(5) == first
    with pytest.raises(ZeroDivisionError):
        plan(6, "NUCLEO-L476RG")


def test_auto_gives_photos_a_pretrained_model_and_a_teacher(listing, fetched):
    plan = make_plan(Config(target={"board": "NUCLEO-F401RE"}, input={"color": "gray"}), listing)
    assert (plan.pretrained, plan.teacher, plan.lacks, plan.shape) == (True, "dinov2-small", (), (70, 90, 1))
    assert fetched == [IMAGENET[plan.model, plan.width], DINOV2]


def test_a_named_model_gets_no_download_unless_the_config_asks(listing, fetched):
    named = {"name": "mobilenet_v1"}
    plan = make_plan(Config(model=named), listing)
    assert (plan.pretrained, plan.teacher, fetched) == (False, None, [])
    assert make_plan(Config(model=named | {"weights": "imagenet"}), listing).pretrained
    assert make_plan(Config(model=named, teacher={"name": "dinov2-small"}), listing).teacher
    assert make_plan(Config(model=named), replace(listing, unlabelled=listing.labelled)).teacher


def test_thumbnails_get_neither_weights_nor_a_teacher(tmp_path, fetched):
    plan = make_plan(Config(), Dataset(scan(write_photos(tmp_path / "small", size=(32, 32)))))
    assert (plan.model, plan.teacher, fetched) == ("kiln4", None, [])


def test_offline_auto_goes_on_from_scratch_and_says_what_it_lacks(listing, capsys):
    plan = make_plan(Config(), listing)
    assert (plan.model, plan.pretrained, plan.teacher, len(plan.lacks)) == ("kiln8", False, None, 2)
    assert sum("tinykiln download" in line for line in capsys.readouterr().out.splitlines()) == 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"model": {"name": "mobilenet_v2", "weights": "imagenet"}},
            "MobileNet v2 0.35 cannot be downloaded",
        ),
        ({"model": {"name": "kiln8"}, "teacher": {"name": "dinov2-small"}}, "DINOv2-small cannot be"),
        ({"data": {"unlabelled": "more"}, "teacher": {"name": "none"}}, "Only a teacher can use"),
        ({"input": {"window_ms": 500}}, "only for sound or motion"),
        ({"model": {"name": "temporal3"}}, "for sound and motion"),
    ],
)
def test_what_the_user_asked_for_and_cannot_have_is_refused(listing, keys, message):
    with pytest.raises(Error, match=message):
        make_plan(Config(**keys), listing)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"name": "kiln8", "weights": "imagenet"}, "ImageNet weights only for"),
        ({"name": "mobilenet_v2", "width": 0.75, "weights": "imagenet"}, "ImageNet weights only for"),
        ({"name": "mobilenet_v1", "blocks": 14}, "at most 13 for mobilenet_v1"),
        ({"blocks": 3}, "needs a MobileNet"),
        ({"file": "mine.keras", "weights": "imagenet"}, "only for a built-in model"),
    ],
)
def test_weights_and_blocks_that_do_not_exist_are_config_mistakes(keys, message):
    with pytest.raises(ValueError, match=message):
        Config(model=keys)
