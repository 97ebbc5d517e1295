"""Chooses the model for sound or motion, once the signal's format is known."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pipeline.catalog.models import MODELS
from pipeline.config.input import Input
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset, Listing
from pipeline.inputs.signal.front_end import frames_of, front_end_of
from pipeline.planning.remedies import SHARES, refusal
from pipeline.runs.plan import Plan
from pipeline.runs.planning import untrained_tflite
from pipeline.runs.signal_format import SignalFormat
from stm32_export.boards import DEFAULT_BOARD
from stm32_export.errors import Error
from stm32_export.fit import Fit
from stm32_export.frontends.export import estimate_fit

MAX_WINDOW_SAMPLES = 480_000
MAX_FRAMES = 4096

_WIDTHS = (1.0, 0.75, 0.5, 0.375, 0.25)
_FEWEST_FRAMES = 4


def make_plan(config: Config, dataset: Dataset, format_of: Callable[[Input, Listing], SignalFormat]) -> Plan:
    """Refuses a model that we cannot deploy, or that cannot fit a board which the user named."""
    _refuse_keys_of_photos(config)

    def planned(config: Config) -> tuple[Plan, Any]:
        """And the user's model, if there is one."""
        listing, bits = dataset.labelled, 4 if config.quantize.weight_bits == 4 else 8
        signal = format_of(config.input, listing)
        plan = Plan(listing.classes, (0, 0), "gray", None, 1.0, False, False, listing.kind, signal=signal)
        plan = replace(plan, negatives=dataset.negatives is not None, weight_bits=bits)
        return _from_file(config, plan) if config.model.file else (_built_in(config, plan, fit_of), None)

    tflites: dict[str, bytes] = {}  # each takes seconds, and advice on a model that does not fit asks again

    def fit_of(config: Config, plan: Plan, model: Any = None) -> Fit:
        assert plan.signal
        if (key := repr(plan)) not in tflites:
            tflites[key] = untrained_tflite(config, plan, model)
        front_end, target = front_end_of(plan.signal, plan.classes, config.stream), config.target
        return estimate_fit(
            tflites[key], front_end, plan.classes, target.named_board() or DEFAULT_BOARD, target.reserve
        )

    plan, model = planned(config)
    assert plan.signal
    front_end_of(plan.signal, plan.classes, config.stream)  # it refuses a hop that is too long
    if config.target.board and not (fit := fit_of(config, plan, model)).fits:
        window_ms = 1000 * plan.signal.window / plan.signal.rate_hz
        windows = [{"input.window_ms": round(window_ms * share, 1)} for share in SHARES]
        shorter = [] if plan.fixed_size else [("shorten the window", windows)]
        raise refusal(config, plan, fit, lambda other: fit_of(other, *planned(other)), shorter)
    return plan


def _refuse_keys_of_photos(config: Config) -> None:
    given = {
        "input.size": config.input.size,
        "input.color": config.input.color,
        "input.resize": config.input.resize != "crop",
        "data.unlabelled": config.data.unlabelled,
        "target.camera": config.target.camera,
        "model.weights": config.model.weights == "imagenet",
        "teacher.name": config.teacher.name not in ("auto", "none"),
    }
    for key, value in given.items():
        if value:
            raise Error(f"{key} is only for photos, and the data is recordings. Remove it.")


def _shaped(plan: Plan, signal: SignalFormat, as_picture: bool) -> Plan:
    """A 2-D model sees frames x levels x 1, and any other 1 x frames x levels."""
    ms = 1000 / signal.rate_hz
    frames = frames_of(signal)
    count = frames.count(signal.window)
    if count < _FEWEST_FRAMES or count > MAX_FRAMES or signal.window > MAX_WINDOW_SAMPLES:
        least = frames.size + (_FEWEST_FRAMES - 1) * frames.step
        most = min(MAX_WINDOW_SAMPLES, MAX_FRAMES * frames.step)
        raise Error(
            f"A window of {signal.window * ms:g} ms does not suit {signal.rate_hz:g} Hz. "
            f"Set input.window_ms from {least * ms:g} to {most * ms:g}."
        )
    size, channels = ((count, frames.levels), 1) if as_picture else ((1, count), frames.levels)
    return replace(plan, signal=signal, size=size, channels=channels)


def _built_in(config: Config, plan: Plan, fit_of: Callable[[Config, Plan], Fit]) -> Plan:
    assert plan.signal
    keys, target, signal = config.model, config.target, plan.signal
    ours = "temporal5" if signal.channels else "temporal7" if signal.brief else "temporal3"
    name = ours if keys.name == "auto" else keys.name
    row = MODELS[name]
    plan = replace(
        _shaped(plan, signal, row.for_photos), model=name, width=keys.width or row.width, blocks=keys.blocks
    )
    # With no limit there is no reason to go small.
    if keys.name != "auto" or keys.width or not (target.board or "max_ms" in target.model_fields_set):
        return plan
    print(f"Choosing a model for the {(target.named_board() or DEFAULT_BOARD).name}", flush=True)
    for width in _WIDTHS:
        fit = fit_of(config, plan := replace(plan, width=width))
        if fit.fits and fit.ms <= target.max_ms:
            break
    if fit.ms > target.max_ms:
        print(f"No model is within target.max_ms={target.max_ms:g}; this one takes about {fit.ms:.3g} ms")
    return plan


def _from_file(config: Config, plan: Plan) -> tuple[Plan, Any]:
    from pipeline.models.forms import takes
    from pipeline.models.importing.loading import load
    from pipeline.quantization.deployable import check_deployable

    keys, signal = config.model, plan.signal
    assert keys.file and signal
    imported = load(keys, plan.outputs, plan.classes, series=True)
    check_deployable(imported.model)
    frames = frames_of(signal)
    as_picture = imported.channels == 1 != frames.levels
    if imported.size and not config.input.window_ms and signal.features != "spectrum":
        count = imported.size[0 if as_picture else 1]
        if count != frames.count(signal.window):
            signal = replace(signal, window=frames.size + (count - 1) * frames.step)
    plan = replace(
        _shaped(plan, signal, as_picture), fixed_size=imported.fixed_size, pretrained=imported.pretrained
    )
    other_size = imported.fixed_size and imported.size != plan.size
    if imported.channels != plan.channels or other_size or not takes(imported.model, plan.size):
        count, levels = frames.count(signal.window), frames.levels
        raise Error(
            f"{keys.file} does not take this data's windows, which are {count} steps of {levels} values. "
            f"Give it an Input of ({count}, {levels}), or of ({count}, {levels}, 1) for 2-D layers."
        )
    print(f"Read {keys.file.name}.", *imported.notes, sep="\n  ")
    return plan, imported.model
