"""Training batches: the words, near misses, other sound, and the other sound that fools the model most."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from pipeline.tasks.wake.acoustics import VOICES, Acoustics
from pipeline.tasks.wake.bank import SILENCE
from pipeline.tasks.wake.scripts import Scriptwriter
from pipeline.training.augmenting import Context
from pipeline.training.batches import Batch, Batches, OneHot
from stm32_export.frontends.camera.resizing import Size

_WORDS, _NEAR_MISSES, _HARD = 0.28, 0.14, 0.3  # shares of a batch
_BLENDED = 0.5  # of the words
_REMEMBERED = 3  # epochs whose hard negatives are used
_LAG = 8  # steps: batches that are made ahead must not depend on whether mining has finished

# From an epoch to its hard negatives: a row is a script, and then its voice.
Miner = Callable[[int], np.ndarray]


@dataclass
class WakeBatches(Batches):
    """Every window is made anew, so `targets` gives only an epoch's length."""

    rescales = False

    acoustics: Acoustics = field(kw_only=True)
    words: int = field(kw_only=True)
    miner: Miner | None = field(default=None, kw_only=True)
    _mined: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def augmented(self, rows: np.ndarray, context: Context) -> np.ndarray:
        return self.examples(rows, context)[0]

    def examples(self, rows: np.ndarray, context: Context) -> Batch:
        rng, bank, length = context.rng, self.acoustics.bank, context.size[1]
        writer, count = Scriptwriter(bank, length, rng), len(rows)
        words, misses, hard = (int(share * count + rng.random()) for share in (_WORDS, _NEAR_MISSES, _HARD))
        spoken = min(count, words + misses)
        labels, near_miss = rng.integers(self.words, size=spoken), np.arange(spoken) >= words
        first, second = writer.words(labels, near_miss)

        others, voices = writer.speech(count - spoken, mosaic=True), rng.integers(VOICES, size=count)
        if (hard := min(hard, len(others))) and len(mined := self._hard_negatives(context.step)):
            chosen = mined[rng.integers(len(mined), size=hard)]
            moved = (np.arange(length) + rng.integers(-3, 4, (hard, 1))).clip(0, length - 1)
            others[:hard] = np.take_along_axis(chosen, moved, 1)
            voices[spoken : spoken + hard] = chosen[:, -1]

        levels = bank.levels(np.concatenate([first, writer.set_apart(others)]))
        blend = rng.uniform(0, 0.5, (spoken, 1)) * (rng.random((spoken, 1)) < _BLENDED)
        blend = (blend * ((first != SILENCE) & (second != SILENCE))).astype(np.float32)[..., None]
        levels[:spoken] += blend * (bank.levels(second) - levels[:spoken])
        inputs = self.acoustics.heard(self.acoustics.voiced(levels, voices), rng)
        truth = np.concatenate([labels[:words], np.full(count - words, self.words)])
        order = rng.permutation(count)  # each core normalises its own part of the batch
        return inputs[order], OneHot(truth, self.words + 1)[order]

    @contextmanager
    def prefetched(self, workers: int | None = None) -> Iterator[Callable[[int, Size | None], Batch]]:
        with super().prefetched(workers) as batch_of:

            def batch(step: int, size: Size | None) -> Batch:
                epoch = step // self.steps_per_epoch
                if self.miner and epoch and epoch not in self._mined:
                    for earlier in range(max(1, epoch - _REMEMBERED - _LAG), epoch + 1):
                        if earlier not in self._mined:
                            self._mined[earlier] = self.miner(earlier)
                return batch_of(step, size)

            yield batch

    def _hard_negatives(self, step: int) -> np.ndarray:
        latest = (step - _LAG) // self.steps_per_epoch if self.miner else 0
        epochs = range(max(1, latest - _REMEMBERED + 1), latest + 1)
        return np.concatenate([self._mined[epoch] for epoch in epochs] or [np.zeros(0, int)])
