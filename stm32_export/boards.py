"""The boards that we know by name."""

from dataclasses import dataclass

from stm32_export.cores import CORES
from stm32_export.errors import Error, did_you_mean

KIB = 1024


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

    def estimated_ms(self, instructions: int) -> float:
        return instructions * CORES[self.core].cycles_an_instruction / (self.mhz * 1000)


BOARDS = {
    board.name: board
    for board in [
        Board("NUCLEO-G071RB", "STM32G071RB", "m0plus", 64, 128, 36, 36),
        Board("NUCLEO-L432KC", "STM32L432KC", "m4", 80, 256, 64, 48),
        Board("NUCLEO-F401RE", "STM32F401RE", "m4", 84, 512, 96, 96),
        Board("NUCLEO-F411RE", "STM32F411RE", "m4", 100, 512, 128, 128),
        Board("NUCLEO-G474RE", "STM32G474RE", "m4", 170, 512, 128, 128),
        Board("NUCLEO-L476RG", "STM32L476RG", "m4", 80, 1024, 128, 96),
        Board("STM32F4DISCOVERY", "STM32F407VG", "m4", 168, 1024, 192, 128),
        Board("NUCLEO-L4R5ZI", "STM32L4R5ZI", "m4", 120, 2048, 640, 384, 0x2004_0000),
        Board("STM32F746G-DISCO", "STM32F746NG", "m7", 216, 1024, 320, 320),
        Board("NUCLEO-H563ZI", "STM32H563ZI", "m33", 250, 2048, 640, 640),
        Board("B-U585I-IOT02A", "STM32U585AI", "m33", 160, 2048, 784, 768),
        Board("NUCLEO-H743ZI2", "STM32H743ZI", "m7", 480, 2048, 992, 512, 0x2400_0000),
        # The other 1024 KiB of flash belong to its Cortex-M4.
        Board("STM32H747I-DISCO", "STM32H747XI", "m7", 480, 1024, 992, 512, 0x2400_0000),
        Board("NUCLEO-H7A3ZI-Q", "STM32H7A3ZI", "m7", 280, 2048, 1312, 1024, 0x2400_0000),
    ]
}

# What a model of our choosing is sized for when the user names no board.
DEFAULT_BOARD = BOARDS["NUCLEO-F401RE"]


def find_board(name: str) -> Board:
    """The board with this name or this part, in any letter case."""
    for board in BOARDS.values():
        if name.upper() in (board.name, board.part):
            return board
    raise Error(f"There is no board '{name}'. {did_you_mean(name, BOARDS)} `tinykiln boards` lists them.")
