"""A board on a pseudo-terminal."""

import os
import threading
import time
from contextlib import contextmanager

import pytest

termios = pytest.importorskip("termios")


@contextmanager
def board(lines, rate_hz=1000, then_unplugged=False):
    """The name of a port that starts to send when it is opened, as a board that restarts then.

    `lines` are bytes, one for each turn of its loop, and may be empty for a turn that prints nothing.
    """
    master, slave = os.openpty()
    os.set_blocking(master, False)
    stop, speed = threading.Event(), termios.tcgetattr(slave)[4]

    def send():
        while termios.tcgetattr(slave)[4] == speed and not stop.wait(0.01):
            pass
        start = time.monotonic() + 0.3  # pyserial empties the port once it has set the speed
        for turn, line in enumerate(lines):
            if stop.wait(max(0, start + turn / rate_hz - time.monotonic())):
                break
            while line and not stop.is_set():
                try:
                    line = line[os.write(master, line) :]
                except BlockingIOError:
                    time.sleep(0.01)
        stop.wait(0.3 if then_unplugged else None)  # a pseudo-terminal drops what is unread when it closes
        os.close(master)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield os.ttyname(slave)
    finally:
        stop.set()
        sender.join()
        os.close(slave)


def printed(rows, separator=","):
    return [f"{separator.join(f'{value:g}' for value in row)}\r\n".encode() for row in rows]
