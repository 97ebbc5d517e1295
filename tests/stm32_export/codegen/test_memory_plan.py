"""How small the arena is. That running in it gives the right bytes is in test_kernels.py."""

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


def test_a_growing_then_shrinking_chain_needs_little_more_than_its_largest_tensor():
    b = Builder((1, 96, 96, 3))
    x = b.conv(b.depthwise(b.conv(b.input, 8, stride=(2, 2))), 16, (1, 1))
    assert footprint(b.finish(b.pool(x, "MAX"))).arena_bytes < TENSOR + 2 * ROW


def test_a_residual_block_needs_one_tensor_and_a_few_rows():
    b = Builder((1, 48, 48, 16))
    assert footprint(b.finish(residual(b, b.input))).arena_bytes < TENSOR + 7 * ROW


def test_a_block_far_below_the_peak_is_not_interleaved():
    b = Builder((1, 48, 48, 16))
    small = b.pool(residual(b, b.input), "MAX", (4, 4), (4, 4))
    plan = plan_memory(lower(b.finish(residual(b, small))))
    assert [len(band.kernels) for band in plan.bands] == [3, 1, 1, 1, 1]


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
