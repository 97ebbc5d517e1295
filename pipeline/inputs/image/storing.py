"""From a listing to checked splits on disk, with each image decoded once."""

import json
import math
from collections.abc import Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from rich.console import Console
from rich.progress import track

from pipeline.data import checks
from pipeline.data.entry import printable
from pipeline.data.listing import Listing
from pipeline.data.splitting import Picture, assign, copies
from pipeline.data.store import write_split
from pipeline.inputs.image.decoding import Framing, Outcome, decode_all


def prepare(
    listing: Listing,
    framing: Framing,
    out: Path,
    *,
    seed: int = 0,
    val_fraction: float | None = None,
    test_fraction: float | None = None,
    skip_unreadable: bool = False,
) -> dict[str, Any]:
    """Write the splits and findings.json in `out`. Returns the counts and the warnings."""
    # The split depends on which files are readable and which are copies, so pixels wait on disk.
    with TemporaryFile(dir=out) as scratch:
        outcomes = _with_progress(decode_all(listing, framing), len(listing.entries))
        pictures, problems, underfilled = _spool(outcomes, scratch, framing)
        if not skip_unreadable:
            checks.refuse_unreadable(problems)
        splits, leaked = assign(pictures, seed, val_fraction, test_fraction)
        counts = checks.count_images(splits, listing.classes)
        checks.refuse_too_few(counts, leaked, underfilled)
        numbers = {name: number for number, name in enumerate(listing.classes)}
        for split, members in splits.items():
            labels = [numbers[picture.entry.label] for picture in members]
            names = [printable(picture.entry.name) for picture in members]
            write_split(
                out, split, _unspool(members, split, scratch, framing), framing.shape(split), labels, names
            )

    findings: dict[str, list] = {
        "unreadable": [f"{name} ({problem})" for name, problem in sorted(problems.items())],
        "conflicts": checks.find_conflicts(pictures),
        "duplicates": [
            [picture.entry.name for picture in group]
            for members in splits.values()
            for group in copies(members)
            if len(group) > 1 and len({picture.entry.label for picture in group}) == 1
        ],
        "leaked": sorted(picture.entry.name for picture in leaked),
        "underfilled": sorted(underfilled),
    }
    (out / "findings.json").write_text(json.dumps(findings, indent=1))
    return {
        "counts": counts,
        "findings": {kind: len(found) for kind, found in findings.items()},
        "warnings": list(map(printable, listing.notes + checks.describe(findings, counts))),
    }


def _spool(
    outcomes: Iterable[Outcome], scratch: IO[bytes], framing: Framing
) -> tuple[list[Picture], dict[str, str], list[str]]:
    """Write each image at the deployed size, followed by its training size if that differs."""
    pictures, problems, underfilled = [], {}, []
    for outcome in outcomes:
        if outcome.problem:
            problems[printable(outcome.entry.name)] = outcome.problem
            continue
        if outcome.underfilled:
            underfilled.append(outcome.entry.name)
        pictures.append(Picture(outcome.entry, sha256(outcome.pixels).digest(), scratch.tell()))
        scratch.write(outcome.pixels)
        if framing.train_size != framing.size:
            scratch.write(outcome.train_pixels)
    return sorted(pictures, key=lambda picture: picture.entry[:2]), problems, underfilled


def _unspool(pictures: list[Picture], split: str, scratch: IO[bytes], framing: Framing) -> Iterator[bytes]:
    size, deployed = math.prod(framing.shape(split)), math.prod(framing.shape("test"))
    for picture in pictures:
        scratch.seek(picture.offset + (0 if size == deployed else deployed))
        yield scratch.read(size)


def _with_progress(outcomes: Iterator[Outcome], total: int) -> Iterable[Outcome]:
    console = Console()
    return (
        track(outcomes, "Decoding", total, console=console, transient=True)
        if console.is_terminal
        else outcomes
    )
