"""The boards that we know by name."""

import re
from dataclasses import dataclass

from stm32_export.errors import Error

KIB = 1024


@dataclass(frozen=True)
class Serial:
    uart: str  # a key of its series' `uarts`
    tx: str  # a pin, such as PA2
    af: int  # the alternate function that joins the two


@dataclass(frozen=True)
class Board:
    name: str
    part: str
    core: str  # a key of CORES
    mhz: float
    flash_kib: int
    ram_kib: int
    block_kib: int  # the largest contiguous RAM, which is what an arena has to fit
    ram_address: int = 0x2000_0000  # where that block starts
    flash_address: int = 0x0800_0000
    serial: Serial | None = None  # on ST's boards, the one wired to the ST-LINK's virtual serial port
    led: str | None = None  # a pin
    supply: str | None = None  # what feeds an H7's core: ldo or smps
    run_ma: float | None = None  # the chip alone, running at `mhz` with its peripherals off
    stop_ua: float | None = None  # in a stop mode that keeps all of its RAM

    def milliseconds(self, cycles: float) -> float:
        return cycles / (self.mhz * 1000)


_PA2, _PA9, _PD8 = Serial("USART2", "PA2", 7), Serial("USART1", "PA9", 7), Serial("USART3", "PD8", 7)
_G0_PA2, _PG7 = Serial("USART2", "PA2", 1), Serial("LPUART1", "PG7", 8)
_PB6 = Serial("USART1", "PB6", 7)
_PE5 = Serial("USART1", "PE5", 7)
_AXI_SRAM = 0x2400_0000
# An N6 has no flash. ST's first-stage loader copies a program to 0x34000400, and a debugger loads it there.
# It may reach up to where that loader runs. From there to the end of AXISRAM6 is left for data.
_N6_MEMORY = (1535, 2304, 2304, 0x3418_0000, 0x3400_0400)

# The currents are typical at 25 C, from the front page of each chip's datasheet: its uA/MHz times the clock,
# and its Stop 2 with the RTC, or on an F4 its Stop with a fast wake-up. The F407's and the U5's are from
# the datasheet's tables instead: the U5's front page is for a slow clock, and its board's SMPS is counted.
# fmt: off
BOARDS = {
    board.name: board
    for board in [
        Board("NUCLEO-G071RB", "STM32G071RB", "m0plus", 64, 128, 36, 36, serial=_G0_PA2, led="PA5"),
        Board("NUCLEO-U083RC", "STM32U083RC", "m0plus", 56, 256, 40, 40, serial=_PA2, led="PA5",
              run_ma=2.9, stop_ua=0.825),
        Board("NUCLEO-L432KC", "STM32L432KC", "m4", 80, 256, 64, 64, serial=_PA2, led="PB3",
              run_ma=6.7, stop_ua=1.28),
        Board("NUCLEO-F401RE", "STM32F401RE", "m4", 84, 512, 96, 96, serial=_PA2, led="PA5",
              run_ma=12.3, stop_ua=42),
        Board("NUCLEO-F411RE", "STM32F411RE", "m4", 100, 512, 128, 128, serial=_PA2, led="PA5",
              run_ma=10.0, stop_ua=42),
        Board("NUCLEO-G474RE", "STM32G474RE", "m4", 170, 512, 128, 128, serial=_PA2, led="PA5"),
        Board("NUCLEO-L476RG", "STM32L476RG", "m4", 80, 1024, 128, 96, serial=_PA2, led="PA5",
              run_ma=8.0, stop_ua=1.4),
        # The rest of its 1024 KiB of flash and 256 of RAM is left to the radio, with the full BLE stack.
        Board("NUCLEO-WB55RG", "STM32WB55RG", "m4", 64, 808, 192, 192, serial=_PB6, led="PB5",
              run_ma=3.4, stop_ua=2.1),
        # No UART is wired to its ST-LINK.
        Board("STM32F4DISCOVERY", "STM32F407VG", "m4", 168, 1024, 192, 128, led="PD12",
              run_ma=40, stop_ua=310),
        Board("NUCLEO-L4R5ZI", "STM32L4R5ZI", "m4", 120, 2048, 640, 640, serial=_PG7, led="PC7",
              run_ma=13.2, stop_ua=2.8),
        Board("STM32F746G-DISCO", "STM32F746NG", "m7", 216, 1024, 320, 320, serial=_PA9, led="PI1"),
        Board("NUCLEO-H563ZI", "STM32H563ZI", "m33", 250, 2048, 640, 640, serial=_PD8, led="PB0"),
        Board("B-U585I-IOT02A", "STM32U585AI", "m33", 160, 2048, 784, 768, serial=_PA9, led="PH7",
              run_ma=7.15, stop_ua=8.95),
        Board("NUCLEO-U575ZI-Q", "STM32U575ZI", "m33", 160, 2048, 784, 768, serial=_PA9, led="PC7",
              run_ma=7.15, stop_ua=8.95),
        Board("NUCLEO-H743ZI2", "STM32H743ZI", "m7", 480, 2048, 992, 512, _AXI_SRAM,
              serial=_PD8, led="PB0", supply="ldo"),
        # The other 1024 KiB of flash belong to its Cortex-M4. On its SMPS the chip stops short of 480 MHz.
        Board("STM32H747I-DISCO", "STM32H747XI", "m7", 400, 1024, 992, 512, _AXI_SRAM,
              serial=_PA9, led="PI12", supply="smps"),
        Board("NUCLEO-H7A3ZI-Q", "STM32H7A3ZI", "m7", 280, 2048, 1312, 1024, _AXI_SRAM,
              serial=_PD8, led="PB0", supply="smps"),
        Board("NUCLEO-N657X0-Q", "STM32N657X0", "m55", 600, *_N6_MEMORY, serial=_PE5, led="PG0"),
        Board("STM32N6570-DK", "STM32N657X0", "m55", 800, *_N6_MEMORY, serial=_PE5, led="PG10"),
    ]
}
# fmt: on

# What a model of our choosing is sized for when the user names no board.
DEFAULT_BOARD = BOARDS["NUCLEO-F401RE"]


def find_board(name: str) -> Board:
    """The board with this name or this part, in any letter case."""
    for board in BOARDS.values():
        if name.upper() in (board.name, board.part):
            return board
    raise Error(
        f"There is no board '{name}'. {_nearest(name)}`tinykiln boards` lists them. To describe your own, "
        "give its figures in a config: `target: {board: {core: m4, mhz: 80, flash_kib: 512, ram_kib: 128}}`."
    )


def _nearest(name: str) -> str:
    """A sentence on the board whose chip is most like the one in this name, if it names one."""
    for board in BOARDS.values():
        if re.sub(r"[\W_]", "", name.upper()) == board.name.replace("-", ""):
            return f"Did you mean '{board.name}'? "
    chip = re.search(
        r"(?:^|STM32|32|NUCLEO|DISCO|(?<!ESP32)[-_ ])(?<!ESP32)((WBA|WB|WL|MP|[CFGHLNU]\d)\w*)", name.upper()
    )
    if not chip:
        return ""
    series, part = f"STM32{chip[2]}", f"STM32{chip[1]}"
    relatives = [board for board in BOARDS.values() if board.part.startswith(series)]
    if not relatives:
        return f"None has a chip of the {series} series. "
    board = max(relatives, key=lambda board: list(map(str.__eq__, board.part, part)))
    return (
        f"Did you mean '{board.name}'? It is the nearest of that series: an {board.part}, "
        f"with {board.flash_kib} KiB of flash and {board.ram_kib} of RAM. "
    )
