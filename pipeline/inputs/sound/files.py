"""A sound file as mono 16-bit samples at one rate."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import soundfile

from pipeline.inputs.signal.edge_impulse import read_payload
from pipeline.inputs.signal.recording import Recording, Stretch, Unreadable
from pipeline.inputs.signal.resampling import resampled

MAX_SECONDS = 3600
MIN_RATE_HZ, MAX_RATE_HZ = 1000, 384_000  # of a file

_SILENT = 2  # of 32768, from the lowest sample to the highest: dither alone
_CLIPPED = 0.005  # the share of the samples at full scale
_BLOCK = 2**18


def peek(name: str, content: bytes) -> tuple[float, float]:
    """The rate and the length in seconds."""
    if _is_json(name):
        payload = read_payload(content)
        return round(payload.rate_hz), len(payload.values) / payload.rate_hz
    with _opened(content) as file:
        return file.samplerate, file.frames / file.samplerate


def read_sound(name: str, content: bytes, rate_hz: float) -> Recording:
    if _is_json(name):
        payload = read_payload(content)
        own_hz = _checked(round(payload.rate_hz), len(payload.values))
        mono = (payload.values.mean(axis=1, keepdims=True) / 32768).astype(np.float32)
    else:
        with _opened(content) as file:
            own_hz, blocks = file.samplerate, [np.zeros((0, 1), np.float32)]
            while len(block := file.read(_BLOCK, "float32", always_2d=True)):
                blocks.append(block.mean(axis=1, keepdims=True))
        mono = np.concatenate(blocks)
    if not len(mono) or not np.isfinite(mono).all():
        raise Unreadable("it has samples that are no numbers" if len(mono) else "it has no samples")

    findings = {}
    if np.ptp(mono) * 32768 <= _SILENT:
        findings["silent"] = ""
    elif (share := np.mean(np.abs(mono) >= 0.99)) > _CLIPPED:
        findings["clipped"] = f"{share:.1%} of it"
    if own_hz < 0.9 * rate_hz:
        findings["slow"] = f"{own_hz:g} Hz"
    return Recording([Stretch(to_pcm(resampled(mono, own_hz, rate_hz)))], findings)


def to_pcm(samples: np.ndarray) -> np.ndarray:
    """From -1..1, clipped as a converter would."""
    return np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)


def wav_bytes(pcm: np.ndarray, rate_hz: float) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, pcm, round(rate_hz), "PCM_16", format="WAV")
    return file.getvalue()


def _is_json(name: str) -> bool:
    return name.lower().endswith(".json")


def _checked(rate_hz: int, samples: int) -> int:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise Unreadable(f"its rate is {rate_hz:,} Hz, and we take {MIN_RATE_HZ:,} to {MAX_RATE_HZ:,}")
    if samples > MAX_SECONDS * rate_hz:
        raise Unreadable(
            f"it is longer than {MAX_SECONDS // 60} minutes, or damaged; cut it into several files"
        )
    return rate_hz


@contextmanager
def _opened(content: bytes) -> Iterator[soundfile.SoundFile]:
    try:
        with soundfile.SoundFile(io.BytesIO(content)) as file:
            _checked(file.samplerate, file.frames)
            yield file
    except soundfile.LibsndfileError as error:
        raise Unreadable(f"it is no WAV, FLAC, Ogg or MP3 that we can read: {error.error_string}") from error
