import pytest

from pipeline.backend.frameworks import keras
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset, scan
from pipeline.inputs.image.choosing import make_plan
from stm32_export.errors import Error
from tests.commands import write_photos


@pytest.fixture
def listing(tmp_path):
    return Dataset(scan(write_photos(tmp_path / "photos", size=(70, 90))))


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
