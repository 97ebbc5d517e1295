"""Chooses the model, the input and the fit once the classes are known, before any training.

All of this is slow, if only by its imports, so `memo.py` keeps the results.
"""

from functools import cache
from typing import TYPE_CHECKING, Any

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset, Listing
from pipeline.inputs.image.native import native_format
from pipeline.models.zoo.auto import Choice, candidates, default_size, first_that
from pipeline.models.zoo.names import MODELS
from pipeline.runs.plan import Plan
from stm32_export.boards import DEFAULT_BOARD, Board
from stm32_export.errors import Error
from stm32_export.fit import check_fit, fit_of

if TYPE_CHECKING:
    from stm32_export.codegen.compiler import Footprint


def make_plan(config: Config, dataset: Dataset) -> Plan:
    """Refuses a model that we cannot deploy, or that cannot fit a board which the user named."""
    listing, negatives = dataset.labelled, dataset.negatives is not None
    native_size, native_color = native_format(listing)
    if not config.model.file:
        return _built_in(config, listing, native_size, config.input.color or native_color, negatives)
    plan, model = _from_file(config, listing.classes, native_size, negatives)
    if board := config.target.named_board():
        check_fit(_footprint(config, plan, board, model), board, config.target.reserve)
    return plan


def _built_in(
    config: Config, listing: Listing, native_size: tuple[int, int], color: str, negatives: bool
) -> Plan:
    name, width, size, target = config.model.name, config.model.width, config.input.size, config.target
    board = target.named_board() or DEFAULT_BOARD

    def plan_for(choice: Choice) -> Plan:
        return Plan(
            listing.classes,
            choice.size,
            color,
            choice.name,
            choice.width,
            fixed_size=False,
            pretrained=False,
            negatives=negatives,
        )

    @cache
    def footprint(choice: Choice) -> "Footprint":
        return _footprint(config, plan_for(choice), board)

    def suits(choice: Choice) -> bool:
        quick = board.estimated_ms(footprint(choice).instructions) <= target.max_ms
        return quick and fit_of(footprint(choice), board, target.reserve).fits

    if name == "auto":
        print(f"Choosing a model for the {board.name}", flush=True)
        images = sum(entry.split in (None, "train") for entry in listing.entries)
        choices = candidates(size, native_size, images, width)
        # When none suits, the user's limits get the smallest. With no limit there is no reason to go small.
        limited = target.board or "max_ms" in target.model_fields_set
        otherwise = choices[-1] if limited else min(choices, key=lambda choice: abs(choice.width - 1))
        choice = first_that(suits, choices) or otherwise
        if (ms := board.estimated_ms(footprint(choice).instructions)) > target.max_ms:
            print(f"No model is within target.max_ms={target.max_ms:g}; this one takes about {ms:.3g} ms")
    else:
        choice = Choice(name, width or MODELS[name].width, size or default_size(name, native_size))
    if target.board:
        check_fit(footprint(choice), board, target.reserve)
    return plan_for(choice)


def _from_file(
    config: Config, classes: list[str], native_size: tuple[int, int], negatives: bool
) -> tuple[Plan, Any]:
    from pipeline.models.forms import takes
    from pipeline.models.importing.loading import load
    from pipeline.quantization.deployable import check_deployable

    keys, wanted = config.model, config.input
    assert keys.file
    imported = load(keys, len(classes) + negatives)
    check_deployable(imported.model)
    color = "gray" if imported.channels == 1 else "rgb"
    if wanted.color not in (None, color):
        raise Error(
            f"{keys.file} takes {color} images, but input.color is {wanted.color}. Remove input.color."
        )
    if imported.fixed_size and wanted.size not in (None, imported.size):
        raise Error(
            f"{keys.file} runs only at {list(imported.size or ())}, but input.size is "
            f"{list(wanted.size or ())}. Remove input.size, or end the model with global pooling."
        )
    size = wanted.size or imported.size or default_size(None, native_size)
    if not imported.fixed_size and not takes(imported.model, size):
        raise Error(f"{keys.file} cannot run on images as small as {list(size)}. Set a larger input.size.")
    print(f"Read {keys.file.name}.", *imported.notes, sep="\n  ")
    return Plan(
        classes, size, color, None, 1.0, imported.fixed_size, imported.pretrained, negatives=negatives
    ), imported.model


def _footprint(config: Config, plan: Plan, board: Board, model: Any = None) -> "Footprint":
    """Weights' values change no size, so the untrained model goes through the real converter and planner."""
    import numpy as np

    from pipeline.models.forms import resized
    from pipeline.models.zoo.build import build
    from pipeline.quantization.convert import to_tflite
    from pipeline.quantization.fake_quant import calibrated
    from stm32_export.codegen.compiler import footprint

    if plan.model:
        model = build(plan.model, plan.shape[2], plan.outputs, plan.width)
    images = np.random.default_rng(0).integers(0, 256, (2, *plan.shape), np.uint8)
    tflite = to_tflite(calibrated(resized(model, plan.size), images, config.quantize.per_channel_dense))
    return footprint(tflite, board.core)
