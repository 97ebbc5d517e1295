import re
from pathlib import Path

from stm32_export.boards import BOARDS
from stm32_export.cores import CORES


def test_the_manual_lists_every_board_as_it_is():
    manual = (Path(__file__).parents[2] / "docs" / "firmware.md").read_text("utf-8")
    rows = [row.split(" | ") for row in re.findall(r"^\| (.+ \| 0x\w+) \|$", manual, re.MULTILINE)]
    assert [(name, core, *(int(cell, 0) for cell in figures)) for name, core, *figures in rows] == [
        (b.name, CORES[b.core].title, b.mhz, b.flash_kib, b.ram_kib, b.block_kib, b.ram_address)
        for b in BOARDS.values()
    ]
