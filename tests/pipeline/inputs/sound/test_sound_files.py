import io
import json
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile

from pipeline.data.entry import Unreadable
from pipeline.data.findings import Cause
from pipeline.data.listing import open_files
from pipeline.inputs.signal.front_end import frames_of
from pipeline.inputs.sound.files import read_sound, sound_blocks
from pipeline.runs.signal_format import SignalFormat
from pipeline.tasks.listing import gather

FRAMES = frames_of(SignalFormat(16000, 16000, "log_mel"))


def chord(rate, hertz=(300, 1100, 2700, 6000)):
    seconds = np.arange(rate) / rate
    return sum(0.1 * np.sin(2 * np.pi * one * seconds) for one in hertz) * np.sin(np.pi * seconds)


def saved(samples, rate, kind="WAV", subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=kind)
    return file.getvalue()


def samples_of(content, name="a.wav"):
    return read_sound(name, content, 16000).stretches[0].samples


@pytest.mark.parametrize(
    ("rate", "channels", "kind", "subtype", "levels"),
    [
        (44100, 2, "WAV", "PCM_24", 1),
        (48000, 1, "WAV", "FLOAT", 1),
        (16000, 6, "WAVEX", "PCM_32", 1),
        (48000, 2, "FLAC", None, 1),
        (44100, 1, "OGG", "VORBIS", 4),
        (44100, 2, "MP3", None, 4),
    ],
)
def test_one_clip_gives_the_same_levels_in_every_format(rate, channels, kind, subtype, levels):
    clean = FRAMES.compute(samples_of(saved(chord(16000), 16000))).astype(int)
    other = FRAMES.compute(samples_of(saved(np.tile(chord(rate)[:, None], channels), rate, kind, subtype)))
    assert np.abs(other - clean)[clean > 160].max() <= levels


def test_a_recorders_extra_chunks_are_no_sound():
    plain, chunk = saved(chord(16000), 16000), b"bext" + struct.pack("<I", 602) + bytes([65] * 602)
    body = plain[8:36] + chunk + plain[36:] + b"LIST" + struct.pack("<I", 4) + b"INFO"
    np.testing.assert_array_equal(
        samples_of(b"RIFF" + struct.pack("<I", len(body)) + body), samples_of(plain)
    )


def test_a_10_khz_tone_does_not_alias():
    assert np.abs(samples_of(saved(9 * chord(48000, [10_000]), 48000, subtype="FLOAT"))).max() <= 2


def test_edge_impulses_json_is_the_same_sound():
    pcm = samples_of(saved(chord(16000), 16000))
    payload = {
        "interval_ms": 0.0625,
        "sensors": [{"name": "audio", "units": "wav"}],
        "values": pcm[:, 0].tolist(),
    }
    np.testing.assert_array_equal(samples_of(json.dumps({"payload": payload}).encode(), "a.json"), pcm)


@pytest.mark.parametrize(
    ("samples", "rate", "finding"),
    [
        (np.full(999, 0.1), 16000, "silent"),
        ((9 * chord(16000)).clip(-1, 1), 16000, "clipped"),
        (chord(8000), 8000, "slow"),
    ],
)
def test_doubtful_sound_is_noted(samples, rate, finding):
    assert list(read_sound("a.wav", saved(samples, rate), 16000).findings) == [Cause[finding]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no WAV"),
        (saved(np.zeros(0), 16000), "no samples"),
        (saved(np.array([0, np.nan]), 16000, subtype="FLOAT"), "no numbers"),
        (saved(np.zeros(99), 50), "rate is 50 Hz"),
        (saved(np.zeros(3_601_000), 1000, "FLAC"), "longer than 60 minutes"),
    ],
    ids=range(5),
)
def test_what_is_no_sound_is_refused(content, cause):
    with pytest.raises(Unreadable, match=cause):
        samples_of(content)


@pytest.mark.parametrize("gains", [(1, -1), (1, -0.7), (1, 0), (0, 1), (0.001, 1, 1, 0)])
def test_a_dead_or_inverted_channel_costs_no_level(gains):
    recording = read_sound("a.wav", saved(chord(16000)[:, None] * gains, 16000), 16000)
    np.testing.assert_array_equal(recording.stretches[0].samples, samples_of(saved(chord(16000), 16000)))
    assert Cause.channels in recording.findings


@pytest.mark.parametrize("stated", [0, 2, 2048, 0xFFFFFFFF])
@pytest.mark.parametrize("subtype", ["PCM_16", "FLOAT"])
def test_all_samples_are_read_whatever_size_the_header_states(stated, subtype):
    whole = saved(chord(16000), 16000, subtype=subtype)
    cut, at = bytearray(whole), whole.index(b"data") + 4
    struct.pack_into("<I", cut, at, stated)
    struct.pack_into("<I", cut, 4, min(stated + at - 4, 0xFFFFFFFF))
    np.testing.assert_array_equal(samples_of(bytes(cut)), samples_of(whole))


def test_an_appended_tag_is_no_sound():
    plain = saved(chord(16000), 16000)
    np.testing.assert_array_equal(samples_of(plain + b"TAG" + b"title".ljust(125)), samples_of(plain))


def test_a_long_file_is_resampled_without_a_seam_in_a_fraction_of_its_size(tmp_path):
    def tone(rate):
        return 0.1 + 0.3 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)

    soundfile.write(tmp_path / "long.wav", np.tile(tone(48000).astype("f4")[:, None], (180, 2)), 48000)
    tracemalloc.start()
    for entry, file in open_files(gather(tmp_path, "sound")):
        samples = np.concatenate(list(sound_blocks(entry.name, file, 16000)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (tmp_path / "long.wav").stat().st_size / 2
    assert np.abs(samples[:, 0] - np.tile(tone(16000), 180) * 32768)[100:-100].max() <= 3


@pytest.mark.parametrize("kind", ["MP3", "OGG"])
def test_files_that_were_joined_are_not_read_in_part(kind):
    parts = [saved(np.random.default_rng(seed).normal(0, 0.1, 48000), 16000, kind) for seed in range(2)]
    for tail in (b"TAG" + bytes(125), bytes(3000), b"APETAGEX" + b"cover" * 4000 * (kind == "MP3")):
        assert len(read_sound("a", parts[0] + tail, 16000).stretches[0].samples) == 48000
    with pytest.raises(Unreadable, match=r"only its first 3\.0 s"):
        read_sound("a", b"".join(parts), 16000)


def test_whole_numbers_that_were_saved_as_floats_are_not_clipped():
    with pytest.raises(Unreadable, match="full scale is 1"):
        read_sound("a.wav", saved(32768 * chord(16000), 16000, subtype="FLOAT"), 16000)
