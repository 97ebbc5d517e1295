"""Runs side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.commands.summary import model_title
from pipeline.config.schema import Config
from pipeline.config.validation import dotted_values, shown
from pipeline.results.evaluate import Evaluated
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.table import print_table
from pipeline.results.train import Trained
from pipeline.runner.assessing import is_stale
from pipeline.runs.run_folder import RunFolder
from pipeline.scoring.metrics import chance_of_luck
from stm32_export.errors import Error
from stm32_export.fit import kib

_LUCK = 0.05


@dataclass(frozen=True)
class _Run:
    name: str
    model: str
    evaluated: Evaluated
    linked: Linked
    seconds: float  # of training
    right: dict[str, bool]  # by test sample; empty for a run that a release before `compare` scored
    settings: dict[str, Any]
    stale: bool


def compare(names: Sequence[str]) -> None:
    """Each run after the first is tested against the first."""
    if len(names) < 2:
        raise Error("Name two run folders or more.")
    runs = list(map(_read, names))
    columns = list(map(_figures, runs))
    print_table([(title, *(column[title] for column in columns)) for title in columns[0]])
    print()
    for run in runs[1:]:
        print(_difference(runs[0], run))
    print()
    rows = list(_differing_settings(runs))
    print_table([("Settings that differ", *names), *rows] if rows else [("The settings are the same.",)])
    for run in runs:
        if run.stale:
            print(f"Warning: the data or the settings of {run.name} have changed since it was scored.")


def _read(name: str) -> _Run:
    folder = RunFolder(name)
    record, evaluated, linked = folder.record("evaluate"), folder.results(Evaluated), folder.results(Linked)
    if not (record and evaluated and linked):
        raise Error(f"{name} has not been scored. Run its evaluate stage first, or name another run folder.")
    if spoilt := folder.spoilt_files(Evaluated.stage):
        raise Error(f"{spoilt[0]} is missing or changed. Run the evaluate stage of {name} again.")
    right = {}
    if Evaluated.outcomes_file in record.files:
        with np.load(evaluated.outcomes_file) as outcomes:
            right = dict(zip(outcomes["samples"].tolist(), outcomes["right"].tolist(), strict=True))
    config = folder.memory.saved().config or folder.memory.settings().config().model_dump(mode="json")
    settings = dotted_values(Config().model_dump(mode="json")) | dotted_values(config)
    training = (folder.results(Trained), folder.results(Quantized))
    seconds = sum(stage.seconds for stage in training if stage)
    model = model_title(record.plan, settings["model.file"])
    return _Run(name, model, evaluated, linked, seconds, right, settings, is_stale(folder, Evaluated.stage))


def _figures(run: _Run) -> dict[str, str]:
    score, linked = run.evaluated.shipped_score, run.linked
    return {
        "": run.name,
        "Model": run.model,
        "int8 test accuracy": f"{score.accuracy:.1%}",
        "95% interval": "{:.1%} to {:.1%}".format(*score.interval),
        "Test samples": f"{run.evaluated.images:,}",
        "Board": linked.board.name,
        "Flash": kib(linked.flash_bytes),
        "RAM": kib(linked.ram_bytes),
        "Time, estimated": f"{linked.estimated_ms:,.1f} ms",
        "Training": f"{run.seconds:,.0f} s",
    }


def _difference(first: _Run, other: _Run) -> str:
    start = f"{other.name} against {first.name}"
    if unscored := [run.name for run in (first, other) if not run.right]:
        return f"{start}: to test the difference, run the evaluate stage of {' and '.join(unscored)} again."
    shared = first.right.keys() & other.right.keys()
    if not shared:
        return f"{start}: they share no test sample, so their accuracies cannot be compared."
    won = sum(other.right[sample] > first.right[sample] for sample in shared)
    lost = sum(other.right[sample] < first.right[sample] for sample in shared)
    chance = chance_of_luck(won, lost)
    verdict = "more than luck" if chance < _LUCK else "which may be luck"
    if chance < _LUCK and (recordings := first.evaluated.recordings):
        verdict = f"more than luck on these {recordings:,} recordings, whose windows are no separate trials"
    return (
        f"{start}, on the {len(shared):,} test samples that they share: {won:,} more right and {lost:,} more "
        f"wrong, so {100 * (won - lost) / len(shared):+.1f} points, {verdict} (p = {chance:.2g})."
    )


def _differing_settings(runs: list[_Run]) -> Iterator[tuple[str, ...]]:
    for key in dict.fromkeys(key for run in runs for key in run.settings):
        values = [run.settings.get(key) for run in runs]
        if any(value != values[0] for value in values):
            yield key, *map(shown, values)
