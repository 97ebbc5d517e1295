import gc
import weakref

import numpy as np
import pytest
from pydantic import ValidationError

from pipeline.backend.frameworks import keras, tf
from pipeline.config.training import Optimizer
from pipeline.training.checkpoint import load_checkpoint
from pipeline.training.muon import Muon
from pipeline.training.optimizers import OPTIMIZERS, build_optimizer
from tests.pipeline.training import tiny

VARIANTS = [{"name": name} for name in OPTIMIZERS]
VARIANTS += [{"name": "sgd", "momentum": 0.8, "nesterov": True}, {"name": "adam", "amsgrad": True}]


@pytest.mark.parametrize("settings", VARIANTS, ids=lambda settings: "-".join(map(str, settings.values())))
def test_every_optimizer_keeps_the_contract(settings, tmp_path):
    def network():
        limits = keras.constraints
        return tiny.model(kernel_constraint=limits.MaxNorm(0.5, [0, 1, 2]), bias_constraint=limits.NonNeg())

    loop = tiny.loop(
        tmp_path,
        network(),
        images=300,
        batch_size=8,
        epochs=4,
        optimizer=settings,
        checkpoint={"keep": "last"},
    )
    state = loop.fit()
    optimizer = loop.learner.optimizer

    assert state.kept["val_accuracy"] > 0.9
    assert optimizer.iterations.numpy() == state.step == 4 * 38  # 37 batches of 8 and one of 4

    kernel, bias = loop.learner.model.get_layer("conv").get_weights()
    assert np.sqrt((kernel**2).sum(axis=(0, 1, 2))).max() <= 0.5 + 1e-6
    assert bias.min() >= 0

    assert type(optimizer).from_config(optimizer.get_config()).get_config() == optimizer.get_config()
    loaded = tiny.loop(tmp_path, network(), optimizer=settings).learner
    load_checkpoint(tmp_path, loaded.variables)
    for learner in (loop.learner, loaded):
        learner.optimizer.learning_rate = 0.01
        learner.step(*loop.batches.batch(0), 1, 1)
    assert tiny.same_weights(loop.learner.model, loaded.model)

    alive = weakref.ref(optimizer)
    del loop, optimizer
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    ("clipping", "moved"), [({"clip_norm": 1}, [0.6, 0.8, 0]), ({"clip_value": 3.5}, [3, 3.5, 0])]
)
def test_gradients_are_clipped(clipping, moved):
    network = tiny.model()
    optimizer = build_optimizer(Optimizer(name="sgd", momentum=0, learning_rate=1, **clipping), network)
    bias = network.get_layer("head").bias
    optimizer.apply_gradients([(tf.constant([-3.0, -4.0, 0.0]), bias)])
    assert bias.numpy() == pytest.approx(moved)


@pytest.mark.parametrize(
    "settings", [{"clip_norm": -1}, {"clip_value": -1}, {"name": "adam", "momentum": 0.9}, {"amsgrad": True}]
)
def test_a_negative_limit_or_another_optimizers_option_is_refused(settings):
    with pytest.raises(ValidationError, match=list(settings)[-1]):
        Optimizer(**settings)


def test_muon_keeps_a_kernels_norm_and_evens_out_its_gradients_directions():
    kernel = tf.Variable(np.eye(4, dtype=np.float32)[::-1].reshape(1, 1, 4, 4))
    Muon(0.1).apply_gradients([(tf.reshape(tf.linalg.diag([10.0, 5, 2, 1]), kernel.shape), kernel)])
    assert np.linalg.norm(kernel.numpy()) == pytest.approx(2)
    assert np.diag(kernel.numpy()[0, 0]) == pytest.approx([-0.1] * 4, abs=0.035)


def test_a_trained_model_gets_a_gentler_rate_than_an_untrained_one():
    network = tiny.model()
    starts = [(False, False), (True, True), (True, False)]  # trained, with a new head
    rates = [
        build_optimizer(Optimizer(name="adam"), network, *start).learning_rate.numpy() for start in starts
    ]
    assert rates == pytest.approx([2e-3, 4e-4, 5e-5])
    assert isinstance(build_optimizer(Optimizer(), network), Muon)
    assert isinstance(build_optimizer(Optimizer(), network, pretrained=True), keras.optimizers.AdamW)


def test_weight_decay_spares_the_kernels_whose_norm_muon_fixes():
    network = tiny.model()
    kernels = [network.get_layer(name).kernel for name in ("conv", "head")]
    before = [np.linalg.norm(kernel.numpy()) for kernel in kernels]
    optimizer = build_optimizer(Optimizer(name="muon", learning_rate=0.5, weight_decay=1), network)
    optimizer.apply_gradients((tf.zeros_like(kernel), kernel) for kernel in kernels)
    assert [np.linalg.norm(kernel.numpy()) for kernel in kernels] == pytest.approx([before[0], before[1] / 2])
