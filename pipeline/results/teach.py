"""The results of `teach`."""

from pipeline.results.base import Results


class Taught(Results):
    stage = "teach"

    teacher: str | None = None  # None: the model learns from the labels alone
