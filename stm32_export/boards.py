"""The boards that we know by name."""

from dataclasses import dataclass

from stm32_export.errors import Error, did_you_mean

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

    def milliseconds(self, cycles: float) -> float:
        return cycles / (self.mhz * 1000)


_PA2, _PA9, _PD8 = Serial("USART2", "PA2", 7), Serial("USART1", "PA9", 7), Serial("USART3", "PD8", 7)
_G0_PA2, _PG7 = Serial("USART2", "PA2", 1), Serial("LPUART1", "PG7", 8)
_AXI_SRAM = 0x2400_0000

# fmt: off
BOARDS = {
    board.name: board
    for board in [
        Board("NUCLEO-G071RB", "STM32G071RB", "m0plus", 64, 128, 36, 36, serial=_G0_PA2, led="PA5"),
        Board("NUCLEO-L432KC", "STM32L432KC", "m4", 80, 256, 64, 64, serial=_PA2, led="PB3"),
        Board("NUCLEO-F401RE", "STM32F401RE", "m4", 84, 512, 96, 96, serial=_PA2, led="PA5"),
        Board("NUCLEO-F411RE", "STM32F411RE", "m4", 100, 512, 128, 128, serial=_PA2, led="PA5"),
        Board("NUCLEO-G474RE", "STM32G474RE", "m4", 170, 512, 128, 128, serial=_PA2, led="PA5"),
        Board("NUCLEO-L476RG", "STM32L476RG", "m4", 80, 1024, 128, 96, serial=_PA2, led="PA5"),
        # No UART is wired to its ST-LINK.
        Board("STM32F4DISCOVERY", "STM32F407VG", "m4", 168, 1024, 192, 128, led="PD12"),
        Board("NUCLEO-L4R5ZI", "STM32L4R5ZI", "m4", 120, 2048, 640, 640, serial=_PG7, led="PC7"),
        Board("STM32F746G-DISCO", "STM32F746NG", "m7", 216, 1024, 320, 320, serial=_PA9, led="PI1"),
        Board("NUCLEO-H563ZI", "STM32H563ZI", "m33", 250, 2048, 640, 640, serial=_PD8, led="PB0"),
        Board("B-U585I-IOT02A", "STM32U585AI", "m33", 160, 2048, 784, 768, serial=_PA9, led="PH7"),
        Board("NUCLEO-H743ZI2", "STM32H743ZI", "m7", 480, 2048, 992, 512, _AXI_SRAM,
              serial=_PD8, led="PB0", supply="ldo"),
        # The other 1024 KiB of flash belong to its Cortex-M4.
        Board("STM32H747I-DISCO", "STM32H747XI", "m7", 480, 1024, 992, 512, _AXI_SRAM,
              serial=_PA9, led="PI12", supply="smps"),
        Board("NUCLEO-H7A3ZI-Q", "STM32H7A3ZI", "m7", 280, 2048, 1312, 1024, _AXI_SRAM,
              serial=_PD8, led="PB0", supply="smps"),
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
    raise Error(f"There is no board '{name}'. {did_you_mean(name, BOARDS)} `tinykiln boards` lists them.")
