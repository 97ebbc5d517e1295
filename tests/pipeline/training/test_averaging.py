import numpy as np
import pytest

from pipeline.backend.frameworks import keras
from stm32_export.frontends.camera.resizing import resize
from tests.pipeline.training import tiny

LAST = {"keep": "last"}


def kernel(model):
    return model.get_layer("conv").kernel.numpy()


def fit_recording_kernels(loop):
    kernels = []
    record = keras.callbacks.LambdaCallback(
        on_train_batch_end=lambda *_: kernels.append(kernel(loop.learner.model))
    )
    loop.fit([record])
    return kernels


@pytest.fixture(scope="module")
def short_run(tmp_path_factory):
    """60 images and 30 steps, the first half at half the size."""
    folder, optimizer = tmp_path_factory.mktemp("run"), {"name": "adam", "learning_rate": 0.05}
    loop = tiny.loop(folder, epochs=10, batch_size=20, optimizer=optimizer, checkpoint=LAST)
    return loop, loop.fit()


def test_batchnorm_statistics_are_those_of_the_averaged_weights_at_the_deployed_size(short_run):
    model = short_run[0].learner.average.model
    features = keras.Model(model.input, model.get_layer("conv").output)(tiny.photos(600, seed=7)[0]).numpy()
    _, _, mean, variance = model.get_layer("norm").get_weights()
    assert mean == pytest.approx(features.mean(axis=(0, 1, 2)), abs=0.01)
    assert variance == pytest.approx(features.var(axis=(0, 1, 2)), rel=0.05)


def test_on_small_data_inference_scores_as_training_mode_does(short_run):
    loop, state = short_run
    images, labels = loop.validation.images, loop.validation.truth
    copy = tiny.model()
    copy.set_weights(loop.learner.model.get_weights())
    in_training_mode = np.mean(copy(images, training=True).numpy().argmax(axis=1) == labels)
    assert in_training_mode > 0.9
    assert state.kept["val_accuracy"] == pytest.approx(in_training_mode, abs=0.05)
    assert state.kept["val_accuracy_live"] == pytest.approx(in_training_mode, abs=0.05)


def test_at_rate_zero_the_average_equals_the_weights(tmp_path):
    loop = tiny.loop(tmp_path, epochs=2, optimizer={"name": "sgd", "learning_rate": 0})
    loop.fit()
    assert np.array_equal(kernel(loop.learner.average.model), kernel(tiny.model()))


def test_even_a_slow_average_has_left_the_initial_weights_after_30_steps(tmp_path):
    loop = tiny.loop(tmp_path, epochs=10, batch_size=20, average={"decay": 0.9999}, checkpoint=LAST)
    loop.fit()
    average, live = kernel(loop.learner.average.model), kernel(loop.learner.model)
    assert 0 < np.linalg.norm(average - live) < 0.2 * np.linalg.norm(kernel(tiny.model()) - live)


@pytest.mark.parametrize(
    ("average", "last_steps"), [({"method": "swa", "start": 0.5}, 8), ({"method": "none"}, 1)]
)
def test_swa_is_the_plain_mean_of_the_last_steps_and_none_is_the_last(average, last_steps, tmp_path):
    loop = tiny.loop(tmp_path, average=average, checkpoint=LAST)
    kernels = fit_recording_kernels(loop)
    assert kernel(loop.learner.average.model) == pytest.approx(
        np.mean(kernels[-last_steps:], axis=0), abs=1e-6
    )


def test_saving_changes_training_only_with_copy_back(tmp_path):
    def trained(name, every_steps, copy_back):
        average, checkpoint = {"decay": 0.9, "copy_back": copy_back}, LAST | {"every_steps": every_steps}
        loop = tiny.loop(tmp_path / name, average=average, checkpoint=checkpoint)
        loop.fit()
        return loop.learner

    once, often, copied = trained("once", 1000, False), trained("often", 3, False), trained("copied", 3, True)
    assert tiny.same_weights(once.average.model, often.average.model)
    assert not np.allclose(kernel(once.model), kernel(copied.model))
    assert np.array_equal(kernel(copied.model), kernel(copied.average.model))


def test_the_kept_weights_are_those_that_scored_best_in_the_chosen_direction(tmp_path):
    loop = tiny.loop(tmp_path, checkpoint={"monitor": "val_loss", "mode": "max"})
    state = loop.fit()
    worst = max(state.history[2:], key=lambda row: row["val_loss"])
    assert state.kept["epoch"] == worst["epoch"] == 3  # the first at the deployed size
    loop.learner.average.model.save(tmp_path / "model.keras")
    logits = keras.models.load_model(tmp_path / "model.keras", compile=False)(loop.validation.images)
    loss = keras.losses.sparse_categorical_crossentropy(loop.validation.truth, logits, from_logits=True)
    assert np.mean(loss) == pytest.approx(worst["val_loss"], abs=1e-5)


def test_a_small_epoch_is_scored_at_its_size_and_what_ships_at_the_deployed_one(tmp_path):
    loop, seen = tiny.loop(tmp_path), []

    class Stop(keras.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            seen.append(self.model(resize(loop.validation.images, (8, 12), "stretch")))
            self.model.stop_training = True

    def loss(logits):
        return np.mean(keras.losses.sparse_categorical_crossentropy(loop.validation.truth, logits, True))

    state = loop.fit([Stop()])
    assert state.history[0]["val_loss"] == pytest.approx(loss(seen[0]), abs=1e-5)
    shipped = loop.learner.average.model(loop.validation.images)
    assert state.kept["val_loss"] == pytest.approx(loss(shipped), abs=1e-5)
