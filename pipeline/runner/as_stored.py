"""A finished run goes on from its stored samples when its data is gone, or is now listed otherwise."""

import json
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pipeline.config.schema import Config
from pipeline.data.entry import SPLITS, Entry
from pipeline.data.label_files import TABLE_SUFFIXES
from pipeline.data.listing import Dataset, Listing
from pipeline.data.scanning import scanned
from pipeline.data.sources import Source
from pipeline.results.data import Stored
from pipeline.runs.fingerprint import picked
from pipeline.runs.graph import RECIPE_KEYS
from pipeline.runs.migration import renewed_records
from pipeline.runs.plan import Plan
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.settings import Settings
from pipeline.runs.status import Status
from pipeline.tasks.listing import with_others
from pipeline.tasks.table import with_defaults_of
from stm32_export.errors import Error

# What the user may have given, for each stored split: no splits, no validation, all, or no test.
_GIVEN_SPLITS = ((None, None, None), ("train", "train", "test"), SPLITS, ("train", "val", "train"))


class _Guess(NamedTuple):
    """At what an earlier release listed."""

    entries: list[Entry]
    seen: Collection[str]  # the names that it knew, whether or not it used them


def as_stored(folder: RunFolder, settings: Settings, today: Dataset | None) -> Status | None:
    """`today` is the listing that does not match the run's model, or None if the data was refused."""
    record, config = folder.record("quantize") or folder.record("train"), settings.config()
    if not record or not _asks_for_the_same_model(folder, config, record.plan):
        return None
    plan, data = record.plan, config.data
    nothing = Dataset(Listing(data.path or Path(), [], plan.classes, [], plan.kind, plan.task))
    config = with_defaults_of(plan.task, plan.kind, config)
    status = Status(folder, settings, config, nothing, plan, as_stored=True)
    if all(path.exists() for path in (data.path, data.unlabelled, data.negatives, data.background) if path):
        then = _listed_then(replace(status, as_stored=False)) if status.is_of_older_revision("data") else None
        if not then or (today and today.labelled.digest == then.labelled.digest):
            return None
        status = replace(status, dataset=then)
    needed = ["data", "train", *(["teach"] if plan.teacher else [])]
    return status if all(map(status.is_current, needed)) else None


def _asks_for_the_same_model(folder: RunFolder, config: Config, plan: Plan) -> bool:
    def recipe(config: Config) -> object:
        return picked(with_defaults_of(plan.task, plan.kind, config).model_dump(), RECIPE_KEYS)

    with suppress(Error):
        return recipe(folder.run_file.settings().config()) == recipe(config)
    return False


def _listed_then(status: Status) -> Dataset | None:
    """The earlier release's listing, if the files are unchanged: a guess must give the same fingerprint."""
    folder, data = status.folder, status.config.data
    for guess in (*_cached_by_it(folder), *_told_by_the_samples(status)) if data.path else ():
        with suppress(Error):
            listed = with_others(_checked(status, guess), data, folder.cache, folder.path)
            then = replace(status, dataset=listed)
            if then.agrees("data") or "data" in renewed_records(then):
                return then.dataset
    return None


def _cached_by_it(folder: RunFolder) -> Iterator[_Guess]:
    for file in sorted(folder.cache.glob("listing-*.json")):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            known = json.loads(file.read_bytes())
            for listing in [known] if "entries" in known else known.values():  # format 1 kept them by path
                yield _Guess([Entry(*entry) for entry in listing["entries"]], listing["stamps"])


def _told_by_the_samples(status: Status) -> Iterator[_Guess]:
    """For a run that came without its hidden folder. These are right only if no file was left out."""
    stored, classes = status.folder.results(Stored), status.plan.classes
    if not stored or status.spoilt_files(Stored.stage):
        return
    samples = {
        (origin.file, classes[label], name)
        for name, split in zip(SPLITS, map(stored.split, SPLITS), strict=True)
        for origin, label in zip(split.origins, split.labels, strict=True)
        if label < len(classes)
    }
    for given in _GIVEN_SPLITS:
        entries = {Entry(file, label, given[SPLITS.index(split)]) for file, label, split in samples}
        yield _Guess(sorted(entries, key=str), {entry.name for entry in entries})


def _checked(status: Status, guess: _Guess) -> Listing:
    """With the digests that the files have now. Raises Error if a file was added, or a table was edited."""
    folder, used = status.folder, {entry.name for entry in guess.entries}
    suffixes = tuple({Path(name).suffix.lower() for name in used})
    stored_at = (folder.path / Stored.stage / "train.json").stat().st_mtime

    def find(source: Source, given: str | None) -> Listing:
        for name in {given} - used if given else set(source.names) - used:
            file = source.path / str(name)
            added = not given and file.name.lower().endswith(suffixes) and name not in guess.seen
            is_table = file.name.lower().endswith(TABLE_SUFFIXES) and file.is_file()
            if added or (is_table and file.stat().st_mtime > stored_at):
                raise Error(f"{file} is newer than the run.")
        return replace(status.dataset.labelled, entries=guess.entries)

    return scanned(status.dataset.labelled.path, find, guess.entries, folder.cache, folder.path)
