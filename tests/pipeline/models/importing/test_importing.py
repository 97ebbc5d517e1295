import os
import random

import keras as keras3
import numpy as np
import pytest

from pipeline.backend.frameworks import keras as keras2
from pipeline.backend.frameworks import tf
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.models.forms import deployed, resized, takes
from pipeline.models.importing import translation
from pipeline.models.zoo.build import build
from pipeline.tasks.listing import scan
from stm32_export.errors import Error
from tests.pipeline.data.samples import class_folders, write
from tests.pipeline.making import make_plan
from tests.pipeline.models.importing.loading import load

either_keras = pytest.mark.parametrize("keras", [keras2, keras3], ids=["keras2", "keras3"])
either_format = pytest.mark.parametrize("suffix", ["keras", "h5"])
IMAGES = np.random.default_rng(1).integers(0, 256, (5, 12, 16, 3)).astype(np.float32)


@pytest.fixture
def save(tmp_path):
    def save(model, suffix="keras"):
        model.save(tmp_path / f"model.{suffix}")
        return tmp_path / f"model.{suffix}"

    return save


def as_if_trained(model):
    rng = np.random.default_rng(0)
    for layer in model.layers:
        if hasattr(layer, "layers"):
            as_if_trained(layer)
        elif type(layer).__name__.endswith(("Conv2D", "Dense", "BatchNormalization")):
            layer.set_weights([w + rng.uniform(-0.2, 0.2, w.shape) for w in layer.get_weights()])
    return model


def small(keras, *head, shape=(12, 16, 3)):
    layers = keras.layers
    body = [layers.Conv2D(4, 3, name="conv"), layers.BatchNormalization(name="bn"), layers.ReLU()]
    return keras.Sequential([keras.Input(shape), layers.Rescaling(1 / 255), *body, *head])


def classifier(keras, outputs=3, activation="softmax"):
    layers = keras.layers
    pool, hidden = layers.GlobalAveragePooling2D(), layers.Dense(6, "relu", name="hidden")
    return small(keras, pool, hidden, layers.Dropout(0.5), layers.Dense(outputs, activation, name="out"))


def scores(imported, images=IMAGES):
    return tf.nn.softmax(imported.model(images)).numpy()


def frozen(model):
    return [layer.name for layer in model.layers if layer.weights and not layer.trainable]


@either_keras
@either_format
def test_nested_models_become_one_flat_model_with_the_same_outputs(keras, suffix, save, capsys):
    layers = keras.layers
    x = features = keras.Input((12, 16, 4))
    x = layers.SeparableConv2D(4, 3, padding="same", activation="relu", name="scores")(x)
    x = layers.Add()([features, layers.BatchNormalization()(x)])
    x = layers.Concatenate()([x, layers.LeakyReLU(0.1)(layers.DepthwiseConv2D(3, padding="same")(x))])
    inner = keras.Model(features, layers.MaxPooling2D()(x))
    middle = keras.Sequential([keras.Input((12, 16, 3)), layers.Conv2D(4, 1, name="conv"), inner])
    image = keras.Input((12, 16, 3))
    x = layers.GlobalMaxPooling2D()(middle(layers.RandomFlip(name="flip")(image), training=False))
    original = as_if_trained(keras.Model(image, layers.Dense(3, "softmax", name="scores")(x)))

    imported = load(save(original, suffix), 3, input_range=(-1, 1))

    np.testing.assert_allclose(scores(imported), original(IMAGES / 127.5 - 1, training=False), atol=1e-5)
    assert not any(isinstance(layer, keras2.Model) for layer in imported.model.layers)
    assert (imported.size, imported.channels, imported.fixed_size) == ((12, 16), 3, False)
    assert (imported.pretrained, imported.head) == (True, ())
    assert deployed(imported.model, (7, 9)).output_shape == (None, 3)
    assert any("'flip'" in note and "dropped" in note for note in imported.notes)
    assert capsys.readouterr().out == ""


@either_keras
def test_operators_and_activations_become_stock_layers(keras, save, tmp_path):
    layers = keras.layers
    image = keras.Input((12, 16, 3))
    x = layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[1.0, 2.0, 3.0])(image / 127.5 - 1.0)
    x = layers.Conv2D(4, 1, activation=tf.nn.relu6)(x)
    x = x * layers.ReLU(6.0)(x + 3.0) * (1 / 6) + (1.0 - x)
    for activation in [
        "hard_sigmoid",
        "swish",
        tf.nn.leaky_relu,
        "hard_swish" if keras is keras3 else "tanh",
    ]:
        x = layers.Conv2D(4, 1, activation=activation)(x)
    x = layers.Dense(4, activation=layers.LeakyReLU(0.4))(layers.GlobalAveragePooling2D()(x))
    original = as_if_trained(keras.Model(image, layers.Dense(3)(x)))

    deployed(load(save(original), 3).model, (12, 16)).save(tmp_path / "deployed.keras")

    reloaded = keras2.models.load_model(tmp_path / "deployed.keras")
    np.testing.assert_allclose(reloaded(IMAGES), tf.nn.softmax(original(IMAGES)), atol=1e-5)


def test_a_wrong_conversion_is_refused(save, monkeypatch):
    file = save(as_if_trained(small(keras3, keras3.layers.Activation("hard_sigmoid"))))
    monkeypatch.setattr(translation, "is_keras2", lambda layer: True)
    with pytest.raises(Error, match="outputs differ"):
        load(file, 3)


@either_keras
def test_constraints_and_regularizers_survive(keras, save):
    dense = keras.layers.Dense(3, kernel_constraint=keras.constraints.MaxNorm(0.5), bias_regularizer="l2")
    layer = load(save(small(keras, keras.layers.Flatten(), dense)), 3).model.layers[-1]
    assert layer.kernel_constraint.max_value == 0.5
    assert layer.bias_regularizer.l2 == pytest.approx(0.01)


def test_a_flatten_fixes_the_size_unless_it_follows_global_pooling(save):
    layers = keras3.layers
    flat = load(save(small(keras3, layers.Flatten(), layers.Dense(3))), 3)
    assert flat.fixed_size and flat.model.input_shape == (None, 12, 16, 3)
    head = [layers.GlobalAveragePooling2D(keepdims=True), layers.Conv2D(3, 1), layers.Flatten()]
    pooled = load(save(small(keras3, *head)), 3)
    assert not pooled.fixed_size and not pooled.head
    assert takes(pooled.model, (3, 40)) and not takes(pooled.model, (2, 40))


@either_keras
def test_a_resizing_layer_gives_the_size(keras, save):
    layers = keras.layers
    body = [layers.Resizing(12, 16), layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(3, "softmax")]
    original = keras.Sequential([keras.Input((30, 30, 3)), *body])
    imported = load(save(original), 3)
    assert imported.size == (12, 16)
    np.testing.assert_allclose(scores(imported), body[3](IMAGES.reshape(5, -1) / 255), atol=1e-5)


def test_an_input_without_a_channel_axis_is_gray(save):
    original = keras3.Sequential([keras3.Input((12, 16)), keras3.layers.Flatten(), keras3.layers.Dense(3)])
    imported = load(save(original), 3)
    np.testing.assert_allclose(imported.model(IMAGES[..., :1]), original(IMAGES[..., 0]), atol=1e-3)


@pytest.mark.parametrize(("classes", "head"), [(5, "auto"), (3, "new")])
def test_a_new_head_replaces_the_last_layer_only(classes, head, save):
    original = as_if_trained(classifier(keras3))
    imported = load(save(original), classes, head=head)
    assert (imported.pretrained, imported.head) == (True, ("new_logits",))
    assert imported.model.output_shape == (None, classes)
    assert [layer.name for layer in imported.model.layers if layer.weights] == [
        "conv",
        "bn",
        "hidden",
        "new_logits",
    ]
    np.testing.assert_array_equal(
        imported.model.get_layer("hidden").kernel, original.get_layer("hidden").kernel
    )


@pytest.mark.parametrize("pooled", [False, True])
def test_a_backbone_keeps_every_layer_and_gets_a_head(pooled, save):
    imported = load(
        save(small(keras3, *[keras3.layers.GlobalAveragePooling2D()] * pooled, shape=(None, None, 3))), 3
    )
    assert [layer.name for layer in imported.model.layers if layer.weights] == ["conv", "bn", "new_logits"]
    assert imported.size is None and scores(imported).shape == (5, 3)


@pytest.mark.parametrize("activation", ["sigmoid", None])
def test_one_output_serves_two_classes(activation, save):
    original = as_if_trained(classifier(keras3, 1, activation))
    imported = load(save(original), 2)
    second = original(IMAGES) if activation else tf.sigmoid(original(IMAGES))
    assert not imported.head
    np.testing.assert_allclose(scores(imported), np.hstack([1 - second, second]), atol=1e-6)


@pytest.mark.parametrize(("dropout", "rates"), [(0, [0.5]), (0.1, [0.1])])
def test_dropout_replaces_the_files_own(dropout, rates, save):
    model = load(save(classifier(keras3)), 3, dropout=dropout).model
    assert [layer.rate for layer in model.layers if hasattr(layer, "rate")] == rates


@pytest.mark.parametrize(
    ("freeze", "expected"),
    [
        (None, ["bn"]),
        (0, []),
        (2, ["conv"]),
        ("hidden", ["conv", "bn", "hidden"]),
        ("backbone", ["conv", "bn"]),
    ],
)
def test_freeze(freeze, expected, save):
    original = classifier(keras3)
    original.get_layer("bn").trainable = False
    assert frozen(resized(load(save(original), 3, freeze=freeze).model, (8, 8))) == expected


def test_a_nested_model_is_frozen_by_name_and_its_batchnorm_stays_in_inference_mode(save):
    base = as_if_trained(small(keras3))
    original = keras3.Sequential(
        [keras3.Input((12, 16, 3)), base, keras3.layers.Flatten(), keras3.layers.Dense(3)]
    )
    model = load(save(original), 3, freeze=base.name).model
    assert frozen(model) == ["conv", "bn"]
    np.testing.assert_allclose(model(IMAGES, training=True), original(IMAGES), atol=1e-4)


@pytest.mark.parametrize(
    ("freeze", "message"),
    [("hiden", "Did you mean 'hidden'"), (99, "has 8 layers"), ("out", "nothing to train")],
)
def test_a_wrong_freeze_is_explained(freeze, message, save):
    with pytest.raises(Error, match=message):
        load(save(classifier(keras3)), 3, freeze=freeze)


@pytest.mark.parametrize(("batchnorm", "bias"), [(True, False), (False, True), (False, False)])
def test_trained_weights_are_told_from_fresh_ones(batchnorm, bias, save):
    layers = keras2.layers
    keras2.utils.set_random_seed(0)
    body = [layers.Conv2D(8, 3, use_bias=bias), *[layers.BatchNormalization()] * batchnorm, layers.Flatten()]
    model = keras2.Sequential([keras2.Input((12, 16, 3)), *body, layers.Dense(3, "softmax", use_bias=bias)])
    model(IMAGES, training=True)  # moves BatchNorm's statistics, and learns nothing
    assert not load(save(model), 3).pretrained
    model.compile("adam", "sparse_categorical_crossentropy", run_eagerly=True)
    for _ in range(3):
        model.train_on_batch(IMAGES / 255, np.array([0, 1, 2, 0, 1]))
    assert load(save(model), 3).pretrained


def test_an_untrained_head_on_a_trained_backbone_counts_as_new(save):
    original = classifier(keras3)
    as_if_trained(keras3.Sequential(original.layers[:3]))
    imported = load(save(original), 3)
    assert (imported.pretrained, imported.head) == (True, ("hidden", "out"))


def test_an_earlier_runs_model_loads_at_any_size_and_again_after_that(save):
    first = deployed(as_if_trained(build("resnet8", 3, 3, width=0.25, dropout=0.1)), (12, 16))
    kept = load(save(first), 3)
    np.testing.assert_allclose(scores(kept), first(IMAGES), atol=1e-5)
    assert (kept.size, kept.fixed_size, kept.pretrained) == ((12, 16), False, True)
    second = deployed(load(save(first), 4).model, (8, 8))
    assert load(save(second), 5).model.output_shape == (None, 5)


def test_the_callers_process_is_left_as_it_was(save):
    file = save(classifier(keras3))
    number = int(keras3.layers.Dropout(0.5).name.rpartition("_")[2])
    keras3.config.set_dtype_policy("mixed_float16")
    try:
        before = dict(os.environ), random.getstate(), tf.keras.Model
        load(file, 3)
        assert (dict(os.environ), random.getstate(), tf.keras.Model) == before
        assert keras3.config.dtype_policy().name == "mixed_float16"
        assert keras3.layers.Dropout(0.5).name == f"dropout_{number + 1}"
    finally:
        keras3.config.set_dtype_policy("float32")


@either_keras
def test_a_mixed_precision_model_becomes_float32(keras, save):
    half = keras.layers.Conv2D(4, 1, dtype="mixed_float16")
    model = load(save(small(keras, half)), 3).model
    assert {layer.compute_dtype for layer in model.layers} == {"float32"}


@pytest.mark.parametrize(
    ("shape", "message"), [((192,), r"input is \(192,\)"), ((8, 8, 4), "1 or 3 channels")]
)
def test_an_input_that_is_no_image_is_refused(shape, message, save):
    with pytest.raises(Error, match=message):
        load(save(keras3.Sequential([keras3.Input(shape), keras3.layers.Dense(3)])), 3)


def test_two_outputs_are_refused(save):
    image = keras3.Input((8, 8, 3))
    with pytest.raises(Error, match="2 outputs"):
        load(save(keras3.Model(image, [keras3.layers.Dense(3)(image) for _ in range(2)])), 3)


@pytest.mark.parametrize(("white", "advice"), [(1, "[0, 1] or [-1, 1]"), (255, "[0, 255]")])
def test_an_input_range_that_the_model_was_not_trained_on_is_pointed_out(white, advice, save):
    body = [keras3.layers.Conv2D(4, 3), keras3.layers.BatchNormalization(momentum=0.0)]
    original = as_if_trained(keras3.Sequential([keras3.Input((12, 16, 3)), *body]))
    original(IMAGES / 255 * white, training=True)
    file = save(original)
    assert not any("input_range" in note for note in load(file, 3, input_range=(0, white)).notes)
    assert any(advice in note for note in load(file, 3, input_range=(0, 256 - white)).notes)
    if white == 1:
        with pytest.raises(Error, match=r"Set model\.input_range, most likely to \[0, 1\]"):
            load(file, 3)


@either_keras
def test_layers_that_do_nothing_at_inference_are_no_obstacle(keras, save):
    layers = keras.layers
    idle = [layers.AlphaDropout(0.2), layers.ActivityRegularization(l2=0.1)]
    model = as_if_trained(small(keras, layers.GlobalAveragePooling2D(), *idle, layers.Dense(3, "softmax")))
    assert np.allclose(scores(load(save(model), 3)), model(IMAGES), atol=1e-5)


@either_keras
def test_an_elu_is_refused_by_name_before_any_training(keras, save, tmp_path):
    layers = keras.layers
    curved = [layers.ELU(name="seep"), layers.Conv2D(2, 1, activation="elu", name="drip")]
    config = Config(model={"file": save(small(keras, *curved))})
    with pytest.raises(Error, match=r"'seep' \(ELU\): .*\n.*'drip_activation' \(Activation\)"):
        make_plan(config, Dataset(scan(write(tmp_path / "photos", class_folders(cat=1, dog=1)))))
