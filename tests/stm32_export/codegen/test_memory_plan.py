"""How small the arena is. That running in it gives the right bytes is in test_kernels.py."""

import time

import pytest

from stm32_export.codegen.compiler import footprint
from stm32_export.codegen.lowering import lower
from stm32_export.codegen.memory_plan import plan_memory
from tests.stm32_export.codegen.builder import NONE, Builder

TENSOR = 48 * 48 * 16
ROW = 48 * 16


def residual(b, x):
    return b.combine("ADD", x, b.conv(b.conv(x, x.shape[3]), x.shape[3], activation=NONE))


def test_operators_on_single_values_work_in_place():
    b = Builder((1, 48, 48, 16))
    x = b.unary("HARD_SWISH", b.unary("LOGISTIC", b.input))
    x = b.unary("SOFTMAX", b.reshape(b.combine("ADD", x, x), (48 * 48, 16)))
    assert footprint(b.finish(x)).arena_bytes == TENSOR


def test_a_convolution_overwrites_the_rows_that_it_has_finished_with():
    b = Builder((1, 48, 48, 16))
    assert footprint(b.finish(b.conv(b.input, 16))).arena_bytes < TENSOR + 3 * ROW


def test_a_growing_then_shrinking_chain_needs_less_than_its_largest_tensor():
    b = Builder((1, 96, 96, 3))
    x = b.conv(b.depthwise(b.conv(b.input, 8, stride=(2, 2))), 16, (1, 1))
    assert footprint(b.finish(b.pool(x, "MAX"))).arena_bytes < b.input.size + 5 * ROW < TENSOR


@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (7, 1), (5, 2)])
def test_an_inverted_residual_block_keeps_a_few_rows_of_its_wide_tensors(size, stride):
    b = Builder((1, 48, 48, 16))
    x = b.depthwise(b.conv(b.input, 96, (1, 1)), size=(size, size), stride=(stride, stride))
    x = b.conv(x, 16, (1, 1), activation=NONE)
    x = b.combine("ADD", b.input, x) if stride == 1 else x
    assert footprint(b.finish(x)).arena_bytes < TENSOR + (size + 1) * 6 * ROW + 3 * ROW


def test_a_residual_block_needs_one_tensor_and_a_few_rows():
    b = Builder((1, 48, 48, 16))
    assert footprint(b.finish(residual(b, b.input))).arena_bytes < TENSOR + 8 * ROW


def test_a_block_far_below_the_peak_is_not_fused():
    b = Builder((1, 48, 48, 16))
    small = b.pool(residual(b, b.input), "MAX", (4, 4), (4, 4))
    program = lower(b.finish(residual(b, small)))
    chains = plan_memory(program).chains
    assert program.kernels[0] in chains
    assert chains.keys().isdisjoint(program.kernels[4:])


def test_the_time_to_plan_grows_only_as_the_layers_do():
    def seconds(blocks):
        b = Builder((1, 24, 24, 8))
        x = b.input
        for _ in range(blocks):
            x = residual(b, x)
        program, start = lower(b.finish(x)), time.process_time()
        assert plan_memory(program).arena_bytes <= 2.2 * x.size
        return time.process_time() - start

    assert seconds(68) < 8 * seconds(17), "the square would be 16 times"


def test_a_front_end_gets_memory_clear_of_the_input():
    b = Builder((1, 49, 1, 40))
    program = lower(b.finish(b.conv(b.input, 16, (3, 1))))
    plan = plan_memory(program, front_end_bytes=3000)
    start, offset = plan.offsets[program.input], plan.front_end_offset
    assert offset % 16 == 0
    assert offset + 3000 <= start or start + 49 * 40 <= offset
    assert offset + 3000 <= plan.arena_bytes <= 3000 + 49 * 40 + 32


def test_a_tensor_that_is_read_later_is_kept_whole():
    b = Builder((1, 48, 48, 16))
    gate = b.unary("LOGISTIC", b.mean(b.conv(b.input, 16), [1, 2], keep=True))
    assert (
        2 * TENSOR <= footprint(b.finish(b.combine("MUL", b.input, gate))).arena_bytes < 2 * TENSOR + 2 * ROW
    )


def test_a_shortcut_with_a_stride_needs_no_second_tensor():
    b = Builder((1, 48, 48, 16))
    branch = b.conv(b.conv(b.input, 32, stride=(2, 2)), 32, activation=NONE)
    x = b.combine("ADD", branch, b.conv(b.input, 32, (1, 1), (2, 2), activation=NONE))
    assert footprint(b.finish(x)).arena_bytes < TENSOR + 9 * ROW
