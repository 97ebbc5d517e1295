"""`train` and `quantize`, through the real command."""

import csv
import json
import shutil
import signal

import numpy as np
import pytest

from pipeline.backend.frameworks import keras
from pipeline.data.store import load_split
from tests.commands import TINYKILN, call, write_photos

CONFIG = """
data: {path: photos}
input: {size: [24, 32]}
model: {name: resnet8, width: 0.25, dropout: 0.2}
augment: {transforms: [HorizontalFlip, {"mine.py:noise": {levels: 60}}], mixup: 0.2}
train: {epochs: 8, batch_size: 8, callbacks: ["mine.py:on_batch_end"]}
quantize: {epochs: 40}
"""
MINE = """
import os, signal

def noise(images, context, levels):
    if context.step == 60 and os.getenv("DIE") == "quantize":  # `train` has fewer steps
        os.kill(os.getpid(), signal.SIGKILL)
    return images // 2 + context.rng.integers(levels, size=images.shape, dtype="uint8")

steps = 0

def on_batch_end(batch, logs):
    global steps
    steps += 1
    if steps == 14 and os.getenv("DIE") == "train":
        os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("training")
    write_photos(home / "photos", classes=("a", "b", "c"), count=12, size=(24, 32))
    (home / "config.yaml").write_text(CONFIG)
    (home / "mine.py").write_text(MINE)
    call(*TINYKILN, "export-tflite", "--config=config.yaml", "--run=alone", cwd=home)
    return home


def results(run, stage):
    return json.loads((run / stage / "stage.json").read_text())["results"]


def test_a_run_killed_twice_ends_in_the_same_bytes_and_does_not_start_over(home):
    command = [*TINYKILN, "export-tflite", "--config=config.yaml", "--run=killed"]
    call(*command, cwd=home, status=-signal.SIGKILL, DIE="train")
    second = call(*command, cwd=home, status=-signal.SIGKILL, DIE="quantize").stdout
    third = call(*command, cwd=home).stdout
    assert "train: going on from step 12" in second and "train: epoch 1/" not in second
    assert "quantize: going on from step 5" in third and "quantize: epoch 1/" not in third
    for file in ("quantize/qat.tflite", "export-tflite/model.tflite"):
        assert (home / "killed" / file).read_bytes() == (home / "alone" / file).read_bytes()


def test_the_saved_model_reproduces_the_reported_scores(home):
    run = home / "alone"
    val = load_split(run / "data", "val")
    scores = keras.models.load_model(run / "train/model.keras")(np.array(val.images)).numpy()
    with (run / "train/history.csv").open() as file:
        row = list(csv.DictReader(file))[results(run, "train")["best_epoch"] - 1]
    assert (row["height"], row["width"]) == ("24", "32")
    assert np.mean(scores.argmax(axis=1) == val.labels) == float(row["val_accuracy"])
    assert -np.log(scores[np.arange(len(scores)), val.labels]).mean() == pytest.approx(
        float(row["val_loss"]), abs=1e-4
    )


def test_with_a_ruinous_rate_ptq_ships_and_the_user_is_told(home):
    shutil.copytree(home / "alone", home / "ruined")
    settings = "--set=quantize.learning_rate=1", "--set=quantize.epochs=2"
    said = call(*TINYKILN, "export-tflite", "--run=ruined", *settings, cwd=home).stdout
    run = home / "ruined"
    assert "PTQ ships" in said and "train: epoch" not in said
    assert results(run, "quantize")["divergence"]["qat"] > results(run, "quantize")["divergence"]["ptq"]
    assert (run / "export-tflite/model.tflite").read_bytes() == (run / "quantize/ptq.tflite").read_bytes()


def test_a_trained_model_that_fine_tuning_makes_worse_stays_as_it_came(home):
    original = home / "alone/train/model.keras"
    settings = [f"model.file={original}", "train.epochs=1", "train.optimizer={name: sgd, learning_rate: 50}"]
    options = [f"--set={setting}" for setting in [*settings, "train.checkpoint.keep=best"]]
    said = call(*TINYKILN, "train", "--data=photos", "--run=tuned", *options, cwd=home).stdout
    assert "stay unchanged" in said
    images = np.array(load_split(home / "alone/data", "val").images)
    before, after = (
        keras.models.load_model(file)(images) for file in (original, home / "tuned/train/model.keras")
    )
    assert after.numpy() == pytest.approx(before.numpy(), abs=1e-6)
