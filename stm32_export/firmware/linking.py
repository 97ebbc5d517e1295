"""A model and a harness around it, linked for a Cortex-M."""

from collections.abc import Sequence
from pathlib import Path
from string import Template

from stm32_export.boards import KIB, Board
from stm32_export.firmware.toolchain import (
    SOURCES,
    STRICT,
    call,
    copy_model,
    cross_compiler,
    home_of,
    model_macros,
)
from stm32_export.frontends.front_end import FrontEnd


class Linker:
    """Compiles a model once, in a scratch folder, and then links it with any harness."""

    def __init__(
        self,
        c_dir: Path,
        name: str,
        core: str,
        compiler: str,
        scratch: Path,
        optimization: str = "-O2",
        flags: Sequence[str] = (),
        front_end: FrontEnd | None = None,
    ) -> None:
        self.scratch = scratch
        self.macros = model_macros(name, front_end, scratch)
        self.command = [*cross_compiler(compiler, core), *STRICT, "-g", "-ffunction-sections"]
        self.command += ["-fdata-sections", "-fno-unwind-tables", *flags]
        # The debug information names no folder of this computer. Of two that match, the later counts.
        places = {home_of(compiler): compiler, SOURCES: "tinykiln", scratch.resolve(): "."}
        self.command += [f"-ffile-prefix-map={folder}={name}" for folder, name in places.items()]
        # GCC's default, and so what a user's project gets. Zig's differs.
        frames = "-fno-omit-frame-pointer" if optimization == "-O0" else "-fomit-frame-pointer"
        self.objects = []
        for index, source in enumerate(copy_model(c_dir, name, front_end, scratch)):
            self.objects.append(f"model{index}.o")
            call([*self.command, optimization, frames, "-c", source, "-o", self.objects[-1]], scratch)

    def link(
        self, harness: str, board: Board, flags: Sequence[str] = (), functions: Sequence[str] = ()
    ) -> Path:
        """The ELF file of the model and c/<harness>, which may include files in the scratch folder.

        It keeps the `functions` even if nothing calls them.
        """
        script = Template((SOURCES / "firmware.ld").read_text("utf-8")).substitute(
            flash_address=hex(board.flash_address),
            flash_bytes=board.flash_kib * KIB,
            ram_address=hex(board.ram_address),
            ram_bytes=board.block_kib * KIB,
            functions=" ".join(["reset_handler", *functions]),
        )
        (self.scratch / "firmware.ld").write_text(script, "utf-8")
        # Freestanding, so that its loops do not become library calls, which count as the model's.
        options = [
            "-O2",
            "-ffreestanding",
            "-fomit-frame-pointer",
            "-fno-stack-protector",
            "-I.",
            *self.macros,
            *flags,
        ]
        call([*self.command, *options, "-c", SOURCES / harness, "-o", "harness.o"], self.scratch)
        options = ["-O2", "-Wl,-T,firmware.ld", "-Wl,--gc-sections", "-Wl,-e,reset_handler"]
        call([*self.command, *options, "harness.o", *self.objects, "-o", "firmware.elf"], self.scratch)
        return self.scratch / "firmware.elf"
