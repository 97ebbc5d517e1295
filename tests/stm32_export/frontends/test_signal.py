"""The front ends of sound and motion, around a model whose output is its input."""

import shutil

import numpy as np
import pytest

from pipeline.tasks.classify.answer import ClassAnswer
from stm32_export.cores import CORES
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.listening import listen
from stm32_export.frontends.log_mel.bands import Bands
from stm32_export.frontends.log_mel.spectrogram import Spectrogram
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal
from stm32_export.frontends.window.axes import SensorAxis, scaled
from stm32_export.frontends.window.window import Scaled

AXES = (
    SensorAxis("acc_x", "mg", 1000, 2000),
    SensorAxis("a*/b", "", 0, 1e-3),
    SensorAxis("pressure", "Pa", 101325, 40),
)
MELS = Bands(512, 40, 700 / 16000)
DETECTOR = Detector(smoothing=3, percent=70, pause=4, idle=(0,))
ANSWER = ClassAnswer(("quiet */", "yes", "no"), detector=DETECTOR)
SIGNALS = {
    "16 kHz": Signal(16000, 1900, Spectrogram(MELS, 320), 2, answer=ANSWER),
    "8 kHz": Signal(8000, 1000, Spectrogram(Bands(256, 40, 700 / 8000), 160), 1, answer=ANSWER),
    "spectrum": Signal(1000, 256, Spectrogram(Bands(64, 16, 0.1), 32, AXES), 7, answer=ANSWER),
    "window": Signal(12.5, 50, Scaled(AXES), 7, answer=ANSWER),
}
LEVEL_DB = 10 * np.log10(2) / 8

ECHO_H = """#include <stdint.h>
#define MODEL_INPUT_BYTES {size}
#define MODEL_OUTPUT_BYTES {size}
#define MODEL_SCRATCH_OFFSET {offset}
#define MODEL_ARENA_BYTES {arena}
int8_t *model_input(void *arena);
void model_run(void *arena);
const int8_t *model_output(const void *arena);
"""
ECHO_C = """#include "model.h"
int8_t *model_input(void *arena) { return arena; }
void model_run(void *arena) { (void)arena; }
const int8_t *model_output(const void *arena) { return arena; }
"""


def write_echo(signal, folder):
    size = signal.frames.count(signal.window) * signal.frames.levels
    offset = -(-size // 16) * 16
    header = ECHO_H.format(size=size, offset=offset, arena=offset + signal.scratch_bytes)
    (folder / "model.h").write_text(header)
    (folder / "model.c").write_text(ECHO_C)
    signal.write(b"", folder)
    return folder


def hard_windows(signal):
    """Silence, both ends of the range, a square wave, and noise from the faintest to beyond full scale."""
    rng, shape = np.random.default_rng(0), (signal.window, signal.frames.channels)
    square = np.sign(np.sin(np.arange(signal.window) * 0.3))[:, None]
    shapes = [np.zeros(shape), np.ones(shape), -np.ones(shape), square * np.ones(shape)]
    windows = np.stack(shapes + [rng.normal(0, 10.0**-power, shape) for power in np.arange(0, 5, 0.5)])
    if not signal.frames.axes:
        return (windows * 32768).clip(-32768, 32767).astype(np.int16)
    windows = windows * [axis.span for axis in AXES] + [axis.centre for axis in AXES]
    odd = rng.choice([np.nan, np.inf, -np.inf, 1e-44, -0.0, 3e38, -1e9, 1], (1, *shape))
    return np.concatenate([windows, odd]).astype(np.float32)


def expected(signal, windows):
    return (signal.frames.compute(windows) ^ 128).view(np.int8).reshape(len(windows), -1)


@pytest.mark.parametrize("name", SIGNALS)
@pytest.mark.parametrize("largest_chunk", [1, 5000])
def test_chunks_of_any_size_give_the_bytes_of_whole_windows(name, largest_chunk, tmp_path):
    signal = SIGNALS[name]
    stream = np.concatenate(hard_windows(signal))
    starts = range(0, len(stream) - signal.window + 1, signal.hop)
    windows = np.stack([stream[start : start + signal.window] for start in starts])
    sanitize = largest_chunk > 1 and bool(shutil.which("cc"))
    heard = listen(write_echo(signal, tmp_path), stream, largest_chunk, sanitize=sanitize)
    assert len(heard.outputs) - len(windows) in (0, 1)  # a window's last samples may be in no frame
    np.testing.assert_array_equal(heard.outputs[: len(windows)], expected(signal, windows))


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs QEMU")
@pytest.mark.parametrize(
    ("name", "core", "compiler"),
    [("16 kHz", core, "zig") for core in CORES]
    + [(name, core, "gcc") for name in SIGNALS for core in ("m0plus", "m4")]
    + [("spectrum", "m0plus", "zig"), ("window", "m4", "zig")]
    + [("8 kHz", "m55", "gcc"), ("spectrum", "m55", "zig")],
)
def test_every_core_gives_the_twins_bytes_within_the_estimated_cost(name, core, compiler, tmp_path):
    if compiler == "gcc" and not shutil.which("arm-none-eabi-gcc"):
        pytest.skip("needs GCC")
    signal, windows = SIGNALS[name], hard_windows(SIGNALS[name])
    run = emulate(write_echo(signal, tmp_path), windows, core, compiler, front_end=signal)
    np.testing.assert_array_equal(run.outputs, expected(signal, windows))
    cost = signal.cost(core)
    assert 0.6 * cost.instructions < run.instructions <= cost.instructions
    assert run.stack_bytes <= cost.stack_bytes
    assert run.flash_bytes <= cost.flash_bytes


def float_levels(frames):
    """From the definition: Hann, the DFT, triangles, and 96 dB up to twice a full-scale sine's peak bin."""
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(512) / 512)
    powers = np.abs(np.fft.rfft(frames / 32768 * hann) / 128) ** 2
    corners = np.lib.stride_tricks.sliding_window_view(MELS.edges, 3)
    triangles = np.stack([np.interp(np.arange(257), three, [0, 1, 0]) for three in corners], axis=1)
    return (256 + 8 * np.log2(powers @ triangles / 2 + 1e-30)).clip(0, 255)


def tones(dbfs, offset=0):
    hertz = np.geomspace(100, 7000, 60)[:, None]
    waves = 32767 * 10 ** (dbfs / 20) * np.sin(2 * np.pi * hertz * np.arange(512) / 16000)
    return np.rint(waves + offset).astype(np.int16)


@pytest.mark.parametrize("dbfs", range(0, -71, -10))
def test_tones_down_to_minus_70_dbfs_are_within_half_a_decibel_of_float64(dbfs):
    reference = float_levels(tones(dbfs))
    within_60_db = reference >= reference.max(axis=1, keepdims=True) - 60 / LEVEL_DB
    assert reference.max(axis=1).min() > 50
    assert np.abs(MELS.levels(tones(dbfs)) - reference)[within_60_db].max() * LEVEL_DB < 0.5


def test_the_bands_are_even_in_mels_to_within_a_bin():
    mels = np.linspace(*2595 * np.log10(1 + np.array([31.25, 7600]) / 700), 42)
    hertz = 700 * (10 ** (mels / 2595) - 1)
    assert np.abs(MELS.edges * 31.25 - hertz).max() < 2 * 31.25


def test_an_offset_of_a_tenth_of_full_scale_moves_no_level_by_more_than_one():
    noise = np.random.default_rng(0).normal(0, 100, (200, 512)).astype(np.int16)
    assert np.abs(MELS.levels(noise + 3277).astype(int) - MELS.levels(noise)).max() <= 1


@pytest.mark.parametrize("name", ["16 kHz", "8 kHz", "spectrum"])
def test_the_quick_twin_is_within_a_level_of_the_exact_one(name):
    frames, windows = SIGNALS[name].frames, hard_windows(SIGNALS[name])[4:]
    errors = np.abs(frames.compute(windows, exact=False).astype(int) - frames.compute(windows))
    assert np.mean(errors <= 1) > 0.999
    assert errors.mean() < 0.1


def test_an_axis_fills_16_bits_over_its_range():
    values = np.array([[1000, 0, 101325], [2000, -5e-4, 101335], [9000, -1, np.nan]], np.float32)
    wanted = [[0, 0, 0], [16383.5, -16383.5, 8191.75], [32767, -32767, 0]]
    np.testing.assert_allclose(scaled(values, AXES), wanted, atol=1)


def scores(*runs):
    """Runs of (class, hops), with all of the score on that class."""
    classes = np.repeat(*np.transpose(runs))
    return np.where(classes[:, None] == np.arange(3), 127, -128).astype(np.int8)


@pytest.mark.parametrize(
    ("runs", "fired"),
    [
        ([(0, 5), (1, 40), (0, 5)], [(7, 1)]),  # however long it lasts
        ([(0, 5), (1, 2), (0, 9)], []),  # a flicker
        ([(1, 9), (0, 1), (1, 9)], [(2, 1)]),  # a dip
        ([(1, 9), (0, 3), (1, 9)], [(2, 1), (14, 1)]),
        ([(1, 3), (2, 3), (0, 9)], [(2, 1)]),  # the word's tail, taken for another
        ([(1, 9), (2, 9)], [(2, 1), (11, 2)]),
    ],
)
def test_an_event_fires_once(runs, fired):
    assert [(firing.hop, firing.label) for firing in DETECTOR.firings(scores(*runs))] == fired


def test_the_c_detector_fires_as_its_twin_does(tmp_path):
    axes = (SensorAxis("x"),) * 3
    signal = Signal(50, 1, Scaled(axes), 1, answer=ANSWER)
    rng = np.random.default_rng(0)
    stream = np.repeat(rng.uniform(-1, 1, (900, 3)), rng.integers(1, 9, 900), axis=0).astype(np.float32)
    heard = listen(write_echo(signal, tmp_path), stream)
    hops = np.flatnonzero(heard.events >= 0)
    assert len(hops) > 100
    assert list(zip(hops, heard.events[hops], heard.percents[hops], strict=True)) == [
        (firing.hop, firing.label, firing.percent) for firing in DETECTOR.firings(heard.outputs)
    ]


def test_the_header_states_the_axes_order_and_units(tmp_path):
    header = (write_echo(SIGNALS["window"], tmp_path) / "model_signal.h").read_text()
    assert '0: "acc_x" in "mg", -1000 to 3000' in header
    assert "#define MODEL_RATE_HZ 12.5\n" in header
