"""A user's .keras or .h5 file as a model for training: flat, Keras 2, pixels in and logits out."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from pipeline.backend.frameworks import keras
from pipeline.config.schema import Model
from pipeline.models.importing import heads
from pipeline.models.importing.conversion import Conversion, convert
from pipeline.models.importing.flattening import Flattened
from pipeline.models.importing.input_range import scale_input
from pipeline.models.importing.looks_trained import is_pretrained, untrained_tail
from pipeline.models.importing.output_labels import output_order
from stm32_export.errors import Error, did_you_mean


@dataclass(frozen=True)
class Imported:
    model: keras.Model
    size: tuple[int, int] | None  # the height and width that the file was made for
    channels: int
    fixed_size: bool  # it works at `size` only
    pretrained: bool
    head: tuple[str, ...]  # the layers that start afresh: a new head, or one that was never trained
    notes: tuple[str, ...]  # for the user
    order: tuple[int, ...]  # for each output, its number in the file; empty if the head is new


def load(keys: Model, outputs: int, classes: Sequence[str] = (), series: bool = False) -> Imported:
    """Convert `keys.file`, and check the result against the original. No code in the file is run.

    `classes` name the first outputs. A model for a `series` may take (steps, channels), or a flat vector.
    """
    assert keys.file
    state = random.getstate()  # both Keras versions draw their layers' seeds from it
    try:
        return _adapt(convert(keys.file, keys.input_range, series), keys, outputs, classes)
    except Error as error:
        raise Error(f"Cannot use the model {keys.file}: {error}") from error
    finally:
        random.setstate(state)


def _adapt(conversion: Conversion, keys: Model, outputs: int, classes: Sequence[str]) -> Imported:
    assert keys.file
    flat, steps, size = conversion.flat, conversion.flat.steps, conversion.size
    pretrained = is_pretrained(conversion.model)
    shapes = {layer.name: tuple(layer.output.shape) for layer in conversion.model.layers}

    new, head_notes = heads.fit_head(steps, shapes, outputs, keys.head == "new")
    if keys.dropout:
        heads.set_dropout(steps, keys.dropout)
    order: list[int] = []
    if not new:
        order, origin = output_order(keys.file, keys.labels, classes, outputs)
        heads.reorder(steps, order)
        head_notes.append(f"Its head is kept: its {outputs} outputs stand for the classes in {origin}.")
    notes = [*_left_out(flat), *head_notes, *scale_input(steps, keys, pretrained)]
    notes += _freeze(flat, keys.freeze, pretrained)

    fixed_size = steps.needs_one_size()
    if fixed_size and size is None:
        raise Error("It reshapes an input of unknown size. Give its keras.Input a whole shape.")
    model = steps.assemble((*(size if fixed_size and size else (None, None)), conversion.channels))
    head = dict.fromkeys([*(untrained_tail(model) if pretrained else []), *new])
    return Imported(
        model, size, conversion.channels, fixed_size, pretrained, tuple(head), tuple(notes), tuple(order)
    )


def _left_out(flat: Flattened) -> list[str]:
    def listed(layers: Iterable[keras.layers.Layer]) -> str:
        return ", ".join(dict.fromkeys(f"'{layer.name}'" for layer in layers))

    notes = []
    if flat.augmentation:
        notes.append(
            f"Its random layers ({listed(flat.augmentation)}) are dropped: augment.transforms does that."
        )
    if flat.framing:
        notes.append(f"Its resizing ({listed(flat.framing)}) is dropped: input.resize does that.")
    if flat.pruned:
        notes.append(
            "Its pruning wrappers are dropped. Training fills in the zeros, which save no flash here."
        )
    if shared := [layer for layer in flat.with_weights if flat.with_weights.count(layer) > 1]:
        notes.append(f"Each use of a shared layer ({listed(shared)}) gets its own copy of the weights.")
    return notes


def _freeze(flat: Flattened, freeze: int | str | None, pretrained: bool) -> list[str]:
    learning = [step for step in flat.steps.used() if step.weights or step.kind == "Dense"]
    frozen = _frozen(flat, freeze)
    if all(step.name in frozen for step in learning):
        if freeze is not None:
            raise Error(f"model.freeze={freeze} leaves nothing to train. Freeze less, or set train.epochs=0.")
        frozen = set()  # saved for inference only, which says nothing about what to train
    for step in flat.steps.used():
        step.trainable = step.name not in frozen
    if not (count := sum(not step.trainable for step in learning)):
        return []
    note = f"{count} of its {len(learning)} layers with weights are frozen"
    note += ", as in the file; model.freeze=0 trains them all." if freeze is None else "."
    return [note] if pretrained else [note, "The frozen weights look untrained, so it will learn little."]


def _frozen(flat: Flattened, freeze: int | str | None) -> set[str]:
    if freeze is None:
        return {step.name for step in flat.steps.used() if not step.trainable}
    if isinstance(freeze, int):
        if freeze > len(flat.layers):
            raise Error(f"model.freeze is {freeze}, but the model has {len(flat.layers)} layers.")
        return flat.layers[freeze - 1][1] if freeze else set()
    named = dict(flat.layers + flat.models)
    if freeze in named:
        return named[freeze]
    if freeze == "backbone":
        return heads.backbone(flat.steps)
    raise Error(f"model.freeze: it has no layer '{freeze}'. {did_you_mean(freeze, ['backbone', *named])}")
