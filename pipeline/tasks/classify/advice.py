"""What to try next. Each rule looks at one thing in the run's figures, and speaks only if it applies."""

import math
from collections.abc import Callable, Iterator
from statistics import median

import numpy as np

from pipeline.config.training import Quantize
from pipeline.data.entry import few
from pipeline.report.advice import offline, on_the_chip, too_large
from pipeline.report.facts import Advice, Facts
from pipeline.scoring.metrics import accuracy
from pipeline.tasks.classify.results import Classified
from stm32_export.fit import kib

_GOOD = 0.95  # above this, accuracy is not what to work on
_WANTED_MARGIN = 0.03
_BY_HEART = 0.08  # a lead of training over validation accuracy that shows overfitting
_HANDFUL, _ENOUGH_GROUPS = 8, 50  # people or machines to learn from
_FEWEST_OF_A_GROUP = 20  # samples, for its score to tell anything
_STEADY_QAT_RATE = Quantize().learning_rate


def advise(facts: Facts[Classified]) -> list[Advice]:
    """The most pressing first."""
    return [advice for rule in _RULES for advice in rule(facts)]


def _guessing(facts: Facts[Classified]) -> Iterator[Advice]:
    if not facts.evaluate.beats_guessing:
        untrained = not facts.train.epochs and not facts.pretrained
        remedy = (
            "It was never trained: give it some epochs."
            if untrained
            else "Check the labels, and that you can tell the classes apart in augment/preview.png."
        )
        yield Advice(
            "Do not deploy this model yet",
            f"Always giving the commonest answer would score {facts.evaluate.guessing:.1%}, and this test "
            f"cannot show that the model does better. {remedy}",
        )


def _conflicts(facts: Facts[Classified]) -> Iterator[Advice]:
    if count := facts.data.findings["conflicts"]:
        yield Advice(
            "Fix the labels that disagree",
            f"Files that are under more than one class: {count:,}. They are listed in data/findings.json.",
        )


def _suspects(facts: Facts[Classified]) -> Iterator[Advice]:
    if count := facts.taught.suspect_count:
        yield Advice(
            "Check the labels that the teacher doubts",
            f"It would give another class to {count:,} of them. teach/suspects.csv has the likeliest first.",
        )


def _behind_the_teacher(facts: Facts[Classified]) -> Iterator[Advice]:
    teacher = facts.taught.accuracy
    if facts.taught.teaches and teacher and teacher > facts.shipped.interval[1] and not facts.taught.labelled:
        yield Advice(
            f"Add unlabelled {facts.files}",
            f"The teacher gets {teacher:.0%} from your labels, and the model {facts.shipped.accuracy:.0%}. "
            "Give it many more from the real camera, with no labels, and it will teach the model from those.",
            "data.unlabelled=more_photos",
        )


def _unlike_test(facts: Facts[Classified]) -> Iterator[Advice]:
    if facts.train.trained_on_validation:
        return
    val = facts.quantize.val_accuracy[facts.quantize.shipped] or 0
    count = sum(facts.data.counts["val"].values())
    lowest = accuracy(np.arange(count) < round(val * count), np.ones(count)).interval[0]
    if lowest > facts.shipped.interval[1]:
        yield Advice(
            f"Train on {facts.files} like the test's",
            f"The model scores {val:.1%} on the validation split and {facts.shipped.accuracy:.1%} on the "
            "test, which is more than luck explains. The two probably differ in sensor or setting.",
        )


def _spoilt_by_training(facts: Facts[Classified]) -> Iterator[Advice]:
    if facts.train.epochs and facts.as_it_came:
        yield Advice(
            "Fine-tune more gently, or not at all",
            f"The model scored {facts.train.val_accuracy:.1%} on the validation split as it came, and less "
            "after training, so its weights were left unchanged. Lower train.optimizer.learning_rate, freeze "
            "some layers (model.freeze), or save the time.",
            "train.epochs=0",
        )


def _more_people(facts: Facts[Classified]) -> Iterator[Advice]:
    if (groups := facts.evaluate.by_group) and (scores := _uneven_groups(facts)):
        learnt = {*groups.members["train"], *groups.members["val"] * facts.train.trained_on_validation}
        yield Advice(
            "Record more people or machines",
            f"The model learnt from {len(learnt)}, and new ones get {scores[0]:.0%} to {scores[-1]:.0%}. "
            f"They differ more than it has seen. A few {facts.files} from each of many teach more than many "
            "from the same few.",
        )


def _uneven_groups(facts: Facts[Classified]) -> list[float]:
    """The held-out groups' scores in order, if few were learnt from and one fares far worse than another."""
    groups = facts.evaluate.by_group
    if not groups or len(groups.members["train"]) >= _ENOUGH_GROUPS:
        return []
    scores = sorted(
        one.accuracy for one in (*groups.test, *groups.folds) if one.samples >= _FEWEST_OF_A_GROUP
    )
    uneven = len(scores) > 1 and scores[0] < _GOOD and scores[-1] - scores[0] > _BY_HEART
    # With a handful of groups, whatever is wrong on new ones is most likely that.
    handful = scores and len(groups.members["train"]) < _HANDFUL and median(scores) < _GOOD
    return scores if uneven or handful else []


def _silent_classes(facts: Facts[Classified]) -> Iterator[Advice]:
    if (events := facts.evaluate.events) and events.never_fired and facts.evaluate.beats_guessing:
        yield Advice(
            "Some classes never fire",
            f"In the test's stream the detector never found {few(events.never_fired)}. Add {facts.files} of "
            "those, answer more often with stream.hop_ms, or lower answers.threshold.",
        )


def _few_photos(facts: Facts[Classified]) -> Iterator[Advice]:
    if facts.shipped.accuracy >= _GOOD or _uneven_groups(facts):
        return
    typical = median(facts.data.counts["train"].values())
    if _training_lead(facts) > _BY_HEART:
        last = facts.history[-1]
        yield Advice(
            f"Add more varied {facts.files}",
            f"The model gets {last['accuracy']:.0%} of its training split right, but "
            f"{last['val_accuracy']:.0%} of new ones: it has partly learnt them by heart.",
        )
    elif typical < 100:
        yield Advice(
            f"Add more {facts.files}",
            f"A typical class has {typical:.0f} to train on. Aim for 100 or more, taken with the sensor and "
            f"in the places where the product will work.",
        )


def _unfinished(facts: Facts[Classified]) -> Iterator[Advice]:
    if not facts.curves_tell or facts.stopped_early or _training_lead(facts) > _BY_HEART:
        return
    epochs, last = len(facts.history), facts.history[-1]
    if max(last["accuracy"], last["val_accuracy"]) < _GOOD:
        yield Advice(
            "Train for longer",
            f"At epoch {epochs} the model gets only {last['accuracy']:.0%} of its own training split "
            f"right, against {last['val_accuracy']:.0%} of new ones, so it probably has more to learn.",
            f"train.epochs={2 * epochs}",
        )


def _lost_in_int8(facts: Facts[Classified]) -> Iterator[Advice]:
    scores = facts.quantize.val_accuracy
    lost = (scores["float"] or 0) - (scores[facts.quantize.shipped] or 0)
    if facts.qat_diverged and facts.qat_learning_rate:
        yield Advice(
            "Fine-tune in int8 at a lower rate",
            "Quantization-aware training diverged, so the model that ships is only rounded.",
            f"quantize.learning_rate={min(facts.qat_learning_rate / 10, _STEADY_QAT_RATE):g}",
        )
    elif lost > 0.015 and lost * sum(facts.data.counts["val"].values()) > 2.5:
        yield Advice(
            f"Win back what {facts.weight_bits} bits cost",
            f"Validation accuracy fell by {100 * lost:.1f} points from float to int8. "
            "More fine-tuning in int8 may recover it"
            + (
                ", and quantize.weight_bits=8 would on a board with more flash."
                if facts.weight_bits == 4
                else "."
            ),
            f"quantize.epochs={max(3, 2 * facts.quantize.epochs)}",
        )


def _mixed_up(facts: Facts[Classified]) -> Iterator[Advice]:
    classes, counts = facts.evaluate.classes, np.array(facts.evaluate.confusion)
    pairs = np.triu(counts + counts.T, 1)
    first, second = np.unravel_index(pairs.argmax(), pairs.shape)
    # With a few classes, some pair always has a large share.
    if pairs.max() >= max(5, 2 * pairs.sum() / math.comb(len(classes), 2)) and facts.evaluate.beats_guessing:
        yield Advice(
            f"Look at “{classes[first]}” and “{classes[second]}”",
            f"Taking one for the other makes {pairs.max():,} of the {pairs.sum():,} mistakes. Add "
            f"{facts.files} that show the difference, or merge the two if you need not tell them apart.",
        )


def _unbalanced(facts: Facts[Classified]) -> Iterator[Advice]:
    counts = facts.data.counts["train"]
    smallest, largest = min(counts, key=counts.__getitem__), max(counts, key=counts.__getitem__)
    if counts[largest] > 3 * counts[smallest] and not facts.class_weights:
        yield Advice(
            "Even out the classes",
            f"“{largest}” has {counts[largest]:,} to train on and “{smallest}” has {counts[smallest]:,}, "
            f"so the model may favour the first. Add {facts.files}, or make the rare ones count for more.",
            "train.class_weights=balanced",
        )


def _small_test(facts: Facts[Classified]) -> Iterator[Advice]:
    low, high = facts.shipped.interval
    if high - low > 0.1:
        share = (low + high) / 2
        needed = math.ceil(1.96**2 * share * (1 - share) / _WANTED_MARGIN**2 / 50) * 50
        yield Advice(
            f"Test on more {facts.files}",
            f"With {facts.evaluate.images:,} test {facts.samples}, the true accuracy could be anywhere from "
            f"{low:.0%} to {high:.0%}. About {needed:,} would narrow that to "
            f"{100 * _WANTED_MARGIN:.0f} points either way.",
        )


def _spare_room(facts: Facts[Classified]) -> Iterator[Advice]:
    firmware = facts.firmware
    flash = firmware.flash_available_bytes - firmware.flash_bytes
    ram = firmware.ram_available_bytes - firmware.ram_bytes
    roomy = flash > firmware.flash_bytes and ram > firmware.ram_bytes
    if (
        roomy
        and not _uneven_groups(facts)
        and facts.evaluate.beats_guessing
        and facts.shipped.accuracy < _GOOD
        and _training_lead(facts) <= _BY_HEART
    ):
        sharper = min(facts.data.native_size) >= 1.5 * max(facts.shape[:2])
        keys = "model.file" if facts.from_file else "model.name, model.width"
        yield Advice(
            "Spend the spare memory",
            f"The board has {kib(flash)} of flash and {kib(ram)} of RAM left for the model. A larger one "
            f"({keys}){' or a sharper image (input.size)' if sharper else ''} is usually "
            "more accurate, and slower.",
        )


def _try_it(facts: Facts[Classified]) -> Iterator[Advice]:
    if facts.sample:
        yield Advice(
            "Use your own photos",
            "This run learnt the built-in sample. Put your photos in one folder for each class.",
            "data.path=photos",
        )
    if facts.evaluate.beats_guessing:
        yield from on_the_chip(facts)


def _training_lead(facts: Facts[Classified]) -> float:
    """How much better the model does on its training images than on new ones."""
    if not facts.curves_tell:
        return 0
    return facts.history[-1]["accuracy"] - facts.history[-1]["val_accuracy"]


_RULES: list[Callable[[Facts[Classified]], Iterator[Advice]]] = [
    too_large,
    _guessing,
    _conflicts,
    offline,
    _behind_the_teacher,
    _suspects,
    _more_people,
    _silent_classes,
    _unlike_test,
    _spoilt_by_training,
    _few_photos,
    _unfinished,
    _lost_in_int8,
    _mixed_up,
    _unbalanced,
    _small_test,
    _spare_room,
    _try_it,
]
