"""`tinykiln record`: samples from a board's serial port, added to a class's folder as one log."""

import csv
import io
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from pipeline.data.entry import Unreadable, split_named
from pipeline.inputs.motion.logs import MAX_CHANNELS, MAX_LOG_BYTES, read_log
from pipeline.inputs.motion.timing import MOST_LOST
from pipeline.port.channels import are_clocks, parse_names, usual_names
from pipeline.port.connection import Connection, only_port
from pipeline.port.lines import Line, left_out, left_out_sentence, sampled, usual_width
from pipeline.port.timeline import Timeline, timeline_of
from stm32_export.errors import Error

_TIME = "time_s"
_TIME_BYTES = 16  # more than a row's time and its line end take
_BAR = 20
_BITS_A_BYTE = 10  # with its start and stop bits


def record(
    port: str | None, label: str, seconds: float | None, out: Path, baud: int, names: str | None = None
) -> Path:
    """Returns the new log. With no `seconds`, it goes on until Ctrl-C."""
    headings, port = parse_names(names), port or only_port()
    folder = _class_folder(out, label)
    with Connection(port, baud) as connection:
        span = f"for {seconds:g} s" if seconds else "until Ctrl-C"
        print(f"Recording {label} from {port} at {baud} baud, {span}.")
        lines = _listen(connection, seconds, headings)
        width = usual_width(lines)
        turns = sampled(lines, width)
        timeline = timeline_of(turns)
        if not headings or len(headings) != width:
            headings = _names_in(out, width) or usual_names(width)
        file = _write_new(folder, _log(turns, timeline, headings))
    samples = sum(line.width == width for line in turns)
    print(
        f"Wrote {file}: {samples:,} samples of {', '.join(headings)} at {timeline.rate_hz:,.1f} Hz, "
        f"{len(turns) / timeline.rate_hz:.1f} s. {left_out_sentence(left_out(lines, width))}"
    )
    for doubt in _doubts(connection, turns, samples, timeline):
        print(f"Warning: {doubt}.", file=sys.stderr)
    return file


def _class_folder(out: Path, label: str) -> Path:
    """It is tried first, so that no recording is lost to a folder that cannot be written."""
    if not label.isprintable() or label.strip()[:1] in ("", ".") or set(label) & set('/\\:*?"<>|'):
        raise Error(f"--label {label!r} cannot name a class's folder. Use a plain word, such as walking.")
    if split_named(label):
        raise Error(
            f"A folder named {label} would be read as a split, and not a class. Choose another label."
        )
    folder = out / label
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise Error(f"Cannot write in {nearest}: {error.strerror}. Name another folder with --out.") from None
    return folder


def _listen(connection: Connection, seconds: float | None, headings: list[str] | None) -> list[Line]:
    lines: list[Line] = []
    size, meter = 0, _Meter()
    for batch in connection.batches(seconds):
        if not lines:
            _check_width(usual_width(batch), headings)
        size += sum(len(line.text) + _TIME_BYTES for line in batch)
        if size > MAX_LOG_BYTES:
            print(f"\nStopped, since a log may hold {MAX_LOG_BYTES >> 20} MiB.")
            break
        lines += batch
        with suppress(OSError):  # the terminal has gone, and the samples still count
            meter.show(batch)
    meter.close()
    return lines


def _check_width(width: int, headings: list[str] | None) -> None:
    if headings and len(headings) != width:
        raise Error(f"--names has {len(headings)} names, and the board sends {width} values a line.")
    if width > MAX_CHANNELS:
        raise Error(
            f"The board sends {width} values a line, and a sample may have {MAX_CHANNELS}. Send one a line."
        )


class _Meter:
    """The signal's level, its RMS about its mean: in place on a terminal, and else a line a second."""

    def __init__(self) -> None:
        self._in_place = sys.stdout.isatty()
        self._recent: list[Line] = []
        self._start: float | None = None
        self._shown = self._loudest = 0.0
        self._samples = 0

    def show(self, batch: list[Line]) -> None:
        self._recent += [line for line in batch if line.width]
        if not self._recent:
            return
        self._start = self._start or self._recent[0].arrival
        elapsed = self._recent[-1].arrival - self._start
        if elapsed < self._shown + (0.2 if self._in_place else 1):
            return
        width = usual_width(self._recent)
        values = np.array([line.text.split(",") for line in self._recent if line.width == width], float)
        variances = values.var(axis=0)[~are_clocks(values)]
        level = float(np.sqrt(variances.sum() / max(1, len(variances))))
        rate = len(values) / (elapsed - self._shown)
        self._samples += len(values)
        self._loudest, self._shown, self._recent = max(self._loudest, level), elapsed, []
        bar = "#" * round(_BAR * level / (self._loudest or 1))
        text = (
            f"{elapsed:6.1f} s {self._samples:9,} samples {rate:6,.0f} Hz  level {level:<9.3g} {bar:{_BAR}}"
        )
        print(
            f"\r{text}" if self._in_place else text.rstrip(), end="" if self._in_place else "\n", flush=True
        )

    def close(self) -> None:
        if self._in_place:
            with suppress(OSError):
                print()


def _names_in(out: Path, width: int) -> list[str] | None:
    """Logs are matched by their columns' names, so a new one takes those of a log that is there."""
    for file in sorted(out.glob("*/*.csv"))[:1]:
        with suppress(OSError, Unreadable), file.open("rb") as stream:
            start = b"".join(stream.readlines(1 << 16))
            if start.startswith(f"{_TIME},".encode()):  # one of ours, whose header has any clock and units
                names = next(csv.reader(start.decode(errors="replace").splitlines()))[1:]
            else:
                names = [column.name for column in read_log(file.name, start).columns]
            return names if len(names) == width and all(names) else None
    return None


def _log(turns: Sequence[Line], timeline: Timeline, headings: list[str]) -> str:
    """A damaged line leaves its time out, so that the samples after it keep theirs."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow([_TIME, *headings])
    timed = zip(timeline.times(len(turns)).tolist(), turns, strict=True)
    text.writelines(f"{time:.6f},{line.text}\n" for time, line in timed if line.width == len(headings))
    return text.getvalue()


def _write_new(folder: Path, text: str) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(sum(1 for _ in folder.iterdir()) + 1):
        file = folder / f"{folder.name}_{number:03}.csv"
        with suppress(FileExistsError), file.open("x", encoding="utf-8", newline="") as stream:
            stream.write(text)
            break
    return file


def _doubts(connection: Connection, turns: Sequence[Line], samples: int, timeline: Timeline) -> list[str]:
    doubts = []
    if connection.lost:
        doubts.append(f"{connection.name} went away, as when its cable is pulled. What came before is kept")
    if pauses := timeline.pauses:
        doubts.append(
            f"the board fell silent for {sum(pauses.values()):.1f} s in all. No window spans a pause"
        )
    if len(turns) - samples > MOST_LOST * len(turns):
        doubts.append(
            f"{1 - samples / len(turns):.0%} of the samples are damaged, which is too many to train on. "
            "Check the wiring and --baud, and delete this log"
        )
    bits_a_second = _BITS_A_BYTE * connection.bytes_read / len(turns) * timeline.rate_hz
    if 0.97 < bits_a_second / connection.baud < 1.03:
        doubts.append(
            f"the stream fills its {connection.baud} baud, which may hold it below the sensor's rate"
        )
    return doubts
