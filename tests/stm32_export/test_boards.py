import re
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import pytest

from stm32_export.boards import BOARDS, KIB, find_board
from stm32_export.chips import series_of
from stm32_export.cores import CORES
from stm32_export.errors import Error
from stm32_export.firmware.ports import port_values

# Where ST's linker scripts map the RAM that modm-devices lists at 0x10000000 alone.
ALIASES = {"STM32L432KC": 0x2000_C000, "STM32L4R5ZI": 0x2003_0000, "STM32G474RE": 0x2001_8000}


def test_the_manual_lists_every_board_as_it_is():
    manual = (Path(__file__).parents[2] / "docs" / "firmware.md").read_text("utf-8")
    rows = [row.split(" | ") for row in re.findall(r"^\| (.+ \| Cortex-.+) \|$", manual, re.MULTILINE)]
    assert rows == [
        [
            *(b.name, CORES[b.core].title),
            *map(str, (b.mhz, b.flash_kib, b.ram_kib, b.block_kib)),
            *(b.serial.tx if b.serial else "none", b.led),
        ]
        for b in BOARDS.values()
    ]


def modm_device(part):
    parser = pytest.importorskip("modm_devices.parser").DeviceParser()
    part = part.lower()
    for file in sorted(
        Path(files("modm_devices")).glob(f"resources/devices/stm32/{part[:7]}*{part[7:9]}*.xml")
    ):
        for device in parser.parse(str(file)).get_devices():
            if device.partname.startswith(part) and not device.partname.endswith("m4"):
                return device
    raise AssertionError(f"modm-devices has no {part}")


@pytest.mark.parametrize("name", [name for name in BOARDS if "N6" not in name])  # it has no N6
def test_a_boards_pins_and_ram_are_those_of_modm_devices(name):
    board = BOARDS[name]
    device = modm_device(board.part)
    pins = {f"P{pin['port'].upper()}{pin['pin']}": pin for pin in device.get_driver("gpio")["gpio"]}
    assert board.led in pins
    if serial := board.serial:
        signals = pins[serial.tx]["signal"]
        uarts = {(s["driver"] + s["instance"]).upper(): int(s["af"]) for s in signals if s["name"] == "tx"}
        assert uarts[serial.uart] == serial.af

    sizes = {int(m["start"], 0): int(m["size"]) for m in device.get_driver("core")["memory"]}
    if board.part in ALIASES:
        sizes[ALIASES[board.part]] = sizes[0x1000_0000]
    end = board.ram_address
    while end in sizes:
        end += sizes[end]
    assert end - board.ram_address == board.block_kib * KIB


def test_every_h7_has_a_supply_and_no_other_board_has():
    assert [b.name for b in BOARDS.values() if bool(b.supply) != series_of(b.part).needs_supply] == []


def test_no_h74x_on_its_smps_is_timed_above_400_mhz():
    assert [b.mhz for b in BOARDS.values() if b.supply == "smps" and b.part.startswith("STM32H74")] == [400]


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("STM32H743VI", "mean 'NUCLEO-H743ZI2"),
        ("nucleo-h743zi", "mean 'NUCLEO-H743ZI2"),
        ("NUCELO-F411RE", "mean 'NUCLEO-F411RE"),
        ("STM32F405RGT6", "mean '(NUCLEO-F401RE|STM32F4DISCOVERY)"),
        ("NUCLEO-U545RE-Q", "mean '(B-U585I|NUCLEO-U575ZI)"),
        ("P-NUCLEO-WB55", "mean 'NUCLEO-WB55RG"),
        ("NUCLEO-L552ZE-Q", "None has a chip of the STM32L5 series"),
        ("NUCLEO-WBA52CG", "None has a chip of the STM32WBA series"),
        ("bluepill", "'bluepill'. `tinykiln boards`"),
    ],
)
def test_an_unknown_board_is_offered_only_its_own_series_and_a_way_to_describe_it(name, advice):
    with pytest.raises(Error, match=f"({advice}).*target: .board: .core"):
        find_board(name)


def test_a_boards_name_is_printed_as_one_line_of_text():
    board = replace(BOARDS["NUCLEO-F411RE"], name="Tür\r\nPASSED\x1b[2J")
    assert port_values(board)["name"] == "Tür  PASSED [2J"


def test_the_l4r5_powers_port_g_and_divides_for_a_low_power_uart():
    # By hand, from the register description of the L4 series. No emulator has this chip.
    values = port_values(BOARDS["NUCLEO-L4R5ZI"])
    assert [change[:3] for change in values["changes"]][3:] == [
        (0x4002_105C, 1, 1),  # LPUART1EN
        (0x4000_800C, 0xFFFFF, 8889),  # 256 * 4 MHz / 115,200
        (0x4000_8000, 9, 9),
        (0x4002_1058, 1 << 28, 1 << 28),  # PWREN
        (0x4000_7004, 1 << 9, 1 << 9),  # IOSV
        (0x4002_104C, 1 << 6, 1 << 6),  # GPIOGEN
        (0x4800_1820, 15 << 28, 8 << 28),
        (0x4800_1800, 3 << 14, 2 << 14),
    ]
    assert (values["uart_status"], values["uart_data"]) == (0x4000_801C, 0x4000_8028)


@pytest.mark.parametrize(
    ("name", "uart_clock", "uart", "port_clock", "port"),
    [
        ("NUCLEO-U083RC", (0x4002_1058, 1 << 17), 0x4000_4400, (0x4002_104C, 1), 0x5000_0000),
        ("NUCLEO-WB55RG", (0x5800_0060, 1 << 14), 0x4001_3800, (0x5800_004C, 2), 0x4800_0400),
    ],
)
def test_the_u0_and_the_wb_print_as_zephyrs_device_trees_say(name, uart_clock, uart, port_clock, port):
    changes = {(change.address, change.value) for change in port_values(BOARDS[name])["changes"]}
    assert {uart_clock, port_clock, (uart + 0x0C, 35)} <= changes  # 4 MHz over 115,200
    assert port in dict(changes)


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("nrf52840", ""),
        ("esp32-c3", ""),
        ("ESP32C3", ""),
        ("STM32F4-DISCOVERY", "Did you mean 'STM32F4DISCOVERY'. "),
    ],
)
def test_another_makers_chip_is_of_no_series_and_a_dash_is_forgiven(name, advice):
    with pytest.raises(Error, match=f"'{name}'. {advice}`tinykiln boards`"):
        find_board(name)
