"""Four-bit weights on the uniform grid, beside 16 clusters a layer, after the same short QAT.

python -m benchmarks.clustering RUN

RUN is a trained run of photos. The figures are divergences from its float model on validation data.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.steps import BATCH, steps_of
from pipeline.backend.frameworks import keras, tf, tfmot
from pipeline.config.training import Quantize
from pipeline.data.store import load_split
from pipeline.inputs.image.transforms import default_transforms
from pipeline.models.forms import logits_of
from pipeline.quantization import repair
from pipeline.quantization.fake_quant import Quantized, calibrated
from pipeline.quantization.rounding import FOUR_BITS
from pipeline.training.batches import Batches
from pipeline.training.resolution import Epoch
from pipeline.training.validation import predictor
from stm32_export.frontends.camera.resizing import resize

_STEPS, _IMAGES, _LLOYD_ROUNDS = 300, 1000, 30


class Clusters:
    """Stands in for a layer's levels: the k-means of its weights over their channels' scales, as int8."""

    bits = 4

    def __init__(self, layer: Quantized) -> None:
        scales = np.exp(layer.log_scales)
        steps = (layer.node.kernel * layer.node.gain).reshape(-1, len(scales)) / scales
        centres = np.arange(-8.0, 8)
        for _ in range(_LLOYD_ROUNDS):
            nearest = np.abs(steps[..., None] - centres).argmin(axis=-1)
            centres = np.array(
                [steps[nearest == n].mean() if n in nearest else c for n, c in enumerate(centres)]
            )
        unit = np.abs(centres).max() / 127
        self._centres = tf.Variable(np.round(centres / unit) * unit, dtype=tf.float32, trainable=False)

    def nearest(self, steps: tf.Tensor) -> tf.Tensor:
        clipped = tf.clip_by_value(steps, self._centres[0], self._centres[-1])
        places = tfmot.clustering.keras.ClusteringAlgorithm(self._centres).get_pulling_indices(clipped)
        return clipped + tf.stop_gradient(tf.gather(self._centres, places) - clipped)


def main(run: Path) -> None:
    exact = logits_of(keras.models.load_model(run / "train" / "model.keras", compile=False))
    train, images = load_split(run / "data", "train"), load_split(run / "data", "val").images
    size, images = (images.shape[1], images.shape[2]), images[:: max(1, len(images) // _IMAGES)]
    plain = resize(train.images[:: max(1, len(train.labels) // 256)], size, "stretch")
    epochs, transforms = [Epoch(*size, 1)] * _STEPS, default_transforms(size, len(train.labels))
    batches = Batches(train.images, train.labels, exact.output_shape[-1], epochs, BATCH, 0, transforms)
    answers = predictor(exact)(images)

    print(f"| | Rounded | After {_STEPS} steps |\n|---|--:|--:|")
    for name in ("Uniform grid", "Clusters"):
        live, average = (calibrated(exact, plain, weight_bits=4) for _ in range(2))
        for layer in (*live.layers[1:], *average.layers[1:]):
            kernel = layer.quantize_config.kernel
            if name == "Clusters" and kernel and kernel.levels is FOUR_BITS:
                kernel.levels = Clusters(layer)
        predict = predictor(average)
        before = repair.divergence(answers, predict(images))
        list(steps_of(repair.imitator(live, average, exact, Quantize().learning_rate), batches, _STEPS))
        print(f"| {name} | {before:.3f} | {repair.divergence(answers, predict(images)):.3f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
