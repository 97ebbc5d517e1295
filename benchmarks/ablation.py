"""Where progressive resolution, averaged weights and QAT pay, over three seeds.

python -m benchmarks.ablation PHOTOS

It scores a quarter of the training photos, which it holds out, and never the test split.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.runs import tinykiln
from benchmarks.steps import BATCH, steps_of
from pipeline.backend.devices import distributed_copy
from pipeline.backend.frameworks import keras
from pipeline.backend.seeding import seeded_initializers
from pipeline.catalog.weights import IMAGENET
from pipeline.config.augment import Augment, Resolution
from pipeline.config.training import Average, Optimizer, Quantize, Train
from pipeline.data.store import Split, load_split
from pipeline.inputs.image.batching import PhotoBatches
from pipeline.inputs.image.transforms import default_transforms
from pipeline.models.forms import resized
from pipeline.models.weights.fetching import fetch
from pipeline.models.zoo.build import build
from pipeline.models.zoo.imagenet import load_imagenet
from pipeline.quantization import repair
from pipeline.quantization.fake_quant import calibrated
from pipeline.tasks.classify.transfer import Transfer
from pipeline.training.averaging import live_share
from pipeline.training.batches import Batches, OneHot
from pipeline.training.cross_entropy import CrossEntropy
from pipeline.training.learner import Learner
from pipeline.training.optimizers import build_optimizer
from pipeline.training.resolution import Epoch, scheduled_epochs
from pipeline.training.validation import predictor
from stm32_export.frontends.camera.resizing import resize

SEEDS, SIZE = (0, 1, 2), (96, 96)
_PROGRESSIVE_WORK = 0.69  # its pixels, over those of as many epochs at the deployed size
_MOST_QAT_STEPS = 300
_FINE_TUNING_RATE = 1.5e-3
_PLAIN_IMAGES = 256
# Beside the default average, whose span is 3% of the run.
_OTHER_AVERAGES = {
    "live weights": Average(method="none"),
    "average over 10%": Average(decay=0.9999),
}

Score = tuple[str, float]  # a row of the table, and an accuracy


@dataclass(frozen=True)
class Setting:
    photos_a_class: int | None
    epochs: int
    pretrained: bool = False
    qat_bits: tuple[int, ...] = ()

    def model(self, classes: int, seed: int) -> keras.Model:
        with seeded_initializers(seed):
            if not self.pretrained:
                return build("kiln16", 3, classes, 0.5)
            model = build("mobilenet_v1", 3, classes, 0.25, blocks=11)
        load_imagenet(model, fetch(IMAGENET["mobilenet_v1", 0.25]))
        return model


SETTINGS = {
    "All photos": Setting(None, 6, qat_bits=(4,)),
    "20 a class": Setting(20, 40),
    "20 a class, pretrained": Setting(20, 24, pretrained=True, qat_bits=(8, 4)),
}


class Trials:
    """One setting's runs. They share a learner, since tracing one costs more than a run."""

    def __init__(self, setting: Setting, train: Split, held_out: Split) -> None:
        self.setting, self.held_out, self.classes = setting, held_out, int(train.labels.max()) + 1
        each = [np.flatnonzero(train.labels == n)[: setting.photos_a_class] for n in range(self.classes)]
        rows = np.random.default_rng(0).permutation(np.concatenate(each))
        self.images, self.labels = train.images[rows], train.labels[rows]
        self.plain = np.stack([resize(image, SIZE, "stretch") for image in self.images[:_PLAIN_IMAGES]])
        twin = setting.model(self.classes, 0)
        live = distributed_copy(twin)
        rate = _FINE_TUNING_RATE if setting.pretrained else None
        optimizer = build_optimizer(Optimizer(learning_rate=rate), live, setting.pretrained)
        self.learner = Learner(live, twin, optimizer, CrossEntropy(Train().label_smoothing), seed=0)
        self._untouched = [variable.numpy() for variable in self.learner.variables]

    def scores(self, seed: int) -> Iterator[Score]:
        epochs, fixed = self.setting.epochs, Resolution(mode="fixed")
        for done, averages in self._train(seed, epochs, fixed):
            for name, weights in averages.items():
                yield f"Fixed size, {'stopped half way, ' * (done < 1)}{name}", self._accuracy(weights)
        for name, count in (("epochs", epochs), ("pixels", round(epochs / _PROGRESSIVE_WORK))):
            *_, (_, averages) = self._train(seed, count, Resolution())
            yield f"Progressive, as many {name}, average", self._accuracy(averages["average"])
        for bits in self.setting.qat_bits:
            yield from self._quantize(seed, resized(self.learner.average.model, SIZE), bits)

    def _batches(self, seed: int, epochs: list[Epoch]) -> Batches:
        transforms = default_transforms(SIZE, len(self.labels))
        return PhotoBatches(
            OneHot(self.labels, self.classes), epochs, BATCH, seed, transforms, images=self.images
        )

    def _train(
        self, seed: int, epochs: int, resolution: Resolution
    ) -> list[tuple[float, dict[str, list[np.ndarray]]]]:
        """Every average's weights, half way and at the end."""
        learner, first = self.learner, self.setting.model(self.classes, seed)
        batches = self._batches(seed, scheduled_epochs(epochs, SIZE, resolution, Augment().start_strength))
        if self.setting.pretrained:
            Transfer(first, batches, SIZE, new_head=(first.layers[-1].name,), lessons=None).start()
        for variable, value in zip(learner.variables, self._untouched, strict=True):
            variable.assign(value)
        for model in (learner.model, learner.average.model):
            model.set_weights(first.get_weights())

        others, moments = dict.fromkeys(_OTHER_AVERAGES, first.get_weights()), []
        for step in steps_of(learner, batches, batches.steps):
            live = learner.model.get_weights()
            for name, average in _OTHER_AVERAGES.items():
                share = live_share(average, step, batches.steps)
                others[name] = [
                    old + share * (new - old) for old, new in zip(others[name], live, strict=True)
                ]
            if step + 1 in (batches.steps // 2, batches.steps):
                averages = others | {"average": learner.average.model.get_weights()}
                moments.append(((step + 1) / batches.steps, averages))
        return moments

    def _accuracy(self, weights: list[np.ndarray]) -> float:
        """Every model gets fresh BatchNorm statistics, so that only the weights differ."""
        self.learner.average.model.set_weights(weights)
        self.learner.average.measure_statistics(self.plain, SIZE)
        return self.learner.score_average(self.held_out.images, self.held_out.labels)[1]

    def _quantize(self, seed: int, exact: keras.Model, bits: int) -> Iterator[Score]:
        images, labels = self.held_out.images, self.held_out.labels
        average = calibrated(exact, self.plain, weight_bits=bits)
        live = distributed_copy(average, lambda: calibrated(exact, self.plain[:2], weight_bits=bits))
        answers, predict = predictor(exact, CrossEntropy())(images), predictor(average, CrossEntropy())

        def scores(name: str, logs: np.ndarray) -> Iterator[Score]:
            yield f"{bits} bits, {name}", np.mean(logs.argmax(axis=1) == labels)
            yield f"{bits} bits, {name}: agrees with float", np.mean(logs.argmax(1) == answers.argmax(1))

        yield from scores("PTQ", rounded := predict(images))
        steps = min(_MOST_QAT_STEPS, repair.steps_to_repair(CrossEntropy().divergence(answers, rounded)))
        learner = repair.imitator(live, average, exact, CrossEntropy(), Quantize().learning_rate)
        list(steps_of(learner, self._batches(seed, [Epoch(*SIZE, 1)] * steps), steps))
        yield from scores("QAT, average", predict(images))
        average.set_weights(live.get_weights())
        yield from scores("QAT, live weights", predict(images))


def main(photos: str) -> None:
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with TemporaryDirectory() as scratch:
        settings = ["model.name=kiln16", f"input.size={list(SIZE)}", "data.val_fraction=0.25"]
        tinykiln("data", Path(scratch), f"--data={photos}", *(f"--set={setting}" for setting in settings))
        splits = [load_split(Path(scratch, "data"), name) for name in ("train", "val")]
        for column, setting in SETTINGS.items():
            trials = Trials(setting, *splits)
            for seed in SEEDS:
                for row, accuracy in trials.scores(seed):
                    print(f"{column}, seed {seed}. {row}: {accuracy:.1%}", file=sys.stderr, flush=True)
                    table[row][column].append(100 * float(accuracy))

    print(f"| | {' | '.join(SETTINGS)} |\n|---|{'--:|' * len(SETTINGS)}")
    for row, columns in table.items():
        cells = [
            f"{mean(runs):.1f} ± {stdev(runs):.1f}" if runs else "" for runs in map(columns.get, SETTINGS)
        ]
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1])
