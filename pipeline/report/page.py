"""Fills in the page. Everything from the user is escaped, and nothing is loaded from elsewhere."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from pipeline.report import curves
from pipeline.report.advice import advise
from pipeline.report.facts import Facts
from pipeline.report.mistakes import Dispute, matrix_classes
from stm32_export.cores import CORES
from stm32_export.fit import kib

_ACCURACIES = ["accuracy", "val_accuracy_live", "val_accuracy"]
_LOSSES = ["loss", "val_loss_live", "val_loss"]


def render(facts: Facts, mistakes: list[Dispute], suspects: list[Dispute]) -> str:
    environment = Environment(
        loader=PackageLoader("pipeline.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": _percent, "number": "{:,}".format, "kib": kib, "duration": _duration}
    assert facts.evaluate.sure
    charts = {
        title: curves.chart(facts.history, columns, facts.train.best_epoch, percent=columns is _ACCURACIES)
        for title, columns in (("Accuracy", _ACCURACIES), ("Loss", _LOSSES))
        if facts.history
    }
    return environment.get_template("page.html").render(
        run=facts,
        core=CORES[facts.firmware.board.core].title,
        charts=charts,
        tradeoff=curves.tradeoff(facts.evaluate.coverage, facts.evaluate.sure),
        plot=curves,
        shown_classes=matrix_classes(facts.evaluate.confusion),
        mistakes=mistakes,
        suspects=suspects,
        advice=advise(facts),
    )


def _percent(share: float | None, digits: int = 1) -> str:
    """Rounding never makes a perfect score."""
    if share is None:
        return "–"
    return f"{min(share, 1 - 10 ** -(digits + 2)) if share < 1 else share:.{digits}%}"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s" if seconds >= 1 else "under 1 s"
    return f"{seconds / 60:.1f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
