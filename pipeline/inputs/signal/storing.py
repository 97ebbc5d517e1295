"""From a dataset's listings to checked splits of windows on disk, with each recording decoded once."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pipeline.config.data import Data
from pipeline.data import checks
from pipeline.data.entry import SPLITS, few, printable
from pipeline.data.listing import Dataset
from pipeline.data.splitting import Sample, hold_out_negatives
from pipeline.data.store import write_split
from pipeline.inputs.kinds import KINDS
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.splitting import Division, Piece, divide
from pipeline.inputs.signal.spooling import Reader, Spool
from pipeline.inputs.signal.store import Store
from pipeline.inputs.signal.windows import WINDOW, windows_of
from pipeline.results.data import Stored
from pipeline.runs.plan import Plan
from stm32_export.errors import Error

MAX_WINDOWS = 1_000_000

_AT_ONCE = 64  # windows
_SENTENCES = {
    "silent": "Left out silent recordings: {}. If silence is what their class means, name it in input.idle.",
    "short": "Left out recordings, or parts, of under a quarter of the window: {}. See input.window_ms.",
    "clipped": "These recordings are clipped: {}. Record with less gain.",
    "slow": "These recordings have a lower rate than the model, and lack its highest frequencies: {}.",
    "gaps": "These logs have gaps, where rows are lost or time jumps. No window spans one: {}.",
    "skipped": "Left out parts of these logs: {}.",
    "constant": "In these logs a column never changes: {}. If it is a label or a setting, and no sensor, "
    "leave it out with input.columns.",
    "units": "Took these logs to be in the units that the others name: {}.",
    "quiet": "Left out windows that are far quieter than the rest of their recording: {}. "
    "If a class means that nothing is happening, name it in input.idle. If your sounds are steady, "
    "and the loud parts are mere bumps, set input.keep_quiet=true.",
}


def store_signals(dataset: Dataset, plan: Plan, read: Reader, data: Data, seed: int, out: Path) -> Stored:
    """Writes the samples, the splits and findings.json in `out`."""
    assert plan.signal
    signal, store, kind = plan.signal, Store(out, plan.signal), KINDS[plan.kind]
    with store.samples_file.open("wb") as file:
        spool = Spool(file, signal, read)
        labelled = spool.decode(dataset.labelled)
        negatives, background = (
            spool.decode(listing, f"{listing.path.name}/") if listing else []
            for listing in (dataset.negatives, dataset.background)
        )
    if not data.skip_unreadable:
        checks.refuse_unreadable(spool.problems, kind)
    if lost := set(plan.classes) - {piece.sample.entry.label for piece in labelled}:
        raise Error(
            f"Nothing is left of the class {few(sorted(lost))}. {' '.join(_described(spool.findings))}"
        )

    division = divide(labelled, signal.window, signal.rate_hz, data, seed)
    findings: dict[str, list] = {name: spool.findings[name] for name in _SENTENCES}
    findings |= {
        "unreadable": [f"{name} ({problem})" for name, problem in sorted(spool.problems.items())],
        "conflicts": checks.find_conflicts(_samples(labelled)),
        "duplicates": checks.find_duplicates(division.whole),
        "leaked": sorted(sample.entry.name for sample in division.leaked),
    }
    known = {piece.sample.content for piece in labelled}
    findings["copied"] = [s.entry.name for s in _samples(negatives + background) if s.content in known]
    negatives, background = (
        [p for p in some if p.sample.content not in known] for some in (negatives, background)
    )
    for key, some in (("negatives", negatives), ("background", background)):
        if getattr(dataset, key) and not some:
            raise Error(
                f"Every file of data.{key} is unreadable, silent, too short or a labelled one's copy."
            )
    unknown = set(hold_out_negatives(_samples(negatives), seed)[1])
    pieces = division.pieces | {"unknown": [piece for piece in negatives if piece.sample in unknown]}
    pieces["train"] += [piece for piece in negatives if piece.sample not in unknown]

    splits = {split: _Windows(some, store) for split, some in pieces.items() if some or split in SPLITS}
    counts = {split: {name: splits[split].labels.count(name) for name in plan.classes} for split in SPLITS}
    checks.refuse_too_few(counts, division.leaked, kind=kind)
    if (total := sum(len(windows.labels) for windows in splits.values())) > MAX_WINDOWS:
        raise Error(f"The data has {total:,} windows, and the limit is {MAX_WINDOWS:,}. Give a part of it.")
    for split, windows in splits.items():
        windows.write(split, plan)
    whole = [(piece.first, piece.first, piece.end, 0, True) for piece in background]
    np.save(store.windows_file("background"), np.array(whole, WINDOW))

    quiet = sum((windows.quiet for windows in splits.values()), Counter[str]())
    findings["quiet"] = [f"{count:,} of {label}" for label, count in quiet.most_common()]
    (out / Stored.findings_file).write_text(json.dumps(findings, indent=1))
    warnings = [
        note for it in (dataset.labelled, dataset.negatives, dataset.background) if it for note in it.notes
    ]
    warnings += [
        *_of_time(division),
        *checks.describe_groups(division.whole, data.group if any(division.whole.values()) else None),
        *_described(findings),
    ]
    return Stored(
        counts=counts,
        findings={name: len(found) for name, found in findings.items()},
        warnings=list(map(printable, warnings + checks.describe(findings, counts, kind))),
        native_size=plan.size,
        train_size=plan.size,
        negatives=splits["train"].labels.count(""),
        unknown=len(splits["unknown"].labels) if unknown else 0,
        grouping=_grouping(division, data.group),
    )


class _Windows:
    """Those of one split."""

    def __init__(self, pieces: list[Piece], store: Store) -> None:
        self._store, signal = store, store.signal
        self.quiet: Counter[str] = Counter()
        of_sample: dict[Sample, list[tuple[Piece, np.ndarray]]] = defaultdict(list)
        for piece in pieces:
            of_sample[piece.sample].append((piece, windows_of(store.samples, piece.first, piece.end, signal)))
        self.labels: list[str] = []
        self._names: list[str] = []
        self._rows = [np.zeros(0, WINDOW)]
        for number, (sample, parts) in enumerate(of_sample.items()):
            name, label = printable(sample.entry.name), sample.entry.label
            for piece, windows in parts:
                kept = windows[windows["heard"] | (label in ("", *signal.idle))]
                kept["recording"] = number
                self.quiet[label] += len(windows) - len(kept)
                times = piece.start_s + (kept["start"] - piece.first).clip(0) / signal.rate_hz
                alone = len(parts) == len(windows) == 1 and not piece.start_s
                self._names += [name] if alone else [f"{name}@{time:.2f}s" for time in times]
                self.labels += [label] * len(kept)
                self._rows.append(kept)

    def write(self, split: str, plan: Plan) -> None:
        store, rows = self._store, np.concatenate(self._rows)
        np.save(store.windows_file(split), rows)
        inputs = (
            frames_of(store.signal)
            .compute(store.cut(rows[i : i + _AT_ONCE]), exact=split != "train")
            .tobytes()
            for i in range(0, len(rows), _AT_ONCE)
        )
        numbers = {name: number for number, name in enumerate([*plan.classes, ""])}
        write_split(
            store.folder, split, inputs, plan.shape, [numbers[name] for name in self.labels], self._names
        )


def _samples(pieces: list[Piece]) -> list[Sample]:
    return list(dict.fromkeys(piece.sample for piece in pieces))


def _described(findings: dict[str, list]) -> list[str]:
    return [
        sentence.format(few(findings[kind], 3)) for kind, sentence in _SENTENCES.items() if findings[kind]
    ]


def _of_time(division: Division) -> Iterator[str]:
    if division.by_time:
        yield (
            f"There are too few recordings of {few(division.by_time)} to hold any out, so they are split by "
            "time, with a gap. Their scores prove little: the model may know the room, the wearer or the "
            "mounting, and not the class. Make three recordings of each class or more, on separate occasions."
        )


def _grouping(division: Division, pattern: str | None) -> str:
    whole = [f"by the groups that {pattern} finds in the names" if pattern else "by recording"]
    by_time = [f"by time for {few(division.by_time)}"] if division.by_time else []
    return ", and ".join(whole * any(division.whole.values()) + by_time)
