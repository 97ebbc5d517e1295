"""Models with state, against TFLite Micro over many steps and after a reset."""

import numpy as np
import pytest

from stm32_export.codegen.compiler import compile_model, footprint
from stm32_export.codegen.lowering import lower
from stm32_export.errors import Error
from stm32_export.firmware.emulator import emulate
from tests.stm32_export.codegen.builder import NONE, VALID, options
from tests.stm32_export.codegen.oracle import check_own_types, needs_emulator, noise, reference_outputs
from tests.stm32_export.codegen.random_streams import StreamBuilder, delay_lines, lstm_model, svdf_model

STEPS = 37
"""Enough to go round every ring a few times, and to be reset at no ring's start."""


def check(tflite, folder, core=None, **build):
    check_own_types(tflite, folder, core, noise(tflite, 2 * STEPS), stream_steps=STEPS, **build)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [delay_lines, lstm_model, svdf_model])
def test_random_streams_match_on_the_host(make, seed, tmp_path):
    check(make(seed), tmp_path)


@needs_emulator
@pytest.mark.parametrize(
    ("seed", "core", "compiler"), [(3, "m4", "gcc"), (4, "m55", "zig"), (5, "m0plus", "gcc")]
)
@pytest.mark.parametrize("make", [delay_lines, lstm_model, svdf_model])
def test_random_streams_match_on_each_kind_of_core(make, seed, core, compiler, tmp_path):
    check(make(seed), tmp_path, core, compiler=compiler)


def test_the_lstms_gates_round_alike_over_two_million_values(tmp_path):
    """A wrong entry of the logistic table, or a scale in the wrong precision, shows in few outputs."""
    b = StreamBuilder((1, 100, 4))
    tflite = b.finish(b.lstm(b.input, 50))
    check_own_types(
        tflite, tmp_path, inputs=noise(tflite, 398), compiler="cc", optimization="-O1", sanitize=False
    )


def test_floats_between_a_variable_and_the_core_are_kept_as_int8(tmp_path):
    """As the converter writes a streaming layer, unless it is told to quantize variables."""
    b = StreamBuilder((1, 1, 1, 8), dtype="float32")
    x = b.input
    for scale, initial in ((0.04, b.rng.normal(0, 2, (1, 4, 1, 8))), (0.021, None)):
        handle = b.variable(x, (1, 4, 1, 8), initial)
        window = b.convert(b.concatenate([b.read(handle, x, (1, 4, 1, 8)), x], 1), "int8", scale, 5)
        b.assign(handle, b.convert(b.index(window, *np.s_[:, 1:, :, :]), "float32"))
        x = b.convert(b.depthwise(window, size=(5, 1), padding=VALID, activation=NONE), "float32")
    # This one is an output too, and is read on two grids of which neither is its own.
    handle = b.variable(x, x.shape, 0.3)
    old = b.read(handle, x, x.shape)
    b.assign(handle, x)
    tflite = b.finish(x, b.convert(old, "int8", 0.05, 0), b.convert(old, "int8", 0.017, -30))
    check(tflite, tmp_path)
    assert [kernel.function for kernel in lower(tflite).kernels].count("ring_filter") == 2


def mixed_depthwise(kept):
    """A block of microWakeWord's: each half of the channels is filtered over another length of one line."""
    b = StreamBuilder((1, 1, 1, 64))
    short, long = b.split(b.delayed(b.input, kept, initial=-3), [32, 32], 3)
    halves = [b.index(short, *np.s_[:, -3:, :, :]), b.index(long, *np.s_[:, :: kept // 2, :, :])]
    return b.finish(b.expose([b.depthwise(half, size=(3, 1), padding=VALID) for half in halves]))


def sparse_dense(kept):
    b = StreamBuilder((1, 1, 1, 64))
    oldest = b.index(b.delayed(b.input, kept), *np.s_[:, :3, :, :])
    return b.finish(b.conv(oldest, 8, (3, 1), padding=VALID))


@needs_emulator
@pytest.mark.parametrize(("make", "copies"), [(mixed_depthwise, 1), (sparse_dense, 2)])
def test_no_step_takes_longer_for_a_longer_delay_line(make, copies, tmp_path):
    """The filters are the same, so any work that grows with the line is a copy of it."""
    runs = []
    for kept in (4, 100):
        tflite, inputs = make(kept), noise(make(kept), 110)
        state_bytes = compile_model(tflite, tmp_path).state_bytes
        runs.append(emulate(tmp_path, inputs, "m4", "gcc", trap_unaligned=True))
        np.testing.assert_array_equal(runs[-1].outputs, [row for (row,) in reference_outputs(tflite, inputs)])
    assert runs[1].instructions < runs[0].instructions + 200
    assert state_bytes <= copies * 101 * 64 + 16


def test_only_a_model_with_state_has_step_in_the_place_of_run(tmp_path):
    b = StreamBuilder((1, 8))
    for tflite, names in (
        (b.finish(b.dense(b.input, 3)), [False] * 3 + [True]),
        (lstm_model(0), [True] * 3 + [False]),
    ):
        compile_model(tflite, tmp_path, "kws")
        header = (tmp_path / "kws.h").read_text()
        assert [name in header for name in ("KWS_STATE_BYTES", "kws_reset", "kws_step", "kws_run")] == names


def with_projection(b):
    output = b.lstm(b.input, 4)
    b.graph.operators[-1].inputs[16] = b.weights((4, 4), 0.01).index
    return output


def with_float_arithmetic(b):
    x = b.convert(b.input, "float32")
    handle = b.variable(x, x.shape)
    total = b.operator("ADD", [b.read(handle, x, x.shape), x], b.like(x, x.shape), options("Add"))
    b.assign(handle, total)
    return b.convert(total, "int8")


def with_a_computed_start(b):
    output = b.delayed(b.input, 2, initial=0)
    main, b.graph = b.graph, b.setup
    b.unary("ABS", b.constant((1, 4), 0.1))
    b.graph = main
    return output


def with_a_variable_of_two_sizes(b):
    handle = b.variable(b.input, b.input.shape)
    b.assign(handle, b.input)
    return b.read(handle, b.input, (1, 5))


def with_moved_wide_values(b):
    wide = b.tensor(b.input.shape, 1 / 65536, -32768, dtype="int16")
    return b.transpose(b.operator("SOFTMAX", [b.input], wide, options("Softmax", beta=1.0)), [0, 2, 1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (with_projection, "LSTM at .*a projection"),
        (with_float_arithmetic, "READ_VARIABLE at .*ADD at .*is float32.*full-integer"),
        (with_a_computed_start, "CALL_ONCE: .*only give variables constant values"),
        (with_a_variable_of_two_sizes, "READ_VARIABLE at .*another size"),
        (with_moved_wide_values, "TRANSPOSE at .*is int16"),
    ],
)
def test_state_that_cannot_be_compiled_is_refused(make, message):
    b = StreamBuilder((1, 3, 4))
    with pytest.raises(Error, match=f"(?s){message}"):
        footprint(b.finish(make(b)))
