"""What to change when a model does not fit. Each piece of advice is tried before it is given."""

import io
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from functools import reduce

from pydantic import ValidationError

from pipeline.config.schema import Config
from pipeline.inputs.kind import SHARES, Remedy
from pipeline.runs.plan import Plan
from stm32_export.boards import KIB
from stm32_export.errors import Error
from stm32_export.fit import SMALLEST_FIRST, Fit, larger_boards

Settings = Mapping[str, object]  # by dotted key
FitWith = Callable[[Config], Fit]

_BY_ROWS = {"target.camera.feed": "rows"}


def refusal(
    config: Config, plan: Plan | None, fit: Fit, fit_with: FitWith, smaller_inputs: Sequence[Remedy] = ()
) -> Error:
    """`fit_with` plans again under other settings. With no `plan`, the model has to stay as it is."""

    def works(settings: Settings) -> bool:
        try:
            with redirect_stdout(io.StringIO()):
                return fit_with(_changed(config, settings)).fits
        except (Error, ValidationError):
            return False

    lines, remedies = [], [*_other_models(config, plan, fit), *smaller_inputs] if plan else []
    if config.target.camera and config.target.camera.feed == "frame":
        if not works(_BY_ROWS):
            remedies = [
                Remedy(words, [{**_BY_ROWS, **settings} for settings in tries]) for words, tries in remedies
            ]
        else:
            lines.append(f"take the camera's frames row by row: {_written(_BY_ROWS)}")
            if fit.front_end and fit.front_end.buffer_bytes >= fit.room.ram_bytes:
                remedies = []  # the frame leaves room for no model
    for words, tries in (*remedies, *_more_room(config, fit)):
        if settings := next(filter(works, tries), None):
            lines.append(f"{words}: {_written(settings)}")
    advice = "\n  - ".join(["To make it fit, do one of these:", *lines])
    return Error(f"{fit.verdict}\n{advice if lines else 'No setting that we tried makes it fit.'}")


def _other_models(config: Config, plan: Plan, fit: Fit) -> Iterator[Remedy]:
    if not fit.keeps_up:
        # A longer hop has more samples to take in, too.
        hops = [{"stream.hop_ms": math.ceil(fit.ms_a_hop * more)} for more in (1.1, 1.5, 2)]
        yield Remedy("answer less often", hops)
    chosen = config.model.model_dump(exclude_defaults=True, exclude={"dropout"})
    auto = {f"model.{key}": type(config.model).model_fields[key].default for key in chosen}
    tries = [auto] * bool(auto) + [auto | {"input.size": None}] * bool(config.input.size)
    yield Remedy("let tinykiln choose the model", tries)
    if "name" in chosen:
        yield Remedy(
            "make the model narrower", [{"model.width": round(plan.width * share, 3)} for share in SHARES]
        )


def _more_room(config: Config, fit: Fit) -> Iterator[Remedy]:
    room, board = fit.room, fit.room.board
    needs = [
        ("flash", fit.flash_bytes, room.flash_bytes, board.flash_kib),
        ("ram", fit.ram_bytes, room.ram_bytes, board.ram_kib),
    ]
    reserve = {
        f"target.reserve.{memory}_kib": total - math.ceil(needed / KIB)
        for memory, needed, available, total in needs
        if needed > available
    }
    yield Remedy("keep less for the application", [reserve] * bool(reserve))
    if config.target.board:
        # The cycles are this core's, so a better one may keep up where they say that it cannot.
        boards = [*larger_boards(fit), *([] if fit.keeps_up else [max(SMALLEST_FIRST, key=lambda b: b.mhz)])]
        yield Remedy("choose a larger or faster board", [{"target.board": other.name} for other in boards])


def _changed(config: Config, settings: Settings) -> Config:
    names = {key.partition(".")[0] for key in settings}
    sections = {name: getattr(config, name).model_dump(exclude_unset=True) for name in names}
    for key, value in settings.items():
        *path, last = key.split(".")
        reduce(lambda section, name: section.setdefault(name, {}), path, sections)[last] = value
    return Config.model_validate(dict(config) | sections)


def _written(settings: Settings) -> str:
    """As SET and --set take them."""
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for key, value in settings.items()
    )
