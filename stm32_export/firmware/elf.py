"""What a linked file says of the model in it."""

from collections.abc import Iterator
from functools import cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any

from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

from stm32_export.firmware import thumb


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
        symbols = list(self.section(".symtab").iter_symbols())
        functions = [s for s in symbols if s["st_info"]["type"] == "STT_FUNC"]
        sizes = dict(sorted((s["st_value"] & ~1, s["st_size"]) for s in functions))
        # Within a function, symbols named $t and $d mark where code and data begin.
        index = self._elf.get_section_index(".model")
        marks = [s for s in symbols if s.name[:2] in ("$t", "$d") and s["st_shndx"] == index]
        is_code = {mark["st_value"]: mark.name[1] == "t" for mark in marks}
        content, base = self.section(".model").data(), self.section(".model")["sh_addr"]
        described = {
            entry["initial_location"] & ~1: max(row["cfa"].offset for row in entry.get_decoded().table)
            for entry in self._elf.get_dwarf_info().CFI_entries()
            if isinstance(entry, FDE)
        }

        def instructions(start: int, end: int) -> Iterator[thumb.Instruction]:
            inside = sorted(address for address in is_code if start < address < end)
            for low, high in pairwise([start, *inside, end]):
                if low == start or is_code[low]:
                    yield from thumb.instructions(content[low - base : high - base], low)

        @cache
        def depth(start: int) -> int:
            body = list(instructions(start, start + sizes[start]))
            # The compiler describes no frame that assembly makes, and an M0+ makes a large one by register.
            frame = max(described.get(start, 0), sum(thumb.stack_growth(*halves) for _, *halves in body))
            targets = {thumb.branch_target(*instruction) for instruction in body}
            return frame + max((depth(other) for other in sizes if other in targets - {start}), default=0)

        return depth(self.symbol(function)["st_value"] & ~1)
