"""Fills in the page. Everything from the user is escaped, and nothing is loaded from elsewhere."""

import os
import re
from functools import partial
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.report import curves
from pipeline.report.facts import About, Facts, Page
from stm32_export.cores import CORES
from stm32_export.fit import kib

_ACCURACIES = ["accuracy", "val_accuracy_live", "val_accuracy"]
_LOSSES = ["loss", "val_loss_live", "val_loss"]
_DATA_URL = re.compile(r"data:\w+/[\w+]+;base64,")
_FOLDERS = re.compile(r"""(?<![^\s("'])/(?:[^/\s]+/)+(?=\w)""")  # the start of an absolute path


def render(facts: Facts, page: Page) -> str:
    environment = Environment(
        loader=FileSystemLoader([page.templates, Path(__file__).parent / "templates"]),
        autoescape=True,
        finalize=partial(_fit_to_share, facts.about),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "number": "{:,}".format, "kib": kib, "duration": _duration}
    measure = facts.evaluate.measure
    charts = {
        title: curves.chart(facts.history, columns, facts.train.best_epoch, percent=columns is _ACCURACIES)
        for title, columns in ((measure[0].upper() + measure[1:], _ACCURACIES), ("Loss", _LOSSES))
        if facts.history
    }
    filled = partial(
        environment.get_template("page.html").render,
        run=facts,
        core=CORES[facts.firmware.board.core].title,
        charts=charts,
        plot=curves,
        page=page,
        **page.values,
    )
    text = filled(holds_samples=False)
    return filled(holds_samples=True) if _DATA_URL.search(text) else text


def _fit_to_share(about: About, value: object) -> object:
    """Whatever a template shows passes here, so that no task can let a path or an unwanted sample through."""
    if type(value) is not str:
        return value
    if _DATA_URL.match(value):
        return value if about.shows_samples else ""
    for folder in about.folders:
        value = value.replace(f"{folder}{os.sep}", "")
    return _FOLDERS.sub("", value)


def percent(share: float | None, digits: int = 1) -> str:
    """Rounding never makes a perfect score."""
    if share is None:
        return "–"
    return f"{min(share, 1 - 10 ** -(digits + 2)) if share < 1 else share:.{digits}%}"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
