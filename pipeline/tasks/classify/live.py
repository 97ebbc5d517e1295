"""A live stream's answers, events and states, as the C gives them on the chip."""

from collections import deque

import numpy as np

from pipeline.inputs.signal.front_end import as_model_input
from pipeline.scoring.inference import tflite_outputs
from pipeline.tasks.classify.listening import listener_of
from pipeline.tasks.classify.results import ExportedClassifier
from pipeline.tasks.classify.sureness import answer_of
from pipeline.tasks.classify.tracker import UNKNOWN, Tracking
from pipeline.tasks.events import Event, likeliest_class
from pipeline.tasks.task import Live, Prediction, Shipped
from stm32_export.frontends.signal.detector import Detection


def live(shipped: Shipped[ExportedClassifier]) -> Live:
    plan, exported = shipped.plan, shipped.exported
    front_end, detector, tracker = listener_of(plan, exported.stream, exported)
    detection, recent = Detection(detector), deque[np.ndarray](maxlen=detector.smoothing)
    tracking = Tracking(tracker)

    def answer(window: np.ndarray, end_s: float) -> Prediction:
        levels = front_end.frames.compute(window[None])
        outputs = tflite_outputs(shipped.tflite, as_model_input(levels, plan.shape))
        steps = outputs[0].astype(np.int64) + 128
        sure = bool(answer_of(plan, exported).decide(outputs).sure[0])
        row, lines, *_ = likeliest_class("", shipped.labels, steps / 256, sure)
        if exported.evidence:
            state = tracking.next(outputs[0].tolist())
            row["state"] = None if state == UNKNOWN else shipped.labels[state]
            lines = [(*lines[0], f"state: {row['state'] or 'not known'}")]
        recent.append(steps[: len(shipped.labels)])
        if not (firing := detection.next(np.sum(recent, axis=0).tolist())):
            return Prediction(row | {"events": []}, lines)
        start_s = max(0, end_s - (front_end.window + len(recent) // 2 * front_end.hop) / front_end.rate_hz)
        event = Event(shipped.labels[firing.label], round(start_s, 3), round(end_s, 3), firing.percent / 100)
        told = ("", "Event:", event.label, f"{event.confidence:.0%}")
        return Prediction(row | {"events": [event._asdict()]}, [*lines, told])

    return Live(front_end.hop, answer)
