"""From a stream's scores to alarms. model_alarm in templates/signal.c.j2 raises them at the same hops."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.tasks.anomaly.verdict import THRESHOLD

_EXCESS = 30  # hundredths of the threshold that raise an alarm when they last for one window's length
_QUIET_WINDOWS = 3


class Raised(NamedTuple):
    first_hop: int  # when the scores began to add up
    hop: int
    last_hop: int  # the last that was unusual


@dataclass(frozen=True)
class Alarm:
    """What the scores exceed the threshold by adds up, and what they fall short by is taken off again.

    So a gross fault raises the alarm at once, a slight one when it has lasted, and one odd window never.
    """

    evidence: int  # the sum that raises it
    quiet_hops: int  # so many normal answers in a row end it

    @classmethod
    def for_hops(cls, a_window: float) -> "Alarm":
        """For so many hops in a window's length. A stream that rests between its windows counts as one."""
        a_window = max(1, a_window)
        return cls(round(_EXCESS * a_window), round(_QUIET_WINDOWS * a_window))

    def raised(self, scores: np.ndarray) -> list[Raised]:
        watch = Watch(self)
        for score in scores.tolist():
            watch.next(score)
        return watch.alarms


class Watch:
    """A model_watch, which also keeps a list of its alarms."""

    def __init__(self, alarm: Alarm) -> None:
        self._alarm, self._hop = alarm, -1
        self._evidence = self._quiet_left = self._first_hop = 0
        self.alarms: list[Raised] = []

    def next(self, score: int) -> Raised | None:
        """The alarm, if this score raises one."""
        self._hop += 1
        if self._quiet_left and score > THRESHOLD:
            self._quiet_left = self._alarm.quiet_hops
            self.alarms[-1] = self.alarms[-1]._replace(last_hop=self._hop)
        elif self._quiet_left:
            self._quiet_left -= 1
        else:
            self._first_hop = self._first_hop if self._evidence else self._hop
            self._evidence = max(0, self._evidence + score - THRESHOLD)
            if self._evidence >= self._alarm.evidence:
                self._evidence, self._quiet_left = 0, self._alarm.quiet_hops
                self.alarms.append(Raised(self._first_hop, self._hop, self._hop))
                return self.alarms[-1]
        return None
