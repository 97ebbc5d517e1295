import json
import sys
import zipfile

import keras as keras3
import numpy as np
import pytest

from pipeline.backend.frameworks import keras as keras2
from pipeline.backend.frameworks import tf, tfmot
from stm32_export.errors import Error
from tests.pipeline.models.importing.loading import load

either_keras = pytest.mark.parametrize("keras", [keras2, keras3], ids=["keras2", "keras3"])
either_format = pytest.mark.parametrize("suffix", ["keras", "h5"])
IMAGES = np.random.default_rng(1).integers(0, 256, (2, 4, 4, 3)).astype(np.float32)


def around(keras, *layers):
    return keras.Sequential([keras.Input((4, 4, 3)), *layers, keras.layers.Flatten(), keras.layers.Dense(2)])


@either_keras
@either_format
def test_a_lambda_is_refused_before_it_runs(keras, suffix, tmp_path):
    mark, file = tmp_path / "ran", tmp_path / f"model.{suffix}"
    path = str(mark)
    touching = keras.layers.Lambda(lambda x: (open(path, "w").close(), x)[1], name="mine")  # noqa: PTH123
    around(keras, keras.Sequential([touching])).save(file)
    mark.unlink()  # building the model ran it

    with pytest.raises(Error, match="'mine' holds Python code"):
        load(file, 2)
    assert not mark.exists()


@either_keras
def test_a_module_that_the_file_names_is_not_imported(keras, tmp_path, monkeypatch):
    (tmp_path / "my_layers.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    around(keras, keras.layers.Dense(3, name="mine")).save(tmp_path / "stock.keras")
    with (
        zipfile.ZipFile(tmp_path / "stock.keras") as stock,
        zipfile.ZipFile(tmp_path / "m.keras", "w") as edited,
    ):
        config = json.loads(stock.read("config.json"))
        config["config"]["layers"][1]["module"] = "my_layers"
        for name in stock.namelist():
            edited.writestr(name, json.dumps(config) if name == "config.json" else stock.read(name))

    with pytest.raises(Error, match="'mine' uses the custom class Dense"):
        load(tmp_path / "m.keras", 2)
    assert "my_layers" not in sys.modules


@either_keras
@either_format
def test_an_unknown_layer_is_refused_by_name(keras, suffix, tmp_path):
    around(keras, keras.layers.LayerNormalization(name="norm")).save(tmp_path / f"model.{suffix}")
    with pytest.raises(Error, match="'norm' uses the class LayerNormalization"):
        load(tmp_path / f"model.{suffix}", 2)


def test_an_unknown_tensorflow_function_is_refused(tmp_path):
    image = keras2.Input((4, 4, 3))
    keras2.Model(image, tf.sin(image)).save(tmp_path / "model.h5")
    with pytest.raises(Error, match=r"calls tf\.math\.sin"):
        load(tmp_path / "model.h5", 2)


@either_keras
def test_a_custom_loss_is_no_obstacle_even_in_a_nested_model(keras, tmp_path):
    def my_loss(labels, outputs):
        return outputs

    inner = keras.Sequential([keras.Input((4, 4, 3)), keras.layers.Conv2D(2, 1)])
    outer = around(keras, inner)
    for model in (inner, outer):
        model.compile("adam", my_loss)
    outer.save(tmp_path / "model.keras")
    assert load(tmp_path / "model.keras", 2).model.output_shape == (None, 2)


def test_an_h5_file_named_keras_loads(tmp_path):
    """TensorFlow wrote these until 2.13."""
    around(keras2).save(tmp_path / "model.h5")
    assert load((tmp_path / "model.h5").rename(tmp_path / "model.keras"), 2).model.output_shape == (None, 2)


@either_format
def test_a_file_cut_short_is_named(suffix, tmp_path):
    file = tmp_path / f"model.{suffix}"
    around(keras3).save(file)
    file.write_bytes(file.read_bytes()[:3000])
    with pytest.raises(Error, match=rf"model\.{suffix}.*model\.save"):
        load(file, 2)


def test_what_is_not_a_model_is_explained(tmp_path):
    around(keras3).save_weights(tmp_path / "only.weights.h5")
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("cat.jpg", "")
    (tmp_path / "cloned.h5").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    messages = {
        "cloned.h5": "Git LFS pointer.*git lfs pull",
        "only.weights.h5": "weights but no model",
        "photos.zip": "not a Keras",
    }
    for name, message in messages.items():
        with pytest.raises(Error, match=message):
            load(tmp_path / name, 2)


def test_operators_in_a_keras_3_h5_file_load(tmp_path):
    image = keras3.Input((4, 4, 3))
    x = keras3.ops.relu6(keras3.layers.Conv2D(3, 1)(2 * (image / 255) - np.float32([0.4, 0.5, 0.6])) + 3)
    x = keras3.layers.Add()([x, keras3.ops.relu(x * x)])
    original = keras3.Model(image, keras3.layers.Dense(2)(keras3.layers.Flatten()(x)))
    original.save(tmp_path / "model.h5")
    np.testing.assert_allclose(load(tmp_path / "model.h5", 2).model(IMAGES), original(IMAGES), atol=1e-3)


@either_format
def test_pruning_wrappers_are_taken_off_and_their_masks_applied(suffix, tmp_path):
    model = tfmot.sparsity.keras.prune_low_magnitude(around(keras2, keras2.layers.Conv2D(2, 1, name="conv")))
    _, mask, _ = model.layers[0].pruning_vars[0]
    mask.assign(np.float32([[[[1, 0], [0, 1], [1, 0]]]]))
    model.save(tmp_path / f"model.{suffix}")
    imported = load(tmp_path / f"model.{suffix}", 2)
    assert np.count_nonzero(imported.model.get_layer("conv").kernel) == 3
    np.testing.assert_allclose(imported.model(IMAGES), model(IMAGES), atol=1e-3)


def test_the_toolkits_other_wrappers_are_refused_with_their_own_fix(tmp_path):
    tfmot.quantization.keras.quantize_model(around(keras2)).save(tmp_path / "model.h5")
    with pytest.raises(Error, match="float model from before quantize_model"):
        load(tmp_path / "model.h5", 2)
