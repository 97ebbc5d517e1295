import numpy as np
import pytest

from pipeline.backend.frameworks import keras, tf
from pipeline.tasks.classify.class_weights import class_weights
from pipeline.training.checkpoint import Diverged
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.learner import Learner
from tests.pipeline.training import tiny

SGD = {"name": "sgd", "momentum": 0, "learning_rate": 1}
IMAGES, LABELS = tiny.photos(6)
TARGETS = np.eye(3, dtype=np.float32)[LABELS]


def undecided():
    network = tiny.model()
    network.get_layer("head").kernel.assign(np.zeros((8, 3)))
    return network


def test_class_weights_and_label_smoothing_shape_the_gradient(tmp_path):
    objective = CrossEntropy(label_smoothing=0.3, class_weights=np.array([3, 0, 0]))
    learner = tiny.loop(tmp_path, undecided(), optimizer=SGD, objective=objective).learner
    assert learner.step(IMAGES, TARGETS, 1, 1)["loss"] == pytest.approx(np.log(3))
    assert learner.model.get_layer("head").bias.numpy() == pytest.approx(np.array([0.8, 0.1, 0.1]) - 1 / 3)


def test_a_boosted_variable_takes_longer_steps(tmp_path):
    loop = tiny.loop(tmp_path, undecided(), optimizer=SGD)
    live, optimizer = loop.learner.model, loop.learner.optimizer
    bias = live.get_layer("head").bias
    learner = Learner(live, undecided(), optimizer, CrossEntropy(), seed=0, boosts=[(bias, 10)])
    learner.step(IMAGES[:1], TARGETS[:1], 1, 1)
    assert bias.numpy() == pytest.approx([20 / 3, -10 / 3, -10 / 3])


def test_a_boosted_variable_keeps_its_constraint(tmp_path):
    def network():
        model = tiny.model(bias_constraint=keras.constraints.NonNeg())
        model.get_layer("norm").trainable = False
        model.get_layer("conv").bias.assign(np.full(8, 0.01))
        return model

    learner = tiny.loop(tmp_path, network(), optimizer=SGD | {"learning_rate": 0.01}).learner
    bias = learner.model.get_layer("conv").bias
    boosted = Learner(
        learner.model, network(), learner.optimizer, CrossEntropy(), seed=0, boosts=[(bias, 1000)]
    )
    boosted.step(IMAGES[:1], TARGETS[:1], 1, 1)
    assert bias.numpy().min() == 0 and bias.numpy().max() > 0.1


def test_towers_take_the_step_of_one_device(tmp_path, monkeypatch):
    def stepped(towers):
        monkeypatch.setattr("pipeline.training.learner.tower_count", lambda batch_size: towers)
        network = tiny.model(kernel_regularizer="l2")
        network.get_layer("norm").trainable = False  # or each tower has statistics of its own
        learner = tiny.loop(tmp_path, network, optimizer=SGD).learner
        learner.expect(5, steps=1)
        logs = learner.step(IMAGES[:5], TARGETS[:5], 1, 1)
        return [*logs.values(), *learner.model.get_layer("conv").kernel.numpy().flat]

    assert stepped(3) == pytest.approx(stepped(1), abs=1e-5)


def test_the_answers_of_a_model_to_imitate_replace_the_labels(tmp_path):
    sure = undecided()
    sure.get_layer("head").bias.assign(np.log([0.7, 0.2, 0.1]))
    learner = tiny.loop(tmp_path, undecided(), optimizer=SGD, learner={"imitate": sure}).learner
    learner.step(IMAGES, TARGETS, 1, 1)
    assert learner.model.get_layer("head").bias.numpy() == pytest.approx(np.array([0.7, 0.2, 0.1]) - 1 / 3)


def test_a_side_loss_reads_a_layer_and_the_columns_after_the_classes():
    class Offset:
        layer, variables = "head", [tf.Variable(0.0)]

        def __call__(self, features, wanted):
            return (features[:, 0] + self.variables[0] - wanted[:, 0]) ** 2 / 2

    side = Offset()
    learner = Learner(
        undecided(), undecided(), keras.optimizers.SGD(1.0), CrossEntropy(side_loss=side), seed=0
    )
    learner.step(IMAGES, np.column_stack([TARGETS, np.full(6, 5, "f")]), 1, 1)
    assert side.variables[0].numpy() == pytest.approx(5)
    assert learner.model.get_layer("head").bias.numpy() == pytest.approx([5, 0, 0], abs=1e-6)
    assert any(variable is side.variables[0] for variable in learner.variables)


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


def test_validation_never_lets_none_of_these_win_as_the_test_does_not():
    outputs = np.log([[0.3, 0.1, 0.6], [0.1, 0.2, 0.7]])
    assert CrossEntropy(classes=2).score(outputs, np.array([0, 0]))[1] == 0.5
