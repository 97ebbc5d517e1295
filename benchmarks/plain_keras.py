"""The baseline: ResNet-8 as a Keras tutorial would train it, on the images of a run's `data` stage.

python -m benchmarks.plain_keras DATA_STAGE ACCURACY SECONDS

It stops after the epoch that reaches that validation accuracy or that time, and prints each epoch as JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from pipeline.backend.frameworks import keras, tf
from pipeline.data.store import load_split
from pipeline.models.zoo.build import build
from stm32_export.frontends.camera.resizing import resize

_BATCH, _WARM_UP_STEPS = 64, 5


class _Clock(keras.callbacks.Callback):
    """Counts the steps and the validation alone, since `fit` can idle after the last step."""

    def __init__(self, accuracy: float, seconds: float) -> None:
        super().__init__()
        self._goal, self._limit, self._elapsed = accuracy, seconds, 0.0
        self.epochs: list[dict[str, float]] = []

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._ends = [time.monotonic()]

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._ends.append(time.monotonic())

    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None:
        self._test_started = time.monotonic()

    def on_test_batch_end(self, batch: int, logs: Any = None) -> None:
        self._elapsed += time.monotonic() - self._test_started

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._elapsed += self._ends[-1] - self._ends[0]
        elapsed, accuracy = self._elapsed, logs["val_accuracy"]
        rate = _BATCH / np.diff(self._ends[_WARM_UP_STEPS:]).mean()
        self.epochs.append({"elapsed": elapsed, "val_accuracy": accuracy, "images_a_second": rate})
        self.model.stop_training = accuracy >= self._goal or elapsed >= self._limit


def main(data: Path, accuracy: float, seconds: float) -> None:
    tf.config.threading.set_intra_op_parallelism_threads(0)  # TensorFlow's default, in place of ours
    train, val = load_split(data, "train"), load_split(data, "val")
    images = np.stack([resize(image, val.images.shape[1:3], "stretch") for image in train.images])
    keras.utils.set_random_seed(0)
    model = keras.Sequential(
        [
            keras.Input(images.shape[1:]),
            keras.layers.RandomFlip("horizontal"),
            keras.layers.RandomTranslation(0.1, 0.1),
            build("resnet8", images.shape[3], train.labels.max() + 1),
        ]
    )
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True), ["accuracy"])
    clock = _Clock(accuracy, seconds)
    validation = val.images.astype(np.float32), val.labels
    model.fit(images.astype(np.float32), train.labels, _BATCH, 10_000, 0, [clock], validation_data=validation)
    print(json.dumps(clock.epochs))


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), float(sys.argv[3]))
