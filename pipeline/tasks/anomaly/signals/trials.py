"""What only a signal's model is tried on: streams, a broken sensor, and learning on the chip."""

from collections.abc import Iterator

import numpy as np
from scipy.special import gammaincinv

from pipeline.inputs.signal.front_end import as_model_input, streamed_inputs
from pipeline.inputs.signal.kind import store_of
from pipeline.results.data import Stored
from pipeline.runs.job import Job
from pipeline.scoring.inference import tflite_outputs
from pipeline.tasks.anomaly.normal import Pool
from pipeline.tasks.anomaly.results import Learnt, Streamed
from pipeline.tasks.anomaly.scoring import auroc
from pipeline.tasks.anomaly.signals.alarm import Alarm
from pipeline.tasks.anomaly.signals.features import profile_of
from pipeline.tasks.anomaly.signals.on_chip import Learning, Normal
from pipeline.tasks.anomaly.verdict import THRESHOLD, scores_of
from stm32_export.frontends.signal.signal import Signal

_MOST_BROKEN = 24  # windows
_MOST_LEARNT = 2000


def streamed(job: Job, normal: np.ndarray, tflite: bytes, front_end: Signal, alarm: Alarm) -> Streamed:
    """`normal` tells which test windows are. Each unbroken stretch is a stream of its own."""
    store, hours = store_of(job), 0.0
    alarms: dict[bool, list[int]] = {
        True: [],
        False: [],
    }  # how many each stream raises, by whether it is normal
    windows = store.windows("test")
    for row in np.unique(windows["first"], return_index=True)[1]:
        samples = store.samples[windows["first"][row] : windows["end"][row]]
        outputs = tflite_outputs(tflite, streamed_inputs(samples, front_end, job.plan.shape))
        alarms[bool(normal[row])].append(len(alarm.raised(scores_of(outputs[:, 0]))))
        hours += normal[row] * len(samples) / front_end.rate_hz / 3600
    false_alarms = sum(alarms[True])
    return Streamed(
        normal_hours=hours,
        false_alarms=false_alarms,
        false_alarms_an_hour=false_alarms / hours,
        at_most_an_hour=gammaincinv(false_alarms + 1, 0.95) / hours,
        faulty_recordings=len(alarms[False]),
        raised=int(np.count_nonzero(alarms[False])),
        alarms=sum(alarms[False]),
    )


def broken_windows(job: Job, normal: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    store = store_of(job)
    windows = store.windows("test")[normal]
    samples = store.cut(windows[:: -(-len(windows) // _MOST_BROKEN)])
    stuck = samples.copy()
    means = samples.mean(axis=1, keepdims=True)
    spreads = samples.std(axis=1, keepdims=True)
    for number, window in enumerate(stuck):
        channel = number % window.shape[1]
        window[:, channel] = window[0, channel]
    for title, changed in (
        ("A dead sensor", np.zeros_like(samples[:1])),
        ("A stuck channel", stuck),
        ("A clipped sensor", samples.clip(means - spreads, means + spreads).astype(samples.dtype)),
    ):
        yield title, as_model_input(profile_of(job.plan).compute(changed), job.plan.shape)


def learnt_on_chip(job: Job, normal: np.ndarray, learning: Learning) -> Learnt:
    """From every other training window, since those do not overlap."""
    stored, unit = job.results(Stored), Normal(learning)
    rows = learning.features.of(Pool.of(stored).spread(2 * _MOST_LEARNT).inputs()[::2])
    for row in rows:
        unit.learn(row)
    scores = unit.scores(learning.features.of(stored.split("test").images))
    return Learnt(
        windows=len(rows),
        normal_bytes=learning.normal_bytes,
        flagged=np.mean(scores[normal] > THRESHOLD),
        caught=None if normal.all() else np.mean(scores[~normal] > THRESHOLD),
        auroc=None if normal.all() else auroc(scores[normal], scores[~normal]),
    )
