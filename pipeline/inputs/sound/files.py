"""A sound file as mono 16-bit samples at one rate. It is decoded and resampled a block at a time."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO

import numpy as np
import soundfile
import soxr

from pipeline.data.entry import Unreadable
from pipeline.data.findings import Cause
from pipeline.inputs.signal.edge_impulse import read_payload
from pipeline.inputs.signal.recording import Recording, Stretch
from pipeline.inputs.sound.wav_sizes import with_true_size

MAX_SECONDS = 3600
MIN_RATE_HZ, MAX_RATE_HZ = 1000, 384_000  # of a file

Content = bytes | IO[bytes]

_SILENT = 2  # of 32768, from the lowest sample to the highest: dither alone
_CLIPPED = 0.005  # the share of the samples at full scale
_DEAD = 0.01  # a channel's power, as a share of the loudest's
_OPPOSED = -0.25  # a channel's correlation with the loudest
_FAR_OVER = 16  # times full scale: 32-bit recorders go over it, but whole numbers saved as floats by far more
_MOST_UNREAD, _TAG_BYTES = 0.1, 1024  # of a file, for tags at its end
_BLOCK = 2**18
_HELD_S = 0.1  # longer than the resampler's filter


def peek(name: str, content: Content) -> tuple[float, float]:
    """The rate and the length in seconds."""
    with _opened(name, content) as file:
        return file.samplerate, file.frames / file.samplerate


def read_sound(name: str, content: Content, rate_hz: float) -> Recording:
    recording = Recording([])
    recording.stretches.append(Stretch(np.concatenate(list(sound_blocks(name, content, rate_hz, recording)))))
    return recording


def sound_blocks(
    name: str, content: Content, rate_hz: float, told: Recording | None = None
) -> Iterator[np.ndarray]:
    """int16 samples of shape (count, 1). After the last, `told` has their findings and their reading."""
    told = told or Recording([])
    with _opened(name, content) as file:
        channels = _live_channels(file)
        if len(channels) < file.channels:
            told.findings[Cause.channels] = f"kept {', '.join(str(channel + 1) for channel in channels)}"
        if file.samplerate < 0.9 * rate_hz:
            told.findings[Cause.slow] = f"{file.samplerate:g} Hz"
        told.reading["Rate"] = f"{file.samplerate:,} Hz"
        told.reading["Channels"] = (
            "mono" if file.channels == 1 else f"{len(channels)} of {file.channels}, as one"
        )
        mono = (block[:, channels].mean(axis=1, keepdims=True) for block in _blocks(file))
        yield from map(to_pcm, _resampled(_judged(mono, told.findings), file.samplerate, rate_hz))


def to_pcm(samples: np.ndarray) -> np.ndarray:
    """From -1..1, clipped as a converter would."""
    return np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16)


def wav_bytes(pcm: np.ndarray, rate_hz: float) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, pcm, round(rate_hz), "PCM_16", format="WAV")
    return file.getvalue()


def _blocks(file: soundfile.SoundFile) -> Iterator[np.ndarray]:
    while len(block := file.read(_BLOCK, "float32", always_2d=True)):
        if not np.isfinite(block).all():
            raise Unreadable("it has samples that are no numbers")
        if (peak := np.abs(block).max()) > _FAR_OVER:
            raise Unreadable(f"its samples reach {peak:,.0f}, where full scale is 1; scale them down to that")
        yield block


def _live_channels(file: soundfile.SoundFile) -> list[int]:
    """Those to average. A dead one would halve the level, and one that is wired the other way cancel it."""
    if file.channels == 1:
        return [0]
    products = np.zeros((file.channels, file.channels))
    for block in _blocks(file):
        block = block - block.mean(axis=0, dtype=float)
        products += block.T @ block
    file.seek(0)
    powers = products.diagonal()
    loudest = np.argmax(powers >= 0.99 * powers.max())  # the first, of those that only rounding tells apart
    in_phase = products[loudest] >= _OPPOSED * np.sqrt(powers * powers[loudest])
    return np.flatnonzero(in_phase & (powers >= _DEAD * powers[loudest])).tolist()


def _judged(blocks: Iterator[np.ndarray], findings: dict[Cause, str]) -> Iterator[np.ndarray]:
    lowest, highest, clipped, count = np.inf, -np.inf, 0, 0
    for block in blocks:
        lowest, highest = min(lowest, block.min()), max(highest, block.max())
        clipped, count = clipped + int(np.count_nonzero(np.abs(block) >= 0.99)), count + len(block)
        yield block
    if not count:
        raise Unreadable("it has no samples")
    if (highest - lowest) * 32768 <= _SILENT:
        findings[Cause.silent] = ""
    elif clipped > _CLIPPED * count:
        findings[Cause.clipped] = f"{clipped / count:.1%} of it"


def _resampled(blocks: Iterator[np.ndarray], rate_hz: float, wanted_hz: float) -> Iterator[np.ndarray]:
    """The filter would ring on a microphone's offset, so the first and the last sample seem to go on."""
    if rate_hz == wanted_hz:
        yield from blocks
        return
    stream, opening = soxr.ResampleStream(rate_hz, wanted_hz, 1), next(blocks)
    first, taken, given = opening[0], 0, 0
    for block in chain([opening], blocks):
        samples = stream.resample_chunk(block - first)
        taken, given = taken + len(block), given + len(samples)
        yield samples + first
    held = np.repeat(block[-1:] - first, round(_HELD_S * rate_hz), axis=0)
    yield stream.resample_chunk(held, last=True)[: round(taken * wanted_hz / rate_hz) - given] + first


@contextmanager
def _opened(name: str, content: Content) -> Iterator[soundfile.SoundFile]:
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    try:
        if name.lower().endswith(".json"):
            payload, stream = read_payload(stream.read()), io.BytesIO()
            soundfile.write(
                stream, payload.values / 32768, _checked(round(payload.rate_hz)), "FLOAT", format="WAV"
            )
        with soundfile.SoundFile(with_true_size(stream)) as file:
            if file.frames > MAX_SECONDS * _checked(file.samplerate):
                raise Unreadable(
                    f"it is longer than {MAX_SECONDS // 60} minutes, or its header states no true length; "
                    "cut it into several files, or save it again"
                )
            yield file
            if file.format in ("MP3", "OGG") and 0 < file.frames <= file.tell():
                _refuse_unread(stream, file.frames / file.samplerate)
    except soundfile.LibsndfileError as error:
        raise Unreadable(f"it is no WAV, FLAC, Ogg or MP3 that we can read: {error.error_string}") from error


def _refuse_unread(stream: IO[bytes], seconds: float) -> None:
    """The decoder stops at the length that the start of the file suggests."""
    place, rest, length = stream.tell(), stream.read(4 * _TAG_BYTES), stream.seek(0, io.SEEK_END)
    is_tag = b"APETAGEX" in rest[:_TAG_BYTES] or len(rest.strip(b"\0")) < _TAG_BYTES
    if length - place > _MOST_UNREAD * length and not is_tag:
        raise Unreadable(
            f"only its first {seconds:.1f} s can be decoded, as when files were joined or written to a pipe; "
            "convert it to WAV or FLAC"
        )


def _checked(rate_hz: int) -> int:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise Unreadable(f"its rate is {rate_hz:,} Hz, and we take {MIN_RATE_HZ:,} to {MAX_RATE_HZ:,}")
    return rate_hz
