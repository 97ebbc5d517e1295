"""Runs side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from pipeline.commands.summary import model_title
from pipeline.config.schema import Config
from pipeline.config.validation import dotted_values, shown
from pipeline.data.entry import SPLITS, counted, few
from pipeline.data.store import Origin
from pipeline.results.data import Stored
from pipeline.results.evaluate import Evaluated
from pipeline.results.firmware import Linked
from pipeline.results.quantize import Quantized
from pipeline.results.table import print_table
from pipeline.results.train import Trained
from pipeline.runner.assessing import is_stale
from pipeline.runs.run_folder import RunFolder
from pipeline.scoring.metrics import chance_of_luck
from pipeline.scoring.outcomes import Outcomes
from stm32_export.errors import Error
from stm32_export.fit import kib

_LUCK = 0.05


@dataclass(frozen=True)
class _Compared:
    name: str
    model: str
    classes: list[str]
    origins: list[Origin]  # of every split
    evaluated: Evaluated
    linked: Linked
    seconds: float  # of training
    outcomes: Outcomes | None  # format 1 kept none
    settings: dict[str, str]
    stale: bool


def compare(names: Sequence[str]) -> None:
    """Each run after the first is tested against the first."""
    if len(names) < 2:
        raise Error("Name two run folders or more.")
    runs = list(map(_read, names))
    measure = " / ".join(dict.fromkeys(run.evaluated.measure for run in runs))
    columns = [_figures(run, measure) for run in runs]
    print_table([(title, *(column[title] for column in columns)) for title in columns[0]])
    for run in runs[1:]:
        in_data = list(_data_differences(runs[0], run))
        only_seed = not in_data and [row[0] for row in _differing_settings([runs[0], run])] == ["seed"]
        print("", _difference(runs[0], run, only_seed), *in_data, sep="\n")
    print("A seed alone moves a score. Before you trust a small lead, train both again with other seeds.\n")
    rows = list(_differing_settings(runs))
    print_table([("Settings that differ", *names), *rows] if rows else [("The settings are the same.",)])
    for run in runs:
        if run.stale:
            print(f"Warning: the data or the settings of {run.name} have changed since it was scored.")


def _read(name: str) -> _Compared:
    folder = RunFolder(name)
    record, evaluated, linked = folder.record("evaluate"), folder.results(Evaluated), folder.results(Linked)
    if not (record and evaluated and linked):
        raise Error(f"{name} has not been scored. Run its evaluate stage first, or name another run folder.")
    if spoilt := folder.spoilt_files(Evaluated.stage):
        raise Error(f"{spoilt[0]} is missing or changed. Run the evaluate stage of {name} again.")
    config = folder.run_file.saved().config or folder.run_file.settings().config().model_dump(mode="json")
    settings = dotted_values(Config().model_dump(mode="json")) | dotted_values(config)
    stored = None if folder.spoilt_files(Stored.stage) else folder.results(Stored)
    return _Compared(
        name,
        model_title(record.plan, settings["model.file"]),
        record.plan.classes,
        [origin for split in SPLITS for origin in stored.split(split).origins] if stored else [],
        evaluated,
        linked,
        sum(stage.seconds for stage in (folder.results(Trained), folder.results(Quantized)) if stage),
        Outcomes.load(evaluated.outcomes_file) if Evaluated.outcomes_file in record.files else None,
        {key: shown(value) for key, value in settings.items()},
        is_stale(folder, Evaluated.stage),
    )


def _figures(run: _Compared, measure: str) -> dict[str, str]:
    score, linked = run.evaluated.shipped_score, run.linked
    return {
        "": run.name,
        "Model": run.model,
        f"int8 test {measure}": f"{score.accuracy:.1%}",
        "95% interval": "{:.1%} to {:.1%}".format(*score.interval),
        "Test samples": f"{run.evaluated.images:,}",
        "Board": linked.board.name,
        "Flash": kib(linked.flash_bytes),
        "RAM": kib(linked.ram_bytes),
        "Time, estimated": f"{linked.estimated_ms:,.1f} ms",
        "Training": f"{run.seconds:,.0f} s",
    }


def _difference(first: _Compared, other: _Compared, only_seed: bool) -> str:
    start, runs = f"{other.name} against {first.name}", (first, other)
    unshared = set(first.classes) ^ set(other.classes)
    if not (first.outcomes and other.outcomes) or (
        unshared and not (first.outcomes.labels.size and other.outcomes.labels.size)
    ):
        return f"{start}: to test the difference, run the evaluate stage of each again."
    _, *rows = np.intersect1d(first.outcomes.samples, other.outcomes.samples, return_indices=True)
    if unshared:
        labels = np.stack([first.outcomes.labels[rows[0]], other.outcomes.labels[rows[1]]])
        rows = [its[~np.isin(labels, list(unshared)).any(axis=0)] for its in rows]
    if not len(rows[0]):
        return f"{start}: they share no test sample, so their scores cannot be compared."

    before, after = (_right(run, unshared)[its] for run, its in zip(runs, rows, strict=True))
    gains = after.astype(int) - before
    groupings = (first.outcomes.groups[rows[0]].tolist(), other.outcomes.groups[rows[1]].tolist())
    groups = min(groupings, key=lambda names: len(set(names)))
    chance = chance_of_luck(gains, groups)
    verdict = "more than luck" if chance < _LUCK else "which may be luck"
    if only_seed:
        verdict = "which is luck, since only the seed differs"
    basis = f", counting their {len(set(groups)):,} recordings or groups" * (len(set(groups)) < len(groups))
    which = ", among the classes that both have" if unshared else ""
    return (
        f"{start}, on the {len(gains):,} test samples that they share{which}: "
        f"{(gains > 0).sum():,} more right and {(gains < 0).sum():,} more wrong, "
        f"so {100 * gains.mean():+.1f} points, {verdict} (p = {chance:.2g}{basis})."
    )


def _right(run: _Compared, unshared: set[str]) -> np.ndarray:
    """A class that the other run lacks may not be the answer, or fewer classes would look like more skill."""
    assert run.outcomes
    if not (unshared and run.outcomes.scores.size):
        return run.outcomes.right
    allowed = np.where(np.isin(run.classes, list(unshared)), -np.inf, run.outcomes.scores)
    return np.array(run.classes)[allowed.argmax(axis=1)] == run.outcomes.labels


def _data_differences(first: _Compared, other: _Compared) -> Iterator[str]:
    by_content = all(origin.digest for origin in first.origins + other.origins)  # earlier runs stored none
    identity = attrgetter("digest" if by_content else "file")
    for one, another in ((first, other), (other, first)):
        parts = []
        if classes := [name for name in one.classes if name not in another.classes]:
            parts.append(f"the {'classes' if len(classes) > 1 else 'class'} {few(classes)}")
        known = set(map(identity, another.origins))
        extra = [origin for origin in one.origins if known and identity(origin) not in known]
        known_groups = {origin.group for origin in another.origins}
        if groups := sorted({o.group for o in extra if o.group != o.file} - known_groups):
            parts.append(f"the {'groups' if len(groups) > 1 else 'group'} {few(groups)}")
        if files := sorted({origin.file for origin in extra}):
            parts.append(f"{counted(files, 'file')} ({few(files, 3)})")
        if parts:
            yield f"The data differs: only {one.name} has {'; '.join(parts)}."
    before, after = ({(o.digest, o.label) for o in run.origins if o.digest} for run in (first, other))
    if relabelled := {digest for digest, _ in before - after} & {digest for digest, _ in after - before}:
        yield f"The data differs: the labels of {counted(relabelled, 'file')} are not the same."


def _differing_settings(runs: list[_Compared]) -> Iterator[tuple[str, ...]]:
    for key in dict.fromkeys(key for run in runs for key in run.settings):
        values = [run.settings.get(key, shown(None)) for run in runs]
        if len(set(values)) > 1:
            yield key, *values
