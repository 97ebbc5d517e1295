"""Noticing unusual sound or motion."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from pipeline.config.schema import Config
from pipeline.data.listing import Dataset
from pipeline.inputs.kind import Exhibit
from pipeline.inputs.preview import PREVIEWED
from pipeline.inputs.signal.kind import Signals
from pipeline.inputs.signal.shaping import shaped
from pipeline.inputs.signal.store import Store
from pipeline.inputs.storing import store
from pipeline.results.data import Stored
from pipeline.results.export_tflite import ExportedTflite
from pipeline.results.train import Trained
from pipeline.runs.job import Job
from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly import scoring
from pipeline.tasks.anomaly.normal import Pool, are_normal
from pipeline.tasks.anomaly.results import Detected, ExportedDetector, HeldOut
from pipeline.tasks.anomaly.signals import trials, why
from pipeline.tasks.anomaly.signals.answer import watching
from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.listening import Monitor
from pipeline.tasks.anomaly.signals.made_up import windows_near
from pipeline.tasks.anomaly.signals.network import int8_model, stand_in
from pipeline.tasks.anomaly.signals.states import States
from pipeline.tasks.anomaly.signals.storing import NormalSpool
from pipeline.tasks.anomaly.signals.watching import watched_format
from pipeline.tasks.anomaly.task import Detect
from pipeline.tasks.task import Live, Prediction, Shipped
from stm32_export.frontends.signal.signal import Signal

if TYPE_CHECKING:
    from pipeline.backend.frameworks import keras

_MOST_MADE_UP = 24
_HELD_OUT_FILE = "held_out.json"  # of `train`, beside the states


class DetectStreams(Detect):
    kind: Signals

    def describe(self, config: Config, dataset: Dataset) -> Plan:

        plan = super().describe(config, dataset)
        assert plan.signal
        signal = watched_format(self.kind, plan.signal, config.input, dataset.labelled)
        return replace(shaped(plan, signal, as_picture=False), model="nearest normal state", width=0)

    def candidates(self, config: Config, dataset: Dataset, described: Plan) -> list[Plan]:
        return [described]

    def untrained_tflite(self, config: Config, plan: Plan, users_model: "keras.Model | None") -> bytes:
        features = Features.planned(plan)
        return int8_model(plan.shape, features, stand_in(features))

    def planned_front_end(self, config: Config, plan: Plan) -> Signal:
        return watching(plan, config.stream, stand_in(Features.planned(plan)))[0]

    def front_end(self, job: Job) -> Signal:
        return watching(job.plan, job.config.stream, _states(job))[0]

    def made_up_samples(self, job: Job, count: int) -> np.ndarray:
        return windows_near(_states(job), job.plan, min(count, _MOST_MADE_UP))

    def store(self, job: Job) -> Stored:
        assert job.plan.signal
        spool = NormalSpool(Store(job.out, job.plan.signal), self.kind.read_all, job.plan)
        return store(job.dataset, spool, job.config.data, job.config.seed, job.out)

    def previewed(self, job: Job) -> list[tuple[str, np.ndarray]]:
        return [("Normal windows", Pool.of(job.results(Stored)).spread(PREVIEWED).inputs())]

    def float_model(self, job: Job) -> tuple["keras.Model", HeldOut]:
        from pipeline.tasks.anomaly.signals.learning import float_model, learn_states  # TensorFlow is slow

        states, held_out = learn_states(job)
        states.save(job.out / ExportedDetector.states_file)
        (job.out / _HELD_OUT_FILE).write_text(held_out.model_dump_json(), "utf-8")
        return float_model(job, states), held_out

    def int8_model(self, job: Job) -> tuple[bytes, HeldOut]:
        trained = job.results(Trained).folder
        states = States.load(trained / ExportedDetector.states_file)
        held_out = HeldOut.model_validate_json((trained / _HELD_OUT_FILE).read_bytes())
        return int8_model(job.plan.shape, Features.planned(job.plan), states), held_out

    def calibrate(self, job: Job, tflite: bytes, exported: ExportedTflite) -> ExportedDetector:
        name = ExportedDetector.states_file
        shutil.copyfile(job.results(Trained).folder / name, job.out / name)
        return ExportedDetector(**dict(exported))

    def score(self, job: Job) -> Detected:
        test = job.results(Stored).split("test")
        tflite = job.results(ExportedDetector).model_file.read_bytes()
        front_end, verdicts = watching(job.plan, job.config.stream, _states(job))
        normal = are_normal(test, job.plan.classes)
        detected = scoring.score(job, test, test.images, verdicts, trials.broken_windows(job, normal), ())
        stream = trials.streamed(job, normal, tflite, front_end, verdicts.alarm)
        learnt = trials.learnt_on_chip(job, normal, verdicts.learning)
        return detected.model_copy(update={"stream": stream, "learnt": learnt})

    def evidence(self, job: Job, rows: list[int]) -> np.ndarray:
        inputs = job.results(Stored).split("test").images[rows]
        return _states(job).differences(Features.planned(job.plan).of(inputs))

    def explained(self, job: Job, split: str, row: int, evidence: np.ndarray) -> tuple[Exhibit, str]:
        exhibit = Exhibit(why.picture(evidence, job.plan), self.kind.exhibit(job, split, row).wav)
        return exhibit, why.reason(evidence, _states(job), job.plan)

    def predict(self, file: Path | str, shipped: Shipped[ExportedDetector]) -> Prediction:
        assert shipped.plan.signal
        stretches, doubts = self.kind.read(file, shipped.plan.signal)
        return Monitor(shipped).recording(str(file), stretches)._replace(doubts=doubts)

    def live(self, shipped: Shipped[ExportedDetector]) -> Live:
        return Monitor(shipped).live()


def _states(job: Job) -> States:
    return States.load(job.results(ExportedDetector).states_file)


TASK = DetectStreams
