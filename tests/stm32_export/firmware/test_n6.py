"""The STM32N6, by hand from ST's stm32n657xx.h and Zephyr's device tree. No emulator has this chip."""

import numpy as np
import pytest

from stm32_export.boards import BOARDS, KIB
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.ports import port_values
from stm32_export.fit import Fit, Needs, Room
from tests.stm32_export.firmware.test_self_test import link

NUCLEO = BOARDS["NUCLEO-N657X0-Q"]
AXISRAM1, HEADER_BYTES = 0x3400_0000, 0x400
FIRST_STAGE_LOADER = 0x3418_0000
AXISRAM6_END = 0x3435_0000 + 448 * KIB


@pytest.mark.parametrize("name", ["NUCLEO-N657X0-Q", "STM32N6570-DK"])
def test_the_program_ends_below_the_loader_that_copies_it_and_the_data_has_the_rest(name):
    board = BOARDS[name]
    assert board.flash_address == AXISRAM1 + HEADER_BYTES
    assert board.flash_address + board.flash_kib * KIB == FIRST_STAGE_LOADER == board.ram_address
    assert board.ram_address + board.block_kib * KIB == AXISRAM6_END


def test_the_firmware_is_linked_for_ram_and_wakes_the_ram_of_its_stack_first(tmp_path):
    link(tmp_path, NUCLEO)
    image = (tmp_path / "firmware.bin").read_bytes()
    stack, reset = np.frombuffer(image[:8], "<u4").tolist()
    handler = Elf(tmp_path / "firmware.elf").symbol("reset_handler")
    assert (stack, reset) == (AXISRAM6_END, handler["st_value"])
    code = image[reset - 1 - (AXISRAM1 + HEADER_BYTES) :][: handler["st_size"]]
    clears_shutdown, clears_limit, sets_stack = map(bytes.fromhex, ("21f48011", "82f30a88", "8546"))
    assert code.index(clears_shutdown) < code.index(clears_limit) < code.index(sets_stack)


def test_it_prints_on_usart1_at_the_secure_addresses():
    values = port_values(NUCLEO)
    assert [change[:3] for change in values["changes"]][-6:] == [
        (0x5602_8000 + 0x26C, 1 << 4, 1 << 4),
        (0x5200_100C, 0xFFFFF, 556),  # 64 MHz over 115,200
        (0x5200_1000, 9, 9),
        (0x5602_8000 + 0x25C, 1 << 4, 1 << 4),  # port E
        (0x5602_1020, 15 << 20, 7 << 20),
        (0x5602_1000, 3 << 10, 2 << 10),
    ]
    assert values["led_address"] == 0x5602_1818


def test_the_verdict_says_what_runs_on_the_cpu_and_what_on_the_npu():
    needs = Needs(100 * KIB, 50 * KIB, 320)
    assert "This C runs on its CPU. Its NPU takes the .tflite" in Fit(Room(NUCLEO), needs).verdict
    assert "NPU" not in Fit(Room(BOARDS["NUCLEO-H743ZI2"]), needs).verdict
