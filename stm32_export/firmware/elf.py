"""What a linked file says of the model in it."""

from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

# Library routines in assembly describe no frame. None pushes more than every register.
_UNDESCRIBED_FRAME_BYTES = 56


class Elf:
    """A file linked by c/firmware.ld."""

    def __init__(self, file: Path) -> None:
        self._elf: Any = ELFFile(BytesIO(file.read_bytes()))

    def section(self, name: str) -> Any:
        return self._elf.get_section_by_name(name)

    def symbol(self, name: str) -> Any:
        return self.section(".symtab").get_symbol_by_name(name)[0]

    @property
    def model_flash_bytes(self) -> int:
        """Code, constants and the library routines that they need."""
        return self.section(".model")["sh_size"]

    def flash_image(self) -> bytes:
        """The bytes of flash, from its first address."""
        start = self.section(".harness")["sh_addr"]
        image = b""
        for section in map(self.section, (".harness", ".model", ".checksum")):
            image = image.ljust(section["sh_addr"] - start, b"\0") + section.data()
        return image

    def stack_bytes(self, function: str) -> int:
        """The frames along the deepest chain of direct calls from one of the model's functions."""
        model = self.section(".model")
        code, base = model.data(), model["sh_addr"]
        sizes = {
            symbol["st_value"] & ~1: symbol["st_size"]
            for symbol in sorted(self.section(".symtab").iter_symbols(), key=lambda s: s["st_size"])
            if symbol["st_info"]["type"] == "STT_FUNC" and 0 <= symbol["st_value"] - base < len(code)
        }
        frames = {
            entry["initial_location"] & ~1: max((row["cfa"].offset for row in rows), default=0)
            for entry in self._elf.get_dwarf_info().CFI_entries()
            if isinstance(entry, FDE)
            for rows in [entry.get_decoded().table]
        }

        @cache
        def depth(start: int) -> int:
            body = code[start - base :][: sizes[start]]
            callees = _branch_targets(body, start) & sizes.keys() - {start}
            return frames.get(start, _UNDESCRIBED_FRAME_BYTES) + max(map(depth, callees), default=0)

        return depth(self.symbol(function)["st_value"] & ~1)


def _branch_targets(code: bytes, address: int) -> set[int]:
    """Where the Thumb instructions BL and B.W in `code` lead. Data that looks like one adds a stray."""
    halves = np.frombuffer(code, "<u2", len(code) // 2).astype(np.int64)
    at = np.flatnonzero((halves[:-1] & 0xF800 == 0xF000) & (halves[1:] & 0x9000 == 0x9000))
    first, second = halves[at], halves[at + 1]
    sign = first >> 10 & 1
    high = (~(second >> 13 ^ sign) & 1) << 23 | (~(second >> 11 ^ sign) & 1) << 22
    offset = (high | (first & 0x3FF) << 12 | (second & 0x7FF) << 1) - (sign << 24)
    return set((address + 2 * at + 4 + offset).tolist())
