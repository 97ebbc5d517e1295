"""The plan: the model, its weights, its input and its teacher, for the data and the board."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pipeline.cache import Cache
from pipeline.catalog.weights import DINOV2, IMAGENET, Weights
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.kind import Kind
from pipeline.models.weights.fetching import Unavailable, fetch, is_on_disk
from pipeline.planning.remedies import refusal
from pipeline.planning.search import best_that_suits
from pipeline.runs.graph import PLAN_REVISION
from pipeline.runs.plan import Plan
from stm32_export.boards import DEFAULT_BOARD
from stm32_export.fit import Fit, Needs, Room
from stm32_export.frontends.export import estimate_fit
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras


class Designer(ABC):
    """What the planner asks of a task."""

    kind: Kind

    def describe(self, config: Config, dataset: Dataset) -> Plan:
        """The plan without a model. Here a task refuses what it cannot use, and may change the input."""
        return self.kind.describe(config, dataset)

    def candidates(self, config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
        """The most accurate first. The first that suits the board, and whose weights can be had, is taken."""
        return self.kind.backbones(config, dataset, described)

    def weights(self, plan: Plan) -> Weights | None:
        """The published file that a built-in model starts from."""
        return IMAGENET[plan.model, plan.width] if plan.model and plan.pretrained else None

    def wants_teacher(self, config: Config, dataset: Dataset, described: Plan) -> bool:
        return False

    @abstractmethod
    def untrained_tflite(self, config: Config, plan: Plan, users_model: "keras.Model | None") -> bytes:
        """The plan's model with any weights, since their values change no size."""

    @abstractmethod
    def planned_front_end(self, config: Config, plan: Plan) -> FrontEnd:
        """With an answer that costs what the real one will."""


def make_plan(task: Designer, config: Config, dataset: Dataset, cache: Cache | None = None) -> Plan:
    """Refuses a model that we cannot deploy, or that cannot fit a board which the user named."""
    planner = _Planner(task, dataset, cache or Cache(None))
    plan = planner.plan(config)
    while (weights := task.weights(plan)) and not planner.gets(weights, config.model.weights == "imagenet"):
        plan = planner.plan(config)
    task.planned_front_end(config, plan)  # it refuses settings that its C cannot follow

    def fit_with(other: Config) -> Fit:
        # If this plan fits another target, `auto` finds one that does, so it need not search again.
        same_model = (other.model, other.input) == (config.model, config.input)
        return planner.fit(other, plan if same_model else planner.plan(other))

    if config.target.board and not (fit := fit_with(config)).fits:
        raise refusal(config, plan, fit, fit_with, task.kind.smaller_inputs(config, plan, fit))
    if task.wants_teacher(config, dataset, planner.described(config)):
        if planner.gets(DINOV2, needed=config.teacher.name != "auto"):
            plan = replace(plan, teacher="dinov2-small")
        elif dataset.unlabelled and not plan.pretrained and not config.model.file:
            planner.dataset = replace(dataset, unlabelled=None)
            plan = planner.plan(config)
    return replace(plan, lacks=tuple(weights.file for weights in planner.lacking))


@dataclass
class _Planner:
    """It keeps what is slow to find, because advice on a model that does not fit plans many times."""

    task: Designer
    dataset: Dataset
    cache: Cache  # of what built-in models need, so that added samples have none built again
    lacking: list[Weights] = field(default_factory=list)
    _users_model: "keras.Model | None" = None
    _described: dict[str, Plan] = field(default_factory=dict)
    _tflites: dict[str, bytes] = field(default_factory=dict)

    def gets(self, weights: Weights, needed: bool) -> bool:
        try:
            fetch(weights)
        except Unavailable as error:
            if needed:
                raise
            print(f"Going on without: {error}", flush=True)
            self.lacking.append(weights)
        return weights not in self.lacking

    def described(self, config: Config) -> Plan:
        if (key := repr(config.input)) not in self._described:
            self._described[key] = self.task.describe(config, self.dataset)
        return self._described[key]

    def plan(self, config: Config) -> Plan:
        """It refuses nothing for its size, and downloads nothing."""
        if config.model.file:
            return self._from_file(config)
        plans = list(
            filter(self._may_have, self.task.candidates(config, self.dataset, self.described(config)))
        )
        return self._best(config, plans) if len(plans) > 1 else plans[0]

    def fit(self, config: Config, plan: Plan) -> Fit:
        board, reserve = config.target.named_board() or DEFAULT_BOARD, config.target.reserve
        front_end = self.task.planned_front_end(config, plan)
        cache = self.cache if plan.model else Cache(None)
        key = ["needs", PLAN_REVISION, repr(plan), config.model_dump_json(exclude={"data", "train"})]
        if needs := cache.get(key, Needs):
            return Fit(Room(board, reserve), needs, front_end)
        if repr(plan) not in self._tflites:
            self._tflites[repr(plan)] = self.task.untrained_tflite(config, plan, self._users_model)
        fit = estimate_fit(self._tflites[repr(plan)], front_end, board, reserve)
        cache.put(key, Needs, fit.needs)
        return fit

    def _tried(self, config: Config, plan: Plan) -> Fit:
        """A candidate takes seconds, so the user sees each one."""
        fit, bits = self.fit(config, plan), ", four bits" * (plan.weight_bits == 4)
        verdict = "suits" if fit.ms <= config.target.max_ms else f"takes {fit.ms:,.0f} ms, over target.max_ms"
        print(f"  {plan.title}{bits}, on {plan.input_title}: {verdict if fit.fits else 'does not fit'}")
        return fit

    def _best(self, config: Config, plans: list[Plan]) -> Plan:
        target = config.target
        room = Room(target.named_board() or DEFAULT_BOARD, target.reserve)
        if not self.lacking:
            assumed = "" if target.board else ", since no board is named"
            print(f"Choosing a model for the {room.board.name}{assumed}", flush=True)
        if self.task.planned_front_end(config, plans[-1]).buffer_bytes < room.ram_bytes and (
            best := best_that_suits(plans, lambda plan: self._tried(config, plan), room, target.max_ms)
        ):
            return best
        # The user's limits get the smallest. With no limit there is no reason to go small.
        if target.board or "max_ms" in target.model_fields_set:
            smallest = replace(plans[-1], weight_bits=self.described(config).weight_bits)
            plan = smallest if self.fit(config, smallest).fits else plans[-1]
        else:
            plan = min(plans, key=lambda plan: abs(plan.width - (0.35 if plan.pretrained else 1)))
        if (ms := self.fit(config, plan).ms) > target.max_ms:
            print(f"No model is within target.max_ms={target.max_ms:g}; this one takes about {ms:.3g} ms")
        return plan

    def _may_have(self, plan: Plan) -> bool:
        """After one download has failed, no other is tried."""
        weights = self.task.weights(plan)
        return not (weights and self.lacking) or (weights not in self.lacking and is_on_disk(weights))

    def _from_file(self, config: Config) -> Plan:
        from pipeline.models.importing.loading import load  # TensorFlow is slow to import
        from pipeline.quantization.deployable import check_deployable

        described = self.described(config)
        assert config.model.file
        imported = load(
            config.model, described.outputs, described.classes, series=described.signal is not None
        )
        check_deployable(imported.model)
        plan = self.task.kind.shaped_for(config, described, imported)
        print(f"Read {config.model.file.name}.", *imported.notes, sep="\n  ")
        self._users_model = imported.model
        return replace(plan, fixed_size=imported.fixed_size, pretrained=imported.pretrained)
