"""A problem and a model small enough to train in a second."""

import numpy as np

from pipeline.backend.devices import distributed_copy
from pipeline.backend.frameworks import keras
from pipeline.backend.seeding import seeded_initializers
from pipeline.config.augment import Resolution
from pipeline.config.training import Train
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.learner import Learner
from pipeline.training.loop import Loop
from pipeline.training.optimizers import build_optimizer
from pipeline.training.resolution import scheduled_epochs
from pipeline.training.validation import Validation
from tests.pipeline.making import labelled_batches

SIZE = (16, 24)
GROWING = Resolution(sizes=[(8, 12)], full_size_from=0.5)


def photos(count, seed=0):
    """Noise in which the channel of the class is brighter."""
    labels = np.arange(count) % 3
    noise = np.random.default_rng(seed).integers(0, 200, (count, *SIZE, 3))
    return (noise + 40 * np.eye(3)[labels][:, None, None]).astype(np.uint8), labels


def model(dropout=0.0, **constraints):
    layers = keras.layers
    with seeded_initializers(0):
        x = image = keras.Input((None, None, 3))
        x = layers.Conv2D(8, 3, name="conv", **constraints)(layers.Rescaling(1 / 255)(x))
        x = layers.GlobalAveragePooling2D()(layers.ReLU()(layers.BatchNormalization(name="norm")(x)))
        x = layers.Dropout(dropout)(x) if dropout else x
        return keras.Model(image, layers.Dense(3, name="head")(x))


def loop(folder, network=None, *, images=60, epochs=4, batch_size=16, objective=None, learner=None, **train):
    folder.mkdir(exist_ok=True)
    settings, network = Train.model_validate({"display": "silent"} | train), network or model()
    live = distributed_copy(network)
    pixels, labels = photos(images)
    return Loop(
        Learner(
            live,
            network,
            build_optimizer(settings.optimizer, live),
            objective or CrossEntropy(),
            seed=0,
            **learner or {},
        ),
        labelled_batches(pixels, labels, 3, scheduled_epochs(epochs, SIZE, GROWING, 1), batch_size, seed=0),
        Validation(*photos(120, seed=1), pixels),
        settings,
        folder,
    )


def same_weights(one, other):
    return all(map(np.array_equal, one.get_weights(), other.get_weights()))
