"""The optimizers, by name."""

from collections.abc import Sequence
from typing import Any

from pipeline.backend.devices import strategy
from pipeline.backend.frameworks import keras, tf
from pipeline.backend.optimizers import Adam, AdamW
from pipeline.config.training import Optimizer
from pipeline.training.muon import Muon, is_turned

# Keras' own defaults for Adagrad and Adadelta are too low to learn anything in a short run.
OPTIMIZERS: dict[str, tuple[type, dict[str, Any]]] = {
    "muon": (Muon, {"learning_rate": 0.06}),
    "sgd": (keras.optimizers.SGD, {"learning_rate": 0.05, "momentum": 0.9}),
    "rmsprop": (keras.optimizers.RMSprop, {"learning_rate": 0.002}),
    "adagrad": (keras.optimizers.Adagrad, {"learning_rate": 0.1}),
    "adadelta": (keras.optimizers.Adadelta, {"learning_rate": 1.0, "epsilon": 1e-5}),
    "adam": (Adam, {"learning_rate": 0.002}),
    "adamw": (AdamW, {"learning_rate": 0.002, "weight_decay": 0.05}),
    "adamax": (keras.optimizers.Adamax, {"learning_rate": 0.005}),
    "nadam": (keras.optimizers.Nadam, {"learning_rate": 0.002}),
}
# Of the default rate, for a trained model: one that keeps its head has little left to learn.
_SHARE_WITH_NEW_HEAD, _SHARE_WITH_OWN_HEAD = 0.2, 0.025
# With a new head, when the optimizer is ours to choose. A teacher keeps the features from narrowing.
_UNTAUGHT_RATE, _TAUGHT_RATE = 1e-3, 2.5e-3
_KERAS_NAMES = {"clip_norm": "global_clipnorm", "clip_value": "clipvalue"}


def build_optimizer(
    settings: Optimizer,
    model: keras.Model,
    pretrained: bool = False,
    new_head: bool = False,
    taught: Sequence[tf.Variable] = (),
    rate: float | None = None,
) -> keras.optimizers.Optimizer:
    """`taught` are the variables of the teacher's loss, which train beside the model's.

    `rate` is a task's own, for when the user names neither an optimizer nor a rate.
    """
    variables = [*model.trainable_variables, *taught]
    # Muon fixes each kernel's norm, which costs nothing only where a BatchNorm follows.
    normalised = any(isinstance(layer, keras.layers.BatchNormalization) for layer in model.layers)
    kind, defaults = OPTIMIZERS[settings.name or ("muon" if normalised and not pretrained else "adamw")]
    share = 1 if not pretrained else _SHARE_WITH_NEW_HEAD if new_head else _SHARE_WITH_OWN_HEAD
    arguments = defaults | {"learning_rate": defaults["learning_rate"] * share}
    if not settings.name and (rate or (pretrained and new_head)):
        arguments["learning_rate"] = rate or (_TAUGHT_RATE if taught else _UNTAUGHT_RATE)
    for key, value in settings.model_dump(exclude={"name"}, exclude_none=True).items():
        if value is not False:
            arguments[_KERAS_NAMES.get(key, key)] = value
    # A kernel that decayed under Muon could never grow back.
    spared = [v for v in variables if v.shape.rank < 2 or (kind is Muon and is_turned(v))]
    with strategy().scope():
        optimizer = kind(**arguments)
        optimizer.exclude_from_weight_decay(spared)
        optimizer.build(variables)
    return optimizer
