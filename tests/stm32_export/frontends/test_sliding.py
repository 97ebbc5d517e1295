"""A model that keeps its layers' state in a stream, against TFLite Micro on whole windows."""

import numpy as np
import pytest

from pipeline.tasks.wake.answer import WakeAnswer
from stm32_export.codegen.compiler import footprint
from stm32_export.errors import Error
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.listening import listen
from stm32_export.frontends.export import estimate_needs, write_c
from stm32_export.frontends.log_mel.bands import Bands
from stm32_export.frontends.log_mel.spectrogram import Spectrogram
from stm32_export.frontends.signal.detector import Detector
from stm32_export.frontends.signal.signal import Signal
from tests.stm32_export.codegen.builder import NONE, SAME, VALID, Builder
from tests.stm32_export.codegen.oracle import needs_emulator, tflite_micro_outputs

FRAMES, MELS = 52, Spectrogram(Bands(512, 40, 700 / 16000), 320)


def model(padding=VALID):
    builder = Builder((1, 1, FRAMES, 40))
    x = builder.conv(builder.input, 24, (1, 4), (1, 2), padding=VALID)
    x = builder.conv(x, 18, (1, 3), dilation=(1, 2), padding=padding)
    x = builder.pool(x, "MAX", (1, 3), (1, 3))
    x = builder.conv(x, 16, (1, 3), padding=VALID)
    x = builder.pool(x, "MAX", (1, x.shape[2]), (1, 1))
    return builder.finish(builder.dense(x, 12, NONE))


def front_end(hop):
    answer = WakeAnswer(("word",), Detector(2, 70, 4))
    return Signal(16000, 512 + 320 * (FRAMES - 1), MELS, hop, slides=True, answer=answer)


def bursts(count):
    rng = np.random.default_rng(0)
    loudness = np.repeat(10 ** rng.uniform(0, 3.8, count // 700 + 1), 700)[:count]
    return (rng.normal(size=count) * loudness).astype(np.int16)[:, None]


def whole_windows(tflite, windows):
    outputs = tflite_micro_outputs(tflite, (MELS.compute(np.stack(windows)) ^ 128).view(np.int8))
    assert len(np.unique(outputs, axis=0)) > len(outputs) / 2, "equal outputs would prove little"
    return outputs


@pytest.mark.parametrize(("hop", "padding"), [(6, VALID), (12, SAME)])
def test_every_hop_gives_the_bytes_of_its_whole_window(hop, padding, tmp_path):
    tflite, signal, stream = model(padding), front_end(hop), bursts(80_000)
    write_c(tflite, signal, tmp_path)
    heard = listen(tmp_path, stream, 900)
    starts = range(0, len(stream) - signal.window + 1, signal.hop)
    windows = [stream[start : start + signal.window] for start in starts]
    np.testing.assert_array_equal(heard.outputs, whole_windows(tflite, windows))


@needs_emulator
def test_an_m4_streams_a_window_to_the_same_bytes_at_about_the_estimated_cost(tmp_path):
    tflite, signal = model(), front_end(6)
    windows = bursts(3 * signal.window).reshape(3, -1, 1)
    write_c(tflite, signal, tmp_path)
    run = emulate(tmp_path, windows, "m4", "gcc", trap_unaligned=True, front_end=signal)
    np.testing.assert_array_equal(run.outputs, whole_windows(tflite, windows))
    assert 0.6 < run.instructions / estimate_needs(tflite, signal, "m4").instructions < 1.05


def test_a_hop_costs_a_small_part_of_a_window_and_keeps_only_what_the_next_needs():
    sliding = footprint(model(), slide_steps=6)
    assert sliding.hop_instructions < sliding.instructions / 5
    # Of each layer's input: 8 frames, then 7, 3, 5 and 5 steps, and the pooled channels.
    assert sliding.state_bytes == 8 * 40 + 7 * 24 + (3 * 18 + 2) + (5 * 18 + 2) + 5 * 16 + 16


def test_a_model_with_a_shortcut_is_refused():
    builder = Builder((1, 1, 20, 8))
    joined = builder.combine("ADD", builder.input, builder.conv(builder.input, 8, (1, 3)))
    with pytest.raises(Error, match="plain row of layers"):
        footprint(builder.finish(joined), slide_steps=2)
