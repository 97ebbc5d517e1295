"""The results of `augment`."""

from typing import ClassVar

from pipeline.results.base import File, Results
from pipeline.training.resolution import Epoch


class Scheduled(Results):
    stage = "augment"
    preview_file: ClassVar = File("preview.png")

    epochs: list[Epoch]
    batch_size: int
