"""`train` from weights that are trained already."""

import numpy as np

import tinykiln
from pipeline.backend.frameworks import keras
from pipeline.catalog.weights import IMAGENET
from pipeline.results.train import Trained
from pipeline.runs.run_folder import RunFolder
from stm32_export.files import file_digest
from tests.commands import write_photos


def train(tmp_path, settings):
    photos = write_photos(tmp_path / "photos", count=10, size=(16, 16))
    return RunFolder(tinykiln.run("train", data=photos, run=tmp_path / "run", set=settings)).results(Trained)


def test_imagenet_weights_come_from_the_users_folder_and_the_run_records_their_digest(tmp_path, monkeypatch):
    theirs = keras.applications.MobileNet((32, 32, 3), 0.25, include_top=False, weights=None)
    theirs.save_weights(file := tmp_path / IMAGENET["mobilenet_v1", 0.25].file)
    monkeypatch.setenv("TINYKILN_WEIGHTS", str(tmp_path))
    keys = {"name": "mobilenet_v1", "weights": "imagenet", "blocks": 2}
    trained = train(tmp_path, {"model": keys, "train.epochs": 2})
    model = keras.models.load_model(trained.model_file)
    assert (trained.weights_sha256, trained.val_accuracy) == (file_digest(file), 1)
    assert (model.get_layer("stem_conv").kernel.numpy() == 2 * theirs.get_layer("conv1").kernel.numpy()).all()
    assert all(layer.trainable for layer in model.layers)


def test_two_validation_photos_do_not_throw_fine_tuning_away(tmp_path):
    layers = [keras.layers.GlobalAvgPool2D(), keras.layers.Dense(2)]
    perfect = keras.Sequential([keras.Input((16, 16, 3)), *layers])
    perfect.set_weights([np.eye(3, 2) / 100, np.full(2, 0.1)])
    perfect.save(tmp_path / "mine.keras")
    # Only the first class counts, so training makes it wrong on the second.
    ruinous = {"epochs": 5, "class_weights": {"dog": 0}, "optimizer": {"learning_rate": 0.1}}
    trained = train(tmp_path, {"model.file": str(tmp_path / "mine.keras"), "train": ruinous})
    assert (trained.best_epoch, trained.val_accuracy, trained.trained_on_validation) == (5, 0.5, True)


def test_a_callback_that_watches_validation_has_those_photos_held_out(tmp_path):
    photos = write_photos(tmp_path / "photos", count=5, size=(8, 8))
    settings = {"model.name": "resnet8", "model.width": 0.25, "train.epochs": 1}
    callbacks = [keras.callbacks.EarlyStopping()]
    run = tinykiln.run("train", data=photos, run=tmp_path / "run", set=settings, callbacks=callbacks)
    assert not RunFolder(run).results(Trained).trained_on_validation
