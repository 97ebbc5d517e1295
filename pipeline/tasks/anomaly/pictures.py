"""Noticing unusual photos."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.catalog.weights import IMAGENET
from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.image.blank import blank_frames
from pipeline.inputs.image.files import load_image, peek
from pipeline.inputs.kind import Exhibit
from pipeline.inputs.preview import PREVIEWED
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.scoring.inference import tflite_scores
from pipeline.tasks.anomaly import scoring
from pipeline.tasks.anomaly.normal import Pool, are_normal
from pipeline.tasks.anomaly.photos import why
from pipeline.tasks.anomaly.photos.answer import PhotoVerdicts
from pipeline.tasks.anomaly.photos.storing import store_photos
from pipeline.tasks.anomaly.results import Detected, ExportedDetector, HeldOut
from pipeline.tasks.anomaly.task import Detect, prediction
from pipeline.tasks.task import Prediction, Shipped
from stm32_export.errors import Error
from stm32_export.frontends.camera.resizing import lay_out
from stm32_export.frontends.camera.structure import BLANK_LIMIT, structure
from stm32_export.frontends.front_end import FrontEnd
from stm32_export.tflite import as_input

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras

_MODEL, _WIDTH, _BLOCKS = "mobilenet_v2", 0.35, 8
_CELL = 16  # pixels a side, after so many blocks
_SIDES = (160, 144, 128, 112, 96, 80, 64, 48)  # of a square as large as the input
_FEWEST_CELLS = 2
_LOOKED_AT = 200
_DRAWN_SCALE = 4  # of the model's input, in the pictures of `predict`


class DetectPictures(Detect):
    def describe(self, config: Config, dataset: Dataset) -> Plan:
        width, size = config.model.width or _WIDTH, config.input.size
        if (_MODEL, width) not in IMAGENET:
            widths = " or ".join(f"{its_width:g}" for name, its_width in IMAGENET if name == _MODEL)
            raise Error(f"The task anomaly takes a model.width of {widths}.")
        if size and min(size) < _FEWEST_CELLS * _CELL:
            raise Error(f"The task anomaly needs an input.size of {_FEWEST_CELLS * _CELL} or more each way.")
        plan, sensor = super().describe(config, dataset), config.target.sensor()
        camera = "{}x{} {}".format(*sensor.size, sensor.format) if sensor else None
        return replace(plan, model=_MODEL, width=width, blocks=_BLOCKS, camera=camera)

    def candidates(self, config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
        sizes = [config.input.size] if config.input.size else _sizes(described.size)
        trained = [replace(described, size=size, pretrained=True) for size in sizes]
        untrained = [
            replace(described, size=size, model="random filters", width=0, blocks=None) for size in sizes
        ]
        choices = {"imagenet": trained, "none": untrained, "auto": trained + untrained}
        return choices[config.model.weights]

    def untrained_tflite(self, config: Config, plan: Plan, users_model: "keras.Model | None") -> bytes:
        from pipeline.tasks.anomaly.photos.learning import untrained_tflite  # TensorFlow is slow to import

        return untrained_tflite(plan)

    def planned_front_end(self, config: Config, plan: Plan) -> FrontEnd:
        return replace(self.kind.front_end(config, plan), answer=PhotoVerdicts(_cells(plan), BLANK_LIMIT))

    def front_end(self, job: Job) -> FrontEnd:
        verdicts = _verdicts(job.plan, job.results(ExportedDetector))
        return replace(self.kind.front_end(job.config, job.plan), answer=verdicts)

    def store(self, job: Job) -> Stored:
        return store_photos(job)

    def previewed(self, job: Job) -> list[tuple[str, np.ndarray]]:
        from pipeline.tasks.anomaly.photos.views import blemished, changed, moved  # OpenCV is slow to import

        photos = Pool.of(job.results(Stored)).spread(PREVIEWED).inputs()
        return [
            ("Normal photos", photos),
            ("Moved, which is no fault", changed(photos, moved, job.config.seed)),
            ("Made-up blemishes", changed(photos, blemished, job.config.seed)),
        ]

    def float_model(self, job: Job) -> tuple["keras.Model", HeldOut]:
        from pipeline.tasks.anomaly.photos.learning import float_model  # TensorFlow is slow to import

        return float_model(job, self.kind)

    def int8_model(self, job: Job) -> tuple[bytes, HeldOut]:
        from pipeline.tasks.anomaly.photos.learning import int8_model  # TensorFlow is slow to import

        return int8_model(job, self.kind)

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedDetector:
        """Where normal photos are nearly blank themselves, as of a plain surface, the model alone judges."""
        sharpest = structure(as_input(Pool.of(job.results(Stored)).spread(_LOOKED_AT).inputs()))
        limited = np.quantile(sharpest, job.config.anomaly.false_alarms) >= 2 * BLANK_LIMIT
        return ExportedDetector(**dict(exported), blank_limit=BLANK_LIMIT * int(limited))

    def score(self, job: Job) -> Detected:
        from pipeline.tasks.anomaly.photos.views import changed, moved  # OpenCV is slow to import

        test, photos = job.results(Stored).split("test"), self.kind.as_sensed(job, "test")
        normal = photos[are_normal(test, job.plan.classes)][:_LOOKED_AT]
        broken = [("Blank frames", blank_frames(job.plan.shape))]
        harmless = [("Normal, but moved", changed(normal, moved, job.config.seed))]
        verdicts = _verdicts(job.plan, job.results(ExportedDetector))
        return scoring.score(job, test, photos, verdicts, broken, harmless)

    def evidence(self, job: Job, rows: list[int]) -> np.ndarray:
        return np.load(job.results(Detected).scores_file)[rows, 1:]

    def explained(self, job: Job, split: str, row: int, evidence: np.ndarray) -> tuple[Exhibit, str]:
        cells = evidence.reshape(_cells(job.plan))
        return Exhibit(why.picture(self.kind.exhibit(job, split, row).picture, cells)), why.reason(cells)

    def predict(self, file: Path | str, shipped: Shipped[ExportedDetector]) -> Prediction:
        plan, exported = shipped.plan, shipped.exported
        photo = load_image(file, plan.size, plan.color, exported.resize, exported.crop)[None]
        outputs = tflite_scores(shipped.tflite, photo)
        cells = outputs[0, 1:].astype(float).round(2).reshape(_cells(plan))
        answer = prediction(str(file), _verdicts(plan, exported).scores(outputs, photo)[0], why.reason(cells))
        layout = lay_out(peek(Path(file).read_bytes())[0], plan.size, exported.resize, exported.crop)
        x, y = why.in_photo(cells, plan.size, layout)
        drawn = (_DRAWN_SCALE * plan.size[0], _DRAWN_SCALE * plan.size[1])
        return answer._replace(
            row=answer.row | {"spot": {"x": x, "y": y}, "map": cells.tolist()},
            picture=lambda: why.picture(
                load_image(file, drawn, "rgb", exported.resize, exported.crop), cells
            ),
        )


def _sizes(native: tuple[int, int]) -> list[tuple[int, int]]:
    """In whole cells and about the photos' proportions, and hardly larger than they are."""
    tall, own_side = math.sqrt(native[0] / native[1]), math.sqrt(native[0] * native[1])
    sizes = [
        (_whole_cells(side * tall), _whole_cells(side / tall))
        for side in _SIDES
        if side < own_side + _CELL or side == _SIDES[-1]
    ]
    return list(dict.fromkeys(sizes))


def _whole_cells(pixels: float) -> int:
    return _CELL * max(_FEWEST_CELLS, round(pixels / _CELL))


def _cells(plan: Plan) -> tuple[int, int]:
    return math.ceil(plan.size[0] / _CELL), math.ceil(plan.size[1] / _CELL)


def _verdicts(plan: Plan, exported: ExportedDetector) -> PhotoVerdicts:
    return PhotoVerdicts(_cells(plan), exported.blank_limit)


TASK = DetectPictures
