"""What holds for every test."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import settings

from tests.light.project import project  # noqa: F401

# A `make test` above us, or a cluster job, must not reach the commands that tests start.
for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "TF_CONFIG"):
    os.environ.pop(name, None)

# No test downloads weights or finds the user's. The few that need the teacher look in the real caches.
hub = os.getenv("HF_HUB_CACHE") or Path(os.getenv("HF_HOME") or Path.home() / ".cache/huggingface") / "hub"
os.environ.setdefault("TINYKILN_TEST_HUB_CACHE", str(hub))
os.environ.setdefault("TINYKILN_TEST_KERAS_HOME", os.getenv("KERAS_HOME") or "~/.keras")
os.environ.pop("TINYKILN_WEIGHTS", None)
_EMPTY = TemporaryDirectory()
os.environ |= {"HF_HUB_OFFLINE": "1", "KERAS_HOME": _EMPTY.name, "HF_HUB_CACHE": _EMPTY.name}
os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # some tests import ONNX Runtime themselves

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
