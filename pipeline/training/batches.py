"""Training batches. Each is a function of the seed, the step and the size, and of nothing else."""

import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import cv2
import numpy as np

from pipeline.config.base import Call
from pipeline.training.augmenting import Context
from pipeline.training.mixing import mix
from pipeline.training.resolution import Epoch
from stm32_export.frontends.camera.resizing import Size

if TYPE_CHECKING:
    from pipeline.teacher.views import Views

Batch = tuple[np.ndarray, np.ndarray]  # uint8 images, and each one's share of every class

_ORDER, _AUGMENT = range(2)  # separate random streams


@dataclass
class Batches:
    rescales: ClassVar[bool] = True  # a smaller size shows the same scene, so validation is resized too

    images: "np.ndarray | Views"
    labels: np.ndarray
    classes: int
    epochs: Sequence[Epoch]
    batch_size: int
    seed: int
    transforms: Sequence[Call] = ()
    mixup: float = 0
    cutmix: float = 0
    targets: np.ndarray | None = None  # a row for each image, to learn instead of its label alone
    has_validation: bool = False  # the validation samples are among the images
    negative: np.ndarray | None = None  # whether each image shows only things of no class
    seconds_waited: float = field(default=0, init=False)  # by the callers of `prefetched`
    _thread: threading.local = field(default_factory=threading.local, init=False, repr=False)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.labels) / self.batch_size)

    @property
    def steps(self) -> int:
        return self.steps_per_epoch * len(self.epochs)

    def batch(self, step: int, size: Size | None = None) -> Batch:
        """The batch of a step, at its epoch's size unless another is given."""
        epoch, index = divmod(step, self.steps_per_epoch)
        local = self._thread
        if getattr(local, "epoch", None) != epoch:
            local.epoch, local.rows = epoch, self._shuffle(epoch)
        rows, planned = local.rows[index], self.epochs[epoch]
        rng = np.random.default_rng([self.seed, _AUGMENT, step])
        images = self.augmented(rows, Context(step, epoch, size or planned.size, planned.strength, rng))
        if self.targets is None:
            targets = (self.labels[rows, None] == np.arange(self.classes)).astype(np.float32)
        else:
            targets = self.targets[rows]
        if (self.mixup or self.cutmix) and rng.random() < planned.strength:
            return mix(images, targets, self.mixup, self.cutmix, rng)
        return images, targets

    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        """These samples as a uint8 batch. A kind of input that is not photos overrides it."""
        from pipeline.inputs.image.coarsening import coarsened  # albumentations is slow to import
        from pipeline.inputs.image.transforms import Transforms

        if not hasattr(self._thread, "transforms"):
            self._thread.transforms = Transforms(self.transforms)
        images = self._thread.transforms(self.images[rows], context)
        return images if self.negative is None else coarsened(images, self.negative[rows], context)

    @contextmanager
    def prefetched(self, workers: int | None = None) -> Iterator[Callable[[int, Size | None], Batch]]:
        """`batch`, with the next few steps prepared in threads while the model trains."""
        workers = workers or min(4, max(1, (os.cpu_count() or 1) // 4))
        ahead: dict[tuple[int, Size | None], Future[Batch]] = {}

        def batch(step: int, size: Size | None) -> Batch:
            nonlocal ahead
            wanted = [(later, size) for later in range(step, min(step + workers + 2, self.steps))]
            ahead = {key: ahead.get(key) or pool.submit(self.batch, *key) for key in wanted}
            started = time.monotonic()
            ready = ahead[step, size].result()
            self.seconds_waited += time.monotonic() - started
            return ready

        opencv_threads = cv2.getNumThreads()
        cv2.setNumThreads(0)  # its pool would compete with the training step
        try:
            with ThreadPoolExecutor(workers) as pool:
                yield batch
        finally:
            cv2.setNumThreads(opencv_threads)

    def _shuffle(self, epoch: int) -> list[np.ndarray]:
        order = np.random.default_rng([self.seed, _ORDER, epoch]).permutation(len(self.labels))
        rows = np.split(order, range(self.batch_size, len(order), self.batch_size))
        # A step on a handful of images has wild BatchNorm statistics, so the last two even out.
        if len(rows) > 1 and len(rows[-1]) < self.batch_size / 4:
            rows[-2:] = np.array_split(np.concatenate(rows[-2:]), 2)
        return rows
