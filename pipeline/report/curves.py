"""The geometry of the charts, for a template to draw as SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

History = list[dict[str, float]]

# The plot, in a view box of 480 by 290.
LEFT, RIGHT, TOP, BOTTOM = 46, 472, 24, 246

_FIFTHS = tuple(f"{fifth / 5:.0%}" for fifth in range(6))


@dataclass(frozen=True)
class Band:
    """Consecutive epochs at one resolution."""

    left: float
    width: float
    label: str
    detail: float  # 0..1: its pixels over those of the largest


@dataclass(frozen=True)
class Chart:
    lines: dict[str, list[tuple[float, float]]]  # by the history's column
    bands: list[Band]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    kept: float | None  # where the epoch is whose weights were kept


def chart(history: History, columns: list[str], kept_epoch: int, percent: bool) -> Chart:
    last = int(history[-1]["epoch"])
    series = {
        column: [(row["epoch"], row[column]) for row in history if math.isfinite(row.get(column, math.nan))]
        for column in columns
    }
    values = [value for points in series.values() for _, value in points] or [0]
    levels, y = _upright_axis(values)

    def x(epoch: float) -> float:
        return round(LEFT + (epoch - 0.5) / last * (RIGHT - LEFT), 1)

    largest = max(row["height"] * row["width"] for row in history)
    bands = []
    for (height, width), rows in groupby(history, key=lambda row: (row["height"], row["width"])):
        epochs = [row["epoch"] for row in rows]
        left, right = x(epochs[0] - 0.5), x(epochs[-1] + 0.5)
        bands.append(Band(left, round(right - left, 1), f"{height:g}×{width:g}", height * width / largest))

    every = max(1, int(_round_step(last / 10)))
    return Chart(
        lines={
            column: [(x(epoch), y(value)) for epoch, value in points] for column, points in series.items()
        },
        bands=bands,
        x_ticks=[(x(epoch), str(epoch)) for epoch in range(every, last + 1, every)],
        y_ticks=[(y(level), f"{level:.0%}" if percent else f"{level:g}") for level in levels],
        kept=x(kept_epoch) if 1 <= kept_epoch <= last else None,
    )


def share_chart(
    series: Mapping[str, Sequence[tuple[float, float]]], across: Sequence[str] = _FIFTHS, anchor: float = 1
) -> Chart:
    """One share against another. `across` are evenly spread labels, and the upright axis reaches `anchor`."""
    levels, y = _upright_axis([anchor, *(up for points in series.values() for _, up in points)])

    def x(share: float) -> float:
        return round(LEFT + share * (RIGHT - LEFT - 8), 1)  # the last label needs room

    return Chart(
        lines={name: [(x(along), y(up)) for along, up in points] for name, points in series.items()},
        bands=[],
        x_ticks=[(x(number / (len(across) - 1)), label) for number, label in enumerate(across)],
        y_ticks=[(y(level), f"{level:.0%}") for level in levels],
        kept=None,
    )


def _upright_axis(values: list[float]) -> tuple[list[float], Callable[[float], float]]:
    """Round levels that span the values, and where a value is drawn."""
    high = max(*values, 0.05)
    low = min(*values, high - 0.05)
    step = _round_step((high - low) / 5)
    levels = [index * step for index in range(math.floor(low / step), math.ceil(high / step - 1e-9) + 1)]

    def y(value: float) -> float:
        return round(BOTTOM - (value - levels[0]) / (levels[-1] - levels[0]) * (BOTTOM - TOP), 1)

    return levels, y


def _round_step(least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
