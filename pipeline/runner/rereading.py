"""What this release would make of the data of a model that an earlier one trained."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pipeline.cache import Cache
from pipeline.data.entry import SPLITS, Entry, counted, few, printable
from pipeline.data.listing import Dataset, Listing
from pipeline.results.data import Stored
from pipeline.runs.graph import STAGES
from pipeline.runs.job import Job
from pipeline.runs.signal_format import SignalFormat
from pipeline.runs.status import Status
from pipeline.tasks.listing import list_dataset
from pipeline.tasks.table import task_named
from stm32_export.errors import Error


def differences(status: Status, stored: Stored) -> list[str]:
    """Sentences. To know how the files would be split they are decoded, but only once."""
    folder, cache = status.folder, Cache(status.folder.cache)
    key = ["differences", status.fingerprints[Stored.stage], STAGES[Stored.stage].revision]
    if (found := cache.get(key, list[str])) is None:
        try:
            today = list_dataset(status.config, folder.cache, folder.path)
            with redirect_stdout(io.StringIO()):
                found = list(_in_listing(status.dataset.labelled, today.labelled))
                found = found or list(_in_samples(status, today, stored))
        except Error as error:
            found = [f"It refuses the data: {error}"]
        cache.put(key, list[str], found)
    return list(map(printable, found))


def _in_listing(then: Listing, now: Listing) -> Iterator[str]:
    def only_in(one: Listing, other: Listing) -> list[Entry]:
        return sorted(set(one.entries) - set(other.entries), key=str)

    if then.task != now.task:
        yield f"The task is {now.task}, where it was {then.task}."
    if then.classes != now.classes:
        yield f"The classes are {few(now.classes)}, where they were {few(then.classes)}."
    gone, come = ({entry.name for entry in only_in(*pair)} for pair in ((then, now), (now, then)))
    changed = {"given another label or split": gone & come, "left out": gone - come, "read too": come - gone}
    for words, names in changed.items():
        if names:
            yield f"Now {words}: {counted(names, 'file')}, {few(sorted(names), 3)}."


def _in_samples(status: Status, today: Dataset, stored: Stored) -> Iterator[str]:
    plan, task = status.plan, task_named(today.task, today.labelled.kind)
    signal = task.describe(status.config, today).signal
    # A model of the user's own sets the length of the window.
    if signal and plan.signal and status.config.model.file:
        signal = replace(signal, window=plan.signal.window)
    if signal and plan.signal and _in_words(signal) != _in_words(plan.signal):
        yield f"A window is {_in_words(signal)}, where it was {_in_words(plan.signal)}."
        return
    with TemporaryDirectory(dir=status.folder.hidden) as scratch:
        out = Path(scratch)
        again = task.store(Job(status.config, plan, today, status.folder, out, out))
        then, now = _splits_of(stored), _splits_of(again.model_copy(update={"folder": out}))
    if moved := sorted(file for file in then.keys() | now.keys() if then.get(file) != now.get(file)):
        how = f" The data is split {again.grouping}." if again.grouping != stored.grouping != "" else ""
        yield f"Now in another split, or left out: {counted(moved, 'file')}, {few(moved, 3)}.{how}"
    elif again.counts != stored.counts:
        totals = [sum(map(results.count, SPLITS)) for results in (again, stored)]
        yield "The files are cut otherwise: into {:,} samples, where they gave {:,}.".format(*totals)


def _in_words(signal: SignalFormat) -> str:
    ranges = (f"{one.name or 'values'} {one.centre:.2g} ± {one.span:.2g}" for one in signal.channels)
    return f"{signal.title} ({', '.join(ranges)})" if signal.channels else signal.title


def _splits_of(stored: Stored) -> dict[str, set[str]]:
    """By file. One that was cut by time is in several."""
    splits: dict[str, set[str]] = {}
    for name in SPLITS:
        for origin in stored.split(name).origins:
            splits.setdefault(origin.file, set()).add(name)
    return splits
