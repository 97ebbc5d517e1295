"""What holds for every test."""

import os

from hypothesis import settings

from tests.light.project import project  # noqa: F401

# A `make test` above us, or a cluster job, must not reach the commands that tests start.
for name in ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "TF_CONFIG"):
    os.environ.pop(name, None)

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")
