import numpy as np
import pytest
from pipeline.training.samples import class_weights

from pipeline.backend.frameworks import tf
from pipeline.training.loop import Diverged
from tests.pipeline.training import tiny

SGD = {"name": "sgd", "momentum": 0, "learning_rate": 1}
IMAGES, LABELS = tiny.photos(6)
TARGETS = np.eye(3, dtype=np.float32)[LABELS]


def undecided():
    network = tiny.model()
    network.get_layer("head").kernel.assign(np.zeros((8, 3)))
    return network


def test_class_weights_and_label_smoothing_shape_the_gradient(tmp_path):
    options = {"class_weights": np.array([3, 0, 0]), "label_smoothing": 0.3}
    learner = tiny.loop(tmp_path, undecided(), optimizer=SGD, learner=options).learner
    assert learner.step(IMAGES, TARGETS, 1, 1)["loss"] == pytest.approx(np.log(3))
    assert learner.model.get_layer("head").bias.numpy() == pytest.approx(np.array([0.8, 0.1, 0.1]) - 1 / 3)


def test_a_boosted_variable_takes_longer_steps(tmp_path):
    loop = tiny.loop(tmp_path, undecided(), optimizer=SGD)
    live, optimizer = loop.learner.model, loop.learner.optimizer
    bias = live.get_layer("head").bias
    learner = type(loop.learner)(live, undecided(), optimizer, seed=0, boosts=[(bias, 10)])
    learner.step(IMAGES[:1], TARGETS[:1], 1, 1)
    assert bias.numpy() == pytest.approx([20 / 3, -10 / 3, -10 / 3])


def test_dropout_masks_differ_from_step_to_step(tmp_path):
    learner = tiny.loop(tmp_path, tiny.model(dropout=0.5), optimizer=SGD | {"learning_rate": 0}).learner
    assert len({learner.step(IMAGES, TARGETS, 1, 1)["loss"] for _ in range(4)}) == 4


def test_a_loss_that_is_no_number_stops_the_run_with_advice(tmp_path):
    with pytest.raises(Diverged, match="learning_rate"):
        tiny.loop(tmp_path, optimizer=SGD | {"learning_rate": 1e30}).fit()


def test_class_weights_are_balanced_or_given_by_name():
    labels = np.array([0, 0, 0, 1])
    assert class_weights("balanced", ["a", "7"], labels) == pytest.approx([2 / 3, 2])
    assert class_weights({7: 5}, ["a", "7"], labels) == pytest.approx([1, 5])


def test_a_bfloat16_step_is_near_a_float32_one_and_leaves_no_option_behind(tmp_path):
    options = tf.config.optimizer.get_experimental_options()
    full, half = (
        tiny.loop(tmp_path, learner={"bfloat16": bfloat16}).learner.step(IMAGES, TARGETS, 1, 1)["loss"]
        for bfloat16 in (False, True)
    )
    assert half != full and half == pytest.approx(full, rel=0.02)
    assert tf.config.optimizer.get_experimental_options() == options
