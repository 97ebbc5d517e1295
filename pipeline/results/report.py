"""The results of `report`."""

from typing import ClassVar

from pipeline.results.base import File, Results


class Reported(Results):
    stage = "report"
    page_file: ClassVar = File("index.html")
