"""A recording in Edge Impulse's JSON."""

import json
from typing import NamedTuple

import numpy as np

from pipeline.data.entry import Unreadable


class Payload(NamedTuple):
    rate_hz: float
    sensors: list[tuple[str, str]]  # name and units
    values: np.ndarray  # (samples, sensors)


def read_payload(content: bytes) -> Payload:
    try:
        payload = json.loads(content)["payload"]
        sensors = [(str(sensor["name"]), str(sensor.get("units", ""))) for sensor in payload["sensors"]]
        values = np.array(payload["values"], float)
        rate_hz = 1000 / payload["interval_ms"]
        if not 0 < rate_hz < np.inf:
            raise ValueError("interval_ms is no positive number")
        return Payload(rate_hz, sensors, values.reshape(len(values), len(sensors)))
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError) as error:
        raise Unreadable(f"it is no recording in Edge Impulse's JSON: {error!r:.100}") from error
