"""Fills in the page. Everything from the user is escaped, and nothing is loaded from elsewhere."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.report import curves
from pipeline.report.facts import Facts, Page
from stm32_export.cores import CORES
from stm32_export.fit import kib

_ACCURACIES = ["accuracy", "val_accuracy_live", "val_accuracy"]
_LOSSES = ["loss", "val_loss_live", "val_loss"]


def render(facts: Facts, page: Page) -> str:
    environment = Environment(
        loader=FileSystemLoader([page.templates, Path(__file__).parent / "templates"]),
        autoescape=True,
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
    return environment.get_template("page.html").render(
        run=facts,
        core=CORES[facts.firmware.board.core].title,
        charts=charts,
        plot=curves,
        page=page,
        **page.values,
    )


def percent(share: float | None, digits: int = 1) -> str:
    """Rounding never makes a perfect score."""
    if share is None:
        return "–"
    return f"{min(share, 1 - 10 ** -(digits + 2)) if share < 1 else share:.{digits}%}"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
