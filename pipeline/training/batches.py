"""Training batches. Each is a function of the seed, the step and the size, and of nothing else."""

import math
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

import cv2
import numpy as np

from pipeline.config.base import Call
from pipeline.training.augmenting import Context
from pipeline.training.mixing import mix
from pipeline.training.resolution import Epoch
from stm32_export.frontends.camera.resizing import Size

Batch = tuple[np.ndarray, np.ndarray]  # uint8 samples, and their float32 targets

_ORDER, _AUGMENT = range(2)  # separate random streams


class Rows(Protocol):
    """An array, or something that makes its rows when they are asked for."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class OneHot:
    """Labels as targets."""

    labels: np.ndarray
    outputs: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return (self.labels[rows, None] == np.arange(self.outputs)).astype(np.float32)


@dataclass
class Batches(ABC):
    """A kind's subclass makes the samples, and the task gives the targets."""

    rescales: ClassVar[bool] = True  # a smaller size shows the same scene, so validation is resized too

    targets: Rows  # one for each sample of an epoch
    epochs: Sequence[Epoch]
    batch_size: int
    seed: int
    transforms: Sequence[Call] = ()
    mixup: float = 0
    cutmix: float = 0
    has_validation: bool = False  # the validation samples are among them
    seconds_waited: float = field(default=0, init=False)  # by the callers of `prefetched`
    _thread: threading.local = field(default_factory=threading.local, init=False, repr=False)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.targets) / self.batch_size)

    @property
    def steps(self) -> int:
        return self.steps_per_epoch * len(self.epochs)

    def batch(self, step: int, size: Size | None = None) -> Batch:
        """The batch of a step, at its epoch's size unless another is given."""
        epoch, index = divmod(step, self.steps_per_epoch)
        local = self._thread
        if getattr(local, "epoch", None) != epoch:
            local.epoch, local.rows = epoch, self._shuffle(epoch)
        rows, scheduled = local.rows[index], self.epochs[epoch]
        rng = np.random.default_rng([self.seed, _AUGMENT, step])
        context = Context(step, epoch, size or scheduled.size, scheduled.strength, rng)
        images, targets = self.examples(rows, context)
        if (self.mixup or self.cutmix) and rng.random() < scheduled.strength:
            return mix(images, targets, self.mixup, self.cutmix, rng)
        return images, targets

    def examples(self, rows: np.ndarray, context: Context) -> Batch:
        """Override it where augmentation moves the targets."""
        return self.augmented(rows, context), self.targets[rows]

    @abstractmethod
    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        """These samples as a uint8 batch, at the context's size."""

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
        order = np.random.default_rng([self.seed, _ORDER, epoch]).permutation(len(self.targets))
        rows = np.split(order, range(self.batch_size, len(order), self.batch_size))
        # A step on a handful of images has wild BatchNorm statistics, so the last two even out.
        if len(rows) > 1 and len(rows[-1]) < self.batch_size / 4:
            rows[-2:] = np.array_split(np.concatenate(rows[-2:]), 2)
        return rows
