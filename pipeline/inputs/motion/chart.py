"""A window of motion as a chart: a panel for each sensor, with its axes, units and legend."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import StrictUndefined, Template

from pipeline.runs.signal_format import SignalFormat, triads

_TEMPLATE = Path(__file__).parent / "templates" / "chart.svg.j2"
_WIDTH, _HEIGHT = 186, 64  # of a panel's plot
_COLOURS = ("#d1495b", "#2a9d8f", "#30638e")  # x, y and z
_MOST_PANELS = 6


class _Trace(NamedTuple):
    name: str
    colour: str
    points: str


class _Panel(NamedTuple):
    low: str
    high: str
    unit: str
    traces: list[_Trace]


def chart(window: np.ndarray, signal: SignalFormat) -> str:
    """SVG, from samples x channels in the logs' units."""
    sensors = triads([channel.name for channel in signal.channels])
    alone = [[number] for number in range(len(signal.channels)) if not any(number in one for one in sensors)]
    template = Template(_TEMPLATE.read_text("utf-8"), autoescape=True, undefined=StrictUndefined)
    return template.render(
        panels=[_panel(window, signal, numbers) for numbers in (sensors + alone)[:_MOST_PANELS]],
        seconds=f"{len(window) / signal.rate_hz:.3g}",
        width=_WIDTH,
        height=_HEIGHT,
    )


def _panel(window: np.ndarray, signal: SignalFormat, numbers: list[int]) -> _Panel:
    low, high = float(window[:, numbers].min()), float(window[:, numbers].max())
    across, traces = np.linspace(0, _WIDTH, len(window)), []
    for number, colour in zip(numbers, _COLOURS, strict=False):
        down = _HEIGHT * (high - window[:, number]) / (high - low or 1)
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
        traces.append(_Trace(signal.channels[number].name or f"column {number + 1}", colour, points))
    return _Panel(_short(low), _short(high), signal.channels[numbers[0]].unit, traces)


def _short(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 100 else f"{value:.0f}"
