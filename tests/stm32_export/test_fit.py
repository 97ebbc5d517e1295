from types import SimpleNamespace

import pytest

from stm32_export.boards import BOARDS, find_board
from stm32_export.errors import Error
from stm32_export.fit import Room, check_fit, fit_of

F401 = BOARDS["NUCLEO-F401RE"]  # 512 KiB of flash, 96 of RAM


def model(flash=0, arena=0, stack=0):
    return SimpleNamespace(flash_bytes=flash, arena_bytes=arena, stack_bytes=stack)


def reserve(flash=None, ram=None):
    return SimpleNamespace(flash_kib=flash, ram_kib=ram)


@pytest.mark.parametrize(
    ("kept", "flash_kib", "ram_kib"),
    [(None, 384, 72), (reserve(), 384, 72), (reserve(0, 0), 512, 96), (reserve(600, 0.5), 0, 95.5)],
)
def test_the_reserve_is_a_quarter_unless_given(kept, flash_kib, ram_kib):
    room = Room(F401, kept)
    assert (room.flash_bytes, room.ram_bytes) == (flash_kib * 1024, ram_kib * 1024)


def test_one_byte_decides_and_the_stack_counts():
    assert fit_of(model(384 * 1024, 72 * 1024 - 100, 100), F401).fits
    assert not fit_of(model(384 * 1024, 72 * 1024 - 100, 101), F401).fits
    assert not fit_of(model(384 * 1024 + 1), F401).fits


def test_ram_in_another_block_is_of_no_use():
    fit = fit_of(model(arena=600 * 1024), BOARDS["NUCLEO-H743ZI2"])
    assert "RAM is over by 88.0 KiB" in fit.verdict
    assert "512.0 KiB is the largest block" in fit.verdict


def test_a_refusal_says_what_is_over_and_names_a_board_that_holds_it():
    with pytest.raises(Error, match=r"RAM is over by 8\.5 KiB.*\n.*NUCLEO-F411RE") as refusal:
        check_fit(model(1000, 80 * 1024, 512), F401)
    assert "Flash" not in str(refusal.value)
    with pytest.raises(Error, match=r"Flash is over.*\nNo board"):
        check_fit(model(flash=3000 * 1024), F401)


def test_a_board_is_found_by_name_or_part_in_any_case():
    assert find_board("nucleo-f401re") == find_board("stm32f401re") == F401
