"""The few registers of each STM32 series that it takes to print and to blink. The names are ST's."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple


class Bit(NamedTuple):
    address: int
    number: int


class Change(NamedTuple):
    """The bits of `mask` in a register become `value`."""

    address: int
    mask: int
    value: int
    what: str


class Uart(NamedTuple):
    address: int
    clock: Bit  # its enable in RCC


@dataclass(frozen=True)
class Series:
    reset_mhz: int  # of the core and of every bus
    gpio_address: int  # of port A; the next is 0x400 further
    gpio_clock_address: int  # its bit 0 enables port A, and so on
    uarts: dict[str, Uart]
    has_first_uart: bool = False  # with the registers SR and DR, where later ones have ISR and TDR
    port_g_supply: tuple[Bit, ...] = ()  # to be set in turn: PG2 to PG15 are isolated until then
    needs_supply: bool = False  # RAM may not be written until PWR_CR3 says what feeds the core
    checks_for_empty_flash: bool = False  # at power-on alone, and then starts ST's bootloader
    runs_from_ram: bool = False  # it has no flash, and a boot ROM has run before the program
    preparations: tuple[Change, ...] = ()  # what must come before any pin or UART is set up
    note: str = ""  # for the verdict on fit


def _uarts(apb1_clocks: int, **others: Uart) -> dict[str, Uart]:
    """USART2 and USART3 lie alike in every series that has them."""
    second, third = Uart(0x4000_4400, Bit(apb1_clocks, 17)), Uart(0x4000_4800, Bit(apb1_clocks, 18))
    return {"USART2": second, "USART3": third, **others}


def _first_and_sixth(apb2_clocks: int) -> dict[str, Uart]:
    return {
        "USART1": Uart(0x4001_1000, Bit(apb2_clocks, 4)),
        "USART6": Uart(0x4001_1400, Bit(apb2_clocks, 5)),
    }


def _first(apb2_clocks: int) -> Uart:
    return Uart(0x4001_3800, Bit(apb2_clocks, 14))


_F7 = Series(16, 0x4002_0000, 0x4002_3830, _uarts(0x4002_3840, **_first_and_sixth(0x4002_3844)))
_G4 = Series(
    16,
    0x4800_0000,
    0x4002_104C,
    _uarts(0x4002_1058, USART1=_first(0x4002_1060), LPUART1=Uart(0x4000_8000, Bit(0x4002_105C, 0))),
)

# By how a part's name goes on after STM32.
SERIES = {
    "F4": replace(_F7, has_first_uart=True),
    "F7": _F7,
    "G0": Series(
        16,
        0x5000_0000,
        0x4002_1034,
        _uarts(0x4002_103C, USART1=_first(0x4002_1040), LPUART1=Uart(0x4000_8000, Bit(0x4002_103C, 20))),
        checks_for_empty_flash=True,
    ),
    "G4": _G4,
    "L4": replace(
        _G4,
        reset_mhz=4,
        port_g_supply=(Bit(0x4002_1058, 28), Bit(0x4000_7004, 9)),  # PWREN, IOSV
        checks_for_empty_flash=True,
    ),
    "U0": Series(
        4,
        0x5000_0000,
        0x4002_104C,
        _uarts(0x4002_1058, USART1=_first(0x4002_1060)),
        checks_for_empty_flash=True,
    ),
    "WB[35]5": Series(
        4,
        0x4800_0000,
        0x5800_004C,
        {"USART1": _first(0x5800_0060), "LPUART1": Uart(0x4000_8000, Bit(0x5800_005C, 0))},
        checks_for_empty_flash=True,
    ),
    "H5": Series(32, 0x4202_0000, 0x4402_0C8C, _uarts(0x4402_0C9C, USART1=_first(0x4402_0CA4))),
    "U5": Series(
        4,
        0x4202_0000,
        0x4602_0C8C,
        _uarts(0x4602_0C9C, USART1=_first(0x4602_0CA4)),
        port_g_supply=(Bit(0x4602_0C94, 2), Bit(0x4602_0810, 29)),  # PWREN, IO2SV
    ),
    "H7[2-5]": Series(
        64, 0x5802_0000, 0x5802_44E0, _uarts(0x5802_44E8, **_first_and_sixth(0x5802_44F0)), needs_supply=True
    ),
    # The comments in ST's header give these the offsets above, but its struct lies as here.
    "H7[AB]": Series(
        64, 0x5802_0000, 0x5802_4540, _uarts(0x5802_4548, **_first_and_sixth(0x5802_4550)), needs_supply=True
    ),
    # At the secure addresses, as a program starts in the secure state.
    "N6": Series(
        64,
        0x5602_0000,
        0x5602_825C,
        {
            "USART1": Uart(0x5200_1000, Bit(0x5602_826C, 4)),
            "USART2": Uart(0x5000_4400, Bit(0x5602_8264, 17)),
            "USART3": Uart(0x5000_4800, Bit(0x5602_8264, 18)),
        },
        runs_from_ram=True,
        preparations=(
            Change(0x5602_8020, 3 << 16, 0, "CPUSW: back to the HSI, if a loader has left it"),
            Change(0x5602_8020, 3 << 24, 0, "SYSSW: likewise"),
            Change(0x5602_815C, 7, 0, "PERSEL: the HSI"),
            Change(0x5602_8174, 0x777, 0x111, "USART1 to USART3 run on that, whatever their bus does"),
            Change(0x5602_825C, 1 << 18, 1 << 18, "PWR's clock"),
            Change(0x5602_483C, 3 << 8, 3 << 8, "SVMCR3: the pins' supplies are valid"),
        ),
        note=(
            "An STM32N6 has no flash of its own, so flash here is the RAM that a program is loaded into. "
            "This C runs on its CPU. Its NPU takes the .tflite file through ST's compiler, ST Edge AI Core."
        ),
    ),
}


def series_of(part: str) -> Series | None:
    return next((series for start, series in SERIES.items() if re.match(f"STM32{start}", part.upper())), None)
