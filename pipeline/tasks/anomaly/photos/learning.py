"""The `train` and `quantize` stages for photos. Each fits the cells to its own features."""

import math
from dataclasses import dataclass

import numpy as np

from pipeline.backend.frameworks import keras
from pipeline.backend.seeding import seeded_initializers
from pipeline.inputs.kind import Kind
from pipeline.results.data import Stored
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly.normal import Pool
from pipeline.tasks.anomaly.photos import backbone
from pipeline.tasks.anomaly.photos.cells import DIRECTIONS, Cells, fit_cells, spots
from pipeline.tasks.anomaly.photos.views import blemished, moved
from pipeline.tasks.anomaly.results import HeldOut
from pipeline.tasks.anomaly.threshold import folds_of, rare_groups, threshold_of
from stm32_export.errors import Error

_FOLDS = 5
_MOST_PHOTOS = 1000
_MOVED, _BLEMISHED = 500, 350  # views of each sort, or one of each photo if that is more
_MOST_OF_ONE = 16  # of each sort
_MOST_CALIBRATED = 48  # of each sort


@dataclass(frozen=True)
class _Views:
    """Each array is views x photos x the model's input."""

    pool: Pool
    normal: np.ndarray  # the photos as they are, and then moved
    blemished: np.ndarray

    @classmethod
    def of(cls, job: Job, kind: Kind) -> "_Views":
        pool = Pool.of(job.results(Stored)).at_most(_MOST_PHOTOS)
        if len(set(pool.groups)) < 2:
            raise Error("The normal photos are all of one group, so none can be held out. Add others.")
        # Through the camera, if one is named: its coarse colours would otherwise be unusual.
        sensed = {name: kind.as_sensed(job, name) for name in pool.splits}
        photos = np.stack([sensed[name][row] for name, row in pool.places])
        rng = np.random.default_rng(job.config.seed)
        moved_views, blemished_views = (
            [
                [change(photo, rng) for photo in photos]
                for _ in range(min(_MOST_OF_ONE, math.ceil(count / len(photos))))
            ]
            for change, count in ((moved, _MOVED), (blemished, _BLEMISHED))
        )
        return cls(pool, np.array([photos, *moved_views]), np.array(blemished_views))


def float_model(job: Job, kind: Kind) -> tuple[keras.Model, HeldOut]:
    views = _Views.of(job, kind)
    with seeded_initializers(job.config.seed):
        network = backbone.float_backbone(job.plan, views.normal[0])
    cells, held_out = _fit(views, backbone.float_features(network), job.config.anomaly.false_alarms)
    return backbone.float_model(network, cells), held_out


def int8_model(job: Job, kind: Kind) -> tuple[bytes, HeldOut]:
    views = _Views.of(job, kind)
    model = keras.models.load_model(job.results(Trained).model_file, compile=False)
    every = -(-len(views.pool.places) // _MOST_CALIBRATED)
    # With blemishes, so that a fault is not cut off at the range of normal photos.
    calibration = np.concatenate([views.normal[1, ::every], views.blemished[0, ::every]])
    network = backbone.Int8Backbone(backbone.backbone_of(model), calibration)
    cells, held_out = _fit(views, network.features, job.config.anomaly.false_alarms, network.step)
    return network.model(cells), held_out


def untrained_tflite(plan: Plan) -> bytes:
    rng, network = np.random.default_rng(0), backbone.untrained(plan)
    shape = network.output_shape[1:]
    cells = Cells(rng.random(shape), rng.normal(size=(shape[2], DIRECTIONS)), 1 + rng.random((*shape[:2], 1)))
    return backbone.Int8Backbone(network, rng.integers(0, 256, (2, *plan.shape), np.uint8)).model(cells)


def _fit(
    views: _Views, extract: backbone.Extractor, false_alarms: float, step: float = 0
) -> tuple[Cells, HeldOut]:
    """A photo that is held out counts twice in the threshold: as it is, and moved."""
    features = extract(np.concatenate([*views.normal, *views.blemished]))
    features = features.reshape(-1, len(views.pool.places), *features.shape[1:])
    normal, changes = np.split(features, [len(views.normal)])
    changes -= normal[0]

    def fitted(photos: np.ndarray) -> Cells:
        return fit_cells(np.concatenate(normal[:, photos]), np.concatenate(changes[:, photos]), step)

    def held_out_maps(folds: np.ndarray) -> np.ndarray:
        maps = np.zeros((2, *normal.shape[1:4]))
        for fold in np.unique(folds):
            cells = fitted(folds != fold)
            maps[:, folds == fold] = [cells.maps(view) for view in normal[:2, folds == fold]]
        return maps

    groups = np.array(views.pool.groups)
    folds = folds_of(views.pool.groups, _FOLDS)
    maps = held_out_maps(folds)
    scores = first_scores = spots(maps).max(axis=(2, 3))
    if rare := rare_groups(scores[0], groups):
        for number, name in enumerate(rare):
            folds[groups == name] = number % _FOLDS
        scores = spots(held_out_maps(folds)).max(axis=(2, 3))
    threshold = max(
        threshold_of(scores.ravel(), false_alarms), np.quantile(scores[0], 1 - false_alarms, method="higher")
    )
    held_out = HeldOut(
        false_alarms=false_alarms,
        count=len(folds),
        independent=len(folds),
        groups=len(set(views.pool.groups)),
        flagged=np.mean(scores[0] > threshold),
        rare=rare,
        suspects=list(views.pool.suspects(first_scores[0] / threshold, maps[0] / threshold)),
    )
    return fitted(folds >= 0).over(threshold), held_out
