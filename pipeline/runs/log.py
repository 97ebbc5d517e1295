"""Keeps the libraries' noise off the user's screen."""

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path
from typing import TextIO


@contextmanager
def noise_to(log: Path) -> Iterator[None]:
    """Appends standard error to `log`: C++'s, child processes', and Python's logging and warnings."""
    # A notebook replaces sys.stderr. Libraries that load meanwhile keep the stream that they find,
    # so they are given the process's own, which is never closed.
    shown, real = sys.stderr, sys.__stderr__ or sys.stderr
    shown.flush()
    already_real = _handlers_on(real)
    with log.open("ab") as file, redirect_stderr(real):
        saved = os.dup(2)
        os.dup2(file.fileno(), 2)
        for handler in _handlers_on(shown):
            handler.setStream(real)
        try:
            yield
        except Exception:
            with suppress(OSError):  # the disk may be full
                traceback.print_exc()
            raise
        finally:
            with suppress(OSError):
                real.flush()
            os.dup2(saved, 2)
            os.close(saved)
            for handler in _handlers_on(real) - already_real:
                handler.setStream(shown)


def _handlers_on(stream: TextIO) -> set[logging.StreamHandler]:
    loggers = [logging.root, *logging.root.manager.loggerDict.values()]
    return {
        handler
        for logger in loggers
        for handler in getattr(logger, "handlers", ())
        if isinstance(handler, logging.StreamHandler) and handler.stream is stream
    }
