"""Lists the data that a config names, and settles its task. Every command does this, so it is quick."""

from dataclasses import replace
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import Protocol, cast

from pipeline.config.data import Data
from pipeline.config.schema import Config
from pipeline.data.labelling import Files, Labelled, without_labels
from pipeline.data.listing import Dataset, Listing
from pipeline.data.renaming import Renaming
from pipeline.data.scanning import scanned
from pipeline.data.sources import Source
from pipeline.inputs.kinds import BACKGROUND_KIND
from pipeline.inputs.telling import files_of
from stm32_export.errors import Error

# `auto` is the first of these that the data is meant for.
_AUTO = ("find", "anomaly", "classify")


class Labels(Protocol):
    """A task's labels.py. It imports nothing slow, and its answers are kept until a file changes."""

    def is_meant(self, files: Files) -> bool:
        """Only a task that `auto` may choose has it."""

    def label(self, files: Files) -> Labelled: ...


def list_dataset(config: Config, cache: Path | None = None, run: Path | None = None) -> Dataset:
    """With a `cache` folder, only files that changed are read. The folder `run` is never taken for data."""
    data, keys = config.data, config.input
    labelled = scan(data.path, cache, run, keys.kind, config.task, keys.label_column or "", data.classes)
    return with_others(labelled, data, cache, run)


def with_others(labelled: Listing, data: Data, cache: Path | None, run: Path | None) -> Dataset:
    """The labelled data, with the unlabelled, the negatives and the background."""

    def beside(key: str, path: Path | None, kind: str = labelled.kind) -> Listing | None:
        if path and path.is_relative_to(labelled.path):
            inside = path.relative_to(labelled.path).parts
            if any(Path(entry.name).parts[: len(inside)] == inside for entry in labelled.entries):
                raise Error(f"data.{key} is among the labelled data, in {labelled.path}. Move it out.")
        return gather(path, kind, cache, run) if path else None

    return Dataset(
        labelled,
        beside("unlabelled", data.unlabelled),
        beside("negatives", data.negatives),
        beside("background", data.background, BACKGROUND_KIND),
    )


def scan(
    path: Path | None,
    cache: Path | None = None,
    run: Path | None = None,
    kind: str | None = None,
    task: str = "auto",
    label_column: str = "",
    classes: dict[str, list[str]] | None = None,
) -> Listing:
    """The labelled data at `path`, or the embedded sample."""
    renaming = Renaming(classes or {})
    where = Path(path or str(files("tinykiln_datasets") / "fashion_mnist.npz"))

    def find(source: Source, given: str | None) -> Listing:
        found = replace(files_of(source, given, kind, label_column), renaming=renaming)
        name = next(name for name in _AUTO if _labels(name).is_meant(found)) if task == "auto" else task
        entries, notes, own = _labels(name).label(found)
        ordered = renaming.in_order(own or sorted({entry.label for entry in entries}))
        return Listing(where, entries, ordered, notes, found.kind.name, name, found.reading, renaming)

    return scanned(where, find, [kind, task, label_column, list(renaming.labels_of.items())], cache, run)


def gather(path: Path, kind: str, cache: Path | None = None, run: Path | None = None) -> Listing:
    """The files of one kind at `path`, which need no labels."""

    def find(source: Source, given: str | None) -> Listing:
        entries, notes, _ = without_labels(files_of(source, given, kind))
        return Listing(path, entries, [""], notes, kind)

    return scanned(path, find, [kind], cache, run)


def _labels(task: str) -> Labels:
    return cast(Labels, import_module(f"pipeline.tasks.{task}.labels"))
