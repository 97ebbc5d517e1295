"""What is particular to Helium. The random graphs of the other tests run on it too."""

from itertools import product

import numpy as np
import pytest

from stm32_export.codegen.compiler import compile_model, footprint
from stm32_export.codegen.helium.depthwise import blocks_of
from stm32_export.codegen.helium.overlap import overlapped
from stm32_export.codegen.lowering import lower
from stm32_export.codegen.window import Axis
from stm32_export.firmware.emulator import emulate
from tests.stm32_export.codegen.builder import NONE, RELU6, SAME, VALID, Builder
from tests.stm32_export.codegen.four_bits import FourBits
from tests.stm32_export.codegen.oracle import check_in_emulator, needs_emulator, noise
from tests.stm32_export.codegen.test_compiler import classifier


def ragged_layers(b):
    """Depths and counts on both sides of a vector's and a group's, odd pixels, and offsets out of reach."""

    def image(*shape):
        return b.reshape(b.input, (1, *shape))

    wide, odd = image(2, 4, 130), b.slice(image(8, 10, 13), [0] * 4, [1, 5, 7, 13])
    small = {"weights": b.rng.integers(-1, 2, (6, 1, 1, 13)), "bias": [3, -3, 0, 1, 0, 0], "activation": NONE}
    return [
        b.conv(wide, 5, (1, 1), activation=RELU6),
        b.conv(wide, 6, (1, 2), padding=VALID),
        b.conv(odd, 7, (1, 1)),
        b.conv(odd, 1, (1, 1), activation=NONE),
        b.conv(odd, 6, (1, 1), gain=[0.3, 0.7, 1.0, 2.5, 0.1, 0.01], **small),
        b.conv(odd, 1, activation=NONE),
        b.conv(odd, 3, (2, 2), dilation=(2, 3)),
        b.conv(image(260, 1, 4), 9, (5, 1), stride=(2, 1)),
        b.depthwise(wide, activation=NONE),
        b.depthwise(odd, size=(5, 5), stride=(2, 2), activation=RELU6),
        b.depthwise(odd, size=(2, 3), dilation=(1, 2)),
        b.depthwise(image(5, 26, 8), stride=(1, 3), padding=VALID),
        b.depthwise(image(104, 1, 10), size=(19, 1), padding=VALID),
        b.pool(odd, "AVERAGE", (3, 3), (1, 1), SAME),
        b.pool(image(13, 20, 4), "AVERAGE", (13, 20)),
        b.pool(wide, "MAX"),
        b.mean(image(13, 20, 4), [1, 2]),
        b.mean(odd, [2], kind="REDUCE_MAX"),
        b.combine("SUB", odd, b.unary("TANH", odd)),
        b.combine("SUB", b.mean(odd, [3], keep=True), odd),
        b.combine("MUL", odd, b.mean(odd, [1, 2], keep=True)),
        b.combine("MUL", image(13, 20, 4), b.constant((4,), 0.01)),
        b.prelu(odd, (1, 1, 13)),
        b.dense(b.input, 7),
    ]


@needs_emulator
@pytest.mark.parametrize(("builder", "compiler"), [(Builder, "gcc"), (FourBits, "zig")])
def test_shapes_that_fill_no_whole_vector_match(builder, compiler, tmp_path):
    b = builder((1, 1040))
    layers = ragged_layers(b)
    tflite = b.finish(b.expose(layers))
    plain = {kernel.function for kernel in lower(tflite).kernels if not kernel.helium}
    assert plain <= {"strided", "concatenate", "reduce"}
    check_in_emulator(tflite, tmp_path, "m55", compiler)


@needs_emulator
@pytest.mark.parametrize(("compiler", "builder"), [("zig", Builder), ("gcc", FourBits)])
def test_a_classifier_takes_a_third_of_the_m4s_instructions_in_the_same_memory(compiler, builder, tmp_path):
    tflite = classifier(builder=builder)
    m4, estimate = compile_model(tflite, tmp_path), footprint(tflite, "m55")
    run = emulate(tmp_path, noise(tflite)[:1], "m55", compiler, cycles=True)
    assert run.instructions < m4.instructions / 3
    assert estimate.instructions == pytest.approx(run.instructions, rel=0.06)
    assert estimate.cycles == pytest.approx(run.modelled_cycles, rel=0.1)
    assert run.flash_bytes <= estimate.flash_bytes <= min(1.2 * run.flash_bytes, m4.flash_bytes)
    assert run.arena_bytes == m4.arena_bytes
    assert run.stack_bytes <= estimate.stack_bytes
    if builder is Builder:
        assert run.modelled_cycles < 1.3 * run.instructions, "with no overlap it would be nearly 2"


@pytest.mark.parametrize(("stride", "dilation"), list(product((1, 2, 3, 4), (1, 2, 3))))
def test_a_depthwise_row_makes_each_product_from_registers_that_still_hold_it(stride, dilation):
    for taps, width in product((1, 2, 3, 4, 7), (13, 14, 21)):
        outputs = -(-width // stride)
        pad = max(0, (outputs - 1) * stride + (taps - 1) * dilation + 1 - width) // 2
        place, blocks = blocks_of(Axis(width, outputs, taps, stride, dilation, pad), channels=1)
        first, made = 0, []
        for block in (block for block, repeats in blocks for _ in range(repeats)):
            registers = {}
            for column in block.columns:
                registers[column.register] = ("input", place)
                for one in column.products:
                    registers |= {one.weights: ("tap", one.tap)} if one.loads_weights else {}
                    assert one.even not in (column.register, one.weights)
                    made.append((first + one.output, registers[one.weights], registers[column.register]))
                    registers |= dict.fromkeys((one.even, one.odd), ("product", 0))
                place += column.advance
            first, place = first + block.outputs, place + block.advance
        places = {(x, tap): x * stride - pad + tap * dilation for x in range(outputs) for tap in range(taps)}
        wanted = [(x, ("tap", tap), ("input", at)) for (x, tap), at in places.items() if 0 <= at < width]
        assert sorted(made) == wanted


def test_loads_go_between_multiplications_but_never_past_a_label_or_a_reader():
    loads = [f"vldrb.u8 q{n}, [r1], #16" for n in (4, 5)]
    sums = [f"vmladav.s8 r{2 * n}, q0, q{4 + n}" for n in (0, 1)]
    assert overlapped("\n".join(loads + sums)).splitlines() == [loads[0], sums[0], loads[1], sums[1]]
    for fixed in ([*loads, "1:", *sums], [sums[0], "vmladav.s8 r2, q0, q4", loads[0]]):
        assert overlapped("\n".join(fixed)).splitlines() == fixed


@needs_emulator
@pytest.mark.parametrize("kind", ["ADD", "SUB"])
def test_every_pair_of_bytes_sums_as_in_tflite_micro(kind, tmp_path):
    b, values = Builder((8, 256)), np.arange(-128, 128, dtype=np.int8)
    others = [
        b.tensor((8, 256), scale, 7, np.tile(values, 8)) for scale in (0.05, 0.0131, 0.217, 0.05 / 2**16)
    ]
    tflite = b.finish(b.expose([b.combine(kind, b.input, other) for other in others]))
    check_in_emulator(tflite, tmp_path, "m55", inputs=np.repeat(values, 256).reshape(32, -1))
