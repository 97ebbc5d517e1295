"""The shape of the input for sound or motion, and the models that suit it."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.catalog.models import MODELS
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.kind import SHARES, Remedy
from pipeline.inputs.signal.front_end import frames_of
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from stm32_export.errors import Error
from stm32_export.fit import Fit

if TYPE_CHECKING:
    from pipeline.models.importing.loading import Imported

MAX_WINDOW_SAMPLES = 480_000
MAX_FRAMES = 4096

_WIDTHS = (1.0, 0.75, 0.5, 0.375, 0.25)
_FEWEST_FRAMES = 4


def shaped(plan: Plan, signal: SignalFormat, as_picture: bool) -> Plan:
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


def backbones(config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
    assert described.signal
    keys, target, signal = config.model, config.target, described.signal
    ours = "temporal5" if signal.channels else "temporal7" if signal.brief else "temporal3"
    name = ours if keys.name == "auto" else keys.name
    row = MODELS[name]
    plan = replace(
        shaped(described, signal, row.for_photos),
        model=name,
        width=keys.width or row.width,
        blocks=keys.blocks,
    )
    # With no limit there is no reason to go small.
    if keys.name != "auto" or keys.width or not (target.board or "max_ms" in target.model_fields_set):
        return [plan]
    return [replace(plan, width=width) for width in _WIDTHS]


def smaller_inputs(config: Config, plan: Plan, fit: Fit) -> list[Remedy]:
    assert plan.signal
    window_ms = 1000 * plan.signal.window / plan.signal.rate_hz
    shorter = Remedy(
        "shorten the window", [{"input.window_ms": round(window_ms * share, 1)} for share in SHARES]
    )
    return [] if plan.fixed_size else [shorter]


def shaped_for(config: Config, described: Plan, imported: "Imported") -> Plan:
    from pipeline.models.forms import takes  # TensorFlow is slow to import

    keys, signal = config.model, described.signal
    assert signal
    frames = frames_of(signal)
    as_picture = imported.channels == 1 != frames.levels
    if imported.size and not config.input.window_ms and signal.features != "spectrum":
        count = imported.size[0 if as_picture else 1]
        if count != frames.count(signal.window):
            signal = replace(signal, window=frames.size + (count - 1) * frames.step)
    plan = shaped(described, signal, as_picture)
    other_size = imported.fixed_size and imported.size != plan.size
    if imported.channels != plan.channels or other_size or not takes(imported.model, plan.size):
        count, levels = frames.count(signal.window), frames.levels
        raise Error(
            f"{keys.file} does not take this data's windows, which are {count} steps of {levels} values. "
            f"Give it an Input of ({count}, {levels}), or of ({count}, {levels}, 1) for 2-D layers."
        )
    return plan
