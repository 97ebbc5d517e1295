import keras as keras3
import numpy as np
import pytest

from pipeline.backend.frameworks import keras as keras2
from pipeline.quantization.deployable import check_deployable
from stm32_export.errors import Error
from tests.pipeline.models.importing.loading import load

SERIES = np.random.default_rng(1).integers(0, 256, (3, 40, 6)).astype(np.float32)


def saved(model, folder):
    rng = np.random.default_rng(0)
    model.set_weights([w + rng.uniform(-0.2, 0.2, w.shape) for w in model.get_weights()])
    model.save(folder / "model.keras")
    return folder / "model.keras"


@pytest.mark.parametrize("keras", [keras2, keras3], ids=["keras2", "keras3"])
def test_one_dimensional_layers_give_the_same_outputs_on_one_row(keras, tmp_path):
    layers = keras.layers
    x = series = keras.Input((40, 6))
    limit = keras.constraints.MaxNorm(9, axis=[0, 1])
    for layer in (
        layers.Rescaling(1 / 255),
        layers.Conv1D(4, 3, padding="causal", dilation_rate=2, kernel_constraint=limit, name="causal"),
        layers.BatchNormalization(axis=2),
        layers.SeparableConv1D(4, 5, strides=2, padding="same", activation="relu"),
        layers.ZeroPadding1D((1, 2)),
        layers.DepthwiseConv1D(3, strides=2, depth_multiplier=2),
        layers.SpatialDropout1D(0.1),
    ):
        x = layer(x)
    x = layers.Concatenate(axis=2)([layers.MaxPooling1D()(x), layers.AveragePooling1D(2)(x)])
    x = layers.Add()([layers.GlobalAveragePooling1D()(x), layers.GlobalMaxPooling1D()(x)])
    original = keras.Model(series, layers.Dense(3)(x))

    imported = load(saved(original, tmp_path), 3, series=True)

    np.testing.assert_allclose(imported.model(SERIES[:, None]), original(SERIES), atol=1e-4)
    assert (imported.size, imported.channels, imported.fixed_size) == ((1, 40), 6, False)
    assert imported.pretrained and not imported.head
    assert imported.model.get_layer("causal").kernel_constraint.axis == [1, 2]
    check_deployable(imported.model)


@pytest.mark.parametrize(
    ("shape", "reshaped", "taken"),
    [((240,), (40, 6), (1, 240, 1)), ((40, 6), (20, 12), (1, 40, 6)), ((40, 6, 1), (40, 6), (40, 6, 1))],
)
def test_any_input_shape_takes_the_same_values_in_the_same_order(shape, reshaped, taken, tmp_path):
    layers = keras3.layers
    body = [layers.Reshape(reshaped), layers.Conv1D(2, 3, strides=2), layers.Flatten(), layers.Dense(3)]
    original = keras3.Sequential([keras3.Input(shape), *body])
    model = load(saved(original, tmp_path), 3, series=True).model
    assert model.input_shape[1:] == taken
    np.testing.assert_allclose(
        model(SERIES.reshape(3, *taken)), original(SERIES.reshape(3, *shape)), atol=0.01
    )


def test_a_backbone_of_any_length_gets_a_head_and_is_refused_for_images(tmp_path):
    file = saved(keras3.Sequential([keras3.Input((None, 6)), keras3.layers.Conv1D(4, 3, name="c")]), tmp_path)
    imported = load(file, 3, series=True)
    assert imported.size is None and imported.model(SERIES[:, None]).shape == (3, 3)
    with pytest.raises(Error, match="'c' is a Conv1D, which is for sound or motion"):
        load(file, 3)


def test_a_recurrent_layer_is_refused_by_name(tmp_path):
    model = keras3.Sequential([keras3.Input((40, 6)), keras3.layers.GRU(2, name="memory")])
    with pytest.raises(Error, match="'memory' uses the class GRU"):
        load(saved(model, tmp_path), 2, series=True)
