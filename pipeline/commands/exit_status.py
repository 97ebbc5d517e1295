"""How a command ends when it cannot finish: one message, and a traceback only for a fault of ours."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from stm32_export.errors import Error

_BAD_PATH = {errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.EEXIST}
_BAD_PATH |= {errno.ELOOP, errno.ENAMETOOLONG}


@contextmanager
def plain_endings() -> Iterator[None]:
    _open_closed_streams()
    # Lines reach a pipe as they happen, and a class name that the console cannot show ends no run.
    sys.stdout.reconfigure(line_buffering=True, errors="backslashreplace")  # type: ignore[union-attr]
    try:
        yield
    except Error as error:
        _end(f"error: {error}", 2)
    except KeyboardInterrupt:
        _end("Stopped. The same command goes on from here.", 130)
    except BrokenPipeError:  # whoever read our output has gone, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python would complain as it flushes at exit
        raise SystemExit(1) from None
    except ConnectionError as error:  # another worker of a TF_CONFIG job has gone
        _end(f"error: {error}", 1)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in _BAD_PATH:
            _end(f"error: cannot use {error.filename}: {error.strerror}. Fix that path, or name another.", 2)
        if not _is_full_disk(error):
            raise
        _end("error: the disk is full. Make room, and the same command goes on from here.", 1)


def _open_closed_streams() -> None:
    """After `>&-`, the next file that we open would take the stream's number, and get what we print."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), number)
            stream = open(number, "w" if number else "r", closefd=False)  # noqa: SIM115
            setattr(sys, name, stream)


def _is_full_disk(error: BaseException | None) -> bool:
    """TensorFlow and HDF5 pass on only the system's words, in exceptions of their own."""
    if error is None:
        return False
    full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return full or "No space left on device" in str(error) or _is_full_disk(error.__context__)


def _end(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)
