"""A board's serial port and LED, as the register values that c/ports.h needs."""

from typing import Any

from stm32_export.boards import Board, Serial
from stm32_export.chips import Bit, Change, Series, series_of

BAUD = 115_200

_MODER, _BSRR, _AFRL = 0x00, 0x18, 0x20
_OUTPUT, _ALTERNATE = 1, 2


def port_values(board: Board) -> dict[str, Any]:
    """For c/self_test_board.inc.j2. An address of 0 stands for what the board has not."""
    series = series_of(board.part)
    changes = list(series.preparations) if series else []
    status = data = led_address = led_bit = 0
    if series and board.led:
        changes += _pin(series, board.led, _OUTPUT)
        port, led_bit = _port_and_number(series, board.led)
        led_address = port + _BSRR
    if series and board.serial:
        changes += _uart(series, board.serial) + _pin(series, board.serial.tx, _ALTERNATE, board.serial.af)
        address = series.uarts[board.serial.uart].address
        status, data = (address + offset for offset in ((0, 4) if series.has_first_uart else (0x1C, 0x28)))
    return {
        "board": board,
        # A line break could start a line with PASSED, and an escape would command the terminal.
        "name": "".join(letter if letter.isprintable() else " " for letter in board.name),
        "reset_mhz": series.reset_mhz if series else 0,
        "runs_from_ram": bool(series and series.runs_from_ram),
        "changes": changes,
        "uart_status": status,
        "uart_data": data,
        "led_address": led_address,
        "led_bit": led_bit,
    }


def _uart(series: Series, serial: Serial) -> list[Change]:
    """Eight data bits, no parity and one stop bit are how a UART comes out of reset."""
    name, (address, clock) = serial.uart, series.uarts[serial.uart]
    brr, cr1, enable = (0x08, 0x0C, 1 << 13) if series.has_first_uart else (0x0C, 0x00, 1)
    divider = round(series.reset_mhz * 1e6 * (256 if name.startswith("LP") else 1) / BAUD)
    transmit = 1 << 3
    return [
        _set(clock, f"{name}'s clock"),
        Change(address + brr, 0xFFFFF, divider, f"BRR: {BAUD} baud"),
        Change(address + cr1, enable | transmit, enable | transmit, "CR1: UE and TE"),
    ]


def _pin(series: Series, pin: str, mode: int, function: int = 0) -> list[Change]:
    port, number = _port_and_number(series, pin)
    supply = series.port_g_supply if pin[1] == "G" else ()
    afr, shift = port + _AFRL + number // 8 * 4, number % 8 * 4
    return [
        *(_set(bit, "port G's supply") for bit in supply),
        _set(Bit(series.gpio_clock_address, ord(pin[1]) - ord("A")), f"port {pin[1]}'s clock"),
        Change(afr, 15 << shift, function << shift, f"{pin}'s alternate function"),
        Change(port + _MODER, 3 << 2 * number, mode << 2 * number, f"{pin}'s mode"),
    ]


def _port_and_number(series: Series, pin: str) -> tuple[int, int]:
    return series.gpio_address + 0x400 * (ord(pin[1]) - ord("A")), int(pin[2:])


def _set(bit: Bit, what: str) -> Change:
    return Change(bit.address, 1 << bit.number, 1 << bit.number, what)
