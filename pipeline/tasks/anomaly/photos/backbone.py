"""The pretrained network whose features are compared, in float and in int8."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.catalog.weights import IMAGENET
from pipeline.models.weights.fetching import fetch
from pipeline.models.zoo.build import build
from pipeline.models.zoo.imagenet import load_imagenet
from pipeline.progress import tracked
from pipeline.quantization.convert import write_layers
from pipeline.quantization.fake_quant import calibrated
from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly.float_graph import FloatGraph
from pipeline.tasks.anomaly.graph import Int8Graph, Int8Tensor
from pipeline.tasks.anomaly.photos.cells import Cells
from pipeline.tasks.anomaly.photos.network import distance
from stm32_export.codegen.compiler import compile_model
from stm32_export.firmware.host import run_on_host
from stm32_export.tflite import PIXELS, Writer, as_input

_FEATURES = "features"
_BATCH = 16

Extractor = Callable[[np.ndarray], np.ndarray]  # from uint8 photos to their cells' features


def untrained(plan: Plan) -> keras.Model:
    return _tapped(_mobilenet(plan)) if plan.pretrained else _random_filters(plan)


def float_backbone(plan: Plan, photos: np.ndarray) -> keras.Model:
    if plan.model and plan.pretrained:
        load_imagenet(whole := _mobilenet(plan), fetch(IMAGENET[plan.model, plan.width]))
        return _tapped(whole)
    backbone = _random_filters(plan)
    backbone(photos[:: -(-len(photos) // (2 * _BATCH))].astype(np.float32), training=True)  # it scales them
    return backbone


def _mobilenet(plan: Plan) -> keras.Model:
    assert plan.model
    return build(plan.model, plan.shape[2], 1, plan.width, blocks=plan.blocks, size=plan.size)


def _tapped(mobilenet: keras.Model) -> keras.Model:
    """What its last two depthwise layers give."""
    taps = [layer.output for layer in mobilenet.layers if layer.name.endswith("depthwise_relu")][-2:]
    return keras.Model(mobilenet.input, keras.layers.Concatenate(name=_FEATURES)(taps))


def _random_filters(plan: Plan) -> keras.Model:
    """For want of weights. They are shallow: a deep network that has not learnt only magnifies noise."""
    image = keras.Input(plan.shape, name="image")
    x, taps = keras.layers.Rescaling(1 / 255)(image), []
    for filters, kernel, stride, pool in ((16, 5, 2, 8), (48, 3, 2, 4)):
        x = keras.layers.Conv2D(filters, kernel, stride, "same", use_bias=False)(x)
        x = keras.layers.ReLU(6.0)(keras.layers.BatchNormalization(momentum=0.0, epsilon=1e-5)(x))
        taps.append(keras.layers.AveragePooling2D(pool, padding="same")(x))
    return keras.Model(image, keras.layers.Concatenate(name=_FEATURES)(taps))


def float_features(backbone: keras.Model) -> Extractor:
    def features(photos: np.ndarray) -> np.ndarray:
        starts = tracked(range(0, len(photos), _BATCH), "train")
        return np.concatenate([backbone.predict_on_batch(photos[first : first + _BATCH]) for first in starts])

    return features


def float_model(backbone: keras.Model, cells: Cells) -> keras.Model:
    return keras.Model(backbone.input, distance(FloatGraph(), backbone.output, PIXELS, cells), name="cells")


def backbone_of(model: keras.Model) -> keras.Model:
    return keras.Model(model.input, model.get_layer(_FEATURES).output)


class Int8Backbone:
    def __init__(self, backbone: keras.Model, photos: np.ndarray) -> None:
        self._rounded = calibrated(backbone, photos)
        self.step = write_layers(self._rounded, Writer())[2].scale

    def features(self, photos: np.ndarray) -> np.ndarray:
        """By our own C. LiteRT's fast kernels round otherwise, and its exact ones are much slower."""
        writer = Writer()
        first, last, grid = write_layers(self._rounded, writer)
        with TemporaryDirectory() as folder:
            compile_model(writer.finish(first, last), Path(folder))
            levels = run_on_host(Path(folder), as_input(photos))
        levels = levels.reshape(len(photos), *self._rounded.output_shape[1:]).astype(np.float32)
        return (levels - grid.zero_point) * np.float32(grid.scale)

    def model(self, cells: Cells) -> bytes:
        writer = Writer()
        first, last, grid = write_layers(self._rounded, writer)
        scores = distance(Int8Graph(writer), Int8Tensor(last, cells.centres.shape, grid), grid, cells)
        return writer.finish(first, scores.number)
