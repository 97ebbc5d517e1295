"""A wake word's input and layers, which the length of the word decides."""

from dataclasses import replace

import numpy as np

from pipeline.config.schema import Config
from pipeline.data.entry import few
from pipeline.data.listing import Dataset, Listing, looked_at
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.signal.peeking import peeked
from pipeline.inputs.signal.shaping import shaped
from pipeline.inputs.sound.files import read_sound
from pipeline.runs.plan import Plan
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.wake.words import find_words, levels_of
from stm32_export.errors import Error

MODEL = "listener"
HOP = 6  # frames: the layers' stride
POOLED = 3  # hops, in any of which the word may end
LAST_FRAMES = HOP * POOLED
SHORTEST, LONGEST = 64, 136  # frames in a window; it grows by a hop with the last layer's kernel

_SLOWER = 1.3  # the word as others may say it

_NO_NEGATIVES = """A wake word needs hours of sound without it, to learn from and to set its threshold by.
Name a folder or an archive of it in data.negatives: make ... SET=data.negatives=FOLDER
  - Record the places where the device will live, with talk, television and music, for an hour or more.
  - Add the speech of many people, such as LibriSpeech's dev-clean (5 hours, 337 MB, CC BY 4.0):
    https://www.openslr.org/resources/12/dev-clean.tar.gz"""


def described(config: Config, dataset: Dataset, plan: Plan) -> Plan:
    """From the plan that sound would have for any task. Idle classes are no words, and join the negatives."""
    assert plan.signal
    signal = plan.signal
    words = [name for name in plan.classes if name not in signal.idle]
    if not words:
        raise Error(f"{few(plan.classes)} means that nothing is said. If it is a word, set input.idle=[].")
    if not (dataset.negatives or signal.idle):
        raise Error(_NO_NEGATIVES)

    frames = frames_of(signal)
    ms = 1000 * frames.step / signal.rate_hz
    if config.input.window_ms:
        wanted = (config.input.window_ms - 1000 * frames.size / signal.rate_hz) / ms + 1
        if not SHORTEST - HOP < wanted < LONGEST + HOP:
            raise Error(f"For a wake word, set input.window_ms from {SHORTEST * ms:g} to {LONGEST * ms:g}.")
    else:
        wanted = _SLOWER * _word_frames(only(dataset.labelled, words), signal) + LAST_FRAMES
    count = int(np.clip(SHORTEST + HOP * round((wanted - SHORTEST) / HOP), SHORTEST, LONGEST))
    signal = replace(signal, window=frames.size + (count - 1) * frames.step, brief=True)
    return shaped(replace(plan, classes=words, negatives=True, model=MODEL), signal, as_picture=False)


def only(listing: Listing, labels: list[str]) -> Listing:
    return replace(listing, entries=[e for e in listing.entries if e.label in labels], classes=labels)


def _word_frames(listing: Listing, signal: SignalFormat) -> float:
    """The length of a slow take of the longest word."""
    lengths: dict[str, list[int]] = {}
    seen = looked_at(peeked(listing), lambda name, file: _lengths(name, file.read(), signal))
    for entry, some in seen:
        lengths.setdefault(entry.label, []).extend(some)
    slow = {word: float(np.percentile(some, 75)) for word, some in lengths.items() if some}
    if long := [word for word, frames in slow.items() if frames > LONGEST - LAST_FRAMES]:
        seconds = (LONGEST - LAST_FRAMES) * frames_of(signal).step / signal.rate_hz
        raise Error(
            f"The takes of {few(long)} last longer than {seconds:.1f} s, which is the limit. Record the word "
            "alone, in a quiet room, with a second's pause before you say it again."
        )
    return max(slow.values(), default=0)


def _lengths(name: str, content: bytes, signal: SignalFormat) -> list[int]:
    (stretch,) = read_sound(name, content, signal.rate_hz).stretches
    return [word.length for word in find_words(levels_of(stretch.samples, signal))]
