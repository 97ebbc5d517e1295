"""Misses and false alarms of a sound run's C detector, on long streams.

python -m benchmarks.stream RUN NOISE [--others FOLDER] [--split val]
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.signals import SignalRun
from pipeline.data.listing import content_of, read_files
from pipeline.inputs.sound.files import read_sound, to_pcm
from pipeline.tasks.listing import gather
from stm32_export.firmware.listening import listen

_PAUSE_WINDOWS = (1, 3)  # between two clips
_NOISE_DBFS = -45
_PERCENTS = (50, 60, 70, 80, 90)


class Stream(NamedTuple):
    samples: np.ndarray
    starts: np.ndarray  # of its clips
    labels: np.ndarray


class Tally(NamedTuple):
    events: int
    misses: int
    twice: int  # an event fired again
    false_alarms: int  # anything else, a wrong class too


def join(clips: np.ndarray, labels: np.ndarray, noise: np.ndarray, seed: int = 0) -> Stream:
    """The clips in a seeded order with pauses between them, over `noise` in -1..1, which is repeated."""
    rng, window = np.random.default_rng(seed), clips.shape[1]
    order = rng.permutation(len(clips))
    starts = np.cumsum(window * (1 + rng.uniform(*_PAUSE_WINDOWS, len(clips)))).astype(int)
    samples = np.resize(noise.astype(np.float32), (starts[-1] + 3 * window, 1))
    for start, clip in zip(starts, clips[order], strict=True):
        samples[start : start + window] += clip / 32768
    return Stream(to_pcm(samples), starts, labels[order])


def tally(stream: Stream, run: SignalRun, fired: list[tuple[int, int]]) -> Tally:
    """Of (hop, class) pairs. One is right if its window overlaps a clip of that class."""
    found, twice, front_end = set(), 0, run.front_end
    for hop, label in fired:
        overlaps = np.abs(stream.starts - hop * front_end.hop) < front_end.window
        for clip in np.flatnonzero(overlaps & (stream.labels == label))[:1]:
            twice += clip in found
            found.add(clip)
    events = int(np.isin(stream.labels, run.detector.idle, invert=True).sum())
    return Tally(events, events - len(found), twice, len(fired) - len(found) - twice)


def sounds_in(folder: Path, rate_hz: float) -> list[np.ndarray]:
    files = read_files(gather(folder, "sound"))
    return [read_sound(entry.name, content_of(read), rate_hz).stretches[0].samples for entry, read in files]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=SignalRun)
    parser.add_argument("noise", type=Path, help="long recordings to lay under the clips")
    parser.add_argument("--others", type=Path, help="sounds of no class, for a second stream")
    parser.add_argument("--split", default="test", choices=("val", "test"))
    options = parser.parse_args()
    run = options.run
    front_end, store, stored = run.front_end, run.store, run.stored

    noises = [(one - one.mean()) / one.std() for one in sounds_in(options.noise, front_end.rate_hz)]
    noise = np.concatenate(noises) * 10 ** (_NOISE_DBFS / 20)
    clips, labels = store.cut(store.windows(options.split)), stored.split(options.split).labels
    streams = {"Clips in noise": join(clips, labels, noise)}
    if options.others:
        others = np.concatenate(sounds_in(options.others, front_end.rate_hz))
        streams["Other sounds"] = Stream(others, np.zeros(0), np.zeros(0))

    print("| Stream | Minutes | Threshold | Events | Missed | Fired twice | False alarms | An hour |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for title, stream in streams.items():
        heard = listen(run.c_dir, stream.samples)
        hours, scores = len(stream.samples) / front_end.rate_hz / 3600, heard.outputs[:, : len(run.classes)]
        for percent in sorted({*_PERCENTS, run.detector.percent}):
            if in_c := percent == run.detector.percent:
                fired = [(hop, label) for hop, label in enumerate(heard.events) if label >= 0]
            else:  # the detector's twin, on the C's scores
                fired = [(f.hop, f.label) for f in replace(run.detector, percent=percent).firings(scores)]
            events, misses, twice, false = tally(stream, run, fired)
            print(
                f"| {title} | {60 * hours:.0f} | {percent}%{' (the C)' * in_c} | {events} "
                f"| {misses / max(1, events):.1%} | {twice} | {false} | {false / hours:.1f} |"
            )


if __name__ == "__main__":
    main()
