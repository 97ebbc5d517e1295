"""The C that a wearable adds to a stream: a state, a rest between windows, raw counts and named classes."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from pipeline.config.input import Stream
from pipeline.inputs.signal.front_end import front_end_of
from pipeline.runs.signal_format import Channel, SignalFormat
from pipeline.tasks.classify.answer import ClassAnswer
from stm32_export.c_text import c_names
from stm32_export.firmware.host import build_for_host
from stm32_export.firmware.listening import listen
from tests.stm32_export.frontends.test_signal import ANSWER, DETECTOR, expected, write_echo

CHANNELS = tuple(Channel(name, "mg", 0, 2000) for name in "xyz")
MOTION = SignalFormat(50, 16, "samples", CHANNELS)
LABELS = ("sitting", "count", "a*/b", "a b", "l'été", "走る", "2nd", "?")
DRIVER = r"""
#include <stdio.h>
#include <string.h>
#include "model_signal.c"
static char arena[MODEL_ARENA_BYTES] __attribute__((aligned(16)));
static model_stream stream;
static model_tracker tracker;
static const model_scale scales[] = {0.061f, -0.122f, 0.0598f};
typedef char in_order[MODEL_CLASS_SITTING == 0 && MODEL_CLASS_L_ETE == 4 && MODEL_CLASS_2ND == 6 ? 1 : -1];

int main(int argc, char **argv)
{
    int8_t scores[MODEL_CLASS_COUNT + 1];
    int16_t counts[7 * MODEL_CHANNELS];
    float scale;
    size_t count;
    while (argc > 1 && !strcmp(argv[1], "state") && fread(scores, sizeof scores, 1, stdin)) {
        const model_answer state = model_state(&tracker, scores);
        putchar(state.sure ? state.index : -1);
    }
    while (!strcmp(argv[1], "products") && fread(&scale, sizeof scale, 1, stdin)) {
        for (int32_t value = -32768; value < 32768; value++) {
            const uint32_t bits = product_bits(value, &scale);
            fwrite(&bits, sizeof bits, 1, stdout);
        }
    }
    /* "rests" is given only the samples of the windows, as by a sensor that stops between them. */
    while ((count = fread(counts, sizeof *counts * MODEL_CHANNELS, 7, stdin))) {
        const int16_t *next = counts;
        while (model_stream_next_raw(&stream, arena, &next, &count, scales)) {
            fwrite(model_output(arena), MODEL_OUTPUT_BYTES, 1, stdout);
            if (!strcmp(argv[1], "rests") && model_stream_rest(&stream) * 20 != MODEL_REST_MS) return 1;
        }
    }
    return 0;
}
"""


@pytest.fixture(scope="module")
def signal():
    answer = ClassAnswer(LABELS, none_output=True, detector=DETECTOR, evidence=300)
    return replace(front_end_of(MOTION, Stream(hop_ms=1000)), answer=answer)


@pytest.fixture(scope="module")
def in_c(signal, tmp_path_factory):
    folder = write_echo(signal, tmp_path_factory.mktemp("wearable"))
    (folder / "driver.c").write_text(DRIVER)
    program = build_for_host([folder / "driver.c", folder / "model.c"], folder, "zig", False)
    return lambda mode, values: subprocess.check_output([program, mode], input=values.tobytes())


def test_the_c_holds_the_states_of_its_twin(signal, in_c):
    rng = np.random.default_rng(0)
    leaders = np.repeat(rng.integers(9, size=400), rng.integers(1, 9, 400))
    scores = (rng.integers(-128, -40, (len(leaders), 9)) + 160 * np.eye(9, dtype=int)[leaders]).astype(
        np.int8
    )
    states = np.frombuffer(in_c("state", scores), np.int8)
    assert set(states) == set(range(-1, 8))
    np.testing.assert_array_equal(states, signal.answer.tracker.states(scores))


def test_a_count_times_its_scale_has_the_bits_that_an_fpu_gives(in_c):
    scales = np.array([0.061, -0.000244, 1, 1 / 16384, 9.80665 / 4096, 70, 1.9999999, 3e38, 0], np.float32)
    with np.errstate(over="ignore"):
        wanted = scales[:, None] * np.arange(-32768, 32768, dtype=np.float32)
    assert in_c("products", scales) == wanted.tobytes()


def test_raw_counts_give_the_floats_answers_whether_the_sensor_rests_or_not(signal, in_c):
    assert (signal.hop, signal.rest, signal.rest_ms) == (50, 34, 680)
    counts = np.random.default_rng(0).integers(-32768, 32768, (20, 50, 3), np.int16)
    wanted = expected(signal, counts[:, :16] * np.float32([0.061, -0.122, 0.0598])).tobytes()
    assert in_c("runs", counts) == wanted
    assert in_c("rests", counts[:, :16]) == wanted


def test_overlapping_frames_start_afresh_after_a_rest(tmp_path):
    signal = replace(front_end_of(SignalFormat(4000, 1000, "log_mel"), Stream(hop_ms=252)), answer=ANSWER)
    stream = np.random.default_rng(0).integers(-9000, 9000, (10, signal.hop, 1), np.int16)
    assert signal.skips and signal.hop == 1040
    heard = listen(write_echo(signal, tmp_path), stream, largest_chunk=300)
    np.testing.assert_array_equal(heard.outputs, expected(signal, stream[:, :1000]))


def test_a_classs_name_in_c_does_not_depend_on_its_place():
    names = c_names(LABELS, ["COUNT"])
    assert len({*names, "COUNT"}) == len(LABELS) + 1 and names[5] == "U8D70_U308B"
    assert c_names(LABELS[::-1], ["COUNT"]) == names[::-1]
