import keras as keras3
import numpy as np
import pytest

from pipeline.backend.frameworks import keras
from pipeline.config.base import Call
from pipeline.training.callbacks import build_callbacks, check_callbacks
from stm32_export.errors import Error
from tests.pipeline.training import tiny


def calls(*entries):
    return [Call.model_validate(entry) for entry in entries]


@pytest.mark.parametrize(
    "base", [keras.callbacks.Callback, keras3.callbacks.Callback], ids=["keras2", "keras3"]
)
def test_a_callback_hears_every_event_and_can_resize_and_stop(base, tmp_path):
    loop, heard = tiny.loop(tmp_path, epochs=5, batch_size=30), []

    class Listener(base):
        def on_train_begin(self, logs=None):
            heard.append("begin")

        def on_epoch_begin(self, epoch, logs=None):
            heard.append(f"epoch {epoch}")

        def on_batch_end(self, batch, logs=None):
            heard.append(f"batch {batch}")
            assert self.model is loop.learner.model

        def on_epoch_end(self, epoch, logs=None):
            assert self.model is loop.learner.average.model
            assert self.model.optimizer is loop.learner.optimizer
            self.model.resolution, self.model.stop_training = (10, 14), epoch == 1

        def on_train_end(self, logs=None):
            heard.append(list(self.model.history.history["height"]))

    loop.fit(build_callbacks([], [Listener()]))
    assert heard == ["begin", "epoch 0", "batch 0", "batch 1", "epoch 1", "batch 0", "batch 1", [8, 10]]


def test_epoch_logs_are_means_weighted_by_batch_size(tmp_path):
    loop, sizes = tiny.loop(tmp_path, epochs=1, batch_size=40), []
    losses = iter([1.0, 4.0])
    loop.learner.step = lambda images, *_: sizes.append(len(images)) or {"loss": next(losses), "accuracy": 0}
    assert loop.fit().history[0]["loss"] == pytest.approx(2)
    assert sizes == [40, 20]


def test_keras_own_callbacks_and_hooks_work_from_the_config(tmp_path):
    hooks = tmp_path / "hooks.py"
    hooks.write_text("def on_epoch_end(epoch, logs, file):\n    open(file, 'w').write(str(epoch))\n")
    callbacks = build_callbacks(
        calls(
            {"ModelCheckpoint": {"filepath": str(tmp_path / "{epoch}.keras")}},
            {"ModelCheckpoint": {"filepath": str(tmp_path / "last.h5")}},
            {"TensorBoard": {"log_dir": str(tmp_path / "board"), "histogram_freq": 1}},
            "TerminateOnNaN",
            {f"{hooks}:on_epoch_end": {"file": str(tmp_path / "epoch.txt")}},
        ),
        [keras3.callbacks.LearningRateScheduler(lambda epoch, rate: 0.05 / (epoch + 1))],
    )
    loop = tiny.loop(tmp_path, epochs=2, schedule={"warmup": 0.5}, checkpoint={"keep": "last"})
    history = loop.fit(callbacks).history

    assert [row["learning_rate"] for row in history] == pytest.approx([0.05, 0.025])
    assert (tmp_path / "epoch.txt").read_text() == "1"
    for saved in ("2.keras", "last.h5"):
        assert tiny.same_weights(keras.models.load_model(tmp_path / saved), loop.learner.average.model)
    events = b"".join(file.read_bytes() for file in (tmp_path / "board/validation").iterdir())
    assert b"epoch_accuracy_live" in events


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("EarlyStoping", "Did you mean 'EarlyStopping'"),
        ({"EarlyStopping": {"patiense": 1}}, "'patience'"),
        ({"EarlyStopping": {"monitor": "val_acuracy"}}, "'val_accuracy'"),
    ],
)
def test_a_misspelt_callback_or_argument_is_refused_with_the_nearest_name(entry, message):
    with pytest.raises(Error, match=message):
        check_callbacks(calls(entry))


def test_a_function_that_is_not_named_for_a_hook_is_refused():
    with pytest.raises(Error, match="on_epoch_end"):
        build_callbacks([], [np.mean])


def test_the_scored_weights_ship_whatever_a_callback_restores_or_logs(tmp_path):
    def on_epoch_end(epoch, logs):
        logs["confusion"] = np.eye(2)

    stopper = keras3.callbacks.EarlyStopping(
        "val_accuracy", min_delta=1, patience=2, restore_best_weights=True
    )
    loop = tiny.loop(tmp_path, epochs=4, checkpoint={"keep": "last"})
    state = loop.fit(build_callbacks([], [stopper, on_epoch_end]))
    assert state.kept["epoch"] == 3
    loss, _ = loop.learner.score_average(loop.validation.images, loop.validation.truth)
    assert loss == state.history[-1]["val_loss"]
