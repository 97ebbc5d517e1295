"""The cycle model against counts by hand from the Cortex-M4's manual, and from LLVM's model of the M55."""

import numpy as np
import pytest

from stm32_export.codegen.compiler import compile_model
from stm32_export.firmware.emulator import emulate
from tests.stm32_export.codegen.builder import Builder
from tests.stm32_export.codegen.oracle import needs_emulator

TIMED = [
    ("push {r4-r6, lr}", 5),
    ("ldr r1, [r0]", 2),
    ("ldrsb r2, [r0, #5]", 1),
    ("ldrh.w r2, [r0, #2]", 1),
    ("str r1, [r0]", 1),
    ("ldm r0, {r1-r3, r12}", 5),
    ("stm r0!, {r1, r2}", 3),
    ("ldrd r1, r2, [r0]", 3),
    ("smlad r1, r2, r3, r1", 1),
    ("movs r4, #10", 1),
    ("udiv r1, r1, r4", 7),
    ("1: subs r4, r4, #1", 10),
    ("bne 1b", 9 * 3 + 1),
    ("movs r4, #3", 1),
    ("2: .rept 700; smlad r1, r2, r3, r1; .endr", 3 * 700),  # longer than a block or a page of QEMU's
    ("subs r4, r4, #1", 3),
    ("bne.w 2b", 2 * 3 + 1),
    ("cbz r4, 3f", 3),
    ("nop", 0),
    ("3: pop {r4-r6, pc}", 5 + 2),
]
VECTORS = [
    ("push {r4, lr}", 3),
    ("vldrb.u8 q0, [r0]", 1),
    ("vldrb.u8 q1, [r0]", 2),  # the pipeline is still busy
    ("vmladav.s8 r2, q0, q1", 1),
    ("vqrdmulh.s32 q2, q0, q1", 2),
    ("vadd.i32 q3, q0, q1", 1),
    ("movs r4, #10", 1),
    ("dls lr, r4", 1),
    ("1: vmullb.s16 q2, q0, q1", 10),
    ("vshr.u32 q3, q0, #28", 10),
    ("le lr, 1b", 1),
    ("vldrb.u32 q2, [r0, q3]", 3),
    ("pop {r4, pc}", 3 + 2),
]


@needs_emulator
@pytest.mark.parametrize(("core", "timed"), [("m4", TIMED), ("m55", VECTORS)])
def test_each_kind_of_instruction_costs_what_the_manual_gives(core, timed, tmp_path):
    b = Builder((1, 64))
    compile_model(b.finish(b.reshape(b.input, (8, 8))), tmp_path)
    source = (tmp_path / "model.c").read_text().partition("void model_run(")[0]

    def cycles(lines):
        body = "\\n".join(lines)
        run = f'__attribute__((naked)) void model_run(UNUSED void *arena) {{ __asm__("{body}"); }}'
        (tmp_path / "model.c").write_text(source + run)
        return emulate(tmp_path, np.zeros((1, 64), np.int8), core, "gcc", cycles=True).modelled_cycles

    assert cycles(line for line, _ in timed) - (cycles(["bx lr"]) - 3) == sum(count for _, count in timed)
