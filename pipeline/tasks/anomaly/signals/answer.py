"""What the C for sound and motion adds to the verdict: alarms, and learning on the chip."""

from dataclasses import dataclass, replace

from pipeline.config.input import Stream
from pipeline.inputs.signal.front_end import front_end_of
from pipeline.runs.plan import Plan
from pipeline.tasks.anomaly.signals.alarm import Alarm
from pipeline.tasks.anomaly.signals.features import Features
from pipeline.tasks.anomaly.signals.on_chip import Learning
from pipeline.tasks.anomaly.signals.states import States
from pipeline.tasks.anomaly.verdict import Verdicts
from stm32_export.frontends.signal.signal import Signal

_CODE_BYTES = 2400


@dataclass(frozen=True)
class SignalVerdicts(Verdicts):
    alarm: Alarm
    learning: Learning

    part = "signal"
    stream_functions = ("model_verdict_of", "model_alarm", "model_learn", "model_check_learnt")

    @property
    def flash_bytes(self) -> int:
        return _CODE_BYTES + 4 * (len(self.learning.terms) + len(self.learning.whole_usual))

    @property
    def buffer_bytes(self) -> int:
        """A model_watch. An application that learns gives a model_normal too."""
        return 8

    @property
    def instructions(self) -> int:
        return 60


def watching(plan: Plan, stream: Stream, states: States) -> tuple[Signal, SignalVerdicts]:
    assert plan.signal
    front_end = front_end_of(plan.signal, stream)
    alarm = Alarm.for_hops(front_end.frames.count(front_end.window) / front_end.hop_frames)
    verdicts = SignalVerdicts(alarm, Learning(Features.planned(plan), states))
    return replace(front_end, answer=verdicts), verdicts
