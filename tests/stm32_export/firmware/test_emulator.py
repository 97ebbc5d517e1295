import pytest

from stm32_export.cores import CORES
from stm32_export.firmware.emulator import emulate
from stm32_export.firmware.toolchain import ToolError
from tests.stm32_export.firmware.toy import COMPILERS, needs_gcc, needs_qemu, noise, write_toy

pytestmark = needs_qemu

# 2 + 2 * 200 + 2 instructions, and 8 + 96 bytes of stack.
COUNTED = r"""
__attribute__((naked)) void model_run(__attribute__((unused)) void *arena)
{
    __asm__(".syntax unified\n push {r4, lr}\n movs r4, #200\n 1: subs r4, #1\n bne 1b\n"
            "sub sp, #96\n str r4, [sp]\n add sp, #96\n pop {r4, pc}");
}
"""


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("core", CORES)
def test_instructions_and_stack_are_exact(tmp_path, core, compiler):
    result = emulate(write_toy(tmp_path, COUNTED), noise(3), core, compiler)
    assert (result.instructions, result.stack_bytes) == (2 + 2 * 200 + 4, 8 + 96)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_outputs_and_sizes_are_the_models_alone(tmp_path, compiler):
    result = emulate(write_toy(tmp_path, weight_bytes=5000), noise(3), "m4", compiler, "-O0")
    assert result.outputs.tolist() == noise(3).max(axis=(1, 2)).tolist()
    assert result.arena_bytes == 2 * 3 * 3 + 3
    assert 5000 < result.flash_bytes < 5300


@pytest.mark.parametrize(
    ("core", "compiler"), [("m33", "zig"), pytest.param("m0plus", "gcc", marks=needs_gcc)]
)
def test_layers_that_take_turns_are_each_summed(tmp_path, core, compiler):
    run = r"""
    #ifndef MODEL_PROFILE
    #define model_layer_done(index)
    #endif
    #define TURN __asm__ volatile(".rept 30\n nop\n .endr"); model_layer_done(0); \
                 __asm__ volatile(".rept 100\n nop\n .endr"); model_layer_done(1);
    void model_run(void *arena)
    {
        (void)arena;
        TURN TURN TURN TURN TURN TURN TURN TURN TURN TURN
    }
    """
    result = emulate(write_toy(tmp_path, run), noise(), core, compiler, by_layer=True)
    assert result.instructions == 1301
    assert result.layer_instructions == pytest.approx([300, 1000], abs=12)


@pytest.mark.parametrize("index", ["-1", "MODEL_ARENA_BYTES"])
def test_a_write_one_byte_outside_the_arena_is_caught(tmp_path, index):
    write_toy(tmp_path, f"void model_run(void *arena) {{ ((char *)arena)[{index}] = 0; }}")
    with pytest.raises(ToolError, match="outside its arena"):
        emulate(tmp_path, noise())


def test_an_unaligned_load_faults_on_the_m0plus(tmp_path):
    write_toy(tmp_path, 'void model_run(void *a) { __asm__ volatile("ldr %0, [%0]" :: "l"((char *)a + 1)); }')
    with pytest.raises(ToolError, match="unaligned"):
        emulate(tmp_path, noise(), "m0plus")


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_mutable_global_does_not_link(tmp_path, compiler):
    write_toy(tmp_path, "int runs; void model_run(void *arena) { *(char *)arena = runs++; }")
    with pytest.raises(ToolError, match="mutable globals"):
        emulate(tmp_path, noise(), "m4", compiler)
