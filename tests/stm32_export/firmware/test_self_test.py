import re
from dataclasses import replace

import numpy as np
import pytest

from stm32_export.boards import BOARDS, KIB
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.emulator import emulate, emulated_board
from stm32_export.firmware.self_test import HARNESS_RAM_BYTES, SelfTest
from stm32_export.firmware.vectors import Vectors, choose_vectors
from stm32_export.firmware.verdict import boot
from tests.stm32_export.firmware.toy import BRIGHTEST, COMPILERS, WEIGHTS, needs_qemu, write_toy
from tests.stm32_export.frontends.test_signal import SIGNALS, hard_windows, write_echo

F401, G071 = BOARDS["NUCLEO-F401RE"], BOARDS["NUCLEO-G071RB"]


def photos(size=(2, 3)):
    """Thirty that the toy model gives class 0, then one each of classes 1 and 2."""
    images = np.random.default_rng(0).integers(-128, 0, (32, *size, 3), dtype=np.int8)
    for index, channel in enumerate([0] * 30 + [1, 2]):
        images[index, ..., channel] += 127
        images[index, 0, 0, channel] = 127 - index % 2
    return images


def link(folder, board=F401, compiler="zig", size=(2, 3), chip_run=None, **toy):
    """`chip_run` is what the model does on the chip alone."""
    run = f"#ifdef __thumb__\n{chip_run}\n#else\n{BRIGHTEST}\n#endif" if chip_run else BRIGHTEST
    (folder / "scratch").mkdir()
    test = SelfTest(write_toy(folder / "c", run, size, **toy), board.core, compiler, folder / "scratch")
    return test, test.write(board, photos(size), folder)


@needs_qemu
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_binary_passes_on_an_stm32_and_fails_with_one_bad_bit(tmp_path, compiler):
    test, _ = link(tmp_path, compiler=compiler)
    verdict = boot(tmp_path / "firmware.bin", F401)
    assert (verdict.status, verdict.images, verdict.passed, verdict.first_wrong) == ("passed", 10, 10, None)
    assert verdict.stack_bytes == test.stack_bytes

    image = bytearray((tmp_path / "firmware.bin").read_bytes())
    image[image.index(WEIGHTS) + 5] ^= 1  # a weight that no image would show
    (tmp_path / "firmware.bin").write_bytes(image)
    assert boot(tmp_path / "firmware.bin", F401).status == "corrupt flash"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_elf_file_keeps_its_debug_information_and_names_no_folder(tmp_path, compiler):
    link(tmp_path, compiler=compiler)
    content = (tmp_path / "firmware.elf").read_bytes()
    assert b"tinykiln/self_test.c" in content
    assert re.findall(rb"(?<![\w.])/\w{3,}/[\w/.-]+", content) == []


@needs_qemu
def test_a_board_that_always_answers_class_0_fails(tmp_path):
    constant = "void model_run(void *a) { int8_t *out = (int8_t *)model_output(a); out[0] = 127; }"
    link(tmp_path, chip_run=constant)
    verdict = boot(tmp_path / "firmware.bin", F401)
    assert (verdict.status, verdict.first_wrong) == ("wrong output", 0)


@needs_qemu
def test_a_fault_is_a_verdict(tmp_path):
    link(tmp_path, chip_run="void model_run(void *arena) { (void)arena; __builtin_trap(); }")
    assert boot(tmp_path / "firmware.bin", F401).status == "fault"


@needs_qemu
def test_cycles_are_counted_beyond_systicks_24_bits(tmp_path):
    loop = r'int n = 1000000; (void)arena; __asm__ volatile("1: subs %0, #1\n bne 1b" : "+l"(n) :: "cc");'
    link(tmp_path, chip_run=f"void model_run(void *arena) {{ {loop} }}")
    # The emulated core takes 128 ns an instruction, and its clock runs at 168 MHz.
    assert boot(tmp_path / "firmware.bin", F401).cycles == pytest.approx(2e6 * 128e-9 * 168e6, rel=1e-3)


@needs_qemu
@pytest.mark.parametrize("core", ["m7", "m33", "m55"])
def test_it_passes_on_the_cores_of_which_qemu_has_no_stm32(tmp_path, core):
    board = replace(emulated_board(core), block_kib=16)
    link(tmp_path, board)
    assert boot(tmp_path / "firmware.elf", board, board.name).status == "passed"


@needs_qemu
def test_large_images_are_made_coarser_to_fit_a_small_board(tmp_path):
    _, vectors = link(tmp_path, G071, size=(85, 101), weight_bytes=95 * KIB)
    assert (vectors.step, vectors.outcome_count) == (2, 3)
    assert (tmp_path / "firmware.bin").stat().st_size <= 128 * KIB
    assert boot(tmp_path / "firmware.bin", G071).status == "passed"


@pytest.mark.parametrize("toy", [{"weight_bytes": 127 * KIB}, {"size": (96, 128)}])
def test_nothing_is_written_when_the_model_leaves_no_room(tmp_path, toy):
    assert link(tmp_path, G071, **toy)[1] is None
    assert not list(tmp_path.glob("firmware.*"))


@pytest.mark.parametrize(
    ("board", "ram", "stack"),
    [("NUCLEO-L4R5ZI", 0x2000_0000, 0x200A_0000), ("NUCLEO-H743ZI2", 0x2400_0000, 0x2408_0000)],
)
def test_the_image_has_the_boards_addresses(tmp_path, board, ram, stack):
    link(tmp_path, BOARDS[board])
    first_stack, reset = np.fromfile(tmp_path / "firmware.bin", "<u4", 2)
    assert (first_stack, reset >> 16, reset & 1) == (stack, 0x0800, 1)
    assert Elf(tmp_path / "firmware.elf").symbol("tinykiln_verdict")["st_value"] == ram


@needs_qemu
def test_the_harness_fits_the_ram_that_is_set_aside_for_it(tmp_path):
    board = replace(F401, block_kib=1)
    test, _ = link(tmp_path, board, size=(1, (KIB - HARNESS_RAM_BYTES - 24) // 3))
    assert test.arena_bytes + test.stack_bytes + HARNESS_RAM_BYTES > KIB - 24
    assert boot(tmp_path / "firmware.bin", board).status == "passed"


@needs_qemu
@pytest.mark.parametrize("name", ["8 kHz", "window"])
def test_windows_are_stored_whole_and_go_through_their_front_end(tmp_path, name):
    signal, board = SIGNALS[name], replace(F401, flash_kib=20 if name == "8 kHz" else 10)
    test = SelfTest(write_echo(signal, tmp_path), "m4", "zig", tmp_path, front_end=signal)
    windows = hard_windows(signal)
    vectors = test.write(board, windows, tmp_path)
    assert 0 < len(vectors.samples) < 10
    assert {sample.tobytes() for sample in vectors.samples} <= {window.tobytes() for window in windows}
    verdict = boot(tmp_path / "firmware.bin", board)
    assert (verdict.status, verdict.passed) == ("passed", len(vectors.samples))
    assert verdict.stack_bytes <= test.stack_bytes


def test_the_images_cover_every_answer_even_a_rare_one(tmp_path):
    vectors = choose_vectors(write_toy(tmp_path), photos(), flash_bytes=4 * (18 + 3))
    assert vectors.expected.argmax(axis=1).tolist() == [0, 1, 2, 0]
    assert vectors.expected[0].max() == 126  # the less certain of class 0's


@needs_qemu
@pytest.mark.parametrize("compiler", COMPILERS)
def test_the_stack_read_from_the_file_is_the_one_measured(tmp_path, compiler):
    run = """
    #define FRAME(name, bytes, then) __attribute__((noinline)) int name(int n) \\
        { volatile char frame[bytes]; frame[n] = frame[0] = n; then; return frame[n]; }
    __attribute__((naked, noinline)) void assembly(void)
    {
        __asm__("push {r4-r11, lr}; push {r0, r1}; str r0, [sp, #-4]!; strd r0, r1, [sp, #-8]!; sub sp, #16;"
                "sub.w sp, sp, #1056; subw sp, sp, #516; str r0, [sp]; addw sp, sp, #1608; pop {r4-r11, pc}");
    }
    FRAME(leaf, 400, assembly())
    FRAME(wide, 560, )
    FRAME(deep, 240, leaf(n))
    void model_run(void *arena) { *(char *)arena = wide(*(char *)arena & 1) + deep(*(char *)arena & 2); }
    """
    c_dir = write_toy(tmp_path / "c", run)
    measured = emulate(c_dir, photos()[:1], "m4", compiler).stack_bytes
    assert 1644 + 640 < measured == SelfTest(c_dir, "m4", compiler, tmp_path).stack_bytes


@pytest.mark.parametrize(
    ("outputs", "little"),
    [([[-53, 53]], False), ([[-128, 127]], True), ([[1, 2], [1, 2]], True), ([[1, 2], [2, 1]], False)],
)
def test_outputs_prove_little_if_they_are_alike_or_the_only_one_is_saturated(outputs, little):
    assert Vectors((1, 1, 1), 1, np.zeros(len(outputs)), np.int8(outputs), 1).prove_little is little
