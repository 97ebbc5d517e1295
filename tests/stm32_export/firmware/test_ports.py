"""What the self-test prints and blinks, on Renode's STM32s."""

import re
import shutil
from dataclasses import replace
from hashlib import sha256
from types import SimpleNamespace

import numpy as np
import pytest

from pipeline.tasks.classify.answer import ClassAnswer
from stm32_export.boards import BOARDS, Serial
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.self_test import HARNESS_FLASH_BYTES, SelfTest
from stm32_export.firmware.verdict import boot
from stm32_export.frontends.camera.camera import Camera
from tests.stm32_export.firmware.renode import (
    PLATFORMS,
    SUPPLY_SETTLED,
    machine,
    needs_renode,
    read,
    renode,
    run_for,
)
from tests.stm32_export.firmware.toy import COMPILERS, WEIGHTS, needs_qemu, write_toy

F411, H743, H747 = (BOARDS[name] for name in ("NUCLEO-F411RE", "NUCLEO-H743ZI2", "STM32H747I-DISCO"))
# From the datasheets: the LED's port and pin, and the reset clock.
FACTS = {
    "NUCLEO-F411RE": (0x4002_0000, 5, 16),
    "STM32F746G-DISCO": (0x4002_2000, 1, 16),
    "NUCLEO-G071RB": (0x5000_0000, 5, 16),
    "NUCLEO-H743ZI2": (0x5802_0400, 0, 64),
}
OWN = replace(F411, name='my "door" */', serial=Serial("USART1", "PB6", 7), led=None)
PWR_CR3 = 0x5802_480C


def link(folder, board, compiler="zig"):
    """A model that names the strongest colour, and is sure from 75%."""
    camera = Camera((2, 3, 3), "crop", answer=ClassAnswer(("red", "grün", "blue"), threshold=64))
    folder.mkdir(exist_ok=True)
    camera.write(b"a model", write_toy(folder / "c"))
    images = np.int8([[127, 0, 0], [0, 64, 0], [-99, -99, 0]])[:, None, None] * np.ones((2, 3, 1), np.int8)
    SelfTest(folder / "c", board.core, compiler, folder / "c", front_end=camera).write(board, images, folder)
    return folder / "firmware.bin"


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """Every scene in one Renode, which is slow to start: by name, what it printed and the words read."""
    folder, scenes = tmp_path_factory.mktemp("renode"), {}

    def add(name, board, firmware, *commands, platform=None):
        file = folder / f"{len(scenes)}.bin"
        file.write_bytes(firmware)
        scenes[name] = file, [*machine(board, file, platform), *commands]

    for name in PLATFORMS:
        board, port = BOARDS[name], FACTS[name][0]
        good = link(folder / name, board).read_bytes()
        settled = [SUPPLY_SETTLED] * (board == H743)
        levels = [run_for(0.01), read(port + 0x14)] * (28 if board == F411 else 6)
        add(name, board, good, *settled, *levels, read(port), read(board.ram_address + 4))
        add(f"{name} corrupt", board, good.replace(WEIGHTS, WEIGHTS[:-1] + b"\x56"), *settled, run_for(0.02))
    add(
        "own",
        OWN,
        link(folder / "own", OWN).read_bytes(),
        run_for(0.03),
        read(0x4002_0420),
        read(0x4001_1008),
        platform="stm32f4",
    )
    smps, stack = (
        link(folder / "smps", H747, "gcc" if shutil.which("arm-none-eabi-gcc") else "zig").read_bytes(),
        [read(0x2408_0000 - 4 * word) for word in range(1, 5)],
    )
    at_power_on = f"sysbus WriteDoubleWord {PWR_CR3:#x} 0x46"
    waiting = [at_power_on, run_for(0.01), read(PWR_CR3), read(0x2400_0000), *stack, run_for(0.25)]
    add("supply", H747, smps, *waiting, platform="stm32h743")

    words = iter(renode([command for _, commands in scenes.values() for command in commands], folder))
    return {
        name: SimpleNamespace(
            text=file.with_suffix(".txt").read_text("utf-8"),
            words=[next(words) for command in commands if "ReadDoubleWord" in command],
        )
        for name, (file, commands) in scenes.items()
    }


@needs_renode
@pytest.mark.parametrize("name", PLATFORMS)
def test_a_board_prints_its_model_each_answer_the_clock_and_passed(seen, name):
    _, pin, reset_mhz = FACTS[name]
    expected = (
        f"\ntinykiln self-test on {name}\nModel {sha256(b'a model').hexdigest()[:16]}: 3 classes.*\n"
        r"1: red 100%, \d+ cycles\n2: grün 75%, \d+ cycles\n3: blue 50%, not sure, \d+ cycles\n"
        f"Slowest: .* ms at the reset clock of {reset_mhz} MHz.* at {BOARDS[name].mhz} MHz.*\n"
        "PASSED: 3 of 3 .*\n"
    )
    assert re.match(expected, seen[name].text), seen[name].text
    *levels, modes, status = seen[name].words
    assert (status, modes >> 2 * pin & 3) == (2, 1)
    assert any(level >> pin & 1 for level in levels)


@needs_renode
@pytest.mark.parametrize("name", PLATFORMS)
def test_a_board_prints_failed_with_one_bad_bit_in_a_weight(seen, name):
    text = seen[f"{name} corrupt"].text
    assert text.splitlines()[-1].startswith("FAILED: the model in flash")
    assert "PASSED" not in text


@needs_renode
def test_it_blinks_and_prints_again_and_again(seen):
    lit = "".join(str(levels >> 5 & 1) for levels in seen[F411.name].words[:-2])
    assert re.search("1+0+1+0", lit)
    assert seen[F411.name].text.count("\nPASSED") >= 2


@needs_renode
def test_a_users_board_prints_on_its_own_pin(seen):
    assert re.search(r'on my "door" \*/\n.*\nPASSED', seen["own"].text, re.DOTALL)
    functions, divider = seen["own"].words
    assert (functions >> 4 * 6 & 15, divider) == (7, 139)  # 16 MHz over 115,200


@needs_renode
def test_an_h7_writes_no_ram_before_its_supply_settles_and_does_not_wait_for_ever(seen):
    supply, *ram = seen["supply"].words
    assert (supply, ram) == (0x44, [0] * 5)  # the LDO is off, and the SMPS stays on
    assert "\nPASSED" in seen["supply"].text


def test_two_builds_side_by_side_do_not_share_a_harness(tmp_path):
    for name in ("first board", "second board"):
        assert name.encode() in link(tmp_path / name, replace(F411, name=name)).read_bytes()


@needs_qemu
@pytest.mark.parametrize("name", ["NUCLEO-L476RG", "NUCLEO-G071RB"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_port_that_faults_or_never_answers_leaves_the_verdict_in_ram(tmp_path, name, compiler):
    # On an STM32F405, nothing lies where the L4 has its pins, and the G0's UART is never ready.
    assert boot(link(tmp_path, BOARDS[name], compiler), BOARDS[name], timeout=30).status == "passed"
    assert Elf(tmp_path / "firmware.elf").section(".harness")["sh_size"] < HARNESS_FLASH_BYTES - 1024
