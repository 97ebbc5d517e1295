"""Finding objects in photos."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np

from pipeline.config.schema import Config
from pipeline.data.entry import SPLITS
from pipeline.data.listing import Dataset
from pipeline.data.store import load_split
from pipeline.report.facts import Facts, Page
from pipeline.results.augment import Scheduled
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.table import print_table
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.inference import tflite_scores
from pipeline.tasks.find import predicting, report, scoring, sizing
from pipeline.tasks.find.answer import Finder, finder_for
from pipeline.tasks.find.grid import object_counts
from pipeline.tasks.find.results import ExportedFinder, Found
from pipeline.tasks.find.thresholds import choose_spacings, choose_thresholds
from pipeline.tasks.find.truth import boxes_of
from pipeline.tasks.find.view import boxes_in, within
from pipeline.tasks.learnt import LearntTask
from pipeline.tasks.task import Prediction, Shipped
from pipeline.training.resolution import Epoch
from stm32_export.frontends.camera.camera import Camera
from stm32_export.frontends.camera.resizing import resize
from stm32_export.frontends.front_end import FrontEnd

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras
    from pipeline.tasks.find.batching import SceneBatches
    from pipeline.training.objective import Objective


class Find(LearntTask[ExportedFinder, Found]):
    ending = "sigmoid"
    exported, scored = ExportedFinder, Found

    def describe(self, config: Config, dataset: Dataset) -> Plan:
        return replace(super().describe(config, dataset), negatives=False)  # they are photos with no object

    def candidates(self, config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
        crop, classes = config.input.crop, described.classes
        photos = [within(boxes_of(entry.truth, classes), crop) for entry in dataset.labelled.training_entries]
        return sizing.candidates(config, described, photos)

    def planned_front_end(self, config: Config, plan: Plan) -> FrontEnd:
        return replace(self._camera(config, plan), answer=finder_for(plan.classes, plan.size))

    def front_end(self, job: Job) -> FrontEnd:
        return replace(
            self._camera(job.config, job.plan), answer=job.results(ExportedFinder).finder(job.plan)
        )

    def store(self, job: Job) -> Stored:
        stored, classes, camera = super().store(job), job.plan.classes, self._camera(job.config, job.plan)
        photos = {split: boxes_in(load_split(job.out, split), camera, classes) for split in SPLITS}
        counts = [object_counts(photos[split], len(classes)) for split in SPLITS]
        rows = [(name, *(f"{some[label]:,}" for some in counts)) for label, name in enumerate(classes)]
        print_table([("Objects", *SPLITS), *rows])
        predicting.write_objects(job.dataset.labelled, job.out)
        doubts = sizing.doubts(photos["train"], job.plan.size, classes)
        return stored.model_copy(update={"warnings": [*stored.warnings, *doubts]})

    def network(
        self, plan: Plan, size: tuple[int, int] | tuple[None, None], dropout: float = 0
    ) -> "keras.Model":
        from pipeline.tasks.find.learning import network  # TensorFlow is slow to import

        return network(plan, size, dropout)

    def objective(self, job: Job) -> "Objective":
        from pipeline.tasks.find.objective import GridImitation  # TensorFlow is slow to import

        return GridImitation(self._usual_finder(job))

    def epochs(self, job: Job) -> tuple[list[Epoch], int]:
        from pipeline.tasks.find.batching import schedule  # albumentations is slow to import

        return schedule(job.config, self.batches(job, [], 1).scenes, job.plan.pretrained)

    def batches(self, job: Job, epochs: list[Epoch], batch_size: int) -> "SceneBatches":
        from pipeline.tasks.find import batching  # albumentations is slow to import

        transforms = job.config.augment.transforms
        scenes = batching.Scenes(
            job.results(Stored).split("train").images, self._boxes(job, "train"), job.plan.size
        )
        return batching.SceneBatches(
            batching.epoch_rows(scenes),
            epochs,
            batch_size,
            job.config.seed,
            batching.DEFAULT_TRANSFORMS if transforms is None else transforms,
            scenes=scenes,
            classes=len(job.plan.classes),
        )

    def plain_samples(self, job: Job, count: int) -> np.ndarray:
        images = job.results(Stored).split("train").images
        rows = np.random.default_rng(job.config.seed).permutation(len(images))[:count]
        return np.stack([resize(images[row], job.plan.size, "stretch") for row in rows])

    def validation(self, job: Job) -> tuple[np.ndarray, np.ndarray]:
        return job.results(Stored).split("val").images, np.fromiter(self._boxes(job, "val"), object)

    def schedule(self, job: Job) -> Scheduled:
        from pipeline.tasks.find.batching import try_and_preview  # albumentations is slow to import

        epochs, batch_size = self.epochs(job)
        try_and_preview(self.batches(job, epochs, batch_size), job.out / Scheduled.preview_file)
        return Scheduled(epochs=epochs, batch_size=batch_size)

    def fit(self, job: Job) -> Trained | None:
        from pipeline.tasks.find.learning import fit  # TensorFlow is slow to import

        return fit(job, self, self._usual_finder(job))

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedFinder:
        finder, given = self._usual_finder(job), job.config.answers.threshold
        if given is None:
            outputs = tflite_scores(tflite, job.results(Stored).split("val").images)
            thresholds = choose_thresholds(finder, outputs, self._boxes(job, "val"))
        else:
            thresholds = [given] * len(finder.labels)
        return ExportedFinder(**dict(exported), thresholds=thresholds, spacings=list(finder.spacings))

    def output_names(self, plan: Plan) -> list[str]:
        return [*plan.classes, "(across)", "(down)"]

    def score(self, job: Job) -> Found:
        return scoring.score(job, self.kind, self._camera(job.config, job.plan))

    def report(self, job: Job, facts: Facts[Found]) -> Page:
        return report.page(job, self.kind, self._camera(job.config, job.plan), facts)

    def predict(self, file: Path | str, shipped: Shipped[ExportedFinder]) -> Prediction:
        return predicting.predict(file, shipped)

    def _camera(self, config: Config, plan: Plan) -> Camera:
        return cast(Camera, self.kind.front_end(config, plan))

    def _boxes(self, job: Job, split: str) -> list[np.ndarray]:
        return boxes_in(
            job.results(Stored).split(split), self._camera(job.config, job.plan), job.plan.classes
        )

    def _usual_finder(self, job: Job) -> Finder:
        """Before any threshold is chosen."""
        finder = finder_for(job.plan.classes, job.plan.size)
        return replace(
            finder, spacings=choose_spacings(self._boxes(job, "train"), finder.grid, len(finder.labels))
        )


TASK = Find
