"""`tinykiln predict --port`: a run's int8 model on a board's stream, an answer for each hop."""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from time import monotonic

import numpy as np

from pipeline.commands.predict import shipped_model
from pipeline.inputs.motion.timing import NEAR_RATE
from pipeline.port.channels import model_channels, parse_names
from pipeline.port.connection import Connection
from pipeline.port.lines import Line, left_out, left_out_sentence, sampled, usual_width
from pipeline.port.timeline import in_whole_bursts, shortest_pause, timeline_of
from pipeline.runs.run_folder import RunFolder
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.table import task_of
from pipeline.tasks.task import Prediction, Shipped
from stm32_export.errors import Error

_FIRST_CHECK_S, _LATER_CHECK_S = 1.0, 10.0  # of the stream, to measure it by
_MOST_HELD = 4  # damaged samples in a row, for which the one before stands in


def watch(
    run: RunFolder, port: str, baud: int, seconds: float | None, as_json: bool, names: str | None = None
) -> None:
    """Answers go to standard output, and all else to standard error."""
    headings, shipped = parse_names(names), shipped_model(run)
    signal = shipped.plan.signal
    if not (signal and signal.channels):
        raise Error(
            f"--port takes the samples of a motion sensor, and {run.path} was not trained on such logs."
        )
    windows = _Windows(shipped, signal)
    counts: Counter[str] = Counter()
    with Connection(port, baud) as connection:
        _say(f"Listening to {port} at {baud} baud. Each answer is for the last {signal.title}.")
        batches = connection.batches(seconds)
        first = _lasting(batches, _FIRST_CHECK_S)
        width = usual_width(first)
        if not _is_near(timeline_of(sampled(first, width)).rate_hz, signal):
            first += _lasting(batches, _LATER_CHECK_S)  # a second of a FIFO's bursts shows no rate
        turns = sampled(first, width)
        values = np.array([line.text.split(",") for line in turns if line.width == width], float)
        mixing = model_channels(values, headings, signal)
        _say(f"It sends {width} values a line at {_checked_rate(turns, signal):,.1f} Hz.")

        def turns_of(batch: list[Line]) -> list[Line]:
            counts.update(left_out(batch, width))
            return [line for line in batch if not line.is_message]

        for some in in_whole_bursts(map(turns_of, _checked(first, batches, width, signal)), signal.rate_hz):
            for time, prediction in windows.answers(some, mixing):
                _print(time, prediction, as_json)
    if connection.lost:
        _say(f"Warning: {port} went away, as when its cable is pulled.")
    _say(f"Gave {windows.answered:,} answers. {left_out_sentence(counts)}")
    if not windows.answered:
        raise Error(f"The stream ended before it filled one window, of {signal.title}.")


def _lasting(batches: Iterator[list[Line]], seconds: float) -> list[Line]:
    """The next batches, for so long by the clock from the first: a board may start late, or fall silent."""
    lines = list(next(batches, []))
    end = monotonic() + seconds
    for batch in batches:
        lines += batch
        if monotonic() >= end:
            break
    return lines


def _checked(
    first: list[Line], later: Iterator[list[Line]], width: int, signal: SignalFormat
) -> Iterator[list[Line]]:
    """All the batches. A board may get another program while we listen, so it is measured over and over."""
    yield first
    recent: list[Line] = []
    for batch in later:
        recent += batch
        if recent and recent[-1].arrival - recent[0].arrival >= max(_LATER_CHECK_S, 20 / signal.rate_hz):
            if (now := usual_width(recent)) not in (0, width):
                raise Error(f"The board now sends {now} values a line, where it sent {width}.")
            turns = sampled(recent, width)
            if len(turns) >= signal.window and turns[-1].arrival - turns[0].arrival >= _FIRST_CHECK_S:
                _checked_rate(turns, signal)
            recent = []
        yield batch


def _is_near(rate_hz: float, signal: SignalFormat) -> bool:
    return 1 / NEAR_RATE < rate_hz / signal.rate_hz < NEAR_RATE


def _checked_rate(turns: Sequence[Line], signal: SignalFormat) -> float:
    timeline = timeline_of(turns)
    if not _is_near(timeline.rate_hz, signal):
        raise Error(
            f"The board's rate is {timeline.rate_hz:.4g} Hz, and the model takes {signal.rate_hz:g} Hz. "
            "Set the sensor to that, or train on logs at the board's rate."
        )
    return timeline.rate_hz


class _Windows:
    """The stream's windows, a hop apart, as the chip takes them. After a pause it starts afresh."""

    def __init__(self, shipped: Shipped, signal: SignalFormat) -> None:
        self._shipped, self._signal = shipped, signal
        self._live = task_of(shipped.plan).live(shipped)
        self._samples: list[np.ndarray] = []
        self._last_arrival: float | None = None
        self._time = 0.0
        self.answered = self._damaged = self._resting = 0

    def answers(self, turns: list[Line], mixing: np.ndarray) -> Iterator[tuple[float, Prediction]]:
        """Each with the time at which its window ends. `mixing` is from `model_channels`."""
        period, pause = 1 / self._signal.rate_hz, shortest_pause(self._signal.rate_hz)
        silences = np.flatnonzero(np.diff([line.arrival for line in turns]) > pause) + 1
        for start, end in pairwise([0, *silences, len(turns)] if turns else []):
            # Lines that were only held up on their way come all at once, and make up for the silence.
            silence = turns[start].arrival - (self._last_arrival or turns[start].arrival)
            missing = turns[end - 1].arrival - turns[start].arrival + silence - (end - start) * period
            if min(silence, missing) > pause:
                self._live, self._samples = task_of(self._shipped.plan).live(self._shipped), []
                self._time, self._resting = self._time + missing, 0
            self._last_arrival = turns[end - 1].arrival
            for line in turns[start:end]:
                yield from self._add(line, mixing)

    def _add(self, line: Line, mixing: np.ndarray) -> Iterator[tuple[float, Prediction]]:
        self._damaged = 0 if line.width == len(mixing) else self._damaged + 1
        self._time += 1 / self._signal.rate_hz
        if self._resting:
            self._resting -= 1
        elif not self._damaged:
            self._samples.append(np.array(line.text.split(","), float) @ mixing)
        elif self._samples and self._damaged <= _MOST_HELD:
            self._samples.append(self._samples[-1])
        else:
            self._samples = []
        if len(self._samples) == self._signal.window:
            self.answered += 1
            yield self._time, self._live.answer(np.array(self._samples, np.float32), self._time)
            del self._samples[: self._live.hop]
            self._resting = max(0, self._live.hop - self._signal.window)


def _print(time: float, prediction: Prediction, as_json: bool) -> None:
    if as_json:
        row = {"time_s": round(time, 3)} | {
            key: value for key, value in prediction.row.items() if key != "file"
        }
        print(json.dumps(row))
    else:
        print(*(f"{time:8.2f} s  {'  '.join(cells[1:])}" for cells in prediction.lines), sep="\n")


def _say(words: str) -> None:
    print(words, file=sys.stderr)
