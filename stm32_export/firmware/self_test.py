"""The firmware for a board: a model, some samples, and the bytes that they must give."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from stm32_export.boards import DEFAULT_BOARD, KIB, Board
from stm32_export.c_text import write_from_template
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.linking import Linker
from stm32_export.firmware.ports import port_values
from stm32_export.firmware.toolchain import SOURCES, running_functions
from stm32_export.firmware.vectors import Vectors, choose_vectors
from stm32_export.frontends.front_end import CALLER_STACK_BYTES, FrontEnd

# More than the harness takes beside the model, its front end and the samples.
HARNESS_FLASH_BYTES = 4 * KIB
HARNESS_RAM_BYTES = 384

_BOUNDLESS = replace(DEFAULT_BOARD, flash_kib=256 * KIB, block_kib=256 * KIB)


class SelfTest:
    """A model and its front end compiled for one core, and their sizes as read from a linked ELF file."""

    def __init__(
        self,
        c_dir: Path,
        core: str,
        compiler: str,
        scratch: Path,
        name: str = "model",
        front_end: FrontEnd | None = None,
    ) -> None:
        self._c_dir, self._front_end = c_dir, front_end
        self._linker = Linker(c_dir, name, core, compiler, scratch, front_end=front_end)
        own = front_end.functions if front_end else ()
        # Without a front end, values may go in and out as floats, whose routines then count.
        calls = ("input", "output", *(() if front_end else ("write_input", "read_output")))
        running = running_functions(c_dir, name)
        self._functions = [*own, *running, *(f"{name}_{call}" for call in calls)]
        elf = Elf(self._linker.link("sizes.c", _BOUNDLESS, functions=self._functions))
        self.flash_bytes = elf.model_flash_bytes
        self.arena_bytes = elf.symbol("arena")["st_size"]
        self.stack_bytes = max(map(elf.stack_bytes, [*own, *running])) + CALLER_STACK_BYTES * bool(own)

    def write(self, board: Board, samples: np.ndarray, out: Path) -> Vectors | None:
        """Writes firmware.elf and firmware.bin with some of the `samples`, if there is room to."""
        buffer_bytes = self._front_end.buffer_bytes if self._front_end else 0
        if self.arena_bytes + self.stack_bytes + buffer_bytes + HARNESS_RAM_BYTES > board.block_kib * KIB:
            return None
        # The answers are printed, even where the verdict counts no front end.
        functions = [
            *self._functions,
            *(self._front_end.answer.printing_functions if self._front_end else ()),
        ]
        linked = Elf(self._linker.link("sizes.c", _BOUNDLESS, functions=functions)).model_flash_bytes
        free = board.flash_kib * KIB - linked - HARNESS_FLASH_BYTES - len(board.name.encode())
        vectors = choose_vectors(self._c_dir, samples, free, self._front_end)
        if vectors:
            scratch, file = self._linker.scratch, out / "firmware.elf"
            write_from_template(SOURCES, scratch / "self_test_board.inc", **port_values(board))
            write_from_template(SOURCES, scratch / "self_test_samples.inc", vectors=vectors)
            file.write_bytes(_with_checksum(self._linker.link("self_test.c", board, ["-Os"])))
            file.with_suffix(".bin").write_bytes(Elf(file).flash_image())
        return vectors


def _with_checksum(file: Path) -> bytes:
    elf, content = Elf(file), bytearray(file.read_bytes())
    total = np.frombuffer(elf.section(".model").data(), "<u4").sum(dtype=np.uint32)
    offset = elf.section(".checksum")["sh_offset"]
    content[offset : offset + 4] = int(total).to_bytes(4, "little")
    return bytes(content)
