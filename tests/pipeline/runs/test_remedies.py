"""Every piece of advice, typed as a user would type it, gives a plan that fits."""

import json
import re

import pytest

from pipeline.backend.frameworks import keras
from pipeline.data.listing import Dataset
from pipeline.runs.settings import Options, Settings
from pipeline.tasks.learnt import LearntTask
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.commands import write_photos
from tests.pipeline.inputs.signal.made import write_whistles
from tests.pipeline.making import make_plan

QVGA = {"size": [240, 320], "format": "rgb565_le"}


@pytest.fixture(scope="module", autouse=True)
def each_model_converted_once():
    made, untrained_tflite = {}, LearntTask.untrained_tflite

    def remembered(task, config, plan, model):
        if repr(plan) not in made:
            made[repr(plan)] = untrained_tflite(task, config, plan, model)
        return made[repr(plan)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LearntTask, "untrained_tflite", remembered)
        yield


@pytest.fixture
def photos(tmp_path):
    return write_photos(tmp_path / "photos", size=(24, 24))


def advice_followed(data, **sections):
    """The keys of each piece of advice."""
    dataset, file = Dataset(scan(data)), data.parent / "config.yaml"
    file.write_text(json.dumps(sections))
    settings = Settings().updated(Options.parse(file))
    with pytest.raises(Error, match="does not fit") as refusal:
        make_plan(settings.config(), dataset)
    advice = re.findall(r"(?m)^  - .*?: (.*)$", str(refusal.value))
    for words in advice:
        make_plan(settings.updated(Options.parse(settings=words)).config(), dataset)
    return [" ".join(re.findall(r"(\S+)=", words)) for words in advice]


def leaving(ram_kib):
    return {"board": "NUCLEO-F401RE", "reserve": {"ram_kib": 96 - ram_kib}}


def test_a_named_model(photos):
    assert advice_followed(photos, model={"name": "resnet8"}, target=leaving(10)) == [
        *("model.name", "model.width", "input.size"),
        *("target.reserve.ram_kib", "target.board"),
    ]


def test_a_model_file_of_one_size_is_offered_no_other_size_or_width(photos):
    layers = [keras.Input((80, 80, 3)), keras.layers.AveragePooling2D(20), keras.layers.Flatten()]
    keras.Sequential([*layers, keras.layers.Dense(2)]).save(photos.parent / "mine.keras")
    model = {"file": "mine.keras", "input_range": [0, 1]}
    advice = advice_followed(photos, model=model, target=leaving(10))
    assert advice == ["model.file model.input_range", "target.reserve.ram_kib", "target.board"]


def test_auto_is_not_advised_where_it_is_in_force(photos):
    board = {"core": "m0plus", "mhz": 48, "flash_kib": 32, "ram_kib": 1}
    assert advice_followed(photos, target={"board": board}) == ["target.board"]


def test_a_whole_frame_is_refused_before_training_and_rows_come_first(photos):
    advice = advice_followed(photos, target={"board": "NUCLEO-F411RE", "camera": QVGA})
    assert advice == ["target.camera.feed", "target.board"]


def test_where_rows_are_not_enough_they_go_with_the_rest(photos):
    advice = advice_followed(photos, model={"name": "resnet8"}, target=leaving(12) | {"camera": QVGA})
    assert "target.camera.feed model.width" in advice
    assert "target.camera.feed" not in advice


def test_a_stream_that_is_too_slow(tmp_path):
    write_whistles(tmp_path / "sounds", each=4)
    board = {"core": "m4", "mhz": 4, "flash_kib": 512, "ram_kib": 96}
    advice = advice_followed(
        tmp_path / "sounds", model={"width": 0.25}, stream={"hop_ms": 20}, target={"board": board}
    )
    assert advice[0] == "stream.hop_ms"
    assert advice[-1] == "target.board"
    assert not any("reserve" in keys or "input.size" in keys for keys in advice)
