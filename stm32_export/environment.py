"""The environment in which libraries load: none may call home, and none may leave a variable behind."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_NO_CALLS_HOME = {
    "ORT_DISABLE_TELEMETRY": "1",  # ONNX Runtime would store a device ID, and upload events
    "NO_ALBUMENTATIONS_UPDATE": "1",  # its import would ask for a newer version
}


@contextmanager
def environment_restored() -> Iterator[None]:
    """Afterwards the caller and its children have the variables that they had before."""
    before = dict(os.environ)
    os.environ.update(_NO_CALLS_HOME)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
