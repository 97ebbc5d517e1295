"""The plan for photos: the model, its weights, its input and its teacher."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from pipeline.catalog.models import MODELS
from pipeline.catalog.weights import DINOV2, IMAGENET, Weights
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.image.native import native_format
from pipeline.models.weights.fetching import Unavailable, fetch, is_on_disk
from pipeline.models.zoo.auto import Choice, candidates, default_size, is_thumbnail, with_four_bits
from pipeline.models.zoo.search import best_that_suits
from pipeline.planning.remedies import SHARES, Remedy, refusal
from pipeline.runs.plan import Plan
from pipeline.runs.planning import untrained_tflite
from stm32_export.boards import DEFAULT_BOARD
from stm32_export.errors import Error
from stm32_export.fit import Fit, Room
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.export import estimate_fit

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras

_RECORDING_KEYS = ("rate_hz", "window_ms", "features", "columns", "idle", "keep_quiet")
_MOST_LABELS_TO_TEACH = 5000  # its gain falls with every label, and its time grows


def make_plan(config: Config, dataset: Dataset) -> Plan:
    """Refuses a model that we cannot deploy, or that cannot fit a board which the user named."""
    _check_keys(config)
    chooser = _Chooser(dataset)
    plan = chooser.plan(config)
    while plan.model and plan.pretrained:
        weights = IMAGENET[plan.model, plan.width]
        if chooser.gets(weights, needed=config.model.weights == "imagenet"):
            break
        plan = chooser.plan(config)

    def fit_with(other: Config) -> Fit:
        # If this plan fits another target, `auto` finds one that does, so it need not search again.
        same_model = (other.model, other.input) == (config.model, config.input)
        return chooser.fit(other, plan if same_model else chooser.plan(other))

    if config.target.board and not (fit := fit_with(config)).fits:
        raise refusal(config, plan, fit, fit_with, _smaller_inputs(config, plan, fit))
    if chooser.wants_teacher(config):
        if chooser.gets(DINOV2, needed=config.teacher.name != "auto"):
            plan = replace(plan, teacher="dinov2-small")
        elif dataset.unlabelled and not plan.pretrained and not config.model.file:
            plan = chooser.plan(config)  # for the labelled photos alone
    return replace(plan, lacks=tuple(weights.file for weights in chooser.lacking))


def _smaller_inputs(config: Config, plan: Plan, fit: Fit) -> list[Remedy]:
    by_user = config.model.name != "auto" or config.model.file
    if not by_user or plan.fixed_size or fit.flash_bytes > fit.room.flash_bytes:
        return []
    sizes = [[round(side * share) for side in plan.size] for share in SHARES]
    return [("make its input smaller", [{"input.size": size} for size in sizes])]


def _check_keys(config: Config) -> None:
    if config.data.unlabelled and config.teacher.name == "none":
        raise Error("Only a teacher can use data.unlabelled. Remove it, or remove teacher.name: none.")
    keys = {f"input.{key}": getattr(config.input, key) for key in _RECORDING_KEYS}
    keys |= {"data.background": config.data.background, "stream": config.stream.model_fields_set}
    for key, value in keys.items():
        if value:
            raise Error(f"{key} is only for sound or motion, and the data is photos. Remove it.")


@dataclass
class _Chooser:
    """It keeps what is slow to find, because advice on a model that does not fit plans many times."""

    dataset: Dataset
    lacking: list[Weights] = field(default_factory=list)
    _users_model: "keras.Model | None" = None
    _tflites: dict[str, bytes] = field(default_factory=dict)

    @cached_property
    def native(self) -> tuple[tuple[int, int], str]:
        return native_format(self.dataset.labelled)

    def gets(self, weights: Weights, needed: bool) -> bool:
        try:
            fetch(weights)
        except Unavailable as error:
            if needed:
                raise
            print(f"Going on without: {error}", flush=True)
            self.lacking.append(weights)
        return weights not in self.lacking

    def wants_teacher(self, config: Config) -> bool:
        if config.teacher.name != "auto" or self.dataset.unlabelled:
            return config.teacher.name != "none"
        ours_to_choose = config.model.name == "auto" and not config.model.file
        few = len(self.dataset.labelled.training_entries) <= _MOST_LABELS_TO_TEACH
        return ours_to_choose and few and not is_thumbnail(self.native[0])

    def plan(self, config: Config) -> Plan:
        """It refuses nothing for its size, and downloads nothing."""
        keys, size = config.model, config.input.size
        if keys.file:
            return self._from_file(config)
        if keys.name == "auto":
            return self._plan_for(config, self._best(config))
        if not MODELS[keys.name].for_photos:
            raise Error(f"{keys.name} is a model for sound and motion, but the data is photos. Name another.")
        pretrained = keys.weights == "imagenet"
        size = size or default_size(keys.name, self.native[0], pretrained)
        choice = Choice(keys.name, keys.width or MODELS[keys.name].width, size, keys.blocks, pretrained)
        return self._plan_for(config, replace(choice, weight_bits=_bits(config)))

    def fit(self, config: Config, plan: Plan) -> Fit:
        if (key := repr(plan)) not in self._tflites:
            self._tflites[key] = untrained_tflite(config, plan, self._users_model)
        target, camera = config.target, Camera(plan.shape, config.input.resize, config.target.sensor())
        board = target.named_board() or DEFAULT_BOARD
        return estimate_fit(self._tflites[key], camera, plan.classes, board, target.reserve)

    def _best(self, config: Config) -> Choice:
        target, choices = config.target, self._candidates(config)
        board = target.named_board() or DEFAULT_BOARD
        if not self.lacking:
            print(f"Choosing a model for the {board.name}", flush=True)

        def fit_of(choice: Choice) -> Fit:
            return self.fit(config, self._plan_for(config, choice))

        shape = self._plan_for(config, choices[-1]).shape
        camera, room = Camera(shape, config.input.resize, target.sensor()), Room(board, target.reserve)
        if camera.buffer_bytes < room.ram_bytes and (
            best := best_that_suits(choices, fit_of, room, target.max_ms, shape[2])
        ):
            return best
        # The user's limits get the smallest. With no limit there is no reason to go small.
        if target.board or "max_ms" in target.model_fields_set:
            smallest = replace(choices[-1], weight_bits=_bits(config))
            choice = smallest if fit_of(smallest).fits else choices[-1]
        else:
            choice = min(choices, key=lambda choice: abs(choice.width - (0.35 if choice.pretrained else 1)))
        if (ms := fit_of(choice).ms) > target.max_ms:
            print(f"No model is within target.max_ms={target.max_ms:g}; this one takes about {ms:.3g} ms")
        return choice

    def _candidates(self, config: Config) -> list[Choice]:
        unlabelled = None if DINOV2 in self.lacking else self.dataset.unlabelled
        photos = len(self.dataset.labelled.training_entries) + len(unlabelled.entries if unlabelled else [])
        keys = config.model
        choices = [
            replace(choice, weight_bits=_bits(config))
            for choice in candidates(config.input.size, self.native[0], photos, keys.width, keys.weights)
            if not choice.pretrained or self._may_have(IMAGENET[choice.name, choice.width])
        ]
        free = config.quantize.weight_bits == "auto" and config.target.board
        return with_four_bits(choices) if free else choices

    def _may_have(self, weights: Weights) -> bool:
        """After one download has failed, no other is tried."""
        return not self.lacking or (weights not in self.lacking and is_on_disk(weights))

    def _plan_for(self, config: Config, choice: Choice) -> Plan:
        return Plan(
            self.dataset.labelled.classes,
            choice.size,
            config.input.color or self.native[1],
            choice.name,
            choice.width,
            fixed_size=False,
            pretrained=choice.pretrained,
            negatives=self.dataset.negatives is not None,
            weight_bits=choice.weight_bits,
            blocks=choice.blocks,
        )

    def _from_file(self, config: Config) -> Plan:
        from pipeline.models.forms import takes
        from pipeline.models.importing.loading import load
        from pipeline.quantization.deployable import check_deployable

        keys, wanted = config.model, config.input
        classes, negatives = self.dataset.labelled.classes, self.dataset.negatives is not None
        assert keys.file
        imported = load(keys, len(classes) + negatives, classes)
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
        size = wanted.size or imported.size or default_size(None, self.native[0], imported.pretrained)
        if not imported.fixed_size and not takes(imported.model, size):
            raise Error(
                f"{keys.file} cannot run on images as small as {list(size)}. Set a larger input.size."
            )
        print(f"Read {keys.file.name}.", *imported.notes, sep="\n  ")
        self._users_model = imported.model
        plan = Plan(classes, size, color, None, 1.0, imported.fixed_size, imported.pretrained)
        return replace(plan, negatives=negatives, weight_bits=_bits(config))


def _bits(config: Config) -> int:
    return 4 if config.quantize.weight_bits == 4 else 8
