"""The verdicts and the alarms for a user's recording or a live stream, as the chip would give them."""

from operator import attrgetter
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue

from pipeline.inputs.signal.front_end import as_model_input, streamed_inputs
from pipeline.inputs.signal.recording import Stretch
from pipeline.scoring.inference import tflite_outputs
from pipeline.tasks.anomaly.results import ExportedDetector
from pipeline.tasks.anomaly.signals import why
from pipeline.tasks.anomaly.signals.alarm import Watch
from pipeline.tasks.anomaly.signals.answer import watching
from pipeline.tasks.anomaly.signals.states import States
from pipeline.tasks.anomaly.signals.storing import whole_windows
from pipeline.tasks.anomaly.task import prediction
from pipeline.tasks.anomaly.verdict import THRESHOLD, scores_of
from pipeline.tasks.task import Live, Prediction, Shipped
from stm32_export.errors import Error

_SCORE = attrgetter("score")


class _Window(NamedTuple):
    score: int
    inputs: np.ndarray


class _Event(NamedTuple):
    start_s: float
    end_s: float
    worst: _Window


class Monitor:
    def __init__(self, shipped: Shipped[ExportedDetector]) -> None:
        self._plan, self._tflite = shipped.plan, shipped.tflite
        self._states = States.load(shipped.exported.states_file)
        self._front_end, self._verdicts = watching(shipped.plan, shipped.exported.stream, self._states)

    def recording(self, file: str, stretches: list[Stretch]) -> Prediction:
        """It scores as its median window does, or as the worst that is part of an alarm."""
        signal, front_end = self._plan.signal, self._front_end
        assert signal
        windows: list[_Window] = []
        events: list[_Event] = []
        for stretch in whole_windows(stretches, signal):
            own = self._scored(streamed_inputs(stretch.samples, front_end, self._plan.shape))
            for first, _, last in self._verdicts.alarm.raised(np.array(list(map(_SCORE, own)))):
                start, end = first * front_end.hop, last * front_end.hop + front_end.window
                times = stretch.start + start / signal.rate_hz, stretch.start + end / signal.rate_hz
                events.append(_Event(*times, max(own[first : last + 1], key=_SCORE)))
            windows += own
        if not windows:
            raise Error(f"Cannot use {file}: it is shorter than the model's window, {signal.title}.")
        median = sorted(windows, key=_SCORE)[(len(windows) - 1) // 2]
        return self._prediction(file, max([*(event.worst for event in events), median], key=_SCORE), events)

    def live(self) -> Live:
        front_end, watch = self._front_end, Watch(self._verdicts.alarm)

        def answer(samples: np.ndarray, end_s: float) -> Prediction:
            (window,) = self._scored(
                as_model_input(front_end.frames.compute(samples[None]), self._plan.shape)
            )
            if not (raised := watch.next(window.score)):
                return self._prediction("", window, [])
            lasted = (front_end.window + (raised.hop - raised.first_hop) * front_end.hop) / front_end.rate_hz
            return self._prediction("", window, [_Event(max(0, end_s - lasted), end_s, window)])

        return Live(front_end.hop, answer)

    def _scored(self, inputs: np.ndarray) -> list[_Window]:
        return list(map(_Window, scores_of(tflite_outputs(self._tflite, inputs)[:, 0]).tolist(), inputs))

    def _prediction(self, file: str, window: _Window, events: list[_Event]) -> Prediction:
        whole = prediction(file, window.score, self._reason(window))
        rows: list[JsonValue] = []
        lines = list(whole.lines)
        for start_s, end_s, worst in events:
            score, words = worst.score / THRESHOLD, self._reason(worst)
            rows.append(
                {"start_s": round(start_s, 3), "end_s": round(end_s, 3), "score": score, "why": words}
            )
            lines.append((f"  {start_s:.2f} to {end_s:.2f} s", "alarm", f"{score:.2f}", words))
        return Prediction(whole.row | {"events": rows}, lines)

    def _reason(self, window: _Window) -> str:
        (differences,) = self._states.differences(self._verdicts.learning.features.of(window.inputs[None]))
        return why.reason(differences, self._states, self._plan)
