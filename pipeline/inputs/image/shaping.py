"""The size and colour of the input for photos, and the models that suit them."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.catalog.models import MODELS
from pipeline.config.base import MIN_SIDE
from pipeline.config.input import MOTION_KEYS
from pipeline.config.schema import Config
from pipeline.config.validation import given_keys
from pipeline.data.listing import Dataset
from pipeline.inputs.image.decoding import Framing, training_size
from pipeline.inputs.image.native import native_format
from pipeline.inputs.kind import SHARES, Remedy, modelless
from pipeline.models.zoo.auto import Choice, candidates, default_size, with_four_bits
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from stm32_export.errors import Error
from stm32_export.fit import Fit
from stm32_export.frontends.camera.resizing import WHOLE

if TYPE_CHECKING:
    from pipeline.models.importing.loading import Imported

_RECORDING_KEYS = (
    "data.background",
    "stream",
    *(f"input.{key}" for key in ("rate_hz", "window_ms", "idle", "keep_quiet", *MOTION_KEYS)),
)


def describe(config: Config, dataset: Dataset) -> Plan:
    if config.data.unlabelled and config.teacher.name == "none":
        raise Error("Only a teacher can use data.unlabelled. Remove it, or remove teacher.name: none.")
    for key in given_keys(config, _RECORDING_KEYS):
        raise Error(f"{key} is only for sound or motion, and the data is photos. Remove it.")
    size, color = native_format(dataset.labelled, config.input.crop)
    if config.input.crop != WHOLE and min(size) < MIN_SIDE:
        raise Error(f"input.crop leaves only {size[0]}x{size[1]} pixels of a typical photo. Widen it.")
    return modelless(config, dataset, size, config.input.color or color)


def backbones(config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
    keys, size, bits = config.model, config.input.size, described.weight_bits
    if keys.name == "auto":
        unlabelled = dataset.unlabelled.entries if dataset.unlabelled else []
        photos = len(dataset.labelled.training_entries) + len(unlabelled)
        choices = [
            replace(choice, weight_bits=bits)
            for choice in candidates(size, described.size, photos, keys.width, keys.weights)
        ]
        if config.quantize.weight_bits == "auto" and config.target.board:
            choices = with_four_bits(choices)
    elif MODELS[keys.name].for_photos:
        pretrained = keys.weights == "imagenet"
        size = size or default_size(keys.name, described.size, pretrained)
        choices = [
            Choice(keys.name, keys.width or MODELS[keys.name].width, size, keys.blocks, pretrained, bits)
        ]
    else:
        raise Error(f"{keys.name} is a model for sound and motion, but the data is photos. Name another.")
    return [replace(described, **vars(choice)) for choice in choices]


def shaped_for(config: Config, described: Plan, imported: "Imported") -> Plan:
    from pipeline.models.forms import takes  # TensorFlow is slow to import

    keys, wanted = config.model, config.input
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
    size = wanted.size or imported.size or default_size(None, described.size, imported.pretrained)
    if not imported.fixed_size and not takes(imported.model, size):
        raise Error(f"{keys.file} cannot run on images as small as {list(size)}. Set a larger input.size.")
    return replace(described, size=size, color=color)


def smaller_inputs(config: Config, plan: Plan, fit: Fit) -> list[Remedy]:
    by_user = config.model.name != "auto" or config.model.file
    if not by_user or plan.fixed_size or fit.flash_bytes > fit.room.flash_bytes:
        return []
    sizes = [[round(side * share) for side in plan.size] for share in SHARES]
    return [Remedy("make its input smaller", [{"input.size": size} for size in sizes])]


def framing_of(job: Job) -> tuple[Framing, tuple[int, int]]:
    """How photos are stored, and their typical size."""
    keys, size = job.config.input, job.plan.size
    native_size, _ = native_format(job.dataset.labelled, keys.crop)
    guessed = not (keys.color or job.config.model.file)
    train_size = training_size(size, native_size, keys.resize)
    return Framing(size, train_size, job.plan.color, keys.resize, guessed, keys.crop), native_size
