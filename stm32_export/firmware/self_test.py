"""The firmware for a board: a model, some images, and the bytes that they must give."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from stm32_export.boards import DEFAULT_BOARD, KIB, Board
from stm32_export.c_text import write_from_template
from stm32_export.firmware.elf import Elf
from stm32_export.firmware.linking import Linker
from stm32_export.firmware.toolchain import SOURCES
from stm32_export.firmware.vectors import Vectors, choose_vectors
from stm32_export.fit import Fit, Reserve, fit_of

# More than the harness takes beside the model and the images.
_HARNESS_FLASH_BYTES = 2048
_HARNESS_RAM_BYTES = 256

# A model is measured on a board that anything fits, with one blank pixel to test.
_BOUNDLESS = replace(DEFAULT_BOARD, flash_kib=256 * KIB, block_kib=256 * KIB)
_BLANK = Vectors((1, 1, 1), 1, np.zeros((1, 1), np.int8), np.zeros((1, 1), np.int8))


class SelfTest:
    """A model compiled for one core, and its sizes as read from a linked ELF file."""

    def __init__(self, c_dir: Path, core: str, compiler: str, scratch: Path, name: str = "model") -> None:
        self._c_dir = c_dir
        self._linker = Linker(c_dir, name, core, compiler, scratch)
        elf = Elf(self._link(_BOUNDLESS, _BLANK))
        self.flash_bytes = elf.model_flash_bytes
        self.arena_bytes = elf.symbol("arena")["st_size"]
        self.stack_bytes = elf.stack_bytes(f"{name}_run")

    def write(self, board: Board, inputs: np.ndarray, out: Path) -> Vectors | None:
        """Writes firmware.elf and firmware.bin with some of the int8 `inputs`, if there is room to."""
        if self.arena_bytes + self.stack_bytes + _HARNESS_RAM_BYTES > board.block_kib * KIB:
            return None
        free = board.flash_kib * KIB - self.flash_bytes - _HARNESS_FLASH_BYTES
        vectors = choose_vectors(self._c_dir, inputs, free)
        if vectors:
            file = out / "firmware.elf"
            file.write_bytes(_with_checksum(self._link(board, vectors)))
            file.with_suffix(".bin").write_bytes(Elf(file).flash_image())
        return vectors

    def _link(self, board: Board, vectors: Vectors) -> Path:
        write_from_template(
            SOURCES,
            self._linker.scratch / "self_test_images.inc",
            count=len(vectors.images),
            shape=vectors.shape,
            step=vectors.step,
            images=vectors.images.tobytes(),
            expected=vectors.expected.tobytes(),
        )
        return self._linker.link("self_test.c", board)


def first_fit(
    c_dir: Path, boards: Iterable[Board], reserve: Reserve, compiler: str, scratch: Path
) -> tuple[SelfTest, Fit]:
    """The model on the first of the boards that it fits, or else on the last."""
    builds: dict[str, SelfTest] = {}
    for board in boards:
        core = board.core
        if core not in builds:
            (scratch / core).mkdir()
            builds[core] = SelfTest(c_dir, core, compiler, scratch / core)
        fit = fit_of(builds[core], board, reserve)
        if fit.fits:
            break
    return builds[core], fit


def _with_checksum(file: Path) -> bytes:
    elf, content = Elf(file), bytearray(file.read_bytes())
    total = np.frombuffer(elf.section(".model").data(), "<u4").sum(dtype=np.uint32)
    offset = elf.section(".checksum")["sh_offset"]
    content[offset : offset + 4] = int(total).to_bytes(4, "little")
    return bytes(content)
