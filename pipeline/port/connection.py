"""Finding a serial port, and reading it until the time is up, the user stops it or the cable is pulled."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from queue import SimpleQueue
from typing import Self

import serial
from serial.tools.list_ports import comports

from pipeline.port.lines import Line, Splitter, usual_width
from stm32_export.errors import Error

PATIENCE_S = 10.0  # for the first samples: some boards restart when their port is opened

_FEWEST_SAMPLES = 8  # that show a stream to have begun
_BATCH_S = 0.05
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def only_port() -> str:
    """Computers have ports of their own, so those on USB come first."""
    present = sorted(comports(), key=lambda port: port.device)
    ports = [port for port in present if port.vid is not None] or present
    if not ports:
        raise Error("There is no serial port. Plug the board in, with a cable that carries data.")
    if len(ports) > 1:
        named = ", ".join(f"{port.device} ({port.description})" for port in ports)
        raise Error(f"There are {len(ports)} serial ports: {named}. Choose one with --port.")
    return ports[0].device


class Connection:
    """A thread of its own reads the port, so that no other work delays a line or its time of arrival."""

    def __init__(self, name: str, baud: int) -> None:
        self.name, self.baud = name, baud
        self.bytes_read = 0
        self.lost = False
        self._chunks: SimpleQueue[tuple[float, bytes]] = SimpleQueue()
        self._splitter, self._stop, self._cleanup = Splitter(), threading.Event(), ExitStack()

    def __enter__(self) -> Self:
        """Until it is left, Ctrl-C only ends the stream, so that a second one cannot cut a file short."""
        try:
            port = self._cleanup.enter_context(
                serial.Serial(self.name, self.baud, timeout=_BATCH_S, exclusive=True)
            )
        except (OSError, ValueError, OverflowError) as error:
            raise Error(
                f"Cannot open {self.name}: {getattr(error, 'strerror', None) or error}. Check its name, "
                "close any serial monitor that has it, and on Linux join its group, usually dialout."
            ) from None
        for number in _STOP_SIGNALS:
            self._cleanup.callback(signal.signal, number, signal.signal(number, lambda *_: self._stop.set()))
        self._reader = threading.Thread(target=self._read, args=(port,), daemon=True)
        self._reader.start()
        self._cleanup.callback(self._reader.join)
        self._cleanup.callback(self._stop.set)
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def batches(self, seconds: float | None) -> Iterator[list[Line]]:
        """The lines as they come, for so long from the first sample. The first batch has several samples."""
        first = self._first_samples()
        width = usual_width(first)
        end = next(line.arrival for line in first if line.width == width) + (seconds or float("inf"))
        yield first
        while self._is_open():
            time.sleep(_BATCH_S)
            if time.monotonic() >= end:
                self._stop.set()
            yield self._waiting()
        if self.lost and self._splitter.unfinished:
            yield [Line(time.monotonic(), self._splitter.unfinished.decode("ascii", "replace"), 0)]

    def _first_samples(self) -> list[Line]:
        lines: list[Line] = []
        deadline = time.monotonic() + PATIENCE_S
        while self._is_open() and time.monotonic() < deadline:
            time.sleep(_BATCH_S)
            lines += self._waiting()
            if (width := usual_width(lines)) and sum(
                line.width == width for line in lines
            ) >= _FEWEST_SAMPLES:
                return lines
        if not self.bytes_read:
            raise Error(
                f"Nothing came from {self.name}. The board must print a line of numbers for each sample."
            )
        last = lines[-1].text if lines else self._splitter.unfinished.decode("ascii", "replace")
        raise Error(
            f"Fewer than {_FEWEST_SAMPLES} samples came from {self.name}, in lines such as {last[:60]!a}. "
            "A sample is a line of numbers parted by commas, tabs or spaces. "
            f"If the board does not send at {self.baud} baud, give its --baud."
        )

    def _is_open(self) -> bool:
        return self._reader.is_alive() or not self._chunks.empty()

    def _waiting(self) -> list[Line]:
        lines = []
        for _ in range(self._chunks.qsize()):
            arrival, chunk = self._chunks.get()
            self.bytes_read += len(chunk)
            lines += self._splitter.lines(arrival, chunk)
        return lines

    def _read(self, port: serial.Serial) -> None:
        try:
            while not self._stop.is_set():
                if chunk := port.read(max(1, port.in_waiting)):
                    self._chunks.put((time.monotonic(), chunk))
        except OSError:
            self.lost = True
